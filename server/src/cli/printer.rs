//! Prints a session's updates as text. When several seats speak at once, one reply is streamed and
//! the others are printed whole after it.

use protocol::{
    Event, LogEntry, ReplyChunk, SeatId, SessionId, SessionState, SessionStreamMessage, ToolKind,
    ToolUse, Turn,
    mode::SpeakingOrder,
    text::{count, headline},
};
use transcript::{ClaimsVerbosity, PartialReplies, Transcript, votes_markdown};

use super::{CommandContext, answer_printer::AnswerPrinter, terminal::TextStyle};

pub struct SessionPrinter<'a> {
    context: &'a CommandContext,
    id: SessionId,
    transcript: Option<Transcript>,
    partial_replies: PartialReplies,
    /// The sequence number of the last event that an earlier command has shown. Events up to it are
    /// not printed again.
    already_shown_seq: i64,
    streaming: Option<TurnBeingPrinted>,
    /// The log entries that arrived while a reply was streaming. They are printed when that reply
    /// ends.
    deferred: Vec<LogEntry>,
    /// Whether the last text that was printed did not end with a newline.
    mid_line: bool,
    /// The printer to use if only progress and the answer are shown. When it is set, it does all of
    /// the printing.
    answer_printer: Option<AnswerPrinter<'a>>,
}

/// The turn whose reply is being streamed to stdout, with the text printed so far.
struct TurnBeingPrinted {
    attempt: i64,
    number: u32,
    seat: SeatId,
    printed: String,
}

impl<'a> SessionPrinter<'a> {
    pub fn new(id: SessionId, already_shown_seq: i64, context: &'a CommandContext) -> Self {
        Self {
            context,
            id,
            transcript: None,
            partial_replies: PartialReplies::default(),
            already_shown_seq,
            streaming: None,
            deferred: Vec::new(),
            mid_line: false,
            answer_printer: None,
        }
    }

    /// Prints a session that is already stored.
    pub fn print_stored(transcript: Transcript, context: &'a CommandContext) {
        let entries = transcript.entries.clone();
        let mut printer = Self::new(transcript.id.clone(), 0, context);
        printer.transcript = Some(transcript);
        for entry in &entries {
            printer.print(entry);
        }
        printer.print_votes_if_unjudged();
        if let Some(transcript) = &printer.transcript {
            super::review::print_report(transcript, context);
        }
    }

    pub fn transcript(&self) -> Option<&Transcript> {
        self.transcript.as_ref()
    }

    pub fn handle_update(&mut self, update: &SessionStreamMessage) {
        if let (Some(printer), Some(transcript)) = (&mut self.answer_printer, &mut self.transcript)
        {
            match update {
                SessionStreamMessage::Delta(delta) => self.partial_replies.apply(delta),
                SessionStreamMessage::Event(entry) => {
                    transcript.apply(entry.clone());
                    self.partial_replies.retain_open(&transcript.open);
                    if entry.seq > self.already_shown_seq {
                        printer.print(entry, transcript);
                    }
                }
            }
            if transcript.seq > self.already_shown_seq {
                printer.refresh(transcript, &self.partial_replies);
            }
            return;
        }
        match update {
            SessionStreamMessage::Event(entry) => self.handle_entry(entry),
            SessionStreamMessage::Delta(delta) => {
                self.partial_replies.apply(delta);
                let is_streaming = self
                    .streaming
                    .as_ref()
                    .is_some_and(|streaming| streaming.attempt == delta.attempt);
                match &delta.piece {
                    ReplyChunk::Withdraw if is_streaming => {
                        self.withdraw_stream("the model is starting again")
                    }
                    ReplyChunk::Aside if is_streaming => self.end_remark(),
                    ReplyChunk::Step { step } if self.streaming.is_none() || is_streaming => {
                        self.print_live_step(delta.attempt, step)
                    }
                    _ => {}
                }
            }
        }
        self.stream();
    }

    fn handle_entry(&mut self, entry: &LogEntry) {
        let Some(transcript) = &mut self.transcript else {
            self.transcript = modes::fold(self.id.clone(), [entry.clone()]);
            let terminal = &self.context.terminal;
            let is_ask = |it: &Transcript| it.mode.has_fixed_rounds && it.spec.judge().is_some();
            let prints_text = !(self.context.json || terminal.is_quiet());
            if prints_text && terminal.hides_turns() && self.transcript.as_ref().is_some_and(is_ask)
            {
                self.answer_printer = Some(AnswerPrinter::new(terminal));
            }
            return;
        };
        transcript.apply(entry.clone());

        self.partial_replies.retain_open(&transcript.open);
        let is_open = |streaming: &TurnBeingPrinted| {
            transcript.open.iter().any(|open| open.attempt == streaming.attempt)
        };
        let stream_ended = self.streaming.as_ref().is_some_and(|streaming| !is_open(streaming));
        match &entry.event {
            _ if entry.seq <= self.already_shown_seq => {}
            Event::TurnFinished { .. } if stream_ended => self.print(entry),
            _ => {
                if stream_ended {
                    self.withdraw_stream("this turn did not finish");
                }
                self.deferred.push(entry.clone());
            }
        }
        if self.streaming.is_none() || self.is_answer_only() {
            for deferred in std::mem::take(&mut self.deferred) {
                self.print(&deferred);
            }
        }
    }

