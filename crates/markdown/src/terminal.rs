//! Renders Markdown as styled lines for a terminal. The caller turns each [`TerminalTextStyle`] into escape
//! codes.

use comrak::{
    Arena, Node,
    nodes::{ListType, NodeValue},
};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::parse;

/// A table whose columns would be narrower than this is shown as a list.
const MIN_COLUMN_WIDTH: usize = 12;
const COLUMN_GAP: &str = " │ ";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TerminalTextStyle {
    #[default]
    Plain,
    Bold,
    Italic,
    Heading,
    Code,
    Faint,
}

/// One line of terminal output, made of spans of text that each have their own emphasis.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StyledLine {
    pub spans: Vec<(TerminalTextStyle, String)>,
}

impl StyledLine {
    pub fn new(emphasis: TerminalTextStyle, text: &str) -> Self {
        let mut line = Self::default();
        line.push(emphasis, text);
        line
    }

    pub fn push(&mut self, emphasis: TerminalTextStyle, text: &str) {
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some((last, words)) if *last == emphasis => words.push_str(text),
            _ => self.spans.push((emphasis, text.to_owned())),
        }
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    /// Returns as much of the start of the line as fits into `width` columns.
    pub fn truncated(&self, width: usize) -> Self {
        let mut line = Self::default();
        let mut used = 0;
        for (emphasis, text) in &self.spans {
            for character in text.replace('\t', "    ").chars() {
                used += character.width().unwrap_or(1);
                if used > width {
                    return line;
                }
                line.push(*emphasis, character.encode_utf8(&mut [0; 4]));
            }
        }
        line
    }

    fn append(&mut self, other: &Self) {
        for (emphasis, text) in &other.spans {
            self.push(*emphasis, text);
        }
    }

    /// Wraps the line between words. A word that is wider than `width`, as in Chinese text, is
    /// broken anywhere unless it is a URL.
    fn wrapped(&self, width: usize) -> Vec<Self> {
        let mut lines = Vec::new();
        let mut line = Self::default();
        for word in self.words() {
            let is_too_wide =
                word.width() > width && !word.spans.iter().any(|(_, it)| it.contains("://"));
            let gap = usize::from(line.width() > 0);
            if gap > 0 && !is_too_wide && line.width() + gap + word.width() > width {
                lines.push(std::mem::take(&mut line));
            } else if gap > 0 {
                line.push(TerminalTextStyle::Plain, " ");
            }
            for (emphasis, text) in &word.spans {
                for character in text.chars() {
                    if is_too_wide && line.width() + character.width().unwrap_or(0) > width {
                        lines.push(std::mem::take(&mut line));
                    }
                    line.push(*emphasis, character.encode_utf8(&mut [0; 4]));
                }
            }
        }
        lines.push(line);
        lines
    }

    /// Splits the line into words. Inline code counts as one word, so that a command keeps its
    /// spaces.
    fn words(&self) -> Vec<Self> {
        let mut words = Vec::new();
        let mut word = Self::default();
        for (emphasis, text) in &self.spans {
            for (index, part) in
                text.split(|c| c == ' ' && *emphasis != TerminalTextStyle::Code).enumerate()
            {
                if index > 0 {
                    words.push(std::mem::take(&mut word));
                }
                word.push(*emphasis, part);
            }
        }
        words.push(word);
        words.retain(|word| !word.spans.is_empty());
        words
    }
}

/// Renders `text` as lines of at most `width` columns. Code is never wrapped, so that it can be
/// copied.
pub fn render(text: &str, width: usize) -> Vec<StyledLine> {
    let arena = Arena::new();
    match parse(&arena, text) {
        Some(root) => render_blocks(root, width, true),
        None => text.lines().map(|line| StyledLine::new(TerminalTextStyle::Plain, line)).collect(),
    }
}

fn render_blocks(parent: Node, width: usize, is_spaced: bool) -> Vec<StyledLine> {
    let mut lines = Vec::new();
    for node in parent.children() {
        if is_spaced && !lines.is_empty() {
            lines.push(StyledLine::default());
        }
        lines.extend(render_block(node, width.max(MIN_COLUMN_WIDTH)));
    }
    lines
}

