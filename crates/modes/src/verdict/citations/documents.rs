//! Determines which of the user's documents a citation's label names.

use std::sync::{Arc, LazyLock};

use protocol::Document;
use regex::Regex;
use transcript::{DatedPage, StoredFiles, Transcript};

use super::marks;
use crate::verdict::words::is_word_character;

/// The name under which a model cites an attached document that has no name. A citation with this
/// name may refer to any of the session's documents.
pub(in crate::verdict) const ANY_DOCUMENT: &str = "context";

/// Matches a file name at the start of the text that names a citation's source, whether or not such
/// a file exists.
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[^,;:()\[\]]*?\w\.[A-Za-z][A-Za-z0-9]{1,4}\b").expect("the pattern is valid")
});

/// Matches the line after a path, as in `src/cart.py:12`, `src/cart.py:12-20` or `cart.py, line 12`.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\w(?::L?|#L|,? lines? )(\d{1,7})").expect("the pattern is valid")
});

/// Returns the line that a citation's label gives.
pub(crate) fn line_in_label(label: &str) -> Option<u32> {
    LINE.captures(label)?[1].parse().ok()
}

/// Returns a web address without the parts that people leave out when they write one.
fn bare_address(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    address.trim_start_matches("www.").split('#').next().unwrap_or_default().trim_end_matches('/')
}

/// Whether `name` is the document's name, the end of its path, or that without its extension. A web
/// page is named only by its whole address.
pub(crate) fn matches_document_name(document: &Document, name: &str) -> bool {
    if let Some(url) = document.url() {
        return name == ANY_DOCUMENT || bare_address(url) == bare_address(name);
    }
    if protocol::is_web_address(name) {
        return false;
    }
    let title = document.title().to_lowercase();
    let name = name.to_lowercase();
    let is_end_of = |path: &str| path == name || path.ends_with(&format!("/{name}"));
    name == ANY_DOCUMENT
        || is_end_of(&title)
        || title.rsplit_once('.').is_some_and(|(stem, _)| is_end_of(stem))
        || name.ends_with(&format!("/{title}"))
}

/// The names under which a session's documents may be cited, in lower case.
pub(super) struct CitableDocumentNames {
    /// The file names without their folders, longest first.
    files: Vec<String>,
    /// The addresses under which pages may be cited, each with the address that the page came from.
    pages: Vec<(String, String)>,
    snapshot: Arc<StoredFiles>,
}

impl CitableDocumentNames {
    pub fn new(transcript: &Transcript) -> Self {
        let file_name = |it: &Document| it.title().rsplit('/').next().map(str::to_lowercase);
        let names =
            transcript.sent_documents().filter(|it| it.url().is_none()).filter_map(file_name);
        let mut files: Vec<String> = names.filter(|name| !name.is_empty()).collect();
        files.sort_by_key(|name| std::cmp::Reverse(name.len()));
        files.dedup();
        let given = transcript.sent_documents().filter_map(Document::url).map(|url| (url, url));
        let saved = transcript.pages.iter().flat_map(|DatedPage { page, .. }| {
            [(page.url.as_str(), page.url.as_str()), (&page.requested_url, &page.url)]
        });
        let pages = given
            .chain(saved)
            .map(|(cited, url)| (bare_address(cited).to_owned(), url.to_owned()))
            .collect();
        Self { files, pages, snapshot: transcript.texts.files.clone() }
    }

    /// Returns the web address, or the path in the snapshot, that `label` starts with.
    pub fn address_or_path(&self, label: &str) -> Option<String> {
        let label = label.trim_start_matches([' ', '*', '`', '<']);
        let label = label.strip_prefix("URL:").map_or(label, str::trim_start);
        let word =
            label.split_whitespace().next()?.trim_end_matches([':', '：', ',', '*', '`', '>']);
        if let Some((_, url)) = self.pages.iter().find(|(cited, _)| cited == bare_address(word)) {
            return Some(url.clone());
        }
        if protocol::is_web_address(word) {
            return Some(word.to_owned());
        }
        let mut ends = label.match_indices([':', ',', '`']).map(|(index, _)| &label[..index]);
        ends.find(|path| self.snapshot.contains_key(*path)).map(str::to_owned)
    }

    /// Returns the length of the file name at the start of `text` if that name contains a quotation
    /// mark or an apostrophe, and otherwise 0.
    pub fn length_with_marks(&self, text: &str) -> usize {
        let starts = |name: &&String| {
            text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        let mut names = self.files.iter().filter(starts);
        names.find(|name| name.contains(marks::is_opening)).map_or(0, String::len)
    }

    /// Returns the known file that `text` mentions, with any folders that are written before its
    /// name.
    pub fn mentioned_in(&self, text: &str) -> Option<String> {
        let text = text.to_lowercase();
        self.files.iter().filter(|name| name.contains(['.', ':', ' '])).find_map(|name| {
            let index = text.rfind(name.as_str())?;
            let before = &text[..index];
            let after = &text[index + name.len()..];
            if before.ends_with(|c| is_word_character(c) || c == '-')
                || after.starts_with(is_word_character)
            {
                return None;
            }
            let is_in_path = |c: char| is_word_character(c) || "/.-".contains(c);
            let folders = &before[before.trim_end_matches(is_in_path).len()..];
            let folders =
                if folders.ends_with('/') { folders.trim_start_matches("./") } else { "" };
            Some(format!("{folders}{name}"))
        })
    }

    /// Splits `label` into the name of a document and the rest, such as a page or a section.
    pub fn split(&self, label: &str) -> Option<(String, String)> {
        let label = label.replace(['*', '`'], "");
        let label = label.trim();
        let lower = label.to_lowercase();
        let file_name = FILE_NAME.find(label).map(|found| found.as_str());
        let starts_with = |name: &&str| {
            let rest = lower.strip_prefix(*name);
            !name.is_empty()
                && rest.is_some_and(|rest| {
                    !rest.starts_with(|c| is_word_character(c) || ".-/".contains(c))
                })
        };
        let stems = self.files.iter().filter_map(|name| Some(name.rsplit_once('.')?.0));
        // A short stem, such as that of `a.txt`, is ignored because it could also be a seat's name.
        let mut short_names = stems.filter(|stem| stem.len() > 3).chain([ANY_DOCUMENT]);
        let name = match (self.mentioned_in(label), file_name) {
            (Some(known), _) => known,
            (None, Some(unknown)) => unknown.to_owned(),
            (None, None) => {
                let mut whole_names = self.files.iter().map(String::as_str);
                whole_names.find(starts_with).or_else(|| short_names.find(starts_with))?.to_owned()
            }
        };
        let rest = lower.replacen(&name.to_lowercase(), "", 1);
        Some((name, rest))
    }
}
