//! Stores the repositories and folders that seats look things up in, and loads them again.

use std::{
    collections::BTreeSet,
    io::{self, Cursor, Read},
    sync::Arc,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{
    ConfiguredLimits, Document, InvalidInput, SessionSpec, SnapshotFile,
    text::{headline, size},
};
use review::source::MAX_PATH_BYTES;
use store::{FileVersion, SessionTransaction, Store};
use transcript::{LookUpTexts, StoredFile, StoredFiles, Transcript};

use crate::{Engine, Error, Result, SharedEngineState, driver::off_thread};

const MAX_DIGEST_BYTES: usize = 128;
/// The size of the context that is put in a prompt, for each token of the smallest context window.
const PROMPT_BYTES_PER_TOKEN: f64 = 2.5;

/// A validated snapshot that has not been stored yet.
#[derive(Debug, Clone)]
pub(crate) struct NewSnapshot {
    pub id: String,
    pub files: Arc<Vec<FileVersion>>,
    max_bytes: u64,
}

fn refusal(message: String) -> InvalidInput {
    InvalidInput::new("files", message)
}

fn too_large(max_bytes: u64) -> InvalidInput {
    refusal(format!(
        "The files are over the limit of {} (limits.repository_bytes).",
        size(max_bytes)
    ))
}

/// Validates `files` and decodes their contents.
fn versions(
    files: Vec<SnapshotFile>,
    limits: &ConfiguredLimits,
) -> Result<Vec<FileVersion>, InvalidInput> {
    if files.len() > limits.repository_files {
        let limit = limits.repository_files;
        return Err(refusal(format!(
            "There are {} files, over the limit of {limit} (limits.repository_files).",
            files.len()
        )));
    }
    let version = |SnapshotFile { path, mut digest, executable, text, base64 }| {
        let invalid =
            |problem: &str| refusal(format!("The file {:?} {problem}.", headline(&path, 100)));
        let decoded = base64.map(|text| BASE64_STANDARD.decode(text)).transpose();
        let contents =
            text.map(String::into_bytes).or(decoded.map_err(|_| invalid("is not base64"))?);
        if digest.is_empty() {
            digest = crate::digest(
                contents.as_ref().ok_or_else(|| invalid("needs its contents or its digest"))?,
            );
        }
        if !(1..=MAX_PATH_BYTES).contains(&path.len()) || path.contains('\0') {
            return Err(invalid(&format!("needs a path of 1 to {MAX_PATH_BYTES} bytes")));
        }
        if digest.len() > MAX_DIGEST_BYTES || !digest.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(invalid("has a digest that is not a hash in hex"));
        }
        Ok(FileVersion { path, digest, executable, contents })
    };
    files.into_iter().map(version).collect()
}

impl NewSnapshot {
    pub fn new(files: Vec<SnapshotFile>, limits: &ConfiguredLimits) -> Result<Self, InvalidInput> {
        let mut files = versions(files, limits)?;
        files.sort_by(|first, second| first.path.cmp(&second.path));
        if let Some([file, _]) =
            files.array_windows().find(|[first, second]| first.path == second.path)
        {
            return Err(refusal(format!(
                "The file {:?} is given twice.",
                headline(&file.path, 100)
            )));
        }
        let bytes: usize =
            files.iter().filter_map(|file| file.contents.as_ref()).map(Vec::len).sum();
        if bytes as u64 > limits.repository_bytes {
            return Err(too_large(limits.repository_bytes));
        }
        let listing: String = files
            .iter()
            .map(|it| format!("{} {} {}\0", it.digest, it.executable, it.path))
            .collect();
        Ok(Self {
            id: crate::digest(listing),
            files: Arc::new(files),
            max_bytes: limits.repository_bytes,
        })
    }

    pub fn get(&self, path: &str) -> Option<&FileVersion> {
        let index = self.files.binary_search_by(|file| file.path.as_str().cmp(path));
        index.ok().map(|index| &self.files[index])
    }

