//! The files that a review keeps: one zip, which may have come from anyone.

use std::{
    io::{self, Cursor, Read, Write},
    path::Path,
    sync::Arc,
};

use protocol::{Limits, text::size};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

#[derive(Debug, Clone)]
pub struct Archive {
    zip: ZipArchive<Cursor<Arc<[u8]>>>,
    most_file_bytes: u64,
}

impl Archive {
    pub(super) fn pack(files: &[sandbox::File]) -> io::Result<Vec<u8>> {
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

    pub fn open(bytes: impl Into<Arc<[u8]>>, limits: &Limits) -> Result<Self, String> {
        let zip = ZipArchive::new(Cursor::new(bytes.into()))
            .map_err(|error| format!("The copy of the repository is damaged: {error}."))?;
        check_size(
            zip.len(),
            zip.decompressed_size().and_then(|bytes| bytes.try_into().ok()).unwrap_or(u64::MAX),
            limits,
        )?;
        Ok(Self { zip, most_file_bytes: limits.file_bytes as u64 })
    }

    pub fn text(&self, path: &str) -> Option<String> {
        let mut zip = self.zip.clone();
        let mut bytes = Vec::new();
        zip.by_name(path).ok()?.take(self.most_file_bytes).read_to_end(&mut bytes).ok()?;
        Some(documents::patch_text(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// Writes only regular files, and only below `folder`.
    pub fn unpack(&self, folder: &Path) -> io::Result<()> {
        let mut zip = self.zip.clone();
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            let path = entry.name()?.into_owned();
            let bytes = entry.size();
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            if entry.is_file() && !path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
                let mut file = sandbox::File { path, contents: Vec::new(), executable };
                entry.take(bytes).read_to_end(&mut file.contents)?;
                sandbox::write_out(folder, &file)?;
            }
        }
        Ok(())
    }
}

pub(super) fn check_size(files: usize, bytes: u64, limits: &Limits) -> Result<(), String> {
    let limit = match (files > limits.repository_files, bytes > limits.repository_bytes) {
        (true, _) => format!("{} files (limits.repository_files)", limits.repository_files),
        (_, true) => format!("{} (limits.repository_bytes)", size(limits.repository_bytes)),
        _ => return Ok(()),
    };
    Err(format!(
        "The copy of the repository is over the limit of {limit}. Raise that, or review without --tools."
    ))
}
