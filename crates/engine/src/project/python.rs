//! Gives a copy of a project a virtual environment with its installed Python packages.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use agents::EnvVariables;
use sandbox::ProjectAccess;
use transcript::StoredFiles;

use super::files::{entries, folders_with, is_in_snapshot, is_real, read_text};

pub(super) const MANIFESTS: [&str; 4] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const NAMES: [&str; 3] = [".venv", "venv", "env"];
/// The folders at a project's root that are packages only so that their files can import each other.
const NOT_THE_PROJECT: [&str; 5] = ["tests", "test", "docs", "examples", "scripts"];

#[derive(Debug, Clone)]
pub(super) struct VirtualEnvironment {
    /// The root of the tree for which it is installed.
    root: PathBuf,
    folder: PathBuf,
    /// The environment's path in a copy, relative to its root.
    pub path: PathBuf,
    /// The folder of the project that it belongs to, relative to the root.
    pub project: PathBuf,
    /// The path of `site-packages`, relative to `folder`.
    site_packages: PathBuf,
    interpreter: PathBuf,
    /// The `lib` folder of the interpreter's installation.
    library: PathBuf,
    has_system_packages: bool,
    /// The project's own top-level packages, relative to the root.
    pub own_packages: Vec<PathBuf>,
}

fn setting<'a>(config: &'a str, name: &str) -> Option<&'a str> {
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    settings.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

fn own_packages(files: &StoredFiles, project: &Path) -> Vec<PathBuf> {
    let packages = folders_with(files, &["__init__.py"]);
    let sources = Some(project.join("src")).filter(|sources| !packages.contains(sources));
    let is_top_level = |package: &&PathBuf| {
        package
            .parent()
            .is_some_and(|parent| parent == project || Some(parent) == sources.as_deref())
            && !NOT_THE_PROJECT.iter().any(|name| package.ends_with(name))
    };
    packages.iter().filter(is_top_level).cloned().collect()
}

/// Whether a file in `site-packages` tells Python where an editable package is.
fn is_path_hook(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    [".pth", ".egg-link"].iter().any(|ending| name.ends_with(ending))
        || (name.ends_with(".py") && name.starts_with('_') && name.contains("editable"))
}

impl VirtualEnvironment {
    pub fn find_all(root: &Path, files: &StoredFiles) -> Vec<Self> {
        let mut projects = folders_with(files, &MANIFESTS);
        if !projects.contains(&PathBuf::new()) {
            projects.insert(0, PathBuf::new());
        }
        let beside = |project: &PathBuf| {
            let mut paths = NAMES.iter().map(|name| project.join(name));
            paths.find_map(|path| Self::read(root, root.join(&path), path, project, files))
        };
        projects.iter().filter_map(beside).collect()
    }

    /// Returns the environment that the user has activated, if the project has any Python.
    pub fn activated(env: &EnvVariables, root: &Path, files: &StoredFiles) -> Option<Self> {
        let folder = Path::new(env.get("VIRTUAL_ENV")?).canonicalize().ok()?;
        let has_python = files.keys().any(|path| path.ends_with(".py"));
        Self::read(root, folder, NAMES[0].into(), Path::new(""), files).filter(|_| has_python)
    }

    fn read(
        root: &Path,
        folder: PathBuf,
        path: PathBuf,
        project: &Path,
        files: &StoredFiles,
    ) -> Option<Self> {
        let config =
            read_text(&folder.join("pyvenv.cfg")).filter(|_| !is_in_snapshot(files, &path))?;
        let mut versions = entries(&folder.join("lib")).into_iter().map(|entry| entry.file_name());
        let site_packages = |version: &OsStr| Path::new("lib").join(version).join("site-packages");
        let version = versions.find(|version| is_real(&folder.join(site_packages(version))))?;
        let own = folder.join("bin/python");
        let base = if own.is_symlink() {
            own
        } else {
            Path::new(setting(&config, "home")?).join(&version)
        };
        let interpreter = base.canonicalize().ok()?;

        // The sandbox is given what the environment names, so that must really be a Python.
        let prefix = interpreter.parent()?.parent()?;
        let mut libraries = ["lib", "lib64"].into_iter().map(|name| prefix.join(name));
        let library =
            libraries.find(|it| is_real(it) && it.join(&version).join("os.py").is_file())?;
        let name = interpreter.file_name()?.to_string_lossy();
        let is_python = name.starts_with("python") || name.starts_with("pypy");
        is_python.then(|| Self {
            root: root.to_owned(),
            site_packages: site_packages(&version),
            has_system_packages: setting(&config, "include-system-site-packages") == Some("true"),
            own_packages: own_packages(files, project),
            project: project.to_owned(),
            folder,
            path,
            interpreter: interpreter.clone(),
            library,
        })
    }

