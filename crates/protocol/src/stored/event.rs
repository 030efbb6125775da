use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Agent, Budget, CheckedQuotation, Document, Failure, Finding, Proof, ProofState, SavedPage,
    SeatId, SessionId, SessionSpec, SessionState, SetupStage, Turn, Usage, Verdict, WebSearch,
    WorkspaceSnapshot, string_enum,
};

string_enum! {
    /// A person's request to control a running session. The session's driver acts on the request.
    #[schema(as = Wish)]
    ControlRequest, "a request" {
        /// Finish the turns in flight, then wait.
        Pause = "pause",
        /// End the turns in flight now.
        Stop = "stop",
        /// Finish the turns in flight, then go to the verdict.
        WrapUp = "wrap_up",
        /// Cancel a pause, or start the next round of an interactive session.
        GoOn = "go_on",
    }
}

/// New agents or a new budget for a session that has already started.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentsOrBudgetUpdate {
    pub seats: BTreeMap<SeatId, Agent>,
    /// The new budget. A limit that is not set here keeps its current value.
    pub budget: Budget,
}

/// One event in a session's log. The log is the single source of truth for the session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The session was created. This is always the first event.
    Created {
        spec: Box<SessionSpec>,
    },
    State {
        state: SessionState,
    },
    /// An attempt at a turn began. The streamed pieces of its reply refer to the attempt by this
    /// event's sequence number, `seq`.
    TurnStarted {
        number: u32,
        round: u32,
        seat: SeatId,
    },
    TurnFinished {
        turn: Box<Turn>,
    },
    /// An attempt ended without a reply, and the text that it streamed is discarded.
    TurnFailed {
        number: u32,
        round: u32,
        seat: SeatId,
        failure: Failure,
        usage: Usage,
        /// When the next attempt starts, if this seat is tried again straight away.
        #[schema(value_type = Option<String>, format = DateTime)]
        retry_at: Option<Timestamp>,
    },
    /// A panel went on without this seat for one round.
    SeatSkipped {
        seat: SeatId,
        round: u32,
        failure: Failure,
    },
    /// From here on, `seat` is sent `text` in place of the rounds up to `through_round`.
    Summarised {
        seat: SeatId,
        through_round: u32,
        text: String,
        usage: Usage,
    },
    /// From this event on, each turn that is sent to `seat` is shortened to at most `bytes`.
    Abridged {
        seat: SeatId,
        bytes: usize,
    },
    FilesSaved {
        workspace: String,
        snapshot: WorkspaceSnapshot,
    },
    /// A seat searched the web. `usage` is present if the search was paid for by itself.
    Searched {
        seat: SeatId,
        search: WebSearch,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
    },
    /// A seat read a web page, whose text is now stored with the session.
    PageSaved {
        page: SavedPage,
    },
    Verdict {
        verdict: Box<Verdict>,
    },
    /// The session's `--check` command ran, with this result.
    Checked {
        passed: bool,
        output: String,
    },
    /// A person added a note, which every seat sees from its next turn.
    Note {
        text: String,
    },
    Requested {
        #[serde(rename = "wish")]
        control_request: ControlRequest,
    },
    Amended {
        amendment: AgentsOrBudgetUpdate,
    },
    /// The session was extended to round `rounds`, regardless of why it had ended.
    Continued {
        rounds: u32,
        follow_up: Option<String>,
    },
    /// The session was extended to round `round`, so that the seats can argue about these claims
    /// from its verdict.
    Rebuttal {
        round: u32,
        claims: Vec<String>,
    },
    /// A person added context, which every seat sees from its next turn.
    ContextAdded {
        documents: Vec<Document>,
    },
    /// A person asked one seat a question after the session ended. The turn that answers the
    /// question is in round 0.
    Asked {
        seat: SeatId,
        text: String,
    },
    /// A seat answered the latest question that a person put to it after the session had ended. The
    /// answer does not use up a number in the sequence of the session's ordinary turns.
    Answered {
        turn: Box<Turn>,
        quotes: Vec<CheckedQuotation>,
    },
    /// The findings that a review's seats reported in one part of the change (a slice that fits
    /// their context windows) were merged. A finding whose id is already known adds to the existing
    /// finding.
    Pooled {
        part: u32,
        findings: Vec<Finding>,
        /// The number of findings that exceeded `limits.findings`, and are therefore not checked.
        left_out: u32,
    },
    /// The `command` that prepares a review's project for its tests has started or ended. `output` is
    /// the end of what it printed, if it failed.
    Setup {
        command: String,
        stage: SetupStage,
        output: String,
    },
    /// A checker has proved a finding.
    Proved {
        finding: u32,
        proof: Box<Proof>,
    },
    /// The proof of an earlier review's finding was run on this review's code.
    Retested {
        finding: u32,
        proof: Box<Proof>,
    },
    /// A person dismissed a finding or, with `undo`, restored it.
    Dismissed {
        finding: u32,
        why: String,
        undo: bool,
        /// Whether the dismissal applies to every branch of the review's repository.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        repository: bool,
    },
    /// The session was forked. All earlier events were copied from `parent`, and their cost counts
    /// there.
    Forked {
        parent: SessionId,
        turn: u32,
    },
    /// The session was imported from the earlier Bun tool that modelrunner replaces, which had
    /// recorded this `config` and `reason`.
    Imported {
        config: serde_json::Value,
        reason: Option<String>,
    },
}

