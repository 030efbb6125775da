//! The plain-text notation for a document's meaningful formatting, such as superscripts and merged
//! cells. The text extractors for all document formats use it: a reader only says how each
//! run is formatted, and [`ParagraphBuilder`] decides what is written for it.

use crate::symbols::SymbolFont;

/// This marker and [`MERGED_UP`] fill the positions that a merged cell covers, so that later cells
/// stay in their columns.
pub(crate) const MERGED_LEFT: &str = "[merged left]";
pub(crate) const MERGED_UP: &str = "[merged up]";
pub(crate) const HIDDEN_ROW: &str = "[hidden row]";
pub(crate) const HIDDEN_COLUMN: &str = "[hidden column]";

/// Whether text is normal, superscript or subscript.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum TextBaselineShift {
    #[default]
    Baseline,
    Superscript,
    Subscript,
}

impl TextBaselineShift {
    /// Parses a position as the formats write it: a word such as `superscript` or `sub`, or a signed
    /// distance from the baseline.
    pub fn parse(position: &str) -> Self {
        if position.starts_with("sub") || position.starts_with('-') {
            Self::Subscript
        } else if position.starts_with("super") || position.starts_with(|c| matches!(c, '1'..='9'))
        {
            Self::Superscript
        } else {
            Self::Baseline
        }
    }

    /// Returns the position of text that Word raises by a number of half points. A small raise only
    /// aligns text, so it does not make a superscript.
    pub fn raised_by(half_points: i32) -> Self {
        if half_points >= 6 { Self::Superscript } else { Self::Baseline }
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct InlineTextStyle {
    pub is_struck: bool,
    pub is_hidden: bool,
    pub position: TextBaselineShift,
    pub font: Option<SymbolFont>,
}

/// The formatting that a named style or a run sets. A field that is `None` is inherited.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct StyleOverrides {
    pub is_struck: Option<bool>,
    pub is_hidden: Option<bool>,
    pub position: Option<TextBaselineShift>,
    /// The font, in which `Some(None)` is an ordinary one.
    pub font: Option<Option<SymbolFont>>,
}

impl StyleOverrides {
    pub fn apply_to(self, base: InlineTextStyle) -> InlineTextStyle {
        InlineTextStyle {
            is_struck: self.is_struck.unwrap_or(base.is_struck),
            position: self.position.unwrap_or(base.position),
            is_hidden: self.is_hidden.unwrap_or(base.is_hidden),
            font: self.font.unwrap_or(base.font),
        }
    }
}

/// Builds the text of a paragraph. Editors split words into runs arbitrarily, so adjacent runs with
/// the same style are joined before they are marked up.
#[derive(Default)]
pub(crate) struct ParagraphBuilder {
    runs: Vec<(InlineTextStyle, String)>,
    /// Whether any text was left out because it is formatted as hidden.
    pub has_hidden_text: bool,
}

impl ParagraphBuilder {
    pub fn push(&mut self, mut style: InlineTextStyle, text: &str) {
        if style.is_hidden {
            self.has_hidden_text |= !text.trim().is_empty();
            return;
        }
        // The font is taken out of the style, so that a change of font does not split a run.
        let symbols: Option<String> =
            style.font.take().map(|font| text.chars().map(|c| font.convert(c)).collect());
        let text = symbols.as_deref().unwrap_or(text);
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == style => run.push_str(text),
            _ => self.runs.push((style, text.to_owned())),
        }
    }

    /// Adds text that is already Unicode, such as an equation, whatever font the style names.
    pub fn push_unicode(&mut self, style: InlineTextStyle, text: &str) {
        self.push(InlineTextStyle { font: None, ..style }, text);
    }

    pub fn push_plain(&mut self, text: &str) {
        self.push(InlineTextStyle::default(), text);
    }

    /// Returns whether the text is empty or ends in a space or a line break, so that no further
    /// space is needed.
    pub fn ends_in_space(&self) -> bool {
        self.runs.last().is_none_or(|(_, run)| run.ends_with([' ', '\n']))
    }

    pub fn ends_with(&self, character: char) -> bool {
        self.runs.last().is_some_and(|(_, run)| run.ends_with(character))
    }

    pub fn end_line(&mut self) {
        while let Some((_, run)) = self.runs.last_mut().filter(|(_, run)| run.ends_with(' ')) {
            run.truncate(run.trim_end_matches(' ').len());
            self.runs.pop_if(|(_, run)| run.is_empty());
        }
        if self.runs.last().is_some_and(|(_, run)| !run.ends_with('\n')) {
            self.push_plain("\n");
        }
    }

    /// Adds the address of the link that has just ended, unless the link's text is the address.
    pub fn push_link_url(&mut self, address: &str) {
        let bare = address.trim_start_matches("mailto:").trim_end_matches('/');
        let last = self.runs.last().map_or("", |(_, run)| run.as_str());
        let shown = last.strip_suffix('/').unwrap_or(last);
        if !address.starts_with('#') && !shown.ends_with(bare) {
            self.push_plain(&format!(" ({address})"));
        }
    }

