//! Validates requests, and decides who may give seats access to which of this machine's files.

use std::path::{Path, PathBuf};

use protocol::{Event, InvalidInput, Request, SessionSpec, ToolGrant, Workspaces};
use runners::InstalledSubagentFiles;
use sandbox::SandboxReadablePaths;

use crate::{
    Caller, Result, SharedEngineState,
    background::TeamAndPersonalBackground,
    images::UploadedFiles,
    reviews::{MaterialToReview, ReviewInputs},
};

/// A request that has been validated and is ready to start.
#[derive(Debug, Clone)]
pub struct ValidatedRequest {
    pub spec: SessionSpec,
    pub private: bool,
    pub(crate) tags: Vec<String>,
    /// Whether seats that the request left open were given backends other than the mode's defaults.
    pub seats_chosen: bool,
    pub(crate) uploads: UploadedFiles,
    /// The opening turn that the person wrote themselves, such as a critique's draft, if there is
    /// one.
    pub(crate) opening: Option<Event>,
    pub(crate) review_inputs: ReviewInputs,
    /// The database rows that copy the branch's earlier findings into a new review.
    pub(crate) finding_rows: Vec<store::FindingRow>,
    pub(crate) backgrounds: TeamAndPersonalBackground,
    /// Warnings for the user about the request itself.
    pub(crate) warnings: Vec<String>,
}

impl ValidatedRequest {
    /// Returns the events with which the session's log begins.
    pub(crate) fn first_events(&self) -> Vec<Event> {
        let created = Event::Created { spec: Box::new(self.spec.clone()) };
        [created].into_iter().chain(self.opening.clone()).collect()
    }
}

impl SharedEngineState {
    /// Validates a request, and resolves the paths that its seats may read. No database is needed.
    pub fn validate_request(
        &self,
        mut request: Request,
        caller: &Caller,
    ) -> Result<ValidatedRequest> {
        let draft = request.draft.clone();
        if let Some(draft) = &mut request.draft {
            let refuse = |reason: String| {
                InvalidInput::new("draft", reason.replace("The context", "The draft"))
            };
            self.config
                .limits
                .context(std::slice::from_ref(draft))
                .map_err(|invalid| refuse(invalid.message))?;
            if draft.text.trim().is_empty() {
                return Err(refuse("The draft has no text.".to_owned()).into());
            }
            // The draft to be critiqued is added to the context without its text, so that seats get
            // its images and the notes on what could not be read from its file.
            draft.text.clear();
            request.context.push(draft.clone());
        }

        let is_review = modes::find(request.mode.as_ref())?.takes_change();
        let subject = is_review
            .then(|| MaterialToReview::take_from(&mut request, &self.config.limits))
            .transpose()?;
        let tags = protocol::archive::MetadataPatch {
            tags: Some(request.tags.clone()),
            ..Default::default()
        };
        let tags = tags.normalised()?.tags.unwrap_or_default();
        let private = request.private;
        // How much of the context fits in a prompt depends on the seats, so it is added afterwards.
        // A review's tools read its repository, so its context always stays in the prompt.
        let mut context = std::mem::take(&mut request.context);
        let mut spec = self.grant(request, caller)?;
        let max_bytes = if is_review { usize::MAX } else { self.prompt_context_bytes(&spec) };
        let snapshot = self.fit_context(&mut context, max_bytes)?;
        spec.context = protocol::api::request::context(context, &self.config.limits)?;
        self.require_search(&spec)?;
        let mut uploads = UploadedFiles::take_from(&mut spec.context, &self.config.limits)?;
        uploads.snapshot = snapshot;
        let opening = draft.and_then(|draft| modes::opening_turn(&spec, draft));
        let mut new = ValidatedRequest {
            spec,
            private,
            tags,
            seats_chosen: false,
            uploads,
            opening,
            review_inputs: ReviewInputs::default(),
            finding_rows: Vec::new(),
            backgrounds: TeamAndPersonalBackground::default(),
            warnings: Vec::new(),
        };
        if let Some(subject) = subject {
            self.add_change(&mut new, subject)?;
        }
        Ok(new)
    }