    /// Returns whether the session is a review, which prints only its report to stdout and shows
    /// its turns as progress on stderr.
    fn shows_only_result(&self) -> bool {
        self.transcript.as_ref().is_some_and(|transcript| transcript.as_review().is_some())
    }

    /// Returns whether the session is a single prompt, which prints nothing but the reply to
    /// stdout.
    fn is_answer_only(&self) -> bool {
        self.transcript.as_ref().is_some_and(|transcript| !transcript.mode.has_rounds())
    }

    /// Prints the new text of the reply that is streaming. If none is, this picks one to stream.
    fn stream(&mut self) {
        let Some(transcript) =
            self.transcript.as_ref().filter(|_| !self.context.terminal.is_quiet())
        else {
            return;
        };
        // In the prompt mode, the reply of a seat that has tools is not streamed, because only the
        // end of the turn shows which text is the answer.
        if self.context.json
            || self.shows_only_result()
            || (self.is_answer_only() && transcript.has_tools())
        {
            return;
        }
        let text_of = |attempt| {
            self.partial_replies
                .get(attempt)
                .map_or("", |partial| partial.text.trim_start_matches(['\r', '\n']).trim_end())
        };
        if self.streaming.is_none() {
            // The judge's turn is not streamed, because a verdict is printed only after its
            // quotations have been checked.
            let speaking = transcript.open.iter().find(|open| {
                !text_of(open.attempt).is_empty() && open.seat != SeatId::Judge && !open.is_answer()
            });
            let Some(open) = speaking else { return };
            self.print_heading(&open.seat, open.round, open.number, None);
            let attempt = open.attempt;
            let number = open.number;
            let seat = open.seat.clone();
            self.streaming =
                Some(TurnBeingPrinted { attempt, number, seat, printed: String::new() });
        }
        let Some(streaming) = &mut self.streaming else { return };
        if let Some(new) =
            text_of(streaming.attempt).get(streaming.printed.len()..).filter(|new| !new.is_empty())
        {
            self.context.terminal.write(style(transcript, &streaming.seat), new);
            streaming.printed.push_str(new);
            self.mid_line = true;
        }
    }

    pub fn break_line(&mut self) {
        if let Some(printer) = &mut self.answer_printer {
            printer.clear();
        }
        if std::mem::take(&mut self.mid_line) {
            self.context.terminal.write(TextStyle::PLAIN, "\n");
        }
    }

    fn end_remark(&mut self) {
        self.break_line();
        if let Some(streaming) = &mut self.streaming {
            streaming.printed.clear();
        }
    }

    /// Stops streaming the current reply and prints a "withdrawn" line, since printed text cannot
    /// be erased. In the prompt mode stdout must hold only the reply, so that line is not printed,
    /// and the reply is completed when the turn ends.
    fn withdraw_stream(&mut self, reason: &str) {
        if self.is_answer_only() {
            if let Some(streaming) = &mut self.streaming {
                streaming.attempt = 0;
            }
            return;
        }
        self.break_line();
        self.streaming = None;
        self.context.terminal.line(TextStyle::FAINT, &format!("[withdrawn: {reason}]"));
    }

    fn print_live_step(&mut self, attempt: i64, step: &ToolUse) {
        let seat = self.transcript.as_ref().and_then(|transcript| {
            let open = transcript.open.iter().find(|open| open.attempt == attempt)?;
            Some(transcript.name_of(&open.seat))
        });
        if let Some(seat) = seat
            && !step.input.is_empty()
            && (step.output.is_none() || step.failed)
        {
            self.break_line();
            self.context.terminal.progress(&format!("  {seat} · {}", step_line(step)));
        }
    }

