//! Converts between edited files, their unified diff, and the replacements of lines that a proof stores.

use std::collections::{BTreeMap, btree_map::Entry};

use diffy::{DiffOptions, Line};
use protocol::LineEdit;

use crate::FileReader;

#[derive(Debug, Clone)]
struct EditedFile {
    before: String,
    after: String,
}

/// The text of some files before and after a fix.
#[derive(Debug, Clone, Default)]
pub struct EditedFiles(BTreeMap<String, EditedFile>);

impl EditedFiles {
    /// Returns the text of `path` with the edits so far, for further editing.
    pub(super) fn open(
        &mut self,
        path: &str,
        repository: FileReader,
    ) -> Result<&mut String, String> {
        let file = match self.0.entry(path.to_owned()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let text = repository(path).ok_or_else(|| {
                    format!("{path} is not a text file of the repository in UTF-8.")
                })?;
                entry.insert(EditedFile { before: text.clone(), after: text })
            }
        };
        Ok(&mut file.after)
    }

    fn changed(&self) -> impl Iterator<Item = (&String, &EditedFile)> {
        self.0.iter().filter(|(_, file)| file.before != file.after)
    }

    /// Returns the new text of each file that has changed.
    pub fn texts(&self) -> BTreeMap<String, String> {
        self.changed().map(|(path, file)| (path.clone(), file.after.clone())).collect()
    }

    /// Returns a diff that `git apply` accepts.
    pub fn patch(&self) -> String {
        self.changed()
            .map(|(path, file)| file_diff(path, Some(&file.before), &file.after))
            .collect()
    }

    /// Returns the edits, each with enough unchanged lines that it cannot be taken for similar code
    /// elsewhere in its file.
    pub fn line_edits(&self) -> Vec<LineEdit> {
        let mut all = Vec::new();
        for (path, file) in self.changed() {
            let lines: Vec<&str> = file.before.split_inclusive('\n').collect();
            let is_unique = |edit: &LineEdit| positions(&lines, &edit.old).len() == 1;
            let mut context = 1;
            let mut edits = file.line_edits(path, context);
            while !edits.iter().all(is_unique) && context < lines.len() {
                context *= 2;
                edits = file.line_edits(path, context);
            }
            all.extend(edits);
        }
        all
    }
}

impl EditedFile {
    fn line_edits(&self, path: &str, context: usize) -> Vec<LineEdit> {
        let patch =
            DiffOptions::new().set_context_len(context).create_patch(&self.before, &self.after);
        let mut edits = Vec::new();
        for hunk in patch.hunks() {
            let line = hunk.old_range().start() as u32;
            let mut edit = LineEdit { file: path.to_owned(), line, ..LineEdit::default() };
            for line in hunk.lines() {
                if let Line::Context(text) | Line::Delete(text) = line {
                    edit.old += text;
                }
                if let Line::Context(text) | Line::Insert(text) = line {
                    edit.new += text;
                }
            }
            edits.push(edit);
        }
        edits
    }
}

/// Returns the diff of one file, which is new if `before` is `None`.
pub(super) fn file_diff(path: &str, before: Option<&str>, after: &str) -> String {
    let old_name = before.map_or_else(|| "/dev/null".to_owned(), |_| format!("a/{path}"));
    let mut options = DiffOptions::new();
    options.set_original_filename(old_name).set_modified_filename(format!("b/{path}"));
    let patch = options.create_patch(before.unwrap_or_default(), after);
    diffy::PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string()
}

/// Returns the index of each line at which `lines` has the whole lines of `text`.
fn positions(lines: &[&str], text: &str) -> Vec<usize> {
    let wanted: Vec<&str> = text.split_inclusive('\n').collect();
    (0..lines.len()).filter(|index| lines[*index..].starts_with(&wanted)).collect()
}

/// Applies stored edits to files whose other lines may have changed since. An edit's own lines must be
/// at their old position or, unchanged, at exactly one other.
pub fn apply_edits(edits: &[LineEdit], repository: FileReader) -> Result<EditedFiles, String> {
    let mut edited = EditedFiles::default();
    // The last edit goes first, so that the others' line numbers stay true.
    for edit in edits.iter().rev() {
        let text = edited.open(&edit.file, repository)?;
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let place = format!("{}:{}", edit.file, edit.trimmed().line);
        let found = positions(&lines, &edit.old);
        let only_adds = edit.new.contains(&edit.old);
        if (found.is_empty() || only_adds)
            && !edit.new.is_empty()
            && !positions(&lines, &edit.new).is_empty()
        {
            return Err(format!("The patch seems to be applied already, at {place}."));
        }
        let unmoved = found.iter().find(|index| **index + 1 == edit.line as usize);
        let Some(start) = unmoved.or(found.first().filter(|_| found.len() == 1)) else {
            return Err(format!("The lines at {place} have changed since the review."));
        };
        let end = start + edit.old.split_inclusive('\n').count();
        *text = [lines[..*start].concat(), edit.new.clone(), lines[end..].concat()].concat();
    }
    Ok(edited)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn edited(before: &str, after: &str) -> EditedFiles {
        let file = EditedFile { before: before.to_owned(), after: after.to_owned() };
        EditedFiles([("a.py".to_owned(), file)].into())
    }

    fn applied(edits: &[LineEdit], text: &str) -> Result<String, String> {
        Ok(apply_edits(edits, &|_| Some(text.to_owned()))?.texts()["a.py"].clone())
    }

    #[test]
    fn an_edit_follows_its_lines_and_is_refused_if_they_have_changed() {
        let edits = edited("a\nb\nc\nd\n", "a\nb\nC\nd\n").line_edits();
        assert_eq!(applied(&edits, "x\ny\nb\nc\nd\n").unwrap(), "x\ny\nb\nC\nd\n");
        for changed in ["a\nb\nc2\nd\n", "a\nab\nc\nd\n", "b\nc\nd\nb\nc\nd\n"] {
            assert!(applied(&edits, changed).unwrap_err().contains("a.py:3 have changed"));
        }
        assert!(applied(&edits, "a\nb\nC\nd\n").unwrap_err().contains("already"));
        let twins = edited("f\nb\nc\nd\ng\nb\nc\nd\n", "f\nb\nC\nd\ng\nb\nc\nd\n");
        assert!(applied(&twins.line_edits(), &twins.texts()["a.py"]).is_err());
        let appends = edited("a\n", "a\nb\n").line_edits();
        assert!(applied(&appends, "a\nb\n").unwrap_err().contains("already"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_patch_the_edits_and_their_trimmed_forms_all_give_the_fixed_text(
            before in "([a-z]{0,2}\r?\n){1,12}[a-z]?",
            after in "([a-z]{0,2}\r?\n){0,12}[a-z]?",
        ) {
            prop_assume!(before != after);
            let edited = edited(&before, &after);
            let patch = edited.patch();
            prop_assert_eq!(&diffy::apply(&before, &diffy::Patch::from_str(&patch).unwrap()).unwrap(), &after);
            prop_assert_eq!(&applied(&edited.line_edits(), &before).unwrap(), &after);

            let mut lines: Vec<&str> = before.split_inclusive('\n').collect();
            let trimmed: Vec<LineEdit> = edited.line_edits().iter().map(LineEdit::trimmed).collect();
            for edit in trimmed.iter().rev() {
                lines.splice(edit.line as usize - 1..edit.end_line() as usize, [edit.new.as_str()]);
            }
            prop_assert_eq!(lines.concat(), after);
        }
    }
}