    pub async fn store(
        &self,
        transaction: &mut SessionTransaction,
        uploader: Option<i64>,
    ) -> Result<()> {
        match transaction.put_snapshot(&self.id, uploader, &self.files).await? {
            Some(bytes) if bytes > self.max_bytes => Err(too_large(self.max_bytes).into()),
            Some(_) => Ok(()),
            None => Err(refusal(
                "Some of the files have not been uploaded, or have been deleted since. Try again."
                    .to_owned(),
            )
            .into()),
        }
    }
}

impl SharedEngineState {
    /// Returns the size of the context window of `agent`'s model, if it is known.
    pub(crate) fn context_tokens(&self, agent: &protocol::Agent) -> Option<usize> {
        let listed =
            || Some(agents::context_tokens(&self.with_default_model(agent).model?)? as usize);
        self.backends.settings(&agent.backend).context_tokens.or_else(listed)
    }

    /// Returns how much context every seat of `spec` can be sent in its prompt.
    pub(crate) fn prompt_context_bytes(&self, spec: &SessionSpec) -> usize {
        let windows = spec.seats.iter().filter_map(|seat| self.context_tokens(&seat.agent));
        let sizes = windows.map(|tokens| (tokens as f64 * PROMPT_BYTES_PER_TOKEN) as usize);
        sizes.fold(self.config.limits.context_bytes, usize::min)
    }

    /// Replaces the files of `context` that do not fit in `max_bytes` with an outline, and returns
    /// them as a snapshot.
    pub(crate) fn fit_context(
        &self,
        context: &mut Vec<Document>,
        max_bytes: usize,
    ) -> Result<Option<NewSnapshot>, InvalidInput> {
        for document in context.iter_mut() {
            document.snapshot = None;
        }
        let files = lookups::fit_context(context, max_bytes);
        if files.is_empty() {
            return Ok(None);
        }
        let outline = lookups::outline(&files, max_bytes);
        let snapshot = NewSnapshot::new(files, &self.config.limits)?;
        context.push(Document { snapshot: Some(snapshot.id.clone()), ..outline });
        Ok(Some(snapshot))
    }
}

impl Engine {
    /// Returns the id under which the caller's files are stored.
    pub(crate) fn uploader(&self) -> Option<i64> {
        self.ownership(false).owner
    }

    /// Returns the indexes of the members of `files` that the caller has not uploaded. Other
    /// people's uploads make no difference.
    pub async fn missing_files(&self, files: Vec<SnapshotFile>) -> Result<Vec<usize>> {
        self.require_write_access()?;
        let files = versions(files, &self.host.config.limits)?;
        Ok(self.store.snapshots().missing(self.uploader(), &files).await?)
    }

    /// Stores files, so that the caller's next requests can name them without their contents.
    pub async fn upload_files(&self, files: Vec<SnapshotFile>) -> Result<()> {
        self.require_write_access()?;
        if let Some(file) = files.iter().find(|file| !file.has_contents()) {
            return Err(refusal(format!(
                "The file {:?} has no contents.",
                headline(&file.path, 100)
            ))
            .into());
        }
        let limits = self.host.config.limits.clone();
        let files = off_thread(move || versions(files, &limits)).await?;
        Ok(self.store.snapshots().upload(self.uploader(), &files).await?)
    }

    /// Returns the files of a new snapshot that are at `paths`, with their contents.
    pub(crate) async fn read_from_snapshot(
        &self,
        snapshot: &NewSnapshot,
        paths: BTreeSet<&str>,
    ) -> Result<StoredFiles> {
        let wanted = paths.into_iter().filter_map(|path| snapshot.get(path).cloned());
        let (mut files, stored): (Vec<_>, Vec<_>) =
            wanted.partition(|file| file.contents.is_some());
        files.extend(self.store.snapshots().uploaded(self.uploader(), &stored).await?);
        Ok(off_thread(move || decoded(files)).await)
    }
}

/// Returns a stored file in the form that an export holds. The digest is left out, so that an
/// edited export cannot pass other contents off as a file that its importer will upload.
pub(crate) fn exported(file: FileVersion) -> SnapshotFile {
    let empty =
        SnapshotFile { path: file.path, executable: file.executable, ..SnapshotFile::default() };
    match String::from_utf8(file.contents.unwrap_or_default()) {
        Ok(text) => SnapshotFile { text: Some(text), ..empty },
        Err(error) => {
            SnapshotFile { base64: Some(BASE64_STANDARD.encode(error.as_bytes())), ..empty }
        }
    }
}

