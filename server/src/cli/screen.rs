//! A terminal with a few lines at the bottom that are redrawn as they change.

use markdown::terminal::StyledLine;

use super::terminal::TerminalOutput;

/// The maximum number of lines that are redrawn. Lines that have scrolled out of the window cannot
/// be erased.
const MAX_LIVE_LINES: usize = 20;

pub struct RedrawableScreen<'a> {
    terminal: &'a TerminalOutput,
    /// The lines at the bottom that the next redraw replaces.
    live: Vec<StyledLine>,
}

impl<'a> RedrawableScreen<'a> {
    pub fn new(terminal: &'a TerminalOutput) -> Self {
        Self { terminal, live: Vec::new() }
    }

    /// Erases the redrawable lines at the bottom of the terminal, and prints permanent lines in
    /// their place.
    pub fn print(&mut self, lines: &[StyledLine]) {
        self.clear();
        self.terminal.print_lines(lines);
    }

    /// Replaces the redrawable lines at the bottom of the terminal with as many lines from the end
    /// of `lines` as fit.
    pub fn redraw(&mut self, lines: &[StyledLine]) {
        let (columns, rows) = self.terminal.size();
        let max_lines = MAX_LIVE_LINES.min(rows.saturating_sub(2));
        let last = &lines[lines.len().saturating_sub(max_lines)..];
        // A line that wrapped would make the count of lines to erase wrong.
        let lines: Vec<StyledLine> = last.iter().map(|line| line.truncated(columns - 1)).collect();
        if lines != self.live && self.terminal.can_erase() {
            self.print(&lines);
            self.live = lines;
        }
    }

    pub fn clear(&mut self) {
        self.terminal.erase_lines(std::mem::take(&mut self.live).len());
    }
}