    pub fn finish(self) -> String {
        let mut text = String::new();
        for runs in self.runs.chunk_by(|a, b| a.0.is_struck == b.0.is_struck) {
            let mut part = String::new();
            for (style, run) in runs {
                let before = part.chars().next_back().or(text.chars().next_back());
                part.push_str(&mark_position(style.position, run, before));
            }
            text.push_str(&if runs[0].0.is_struck { struck(&part) } else { part });
        }
        text
    }
}

fn mark_position(position: TextBaselineShift, run: &str, before: Option<char>) -> String {
    const SUFFIXES: [&str; 12] =
        ["st", "nd", "rd", "th", "er", "re", "ème", "TM", "®", "™", "*", "°"];
    let words = run.trim();
    let mark = match position {
        _ if words.is_empty() => return run.to_owned(),
        TextBaselineShift::Superscript if !SUFFIXES.contains(&words) && !words.starts_with('[') => {
            '^'
        }
        // A subscript is marked only after a digit: H2O is clear without a mark, but 101 in base 2
        // is not.
        TextBaselineShift::Subscript if before.is_some_and(|c| c.is_ascii_digit()) => '_',
        _ => return run.to_owned(),
    };
    run.replacen(words, &format!("{mark}{}", parenthesised(words)), 1)
}

/// Puts a term in brackets, unless it is a single integer or character.
pub(crate) fn parenthesised(term: &str) -> String {
    let digits = term.strip_prefix(['-', '−']).unwrap_or(term);
    if term.chars().nth(1).is_none() || digits.chars().all(|c| c.is_ascii_digit()) {
        return term.to_owned();
    }
    format!("({term})")
}

pub(crate) fn struck(text: &str) -> String {
    match text.trim() {
        "" => text.to_owned(),
        words => text.replacen(words, &format!("[struck out: {words}]"), 1),
    }
}

/// Marks content that is in the document but is not displayed, such as a hidden shape or a folded
/// part of a page. Several lines are left whole, since they may be the rows of a table.
pub(crate) fn hidden(text: &str) -> String {
    match text.trim() {
        "" => text.to_owned(),
        lines if lines.contains('\n') => text.replacen(lines, &format!("[hidden:\n{lines}\n]"), 1),
        words => text.replacen(words, &format!("[hidden: {words}]"), 1),
    }
}

pub(crate) fn checkbox(is_ticked: bool) -> &'static str {
    if is_ticked { "☒" } else { "☐" }
}

pub(crate) fn comment(author: Option<&str>, text: &str) -> String {
    let text = text.trim().replace('\n', " ");
    match author.map(str::trim).filter(|author| !author.is_empty()) {
        Some(author) => format!(" [Comment by {author}: {text}]"),
        None => format!(" [Comment: {text}]"),
    }
}

/// Returns the marker for a picture's description, or an empty string if there is no description.
pub(crate) fn picture(description: &str) -> String {
    match description.trim() {
        "" => String::new(),
        description => format!("[Picture: {}]", description.replace('\n', " ")),
    }
}

/// Returns one row of a table, including its line break.
pub(crate) fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut row = "|".to_owned();
    for cell in cells {
        let lines = cell.as_ref().lines().map(str::trim).filter(|line| !line.is_empty());
        let cell = lines.collect::<Vec<_>>().join(" <br> ").replace('|', "\\|");
        row.push_str(&if cell.is_empty() { " |".to_owned() } else { format!(" {cell} |") });
    }
    row + "\n"
}

/// Returns the line that starts a slide.
pub(crate) fn slide(number: usize, is_hidden: bool) -> String {
    format!("[Slide {number}{}]\n", if is_hidden { ", hidden" } else { "" })
}

/// Returns a slide's notes under a heading, or an empty string if there are no notes.
pub(crate) fn speaker_notes(notes: &str) -> String {
    match notes.trim() {
        "" => String::new(),
        notes => format!("[Speaker notes]\n{notes}\n"),
    }
}

/// Returns a chart's heading followed by the rows of data that it is drawn from.
pub(crate) fn chart(title: &str, rows: &str) -> String {
    match title.trim() {
        "" => format!("[Chart]\n{rows}"),
        title => format!("[Chart: {title}]\n{rows}"),
    }
}

/// Returns the URL in a Word field's instruction, if the field is a link to another document.
pub(crate) fn hyperlink_field_url(instruction: &str) -> Option<String> {
    let target = instruction.trim().strip_prefix("HYPERLINK")?.trim_start();
    let address = match target.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => target.split(' ').next(),
    };
    address.filter(|address| !address.is_empty() && !address.starts_with('\\')).map(str::to_owned)
}
