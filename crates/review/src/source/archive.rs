//! Packs and reads the zip of repository files that is stored with a review. Any client can upload
//! one, so its contents are untrusted.

use std::{
    io::{self, Cursor, Read, Write},
    path::Path,
    sync::Arc,
};

use protocol::{ConfiguredLimits, text::size};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

/// An opened zip of repository files whose declared size is within the limits.
#[derive(Debug, Clone)]
pub struct RepositoryZip {
    zip: ZipArchive<Cursor<Arc<[u8]>>>,
    max_file_bytes: u64,
}

impl RepositoryZip {
    pub(super) fn pack(files: &[sandbox::WorkspaceFile]) -> io::Result<Vec<u8>> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for file in files {
            let options = SimpleFileOptions::default().compression_level(Some(1));
            zip.start_file(
                &file.path,
                options.unix_permissions(if file.executable { 0o755 } else { 0o644 }),
            )?;
            zip.write_all(&file.contents)?;
        }
        Ok(zip.finish()?.into_inner())
    }

    pub fn open(bytes: impl Into<Arc<[u8]>>, limits: &ConfiguredLimits) -> Result<Self, String> {
        let zip = ZipArchive::new(Cursor::new(bytes.into()))
            .map_err(|error| format!("The copy of the repository is damaged: {error}."))?;
        validate_size(
            zip.len(),
            zip.decompressed_size().and_then(|bytes| bytes.try_into().ok()).unwrap_or(u64::MAX),
            limits,
        )?;
        Ok(Self { zip, max_file_bytes: limits.file_bytes as u64 })
    }

    pub fn text(&self, path: &str) -> Option<String> {
        let mut zip = self.zip.clone();
        let mut bytes = Vec::new();
        zip.by_name(path).ok()?.take(self.max_file_bytes).read_to_end(&mut bytes).ok()?;
        Some(documents::patch_text(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// Extracts the archive into `folder`. Only regular files are written, and never outside
    /// `folder`.
    pub fn unpack(&self, folder: &Path) -> io::Result<()> {
        let mut zip = self.zip.clone();
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            let path = entry.name()?.into_owned();
            let bytes = entry.size();
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            if entry.is_file() && !path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
                let mut file = sandbox::WorkspaceFile { path, contents: Vec::new(), executable };
                entry.take(bytes).read_to_end(&mut file.contents)?;
                sandbox::write_out(folder, &file)?;
            }
        }
        Ok(())
    }
}

pub(super) fn validate_size(
    files: usize,
    bytes: u64,
    limits: &ConfiguredLimits,
) -> Result<(), String> {
    let limit = if files > limits.repository_files {
        format!("{} files (limits.repository_files)", limits.repository_files)
    } else if bytes > limits.repository_bytes {
        format!("{} (limits.repository_bytes)", size(limits.repository_bytes))
    } else {
        return Ok(());
    };
    Err(format!(
        "The copy of the repository is over the limit of {limit}. Raise that, or review without --tools."
    ))
}
