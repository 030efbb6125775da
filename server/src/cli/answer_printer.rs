//! Prints an `ask` session at a terminal: one progress line for each model, and then the formatted
//! answer as it is written.

use markdown::terminal::{StyledLine, TerminalTextStyle, render};
use protocol::{
    Event, LogEntry, Pause, SeatId, SessionState, Turn,
    prose::CodeBlockTracker,
    text::{count, duration, headline},
};
use transcript::{FinalAnswer, PartialReplies, SeatActivity, Transcript, UnfinishedTurn};

use super::{screen::RedrawableScreen, terminal::TerminalOutput};
use crate::streamed::{AnswerTextSentSoFar, REPLACED_NOTICE, TextToAppendOrReplace};

pub struct AnswerPrinter<'a> {
    terminal: &'a TerminalOutput,
    screen: RedrawableScreen<'a>,
    /// The paragraphs of the answer that have been printed permanently and will not be redrawn.
    streamed: AnswerTextSentSoFar,
}

impl<'a> AnswerPrinter<'a> {
    pub fn new(terminal: &'a TerminalOutput) -> Self {
        Self {
            terminal,
            screen: RedrawableScreen::new(terminal),
            streamed: AnswerTextSentSoFar::default(),
        }
    }

    /// Prints one log entry, which must already have been applied to `transcript`.
    pub fn print(&mut self, LogEntry { seq, event, .. }: &LogEntry, transcript: &Transcript) {
        match event {
            Event::TurnFinished { turn } if turn.seat != SeatId::Judge => {
                let line = finished_line(turn, transcript).truncated(self.terminal.size().0 - 1);
                self.screen.print(&[line]);
            }
            // This verdict is skipped, because a rebuttal is about to replace it.
            Event::Verdict { .. }
                if matches!(modes::next(transcript), modes::NextStep::Record(_)) => {}
            Event::Verdict { verdict } => self.finish(&transcript.answer_from(*seq, verdict)),
            Event::State {
                state:
                    state @ (SessionState::Queued
                    | SessionState::Waiting { .. }
                    | SessionState::Paused { reason: Pause::Asked }),
            } => self.remark(&state.explain()),
            Event::Note { text } => self.remark(&format!("Note: {text}")),
            other => {
                if let Some(remark) = transcript.remark(other) {
                    self.remark(&remark);
                }
            }
        }
    }

    /// Redraws the progress of the running turns or, once the judge is writing, the answer so far.
    pub fn refresh(&mut self, transcript: &Transcript, partial_replies: &PartialReplies) {
        let Some(partial) = partial_replies.answer_so_far(&transcript.open) else {
            let lines: Vec<StyledLine> = transcript
                .open
                .iter()
                .map(|open| open_line(open, transcript, partial_replies))
                .collect();
            return self.screen.redraw(&lines);
        };
        let addition = self.streamed.advance(&partial[..complete_blocks_len(partial)]);
        self.add(addition);
        let mut lines = vec![StyledLine::default()];
        lines.extend(render(
            self.streamed.rest_of(partial).unwrap_or_default(),
            self.terminal.text_width(),
        ));
        self.screen.redraw(&lines);
    }

    pub fn clear(&mut self) {
        self.screen.clear();
    }

    fn finish(&mut self, answer: &FinalAnswer) {
        let addition = std::mem::take(&mut self.streamed).finish(&answer.text);
        self.add(addition);
        self.add(TextToAppendOrReplace { replaces: false, text: &answer.markdown_after_text() });
    }

    fn add(&mut self, TextToAppendOrReplace { replaces, text }: TextToAppendOrReplace) {
        if replaces {
            self.screen.print(&[
                StyledLine::default(),
                StyledLine::new(TerminalTextStyle::Bold, REPLACED_NOTICE),
            ]);
        }
        if !text.trim().is_empty() {
            self.screen.print(&[StyledLine::default()]);
            self.screen.print(&render(text, self.terminal.text_width()));
        }
    }

    fn remark(&mut self, text: &str) {
        self.screen.print(&[StyledLine::new(TerminalTextStyle::Faint, text)]);
    }
}

/// Returns the length in bytes of the leading blocks of `markdown` that are complete, meaning that
/// later text cannot extend them.
fn complete_blocks_len(markdown: &str) -> usize {
    let mut code = CodeBlockTracker::default();
    let mut complete = 0;
    let mut offset = 0;
    let mut follows_gap = false;
    for line in markdown.split_inclusive('\n') {
        if follows_gap && !line.starts_with(char::is_whitespace) {
            complete = offset;
        }
        follows_gap = !code.contains(line) && line.trim().is_empty();
        offset += line.len();
    }
    complete
}

fn progress_line(sign: &str, seat: &SeatId, transcript: &Transcript, status: &str) -> StyledLine {
    let mut line = StyledLine::new(TerminalTextStyle::Plain, &format!("{sign} "));
    line.push(TerminalTextStyle::Bold, &headline(&transcript.model_names().with_role(seat), 60));
    line.push(TerminalTextStyle::Faint, &format!("  {}", headline(status, 300)));
    line
}

fn open_line(
    open: &UnfinishedTurn,
    transcript: &Transcript,
    partial_replies: &PartialReplies,
) -> StyledLine {
    let status = match partial_replies.get(open.attempt) {
        _ if open.seat == SeatId::Judge => "comparing the replies".to_owned(),
        Some(partial) if partial.doing == SeatActivity::Writing => {
            format!("writing, {}", count(partial.text.split_whitespace().count() as u64, "word"))
        }
        Some(partial) => partial.doing.explain().to_owned(),
        None => SeatActivity::Thinking.explain().to_owned(),
    };
    progress_line("·", &open.seat, transcript, &status)
}

fn finished_line(turn: &Turn, transcript: &Transcript) -> StyledLine {
    let mut status = duration(turn.usage.millis);
    if let Some(stance) = &turn.stance {
        status.push_str(&format!(" · {}", stance.position));
    }
    progress_line("✓", &turn.seat, transcript, &status)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_is_complete_once_the_next_one_has_begun() {
        for (text, complete) in [
            ("One.\n\nTwo", "One.\n\n"),
            ("One.\n\n", ""),
            ("1. One\n\n   more", ""),
            ("One.\n\n```\na\n\nb", "One.\n\n"),
        ] {
            assert_eq!(&text[..super::complete_blocks_len(text)], complete);
        }
    }
}
