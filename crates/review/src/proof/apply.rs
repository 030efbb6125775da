//! Writes a proof's patch into the user's working tree. This is the only code that writes there.
//!
//! A proof may come from a server or an imported file, so nothing that was validated when it was
//! made is relied on.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use protocol::Proof;
use tempfile::NamedTempFile;

use super::{apply_edits, edits::file_diff, unsafe_path_reason, unsafe_test_path_reason};

/// The changes that applying a proof makes, all of which have been found to fit.
#[derive(Debug)]
pub struct PlannedChanges {
    root: PathBuf,
    /// The new text of each file, by its path.
    texts: BTreeMap<String, String>,
    /// The diff between the working tree and `texts`.
    pub patch: String,
}

fn require_no_link(root: &Path, path: &str) -> Result<(), String> {
    let ancestors = Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty());
    for part in ancestors {
        if root.join(part).is_symlink() {
            return Err(format!(
                "{} is a symbolic link, which is never written through.",
                part.display()
            ));
        }
    }
    Ok(())
}

impl PlannedChanges {
    /// Works out the changes to the working tree at `root`, and writes nothing.
    pub fn of(proof: &Proof, with_test: bool, root: &Path) -> Result<Self, String> {
        for edit in &proof.edits {
            if let Some(reason) = unsafe_path_reason(&edit.file) {
                return Err(format!("The path {:?} {reason}.", edit.file));
            }
            require_no_link(root, &edit.file)?;
            if !root.join(&edit.file).is_file() {
                return Err(format!("There is no file {} in {}.", edit.file, root.display()));
            }
        }
        let edited = apply_edits(&proof.edits, &|path| fs::read_to_string(root.join(path)).ok())?;
        let mut changes =
            Self { root: root.to_owned(), texts: edited.texts(), patch: edited.patch() };

        for (path, text) in proof.files.iter().filter(|_| with_test) {
            if let Some(reason) = unsafe_test_path_reason(path) {
                return Err(format!("The path {path:?} {reason}."));
            }
            require_no_link(root, path)?;
            if !root.join(path).exists() {
                changes.patch += &file_diff(path, None, text);
                changes.texts.insert(path.clone(), text.clone());
            } else if fs::read_to_string(root.join(path)).ok().as_ref() != Some(text) {
                return Err(format!("There is already another file at {path}."));
            }
        }
        Ok(changes)
    }

    pub fn paths(&self) -> Vec<String> {
        self.texts.keys().cloned().collect()
    }

    /// Writes every file or, if one cannot be written, none.
    pub fn write(&self) -> Result<(), String> {
        let mut undo = UndoLog::default();
        for (path, text) in &self.texts {
            if let Err(error) = undo.write(&self.root.join(path), text.as_bytes()) {
                let failure = format!("{path} cannot be written: {error}.");
                return Err(match undo.roll_back() {
                    Ok(()) => format!("{failure} Nothing was changed."),
                    Err(error) => {
                        format!("{failure} The other files cannot be put back either: {error}.")
                    }
                });
            }
        }
        Ok(())
    }
}

/// What has been written so far.
#[derive(Default)]
struct UndoLog {
    /// Each file with its earlier contents, or `None` if it is new.
    files: Vec<(PathBuf, Option<Vec<u8>>)>,
    new_folders: Vec<PathBuf>,
}

impl UndoLog {
    fn write(&mut self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|it| !it.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            self.new_folders.push(folder.to_owned());
        }
        let before = path.exists().then(|| fs::read(path)).transpose()?;
        replace(path, contents)?;
        self.files.push((path.to_owned(), before));
        Ok(())
    }

    fn roll_back(self) -> io::Result<()> {
        for (path, before) in self.files {
            match before {
                Some(contents) => replace(&path, &contents)?,
                None => fs::remove_file(path)?,
            }
        }
        for folder in self.new_folders.iter().rev() {
            fs::remove_dir(folder)?;
        }
        Ok(())
    }
}

/// Replaces the file in one step, and keeps its mode. A hard link to it keeps the old contents.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    let mode = fs::metadata(path).map_or(fs::Permissions::from_mode(0o644), |it| it.permissions());
    file.as_file().set_permissions(mode)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use protocol::LineEdit;

    use super::*;

    fn proof(edited: &str, test: &str) -> Proof {
        let edit = LineEdit { file: edited.into(), line: 1, old: "a\n".into(), new: "b\n".into() };
        Proof { edits: vec![edit], files: [(test.into(), "t\n".into())].into(), ..Proof::default() }
    }

    fn tree() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for path in ["outside/pay.py", "root/pay.py", "root/.git/config", "root/zoo"] {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "a\n").unwrap();
        }
        symlink("../outside", folder.path().join("root/linked")).unwrap();
        symlink("../outside/new.py", folder.path().join("root/dangling.py")).unwrap();
        folder
    }

    #[test]
    fn nothing_is_written_outside_the_tree_into_git_or_through_a_link() {
        let folder = tree();
        for (edited, test, cause) in [
            ("../outside/pay.py", "t.py", "not a relative path"),
            (".git/config", "t.py", "inside .git"),
            (".g\u{200c}it/config", "t.py", "inside .git"),
            ("linked/pay.py", "t.py", "symbolic link"),
            ("pay.py", "linked/t.py", "symbolic link"),
            ("pay.py", "dangling.py", "symbolic link"),
            ("pay.py", ".git/hooks/pre-commit", "inside .git"),
            ("pay.py", "zoo", "another file"),
        ] {
            let error = PlannedChanges::of(&proof(edited, test), true, &folder.path().join("root"));
            assert!(error.unwrap_err().contains(cause), "{edited} {test}");
        }
    }

    #[test]
    fn a_file_keeps_its_mode_and_its_hard_link_is_left_alone() {
        let folder = tree();
        let file = folder.path().join("root/run");
        fs::hard_link(folder.path().join("outside/pay.py"), &file).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
        let changes = PlannedChanges::of(&proof("run", "t.py"), false, &folder.path().join("root"));
        changes.unwrap().write().unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "b\n");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(fs::read_to_string(folder.path().join("outside/pay.py")).unwrap(), "a\n");
    }

    #[test]
    fn a_failure_part_of_the_way_changes_nothing() {
        let folder = tree();
        let root = folder.path().join("root");
        let mut proof = proof("pay.py", "tests/new/t.py");
        proof.files.insert("zoo/t.py".into(), String::new());
        let error = PlannedChanges::of(&proof, true, &root).unwrap().write().unwrap_err();
        assert!(error.contains("Nothing was changed"), "{error}");
        assert_eq!(fs::read_to_string(root.join("pay.py")).unwrap(), "a\n");
        assert!(!root.join("tests").exists());
    }
}
