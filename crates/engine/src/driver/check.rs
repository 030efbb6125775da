//! Runs a sweep's `--check` command in the sandbox that the seat worked in.

use protocol::{Event, Failure, FailureKind, SessionState};

use super::{SessionDriver, log::SessionLogWriteError};

impl SessionDriver<'_> {
    /// Runs a sweep's `--check` command and records its result. Returns the state to halt in if the
    /// command could not be run. An interrupted command records nothing, so it is run again later.
    pub(super) async fn check(
        &self,
        command: &str,
    ) -> Result<Option<SessionState>, SessionLogWriteError> {
        let transcript = self.log.transcript();
        // A workspace that has to be restored from the database lacks the files that were not
        // stored.
        let missing_files = transcript
            .files
            .values()
            .flat_map(|snapshot| &snapshot.left_out)
            .filter(|_| !self.workspaces.initialized());
        let caveat: String = missing_files
            .map(|what| format!("\n[The trial was interrupted, and this was not kept: {what}]"))
            .collect();
        let run = async {
            let shell = transcript.spec.seats.first().zip(Some(self.prepare_workspaces().await?));
            let shell = shell.and_then(|(seat, workspaces)| {
                Some((seat, workspaces.shell_for(&transcript.spec, seat, 0)?))
            });
            let Some((seat, shell)) = shell.filter(|(_, shell)| shell.confinement.is_some()) else {
                return Err(Failure::new(FailureKind::Setup, "A check runs only in a sandbox."));
            };
            let setup = agents::SeatSetup { shell: Some(shell), ..self.bare_setup(&seat.agent)? };
            let reply = transcript.result().map_or("", |turn| &turn.text);
            agents::run_check(&self.worker.host.config.env, &setup, command, reply).await
        };
        let (output, passed) = match self.log.interruption().run_until_cancelled_owned(run).await {
            None => return Ok(None),
            Some(Ok(outcome)) => outcome,
            Some(Err(failure)) => return Ok(Some(SessionState::Failed { seat: None, failure })),
        };
        self.log
            .append(vec![Event::Checked { passed, output: output + &caveat }], &[])
            .await
            .map(|()| None)
    }
}
