//! The copies of a review's repository in which seats with tools work. A copy lasts one turn, so
//! that no check runs on code that a seat has edited.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use agents::ShellWorkspaceAndSandbox;
use modes::TurnRequest;
use protocol::{Event, Failure, FailureKind, Network, SetupStage, ToolGrant};
use review::FindOrCheckStep;
use sandbox::TempFolder;
use tokio::sync::{OnceCell, Semaphore};

use super::{SessionDriver, failures::TurnOutcome, log::SessionLogWriteError};
use crate::{
    Result,
    project::{TestableProject, last_words},
};

pub(super) struct RepositoryCopies {
    pub project: TestableProject,
    pub has_failed_setup: bool,
    /// The folder of each turn that is under way, by the turn's number.
    folders: Mutex<BTreeMap<u32, TempFolder>>,
    /// Set once the project's dependencies have been compiled.
    built: OnceCell<bool>,
    /// The limit on proofs that run at once, which would otherwise make each other time out.
    pub proof_slots: Semaphore,
}

impl RepositoryCopies {
    pub fn shell_of(&self, turn: u32, has_internet: bool) -> Option<ShellWorkspaceAndSandbox> {
        Some(self.project.shell(self.folders().get(&turn)?.path(), has_internet))
    }

    fn folders(&self) -> MutexGuard<'_, BTreeMap<u32, TempFolder>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SessionDriver<'_> {
    /// Finds or installs what the reviewed project's tests need. If that fails, the review goes on
    /// without it, since the change under review may be the cause.
    pub(super) async fn prepare_copies(&self, tools: &ToolGrant) -> Result<RepositoryCopies> {
        let host = &self.worker.host;
        let is_own = tools.granted_on == Some(host.id()?);
        let working_tree = tools.packages_from.as_ref().filter(|_| is_own).map(PathBuf::from);
        let granted = tools.read.iter().map(PathBuf::from).collect();
        let files = self.log.transcript().texts.files.clone();
        let has_files = !files.is_empty();
        let mut project = TestableProject::find(host.clone(), files, working_tree, granted).await?;

        let mut has_failed_setup = false;
        if let Some(command) = project.setup_command().filter(|_| has_files) {
            let run = project.set_up(command, tools.network == Network::Public);
            has_failed_setup = !self.record_setup(command, run).await?;
            project = project.after_setup().await?;
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(RepositoryCopies {
            project,
            has_failed_setup,
            folders: Mutex::default(),
            built: OnceCell::new(),
            proof_slots: Semaphore::new(cores.div_ceil(2)),
        })
    }

    /// Records the start and the end of `run`, and returns whether it passed. If the log cannot be
    /// written, the next turn finds out.
    async fn record_setup(
        &self,
        command: &str,
        run: impl Future<Output = Result<agents::CommandRun>>,
    ) -> Result<bool> {
        let record = async |stage, output: &str| {
            let event =
                Event::Setup { command: command.to_owned(), stage, output: output.to_owned() };
            let _ = self.log.append(vec![event], &[]).await;
        };
        record(SetupStage::Started, "").await;
        let run = run.await?;
        if run.passed() {
            record(SetupStage::Passed, "").await;
        } else {
            record(SetupStage::Failed, last_words(&run.describe())).await;
        }
        Ok(run.passed())
    }

    /// Compiles the project's dependencies once. A review that has nothing to check never does.
    pub(super) async fn build_once(&self, copies: &RepositoryCopies) -> Result<()> {
        let Some(command) = copies.project.build_command() else { return Ok(()) };
        let build = || self.record_setup(command, copies.project.prepare(command, false));
        copies.built.get_or_try_init(build).await.map(drop)
    }

    /// Takes a turn, in a fresh copy of the repository if it is a review's turn with tools.
    pub(super) async fn take_turn_in_copy(
        &self,
        request: &TurnRequest,
    ) -> std::result::Result<TurnOutcome, SessionLogWriteError> {
        let copies = self.workspaces.get().and_then(|workspaces| workspaces.copies.as_ref());
        let Some(copies) = copies.filter(|_| !request.is_answer() && !self.should_defer(request))
        else {
            return self.take_turn(request).await;
        };

        let copy = async {
            if matches!(FindOrCheckStep::of_round(request.round), FindOrCheckStep::Check { .. }) {
                self.build_once(copies).await?;
            }
            copies.project.copy(BTreeMap::new()).await
        };
        match self.log.interruption().run_until_cancelled_owned(copy).await {
            Some(Ok(folder)) => copies.folders().insert(request.number, folder),
            Some(Err(error)) => {
                return Ok(TurnOutcome::Failed(Failure::new(
                    FailureKind::Setup,
                    error.to_string(),
                )));
            }
            None => return Ok(TurnOutcome::Deferred),
        };
        let outcome = self.take_turn(request).await;
        copies.folders().remove(&request.number);
        outcome
    }
}