/// Validates and decodes files that all have their contents.
pub(crate) fn decode(
    files: Vec<SnapshotFile>,
    limits: &ConfiguredLimits,
) -> Result<StoredFiles, InvalidInput> {
    versions(files, limits).map(decoded)
}

fn decoded(files: Vec<FileVersion>) -> StoredFiles {
    let decode = |FileVersion { path, executable, contents, .. }| {
        let bytes = contents.unwrap_or_default();
        let is_plain = str::from_utf8(&bytes)
            .is_ok_and(|text| !text.starts_with('\u{feff}') && !text.contains('\0'));
        let (text, original) = if is_plain {
            (String::from_utf8(bytes).ok(), None)
        } else {
            ((!bytes.contains(&0)).then(|| documents::patch_text(&bytes)), Some(bytes))
        };
        let document =
            text.map(|text| Document { name: Some(path.clone()), ..Document::pasted(text) });
        (path, StoredFile { document, original, executable })
    };
    files.into_iter().map(decode).collect()
}

/// Reads the zip in which a review of database schema 17 or earlier has its files.
fn unzip(bytes: Vec<u8>, max_bytes: u64) -> io::Result<Vec<FileVersion>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut files = Vec::new();
    let mut bytes_left = max_bytes;
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        bytes_left = bytes_left
            .checked_sub(entry.size())
            .ok_or_else(|| io::Error::other(too_large(max_bytes)))?;
        if entry.is_file() {
            let path = entry.name()?.into_owned();
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            let declared_bytes = entry.size();
            let mut contents = Vec::new();
            entry.take(declared_bytes).read_to_end(&mut contents)?;
            files.push(FileVersion {
                path,
                digest: String::new(),
                executable,
                contents: Some(contents),
            });
        }
    }
    Ok(files)
}

/// Loads the session's snapshots and saved pages.
pub(crate) async fn load_texts(
    store: &Store,
    transcript: &Transcript,
    limits: &ConfiguredLimits,
) -> Result<LookUpTexts> {
    let mut files = Vec::new();
    for snapshot in transcript.snapshots() {
        files.extend(store.snapshots().files(&transcript.id, snapshot, None).await?);
    }
    if let Some(digest) = transcript.spec.change.as_ref().and_then(|change| change.archive.as_ref())
    {
        let bytes = crate::reads::file(store, &transcript.id, digest, "the repository").await?;
        let max_bytes = limits.repository_bytes;
        let unzipped = off_thread(move || unzip(bytes, max_bytes)).await;
        files.extend(unzipped.map_err(|error| {
            Error::Setup(format!("The copy of the repository cannot be read: {error}"))
        })?);
    }
    let mut texts = LookUpTexts::default();
    if !files.is_empty() {
        texts.files = Arc::new(off_thread(move || decoded(files)).await);
    }
    for saved in &transcript.pages {
        texts.pages.push(Arc::new(load_page(store, transcript, &saved.page).await?));
    }
    Ok(texts)
}

pub(crate) async fn load_page(
    store: &Store,
    transcript: &Transcript,
    page: &protocol::SavedPage,
) -> Result<Document> {
    let bytes = crate::reads::file(store, &transcript.id, &page.digest, &page.url).await?;
    Ok(Document {
        name: Some(page.url.clone()),
        ..Document::pasted(String::from_utf8_lossy(&bytes))
    })
}

/// Returns the text of the file at `path` in the session's newest snapshot that has one.
pub(crate) async fn load_file(
    store: &Store,
    transcript: &Transcript,
    path: &str,
) -> Result<Option<Document>> {
    let mut versions = Vec::new();
    for snapshot in transcript.snapshots().filter(|_| !path.contains('\0')) {
        versions.extend(store.snapshots().files(&transcript.id, snapshot, Some(&[path])).await?);
    }
    Ok(decoded(versions).remove(path).and_then(|file| file.document))
}
