//! Finds out, for `doctor`, whether a repository's tests can run in a review.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use protocol::{
    BackendStatus, SnapshotFile,
    text::{headline, list},
};

use super::{TestableProject, last_words};
use crate::{Result, SharedEngineState, driver::off_thread, snapshots};

const NAME: &str = "tests";

fn failure(what: &str, run: &agents::CommandRun) -> BackendStatus {
    let advice = "A copy has no .git, symbolic links or ignored files. To make what is missing, give a `setup` command and `installed_packages = false` under [review] in config.toml.";
    let output = headline(last_words(&run.describe()), usize::MAX);
    BackendStatus::unready(NAME, format!("{what} fails in a sandboxed copy: {output}"), advice)
}

impl TestableProject {
    /// Returns quick commands that fail if the installed packages cannot be used in a copy.
    fn probes(&self) -> Vec<String> {
        let mut probes = Vec::new();
        if !self.packages.node.is_empty() {
            probes.push("node --version".to_owned());
        }
        if let Some(environment) = self.packages.python.first() {
            let names =
                environment.own_packages.iter().filter_map(|path| path.file_name()?.to_str());
            let is_module =
                |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let modules: Vec<&str> = ["sys"].into_iter().chain(names.filter(is_module)).collect();
            probes.push(format!("python -c 'import {}'", modules.join(", ")));
        }
        probes
    }
}

impl SharedEngineState {
    /// Says whether the tests of the repository at `root`, which has `files`, can run in a review. The
    /// configured setup and test commands are run only if `runs_commands` is set.
    pub async fn diagnose_project(
        self: &Arc<Self>,
        root: PathBuf,
        files: Vec<SnapshotFile>,
        runs_commands: bool,
    ) -> Result<BackendStatus> {
        let limits = self.config.limits.clone();
        let files = off_thread(move || snapshots::decode(files, &limits)).await?;
        let mut project =
            TestableProject::find(self.clone(), Arc::new(files), Some(root), Vec::new()).await?;
        if let Some(command) = project.setup_command() {
            if !runs_commands {
                let detail = format!(
                    "a review with --tools will first run `{command}`. Try it with `modelrunner doctor --tests`"
                );
                return Ok(BackendStatus::ready(NAME, detail));
            }
            let run = project.set_up(command, true).await?;
            if !run.passed() {
                return Ok(failure(&format!("`{command}`"), &run));
            }
            project = project.after_setup().await?;
        } else if let missing @ [_, ..] = &project.missing()[..] {
            let kinds = list(&missing.iter().map(ToString::to_string).collect::<Vec<_>>());
            let advice = "Install them here as usual, or give the command for that as `setup` under [review] in config.toml.";
            return Ok(BackendStatus::unready(
                NAME,
                format!("the {kinds} packages are not installed"),
                advice,
            ));
        }

        let test = self.config.review.test.clone().filter(|_| runs_commands);
        if let Some(command) = project.build_command().filter(|_| test.is_some()) {
            project.prepare(command, false).await?;
        }
        for command in project.probes().iter().chain(&test) {
            let run = project.run(command, BTreeMap::new()).await?;
            if !run.passed() {
                return Ok(failure(&format!("`{command}`"), &run));
            }
        }

        let mut sentences = project.describe();
        if sentences.is_empty() {
            sentences.push("They have the system's programs, and no packages.".to_owned());
        }
        sentences.extend(match (test, &self.config.review.test) {
            (Some(command), _) => Some(format!("`{command}` passes.")),
            (None, Some(_)) => Some("`modelrunner doctor --tests` runs them.".to_owned()),
            (None, None) => runs_commands
                .then(|| "To run them, set `test` under [review] in config.toml.".to_owned()),
        });
        Ok(BackendStatus::ready(
            NAME,
            format!("can run with `review --tools`. {}", sentences.join(" ")),
        ))
    }
}
