//! Helpers that handle Markdown without a parser, which would make the WebAssembly too large.

use crate::text::{clip, headline};

/// The prefix of every warning that modelrunner inserts into an answer.
pub const WARNING_START: &str = "[⚠ ";
const MAX_SUMMARY_SENTENCES: usize = 3;
const MAX_SUMMARY_BYTES: usize = 1_000;

/// The line that opens or closes a fenced code block.
#[derive(Debug, Clone, Copy)]
pub struct CodeFence {
    mark: char,
    len: usize,
    has_language: bool,
    /// Whether the fence names no language, or a language such as `markdown` that a model might
    /// wrap its whole reply in.
    pub is_prose: bool,
}

impl CodeFence {
    pub fn on(line: &str) -> Option<Self> {
        let line = line.trim();
        let mark = line.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
        let language = line.trim_start_matches(mark);
        let len = line.len() - language.len();
        let is_language = |name: &&str| name.eq_ignore_ascii_case(language.trim());
        let is_prose =
            ["", "markdown", "md", "text", "txt", "plain", "plaintext"].iter().any(is_language);
        let fence = Self { mark, len, has_language: !language.is_empty(), is_prose };
        (len >= 3 && !language.contains(mark)).then_some(fence)
    }

    pub fn closes(self, opening: Self) -> bool {
        self.mark == opening.mark && self.len >= opening.len && !self.has_language
    }
}

/// Tracks fenced code blocks while a text is read line by line.
#[derive(Debug, Default)]
pub struct CodeBlockTracker {
    open: Option<CodeFence>,
    /// The number of spaces before the opening fence. In a list item, the closing fence needs the
    /// same indentation.
    indent: usize,
}

impl CodeBlockTracker {
    /// Reads the next line, and returns whether it is a fence or lies between two.
    pub fn contains(&mut self, line: &str) -> bool {
        let line_without_quote = line.trim_start_matches(['>', ' ']);
        match (self.open, CodeFence::on(line_without_quote)) {
            (None, None) => return false,
            (None, fence) => {
                self.open = fence;
                self.indent = line.len() - line.trim_start_matches(' ').len();
            }
            (Some(opening), Some(fence)) if fence.closes(opening) => self.open = None,
            (Some(_), _) => {}
        }
        true
    }

    /// Whether the lines so far end inside a code block.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }
}

/// Closes any code block that `markdown` leaves open, so that text added after it is not read as
/// code.
pub fn with_closed_fence(markdown: &str) -> String {
    let mut code = CodeBlockTracker::default();
    // A block quote ends its own code blocks.
    for line in markdown.lines().filter(|line| !line.starts_with('>')) {
        code.contains(line);
    }
    match code.open {
        Some(CodeFence { mark, len, .. }) => {
            format!("{markdown}\n{}{}", " ".repeat(code.indent), mark.to_string().repeat(len))
        }
        None => markdown.to_owned(),
    }
}

/// Turns `markdown` into a block quote, so that its headings and fences cannot affect the
/// surrounding document.
pub fn block_quote(markdown: &str) -> String {
    let lines = markdown.lines().flat_map(|line| line.split('\r'));
    let quote = |line: &str| if line.is_empty() { ">".to_owned() } else { format!("> {line}") };
    lines.map(quote).collect::<Vec<_>>().join("\n")
}

/// Adds a backslash to each line of `text` that would start a heading, a rule, a fence or HTML.
pub fn escape_blocks(text: &str) -> String {
    let escape = |line: &str| {
        let words = line.trim_start();
        let starts_block = words.starts_with(['#', '<', '='])
            || ["```", "~~~", "--"].iter().any(|start| words.starts_with(start))
            || words.trim_end() == "-";
        if starts_block { format!("\\{words}") } else { line.to_owned() }
    };
    text.lines().flat_map(|line| line.split('\r')).map(escape).collect::<Vec<_>>().join("\n")
}

/// Returns the opening of an answer: up to three sentences of its first paragraph, verbatim.
pub fn summary(markdown: &str) -> &str {
    let paragraph = first_paragraph(markdown).unwrap_or(markdown.trim());
    let end = sentence_ends(paragraph)
        .chain([paragraph.len()])
        .take(MAX_SUMMARY_SENTENCES)
        .enumerate()
        .take_while(|(index, end)| *index == 0 || *end <= MAX_SUMMARY_BYTES)
        .last();
    &paragraph[..end.map_or(0, |(_, end)| end)]
}

/// Returns the first run of lines that is not a heading, a rule, a table or code.
fn first_paragraph(markdown: &str) -> Option<&str> {
    let mut code = CodeBlockTracker::default();
    let mut start = None;
    let mut offset = 0;
    for line in markdown.split_inclusive('\n') {
        let words = line.trim();
        let is_prose = !code.contains(line)
            && words.contains(char::is_alphanumeric)
            && !words.starts_with(['#', '|']);
        let starts_item = ["- ", "* ", "1. "].iter().any(|marker| words.starts_with(marker));
        match start {
            None if is_prose => start = Some(offset),
            Some(_) if !is_prose || starts_item => break,
            _ => {}
        }
        offset += line.len();
    }
    Some(markdown[start?..offset].trim())
}

