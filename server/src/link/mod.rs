//! Gives commands one interface to sessions, whether they are in this machine's database or on a
//! server.

mod measuring;
mod pull_requests;
mod remote;
mod updates;
mod uploads;

use std::{sync::Arc, time::Duration};

use engine::{
    Engine, Error, Result, RunLocation, SessionFeed, SessionStreamPosition, StartedSession,
    is_latest,
};

use protocol::{
    BackendStatus, ForkRequest, QueueOverview, Request, SessionExport, SessionId,
    SessionStreamMessage, SteerAction,
    api::{BackgroundScope, ImportResult, SavedBackgroundText, SessionIds},
    archive::{SessionFilter, SessionList, SessionMetadata},
    input::to_query,
};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use transcript::Transcript;

pub use self::remote::RemoteServerClient;
use self::updates::RemoteUpdateStream;

/// Access to sessions, either through this process's engine or through a server's REST API.
#[derive(Clone)]
pub enum EngineConnection {
    Local(Engine),
    Remote(RemoteServerClient),
}

/// An API response of which only the `id` field is needed.
#[derive(Deserialize)]
struct IdResponse {
    id: SessionId,
}

/// Returns `name` if it is safe to use as an id in a URL path. Characters other than letters,
/// digits and `-` are refused, because they could send the request to a different route.
fn path_segment(name: &str) -> Result<&str> {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_plain { Ok(name) } else { Err(Error::no_session(name)) }
}

fn background_path(scope: BackgroundScope) -> &'static str {
    match scope {
        BackgroundScope::Personal => "me/background",
        BackgroundScope::Team => "team/background",
    }
}

/// A stream of one session's updates, from this process's engine or from a server.
pub enum SessionUpdateStream {
    Local(Box<SessionFeed>),
    Remote(Box<RemoteUpdateStream>),
}

impl SessionUpdateStream {
    /// Returns the next update. Updates arrive in order and exactly once. This method is
    /// cancel-safe.
    pub async fn next(&mut self) -> Result<Arc<SessionStreamMessage>> {
        match self {
            Self::Local(feed) => feed.next().await,
            Self::Remote(updates) => updates.next().await.map(Arc::new),
        }
    }
}

impl EngineConnection {
    /// Starts a session. A server always queues it for its workers, and ignores `placement`.
    pub async fn start(
        &self,
        mut request: Request,
        placement: RunLocation,
    ) -> Result<StartedSession> {
        match self {
            Self::Local(engine) => engine.validate_and_start(request, placement, None).await,
            Self::Remote(remote) => {
                remote.upload(request.snapshot_files().collect()).await?;
                let IdResponse { id } = remote.create("sessions", json!(request)).await?;
                Ok(StartedSession { id, since: 0, lease: None })
            }
        }
    }

    pub async fn enqueue_all(&self, jobs: Vec<Request>) -> Result<Vec<SessionId>> {
        match self {
            Self::Local(engine) => engine.enqueue_all(jobs, None).await,
            Self::Remote(remote) => {
                Ok(remote.create::<SessionIds>("queue", json!({"jobs": jobs})).await?.ids)
            }
        }
    }

    /// Returns a batch's results, waiting up to `wait` for it to finish. `origin` is the base URL
    /// of the links in a local batch. A server uses its own URL.
    pub async fn batch(
        &self,
        name: &str,
        wait: std::time::Duration,
        origin: &str,
    ) -> Result<protocol::batch::Batch> {
        match self {
            Self::Local(engine) => engine.batch(name, wait, origin).await,
            Self::Remote(remote) => {
                remote
                    .get(&format!("batches/{}?wait={}", path_segment(name)?, wait.as_secs()))
                    .await
            }
        }
    }

    pub async fn fork(
        &self,
        parent: &SessionId,
        mut fork: ForkRequest,
        placement: RunLocation,
    ) -> Result<StartedSession> {
        let remote = match self {
            Self::Local(engine) => return engine.fork(parent, fork, placement, None).await,
            Self::Remote(remote) => remote,
        };
        remote.upload(uploads::files_in(&mut fork.context)).await?;
        let IdResponse { id } =
            remote.create(&format!("sessions/{parent}/fork"), json!(fork)).await?;
        let entries = self.transcript(&id).await?.entries;
        let marker =
            entries.iter().rfind(|entry| matches!(entry.event, protocol::Event::Forked { .. }));
        Ok(StartedSession { id, since: marker.map_or(0, |marker| marker.seq - 1), lease: None })
    }

