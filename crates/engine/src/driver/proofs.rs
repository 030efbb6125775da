//! Runs the proofs that checkers submit, and the stored proofs of earlier reviews' findings.

use std::{collections::BTreeMap, sync::Arc};

use agents::CommandRun;
use modes::TurnRequest;
use protocol::{
    Change, ChangedFile, Event, Failure, FailureKind, Finding, ProjectTestResult, ProjectTests,
    Proof, ProofState, SessionState, text::abridge,
};
use review::{
    FindOrCheckStep, FindingLedger,
    proof::{EditedFiles, ProofSubmission, apply_edits, is_real_pass, is_same_failure},
};
use serde_json::Value;
use transcript::StoredFiles;

use super::{SessionDriver, copies::RepositoryCopies, log::SessionLogWriteError, off_thread};
use crate::{Result, project::TestableProject};

/// How much of each run's output a checker is sent.
const MAX_SENT_BYTES: usize = 5_000;

fn exact_text(files: &StoredFiles, path: &str) -> Option<String> {
    String::from_utf8(files.get(path)?.bytes().to_vec()).ok()
}

fn has_failed(run: &CommandRun) -> bool {
    run.status.is_some_and(|status| status != 0)
}

/// One run of a test without its patch, and one with it.
struct PairOfRuns {
    without_patch: CommandRun,
    with_patch: CommandRun,
}

impl PairOfRuns {
    /// Returns why the runs prove nothing, or `None` if the first failed and the second passed.
    fn problem(&self) -> Option<&'static str> {
        if self.without_patch.status.is_none() || self.with_patch.status.is_none() {
            Some(
                "a run did not finish. If the fault is a hang, give the test a time limit of its own",
            )
        } else if self.without_patch.passed() {
            Some("the test passes without the edits, so it does not show the fault")
        } else {
            has_failed(&self.with_patch).then_some("the test fails with the edits too")
        }
    }

    fn describe(&self) -> String {
        let describe = |run: &CommandRun| {
            let passed = if run.passed() { "\n[exit status 0]" } else { "" };
            abridge(&run.describe(), MAX_SENT_BYTES) + passed
        };
        format!(
            "Without the edits:\n{}\n\nWith the edits:\n{}",
            describe(&self.without_patch),
            describe(&self.with_patch)
        )
    }
}

/// A test and its patch, ready to run in copies of the project.
struct ProofRunner<'a> {
    project: &'a TestableProject,
    command: &'a str,
    tests: &'a BTreeMap<String, String>,
    edited: &'a EditedFiles,
}

impl ProofRunner<'_> {
    async fn run_pair(&self) -> Result<PairOfRuns> {
        let without_patch = self.project.run(self.command, self.tests.clone()).await?;
        let patched = self.edited.texts().into_iter().chain(self.tests.clone()).collect();
        Ok(PairOfRuns { without_patch, with_patch: self.project.run(self.command, patched).await? })
    }

    /// Returns the proof and its first runs, or else why it is none, in words for the checker.
    async fn prove(&self) -> Result<std::result::Result<(Proof, PairOfRuns), String>> {
        let first = self.run_pair().await?;
        if let Some(problem) = first.problem() {
            return Ok(Err(format!("This is no proof: {problem}.\n\n{}", first.describe())));
        }
        let second = self.run_pair().await?;
        if let Some(problem) = second.problem() {
            return Ok(Err(format!(
                "This is no proof, because it is not repeatable. The second time, {problem}.\n\n{}",
                second.describe()
            )));
        }
        let proof = Proof {
            command: self.command.to_owned(),
            files: self.tests.clone(),
            output: first.without_patch.output.clone(),
            exit_status: first.without_patch.status.unwrap_or_default(),
            patch: self.edited.patch(),
            edits: self.edited.line_edits(),
            output_with_patch: first.with_patch.output.clone(),
            ..Proof::default()
        };
        Ok(Ok((proof, first)))
    }

    /// Runs the project's own tests with the patch, and returns their result and their output.
    async fn run_project_tests(&self, command: &str) -> Result<(ProjectTests, CommandRun)> {
        let run = self.project.run(command, self.edited.texts()).await?;
        let result = if run.passed() {
            ProjectTestResult::Passed
        } else if self.project.run(command, BTreeMap::new()).await?.passed() {
            ProjectTestResult::BrokenByPatch
        } else {
            ProjectTestResult::FailAnyway
        };
        Ok((ProjectTests { command: command.to_owned(), result }, run))
    }
}

/// Whether the snapshot is the code after the change. It is not, for a patch that has not been applied.
fn is_applied(change: &Change, files: &StoredFiles) -> bool {
    let has_lines = |file: &ChangedFile| {
        let text = files.get(&file.path).and_then(|file| file.text()).unwrap_or_default();
        let text = text.replace("\r\n", "\n");
        file.hunks.iter().all(|hunk| {
            let lines = hunk.lines().filter(|line| !line.is_removed());
            text.contains(
                &lines.map(|line| line.text.trim_end_matches('\r')).collect::<Vec<_>>().join("\n"),
            )
        })
    };
    change.commit.is_some() || change.files.iter().all(has_lines)
}

