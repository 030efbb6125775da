//! Builds the system prompts and messages that seats are sent. The wording is in the `.md` files
//! here and beside each mode.
//!
//! No prompt names a backend, a model or a vendor: seats that know who wrote a turn defer to it.

mod message;
mod seat;

use protocol::{ContextMode, Network, SeatId, SessionSpec, Workspaces, mode::ExpectedReplyContent};
use transcript::Transcript;

pub use self::message::{ContextAlreadySentToSeat, TurnPromptMessage, message};
pub(crate) use self::message::{VisibleTranscript, render_entry, verdict_tag};
use crate::{
    TurnRequest,
    wording::{fill, paragraphs},
};

/// The tools that are available to a seat, which only the worker process that runs it knows.
#[derive(Debug, Clone, Default)]
pub struct SeatTools {
    pub search: bool,
    /// Whether the seat can read web pages. A judge can read only those that are already saved.
    pub pages: bool,
    /// Whether the seat can read and search the session's files.
    pub files: bool,
    /// The number of look-ups that the seat may make in one turn.
    pub max_look_ups: usize,
    /// The folder in which the seat's shell starts, if the seat has a shell.
    pub workspace: Option<String>,
    pub readable: Vec<String>,
    /// Sentences about the packages that are installed in a review's workspace.
    pub packages: Vec<String>,
}

/// Builds the system prompt for the seat in `request`.
pub fn system(transcript: &Transcript, request: &TurnRequest, seat_tools: &SeatTools) -> String {
    let spec = &transcript.spec;
    let reply = reply_shape(transcript, request);
    let context = match spec.context_mode {
        _ if transcript.documents().next().is_none() => "",
        ContextMode::Open => include_str!("context_open.md"),
        ContextMode::Strict => include_str!("context_strict.md"),
        ContextMode::None => "",
    };
    let has_background = spec.team_background.is_some() || transcript.personal_background.is_some();
    let is_argument =
        matches!(reply, ExpectedReplyContent::Prose | ExpectedReplyContent::ProseAndStance);
    let writes_answer = request.seat.id == SeatId::Judge || request.is_answer();
    let cites = is_argument && !writes_answer;
    let (pages, files) = if writes_answer && transcript.as_review().is_none() {
        (include_str!("quoting_pages.md"), include_str!("quoting_files.md"))
    } else if cites {
        (include_str!("citing_pages.md"), include_str!("citing_files.md"))
    } else {
        ("", "")
    };
    let framing =
        request.seat.framing.as_ref().map(|framing| format!("Your point of view: {framing}"));
    paragraphs([
        seat::prompt(transcript, request).instructions.as_str(),
        &framing.unwrap_or_default(),
        if reply == ExpectedReplyContent::Answer { "" } else { include_str!("markup.md") },
        if has_background { include_str!("background.md") } else { "" },
        context,
        if cites && !context.is_empty() { include_str!("citing.md") } else { "" },
        &tool_instructions(spec, seat_tools),
        if seat_tools.pages { pages } else { "" },
        if seat_tools.files { files } else { "" },
        &if reply == ExpectedReplyContent::ProseAndStance {
            stance_instructions(spec)
        } else {
            String::new()
        },
    ])
}

fn reply_shape(transcript: &Transcript, request: &TurnRequest) -> ExpectedReplyContent {
    if request.is_answer() {
        ExpectedReplyContent::Prose
    } else {
        transcript.mode.role(&request.seat.role).reply
    }
}

fn stance_instructions(spec: &SessionSpec) -> String {
    let (option, options) = match serde_json::to_string(&spec.options) {
        Ok(list) if !spec.options.is_empty() => {
            (r#", "option": "your vote""#, format!(r#""option" is exactly one of {list}."#))
        }
        _ => ("", String::new()),
    };
    fill(include_str!("stance.md"), &[("option", option), ("options", &options)])
}

fn tool_instructions(
    spec: &SessionSpec,
    SeatTools { search, pages, files, max_look_ups, workspace, readable, packages }: &SeatTools,
) -> String {
    let tools = [
        (*search, "web search"),
        (*pages, "a reader for web pages"),
        (*files, "a reader and a search for the person's files"),
        (workspace.is_some(), "a shell"),
    ];
    let names: Vec<String> =
        tools.iter().filter(|(has, _)| *has).map(|(_, name)| (*name).to_owned()).collect();
    if names.is_empty() {
        return String::new();
    }
    let mut sentences = vec![fill(include_str!("tools.md"), &[("tools", &names.join("; "))])];
    if *pages || *files {
        sentences.push(format!(
            "You have {max_look_ups} look-ups in a turn, and can make several at once."
        ));
    }
    if let (Some(folder), Some(tools)) = (workspace, &spec.tools) {
        sentences.push(match tools.workspaces {
            _ if spec.change.is_some() => format!(
                "Your workspace is {folder}. It is yours alone, it is thrown away after this turn, \
                 and it is the only place where you can write besides $TMPDIR."
            ),
            Workspaces::Separate => format!(
                "Your workspace is {folder}. It is yours alone, it is kept with the session, and \
                 it is the only place where you can write besides $TMPDIR."
            ),
            Workspaces::Shared => format!(
                "All seats share one workspace, {folder}, so you can read and run each other's \
                 experiments. Put your own files under your seat's name and do not overwrite \
                 theirs. It is kept with the session, and it is the only place where you can \
                 write besides $TMPDIR."
            ),
            Workspaces::Unconfined => format!(
                "You work in the person's own folder, {folder}. Change nothing that you were not \
                 asked to change."
            ),
        });
        sentences.extend(packages.iter().cloned());
        if !readable.is_empty() {
            sentences.push(format!("You can also read: {}.", readable.join(", ")));
        }
        if tools.network == Network::None {
            sentences.push("You have no access to the internet.".to_owned());
        }
    }
    sentences.join(" ")
}