fn render_block(node: Node, width: usize) -> Vec<StyledLine> {
    let verbatim =
        |emphasis, text: &str| text.lines().map(|line| StyledLine::new(emphasis, line)).collect();
    match &node.data().value {
        NodeValue::Paragraph => render_paragraph(node, TerminalTextStyle::Plain, width),
        NodeValue::Heading(_) => render_paragraph(node, TerminalTextStyle::Heading, width),
        NodeValue::CodeBlock(code) => verbatim(TerminalTextStyle::Code, &code.literal),
        NodeValue::HtmlBlock(html) => verbatim(TerminalTextStyle::Plain, &html.literal),
        NodeValue::ThematicBreak(_) => {
            vec![StyledLine::new(TerminalTextStyle::Faint, &"─".repeat(width))]
        }
        NodeValue::BlockQuote => indented(render_blocks(node, width - 2, true), "│ ", "│ "),
        NodeValue::List(list) => {
            let item = |(item, number): (Node, usize)| {
                let marker = match list.list_type {
                    ListType::Bullet => "• ".to_owned(),
                    ListType::Ordered => format!("{number}. "),
                };
                let lines = render_blocks(item, width.saturating_sub(marker.width()), false);
                indented(lines, &marker, &" ".repeat(marker.width()))
            };
            node.children().zip(list.start..).flat_map(item).collect()
        }
        NodeValue::Table(_) => render_table(node, width),
        _ => render_blocks(node, width, true),
    }
}

fn indented(lines: Vec<StyledLine>, first: &str, others: &str) -> Vec<StyledLine> {
    let indent = |(index, line): (usize, StyledLine)| {
        let mut indented =
            StyledLine::new(TerminalTextStyle::Faint, if index == 0 { first } else { others });
        indented.append(&line);
        indented
    };
    lines.into_iter().enumerate().map(indent).collect()
}

fn render_paragraph(node: Node, emphasis: TerminalTextStyle, width: usize) -> Vec<StyledLine> {
    unwrapped_lines(node, emphasis).iter().flat_map(|line| line.wrapped(width)).collect()
}

fn unwrapped_lines(node: Node, emphasis: TerminalTextStyle) -> Vec<StyledLine> {
    let mut lines = vec![StyledLine::default()];
    render_inlines(node, emphasis, &mut lines);
    lines
}

fn render_inlines(parent: Node, emphasis: TerminalTextStyle, lines: &mut Vec<StyledLine>) {
    let push = |lines: &mut Vec<StyledLine>, emphasis, text: &str| {
        if let Some(line) = lines.last_mut() {
            line.push(emphasis, &text.replace('\n', " "));
        }
    };
    for node in parent.children() {
        match &node.data().value {
            NodeValue::Text(text) => push(lines, emphasis, text),
            NodeValue::Code(code) => push(lines, TerminalTextStyle::Code, &code.literal),
            NodeValue::Math(math) => push(lines, TerminalTextStyle::Code, &math.literal),
            NodeValue::HtmlInline(html) => push(lines, emphasis, html),
            NodeValue::SoftBreak | NodeValue::LineBreak => lines.push(StyledLine::default()),
            NodeValue::Strong(_) => render_inlines(node, TerminalTextStyle::Bold, lines),
            NodeValue::Emph(_) => render_inlines(node, TerminalTextStyle::Italic, lines),
            NodeValue::Strikethrough(_) => {
                push(lines, emphasis, "~~");
                render_inlines(node, emphasis, lines);
                push(lines, emphasis, "~~");
            }
            NodeValue::Link(link) | NodeValue::Image(link) => {
                render_inlines(node, emphasis, lines);
                let shows_address = node.first_child().is_some_and(|child| {
                    matches!(&child.data().value, NodeValue::Text(text) if link.url.ends_with(&**text))
                });
                if !shows_address {
                    push(lines, TerminalTextStyle::Faint, &format!(" ({})", link.url));
                }
            }
            _ => render_inlines(node, emphasis, lines),
        }
    }
}