impl SessionDriver<'_> {
    /// Runs a test and its patch, and then the project's own tests if it is a proof. Returns the proof,
    /// if it is one, and what a checker is told.
    async fn run_proof(&self, runner: ProofRunner<'_>) -> Result<(Option<Proof>, String)> {
        let (mut proof, runs) = match runner.prove().await? {
            Ok(proved) => proved,
            Err(explanation) => return Ok((None, explanation)),
        };
        let mut told = format!("This is a proof, and it is stored.\n\n{}", runs.describe());
        if let Some(command) = &self.worker.host.config.review.test {
            let (tests, run) = runner.run_project_tests(command).await?;
            if tests.result == ProjectTestResult::BrokenByPatch {
                told += &format!(
                    "\n\nBut the edits break the project's own tests. If those tests are right, call `prove` again with a better fix:\n{}",
                    abridge(&run.describe(), MAX_SENT_BYTES)
                );
            }
            proof.project_tests = Some(tests);
        }
        proof.checked_against = self.change_digest();
        Ok((Some(proof), told))
    }

    fn change_digest(&self) -> String {
        self.log.transcript().spec.change.as_ref().map(|it| it.digest.clone()).unwrap_or_default()
    }

    fn copies(&self) -> Option<&RepositoryCopies> {
        self.workspaces.get()?.copies.as_ref()
    }

    /// Answers a checker's call to `prove`. A proof is stored at once, so it outlives a lost turn.
    pub(super) async fn prove(
        &self,
        request: &TurnRequest,
        arguments: Value,
    ) -> std::result::Result<String, String> {
        let copies = self.copies().ok_or("This review has no copy of the repository.")?;
        let transcript = self.log.transcript();
        let request = request.clone();
        let read = move || {
            let files = &transcript.texts.files;
            let submission =
                ProofSubmission::read(arguments, &|path| exact_text(files, path), |path| {
                    files.contains_key(path)
                })?;
            let ledger = transcript.as_review().as_ref().map(FindingLedger::of).unwrap_or_default();
            let part = FindOrCheckStep::of_round(request.round).part();
            if ledger.awaiting(&request.seat.id, part).any(|it| it.id == submission.finding) {
                Ok(submission)
            } else {
                Err(format!("Finding {} is not one of your candidates.", submission.finding))
            }
        };
        let ProofSubmission { finding, command, files, edited } = off_thread(read).await?;

        let _slot = copies.proof_slots.acquire().await;
        let runner = ProofRunner {
            project: &copies.project,
            command: &command,
            tests: &files,
            edited: &edited,
        };
        let (proof, told) = self.run_proof(runner).await.map_err(|error| error.to_string())?;
        let Some(proof) = proof else { return Err(told) };
        let proved = Event::Proved { finding, proof: Box::new(proof) };
        self.log.append(vec![proved], &[]).await.map_err(|_| "The proof could not be stored.")?;
        Ok(told)
    }

    /// Returns the stored proof of `finding` as it stands on this review's code.
    async fn rerun(&self, finding: Finding, copies: &RepositoryCopies) -> Result<Proof> {
        self.build_once(copies).await?;
        let files: Arc<StoredFiles> = self.log.transcript().texts.files.clone();
        let is_reviewed_code =
            self.log.transcript().spec.change.iter().all(|change| is_applied(change, &files));
        let mut proof = *finding.proof.unwrap_or_default();
        proof.checked_against = self.change_digest();
        // The test's files may no longer fit into the repository, as when a folder has become a file.
        let run = copies.project.run(&proof.command, proof.files.clone()).await;
        let run =
            run.unwrap_or_else(|error| CommandRun { output: error.to_string(), status: None });

        // The proof is kept for the next review if this one is not able to run it.
        if run.status.is_none() || !is_reviewed_code || (copies.has_failed_setup && !run.passed()) {
            return Ok(Proof { state: ProofState::NotRun, ..proof });
        }
        if run.passed() {
            // A test that fails only sometimes must not close its finding.
            let again = copies.project.run(&proof.command, proof.files.clone()).await?;
            let is_fixed = again.passed() && is_real_pass(&proof.output_with_patch, &again.output);
            let state = if is_fixed { ProofState::Passes } else { ProofState::Broken };
            let exit_status = again.status.unwrap_or_default();
            return Ok(Proof { state, output: again.output, exit_status, ..proof });
        }
        let is_same =
            run.status == Some(proof.exit_status) && is_same_failure(&proof.output, &run.output);
        if is_same && let Ok(edited) = apply_edits(&proof.edits, &|path| exact_text(&files, path)) {
            let runner = ProofRunner {
                project: &copies.project,
                command: &proof.command,
                tests: &proof.files,
                edited: &edited,
            };
            if let (Some(renewed), _) = self.run_proof(runner).await? {
                return Ok(renewed);
            }
        }
        let state = if is_same { ProofState::StillFails } else { ProofState::Broken };
        Ok(Proof {
            state,
            output: run.output,
            exit_status: run.status.unwrap_or_default(),
            ..proof
        })
    }

    /// Runs the proof of an earlier review's finding, and records the result. Returns the state to halt
    /// in if nothing can be run.
    pub(super) async fn retest(
        &self,
        id: u32,
    ) -> std::result::Result<Option<SessionState>, SessionLogWriteError> {
        let ledger = self.log.transcript().as_review().as_ref().map(FindingLedger::of);
        let finding = ledger.unwrap_or_default().get(id).cloned().unwrap_or_default();
        let setup_failure = |message: String| Failure::new(FailureKind::Setup, message);
        let rerun = async {
            let copies = self.prepare_workspaces().await?.copies.as_ref();
            let copies = copies
                .ok_or_else(|| setup_failure("A proof runs only in a sandbox.".to_owned()))?;
            self.rerun(finding, copies).await.map_err(|error| setup_failure(error.to_string()))
        };
        match self.log.interruption().run_until_cancelled_owned(rerun).await {
            None => Ok(None),
            Some(Err(failure)) => Ok(Some(SessionState::Failed { seat: None, failure })),
            Some(Ok(proof)) => {
                let retested = Event::Retested { finding: id, proof: Box::new(proof) };
                self.log.append(vec![retested], &[]).await.map(|()| None)
            }
        }
    }
}
