//! Finds quoted lines in the code that a review can see.

mod listing;
mod quotation;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use protocol::{Change, ChangedFile, Document, FindingLocation, Hunk, LocationState};

use self::listing::{QuotedCodeLocation, SearchableFileLines};
pub(crate) use self::listing::{normalise_whitespace, with_line_numbers};

/// A function that returns the text of a file as it is after the change, or `None` if the review
/// does not have that file.
pub type FileReader<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// The maximum distance between a hunk and a finding's lines at which the hunk is taken to show
/// what happened to them.
const NEAR_LINES: u32 = 3;
/// The minimum length of a quotation that is searched for in other files. A shorter one could match
/// by chance.
const MIN_DISTINCTIVE_BYTES: usize = 12;

/// The current state of a location that an earlier review reported.
pub(crate) enum EarlierFindingLocation {
    /// The lines that an earlier finding quotes were found. If they have changed, `place` holds
    /// their likely replacement.
    Present { place: FindingLocation, part: Option<u32>, excerpt: String },
    /// The file has been deleted.
    Gone,
    /// The review has neither the whole file nor a hunk near the location, so it cannot tell what
    /// happened to the lines.
    Unknown,
}

/// All the code that a review can search: the change, whole files and context documents.
pub(crate) struct SearchableReviewCode<'a> {
    change: &'a Change,
    files: FileReader<'a>,
    context: &'a [Document],
    gone: &'a [String],
    /// The searchable versions of each file (new, old and whole) by path, cached so that a file is
    /// indexed only once.
    listings: RefCell<BTreeMap<String, Rc<Vec<SearchableFileLines>>>>,
}

impl<'a> SearchableReviewCode<'a> {
    pub fn new(change: &'a Change, files: FileReader<'a>) -> Self {
        Self { change, files, context: &[], gone: &[], listings: RefCell::default() }
    }

    pub fn with_context(self, context: &'a [Document]) -> Self {
        Self { context, ..self }
    }

    pub fn with_gone_files(self, gone: &'a [String]) -> Self {
        Self { gone, ..self }
    }