    pub async fn steer(
        &self,
        id: &SessionId,
        mut steer: SteerAction,
        placement: RunLocation,
    ) -> Result<StartedSession> {
        let remote = match self {
            Self::Local(engine) => return engine.steer(id, steer, placement).await,
            Self::Remote(remote) => remote,
        };
        if let SteerAction::Continue { context, .. } = &mut steer {
            remote.upload(uploads::files_in(context)).await?;
        }
        let since = self.transcript(id).await?.seq;
        let (route, body) = match steer {
            SteerAction::Note { text } => ("notes", json!({"text": text})),
            SteerAction::Pause => ("pause", json!({})),
            SteerAction::Stop => ("stop", json!({})),
            SteerAction::Resume { note, changes } => {
                ("resume", json!({"note": note, "changes": changes}))
            }
            SteerAction::WrapUp { now, changes } => {
                ("verdict", json!({"now": now, "changes": changes}))
            }
            SteerAction::Continue { follow_up, rounds, context, changes } => (
                "continue",
                json!({"follow_up": follow_up, "rounds": rounds, "context": context, "changes": changes}),
            ),
            SteerAction::Question { text, seat, changes } => {
                ("questions", json!({"text": text, "seat": seat, "changes": changes}))
            }
            SteerAction::Dismiss { finding, why, undo, repository } => (
                "dismissals",
                json!({"finding": finding, "why": why, "undo": undo, "repository": repository}),
            ),
        };
        remote
            .call::<IdResponse>(Method::POST, &format!("sessions/{id}/{route}"), Some(body))
            .await?;
        Ok(StartedSession { id: id.clone(), since, lease: None })
    }

    pub async fn find(&self, name: &str) -> Result<SessionId> {
        match self {
            Self::Local(engine) => engine.find(name).await,
            Self::Remote(remote) => {
                Ok(remote.get::<IdResponse>(&format!("sessions/{}", path_segment(name)?)).await?.id)
            }
        }
    }

    /// Resolves the name of a session that is about to be changed. Here `latest` means the caller's
    /// own newest session.
    pub async fn find_own(&self, name: &str) -> Result<SessionId> {
        match self {
            Self::Local(engine) => engine.find_own(name).await,
            Self::Remote(remote) if is_latest(name) => {
                let person = remote.account_name().await?;
                let filter = SessionFilter { person, limit: Some(1), ..SessionFilter::default() };
                let newest = self.list(&filter).await?.sessions.pop();
                Ok(newest.ok_or_else(|| Error::no_own_latest("session"))?.session.id)
            }
            Self::Remote(_) => self.find(name).await,
        }
    }

    /// Resolves the name of a session to fork, preferring the caller's own, as
    /// [`Engine::find_to_fork`] does.
    pub async fn find_to_fork(&self, name: &str) -> Result<SessionId> {
        match self.find_own(name).await {
            Err(Error::NotFound(_)) => self.find(name).await,
            found => found,
        }
    }

    pub async fn transcript(&self, id: &SessionId) -> Result<Transcript> {
        match self {
            Self::Local(engine) => engine.transcript(id).await,
            Self::Remote(remote) => {
                let log: Vec<Value> = remote.get(&format!("sessions/{id}/log")).await?;
                let known =
                    log.iter().filter_map(|event| remote.deserialize_if_known(event).transpose());
                modes::fold(id.clone(), known.collect::<Result<Vec<_>>>()?)
                    .ok_or_else(|| Error::no_session(id))
            }
        }
    }

    pub async fn metadata(&self, id: &SessionId) -> Result<SessionMetadata> {
        match self {
            Self::Local(engine) => Ok(engine.listing(id).await?.metadata),
            Self::Remote(remote) => remote.get(&format!("sessions/{id}")).await,
        }
    }

    /// Subscribes to a session's updates, starting from its first event.
    pub async fn watch(&self, id: &SessionId) -> Result<SessionUpdateStream> {
        Ok(match self {
            Self::Local(engine) => SessionUpdateStream::Local(Box::new(
                engine.watch(id, SessionStreamPosition::default()).await?,
            )),
            Self::Remote(remote) => SessionUpdateStream::Remote(Box::new(RemoteUpdateStream::new(
                remote.clone(),
                id.clone(),
            ))),
        })
    }

    pub async fn wait_until_idle(&self, id: &SessionId, max_wait: Duration) -> Result<()> {
        match self {
            Self::Local(engine) => engine.wait_until_idle(id, max_wait).await,
            Self::Remote(remote) => remote
                .get::<IdResponse>(&format!("sessions/{id}?wait={}", max_wait.as_secs()))
                .await
                .map(drop),
        }
    }

