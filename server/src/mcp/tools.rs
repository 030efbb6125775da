//! The implementations of the MCP tools. Their names and arguments are in `schemas.rs`.

use std::time::{Duration, Instant};

use engine::{Error, Result, StartedSession};
use protocol::{
    Document, InvalidInput, ModeDescription, Request, SessionOverrides, SteerAction, Turn,
    archive::{SearchResult, SessionFilter},
    input,
    text::headline,
};
use rmcp::{
    RoleServer,
    model::{JsonObject, ProgressNotificationParam},
    service::RequestContext,
};
use serde_json::{Value, json};
use transcript::Transcript;

use super::{
    McpServer, files, results,
    schemas::{
        DismissFindingToolArgs, FollowSessionToolArgs, FollowUpToolArgs, GitChangeToolArgs,
        ReadVerdictToolArgs, START_PREFIX, SearchArchiveToolArgs, SteerSessionToolAction,
        SteerSessionToolArgs,
    },
};
use crate::link::EngineConnection;

const DEFAULT_WAIT_SECONDS: u64 = 25;
/// The longest that `follow_session` waits, since clients time out a call after a minute.
const MAX_WAIT_SECONDS: u64 = 50;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const GIST_CHARS: usize = 300;

/// Converts the arguments of an MCP tool that starts a session to a request. The arguments have the
/// names that the mode gives its options.
fn start_request(mode: &ModeDescription, arguments: JsonObject) -> Result<Request> {
    let options = mode.start_options();
    let to_field = |(name, value): (String, Value)| {
        let option = options.iter().find(|option| option.name == name);
        (option.map_or("topic", |option| &option.field).to_owned(), value)
    };
    let fields = Value::Object(arguments.into_iter().map(to_field).collect());
    Ok(Request { mode: Some(mode.name.clone()), ..input::object(fields)? })
}

