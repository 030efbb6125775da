//! The files and web pages that a session's seats look things up in. Their text is stored apart
//! from the log, so a transcript has it only in the worker that runs the session.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use protocol::{Document, SavedPage, Seat, SeatId, ToolUse, text::list};
use serde::{Deserialize, Serialize};

use crate::{Footnote, Transcript};

/// The files of a session's snapshots, by path.
pub type StoredFiles = BTreeMap<String, StoredFile>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StoredFile {
    /// The file's text under its path, or `None` if the file is binary.
    pub document: Option<Document>,
    /// The file's bytes, unless they are the same as its text.
    pub original: Option<Vec<u8>>,
    pub executable: bool,
}

impl StoredFile {
    pub fn text(&self) -> Option<&str> {
        Some(&self.document.as_ref()?.text)
    }

    pub fn bytes(&self) -> &[u8] {
        self.original.as_deref().or(self.text().map(str::as_bytes)).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LookUpTexts {
    pub files: Arc<StoredFiles>,
    /// The text of each saved page, under its address.
    pub pages: Vec<Arc<Document>>,
}

impl LookUpTexts {
    /// Returns the text files whose path is `path` or, if there is none, ends with it.
    pub fn files_named(&self, path: &str) -> Vec<&Document> {
        const MAX_MATCHES: usize = 20;

        let path = path.trim_start_matches("./");
        if let Some(file) = self.files.get(path) {
            return Vec::from_iter(&file.document);
        }
        let ends_with_path = |whole: &str| {
            let Some(start) = whole.len().checked_sub(path.len()) else { return false };
            whole.get(start..).is_some_and(|end| end.eq_ignore_ascii_case(path))
                && (start == 0 || whole[..start].ends_with('/'))
        };
        let matching = self.files.iter().filter(|(whole, _)| ends_with_path(whole));
        matching.filter_map(|(_, file)| file.document.as_ref()).take(MAX_MATCHES).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DatedPage {
    #[serde(flatten)]
    pub page: SavedPage,
    #[schema(value_type = String, format = DateTime)]
    pub saved_at: Timestamp,
}

impl DatedPage {
    pub fn day(&self) -> String {
        self.saved_at.strftime("%Y-%m-%d").to_string()
    }
}

/// Whether `seat` may search the web and open new pages. A judge only reads the saved ones.
pub fn has_web(
    spec: &protocol::SessionSpec,
    mode: &protocol::ModeDescription,
    seat: &Seat,
) -> bool {
    let is_for_all = (spec.web || spec.tools.is_some()) && !seat.without_tools;
    (is_for_all || mode.role(&seat.role).searches) && seat.id != SeatId::Judge && !spec.is_offline()
}

impl Transcript {
    /// Whether the seats have tools with which to read and search files.
    pub fn has_searchable_files(&self) -> bool {
        self.spec.change.as_ref().is_some_and(|change| change.is_searchable)
            || self.sent_documents().any(|document| document.snapshot.is_some())
    }

    /// Whether every seat has a tool of some kind.
    pub fn has_tools(&self) -> bool {
        self.spec.tools.is_some() || self.spec.web || self.has_searchable_files()
    }

    /// Returns the ids of the snapshots that the seats are given, oldest first.
    pub fn snapshots(&self) -> impl Iterator<Item = &str> {
        let repository = self.spec.change.as_ref().and_then(|change| change.snapshot.as_deref());
        self.sent_documents().filter_map(|document| document.snapshot.as_deref()).chain(repository)
    }

    /// Returns the paths of the files that any seat has opened.
    pub fn opened_files(&self) -> BTreeSet<&str> {
        let steps = self.all_turns().flat_map(|(_, turn)| &turn.steps);
        steps.filter_map(ToolUse::opened_file).collect()
    }

    /// Returns a sentence that names the seats whose models could not call their tools, if any.
    pub(crate) fn tools_caution(&self, name_of: impl Fn(&SeatId) -> String) -> Option<String> {
        let turns = self.all_turns().filter(|(_, turn)| turn.tools_refused);
        let names: BTreeSet<String> = turns.map(|(_, turn)| name_of(&turn.seat)).collect();
        let names = list(&Vec::from_iter(names));
        (!names.is_empty())
            .then(|| format!("{names} could not call tools, and so looked nothing up."))
    }

    /// Returns the sentence that tells checked statements from remembered ones, in a session that
    /// had the web.
    pub(crate) fn sources_note(&self, footnotes: &[Footnote]) -> Option<String> {
        if !self.spec.web && self.pages.is_empty() {
            return None;
        }
        let has_source = |footnote: &Footnote| footnote.quote.found && footnote.is_from_source();
        let note = if footnotes.iter().any(has_source) {
            "A statement with a number and no warning has a source, in which code has found the quoted \
             words. The other statements rest on the models' memory, reasoning or search snippets."
        } else {
            "No statement here has a source that code has checked. They all rest on the models' \
             memory, reasoning or search snippets."
        };
        Some(note.to_owned())
    }

    pub fn saved_page(&self, url: &str) -> Option<&DatedPage> {
        self.pages.iter().find(|saved| saved.page.url == url)
    }
}