    /// Returns the programs in `bin` that are not text. People export secrets in `activate`, so the
    /// sandbox is never given the whole folder.
    fn compiled_programs(&self) -> Vec<PathBuf> {
        let paths = entries(&self.folder.join("bin")).into_iter().map(|entry| entry.path());
        let is_compiled = |path: &PathBuf| {
            let metadata = path.symlink_metadata();
            metadata.is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o100 != 0)
                && read_text(path).is_none()
        };
        paths.filter(is_compiled).collect()
    }

    pub fn package_paths(&self) -> Vec<PathBuf> {
        [vec![self.folder.join(&self.site_packages)], self.compiled_programs()].concat()
    }

    pub fn grant(&self, copy: &Path, access: &mut ProjectAccess) {
        let own = copy.join(&self.path);
        access.readable.extend([self.interpreter.clone(), self.library.clone()]);
        access.search_path.push(own.join("bin"));
        access.env.entry("VIRTUAL_ENV".to_owned()).or_insert(own.display().to_string());
        access.env.insert("UV_NO_SYNC".to_owned(), "1".to_owned());
    }

    /// Returns `text` with each path in the environment or the project changed to that in `copy`.
    fn redirected(&self, text: &str, copy: &Path) -> String {
        let in_project =
            |part: &str| part.replace(&*self.root.to_string_lossy(), &copy.to_string_lossy());
        let parts: Vec<String> =
            text.split(&*self.folder.to_string_lossy()).map(in_project).collect();
        parts.join(&copy.join(&self.path).to_string_lossy())
    }

    pub fn link_into(&self, copy: &Path) -> io::Result<()> {
        let own = copy.join(&self.path);
        fs::create_dir(&own)?;
        let home = self.interpreter.parent().unwrap_or(&self.interpreter).display();
        let config =
            format!("home = {home}\ninclude-system-site-packages = {}\n", self.has_system_packages);
        fs::write(own.join("pyvenv.cfg"), config)?;
        self.link_packages(&own.join(&self.site_packages), copy)?;
        self.link_programs(&own.join("bin"), copy)
    }

    /// If `metadata` describes a package that was copied here from the working tree, returns its folder
    /// there, relative to the root, and the top-level names that it installed.
    fn installed_from_tree(&self, metadata: &Path) -> Option<(PathBuf, Vec<String>)> {
        let origin: serde_json::Value =
            serde_json::from_str(&read_text(&metadata.join("direct_url.json"))?).ok()?;
        let source = url::Url::parse(origin["url"].as_str()?).ok()?.to_file_path().ok()?;
        let folder = source.strip_prefix(&self.root).ok()?.to_owned();
        let is_copied = origin["dir_info"].is_object() && origin["dir_info"]["editable"] != true;
        let record = read_text(&metadata.join("RECORD")).filter(|_| is_copied)?;
        let names = record.lines().filter_map(|line| line.split(['/', ',']).next());
        Some((
            folder,
            names.filter(|name| !name.ends_with(".dist-info")).map(str::to_owned).collect(),
        ))
    }

    fn link_packages(&self, links: &Path, copy: &Path) -> io::Result<()> {
        fs::create_dir_all(links)?;
        let mut sources = String::new();
        for parent in self.own_packages.iter().filter_map(|package| package.parent()) {
            sources += &format!("{}\n", copy.join(parent).display());
        }
        let installed = entries(&self.folder.join(&self.site_packages));
        let mut own_names = Vec::new();
        for (folder, names) in
            installed.iter().filter_map(|it| self.installed_from_tree(&it.path()))
        {
            sources += &format!("{0}/src\n{0}\n", copy.join(folder).display());
            own_names.extend(names);
        }
        fs::write(links.join("modelrunner.pth"), sources)?;

        for entry in installed {
            let name = entry.file_name();
            let link = links.join(&name);
            // An installed version of the project itself would hide the one under review.
            let is_own = self.own_packages.iter().any(|package| package.ends_with(&name))
                || own_names.iter().any(|own| name == **own);
            if is_own || name == "__pycache__" || link.exists() {
                continue;
            }
            match is_path_hook(&name).then(|| read_text(&entry.path())).flatten() {
                Some(text) => fs::write(link, self.redirected(&text, copy))?,
                None => symlink(entry.path(), link)?,
            }
        }
        Ok(())
    }

    fn link_programs(&self, bin: &Path, copy: &Path) -> io::Result<()> {
        fs::create_dir(bin)?;
        // The environment is always active, but a command may still begin by activating it.
        fs::write(bin.join("activate"), "")?;
        let compiled = self.compiled_programs();
        for entry in entries(&self.folder.join("bin")) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let link = bin.join(&name);
            let is_script = |text: &String| text.starts_with("#!") && !name.contains("activate");
            if name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python" {
                symlink(&self.interpreter, link)?;
            } else if compiled.contains(&entry.path()) && name != "activate" {
                symlink(entry.path(), link)?;
            } else if let Some(script) = read_text(&entry.path()).filter(is_script) {
                fs::write(&link, self.redirected(&script, copy))?;
                fs::set_permissions(link, fs::Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }
}