    /// Turns `request` into a spec with the file access that `caller` may grant. A caller who comes
    /// through a server may grant only the paths that its operator has allowed.
    pub(crate) fn grant(&self, mut request: Request, caller: &Caller) -> Result<SessionSpec> {
        let mut runner = None;
        for (field, seat) in request.named_seats() {
            runner = self.resolve_runner(field, seat)?;
        }
        let mode = modes::find(request.mode.as_ref())?;
        let mut spec = request.into_spec(&mode, &self.config.limits)?;
        // The instructions of a runner (a subagent definition pinned to one model) apply only in a
        // mode without rounds. In other modes, the seat's role says what it is to do.
        spec.instructions = runner
            .filter(|_| !mode.has_rounds())
            .as_ref()
            .and_then(InstalledSubagentFiles::instructions);
        for seat in &spec.seats {
            // Backends are checked only for a command-line run with no external database. In other
            // cases, a worker on another machine may have a backend that this machine lacks.
            if matches!(caller, Caller::Command { .. }) && !self.config.has_external_database_url()
            {
                self.backends
                    .get(&seat.agent.backend)
                    .map_err(|reason| InvalidInput::new(mode.field_of(&spec, seat), reason))?;
            }
        }

        let Some(tools) = &mut spec.tools else { return Ok(spec) };
        self.require_may_instruct(tools, caller)?;
        let Caller::Command { folder, .. } = caller else {
            self.require_operator_allows(tools)?;
            return Ok(spec);
        };
        for path in &mut tools.read {
            *path = self.grantable(&folder.join(self.config.expand(Path::new(path))))?;
        }
        tools.folder = match tools.workspaces {
            Workspaces::Unconfined => Some(folder.display().to_string()),
            _ => self
                .grantable(folder)
                .ok()
                .filter(|folder| !self.contains_user_home(Path::new(folder))),
        };
        let names_paths = tools.folder.is_some() || !tools.read.is_empty();
        tools.granted_on = names_paths.then(|| self.id()).transpose()?;
        Ok(spec)
    }

    /// Fails unless `caller` may run an existing session with this spec.
    pub(crate) fn require_may_run(&self, spec: &SessionSpec, caller: &Caller) -> Result<()> {
        let Some(tools) = &spec.tools else { return Ok(()) };
        self.require_may_instruct(tools, caller)?;
        match caller {
            Caller::Command { .. } => Ok(()),
            _ => Ok(self.require_operator_allows(tools)?),
        }
    }

    /// Fails unless `caller` may give instructions to seats with these tools. Without a sandbox,
    /// that amounts to running any command, no matter who started the session or who drives it.
    pub(crate) fn require_may_instruct(&self, tools: &ToolGrant, caller: &Caller) -> Result<()> {
        if tools.workspaces != Workspaces::Unconfined || self.config.sandbox.allow_no_sandbox {
            return Ok(());
        }
        match caller {
            Caller::Command { is_agent: false, .. } => Ok(()),
            Caller::Command { is_agent: true, .. } => {
                let refusal = "This session has no sandbox, so an agent may only read or stop it. \
                               Its user can steer it on the command line, or set \
                               sandbox.allow_no_sandbox in config.toml.";
                Err(InvalidInput::new("sandbox", refusal).into())
            }
            _ => Ok(self.require_operator_allows(tools)?),
        }
    }

    /// Fails unless this machine may give a session the access in `tools`. This is verified each
    /// time that the session runs.
    pub(crate) fn require_granted_here(&self, tools: &ToolGrant) -> Result<()> {
        if tools.granted_on == Some(self.id()?) {
            Ok(())
        } else {
            Ok(self.require_operator_allows(tools)?)
        }
    }

    fn require_operator_allows(&self, tools: &ToolGrant) -> std::result::Result<(), InvalidInput> {
        let settings = &self.config.sandbox;
        if tools.workspaces == Workspaces::Unconfined {
            let refusal = "This server does not run agents without a sandbox. Its operator can allow \
                           that with --allow-no-sandbox, or you can use the command line.";
            return if settings.allow_no_sandbox {
                Ok(())
            } else {
                Err(InvalidInput::new("sandbox", refusal))
            };
        }
        let allowed: Vec<PathBuf> = settings
            .allow_read
            .iter()
            .filter_map(|p| self.config.expand(p).canonicalize().ok())
            .collect();
        for path in tools.read.iter().chain(&tools.folder) {
            // A missing path and a forbidden path get the same error, so that nobody can probe for
            // files.
            let real =
                self.grantable(Path::new(path)).ok().filter(|_| Path::new(path).is_absolute());
            if !real.is_some_and(|real| {
                allowed.iter().any(|allowed| Path::new(&real).starts_with(allowed))
            }) {
                let refusal = format!(
                    "This server does not let agents read {path}. Its operator can allow a folder \
                     with --allow-read, or you can use the command line."
                );
                return Err(InvalidInput::new("read", refusal));
            }
        }
        Ok(())
    }

    /// Returns the canonical path of a file or folder that models may be given, or an error that
    /// says why they may not.
    pub fn grantable(&self, path: &Path) -> std::result::Result<String, InvalidInput> {
        let real = SandboxReadablePaths::grantable(
            path,
            self.config.env.home().as_deref(),
            &self.private_paths(),
        );
        real.map(|real| real.display().to_string())
            .map_err(|reason| InvalidInput::new("read", reason))
    }

    fn contains_user_home(&self, folder: &Path) -> bool {
        let home = self.config.env.home().map(|home| home.canonicalize().unwrap_or(home));
        folder == Path::new("/") || home.is_some_and(|home| home.starts_with(folder))
    }
}
