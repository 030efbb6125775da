//! Simulates one user's machine for a test.

use std::{
    collections::BTreeMap,
    env, fs,
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use rustix::mount::mount_bind;
use serde_json::Value;

use crate::{CommandOutput, MockModelServer, RunningProcess, RunningServer, processes, until};

const ORDINARY_USER: u32 = 65534;

/// A simulated machine, with a home folder, a project folder, environment variables, the
/// modelrunner binary and a mock model server.
#[derive(Clone)]
pub struct TestMachine {
    pub root: PathBuf,
    pub home: PathBuf,
    /// The project folder, in which commands run.
    pub folder: PathBuf,
    pub mock: MockModelServer,
    env: BTreeMap<String, String>,
    runs_as_ordinary_user: bool,
    binary: PathBuf,
}

impl TestMachine {
    pub const KEY: &str = "dummy-key-0123456789";
    pub const PASSWORD: &str = "correct-horse-battery";

    pub(crate) fn new(root: PathBuf, binary: &Path) -> Self {
        let home = root.join("home");
        let mock = MockModelServer::start();
        let folder = home.join("project");
        fs::create_dir_all(&folder).unwrap();
        let env = BTreeMap::new();
        let bound = root.join("modelrunner");
        bind(binary, &bound);
        let mut world =
            Self { root, home, folder, mock, env, runs_as_ordinary_user: false, binary: bound };
        let inherited = ["XDG_CACHE_HOME", "MODELRUNNER_POSTGRES_BIN"];
        world.env.extend(env::vars().filter(|(name, _)| inherited.contains(&name.as_str())));

        // The test builds its own PATH, so that the host's `claude` and `codex` are not on it.
        let tools = world.root.join("tools");
        fs::create_dir(&tools).unwrap();
        for tool in ["bwrap", "postgres", "unshare", "sh", "true"] {
            if let Ok(path) = which::which(tool) {
                symlink(path, tools.join(tool)).unwrap();
            }
        }
        let home = world.home.clone();
        world.set("PATH", tools.display()).set("HOME", home.display()).set("LANG", "C.UTF-8");
        let url = world.mock.url();
        world.set("OPENAI_BASE_URL", format!("{url}/v1")).set("OPENAI_API_KEY", Self::KEY);
        world.set("MODELRUNNER_DEMO_WORD_MILLIS", "0");
        world
    }

    /// Returns the folder with the tests' npm packages and browser scripts.
    pub fn test_tools() -> PathBuf {
        let folder =
            Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join("tests");
        assert!(
            folder.join("node_modules").exists(),
            "the npm packages are missing: run `make test`"
        );
        folder.canonicalize().unwrap()
    }

    /// Installs the pinned `claude` and `codex` in the user's home, as nvm and an npm prefix would.
    pub fn install_clis(&mut self) -> &mut Self {
        let prefix = self.home.join(".nvm/versions/node/current");
        let bin = prefix.join("bin");
        let modules = prefix.join("lib/node_modules");
        bind(&Self::test_tools().join("node_modules"), &modules);
        bind(&which::which("node").unwrap(), &bin.join("node"));
        let packages = fs::read_dir(modules.join("@anthropic-ai")).unwrap().flatten();
        let claude = packages
            .map(|package| package.path().join("claude"))
            .filter(|path| path.exists())
            .min();
        symlink(claude.unwrap(), bin.join("claude")).unwrap();
        symlink(modules.join("@openai/codex/bin/codex.js"), bin.join("codex")).unwrap();
        let path = format!("{}:{}:/usr/bin:/bin", bin.display(), self.env["PATH"]);
        let url = self.mock.url();
        self.set("PATH", path).set("ANTHROPIC_BASE_URL", url).set("ANTHROPIC_API_KEY", Self::KEY)
    }

    /// Installs Gemini CLI and OpenCode, as well as everything in [`Self::install_clis`].
    pub fn install_acp_agents(&mut self) -> &mut Self {
        let prefix = self.install_clis().home.join(".nvm/versions/node/current");
        let bin = prefix.join("bin");
        let modules = prefix.join("lib/node_modules");
        let builds = fs::read_dir(&modules)
            .unwrap()
            .flatten()
            .map(|package| package.path().join("bin/opencode"));
        symlink(builds.filter(|path| path.exists()).min().unwrap(), bin.join("opencode")).unwrap();
        symlink(modules.join(".bin/gemini"), bin.join("gemini")).unwrap();
        let url = self.mock.url();
        self.set("GOOGLE_GEMINI_BASE_URL", url).set("GEMINI_API_KEY", Self::KEY)
    }

    /// Makes later commands run as a user who is not root and who owns the home folder.
    pub fn become_ordinary_user(&mut self) {
        self.runs_as_ordinary_user = true;
        if has_other_users() {
            chown_to_ordinary_user(&self.home);
        }
    }

    /// Hides this project's source tree from the test, except for its `tests` folder.
    pub fn hide_checkout(&self) {
        let tools = Self::test_tools();
        let aside = self.root.join("test-tools");
        bind(&tools, &aside);
        crate::cover(tools.parent().unwrap(), "mode=755");
        bind(&aside, &tools);
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    /// Returns a copy of this machine with one environment variable changed.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        self.clone().set(name, value).clone()
    }

    /// Returns a copy of this machine that runs another build of modelrunner.
    pub fn with_binary(&self, binary: &Path) -> Self {
        let bound = self.root.join("modelrunner-other");
        bind(binary, &bound);
        Self { binary: bound, ..self.clone() }
    }

    /// Returns modelrunner's home folder, where it keeps its configuration and data.
    pub fn state(&self) -> PathBuf {
        self.env
            .get("MODELRUNNER_HOME")
            .map_or_else(|| self.home.join(".modelrunner"), PathBuf::from)
    }

    /// Returns a second machine that shares this machine's embedded Postgres, which must be
    /// running.
    pub fn another_machine(&self, name: &str) -> Self {
        let url = format!(
            "postgres://modelrunner@localhost/postgres?host={}",
            self.state().join("postgres").display()
        );
        self.with("MODELRUNNER_DATABASE_URL", url)
            .with("MODELRUNNER_HOME", self.home.join(name).display())
    }

    /// Writes a file, relative to the project's folder.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }

    /// Connects to the embedded Postgres, which a server or a command must be keeping alive.
    pub async fn database(&self) -> sqlx::PgConnection {
        self.connect_to("postgres").await
    }

    async fn connect_to(&self, database: &str) -> sqlx::PgConnection {
        let socket = self.state().join("postgres");
        let url = format!("postgres://modelrunner@localhost/{database}?host={}", socket.display());
        <sqlx::PgConnection as sqlx::Connection>::connect(&url).await.unwrap()
    }

    pub fn sql(&self, script: &'static str) {
        self.sql_in("postgres", script);
    }

    pub fn sql_number(&self, query: &'static str) -> i64 {
        crate::runtime().block_on(async {
            sqlx::query_scalar(query).fetch_one(&mut self.database().await).await.unwrap()
        })
    }

    /// Ends every lease now, as if its holder had been silent for the lease's whole length.
    pub fn expire_leases(&self) {
        self.sql("update sessions set lease_until = now() where lease_until is not null");
    }

    /// Runs `script` in any database of the embedded Postgres, and counts the rows that it returns.
    pub fn sql_in(&self, database: &str, script: &'static str) -> usize {
        crate::runtime().block_on(async {
            sqlx::raw_sql(script)
                .fetch_all(&mut self.connect_to(database).await)
                .await
                .unwrap()
                .len()
        })
    }

    /// Asks Postgres to parse and validate one statement, without running it.
    pub fn prepare(&self, statement: &str) -> Result<(), String> {
        let sql = sqlx::SqlSafeStr::into_sql_str(sqlx::AssertSqlSafe(statement.to_owned()));
        let prepared = crate::runtime()
            .block_on(async { sqlx::Executor::prepare(&mut self.database().await, sql).await });
        prepared.map(drop).map_err(|error| error.to_string())
    }

    pub fn configure(&self, toml: &str) {
        self.write(self.state().join("config.toml"), toml);
    }

    /// Starts modelrunner. `line` is split into arguments at spaces, and each item of `more` is one
    /// further argument.
    pub fn start(&self, line: &str, more: &[&str]) -> RunningProcess {
        let arguments: Vec<&str> = line.split_whitespace().chain(more.iter().copied()).collect();
        self.spawn(&self.binary, &arguments)
    }

    /// Runs a shell script that has `modelrunner` and the machine's tools on its `PATH`.
    pub fn shell(&self, script: &str) -> RunningProcess {
        let path = format!("{}:{}:/usr/bin:/bin", self.root.display(), self.env["PATH"]);
        self.with("PATH", path).spawn(Path::new("/bin/sh"), &["-ec", script])
    }

    /// Runs a script from the `tests` folder.
    pub fn node(&self, script: &str) -> RunningProcess {
        let script = Self::test_tools().join(script).display().to_string();
        self.with("MODELRUNNER", self.root.join("modelrunner").display())
            .with("MOCK", self.mock.url())
            .spawn(&which::which("node").unwrap(), &[&script])
    }

    pub fn spawn(&self, binary: &Path, arguments: &[&str]) -> RunningProcess {
        let mut command = Command::new(binary);
        if self.runs_as_ordinary_user && has_other_users() {
            command.uid(ORDINARY_USER).gid(ORDINARY_USER);
        } else if self.runs_as_ordinary_user {
            command = Command::new(which::which("unshare").unwrap());
            command.args(["--user", "--map-user=1000", "--map-group=1000"]).arg(binary);
        }
        command.args(arguments).env_clear().envs(&self.env).current_dir(&self.folder);
        RunningProcess::start(command)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> CommandOutput {
        self.start(line, &[]).finish()
    }

    /// Adds an account whose password is [`Self::PASSWORD`], and returns an API token for it.
    #[track_caller]
    pub fn add_account(&self, name: &str, role: &str) -> String {
        let mut command = self.start(&format!("users add {name} --role {role}"), &[]);
        command.type_in(format!("{}\n", Self::PASSWORD));
        command.finish().exits(0);
        self.run(&format!("users token {name}")).exits(0).stdout.trim().to_owned()
    }

    /// Queues a session, and returns its id.
    #[track_caller]
    pub fn detach(&self, line: &str) -> String {
        self.start(line, &["--detach"]).finish().exits(0).stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn report(&self, id: &str) -> Value {
        self.run(&format!("sessions {id} --json")).exits(0).json()
    }

    /// Waits until the session has `status`, and returns its report.
    #[track_caller]
    pub fn reaches(&self, id: &str, status: &str) -> Value {
        until(status, || Some(self.report(id)).filter(|report| report["status"] == status))
    }

    pub fn serve(&self, flags: &str) -> RunningServer {
        RunningServer::new(self.start(&format!("serve --port 0 {flags}"), &[]))
    }

    /// Starts a server, and runs the script in `tests/browser/` that `journey` names, which drives
    /// Chromium through the server's pages.
    #[track_caller]
    pub fn browse(&self, journey: &str) {
        self.browse_on(&self.serve(""), journey);
    }

    /// Runs the browser script that `journey` names against an existing server, and returns what
    /// the script prints.
    #[track_caller]
    pub fn browse_on(&self, server: &RunningServer, journey: &str) -> String {
        let names = [
            env::var("CHROMIUM").unwrap_or_default(),
            // The headless shell is preferred, because it draws no window and uses about a third
            // less processor time.
            "chromium-headless-shell".into(),
            "chromium".into(),
            "chromium-browser".into(),
            "google-chrome".into(),
        ];
        let chromium = names
            .iter()
            .find_map(|name| which::which(name).ok())
            .expect("Chromium is missing: run `make test`");
        let mut browser = self.with("CHROMIUM", chromium.display()).with("SITE", server.url());
        browser.set("TMPDIR", self.root.display()).set("HOME", self.root.display());
        browser.runs_as_ordinary_user = false;
        browser.set("PATH", format!("{}:{}", self.env["PATH"], env::var("PATH").unwrap()));
        for name in ["SCREENSHOTS", "TIMEOUT"] {
            if let Ok(value) = env::var(format!("MODELRUNNER_TEST_{name}")) {
                browser.set(name, value);
            }
        }
        let output = browser.node(&format!("browser/{journey}")).finish().exits(0);
        crate::assert_lacks!(server.process.stderr(), "panicked", "ERROR");
        output.stdout
    }

    /// Waits until no agent process is running. Postgres and modelrunner itself may still be
    /// running.
    #[track_caller]
    pub fn assert_no_agents(&self) {
        let own = self.root.join("modelrunner").display().to_string();
        let is_agent =
            |(_, line): &(i32, String)| !line.starts_with(&own) && !line.contains("postgres");
        until("every agent to end", || (!processes().iter().any(is_agent)).then_some(()));
    }

    /// Returns the seats' folders and workspaces that currently exist.
    pub fn workspaces(&self) -> Vec<PathBuf> {
        let inside = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        };
        inside(self.state().join("run")).flat_map(inside).filter(|path| path.is_dir()).collect()
    }
}

/// Bind-mounts `source` at `target`, where any user can reach it.
pub fn bind(source: &Path, target: &Path) {
    fs::create_dir_all(if source.is_dir() { target } else { target.parent().unwrap() }).unwrap();
    if !target.exists() {
        fs::write(target, "").unwrap();
    }
    mount_bind(source, target).unwrap();
}

/// Returns whether commands can switch to another user id. They cannot when an ordinary user runs
/// the tests and is root only inside a user namespace.
pub fn has_other_users() -> bool {
    fs::read_to_string("/proc/self/uid_map").unwrap().split_whitespace().nth(2) != Some("1")
}

fn chown_to_ordinary_user(path: &Path) {
    // The files that are mounted under `.nvm` belong to the host, so their owner must not change.
    if path.ends_with(".nvm") {
        return;
    }
    std::os::unix::fs::lchown(path, Some(ORDINARY_USER), Some(ORDINARY_USER)).unwrap();
    if !path.is_symlink() {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            chown_to_ordinary_user(&entry.path());
        }
    }
}