impl Event {
    /// Returns the seat that made a model call and the call's usage, if the event records one.
    pub fn usage(&self) -> Option<(&SeatId, &Usage)> {
        match self {
            Self::TurnFinished { turn } | Self::Answered { turn, .. } if !turn.from_user => {
                Some((&turn.seat, &turn.usage))
            }
            Self::TurnFailed { seat, usage, .. } | Self::Summarised { seat, usage, .. } => {
                Some((seat, usage))
            }
            Self::Searched { seat, usage, .. } => Some((seat, usage.as_ref()?)),
            _ => None,
        }
    }

    /// Returns the turn that the event finishes. A judge's turn is excluded, since it is shown only
    /// as a verdict.
    pub fn spoken_turn(&self) -> Option<&Turn> {
        match self {
            Self::TurnFinished { turn } if turn.seat != SeatId::Judge => Some(turn),
            _ => None,
        }
    }

    /// Returns the documents that the event adds to the context.
    pub fn documents(&self) -> &[Document] {
        match self {
            Self::Created { spec } => &spec.context,
            Self::ContextAdded { documents } => documents,
            _ => &[],
        }
    }

    /// Returns the digest and a display name for each stored file or image that the event refers
    /// to.
    pub fn stored_files(&self) -> Vec<(&str, &str)> {
        if let Self::FilesSaved { snapshot, .. } = self {
            return snapshot.files.iter().map(|file| (&*file.digest, &*file.path)).collect();
        }
        if let Self::PageSaved { page } = self
            && !page.digest.is_empty()
        {
            return vec![(&page.digest, &page.url)];
        }
        let images = self.documents().iter().flat_map(|document| &document.images);
        let archive = match self {
            Self::Created { spec } => {
                spec.change.as_ref().and_then(|change| change.archive.as_deref())
            }
            _ => None,
        };
        let archive = archive.map(|digest| (digest, "the repository"));
        images.map(|image| (&*image.digest, &*image.label)).chain(archive).collect()
    }

    /// Returns the ids of the snapshots that the event gives to the seats.
    pub fn snapshots(&self) -> impl Iterator<Item = &str> {
        let repository = match self {
            Self::Created { spec } => spec.change.as_ref().and_then(|it| it.snapshot.as_deref()),
            _ => None,
        };
        let folders = self.documents().iter().filter_map(|document| document.snapshot.as_deref());
        folders.chain(repository)
    }