impl McpServer {
    /// Runs a tool. The caller must have verified that the tool exists and accepts all of
    /// `arguments`.
    pub(super) async fn run(
        &self,
        tool: &str,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value> {
        if let Some(mode) = tool.strip_prefix(START_PREFIX) {
            return self.start(&*modes::find(Some(&mode.into()))?, arguments).await;
        }
        let arguments = Value::Object(arguments);
        match tool {
            "search_archive" => self.search(input::object(arguments)?).await,
            "steer_session" => self.steer(input::object(arguments)?).await,
            "question_session" => self.question(input::object(arguments)?).await,
            "dismiss_finding" => self.dismiss(input::object(arguments)?).await,
            "follow_session" => self.follow(input::object(arguments)?, context).await,
            _ => self.read(input::object(arguments)?).await,
        }
    }

    async fn start(&self, mode: &ModeDescription, mut arguments: JsonObject) -> Result<Value> {
        let selection = GitChangeToolArgs::take_from(&mut arguments)?;
        let paths =
            arguments.remove("files").map(serde_json::from_value::<Vec<String>>).transpose();
        let paths = paths.map_err(|_| InvalidInput::new("files", "`files` is a list of paths."))?;
        let mut request = start_request(mode, arguments)?;
        if let (Some(paths), Some(host)) = (paths, &self.local_host) {
            request.context.extend(files::read(paths, host).await?);
        }
        let unread: Vec<String> = request.context.iter().flat_map(Document::warnings).collect();
        let folder = match &self.local_host {
            Some(host) if mode.takes_change() => {
                selection.add_to(&mut request, host, &self.connection).await?
            }
            _ => None,
        };
        let mut result =
            self.drive_and_report(self.connection.start(request, self.placement).await?).await?;
        if !unread.is_empty() {
            result["not_read"] = json!(unread);
        }
        if let Some(folder) = folder {
            result["folder"] = json!(folder.to_string_lossy());
        }
        Ok(result)
    }

    async fn dismiss(&self, arguments: DismissFindingToolArgs) -> Result<Value> {
        let DismissFindingToolArgs { session_id, finding, why, undo, repository } = arguments;
        let id = self.connection.find_own(&session_id).await?;
        let dismiss = SteerAction::Dismiss { finding, why, undo, repository };
        self.drive_and_report(self.connection.steer(&id, dismiss, self.placement).await?).await
    }

    async fn question(&self, arguments: FollowUpToolArgs) -> Result<Value> {
        let FollowUpToolArgs { session_id, text, seat, everyone } = arguments;
        let changes = SessionOverrides::default();
        let steer = match (everyone, seat) {
            (false, seat) => SteerAction::Question { text, seat, changes },
            (true, None) => SteerAction::Continue {
                follow_up: Some(text),
                rounds: None,
                context: Vec::new(),
                changes,
            },
            (true, Some(_)) => {
                return Err(InvalidInput::new("seat", "Give either `seat` or `everyone`.").into());
            }
        };
        let id = self.connection.find_own(&session_id).await?;
        self.drive_and_report(self.connection.steer(&id, steer, self.placement).await?).await
    }

    async fn read(&self, arguments: ReadVerdictToolArgs) -> Result<Value> {
        let transcript =
            self.connection.transcript(&self.connection.find(&arguments.session_id).await?).await?;
        let page = arguments.page.unwrap_or(1);
        Ok(results::session(&transcript, self.origin.as_deref(), arguments.transcript, page)?)
    }

    async fn drive_and_report(
        &self,
        StartedSession { id, lease, .. }: StartedSession,
    ) -> Result<Value> {
        if let (Some(lease), EngineConnection::Local(engine)) = (lease, self.connection.clone()) {
            let shutdown = self.shutdown.clone();
            self.driver_tasks.spawn(async move { engine.worker().drive(lease, shutdown).await });
        }
        self.progress(&self.connection.transcript(&id).await?)
    }

    fn progress(&self, transcript: &Transcript) -> Result<Value> {
        Ok(results::session(transcript, self.origin.as_deref(), false, 1)?)
    }

    async fn follow(
        &self,
        arguments: FollowSessionToolArgs,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value> {
        let id = self.connection.find(&arguments.session_id).await?;
        let wait = Duration::from_secs(
            arguments.wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS).min(MAX_WAIT_SECONDS),
        );
        let began = Instant::now();
        let mut reported = None;
        let transcript = loop {
            let transcript = self.connection.transcript(&id).await?;
            if !transcript.state.is_active() || began.elapsed() >= wait || context.ct.is_cancelled()
            {
                break transcript;
            }
            let done = transcript.turns().count();
            if let Some(token) = context.meta.get_progress_token()
                && reported != Some(done)
            {
                reported = Some(done);
                let message =
                    format!("Round {} of {}", transcript.round().max(1), transcript.spec.rounds);
                let _ = context
                    .peer
                    .notify_progress(
                        ProgressNotificationParam::new(token, done as f64).with_message(message),
                    )
                    .await;
            }
            self.connection.wait_until_idle(&id, PROGRESS_INTERVAL).await?;
        };

        let names = transcript.model_names();
        let gist = |turn: &Turn| {
            let words = turn.stance.as_ref().map_or(&turn.text, |stance| &stance.position);
            json!({"turn": turn.number, "seat": transcript.spec.name_of(&turn.seat), "model": names.model(&turn.seat), "gist": headline(words, GIST_CHARS)})
        };
        let mut answer = self.progress(&transcript)?;
        answer["turns"] = transcript
            .turns()
            .filter(|turn| turn.number > arguments.after_turn)
            .map(gist)
            .collect();
        Ok(answer)
    }

    async fn steer(
        &self,
        SteerSessionToolArgs { session_id, action, text }: SteerSessionToolArgs,
    ) -> Result<Value> {
        let (steer, accompanying_note) = match action {
            SteerSessionToolAction::Note => {
                (SteerAction::Note { text: text.unwrap_or_default() }, None)
            }
            SteerSessionToolAction::WrapUp => {
                (SteerAction::WrapUp { now: false, changes: SessionOverrides::default() }, text)
            }
            SteerSessionToolAction::AnswerNow => {
                (SteerAction::WrapUp { now: true, changes: SessionOverrides::default() }, text)
            }
            SteerSessionToolAction::Stop => (SteerAction::Stop, text),
            SteerSessionToolAction::Resume => {
                (SteerAction::Resume { note: text, changes: SessionOverrides::default() }, None)
            }
        };
        let id = self.connection.find_own(&session_id).await?;
        let noted = match accompanying_note.filter(|text| !text.trim().is_empty()) {
            Some(text) => {
                Some(self.connection.steer(&id, SteerAction::Note { text }, self.placement).await)
            }
            None => None,
        };
        let started = match (self.connection.steer(&id, steer, self.placement).await, &noted) {
            (Err(error), Some(Ok(_))) => {
                Err(Error::Conflict(format!("{error} The note was kept.")))
            }
            (outcome, _) => outcome,
        };
        let mut answer = self.drive_and_report(started?).await?;
        if let Some(Err(refusal)) = noted {
            answer["note_refused"] = refusal.to_string().into();
        }
        Ok(answer)
    }

    async fn search(
        &self,
        SearchArchiveToolArgs { query, limit, cursor }: SearchArchiveToolArgs,
    ) -> Result<Value> {
        let filter = SessionFilter {
            q: Some(query),
            limit: limit.or(Some(10)),
            cursor,
            ..SessionFilter::default()
        };
        let page = self.connection.list(&filter).await?;
        let shown = |SearchResult { session, matches }: &SearchResult| {
            let matches: Vec<String> = matches
                .iter()
                .map(|found| format!("{}: {}", found.label(), found.snippet.concat()))
                .collect();
            json!({"session_id": session.id, "title": session.title(), "mode": session.mode, "status": session.state.status(), "started": session.created_at, "summary": session.answer, "decision": session.metadata.decision, "matches": matches})
        };
        let mut answer = json!({"sessions": page.sessions.iter().map(shown).collect::<Vec<_>>()});
        if let Some(time) = page.searched_back_to {
            answer["searched_back_to"] = json!(time);
            answer["cursor"] = json!(page.next_cursor);
        }
        Ok(answer)
    }
}