    fn print(&mut self, LogEntry { seq, event, .. }: &LogEntry) {
        let terminal = &self.context.terminal;
        if terminal.is_quiet() {
            return;
        }
        if let Event::TurnFinished { turn } = event {
            return self.print_turn(turn);
        }
        let Some(transcript) = &self.transcript else { return };
        let in_transcript = |style, text: &str| {
            if self.context.json || self.is_answer_only() || self.shows_only_result() {
                terminal.progress(text.trim_start())
            } else {
                terminal.line(style, text)
            }
        };
        match event {
            Event::State { state: SessionState::Running } if !self.is_answer_only() => {
                terminal.progress(&format!("Session {} is running.", transcript.id));
            }
            Event::State { state: SessionState::Completed { .. } } => {
                self.print_votes_if_unjudged()
            }
            Event::State {
                state:
                    state @ (SessionState::Queued
                    | SessionState::Waiting { .. }
                    | SessionState::Paused { reason: protocol::Pause::Asked }),
            } => {
                terminal.progress(&state.explain());
            }
            Event::TurnStarted { seat: seat @ SeatId::Judge, round: 1.., .. } => {
                terminal
                    .progress(&format!("{} is writing the answer.", transcript.spec.name_of(seat)));
            }
            // A final failure is printed in full when the command ends, so it is skipped here.
            Event::TurnFailed { retry_at: None, .. }
                if !transcript.mode.has_schedule(SpeakingOrder::Parallel) => {}
            Event::TurnFailed { .. } => {
                terminal.progress(&transcript.remark(event).unwrap_or_default())
            }
            Event::Note { text } => in_transcript(TextStyle::BOLD, &format!("\nNote: {text}")),
            Event::Continued { follow_up: Some(text), .. } => {
                in_transcript(TextStyle::BOLD, &format!("\nFollow-up: {text}"))
            }
            Event::Asked { seat, text } => in_transcript(
                TextStyle::BOLD,
                &format!("\nTo {}: {text}", transcript.name_of(seat)),
            ),
            Event::Answered { turn, quotes } => {
                let reply = transcript.reply_from(*seq, &turn.text, quotes);
                in_transcript(TextStyle::PLAIN, &reply.markdown(ClaimsVerbosity::Short))
            }
            // A verdict that a rebuttal is about to replace is skipped, so that the user reads only
            // one.
            Event::Verdict { .. }
                if matches!(modes::next(transcript), modes::NextStep::Record(_)) => {}
            Event::Verdict { verdict } if !self.context.json && terminal.is_terminal() => {
                terminal.line(TextStyle::BOLD, "\n── Answer ──\n");
                terminal.markdown(
                    &transcript.answer_from(*seq, verdict).markdown(ClaimsVerbosity::Short),
                );
            }
            Event::Verdict { verdict } if !self.context.json => {
                // Scripts split the piped output at this line.
                terminal.line(TextStyle::PLAIN, "\n── Verdict ──\n");
                terminal.line(TextStyle::PLAIN, &transcript.verdict_markdown(*seq, verdict));
            }
            other => {
                if let Some(remark) = transcript.remark(other) {
                    in_transcript(TextStyle::FAINT, &format!("\n[{remark}]"));
                }
            }
        }
    }

    fn print_votes_if_unjudged(&self) {
        let unjudged = self
            .transcript
            .as_ref()
            .filter(|transcript| transcript.verdict().is_none() && !self.context.json);
        if let Some(votes) = unjudged.and_then(Transcript::votes) {
            self.context.terminal.line(TextStyle::PLAIN, &format!("\n{}", votes_markdown(&votes)));
        }
    }

    fn print_heading(&self, seat: &SeatId, round: u32, number: u32, author: Option<String>) {
        let Some(transcript) = self.transcript.as_ref().filter(|_| !self.is_answer_only()) else {
            return;
        };
        let seated = || Some(transcript.spec.seat(seat)?.agent.label());
        let agent = author.or_else(seated).unwrap_or_default();
        let byline = transcript.byline(seat, &agent);
        let heading = format!("\n── {byline} · round {round} · turn {number} ──");
        self.context.terminal.line(TextStyle::BOLD, &heading);
    }