fn render_table(node: Node, width: usize) -> Vec<StyledLine> {
    let row = |(index, row): (usize, Node)| {
        let emphasis = if index == 0 { TerminalTextStyle::Bold } else { TerminalTextStyle::Plain };
        row.children().map(|cell| unwrapped_lines(cell, emphasis)).collect::<Vec<_>>()
    };
    let rows: Vec<Vec<Vec<StyledLine>>> = node.children().enumerate().map(row).collect();
    let Some(widths) = column_widths(&rows, width) else {
        return render_table_as_list(&rows, width);
    };
    let rule: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();
    let rule = StyledLine::new(TerminalTextStyle::Faint, &rule.join("─┼─"));
    let wrap = |(cell, width): (&Vec<StyledLine>, &usize)| -> Vec<StyledLine> {
        cell.iter().flat_map(|line| line.wrapped(*width)).collect()
    };
    let rows: Vec<Vec<Vec<StyledLine>>> =
        rows.iter().map(|row| row.iter().zip(&widths).map(wrap).collect()).collect();

    let has_tall_rows = rows.iter().skip(1).flatten().any(|cell| cell.len() > 1);
    let mut lines = Vec::new();
    for (index, cells) in rows.iter().enumerate() {
        if index == 1 || (index > 1 && has_tall_rows) {
            lines.push(rule.clone());
        }
        for line_index in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = StyledLine::default();
            for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
                let text = cell.get(line_index).cloned().unwrap_or_default();
                line.append(&text);
                if column + 1 < cells.len() {
                    line.push(
                        TerminalTextStyle::Plain,
                        &" ".repeat(width.saturating_sub(text.width())),
                    );
                    line.push(TerminalTextStyle::Faint, COLUMN_GAP);
                }
            }
            lines.push(line);
        }
    }
    lines
}

/// Returns the width of each column, narrowing the widest ones until the table fits. Returns `None`
/// if the columns would be too narrow to read.
fn column_widths(rows: &[Vec<Vec<StyledLine>>], width: usize) -> Option<Vec<usize>> {
    let columns = rows.first()?.len();
    let natural = |column: usize| {
        let lines = rows.iter().filter_map(|row| row.get(column)).flatten();
        lines.map(StyledLine::width).max().unwrap_or(0).max(1)
    };
    let natural: Vec<usize> = (0..columns).map(natural).collect();
    let available = width.checked_sub(COLUMN_GAP.width() * columns.saturating_sub(1))?;
    let capped = |cap: usize| natural.iter().map(move |width| cap.min(*width));
    let cap =
        (MIN_COLUMN_WIDTH..=width).rev().find(|cap| capped(*cap).sum::<usize>() <= available)?;
    Some(capped(cap).collect())
}

/// Renders each row as a paragraph, with the column's heading before each cell.
fn render_table_as_list(rows: &[Vec<Vec<StyledLine>>], width: usize) -> Vec<StyledLine> {
    let Some((headings, body)) = rows.split_first() else { return Vec::new() };
    let mut lines = Vec::new();
    for row in body {
        if !lines.is_empty() {
            lines.push(StyledLine::default());
        }
        for (heading, cell) in headings.iter().zip(row) {
            let mut line = StyledLine::default();
            for part in heading {
                line.append(part);
            }
            line.push(TerminalTextStyle::Plain, ":");
            for part in cell {
                line.push(TerminalTextStyle::Plain, " ");
                line.append(part);
            }
            lines.extend(line.wrapped(width));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    fn plain(text: &str, width: usize) -> Vec<String> {
        let words =
            |line: super::StyledLine| line.spans.into_iter().map(|(_, text)| text).collect();
        super::render(text, width).into_iter().map(words).collect()
    }

    #[test]
    fn prose_is_wrapped_and_code_is_not() {
        let text = "## Plan\n1. Move **all the** data\n\n```sh\npg_dump --all --of --it\n```";
        assert_eq!(
            plain(text, 16),
            ["Plan", "", "1. Move all the", "   data", "", "pg_dump --all --of --it"]
        );
    }

    #[test]
    fn a_table_is_narrowed_to_fit() {
        let table = "| Day | Task |\n|---|---|\n| 1 | Copy the whole schema |";
        assert_eq!(
            plain(table, 20),
            ["Day │ Task", "────┼───────────────", "1   │ Copy the whole", "    │ schema"]
        );
    }

    #[test]
    fn a_table_that_cannot_fit_becomes_a_list() {
        let table = "| Name | Price |\n|---|---|\n| A long name here | A long price too |";
        assert_eq!(plain(table, 24), ["Name: A long name here", "Price: A long price too"]);
    }

    #[test]
    fn text_without_spaces_is_broken_by_its_width() {
        assert_eq!(plain("一二三四五六七八", 12), ["一二三四五六", "七八"]);
    }
}
