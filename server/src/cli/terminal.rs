//! All output passes through this module, which replaces control characters so that untrusted text
//! cannot send escape sequences to the terminal.

use std::{
    io::{self, IsTerminal, Write, stderr, stdout},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use markdown::terminal::{StyledLine, TerminalTextStyle};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

/// The maximum width of formatted text. Longer lines are hard to read, however wide the window is.
const MAX_TEXT_WIDTH: usize = 110;

/// The parameters of an ANSI style.
#[derive(Debug, Clone, Copy)]
pub struct TextStyle(&'static str);

impl TextStyle {
    pub const PLAIN: Self = Self("");
    pub const BOLD: Self = Self("1");
    pub const FAINT: Self = Self("2");
    pub const MATCH: Self = Self("1;33");
    pub const GOOD: Self = Self("32");
    pub const BAD: Self = Self("31");

    pub fn seat(index: usize) -> Self {
        const SEATS: [&str; 6] = ["36", "33", "35", "32", "94", "91"];
        Self(SEATS[index % SEATS.len()])
    }
}

impl From<TerminalTextStyle> for TextStyle {
    fn from(emphasis: TerminalTextStyle) -> Self {
        match emphasis {
            TerminalTextStyle::Plain => Self::PLAIN,
            TerminalTextStyle::Bold => Self::BOLD,
            TerminalTextStyle::Italic => Self("3"),
            TerminalTextStyle::Heading => Self("1;34"),
            TerminalTextStyle::Code => Self("36"),
            TerminalTextStyle::Faint => Self::FAINT,
        }
    }
}

pub fn colour_allowed() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

#[derive(Clone)]
pub struct TerminalOutput {
    /// Whether stdout was a terminal when the program started.
    was_terminal: bool,
    colour_out: bool,
    colour_err: bool,
    /// The token that is cancelled when a write to stdout fails, so that no money is spent on
    /// output that nobody reads.
    reader_gone: CancellationToken,
    failure: Arc<OnceLock<io::Error>>,
    is_quiet: Arc<AtomicBool>,
    hides_turns: Arc<AtomicBool>,
}

impl TerminalOutput {
    pub fn new(reader_gone: CancellationToken) -> Self {
        let allowed = colour_allowed();
        Self {
            was_terminal: stdout().is_terminal(),
            colour_out: allowed && stdout().is_terminal(),
            colour_err: allowed && stderr().is_terminal(),
            reader_gone,
            failure: Arc::default(),
            is_quiet: Arc::default(),
            hides_turns: Arc::default(),
        }
    }

    pub fn write(&self, style: TextStyle, text: &str) {
        self.write_painted(&paint(style, self.colour_out, text));
    }

    /// Whether stdout is a terminal, and not a pipe or a file.
    pub fn is_terminal(&self) -> bool {
        self.was_terminal
    }

    /// Returns the window's size as columns and rows.
    pub fn size(&self) -> (usize, usize) {
        match rustix::termios::tcgetwinsize(stdout()) {
            Ok(size) if size.ws_col > 1 && size.ws_row > 0 => {
                (size.ws_col.into(), size.ws_row.into())
            }
            _ => (80, 24),
        }
    }

    pub fn text_width(&self) -> usize {
        MAX_TEXT_WIDTH.min(self.size().0 - 1)
    }

    /// Prints Markdown, formatted if stdout is a terminal and as source text otherwise.
    pub fn markdown(&self, text: &str) {
        if self.was_terminal {
            self.print_lines(&markdown::terminal::render(text, self.text_width()));
        } else {
            self.line(TextStyle::PLAIN, text);
        }
    }

    pub fn print_lines(&self, lines: &[StyledLine]) {
        let mut text = String::new();
        for line in lines {
            for (emphasis, words) in &line.spans {
                text += &paint((*emphasis).into(), self.colour_out, words);
            }
            text.push('\n');
        }
        self.write_painted(&text);
    }

    pub fn can_erase(&self) -> bool {
        self.was_terminal && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
    }

    /// Erases the last lines that were printed.
    pub fn erase_lines(&self, lines: usize) {
        if lines > 0 {
            self.write_painted(&format!("\r\x1b[{lines}A\x1b[J"));
        }
    }

    fn write_painted(&self, text: &str) {
        let mut out = stdout().lock();
        if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            self.failure.get_or_init(|| error);
            self.reader_gone.cancel();
        }
    }

    /// Returns the error that made a write to stdout fail. A reader that simply went away, such as
    /// `head` or a closed terminal, does not count as an error.
    pub fn failure(&self) -> Option<&io::Error> {
        self.failure
            .get()
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe && !self.was_terminal)
    }

    pub fn line(&self, style: TextStyle, text: &str) {
        self.write(style, text);
        self.write(TextStyle::PLAIN, "\n");
    }

    pub fn json(&self, value: &impl Serialize) {
        self.line(
            TextStyle::PLAIN,
            &escape_controls(&serde_json::to_string_pretty(value).unwrap_or_default()),
        );
    }

    pub fn json_text(&self, json: &str) {
        self.write(TextStyle::PLAIN, &escape_controls(json));
    }

    pub fn json_line(&self, value: &impl Serialize) {
        self.line(
            TextStyle::PLAIN,
            &escape_controls(&serde_json::to_string(value).unwrap_or_default()),
        );
    }

    /// Prints a table whose first row is the heading. Each column is as wide as its widest cell,
    /// and the last column is not padded.
    pub fn table(&self, rows: &[Vec<String>]) {
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        for (index, row) in rows.iter().enumerate() {
            let cells: String =
                row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            self.line(
                if index == 0 { TextStyle::FAINT } else { TextStyle::PLAIN },
                cells.trim_end(),
            );
        }
    }

    /// With `--quiet`, only results, warnings and errors are printed.
    pub fn set_quiet(&self, is_quiet: bool) {
        self.is_quiet.store(is_quiet, Ordering::Relaxed);
    }

    /// Without `--turns`, `ask` at a terminal shows progress in place of the turns.
    pub fn set_hides_turns(&self, hides_turns: bool) {
        self.hides_turns.store(hides_turns && self.was_terminal, Ordering::Relaxed);
    }

    pub fn hides_turns(&self) -> bool {
        self.hides_turns.load(Ordering::Relaxed)
    }

    pub fn is_quiet(&self) -> bool {
        self.is_quiet.load(Ordering::Relaxed)
    }

    /// Prints a progress message on stderr, unless `--quiet` was given.
    pub fn progress(&self, text: &str) {
        if self.is_quiet() {
            return;
        }
        self.print_stderr(TextStyle::FAINT, text);
    }

    pub fn error(&self, text: &str) {
        self.print_stderr(TextStyle::BAD, text);
    }

    /// Prints a line on stderr, even with `--quiet`.
    pub fn print_stderr(&self, style: TextStyle, text: &str) {
        let _ = writeln!(stderr(), "{}", paint(style, self.colour_err, text));
    }
}

/// Returns whether `c` could control the terminal or reorder the text around it.
fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

/// Replaces the unsafe characters in `text`, and applies the style if `colour` is set.
fn paint(TextStyle(style): TextStyle, colour: bool, text: &str) -> String {
    let visible = |c: char| match c {
        '\r' => None,
        '\0'..' ' if is_unsafe(c) => char::from_u32(0x2400 + c as u32),
        _ => Some(if is_unsafe(c) { char::REPLACEMENT_CHARACTER } else { c }),
    };
    let text: String = text.chars().filter_map(visible).collect();
    if colour && !style.is_empty() { format!("\x1b[{style}m{text}\x1b[0m") } else { text }
}

/// Escapes the unsafe characters that JSON allows unescaped. A parser reads the same value.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe(c) { escaped += &format!("\\u{:04x}", c as u32) } else { escaped.push(c) }
    }
    escaped
}
