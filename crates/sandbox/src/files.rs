//! Reads files out of a workspace, and writes them back into one.
//!
//! An agent's processes may be changing the folder meanwhile, so every step opens one name
//! relative to an open folder and refuses links. No path is ever resolved as a whole.

use std::{
    ffi::CString,
    fs,
    io::{self, Read, Write},
    os::fd::OwnedFd,
    path::Path,
};

use rustix::fs::{CWD, Dir, Mode, OFlags, mkdirat, openat};

const READ_FLAGS: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);
const MAX_DEPTH: usize = 32;
const MAX_REPORTED: usize = 20;
/// The folders that are skipped because they are large and tools can recreate them.
const REGENERATED_FOLDERS: [&str; 4] = ["node_modules", "__pycache__", ".venv", ".cache"];

/// A regular file with its contents, and its path relative to the workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkspaceFile {
    pub path: String,
    pub contents: Vec<u8>,
    pub executable: bool,
}

#[derive(Debug, Default)]
pub struct CollectedFiles {
    pub files: Vec<WorkspaceFile>,
    /// The paths that were skipped, each followed by the reason.
    pub left_out: Vec<String>,
}

struct FileCollector {
    collected: CollectedFiles,
    bytes_left: u64,
    max_files: usize,
    unreported: usize,
}

/// Reads the regular files in `workspace`, up to the limits. Shallow folders are read before deep
/// ones, and small folders before large ones, so that build output or a repository cannot crowd out
/// the agent's work.
pub fn collect(workspace: &Path, max_bytes: u64, max_files: usize) -> io::Result<CollectedFiles> {
    let root = openat(CWD, workspace, READ_FLAGS | OFlags::DIRECTORY, Mode::empty())?;
    let mut collector = FileCollector {
        collected: CollectedFiles::default(),
        bytes_left: max_bytes,
        max_files,
        unreported: 0,
    };
    let mut level = collector.collect_folder(&root, "")?;
    while !level.is_empty() {
        let entries =
            |path: &String| Ok::<_, io::Error>(names_in(&open_subfolder(&root, path)?)?.len());
        level.sort_by_cached_key(|path| entries(path).unwrap_or(0));
        for path in std::mem::take(&mut level) {
            let prefix = format!("{path}/");
            match open_subfolder(&root, &path)
                .and_then(|folder| collector.collect_folder(&folder, &prefix))
            {
                Ok(subfolders) => level.extend(subfolders),
                Err(_) => collector.skip(&path, "unreadable"),
            }
        }
    }

    let FileCollector { mut collected, unreported, .. } = collector;
    collected.files.sort_by(|a, b| a.path.cmp(&b.path));
    if unreported > 0 {
        collected.left_out.push(format!("and {unreported} more"));
    }
    Ok(collected)
}

/// Opens the folder at `path` below `root`. Folders are reopened when needed, because one level can
/// have more folders than a process has file descriptors.
fn open_subfolder(root: &OwnedFd, path: &str) -> io::Result<OwnedFd> {
    let step = |parent: OwnedFd, name| {
        openat(&parent, name, READ_FLAGS | OFlags::DIRECTORY, Mode::empty())
    };
    Ok(path.split('/').try_fold(root.try_clone()?, step)?)
}

fn names_in(folder: &OwnedFd) -> io::Result<Vec<CString>> {
    let names = Dir::read_from(folder)?.flatten().map(|entry| entry.file_name().to_owned());
    Ok(names.filter(|name| !matches!(name.to_bytes(), b"." | b"..")).collect())
}

impl FileCollector {
    /// Collects the files directly in `folder`, and returns the paths of its subfolders.
    fn collect_folder(&mut self, folder: &OwnedFd, prefix: &str) -> io::Result<Vec<String>> {
        let mut names = names_in(folder)?;
        let mut subfolders = Vec::new();
        names.sort();
        for name in names {
            let path = format!("{prefix}{}", name.to_string_lossy());
            match self.take(folder, &name, &path) {
                Ok(true) => {}
                Ok(false) if prefix.matches('/').count() < MAX_DEPTH => subfolders.push(path),
                Ok(false) => self.skip(&path, "nested too deeply"),
                Err(reason) => self.skip(&path, reason),
            }
        }
        Ok(subfolders)
    }

