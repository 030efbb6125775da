//! Parses the `<finding>` and `<check>` blocks in a seat's reply.

use std::sync::LazyLock;

use protocol::{
    CheckResult, Finding, ParsedReviewReply, SeatCheckOfFinding, Severity, Turn,
    text::{abridge, count, headline},
};
use regex::Regex;
use serde_json::Value;
use tags::blocks::{self, ReplyBlockTag, TaggedBlock};

use crate::{
    BorrowedReviewTranscript, FindOrCheckStep, FindingLedger,
    code::{FileReader, SearchableReviewCode},
    ledger,
};

const FINDING: ReplyBlockTag = ReplyBlockTag { name: "finding", is_single: false };
const CHECK: ReplyBlockTag = ReplyBlockTag { name: "check", is_single: false };
pub const TAGS: &[ReplyBlockTag] = &[FINDING, CHECK];
const MAX_TITLE_CHARS: usize = 200;
const MAX_TEXT_BYTES: usize = 4_000;
/// The maximum number of blocks read from one reply. It is several times `limits.findings`, and
/// stops a model that is stuck in a loop from causing unbounded work.
const MAX_BLOCKS: usize = 1_000;
/// This title and the next two constants are placeholders from the prompts' examples, which small
/// models copy.
const EXAMPLE_TITLE: &str = "the fault, in one line";
const EXAMPLE_EVIDENCE: &str = "what you ran or read, and what it showed";
const EXAMPLE_SEVERITY: &str = "high, medium or low";
const SEVERITY_WORDS: [(Severity, &str); 3] = [
    (Severity::High, "high critical blocker major severe error p0 p1 hoch haute alta"),
    (Severity::Medium, "medium moderate normal warning p2 mittel moyenne media"),
    (Severity::Low, "low minor nit info trivial note p3 niedrig gering faible baja"),
];