    fn print_turn(&mut self, turn: &Turn) {
        let streamed = self.streaming.take_if(|streaming| streaming.number == turn.number);
        let terminal = &self.context.terminal;
        let is_answer_only = self.is_answer_only();
        let Some(transcript) = self.transcript.as_ref().filter(|_| turn.seat != SeatId::Judge)
        else {
            return;
        };
        let name = if turn.review.is_some() {
            transcript.spec.name_of(&turn.seat)
        } else {
            transcript.name_of(&turn.seat)
        };
        // A review's turn is shown only as a count, because its findings have not been checked yet.
        if let Some(blocks) = &turn.review {
            let stage = transcript.round_name(turn.round);
            let outcome = match (&blocks.problem, blocks.checks.len() as u64) {
                (Some(problem), _) => format!("its reply {problem}"),
                (None, 0) => count(blocks.findings.len() as u64, "finding"),
                (None, checks) => count(checks, "check"),
            };
            return terminal.progress(&format!("{stage}: {name} ({}), {outcome}.", turn.author()));
        }
        if self.context.json {
            return terminal.progress(&format!("{name} has finished turn {}.", turn.number));
        }

        let style = style(transcript, &turn.seat);
        let printed = streamed.as_ref().map(|streamed| streamed.printed.trim_start());
        match printed.map(|printed| (printed, turn.text.trim_start().strip_prefix(printed))) {
            None => {
                self.print_heading(&turn.seat, turn.round, turn.number, Some(turn.author()));
                for step in turn
                    .steps
                    .iter()
                    .filter(|step| step.kind != ToolKind::Remark && !is_answer_only)
                {
                    terminal.line(TextStyle::FAINT, &format!("  {}", step_line(step)));
                }
                terminal.line(style, &turn.text);
            }
            Some((_, Some(rest))) => terminal.line(style, rest),
            Some((printed, None)) if printed.starts_with(turn.text.trim_start()) => {
                terminal.line(style, "")
            }
            Some(_) => {
                terminal.line(style, "");
                terminal.progress("[The text above was withdrawn. The reply follows.]");
                terminal.line(style, &turn.text);
            }
        }
        self.mid_line = false;

        if is_answer_only {
            for text in turn.cautions() {
                terminal.progress(text);
            }
            return;
        }
        for text in turn.cautions() {
            terminal.line(TextStyle::FAINT, &format!("[{text}]"));
        }
        for source in &turn.sources {
            let style = if source.is_confirmed() { TextStyle::FAINT } else { TextStyle::BOLD };
            terminal.line(style, &format!("[{}: {}]", source.subject(), source.outcome()));
        }
        if let Some(stance) = &turn.stance {
            let parts: Vec<String> =
                [stance.position.clone()].into_iter().chain(stance.details()).collect();
            terminal.line(TextStyle::FAINT, &format!("\nStance: {}", parts.join(" · ")));
        }
        if turn.conceded {
            terminal.line(TextStyle::BOLD, &format!("{name} concedes."));
        }
        if !turn.from_user {
            terminal.progress(&protocol::Spend::from(&turn.usage).to_string());
        }
    }
}

/// Prints the parts of a session's result that were not already printed while following it.
pub fn print_outcome(transcript: &Transcript, context: &CommandContext) {
    let terminal = &context.terminal;
    if transcript.as_review().is_some() {
        return super::review::print_report(transcript, context);
    }
    if terminal.is_quiet() {
        let verdict = transcript.verdict();
        let mut parts = Vec::from_iter(transcript.current_verdict_markdown());
        match transcript.result() {
            Some(turn) => parts.push(turn.text.clone()),
            None if verdict.is_none_or(|it| it.claims.is_empty()) => {
                parts.extend(transcript.sides_markdown())
            }
            None => {}
        }
        for part in parts {
            if verdict.is_some() {
                terminal.markdown(&part);
            } else {
                terminal.line(TextStyle::PLAIN, &part);
            }
        }
    }
    if let Some(turn) = transcript.objections() {
        let words = if terminal.is_quiet() {
            format!(":\n\n{}", turn.marked_text())
        } else {
            format!(". They are in turn {} above.", turn.number)
        };
        terminal.print_stderr(
            TextStyle::BOLD,
            &format!("It ended with objections that still stand{words}"),
        );
    }
}

fn style(transcript: &Transcript, seat: &SeatId) -> TextStyle {
    let index = transcript.spec.seats.iter().position(|known| known.id == *seat);
    index.filter(|_| transcript.mode.has_rounds()).map_or(TextStyle::PLAIN, TextStyle::seat)
}

fn step_line(step: &ToolUse) -> String {
    format!(
        "{}: {}{}",
        step.kind,
        headline(&step.input, 120),
        if step.failed { " (failed)" } else { "" }
    )
}

/// Returns a line for each seat's calls and spending, followed by a line for the total.
pub fn spend_lines(transcript: &Transcript) -> Vec<String> {
    let names: Vec<String> =
        transcript.spec.seats.iter().map(|seat| transcript.name_of(&seat.id)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).max(5);
    let line = |name: &str, spend: protocol::Spend| {
        format!("{name:width$}  {} · {spend}", count(spend.calls.into(), "call"))
    };
    let seats = transcript
        .spec
        .seats
        .iter()
        .zip(&names)
        .map(|(seat, name)| line(name, transcript.spend_of(seat)));
    [String::new()].into_iter().chain(seats).chain([line("Total", transcript.spend)]).collect()
}