    /// Collects one directory entry. Returns `Ok(true)` for a file that was collected, `Ok(false)`
    /// for a folder to descend into, or the reason for skipping the entry.
    fn take(&mut self, folder: &OwnedFd, name: &CString, path: &str) -> Result<bool, &'static str> {
        let text = name.to_str().ok().filter(|name| !name.contains(char::is_control));
        let text = text.ok_or("its name is not plain text")?;
        let file = match openat(folder, name, READ_FLAGS, Mode::empty()) {
            Ok(file) => fs::File::from(file),
            Err(rustix::io::Errno::LOOP) => return Err("a symbolic link"),
            Err(_) => return Err("unreadable"),
        };
        let metadata = file.metadata().map_err(|_| "unreadable")?;
        if metadata.is_dir() {
            return if REGENERATED_FOLDERS.contains(&text) {
                Err("a cache or installed packages")
            } else {
                Ok(false)
            };
        }
        if !metadata.is_file() {
            return Err("not a regular file");
        }
        if self.collected.files.len() >= self.max_files {
            return Err("over the limit on files (limits.workspace_files)");
        }
        if metadata.len() > self.bytes_left {
            return Err("over the limit on size (limits.workspace_bytes)");
        }

        let mut contents = Vec::new();
        file.take(metadata.len()).read_to_end(&mut contents).map_err(|_| "unreadable")?;
        self.bytes_left -= contents.len() as u64;
        let executable =
            std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
        self.collected.files.push(WorkspaceFile { path: path.to_owned(), contents, executable });
        Ok(true)
    }

    fn skip(&mut self, path: &str, reason: &str) {
        if self.collected.left_out.len() < MAX_REPORTED {
            self.collected.left_out.push(format!("{}: {reason}", path.escape_debug()));
        } else {
            self.unreported += 1;
        }
    }
}

/// Writes `file` below `folder`, without replacing an existing file or following a link.
pub fn write_out(folder: &Path, file: &WorkspaceFile) -> io::Result<()> {
    let mut parts: Vec<&str> = file.path.split('/').collect();
    let leaves_folder = parts.iter().any(|part| matches!(*part, "" | "." | ".."));
    let name = parts
        .pop()
        .filter(|_| !leaves_folder)
        .ok_or_else(|| io::Error::other("not a relative path"))?;
    let mut parent = OwnedFd::from(fs::File::open(folder)?);
    for part in parts {
        match mkdirat(&parent, part, Mode::from(0o755)) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => {}
            Err(error) => return Err(error.into()),
        }
        parent = openat(&parent, part, READ_FLAGS | OFlags::DIRECTORY, Mode::empty())?;
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mode = Mode::from(if file.executable { 0o755 } else { 0o644 });
    fs::File::from(openat(&parent, name, flags, mode)?).write_all(&file.contents)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn file(path: &str, text: &str) -> WorkspaceFile {
        WorkspaceFile {
            path: path.to_owned(),
            contents: text.into(),
            executable: path.ends_with(".sh"),
        }
    }

    #[test]
    fn files_come_back_as_written_and_links_are_not_followed() {
        let work = tempfile::tempdir().unwrap();
        let outside = tempfile::tempdir().unwrap();
        let files = [file("a/b/run.sh", "echo"), file("notes é.md", "text")];
        for file in &files {
            write_out(work.path(), file).unwrap();
        }
        fs::write(outside.path().join("secret"), "canary").unwrap();
        symlink(outside.path(), work.path().join("dir")).unwrap();
        symlink(outside.path().join("secret"), work.path().join("link")).unwrap();
        assert!(
            std::process::Command::new("mkfifo")
                .arg(work.path().join("pipe"))
                .status()
                .unwrap()
                .success()
        );

        let collected = collect(work.path(), 100, 10).unwrap();
        assert_eq!(collected.files, files);
        assert_eq!(
            collected.left_out,
            ["dir: a symbolic link", "link: a symbolic link", "pipe: not a regular file"]
        );

        for path in ["dir/new", "link", "../new", "/new", "notes é.md"] {
            assert!(write_out(work.path(), &file(path, "x")).is_err(), "{path}");
        }
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_build_or_a_repository_does_not_crowd_out_the_work() {
        let work = tempfile::tempdir().unwrap();
        for path in [".git/objects/1", ".git/objects/2", "build/1", "build/2", "src/main.c"] {
            write_out(work.path(), &file(path, "1")).unwrap();
        }
        let collected = collect(work.path(), 100, 2).unwrap();
        assert_eq!(collected.files, [file("build/1", "1"), file("src/main.c", "1")]);
    }

    #[test]
    fn what_is_over_the_limits_is_named() {
        let work = tempfile::tempdir().unwrap();
        for file in
            [file("a/deep", "1"), file("big", "123456"), file("small", "1"), file("z/deep", "1")]
        {
            write_out(work.path(), &file).unwrap();
        }
        let collected = collect(work.path(), 5, 2).unwrap();
        assert_eq!(collected.files, [file("a/deep", "1"), file("small", "1")]);
        assert!(collected.left_out[0].starts_with("big: over the limit on size"));
        assert!(collected.left_out[1].starts_with("z/deep: over the limit on files"));
    }
}