    /// Returns the text of the event that is indexed for search, excluding its documents.
    pub fn words(&self) -> Option<String> {
        match self {
            Self::Created { spec } => Some(spec.topic.clone()),
            Self::Note { text } | Self::Asked { text, .. } => Some(text.clone()),
            Self::Answered { turn, .. } => Some(turn.text.clone()),
            Self::Continued { follow_up, .. } => follow_up.clone(),
            Self::Verdict { verdict } => {
                let claims = verdict.claims.iter().map(|claim| &*claim.text);
                let points = verdict.points().map(|point| &*point.text);
                Some(points.chain(claims).collect::<Vec<_>>().join("\n\n"))
            }
            other => other.spoken_turn().map(|turn| match &turn.stance {
                None if turn.review.is_some() => turn.marked_text(),
                Some(stance) => format!("{}\n\n{}", turn.text, stance.position),
                None => turn.text.clone(),
            }),
        }
    }

    /// Returns the sentence that a transcript shows between turns for this event, if it shows one.
    pub fn remark(&self, name_of: impl Fn(&SeatId) -> String) -> Option<String> {
        Some(match self {
            Self::TurnFailed { seat, failure, retry_at, .. } => {
                let next = if retry_at.is_some() { "will be asked again" } else { "gave no reply" };
                format!("{} {next}: {failure}", name_of(seat))
            }
            Self::SeatSkipped { seat, round, .. } => {
                format!("Round {round} went on without {}.", name_of(seat))
            }
            Self::Summarised { seat, through_round, .. } => format!(
                "The transcript outgrew {0}'s context. From here {0} reads a summary of {1}.",
                name_of(seat),
                match through_round {
                    1 => "round 1".to_owned(),
                    last => format!("rounds 1 to {last}"),
                },
            ),
            Self::Abridged { seat, bytes } => format!(
                "The turns are too long for {0}'s context. From here {0} reads at most {1} of each.",
                name_of(seat),
                crate::text::size(*bytes as u64),
            ),
            Self::Amended { amendment } if !amendment.seats.is_empty() => {
                let change = |(seat, agent): (_, &Agent)| {
                    format!("{} is now {}.", name_of(seat), agent.label())
                };
                amendment.seats.iter().map(change).collect::<Vec<_>>().join(" ")
            }
            Self::Continued { rounds, follow_up: None, .. } => {
                format!("Continued to round {rounds}.")
            }
            Self::Rebuttal { claims, .. } if claims.is_empty() => {
                "The models get one round to answer each other.".to_owned()
            }
            Self::Rebuttal { claims, .. } => {
                format!("The models get one round on: “{}”", claims.join("” and “"))
            }
            Self::ContextAdded { documents } if !documents.is_empty() => {
                let names: Vec<&str> = documents.iter().map(Document::title).collect();
                format!("Added to the context: {}.", crate::text::headline(&names.join(", "), 300))
            }
            Self::Setup { command, stage, output } => {
                let command = crate::text::headline(command, 100);
                match stage {
                    SetupStage::Started => format!("Preparing the project: {command}"),
                    SetupStage::Passed => return None,
                    SetupStage::Failed => format!(
                        "The project's tests may not run, because “{command}” failed: {}",
                        crate::text::headline(output, usize::MAX)
                    ),
                }
            }
            Self::Proved { finding, .. } => {
                format!("Finding {finding} is proved: its test fails, and passes with a patch.")
            }
            Self::Retested { finding, proof } => {
                let outcome = match proof.state {
                    ProofState::Passes => "now passes",
                    ProofState::Proved | ProofState::StillFails => "still fails",
                    ProofState::Broken | ProofState::NotRun => "no longer runs as it did",
                };
                format!("The test of finding {finding} {outcome}.")
            }
            Self::Dismissed { finding, undo: false, .. } => {
                format!("Finding {finding} was dismissed.")
            }
            Self::Dismissed { finding, .. } => format!("Finding {finding} was restored."),
            Self::Checked { passed: true, .. } => "The check passed.".to_owned(),
            Self::Checked { .. } => "The check did not pass.".to_owned(),
            Self::Forked { parent, turn } => format!("Forked from {parent} after turn {turn}."),
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogEntry {
    /// The event's sequence number, which counts from 1 within the session and has no gaps.
    pub seq: i64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub event: Event,
}
