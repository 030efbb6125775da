//! Exports a review as SARIF 2.1.0, which code hosts display on the lines of a change.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use protocol::{Finding, FindingLocation, FindingStatus, LineEdit, Proof, Severity};
use serde_json::{Value, json};

use super::{ReviewResults, details, proof_blocks, proof_summary, severity_label};

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'/');

impl ReviewResults {
    /// Returns the review as a SARIF document. Only open findings become results, because a code
    /// host shows every result as an alert.
    pub fn sarif(&self) -> String {
        let unfinished = self.unfinished.iter().map(|why| notification("error", why));
        let unread = self.unread.iter().map(|unread| {
            notification("warning", &format!("{} was not read. {}", unread.file, unread.reason))
        });
        let open = self.all_findings().filter(|finding| finding.is_open());
        let run = json!({
            "tool": {"driver": {
                "name": "modelrunner",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Severity::ALL.iter().map(rule).collect::<Value>(),
            }},
            // `executionSuccessful` is true even for an unfinished review, because GitHub otherwise
            // rejects the whole file and its findings.
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": unfinished.chain(unread).collect::<Value>(),
            }],
            "results": open.map(result).collect::<Value>(),
            "properties": {
                "commit": self.commit,
                "uncommitted": self.uncommitted,
                "unfinished": self.unfinished,
            },
        });
        let schema = "https://json.schemastore.org/sarif-2.1.0.json";
        format!("{:#}\n", json!({"$schema": schema, "version": "2.1.0", "runs": [run]}))
    }
}

fn rule(severity: &Severity) -> Value {
    json!({
        "id": format!("review/{severity}"),
        "shortDescription": {"text": format!("A fault of {severity} severity that a model reported")},
        "defaultConfiguration": {"level": level(*severity)},
    })
}

fn result(finding: &Finding) -> Value {
    let caution = if finding.unplaced {
        "Not placed: "
    } else if finding.status != FindingStatus::Confirmed {
        "Unverified: "
    } else {
        ""
    };
    let mut text = format!("{caution}{} ({}).", finding.title, severity_label(finding));
    if finding.removed {
        text += &format!("\n\nThese lines were removed here:\n{}", finding.quote);
    }
    for (label, detail) in details(finding) {
        text += &format!("\n\n{label}: {detail}");
    }
    if let Some(proof) = &finding.proof {
        text += &format!("\n\nProof: {}", proof_summary(proof));
        for block in proof_blocks(proof) {
            text += &format!("\n\n{}:\n{}", block.label, block.text);
        }
    }
    let working = finding.proof.as_deref().filter(|proof| proof.has_working_patch());
    let first = match finding.first_place() {
        FindingLocation { file, .. } if finding.unplaced => {
            FindingLocation { file, ..FindingLocation::default() }
        }
        place => place,
    };
    json!({
        "ruleId": format!("review/{}", finding.severity),
        "level": if caution.is_empty() { level(finding.severity) } else { "note" },
        "message": message(&text),
        "locations": [location(&first)],
        "relatedLocations": finding.places.iter().skip(1).map(location).collect::<Value>(),
        "fixes": working.into_iter().filter(|proof| !proof.edits.is_empty()).map(fix).collect::<Value>(),
        "partialFingerprints": {
            "modelrunnerLines/v1": finding.fingerprint,
            "primaryLocationLineHash": format!("{}:1", finding.fingerprint),
        },
        "baselineState": if finding.new { "new" } else { "unchanged" },
        "properties": {
            "id": finding.id,
            "status": finding.status,
            "severity": finding.severity,
            "foundBy": finding.found_by,
            "proved": finding.is_proved(),
        },
    })
}

fn fix(proof: &Proof) -> Value {
    let replacement = |edit: &LineEdit| {
        let edit = edit.trimmed();
        // A region leaves out its last line break, unless it ends at the start of the next line.
        let region = if edit.old.ends_with('\n') {
            json!({"startLine": edit.line, "startColumn": 1, "endLine": edit.end_line().saturating_add(1), "endColumn": 1})
        } else {
            json!({"startLine": edit.line, "endLine": edit.end_line()})
        };
        json!({"deletedRegion": region, "insertedContent": {"text": edit.new}})
    };
    let change = |edits: &[LineEdit]| {
        let replacements: Value = edits.iter().map(replacement).collect();
        json!({"artifactLocation": artifact(&edits[0].file), "replacements": replacements})
    };
    let changes: Value =
        proof.edits.chunk_by(|one, next| one.file == next.file).map(change).collect();
    json!({"description": message(&proof_summary(proof)), "artifactChanges": changes})
}

fn artifact(file: &str) -> Value {
    let file = if file.is_empty() { "." } else { file.trim_start_matches('/') };
    json!({"uri": utf8_percent_encode(file, ESCAPED_IN_PATH).to_string()})
}

/// Returns the SARIF location of `place`. A code host annotates lines of the new file, so removed
/// lines are reported at the line that took their position.
fn location(place: &FindingLocation) -> Value {
    let region = if place.removed || place.line == 0 {
        json!({"startLine": place.new_line.unwrap_or(1).max(1)})
    } else {
        let end = place.end_line.max(place.line);
        json!({"startLine": place.line, "endLine": end, "snippet": {"text": place.quote}})
    };
    json!({"physicalLocation": {"artifactLocation": artifact(&place.file), "region": region}})
}

fn notification(level: &str, text: &str) -> Value {
    json!({"level": level, "message": message(text)})
}

/// Returns a SARIF message in both plain text and Markdown. In SARIF's plain text, square brackets
/// make links and braces make placeholders, so both are escaped. Some viewers show those escapes
/// literally but prefer the Markdown, which uses character references instead.
fn message(text: &str) -> Value {
    let plain = text.replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}");
    let mut markdown = String::new();
    for character in text.chars() {
        if "\\`*_{}[]<>&#!|~".contains(character) {
            markdown += &format!("&#{};", u32::from(character));
        } else {
            markdown.push(character);
        }
    }
    json!({"text": plain, "markdown": markdown})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    }
}
