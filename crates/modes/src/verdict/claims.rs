//! Parses the judge's `<claim>` blocks, and verifies each quotation against the cited seat's own
//! turns.

use protocol::{
    Claim, ClaimEvidence, ClaimSide, Turn,
    text::{count, headline},
};
use serde_json::Value;
use transcript::Transcript;

use super::quotes::{QuoteVerifier, had_read};
use crate::{
    blocks::{ReplyBlockTag, TaggedBlock},
    stance,
};

/// The tagged blocks that are removed from a judge's reply. `<stance>`, in which a seat states its
/// position, is included because a judge may copy it from the seats.
pub(crate) const TAGS: &[ReplyBlockTag] = &[
    ReplyBlockTag { name: "claim", is_single: false },
    ReplyBlockTag { name: "stance", is_single: false },
];
const MAX_TEXT_CHARS: usize = 400;
const MAX_QUOTE_CHARS: usize = 1_000;
const MAX_REASON_CHARS: usize = 2_000;
/// The maximum number of quotations for a claim, and likewise against it, is this number times the
/// number of seats.
const MAX_EVIDENCE_PER_SEAT: usize = 2;
/// The placeholder text in the prompt's example, which small models copy.
const EXAMPLE_TEXT: &str = "the claim, in one short sentence";

/// The JSON field names under which judges list the seats that hold a claim and those that dispute
/// it. The prompt asks for the first name in each list.
const SIDE_NAMES: [(ClaimSide, [&str; 8]); 2] = [
    (
        ClaimSide::Holds,
        ["holds", "held_by", "holders", "agrees", "agree", "supports", "supported_by", "for"],
    ),
    (
        ClaimSide::Disputes,
        [
            "disputes",
            "disputed_by",
            "disputed",
            "disagrees",
            "disagree",
            "opposes",
            "opposed_by",
            "against",
        ],
    ),
];

/// Parses the judge's `<claim>` blocks. Returns at most `max_claims` claims, and a message about
/// any that could not be used.
pub(super) fn read(
    blocks: &[TaggedBlock],
    transcript: &Transcript,
    verifier: &mut QuoteVerifier,
    max_claims: usize,
) -> (Vec<Claim>, Option<String>) {
    let blocks = blocks.iter().filter(|block| block.tag == TAGS[0]);
    let mut written = blocks.flat_map(|block| match block.json() {
        Some(Value::Array(several)) => several,
        one => vec![one.unwrap_or_default()],
    });
    let mut claims: Vec<Claim> = Vec::new();
    let mut unreadable = 0;
    let mut partly_read = 0;
    for json in written.by_ref().take(max_claims) {
        match parse_claim(&json, transcript, verifier) {
            Some(claim) if claims.contains(&claim) => {}
            Some(claim) => {
                if has_unknown_side(&json) {
                    partly_read += 1;
                }
                claims.push(claim);
            }
            None => unreadable += 1,
        }
    }

    if claims.is_empty() {
        let note = "The judge wrote no claims that could be read, so there is no table of who \
                    agrees with what. Read the models' own replies.";
        return (claims, Some(note.to_owned()));
    }
    let mut notes = Vec::new();
    if written.next().is_some() {
        notes
            .push(format!("Only the judge's first {max_claims} claims are shown (limits.claims)."));
    }
    if unreadable > 0 {
        notes.push(format!(
            "{} that the judge wrote could not be read.",
            count(unreadable, "claim")
        ));
    }
    if partly_read > 0 {
        let claims = count(partly_read, "claim");
        notes
            .push(format!("Part of {claims} could not be read, so a disagreement may be missing."));
    }
    (claims, (!notes.is_empty()).then(|| notes.join(" ")))
}

fn side_named(field: &str) -> Option<ClaimSide> {
    let field = field.replace([' ', '-'], "_");
    let is_named =
        |names: &[&str]| names.iter().any(|name| *name == field || name.replace('_', "") == field);
    SIDE_NAMES.iter().find(|(_, names)| is_named(names)).map(|(stand, _)| *stand)
}

/// Whether the claim's JSON has a list or object under a key other than `holds`, `disputes` and
/// their synonyms, in which case some of the judge's evidence may not have been read.
fn has_unknown_side(json: &Value) -> bool {
    let is_filled = |value: &Value| {
        value.as_array().is_some_and(|list| !list.is_empty())
            || value.as_object().is_some_and(|fields| !fields.is_empty())
    };
    let mut fields = json.as_object().into_iter().flatten();
    fields.any(|(name, value)| is_filled(value) && side_named(name).is_none())
}

fn parse_claim(
    json: &Value,
    transcript: &Transcript,
    verifier: &mut QuoteVerifier,
) -> Option<Claim> {
    let text = headline(json.get("text").or(json.get("claim"))?.as_str()?, MAX_TEXT_CHARS);
    if text.is_empty() || text == EXAMPLE_TEXT {
        return None;
    }
    let max_per_side = MAX_EVIDENCE_PER_SEAT * transcript.spec.seats.len();
    let mut cells = Vec::new();
    for side in [ClaimSide::Holds, ClaimSide::Disputes] {
        let lists = json.as_object()?.iter().filter(|(name, _)| side_named(name) == Some(side));
        let cited = lists.flat_map(|(_, list)| match list {
            Value::Array(several) => &several[..],
            Value::Null | Value::Bool(_) => &[],
            one => std::slice::from_ref(one),
        });
        cells.extend(
            cited.take(max_per_side).map(|cited| parse_evidence(cited, side, transcript, verifier)),
        );
    }

    let mut sentence = |field: &str| {
        let text = json[field].as_str().filter(|text| !text.trim().is_empty())?;
        Some(verifier.verify_inline(&headline(text, MAX_REASON_CHARS)))
    };
    Some(Claim {
        holds_because: sentence("holds_because"),
        disputes_because: sentence("disputes_because"),
        resolution: sentence("resolution"),
        text: verifier.verify_inline(&text),
        decisive: stance::parse_bool(&json["decisive"]).unwrap_or(false),
        cells,
    })
}

fn parse_evidence(
    cited: &Value,
    stand: ClaimSide,
    transcript: &Transcript,
    verifier: &QuoteVerifier,
) -> ClaimEvidence {
    let number = cited.get("turn").unwrap_or(cited).to_string();
    let number = number.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
    let numbered = |number| transcript.turns().find(|turn| Some(turn.number) == number);
    let words = ["quote", "words", "text"].iter().find_map(|field| cited[*field].as_str());
    let quote = headline(words.unwrap_or_default(), MAX_QUOTE_CHARS);
    let verified =
        numbered(number).map(|turn| verifier.verify_for_turn(turn, &quote)).filter(|it| it.found);
    let found_in = verified.as_ref().and_then(|verified| numbered(verified.turn));
    let (sentence, passage) = verified.map(|it| (it.sentence, it.passage)).unwrap_or_default();
    ClaimEvidence {
        seat: numbered(number).map(|turn| turn.seat.clone()),
        stand,
        turn: found_in.map(|turn| turn.number).or(number),
        quote,
        found: found_in.is_some(),
        blind: found_in.is_some_and(|turn| is_blind(turn, transcript)),
        sentence,
        passage,
    }
}

/// Whether `turn` was written before its seat had been sent any other seat's turn.
fn is_blind(turn: &Turn, transcript: &Transcript) -> bool {
    !transcript.turns().any(|other| other.seat != turn.seat && had_read(transcript, turn, other))
}
