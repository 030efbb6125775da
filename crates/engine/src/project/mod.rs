//! Makes sandboxed copies of a reviewed repository in which its tests can run.
//!
//! A copy has the snapshot's files, and links to packages that are installed elsewhere: in the user's
//! working tree, or in a folder where their `setup` command has run. The packages can only be read,
//! and whatever among them points back to the project is redirected to the copy.

mod diagnosis;
mod files;
mod node;
mod python;
mod rust;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
};

use agents::{CommandRun, EnvVariables, ShellWorkspaceAndSandbox};
use sandbox::{ProjectAccess, SandboxConfig, TempFolder};
use serde::Deserialize;
use tokio::sync::OnceCell;
use transcript::StoredFiles;

use self::{node::NodeModules, python::VirtualEnvironment, rust::RustToolchain};
use crate::{Error, Result, SharedEngineState, driver::off_thread};

/// The programs that are often installed in a home folder, where a sandbox would not find them.
const PROGRAMS: [&str; 6] = ["node", "npm", "npx", "pnpm", "yarn", "uv"];
/// The name of the copy in which the setup command runs.
const REPOSITORY: &str = "repository";

/// The `[review]` table of `config.toml`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ReviewSettings {
    /// The command that installs a project's packages, if they are not installed already.
    pub setup: Option<String>,
    /// The command that runs all of a project's tests.
    pub test: Option<String>,
    /// Whether the packages in the user's working tree are used, which they are by default.
    installed_packages: Option<bool>,
}

#[derive(Debug, Clone, Default)]
struct InstalledPackages {
    node: Vec<NodeModules>,
    python: Vec<VirtualEnvironment>,
}

impl InstalledPackages {
    /// Adds the packages that are installed in the working tree at `root`, in place of any others for
    /// the same folder.
    fn add_from(&mut self, root: &Path, files: &StoredFiles) {
        let node = NodeModules::find_all(root, files);
        self.node.retain(|old| node.iter().all(|new| new.path != old.path));
        self.node.extend(node);
        let python = VirtualEnvironment::find_all(root, files);
        self.python.retain(|old| python.iter().all(|new| new.project != old.project));
        self.python.splice(..0, python);
    }

    /// Returns the packages' folders in a copy, relative to its root.
    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.node.iter().map(|it| &*it.path).chain(self.python.iter().map(|it| &*it.path))
    }
}

/// A reviewed repository, with what its tests need. Cloning it is cheap.
#[derive(Clone)]
pub(crate) struct TestableProject {
    host: Arc<SharedEngineState>,
    files: Arc<StoredFiles>,
    /// The folder for what is prepared once. Only a command that prepares the project writes in it.
    shared: Arc<TempFolder>,
    /// Set once the snapshot's files have been written into `shared`.
    shared_copy: Arc<OnceCell<()>>,
    working_tree: Option<PathBuf>,
    /// The paths that the session's user has granted besides.
    granted: Vec<PathBuf>,
    packages: InstalledPackages,
    rust: Option<RustToolchain>,
    program_paths: Vec<PathBuf>,
    sandbox: SandboxConfig,
}

/// Returns the end of a failed command's output, which usually says why it failed.
pub(crate) fn last_words(output: &str) -> &str {
    const MAX_BYTES: usize = 600;
    &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_BYTES))..]
}

fn copy_error(error: io::Error) -> Error {
    Error::Setup(format!("The repository cannot be copied: {error}."))
}

/// Links the [`PROGRAMS`] that the user has into `bin`, and returns the paths that they need.
fn link_programs(env: &EnvVariables, bin: &Path) -> io::Result<Vec<PathBuf>> {
    fs::create_dir(bin)?;
    let mut paths = Vec::new();
    for name in PROGRAMS {
        if let Some((program, needed)) = sandbox::find_program(name, env.get("PATH")) {
            symlink(program, bin.join(name))?;
            paths.extend(needed);
        }
    }
    Ok(paths)
}