    fn changed(&self, path: &str) -> impl Iterator<Item = &'a ChangedFile> {
        self.change.files.iter().filter(move |file| file.path == path)
    }

    /// Returns the available listings of a file: its lines after the change, its lines before the
    /// change, and its whole text.
    fn listings(&self, path: &str) -> Rc<Vec<SearchableFileLines>> {
        let mut listings = self.listings.borrow_mut();
        let prepare = || {
            let mut pieces: Vec<&ChangedFile> = self.changed(path).collect();
            // In a series of patches the last commit has the current lines, so it comes first.
            pieces.reverse();
            let in_context = || self.context.iter().find(|it| it.name.as_deref() == Some(path));
            let whole = (self.files)(path).or_else(|| Some(in_context()?.text.clone()));
            let after = pieces.iter().map(|file| SearchableFileLines::after(file));
            let before = pieces.iter().map(|file| SearchableFileLines::before(file));
            Rc::new(
                after
                    .chain(before)
                    .chain(whole.as_deref().map(SearchableFileLines::whole))
                    .collect(),
            )
        };
        listings.entry(path.to_owned()).or_insert_with(prepare).clone()
    }

    /// Returns the match that is nearest to `line`, from the most preferred [`FileVersion`] that has one.
    fn find(
        &self,
        path: &str,
        words: &str,
        line: u32,
        accept: impl Fn(&QuotedCodeLocation) -> bool,
    ) -> Option<QuotedCodeLocation> {
        let listings = self.listings(path);
        let matches = listings.iter().flat_map(|listing| listing.matches(path, words, line));
        matches.filter(accept).min_by_key(|found| (found.side, found.distance))
    }

    /// Returns the location of the lines that a seat quoted, or the reason why they were not found.
    pub fn locate(
        &self,
        file: &str,
        line: u32,
        quote: &str,
    ) -> Result<QuotedCodeLocation, &'static str> {
        let interpretations = quotation::interpretations(quote);
        if interpretations.is_empty() {
            return Err("it quotes no line");
        }
        let path = self.resolve_path(file);
        if let Some(path) = &path {
            let fragments = quotation::fragments(quote);
            let mut attempts = interpretations.iter().chain(&fragments);
            if let Some(found) = attempts.find_map(|words| self.find(path, words, line, |_| true)) {
                return Ok(found);
            }
        }
        let elsewhere =
            interpretations.iter().find_map(|words| self.find_in_one_changed_file(words));
        elsewhere.ok_or(match path {
            Some(_) => "its quoted lines are not in that file",
            None => "it names a file that the review does not have",
        })
    }

    fn find_in_one_changed_file(&self, words: &str) -> Option<QuotedCodeLocation> {
        let paths =
            self.change.paths().into_iter().filter(|_| words.len() >= MIN_DISTINCTIVE_BYTES);
        let mut found = paths.filter_map(|path| self.find(path, words, 0, |it| !it.place.removed));
        found.next().filter(|_| found.next().is_none())
    }

    /// Resolves a path that a model wrote to a file that the review has. Models add `b/`, `./`,
    /// their workspace's path or a line number, or give only the end of a path.
    fn resolve_path(&self, written_path: &str) -> Option<String> {
        let paths = self.change.paths();
        let written_path = if paths.contains(written_path) {
            written_path.to_owned()
        } else {
            quotation::clean_path(written_path)
        };
        let ends =
            std::iter::successors(Some(&*written_path), |rest| Some(rest.split_once('/')?.1));
        let known = ends.take(20).find(|end| !self.listings(end).is_empty());
        let longer = || {
            let ending = format!("/{written_path}");
            let mut longer =
                paths.iter().filter(|path| written_path.is_empty() || path.ends_with(&ending));
            longer.next().copied().filter(|_| longer.next().is_none())
        };
        known.or_else(|| self.new_name_of(&written_path)).or_else(longer).map(str::to_owned)
    }

    fn new_name_of(&self, path: &str) -> Option<&'a str> {
        let mut files = self.change.files.iter();
        Some(&files.find(|file| file.renamed_from.as_deref() == Some(path))?.path)
    }

    /// Finds out what has happened to a location from an earlier review. If `is_key` is set, the
    /// finding is about a leaked key, and only the masked key in its lines is searched for.
    pub fn look_up(&self, place: &FindingLocation, is_key: bool) -> EarlierFindingLocation {
        let path = self.new_name_of(&place.file).unwrap_or(&place.file);
        if self.change.unread.iter().any(|unread| unread.file == path) {
            return EarlierFindingLocation::Unknown;
        }
        let key = documents::masked_key(&place.quote).filter(|_| is_key);
        let words = normalise_whitespace(key.unwrap_or(&place.quote));
        // A quotation that has become part of a longer line counts as changed.
        let is_whole = |found: &QuotedCodeLocation| {
            is_key || normalise_whitespace(&found.place.quote) == words
        };
        let find = |removed: bool| {
            self.find(path, &words, place.line, |it| it.place.removed == removed && is_whole(it))
        };
        let changed = |found: QuotedCodeLocation| {
            let earlier_quote = place.quote.clone();
            let place =
                FindingLocation { state: LocationState::Changed, earlier_quote, ..found.place };
            EarlierFindingLocation::Present { place, part: found.part, excerpt: found.excerpt }
        };
        let unchanged = |QuotedCodeLocation { place, part, excerpt, .. }| {
            EarlierFindingLocation::Present { place, part, excerpt }
        };

        if let Some(found) = find(place.removed) {
            return unchanged(found);
        }
        let is_deleted =
            self.changed(path).last().is_some_and(|it| it.has_note(ChangedFile::DELETED))
                || self.gone.iter().any(|gone| gone == path);
        let listings = self.listings(path);
        let can_see = is_deleted || find(true).is_some() || self.shows(path, place.line, &listings);
        if place.removed {
            // This finding is about removed lines, so it holds for as long as they are missing.
            return match find(false) {
                Some(restored) => changed(restored),
                None if can_see => {
                    let place =
                        FindingLocation { state: LocationState::Unchanged, ..place.clone() };
                    EarlierFindingLocation::Present { place, part: None, excerpt: String::new() }
                }
                None => EarlierFindingLocation::Unknown,
            };
        }

        if is_deleted {
            return self
                .find_in_one_changed_file(&words)
                .map_or(EarlierFindingLocation::Gone, changed);
        }
        let similar = listings.iter().find_map(|listing| listing.best_replacement(path, place));
        match similar {
            Some(similar) if can_see => changed(similar),
            None if can_see => {
                let around = listings.iter().rev().find_map(|it| it.around(path, place));
                changed(around.unwrap_or_else(|| QuotedCodeLocation::at(place, path)))
            }
            _ => EarlierFindingLocation::Unknown,
        }
    }

    /// Whether the review sees the whole file, or a hunk near `line`.
    fn shows(&self, path: &str, line: u32, listings: &[SearchableFileLines]) -> bool {
        let is_near = |hunk: &Hunk| hunk.lines().any(|it| it.number.abs_diff(line) <= NEAR_LINES);
        listings.iter().any(SearchableFileLines::is_whole)
            || self.changed(path).any(|file| {
                file.is_document()
                    || file.has_note(ChangedFile::NEW)
                    || file.hunks.iter().any(is_near)
            })
    }
}
