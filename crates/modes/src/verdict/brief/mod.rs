//! Parses the judge's Markdown reply, which is called a brief. The reply has been paid for, so none
//! of it is discarded, whatever its shape: text under no known heading becomes part of the answer.

mod choice;
mod echo;
mod layout;
mod winner;

use protocol::{
    Claim, ClaimAgreementLevel, ConfiguredLimits, SeatId, TextWithQuotations, Turn, Verdict, prose,
};
use transcript::Transcript;

use self::layout::{JudgeReplySections, split_points};
use super::{claims, quotes::QuoteVerifier};
use crate::blocks;

/// The verdict that was parsed from one reply of the judge, and the winner that the reply names.
#[derive(Debug, Default)]
pub(super) struct ParsedJudgeReply {
    pub verdict: Verdict,
    pub winner: Option<SeatId>,
}

pub(super) fn read(
    brief: &Turn,
    transcript: &Transcript,
    is_contest: bool,
    limits: &ConfiguredLimits,
) -> ParsedJudgeReply {
    let (text, blocks) = blocks::split(&brief.text, claims::TAGS);
    let (text, option) = choice::extract(&text, &blocks, &transcript.spec.options);
    let layout = JudgeReplySections::of(&text, is_contest);
    let seats: Vec<SeatId> = transcript.speakers().map(|seat| seat.id.clone()).collect();
    let winner = seats.iter().find(|id| Some(id.as_str()) == layout.side).cloned();

    let mut verifier = QuoteVerifier::new(transcript);
    let answer = verifier.verify(&layout.answer());
    let [next_step, mut agreed, mut disputed, changed_minds, would_change, missing_facts] =
        [5, 1, 2, 3, 4, 6].map(|index| {
            split_points(&layout.sections[index])
                .iter()
                .map(|item| verifier.verify(item))
                .collect::<Vec<_>>()
        });
    let (claims, claims_note) = claims::read(&blocks, transcript, &mut verifier, limits.claims);
    // The judge reports agreements and disputes as claims, but scripts also expect to find them in
    // the `agreed` and `disputed` lists.
    if agreed.is_empty() {
        agreed = points_of(
            &claims,
            &seats,
            &[ClaimAgreementLevel::AllBlind, ClaimAgreementLevel::AllAfterReading],
        );
    }
    if disputed.is_empty() {
        disputed = points_of(&claims, &seats, &[ClaimAgreementLevel::Disputed]);
    }
    let verdict = Verdict {
        summary: prose::summary(&answer.text).to_owned(),
        answer,
        option,
        next_step,
        missing_facts,
        claims,
        claims_note,
        agreed,
        disputed,
        changed_minds,
        would_change,
        headings: layout.titles,
        cut: brief.cut,
        partly_checked: verifier.has_exceeded_limit(),
        ..Verdict::default()
    };
    ParsedJudgeReply { verdict, winner }
}

fn points_of(
    claims: &[Claim],
    seats: &[SeatId],
    agreements: &[ClaimAgreementLevel],
) -> Vec<TextWithQuotations> {
    let matching = claims.iter().filter(|claim| agreements.contains(&claim.agreement(seats)));
    matching
        .map(|claim| TextWithQuotations { text: claim.text.clone(), quotes: Vec::new() })
        .collect()
}

/// Returns the answer section of `text`, with its quotations unverified. The `<claim>` and
/// `<stance>` blocks must already have been removed from `text`.
pub(super) fn answer_in(text: &str, transcript: &Transcript, is_contest: bool) -> String {
    let (text, _) = choice::extract(text, &[], &transcript.spec.options);
    JudgeReplySections::of(&text, is_contest).answer()
}

/// Returns the answer and every listed point of a judge's reply, with their quotations unverified.
pub(super) fn points_in(reply: &str, transcript: &Transcript, is_contest: bool) -> Vec<String> {
    let (text, _) = choice::extract(&without_blocks(reply), &[], &transcript.spec.options);
    let layout = JudgeReplySections::of(&text, is_contest);
    let listed = layout.sections[1..].iter().flat_map(|lines| split_points(lines));
    [layout.answer()].into_iter().chain(listed).collect()
}

pub(super) fn without_blocks(text: &str) -> String {
    blocks::split(text, claims::TAGS).0
}

/// Whether the judge's reply gives an answer in words of its own, with or without headings.
pub(super) fn is_readable(text: &str) -> bool {
    let text = without_blocks(text);
    let layout = JudgeReplySections::of(&text, false);
    let mut lines: Vec<&str> = layout.sections[0].iter().map(|line| line.trim()).collect();
    // A line that only names the winner counts as an answer only if the reply has section headings.
    let is_ruling = |line: &str| !layout.has_headings && winner::is_only_winner_line(line);
    lines.retain(|line| !line.starts_with('#') && !is_ruling(line));
    let answer = lines.join("\n");
    answer.contains(char::is_alphanumeric)
        && !echo::is_markup(answer.trim(), layout.has_headings)
        && !echo::is_copy_of_prompt(&answer)
}

#[cfg(test)]
mod tests {
    use super::is_readable;

    #[test]
    fn a_reply_that_answers_is_readable_in_any_shape() {
        for text in [
            "## Answer\nPostgres.\n## Agreed\n- It is mature.",
            "Use Postgres, because both seats found it cheaper to run.",
            "先试点。",
            "42",
            "```markdown\n## Answer\nPostgres.\n```",
            "<verdict>\nUse Postgres.\n</verdict>",
            "Use <b> for bold, `Vec<Turn>` for the log and `</turn>` to close.",
            "The discussion is over. Postgres wins, since it is cheaper to run.",
            "## Answer\nWinner: B",
            "## Answer\n```json\n{\"retries\": 3}\n```",
            "Winner: B, because it is cheaper.",
        ] {
            assert!(is_readable(text), "{text}");
        }
    }

    #[test]
    fn markup_a_copied_prompt_or_an_empty_answer_is_unreadable() {
        let prompt = include_str!("../judge.md");
        for text in [
            "",
            "...",
            "# Verdict on the database",
            "## Answer\n\n## Agreed\n- It is mature.",
            "**WINNER: A**",
            "<claim>",
            "## Answer\n</claim>",
            "<claim>the ferry is cheaper",
            "<agree>Postgres</agree> <turn>1</turn>…",
            "Postgres <turn>1</turn>",
            "Here it is.\n<turn number=\"1\" seat=\"A\">\nUse Postgres.",
            "## Answer\n<topic>Which database?</topic>",
            "```json\n{\"agree\": \"Postgres\"}\n```",
            "The discussion is over. Write the verdict.",
            prompt,
            include_str!("../../prompts/quoting.md"),
        ] {
            assert!(!is_readable(text), "{text}");
        }
    }
}
