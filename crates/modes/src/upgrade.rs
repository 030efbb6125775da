//! Converting a log that an earlier release wrote to the current shape.
//!
//! This runs once for each stored session, and on each import, so no other code has to know the
//! earlier shapes. A log that already has the current shape is left as it is.

use std::sync::Arc;

use protocol::{
    Event, Finding, LogEntry, SessionId, SessionSpec, TextWithQuotations, Verdict, prose,
};
use transcript::Transcript;

use crate::{
    fold,
    verdict::{place_remaining_quotes, restore_quoted_words},
};

/// A sweep runs one task on several models with a skill (a folder of instructions). In logs up to
/// schema version 6, only these words show where a topic's task ends and its skill begins.
const SKILL_START: &str = "\n\nDo this with the skill below. Its files are in the folder";

/// Converts `log` in place. A log that does not begin with a `created` event is not changed.
pub fn upgrade_log(id: &SessionId, log: &mut [LogEntry]) {
    let Some((first, rest)) = log.split_first_mut() else { return };
    let Event::Created { spec } = &mut first.event else { return };
    upgrade_spec(spec);
    let Some(mut transcript) = fold(id.clone(), [first.clone()]) else { return };

    for entry in rest {
        match &mut entry.event {
            Event::Verdict { verdict } => upgrade_verdict(verdict, &transcript),
            Event::Answered { turn, quotes } => {
                let mut reply =
                    TextWithQuotations { text: turn.text.clone(), quotes: quotes.clone() };
                place_remaining_quotes(&mut reply);
                turn.text = reply.text;
                *quotes = reply.quotes;
            }
            Event::TurnFinished { turn } => {
                if let Some(blocks) = &mut turn.review {
                    add_locations(&mut blocks.findings);
                    add_locations(&mut blocks.set_aside);
                }
            }
            Event::Pooled { findings, .. } => add_locations(findings),
            _ => {}
        }
        transcript.apply(entry.clone());
    }
}

fn upgrade_spec(spec: &mut SessionSpec) {
    if spec.task_bytes.is_none() {
        spec.task_bytes = spec.topic.find(SKILL_START);
    }
    if let Some(change) = &mut spec.change {
        add_locations(&mut Arc::make_mut(change).earlier);
    }
}

/// Upgrades a verdict from a log up to schema version 11, in which it has no summary, its
/// quotations are cut out of their sentences, and its question may be missing. `transcript` is the
/// session just before the verdict.
fn upgrade_verdict(verdict: &mut Verdict, transcript: &Transcript) {
    restore_quoted_words(verdict, transcript);
    if verdict.question.is_empty() {
        verdict.question = transcript.question().to_owned();
    }
    if verdict.summary.is_empty() {
        verdict.summary = prose::summary(&verdict.answer.text).to_owned();
    }
    for point in verdict.points_mut() {
        place_remaining_quotes(point);
    }
}

/// Fills in each finding's list of locations. In logs up to schema version 11, a finding has no
/// such list, and stores its one location in its own fields.
fn add_locations(findings: &mut [Finding]) {
    for finding in findings {
        if finding.places.is_empty() && !finding.unplaced {
            finding.places.push(finding.first_place());
        }
    }
}
