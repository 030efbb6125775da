//! The code that a review can see, and finding quoted lines in it.

mod listing;
mod quotation;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use protocol::{Change, ChangedFile, Document, FindingLocation, Hunk, LocationState};

use self::listing::{Listing, Match};
pub(crate) use self::listing::{numbered, squeezed};

/// The text of a file as it is after the change, if the review has it.
pub type Files<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// A hunk that comes this close to some lines shows what has become of them.
const NEAR_LINES: u32 = 3;
/// A shorter quotation could be in another file by chance.
const DISTINCTIVE_BYTES: usize = 12;

/// What has become of a place that an earlier review knew.
pub(crate) enum Lookup {
    /// Its lines or, if they have changed, those that seem to have replaced them.
    Present { place: FindingLocation, part: Option<u32>, excerpt: String },
    /// Its file has been deleted.
    Gone,
    /// The review cannot see that part of the code.
    Unknown,
}

pub(crate) struct Code<'a> {
    change: &'a Change,
    files: Files<'a>,
    context: &'a [Document],
    gone: &'a [String],
    /// Each file is prepared for searching once.
    listings: RefCell<BTreeMap<String, Rc<Vec<Listing>>>>,
}

impl<'a> Code<'a> {
    pub fn new(change: &'a Change, files: Files<'a>) -> Self {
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

    /// What there is of a file: its lines after the change, those before, and its whole text.
    fn listings(&self, path: &str) -> Rc<Vec<Listing>> {
        let mut listings = self.listings.borrow_mut();
        let prepare = || {
            let mut pieces: Vec<&ChangedFile> = self.changed(path).collect();
            // In a series, the last commit's lines are the ones that stand.
            pieces.reverse();
            let in_context = || self.context.iter().find(|it| it.name.as_deref() == Some(path));
            let whole = (self.files)(path).or_else(|| Some(in_context()?.text.clone()));
            let after = pieces.iter().map(|file| Listing::after(file));
            let before = pieces.iter().map(|file| Listing::before(file));
            Rc::new(after.chain(before).chain(whole.as_deref().map(Listing::whole)).collect())
        };
        listings.entry(path.to_owned()).or_insert_with(prepare).clone()
    }

    /// The match that is nearest to `line`, in the first kind of listing that has one.
    fn find(
        &self,
        path: &str,
        words: &str,
        line: u32,
        is_wanted: impl Fn(&Match) -> bool,
    ) -> Option<Match> {
        let listings = self.listings(path);
        let matches = listings.iter().flat_map(|listing| listing.matches(path, words, line));
        matches.filter(is_wanted).min_by_key(|found| (found.side, found.distance))
    }

    /// Where a seat's `quote` is, or why it is nowhere.
    pub fn locate(&self, file: &str, line: u32, quote: &str) -> Result<Match, &'static str> {
        let readings = quotation::readings(quote);
        if readings.is_empty() {
            return Err("it quotes no line");
        }
        let path = self.path_of(file);
        if let Some(path) = &path {
            let pieces = quotation::pieces(quote);
            let mut attempts = readings.iter().chain(&pieces);
            if let Some(found) = attempts.find_map(|words| self.find(path, words, line, |_| true)) {
                return Ok(found);
            }
        }
        let elsewhere = readings.iter().find_map(|words| self.find_in_one_changed_file(words));
        elsewhere.ok_or(match path {
            Some(_) => "its quoted lines are not in that file",
            None => "it names a file that the review does not have",
        })
    }

    fn find_in_one_changed_file(&self, words: &str) -> Option<Match> {
        let paths = self.change.paths().into_iter().filter(|_| words.len() >= DISTINCTIVE_BYTES);
        let mut found = paths.filter_map(|path| self.find(path, words, 0, |it| !it.place.removed));
        found.next().filter(|_| found.next().is_none())
    }

    /// Models add `b/`, `./`, their workspace's path or a line number, or give only the end of a path.
    fn path_of(&self, given: &str) -> Option<String> {
        let paths = self.change.paths();
        let given =
            if paths.contains(given) { given.to_owned() } else { quotation::bare_path(given) };
        let ends = std::iter::successors(Some(&*given), |rest| Some(rest.split_once('/')?.1));
        let known = ends.take(20).find(|end| !self.listings(end).is_empty());
        let longer = || {
            let ending = format!("/{given}");
            let mut longer =
                paths.iter().filter(|path| given.is_empty() || path.ends_with(&ending));
            longer.next().copied().filter(|_| longer.next().is_none())
        };
        known.or_else(|| self.new_name_of(&given)).or_else(longer).map(str::to_owned)
    }

    fn new_name_of(&self, path: &str) -> Option<&'a str> {
        let mut files = self.change.files.iter();
        Some(&files.find(|file| file.renamed_from.as_deref() == Some(path))?.path)
    }

    /// With `is_key`, only the masked key in its lines is looked for.
    pub fn look_up(&self, place: &FindingLocation, is_key: bool) -> Lookup {
        let path = self.new_name_of(&place.file).unwrap_or(&place.file);
        if self.change.unread.iter().any(|unread| unread.file == path) {
            return Lookup::Unknown;
        }
        let key = documents::masked_key(&place.quote).filter(|_| is_key);
        let words = squeezed(key.unwrap_or(&place.quote));
        // Words that are now part of a longer line are not the lines that the finding was about.
        let is_whole = |found: &Match| is_key || squeezed(&found.place.quote) == words;
        let find = |removed: bool| {
            self.find(path, &words, place.line, |it| it.place.removed == removed && is_whole(it))
        };
        let changed = |found: Match| {
            let earlier_quote = place.quote.clone();
            let place =
                FindingLocation { state: LocationState::Changed, earlier_quote, ..found.place };
            Lookup::Present { place, part: found.part, excerpt: found.excerpt }
        };
        let unchanged =
            |Match { place, part, excerpt, .. }| Lookup::Present { place, part, excerpt };

        if let Some(found) = find(place.removed) {
            return unchanged(found);
        }
        let is_deleted =
            self.changed(path).last().is_some_and(|it| it.has_note(ChangedFile::DELETED))
                || self.gone.iter().any(|gone| gone == path);
        let listings = self.listings(path);
        let can_see = is_deleted || find(true).is_some() || self.shows(path, place.line, &listings);
        if place.removed {
            // The fault is that these lines are missing.
            return match find(false) {
                Some(restored) => changed(restored),
                None if can_see => {
                    let place =
                        FindingLocation { state: LocationState::Unchanged, ..place.clone() };
                    Lookup::Present { place, part: None, excerpt: String::new() }
                }
                None => Lookup::Unknown,
            };
        }
        if is_deleted {
            return self.find_in_one_changed_file(&words).map_or(Lookup::Gone, changed);
        }
        let similar = listings.iter().find_map(|listing| listing.most_similar(path, place));
        match similar {
            Some(similar) if can_see => changed(similar),
            None if can_see => {
                let around = listings.iter().rev().find_map(|it| it.around(path, place));
                changed(around.unwrap_or_else(|| Match::at(place, path)))
            }
            _ => Lookup::Unknown,
        }
    }

    /// Whether the review sees the whole file, or a hunk near `line`.
    fn shows(&self, path: &str, line: u32, listings: &[Listing]) -> bool {
        let is_near = |hunk: &Hunk| hunk.lines().any(|it| it.number.abs_diff(line) <= NEAR_LINES);
        listings.iter().any(Listing::is_whole)
            || self.changed(path).any(|file| {
                file.is_document()
                    || file.has_note(ChangedFile::NEW)
                    || file.hunks.iter().any(is_near)
            })
    }
}