impl TestableProject {
    /// Finds what is installed for `files`, on this machine and in `working_tree`.
    pub async fn find(
        host: Arc<SharedEngineState>,
        files: Arc<StoredFiles>,
        working_tree: Option<PathBuf>,
        granted: Vec<PathBuf>,
    ) -> Result<Self> {
        let mut project = Self {
            shared: Arc::new(host.scratch()?.folder("project").map_err(copy_error)?),
            shared_copy: Arc::default(),
            sandbox: host.confinement(Vec::new()).await?,
            host,
            files,
            working_tree,
            granted,
            packages: InstalledPackages::default(),
            rust: None,
            program_paths: Vec::new(),
        };
        let found = off_thread(move || project.find_installed().map(|()| project)).await;
        found.map_err(copy_error)?.with_usable_packages().await
    }

    fn find_installed(&mut self) -> io::Result<()> {
        let env = &self.host.config.env;
        let shared = self.shared.path();
        self.program_paths = link_programs(env, &shared.join("bin"))?;
        self.rust = RustToolchain::find(env, &self.files);
        fs::create_dir(shared.join(REPOSITORY))?;
        let is_wanted = self.host.config.review.installed_packages != Some(false);
        let Some(root) = self.working_tree.as_ref().filter(|_| is_wanted) else { return Ok(()) };
        self.packages.add_from(root, &self.files);
        if self.packages.python.is_empty() {
            self.packages.python.extend(VirtualEnvironment::activated(env, root, &self.files));
        }
        if let Some(rust) = &mut self.rust {
            rust.copy_crates(env, &self.files, root, shared)?;
        }
        Ok(())
    }

    /// Grants the sandbox the installed packages, without any credentials among them, and unpacks the
    /// crates. Those count as installed only if Cargo finds all that it needs.
    async fn with_usable_packages(mut self) -> Result<Self> {
        let node = self.packages.node.iter().map(|it| it.folder.clone());
        let python = self.packages.python.iter().flat_map(VirtualEnvironment::package_paths);
        let installed = node.chain(python).filter(|path| !path.starts_with(self.shared.path()));
        let granted = self.granted.iter().cloned().chain(installed).collect();
        self.sandbox = self.host.confinement(granted).await?;
        let caches: Vec<PathBuf> =
            self.packages.node.iter().flat_map(NodeModules::caches).collect();
        Arc::make_mut(&mut self.sandbox.view).hide(&caches);
        if self.has_crates()
            && !self.prepare(rust::UNPACK, false).await?.passed()
            && let Some(rust) = &mut self.rust
        {
            rust.has_crates = false;
        }
        Ok(self)
    }

    /// Returns the user's setup command, unless every kind of package that the project names at its
    /// root is installed.
    pub fn setup_command(&self) -> Option<&str> {
        let is_complete = !self.describe().is_empty() && self.missing().is_empty();
        self.host.config.review.setup.as_deref().filter(|_| !is_complete)
    }

