//! Reading the judge's Markdown. It has been paid for, so whatever shape it has, none of it is
//! thrown away: text under no known heading is part of the answer.

mod choice;
mod echo;
mod layout;
mod winner;

use protocol::{Agreement, Claim, Limits, QuotedText, SeatId, Turn, Verdict, prose};
use transcript::Transcript;

use self::layout::{Layout, items};
use super::{claims, quotes::Checker};
use crate::blocks;

#[derive(Debug, Default)]
pub(super) struct Reading {
    pub verdict: Verdict,
    pub winner: Option<SeatId>,
}

pub(super) fn read(
    brief: &Turn,
    transcript: &Transcript,
    is_contest: bool,
    limits: &Limits,
) -> Reading {
    let (text, blocks) = blocks::split(&brief.text, claims::TAGS);
    let (text, option) = choice::take(&text, &blocks, &transcript.spec.options);
    let layout = Layout::of(&text, is_contest);
    let seats: Vec<SeatId> = transcript.speakers().map(|seat| seat.id.clone()).collect();
    let winner = seats.iter().find(|id| Some(id.as_str()) == layout.side).cloned();

    let mut checker = Checker::new(transcript);
    let answer = checker.check(&layout.answer());
    let [next_step, mut agreed, mut disputed, changed_minds, would_change, missing_facts] =
        [5, 1, 2, 3, 4, 6].map(|index| {
            items(&layout.sections[index])
                .iter()
                .map(|item| checker.check(item))
                .collect::<Vec<_>>()
        });
    let (claims, claims_note) = claims::read(&blocks, transcript, &mut checker, limits.claims);
    // The judge reports these as claims, and scripts find them in both places.
    if agreed.is_empty() {
        agreed = points_of(&claims, &seats, &[Agreement::AllBlind, Agreement::AllAfterReading]);
    }
    if disputed.is_empty() {
        disputed = points_of(&claims, &seats, &[Agreement::Disputed]);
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
        partly_checked: checker.has_left_some_out(),
        ..Verdict::default()
    };
    Reading { verdict, winner }
}

fn points_of(claims: &[Claim], seats: &[SeatId], wanted: &[Agreement]) -> Vec<QuotedText> {
    let matching = claims.iter().filter(|claim| wanted.contains(&claim.agreement(seats)));
    matching.map(|claim| QuotedText { text: claim.text.clone(), quotes: Vec::new() }).collect()
}

/// The answer in `text`, which has no blocks, before its quotations are checked.
pub(super) fn answer_in(text: &str, transcript: &Transcript, is_contest: bool) -> String {
    let (text, _) = choice::take(text, &[], &transcript.spec.options);
    Layout::of(&text, is_contest).answer()
}

/// The answer and every listed point of a judge's reply, before their quotations are checked.
pub(super) fn points_in(reply: &str, transcript: &Transcript, is_contest: bool) -> Vec<String> {
    let (text, _) = choice::take(&without_blocks(reply), &[], &transcript.spec.options);
    let layout = Layout::of(&text, is_contest);
    let listed = layout.sections[1..].iter().flat_map(|lines| items(lines));
    [layout.answer()].into_iter().chain(listed).collect()
}

pub(super) fn without_blocks(text: &str) -> String {
    blocks::split(text, claims::TAGS).0
}

/// Whether the judge's reply gives an answer in words of its own, with or without headings.
pub(super) fn is_readable(text: &str) -> bool {
    let text = without_blocks(text);
    let layout = Layout::of(&text, false);
    let mut lines: Vec<&str> = layout.sections[0].iter().map(|line| line.trim()).collect();
    // A line that names the winner is an answer only where the judge gave it as one.
    let is_ruling = |line: &str| !layout.has_headings && winner::is_only_ruling(line);
    lines.retain(|line| !line.starts_with('#') && !is_ruling(line));
    let answer = lines.join("\n");
    answer.contains(char::is_alphanumeric)
        && !echo::is_markup(answer.trim(), layout.has_headings)
        && !echo::is_prompt(&answer)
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
    fn markup_an_echo_or_an_empty_answer_is_not() {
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