/// Matches a field of a finding's JSON, to detect a finding that was written outside its tags.
static STRAY_FINDING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"["“]severity["”]\s*:"#).expect("the pattern is valid"));
static COULD_NOT_READ: LazyLock<Regex> = LazyLock::new(|| {
    let unable = r"(?:could ?n[o'’]t|can ?not|can['’]t|unable to|not able to)";
    Regex::new(&format!(
        r"(?i){unable} (?:read|see|open|access|review) \w+ (?:change|diff|patch)\b"
    ))
    .expect("the pattern is valid")
});

/// Returns `turn` with its `<finding>` and `<check>` blocks parsed and removed from its text, and
/// with each finding's quoted lines located in the code.
pub fn read(session: &BorrowedReviewTranscript, turn: Turn, files: FileReader) -> Turn {
    let (text, blocks) = blocks::split(&turn.text, TAGS);
    let turn = Turn { text: text.trim().to_owned(), ..turn };
    let review = match FindOrCheckStep::of_round(turn.round) {
        FindOrCheckStep::Find { part } => {
            let code = SearchableReviewCode::new(session.change, files)
                .with_context(&session.spec.context);
            parse_findings(&code, &turn, part, &json_values(&blocks, FINDING))
        }
        FindOrCheckStep::Check { part } => {
            parse_checks(session, &turn, part, &json_values(&blocks, CHECK))
        }
    };
    Turn { review: Some(Box::new(review)), ..turn }
}

/// Returns the JSON values in the blocks that have `tag`, with `None` for a block that cannot be
/// parsed. An empty list is treated as `null`, which means that there is nothing to report.
fn json_values(blocks: &[TaggedBlock], tag: ReplyBlockTag) -> Vec<Option<Value>> {
    let each = |block: &TaggedBlock| match block.json() {
        Some(Value::Array(several)) if several.is_empty() => vec![Some(Value::Null)],
        Some(Value::Array(several)) => several.into_iter().map(Some).collect(),
        one => vec![one],
    };
    blocks.iter().filter(|block| block.tag == tag).flat_map(each).collect()
}

fn parse_findings(
    code: &SearchableReviewCode,
    turn: &Turn,
    part: u32,
    values: &[Option<Value>],
) -> ParsedReviewReply {
    let mut read = ParsedReviewReply::default();
    let mut unparsed = values.len().saturating_sub(MAX_BLOCKS);
    for value in values.iter().take(MAX_BLOCKS).filter(|value| **value != Some(Value::Null)) {
        let Some(finding) = value.as_ref().and_then(finding) else {
            unparsed += 1;
            continue;
        };
        let mut finding = Finding { found_by: vec![turn.seat.clone()], part, ..finding };
        match code.locate(&finding.file, finding.line, &finding.quote) {
            Ok(found) => {
                ledger::set_places(&mut finding, vec![found.place]);
                let part = found.part.unwrap_or(part);
                read.findings.push(Finding { part, excerpt: found.excerpt, ..finding });
            }
            Err(why) => {
                read.set_aside.push(Finding {
                    unplaced: true,
                    evidence: why.to_owned(),
                    ..finding
                });
            }
        }
    }

    let has_none = read.findings.is_empty() && read.set_aside.is_empty();
    read.problem = if turn.cut.is_some() {
        Some("was cut short".to_owned())
    } else if values.is_empty() {
        Some("has no findings that could be read, and does not say that there are none".to_owned())
    } else if unparsed > 0 {
        Some(format!("has {} that could not be read", count(unparsed as u64, "finding")))
    } else if STRAY_FINDING.is_match(&turn.text) && turn.text.contains("title") {
        Some("has a finding outside its tags".to_owned())
    } else if has_none && COULD_NOT_READ.is_match(&turn.text) {
        Some("says that the change could not be read".to_owned())
    } else {
        None
    };
    read
}

fn finding(json: &Value) -> Option<Finding> {
    let why = abridged_field(json, &["why", "description", "reason"]);
    let title = Some(abridged_field(json, &["title"])).filter(|title| !title.is_empty());
    let title = title.unwrap_or_else(|| why.clone());
    let written = abridged_field(json, &["severity", "priority"]);
    let severity = parse_severity(&written);
    let unreadable =
        format!("“{}” could not be read, so it counts as high.", headline(&written, 40));
    (!title.is_empty() && title != EXAMPLE_TITLE).then(|| Finding {
        file: abridge(&abridged_field(json, &["file", "path"]), 1_000)
            .replace(char::is_control, " "),
        line: first_number(&json["line"]).unwrap_or(0),
        quote: full_field(json, &["quote", "code"]),
        severity: severity.unwrap_or(Severity::High),
        severity_reason: if severity.is_none() { unreadable } else { String::new() },
        title: headline(title.trim_end_matches('.'), MAX_TITLE_CHARS),
        why,
        fix: abridged_field(json, &["fix", "suggestion"]),
        new: true,
        ..Finding::default()
    })
}

/// Returns the highest severity that `written` names, as in `🔴 High` or `medium-high`.
fn parse_severity(written: &str) -> Option<Severity> {
    let written = written.to_lowercase();
    let words: Vec<&str> = written.split(|c: char| !c.is_alphanumeric()).collect();
    let named = SEVERITY_WORDS.iter().find(|(_, all)| all.split(' ').any(|it| words.contains(&it)));
    named.map(|(severity, _)| *severity)
}

/// Parses a checker's results. A check is ignored if its finding was not assigned to the seat, or
/// if the seat gave that finding conflicting results.
fn parse_checks(
    session: &BorrowedReviewTranscript,
    turn: &Turn,
    part: u32,
    values: &[Option<Value>],
) -> ParsedReviewReply {
    let written: Vec<SeatCheckOfFinding> =
        values.iter().flatten().take(MAX_BLOCKS).filter_map(check).collect();
    let ledger = FindingLedger::of(session);
    let checks = ledger.awaiting(&turn.seat, part).filter_map(|finding| {
        let mut own = written.iter().filter(|check| check.finding == finding.id);
        own.next().filter(|first| own.all(|other| other.result == first.result)).cloned()
    });
    let checks: Vec<SeatCheckOfFinding> = checks.collect();
    let is_needed = ledger.awaiting(&turn.seat, part).next().is_some();
    let problem = (is_needed && checks.is_empty()).then_some("has no checks that could be read");
    ParsedReviewReply {
        checks,
        problem: problem.map(str::to_owned),
        ..ParsedReviewReply::default()
    }
}

fn check(json: &Value) -> Option<SeatCheckOfFinding> {
    let mut result = abridged_field(json, &["result", "status"]).parse().ok()?;
    let mut evidence = abridged_field(json, &["evidence"]);
    if result != CheckResult::Duplicate && (evidence.is_empty() || evidence == EXAMPLE_EVIDENCE) {
        evidence = format!("Its checker called it {result}, and gave no evidence.");
        result = CheckResult::Unverified;
    }
    let severity_reason = abridged_field(json, &["severity_reason"]);
    let written = abridged_field(json, &["severity"]);
    let has_severity = !severity_reason.is_empty() && written != EXAMPLE_SEVERITY;
    Some(SeatCheckOfFinding {
        finding: ["finding", "number", "candidate", "id"]
            .iter()
            .find_map(|key| first_number(&json[key]))?,
        result,
        of: first_number(&json["of"]),
        evidence,
        severity: parse_severity(&written).filter(|_| has_severity),
        severity_reason,
        pre_existing: json["caused_by_change"] == false,
    })
}

fn abridged_field(json: &Value, keys: &[&str]) -> String {
    abridge(full_field(json, keys).trim(), MAX_TEXT_BYTES)
}

/// Returns the text under the first of `keys` that is present. A list of strings is joined as
/// lines.
fn full_field(json: &Value, keys: &[&str]) -> String {
    match keys.iter().find_map(|key| json.get(key)) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(lines)) => {
            lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

/// Returns the first number in a value such as `12`, `"12"`, `"L12-14"` or `[12, 14]`.
fn first_number(json: &Value) -> Option<u32> {
    let written = json.to_string();
    written.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}