    /// Returns the kinds of package that the project names at its root, and that are not installed.
    fn missing(&self) -> Vec<&'static str> {
        let has = |name: &str| self.files.contains_key(name);
        let kinds = [
            ("Node", has(node::MANIFEST) && self.packages.node.is_empty()),
            ("Python", python::MANIFESTS.into_iter().any(has) && self.packages.python.is_empty()),
            ("Rust", has(rust::MANIFEST) && !self.has_crates()),
        ];
        kinds.into_iter().filter(|(_, is_missing)| *is_missing).map(|(kind, _)| kind).collect()
    }

    fn has_crates(&self) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.has_crates)
    }

    /// Returns a sentence for each kind of package that a copy has.
    pub fn describe(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.packages.node.is_empty() {
            sentences.push("The Node packages are in node_modules.".to_owned());
        }
        let python = self.packages.python.iter();
        sentences
            .extend(python.map(|it| format!("The Python packages are in {}.", it.path.display())));
        if self.has_crates() {
            sentences.push("Cargo has the crates, and works offline.".to_owned());
        }
        sentences
    }

    /// Returns the command that compiles what the project depends on, so that no copy has to.
    pub fn build_command(&self) -> Option<&'static str> {
        self.has_crates().then_some(rust::BUILD)
    }

    /// Runs the user's setup command, as if nothing were installed.
    pub async fn set_up(&self, command: &str, has_internet: bool) -> Result<CommandRun> {
        let mut bare = self.clone();
        bare.packages = InstalledPackages::default();
        bare.prepare(command, has_internet).await
    }

    /// Runs `command` in the shared copy. Each later copy gets the files that it adds there.
    pub async fn prepare(&self, command: &str, has_internet: bool) -> Result<CommandRun> {
        let repository = self.shared.path().join(REPOSITORY);
        let fill = || {
            let copy = repository.clone();
            let files = self.files.clone();
            off_thread(move || files::write_snapshot(&copy, &files, &BTreeMap::new()))
        };
        self.shared_copy.get_or_try_init(fill).await.map_err(copy_error)?;
        let mut shell = self.shell(&repository, has_internet);
        shell.workspace = self.shared.path().to_owned();
        if let Some(sandbox) = &mut shell.confinement {
            rust::allow_downloads(self.shared.path(), &mut sandbox.project);
        }
        let command = format!("cd {REPOSITORY} || exit\n{command}");
        self.run_in(shell, &command, self.host.config.limits.setup_seconds).await
    }

    /// Returns the project with the packages that the setup command has installed.
    pub async fn after_setup(mut self) -> Result<Self> {
        let find = move || {
            self.packages.add_from(&self.shared.path().join(REPOSITORY), &self.files);
            if let Some(rust) = &mut self.rust {
                rust.has_crates |= self.shared.path().join(rust::HOME).join("registry").exists();
            }
            self
        };
        off_thread(find).await.with_usable_packages().await
    }

    /// Makes a fresh copy, in which each of `changed` is added or replaces the snapshot's file.
    pub async fn copy(&self, changed: BTreeMap<String, String>) -> Result<TempFolder> {
        let folder = self.host.scratch()?.folder("workspace").map_err(copy_error)?;
        let project = self.clone();
        let fill = move || {
            let copy = folder.path();
            files::write_snapshot(copy, &project.files, &changed)?;
            for modules in &project.packages.node {
                modules.link_into(copy)?;
            }
            for environment in &project.packages.python {
                environment.link_into(copy)?;
            }
            let linked: BTreeSet<&Path> = project.packages.paths().collect();
            files::add_missing(&project.shared.path().join(REPOSITORY), copy, &linked)?;
            Ok(folder)
        };
        off_thread(fill).await.map_err(copy_error)
    }

    /// Returns the sandbox for working in `copy`.
    pub fn shell(&self, copy: &Path, has_internet: bool) -> ShellWorkspaceAndSandbox {
        let shared = self.shared.path();
        let mut access =
            ProjectAccess { readable: self.program_paths.clone(), ..ProjectAccess::default() };
        for environment in &self.packages.python {
            environment.grant(copy, &mut access);
        }
        if let Some(rust) = &self.rust {
            rust.grant(shared, &mut access);
        }
        // Sandboxed code could replace a path in any scratch folder with a link, which would then be
        // mounted. Only the shared folder itself is safe from that.
        let scratch = shared.ancestors().nth(2).unwrap_or(shared);
        access.readable.retain(|path| !path.starts_with(scratch));
        access.readable.push(shared.to_owned());
        access.search_path.push(shared.join("bin"));
        ShellWorkspaceAndSandbox {
            workspace: copy.to_owned(),
            confinement: Some(SandboxConfig { project: access, ..self.sandbox.clone() }),
            internet: has_internet,
        }
    }

    /// Runs `command` with no network, in a fresh copy that has the `changed` files.
    pub async fn run(
        &self,
        command: &str,
        changed: BTreeMap<String, String>,
    ) -> Result<CommandRun> {
        let copy = self.copy(changed).await?;
        self.run_in(self.shell(copy.path(), false), command, self.host.config.limits.proof_seconds)
            .await
    }

    async fn run_in(
        &self,
        shell: ShellWorkspaceAndSandbox,
        command: &str,
        seconds: u64,
    ) -> Result<CommandRun> {
        // The output may be posted, and is compared with that of later runs in other folders.
        let roots = [
            self.shared.path().join(REPOSITORY),
            shell.workspace.clone(),
            self.shared.path().to_owned(),
        ];
        let name = shell.workspace.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let scratch = self.host.scratch()?;
        let run =
            agents::run_command(&self.host.config.env, &scratch, shell, command, seconds).await;
        let mut run = run.map_err(|failure| Error::Setup(failure.message))?;
        for root in roots.iter().chain(&self.working_tree) {
            run.output = run.output.replace(&*root.to_string_lossy(), ".");
        }
        run.output = run.output.replace(&name, REPOSITORY);
        Ok(run)
    }
}