/// Returns the byte offset at which each sentence except the last ends. A quotation is never split,
/// or separated from the warning that it could not be verified.
fn sentence_ends(paragraph: &str) -> impl Iterator<Item = usize> {
    let mut is_quoted = false;
    paragraph.char_indices().filter_map(move |(offset, character)| {
        is_quoted = match character {
            '“' | '„' | '«' | '「' if !is_quoted => true,
            '“' | '”' | '»' | '」' => false,
            '"' => !is_quoted,
            _ => is_quoted,
        };
        if is_quoted || !".!?。！？".contains(character) {
            return None;
        }
        let after = paragraph[offset + character.len_utf8()..].trim_start_matches('*');
        let next = after.trim_start();
        // "e.g. this", "3.5" and "p. 4" do not end a sentence.
        let is_spaced = next.len() < after.len() || !character.is_ascii();
        let continues = next.starts_with(|c: char| c.is_lowercase() || c.is_numeric());
        let is_end = is_spaced && !continues && !next.is_empty() && !next.starts_with('[');
        is_end.then_some(paragraph.len() - after.len())
    })
}

/// Shortens `markdown` to one line of about `chars` characters, without the markup for bold text
/// and code. If shortening removes a warning about unverified text (see [`WARNING_START`]), a
/// general warning is added at the end.
pub fn plain_line(markdown: &str, chars: usize) -> String {
    let plain = clip(markdown, 20_000).replace("**", "").replace('`', "");
    let line = headline(&plain, chars);
    if line.matches(WARNING_START).count() < plain.matches(WARNING_START).count() {
        return format!("{line} {WARNING_START}has a part that could not be verified]");
    }
    line
}

/// Formats `text` as Markdown code, with enough backticks that the text cannot close the code
/// early. A run of backticks that is too long to be enclosed is split by zero-width spaces.
pub fn code(text: &str) -> String {
    /// Markdown parsers such as comrak open no span of code with more than 80 backticks, and would
    /// read its contents as Markdown.
    const MAX_BACKTICKS: usize = 32;

    let longest_run = "`".repeat(MAX_BACKTICKS);
    let text = text.replace(&longest_run, &format!("{longest_run}\u{200b}"));
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    if text.contains('\n') {
        let fence = "`".repeat(longest.max(2) + 1);
        return format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'));
    }
    let fence = "`".repeat(longest + 1);
    let space = if longest > 0 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_enclosed_by_a_fence_that_parsers_accept() {
        for length in [1, 31, 32, 33, 80, 300] {
            let text = format!("{} *a*", "`".repeat(length));
            let span = code(&text);
            let (fence, rest) = span.split_once(' ').unwrap();
            let inside = rest.strip_suffix(&format!(" {fence}")).unwrap();
            assert!(fence.len() <= 80 && !inside.contains(fence), "{span}");
            assert_eq!(inside.replace('\u{200b}', ""), text);
        }
    }

    #[test]
    fn a_summary_is_up_to_three_sentences_of_the_first_paragraph() {
        for (answer, expected) in [
            ("No.", "No."),
            ("**No.** It is late.\n\n## Why\nMore.", "**No.** It is late."),
            ("One. Two is 3.5, e.g. this. Three! Four.", "One. Two is 3.5, e.g. this. Three!"),
            ("# Plan\n\nMove in May:\n- first\n- second", "Move in May:"),
            ("```sql\nselect 1;\n```\nThis counts.", "This counts."),
            ("一。二。三。四。", "一。二。三。"),
            ("A. B. It says “No. Never.” [⚠ x] here. D.", "A. B. It says “No. Never.” [⚠ x] here."),
        ] {
            assert_eq!(summary(answer), expected);
        }
    }

    #[test]
    fn a_shortened_line_keeps_a_warning() {
        let line = plain_line("It says “the rent is halved” [⚠ quotation not found].", 24);
        assert!(line.starts_with("It says “the rent") && line.contains(WARNING_START), "{line}");
    }

    #[test]
    fn an_open_fence_is_closed_with_its_own_marks() {
        assert_eq!(with_closed_fence("````md\n```\nx"), "````md\n```\nx\n````");
        assert_eq!(with_closed_fence("1. Run\n   ~~~\n   x"), "1. Run\n   ~~~\n   x\n   ~~~");
        assert_eq!(with_closed_fence("```\nx\n```"), "```\nx\n```");
    }

    #[test]
    fn plain_text_cannot_start_a_block() {
        assert_eq!(escape_blocks("Go\n---\r## On\n```"), "Go\n\\---\n\\## On\n\\```");
    }
}
