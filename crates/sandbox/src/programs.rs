//! Finds the files that an agent CLI must be able to read in order to run, wherever it is
//! installed.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

/// The files and folders that make up an installed program and its interpreter.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct InstalledProgramPaths {
    pub paths: Vec<PathBuf>,
    /// The folder of the interpreter, if the program is a script. This folder has to be on the
    /// `PATH`.
    pub interpreter_folder: Option<PathBuf>,
}

/// Returns the packages of the program and its interpreter, and nothing more. For example,
/// `~/.local/bin/claude` must not make all of `~/.local` readable.
pub(crate) fn installation(program: &Path, search_path: Option<&str>) -> InstalledProgramPaths {
    let mut paths = package(program);
    let interpreter = interpreter(program, search_path);
    paths.extend(interpreter.iter().flat_map(|interpreter| package(interpreter)));
    InstalledProgramPaths {
        paths,
        interpreter_folder: interpreter.and_then(|path| Some(path.parent()?.to_owned())),
    }
}

/// Finds the program `name` on `search_path`. Returns its real path, and the paths that a sandbox
/// must be able to read to run it. A version manager's shim cannot work there, and is passed over.
pub fn find_program(name: &str, search_path: Option<&str>) -> Option<(PathBuf, Vec<PathBuf>)> {
    let found = which::which_in_global(name, search_path).ok()?.filter(|path| path.is_absolute());
    let is_shim = |path: &Path| path.to_string_lossy().contains("shim");
    let mut real = found.filter(|path| !is_shim(path)).filter_map(|path| path.canonicalize().ok());
    let program = real.find(|path| !is_shim(path))?;
    let paths = package(&program);
    Some((program, paths))
}

fn package(program: &Path) -> Vec<PathBuf> {
    if let Some(modules) = program.ancestors().filter(|dir| dir.ends_with("node_modules")).last() {
        return vec![modules.to_owned()];
    }
    // Codex keeps helpers with names such as `codex-resources` next to its executable and next to
    // its `bin` folder.
    let prefix = format!("{}-", program.file_name().unwrap_or_default().display());
    let near =
        program.ancestors().skip(1).take(2).filter_map(|dir| fs::read_dir(dir).ok()).flatten();
    let helpers = near.flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let known = ["code-mode-host", "resources", "path", "package.json"];
        name.strip_prefix(&prefix).is_some_and(|rest| known.contains(&rest))
    });
    [program.to_owned()].into_iter().chain(helpers.map(|entry| entry.path())).collect()
}

fn interpreter(program: &Path, search_path: Option<&str>) -> Option<PathBuf> {
    let mut head = Vec::new();
    fs::File::open(program).ok()?.take(256).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let mut words = head.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let first = words.next()?;
    let name =
        if first.ends_with("/env") { words.find(|word| !word.starts_with('-'))? } else { first };
    which::which_in(name, search_path, "/").ok()?.canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_script_under_nvm_brings_its_packages_and_its_node_but_not_the_home() {
        let home = tempfile::tempdir().unwrap();
        let version = home.path().canonicalize().unwrap().join(".nvm/versions/node/v22");
        let node = version.join("bin/node");
        let script = version.join("lib/node_modules/@x/cli/cli.js");
        for (file, text) in [(&node, ""), (&script, "#!/usr/bin/env node\n")] {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
            fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        }
        assert_eq!(
            installation(&script, version.join("bin").to_str()),
            InstalledProgramPaths {
                paths: vec![version.join("lib/node_modules"), node],
                interpreter_folder: Some(version.join("bin")),
            }
        );
    }
}
