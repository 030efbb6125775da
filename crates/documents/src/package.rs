//! Reads the zip archive (the package) of an Office Open XML or OpenDocument file. Each file in a
//! package is called a part.

use std::{
    collections::HashMap,
    io::{Cursor, Read},
};

use zip::ZipArchive;

use crate::{
    content::{RefusalReason, Result},
    xml::{self, XmlNodeExt},
};

/// The limit on the total unpacked size, since a small archive can unpack to any size.
pub(crate) const MAX_UNPACKED_BYTES: u64 = 100_000_000;

pub(crate) struct OfficePackage<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The index in the archive of each part, keyed by [`part_key`].
    indexes: HashMap<String, usize>,
    bytes_left: u64,
}

/// A reference from one file in the document's zip archive to another file in it, or to a URL.
pub(crate) struct OfficeFileReference {
    /// The last segment of the relationship's type, such as `hyperlink` or `notesSlide`.
    pub kind: String,
    /// The URL of an external target, or the full path of a file in the archive.
    pub target: String,
    pub is_external: bool,
}

pub(crate) type Relationships = HashMap<String, OfficeFileReference>;

impl<'a> OfficePackage<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| RefusalReason::Damaged)?;
        let names = archive.file_names_raw().map(|name| part_key(&String::from_utf8_lossy(name)));
        let indexes = names.zip(0..).collect();
        Ok(Self { archive, indexes, bytes_left: MAX_UNPACKED_BYTES })
    }

    pub fn has(&self, name: &str) -> bool {
        self.indexes.contains_key(&part_key(name))
    }

    /// Refuses an archive whose index declares too large a size, before another library unpacks it.
    pub fn ensure_declared_size_within_limit(&self) -> Result<()> {
        let size = self.archive.decompressed_size().unwrap_or(0);
        if size > MAX_UNPACKED_BYTES.into() { Err(RefusalReason::TooLarge) } else { Ok(()) }
    }

    /// Returns the text of the named file in the archive, or an empty string if there is none.
    pub fn part(&mut self, name: &str) -> Result<String> {
        let Some(&index) = self.indexes.get(&part_key(name)) else { return Ok(String::new()) };
        let part = match self.archive.by_index(index) {
            Ok(part) if part.size() > self.bytes_left => return Err(RefusalReason::TooLarge),
            Ok(part) => part,
            Err(_) => return Err(RefusalReason::Damaged),
        };
        let mut bytes = Vec::new();
        part.take(self.bytes_left + 1)
            .read_to_end(&mut bytes)
            .map_err(|_| RefusalReason::Damaged)?;
        self.bytes_left =
            self.bytes_left.checked_sub(bytes.len() as u64).ok_or(RefusalReason::TooLarge)?;
        Ok(xml::with_prefixes_declared(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    /// Returns the references from one file in the archive to other files or URLs, keyed by id.
    pub fn relationships(&mut self, part: &str) -> Result<Relationships> {
        let (folder, file) = part.rsplit_once('/').unwrap_or(("", part));
        let source = self.part(&resolve(folder, &format!("_rels/{file}.rels")))?;
        let tree = xml::parse(&source)?;
        let relationships = tree.root().find_outermost("Relationship").filter_map(|element| {
            let target = element.attribute("Target")?;
            let is_external = element.attribute_is("TargetMode", "External");
            let target = if is_external { target.to_owned() } else { resolve(folder, target) };
            let kind = element.attribute("Type")?.rsplit('/').next()?.to_owned();
            Some((
                element.attribute("Id")?.to_owned(),
                OfficeFileReference { kind, target, is_external },
            ))
        });
        Ok(relationships.collect())
    }
}

/// Returns the target of a relationship of this kind, such as a slide's `notesSlide`.
pub(crate) fn target_of_kind(relationships: &Relationships, kind: &str) -> Option<String> {
    let related = relationships.values().filter(|related| related.kind == kind);
    related.map(|related| related.target.clone()).min()
}

/// Returns the form in which the names of parts are compared. Office ignores their case, and some
/// Windows programs separate folders with backslashes.
fn part_key(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches('/').to_ascii_lowercase()
}

fn resolve(folder: &str, target: &str) -> String {
    let target = target.replace('\\', "/");
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut path = Vec::new();
    for name in folder.split('/').chain(target.split('/')) {
        match name {
            "" | "." => {}
            ".." => {
                path.pop();
            }
            _ => path.push(name),
        }
    }
    path.join("/")
}
