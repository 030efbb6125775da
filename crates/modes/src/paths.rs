//! Finds the file paths in a reply that are not among the session's files, or that name a line past
//! the end of one.

use std::{collections::BTreeSet, sync::LazyLock};

use protocol::{Document, Event, ToolKind, Turn, prose::CodeBlockTracker};
use regex::Regex;
use transcript::{LookUpTexts, Transcript};

/// The maximum number of paths that are looked up for one text.
const MAX_PATHS: usize = 200;

/// Matches a relative path with an extension, including any line number and closing backtick.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let path = r"(?:[\w.-]+/)*[\w-][\w.-]*\.([A-Za-z][A-Za-z0-9]{0,5})";
    Regex::new(&format!(r"(?-u)(?:^|[\s(*])(`?)(?:\./)?({path})\b(?::\d+(?:-\d+)?)?(`?)"))
        .expect("the pattern is valid")
});

/// Matches the words before a path that mark it as a proposed new file.
static BEFORE_NEW_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:add|create|new|new file)[,:]? [*`]*$").expect("the pattern is valid")
});
/// The words after a path that mark it as a proposed new file.
const AFTER_NEW_FILE: [&str; 2] = ["(new", "is new"];

/// The texts that show which files exist, in a session about a folder or a repository.
#[derive(Default)]
pub(crate) struct FileExistenceEvidence<'a> {
    /// File names, and texts that may mention a path.
    texts: Vec<&'a str>,
    /// The file extensions of the context documents.
    extensions: BTreeSet<&'a str>,
    /// Whether seats with tools can read a folder, whose files are not listed here.
    has_folder: bool,
    documents: Vec<&'a Document>,
    snapshot: Option<&'a LookUpTexts>,
}

impl<'a> FileExistenceEvidence<'a> {
    /// Collects the texts that may name existing files from `transcript` and from `unstored`, a
    /// turn that is not in the transcript yet.
    pub fn new(transcript: &'a Transcript, unstored: Option<&'a Turn>) -> Self {
        let names: Vec<&str> =
            transcript.sent_documents().filter_map(|it| it.name.as_deref()).collect();
        let tools = transcript.spec.tools.as_ref();
        let has_folder =
            tools.is_some_and(|tools| tools.folder.is_some() || !tools.read.is_empty());
        // A reply about a single file may well name other files, so no paths are flagged in that
        // case.
        let files = &transcript.texts.files;
        if names.len() < 2 && !has_folder && files.is_empty() {
            return Self::default();
        }

        let paths = names.iter().copied().chain(files.keys().map(String::as_str));
        let paths = paths.filter(|name| !protocol::is_web_address(name));
        let extensions = paths.filter_map(|name| Some(name.rsplit_once('.')?.1)).collect();
        let mut texts = names;
        texts.push(&transcript.spec.topic);
        for document in transcript.sent_documents() {
            texts.push(&document.text);
            texts.extend(document.unread.iter().map(String::as_str));
        }
        for entry in &transcript.entries {
            if let Event::Note { text }
            | Event::Asked { text, .. }
            | Event::Continued { follow_up: Some(text), .. } = &entry.event
            {
                texts.push(text);
            }
        }
        let steps = transcript.turns().chain(unstored).flat_map(|turn| &turn.steps);
        for step in steps.filter(|step| !step.failed) {
            // A search for a path does not show that it exists.
            if step.kind != ToolKind::FileSearch {
                texts.push(&step.input);
            }
            texts.extend(step.output.as_deref());
        }
        texts.extend(transcript.texts.pages.iter().map(|page| page.text.as_str()));
        let documents = transcript.sent_documents().filter(|it| !it.text.is_empty()).collect();
        Self { texts, extensions, has_folder, documents, snapshot: Some(&transcript.texts) }
    }

    /// Returns each unknown path in `markdown` with the offset at which it ends. Code blocks are
    /// skipped.
    pub fn unknown_in<'t>(&self, markdown: &'t str) -> Vec<(&'t str, usize)> {
        if self.texts.is_empty() {
            return Vec::new();
        }
        let mut paths = Vec::new();
        let mut code = CodeBlockTracker::default();
        let mut offset = 0;
        for line in markdown.split_inclusive('\n') {
            if !code.contains(line) {
                paths.extend(self.paths_on(line).map(|(path, end)| (path, offset + end)));
            }
            offset += line.len();
        }
        paths.truncate(MAX_PATHS);

        let proposed: BTreeSet<&str> = paths
            .iter()
            .filter(|(path, end)| is_called_new(markdown, path, *end))
            .map(|(path, _)| *path)
            .collect();
        paths.retain(|(path, end)| {
            !proposed.contains(path) && !self.exists(path, cited_line(&markdown[..*end]))
        });
        paths
    }

    fn exists(&self, path: &str, line: Option<usize>) -> bool {
        let mut files = self.snapshot.map(|texts| texts.files_named(path)).unwrap_or_default();
        files.extend(self.documents.iter().filter(|it| it.title() == path));
        if files.is_empty() {
            return self.texts.iter().any(|text| text.contains(path));
        }
        line.is_none_or(|line| files.iter().any(|file| file.text.lines().count() >= line))
    }

    fn paths_on<'t>(&self, line: &'t str) -> impl Iterator<Item = (&'t str, usize)> {
        PATH.captures_iter(line).filter_map(move |found| {
            let path = found.get(2)?.as_str();
            let end = found.get(0)?.end();
            let is_code = !found[1].is_empty() && !found[4].is_empty();
            let is_inside_command = line[..end].matches('`').count() % 2 == 1;
            let is_cited = line[end..].starts_with([':', '/']) && !is_code;
            // `Node.js`, `self.name` and `example.com/a.html` only look like paths.
            let has_folder = path
                .split_once('/')
                .is_some_and(|(first, _)| !first.trim_start_matches('.').contains('.'));
            let is_path = if self.extensions.contains(&found[3]) {
                has_folder || is_code
            } else {
                has_folder && is_code && self.has_folder
            };
            (is_path && !is_inside_command && !is_cited).then_some((path, end))
        })
    }
}

/// Returns the first line in the `:12` or `:12-20` that ends `text`, if it ends so.
fn cited_line(text: &str) -> Option<usize> {
    let text = text.trim_end_matches('`');
    let before = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
    text[before.len()..].split('-').next().filter(|_| before.ends_with(':'))?.parse().ok()
}

fn is_called_new(markdown: &str, path: &str, end: usize) -> bool {
    let start = markdown[..end].rfind(path).unwrap_or(end);
    let before = &markdown[markdown.floor_char_boundary(start.saturating_sub(20))..start];
    let after = markdown[end..].trim_start_matches([' ', '*']);
    BEFORE_NEW_FILE.is_match(before) || AFTER_NEW_FILE.iter().any(|words| after.starts_with(words))
}