    pub async fn list(&self, filter: &SessionFilter) -> Result<SessionList> {
        match self {
            Self::Local(engine) => engine.archive().list(filter).await,
            Self::Remote(remote) => remote.get(&format!("sessions?{}", to_query(filter))).await,
        }
    }

    pub async fn branch_findings(
        &self,
        branch: &str,
        is_private: bool,
    ) -> Result<Vec<protocol::Finding>> {
        match self {
            Self::Local(engine) => engine.branch_findings(branch, is_private).await,
            Self::Remote(remote) => {
                let branch = app::escape_for_url(branch);
                remote.get(&format!("findings?branch={branch}&private={is_private}")).await
            }
        }
    }

    pub async fn repository_dismissals(
        &self,
    ) -> Result<Vec<protocol::api::review::RepositoryDismissal>> {
        match self {
            Self::Local(engine) => engine.repository_dismissals().await,
            Self::Remote(remote) => remote.get("dismissals").await,
        }
    }

    pub async fn background(&self, scope: BackgroundScope) -> Result<SavedBackgroundText> {
        match self {
            Self::Local(engine) => {
                Ok(SavedBackgroundText { text: engine.background(scope).await? })
            }
            Self::Remote(remote) => remote.get(background_path(scope)).await,
        }
    }

    pub async fn set_background(&self, scope: BackgroundScope, text: &str) -> Result<()> {
        match self {
            Self::Local(engine) => engine.set_background(scope, text).await,
            Self::Remote(remote) => {
                let body = Some(json!({"text": text}));
                remote
                    .call::<SavedBackgroundText>(Method::PUT, background_path(scope), body)
                    .await
                    .map(drop)
            }
        }
    }

    /// Returns a preset's settings as a request that has no topic.
    pub async fn preset(&self, name: &str) -> Result<Request> {
        match self {
            Self::Local(engine) => app::preset_request(engine, name).await,
            Self::Remote(remote) => {
                remote.get(&format!("preset?{}", to_query(&[("name", name)]))).await
            }
        }
    }

    pub async fn backend_statuses(&self) -> Result<Vec<BackendStatus>> {
        match self {
            Self::Local(engine) => engine.backend_statuses().await,
            Self::Remote(remote) => remote.get("backends").await,
        }
    }

    pub async fn activity(&self) -> Result<QueueOverview> {
        match self {
            Self::Local(engine) => engine.activity().await,
            Self::Remote(remote) => remote.get("queue").await,
        }
    }

    pub async fn dequeue(&self, id: &SessionId) -> Result<()> {
        match self {
            Self::Local(engine) => engine.dequeue(id).await,
            Self::Remote(remote) => {
                remote.bytes(Method::DELETE, &format!("queue/{id}")).await.map(drop)
            }
        }
    }

    pub async fn clear_queue(&self) -> Result<Vec<SessionId>> {
        match self {
            Self::Local(engine) => engine.clear_queue().await,
            Self::Remote(remote) => {
                Ok(remote.call::<SessionIds>(Method::DELETE, "queue", None).await?.ids)
            }
        }
    }

    pub async fn file(&self, id: &SessionId, workspace: &str, path: &str) -> Result<Vec<u8>> {
        match self {
            Self::Local(engine) => engine.workspace_file(id, workspace, path).await,
            Self::Remote(remote) => {
                let place = to_query(&[("workspace", workspace), ("path", path)]);
                remote.bytes(Method::GET, &format!("sessions/{id}/file?{place}")).await
            }
        }
    }

    /// Returns a session's JSON export. A server's export is passed on unchanged, so that it keeps
    /// any fields that only a newer release knows.
    pub async fn export_json(&self, id: &SessionId) -> Result<String> {
        match self {
            Self::Local(engine) => crate::exports::to_json(&engine.archive().export(id).await?),
            Self::Remote(remote) => {
                let json = remote.bytes(Method::GET, &format!("sessions/{id}/export")).await?;
                remote.parse::<IdResponse>(&json)?;
                Ok(String::from_utf8_lossy(&json).into_owned())
            }
        }
    }

    /// Imports a session. A server gives it to the caller, and ignores `owner`.
    pub async fn import(&self, export: SessionExport, owner: Option<&str>) -> Result<ImportResult> {
        match self {
            Self::Local(engine) => engine.archive().import(export, owner).await,
            Self::Remote(remote) => remote.call(Method::POST, "import", Some(json!(export))).await,
        }
    }
}
