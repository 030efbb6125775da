//! The plain-text notation for a document's meaningful formatting, such as superscripts and merged
//! cells. The text extractors for all document formats use it.

/// This marker and [`MERGED_UP`] fill the positions that a merged cell covers, so that later cells
/// stay in their columns.
pub(crate) const MERGED_LEFT: &str = "[merged left]";
pub(crate) const MERGED_UP: &str = "[merged up]";

/// Whether text is normal, superscript or subscript.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum TextBaselineShift {
    #[default]
    Baseline,
    Superscript,
    Subscript,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct InlineTextStyle {
    pub is_struck: bool,
    pub position: TextBaselineShift,
}

/// The formatting that a named style or a run sets. A field that is `None` is inherited.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct StyleOverrides {
    pub is_struck: Option<bool>,
    pub position: Option<TextBaselineShift>,
}

impl StyleOverrides {
    pub fn apply_to(self, base: InlineTextStyle) -> InlineTextStyle {
        InlineTextStyle {
            is_struck: self.is_struck.unwrap_or(base.is_struck),
            position: self.position.unwrap_or(base.position),
        }
    }
}

/// Builds the text of a paragraph. Editors split words into runs arbitrarily, so adjacent runs with
/// the same style are joined before they are marked up.
#[derive(Default)]
pub(crate) struct ParagraphBuilder {
    runs: Vec<(InlineTextStyle, String)>,
}

impl ParagraphBuilder {
    pub fn push(&mut self, style: InlineTextStyle, text: &str) {
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == style => run.push_str(text),
            _ => self.runs.push((style, text.to_owned())),
        }
    }

    pub fn push_plain(&mut self, text: &str) {
        self.push(InlineTextStyle::default(), text);
    }

    /// Returns whether the text is empty or ends in a space or a line break, so that no further
    /// space is needed.
    pub fn ends_in_space(&self) -> bool {
        self.runs.last().is_none_or(|(_, run)| run.ends_with([' ', '\n']))
    }

    pub fn end_line(&mut self) {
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

/// Converts a common character of the Symbol or Wingdings font to Unicode. These fonts store their
/// symbols under the codes of other characters.
pub(crate) fn symbol(font: &str, code: u8) -> char {
    let letter = |letters: &str, first: u8| letters.chars().nth((code - first).into());
    let sign = match (font, code) {
        ("Symbol", b'a'..=b'z') => letter("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", b'a'),
        ("Symbol", b'A'..=b'Z') => letter("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", b'A'),
        ("Symbol", 0xA2..=0xBB) => letter("′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈", 0xA2),
        ("Symbol", b' ' | b'%' | b'('..=b'?') => Some(code.into()),
        ("Wingdings", 0xFB..=0xFE) => letter("✗✓☒☑", 0xFB),
        ("Wingdings", 0x6F | 0x71 | 0xA8) => Some('☐'),
        ("Wingdings", 0xE0 | 0xE8) => Some('→'),
        _ => None,
    };
    sign.unwrap_or(char::REPLACEMENT_CHARACTER)
}
