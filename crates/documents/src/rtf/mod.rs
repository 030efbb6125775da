//! Reads Rich Text Format. RTF files store each list item's number as text, so no numbers are
//! computed here.

mod fonts;
mod table;
mod tokens;
mod words;

use std::mem::take;

use self::{
    fonts::RtfFontEncodings,
    table::RtfTable,
    tokens::{RtfToken, RtfTokenizer},
    words::{character, destination},
};
use crate::{
    content::{
        ExtractedContent, MAX_DEPTH, RefusalReason, RemainingTextBytes, Result, SkippedContent,
    },
    markup::{self, InlineTextStyle, MERGED_LEFT, MERGED_UP, ParagraphBuilder, TextBaselineShift},
    symbols::{self, SymbolFont},
};

/// Where the text of an RTF `{ ... }` group goes, such as the document's body or a footnote.
#[derive(Default, Clone, Copy, PartialEq)]
enum RtfDestination {
    #[default]
    Body,
    Ignored,
    FontTable,
    Footnote,
    Comment,
    Author,
    FieldInstruction,
    ListLabel,
}

/// The formatting and parsing state that an RTF `{ ... }` group inherits from the group around it.
#[derive(Default, Clone, Copy)]
struct RtfGroupState {
    destination: RtfDestination,
    style: InlineTextStyle,
    font: Option<i32>,
    /// The number of half points by which the text is raised.
    raise: i32,
    is_deleted: bool,
    is_in_table: bool,
    /// The number of fallback characters that follow each `\u`, for programs that do not support
    /// Unicode.
    fallback_length: usize,
}

/// An open `{ ... }` group, with the state to restore when it closes.
#[derive(Default)]
struct RtfGroup {
    state: RtfGroupState,
    /// The paragraph that this group interrupts, if the group's text has another destination, such
    /// as a footnote.
    outer: Option<ParagraphBuilder>,
    /// The instruction, such as `HYPERLINK "…"`, if this group is a field.
    field: String,
}

#[derive(Default)]
struct RtfReader {
    budget: RemainingTextBytes,
    groups: Vec<RtfGroup>,
    state: RtfGroupState,
    fonts: RtfFontEncodings,
    bytes: Vec<u8>,
    utf16_units: Vec<u16>,
    to_skip: usize,
    paragraph: ParagraphBuilder,
    table: RtfTable,
    text: String,
    footnotes: Vec<String>,
    author: Option<String>,
    skipped: SkippedContent,
    equations: usize,
}

pub(crate) fn read(bytes: &[u8], max_bytes: usize) -> Result<ExtractedContent> {
    let mut reader = RtfReader { budget: RemainingTextBytes(max_bytes), ..RtfReader::default() };
    reader.state.fallback_length = 1;
    let mut is_optional = false;
    for token in RtfTokenizer(bytes).skip_while(|token| !matches!(token, RtfToken::Open)) {
        match token {
            RtfToken::Byte(_) | RtfToken::Control(..) if reader.to_skip > 0 => reader.to_skip -= 1,
            RtfToken::Byte(_) | RtfToken::Control(..)
                if reader.state.destination == RtfDestination::Ignored => {}
            RtfToken::Byte(byte) => reader.bytes.push(byte),
            RtfToken::Control(b"*", _) => is_optional = true,
            RtfToken::Control(b"u", Some(unit)) => {
                if !reader.bytes.is_empty() {
                    reader.flush()?;
                }
                reader.utf16_units.push(unit as u16);
                reader.to_skip = reader.state.fallback_length;
            }
            RtfToken::Control(b"uc", length) => {
                reader.state.fallback_length = length.unwrap_or(1).clamp(0, 8) as usize
            }
            RtfToken::Control(word, number) => {
                reader.flush()?;
                reader.control(word, number, take(&mut is_optional))?;
            }
            RtfToken::Open if reader.groups.len() >= MAX_DEPTH => {
                return Err(RefusalReason::TooDeep);
            }
            RtfToken::Open => {
                reader.flush()?;
                reader.groups.push(RtfGroup { state: reader.state, ..RtfGroup::default() });
            }
            RtfToken::Close => {
                reader.close()?;
                if reader.groups.is_empty() {
                    return reader.finish();
                }
            }
        }
    }
    Err(RefusalReason::Damaged)
}

impl RtfReader {
    /// Decodes the buffered RTF characters, and writes them with the current formatting.
    fn flush(&mut self) -> Result<()> {
        if self.utf16_units.is_empty() && self.bytes.is_empty() {
            return Ok(());
        }
        let text = String::from_utf16_lossy(&take(&mut self.utf16_units));
        let bytes = take(&mut self.bytes);
        let text = text + &self.fonts.decode(self.state.font, &bytes);
        match self.state.destination {
            RtfDestination::FontTable => self.fonts.set_name(self.state.font.unwrap_or(0), &text),
            RtfDestination::FieldInstruction | RtfDestination::Author => self.write(&text, None)?,
            _ => self.write(&text, self.fonts.symbol_font(self.state.font))?,
        }
        Ok(())
    }

    fn write(&mut self, text: &str, font: Option<SymbolFont>) -> Result<()> {
        if !self.state.is_deleted {
            let mut style = InlineTextStyle { font, ..self.state.style };
            if style.position == TextBaselineShift::Baseline {
                style.position = TextBaselineShift::raised_by(self.state.raise);
            }
            self.paragraph.push(style, self.budget.charge(text)?);
        }
        Ok(())
    }

    fn take_paragraph(&mut self) -> String {
        self.skipped.finish_paragraph(take(&mut self.paragraph))
    }

    fn control(&mut self, word: &[u8], number: Option<i32>, is_optional: bool) -> Result<()> {
        let state = &mut self.state;
        let is_on = number != Some(0);
        let value = number.unwrap_or(0);
        let is_body = state.destination == RtfDestination::Body;
        match word {
            b"ansicpg" => self.fonts.set_code_page(value),
            b"deff" => self.fonts.default_font = value,
            b"fcharset" => self.fonts.set_charset(state.font.unwrap_or(0), value),
            b"f" => state.font = number,
            b"strike" | b"striked" => state.style.is_struck = is_on,
            b"super" => state.style.position = TextBaselineShift::Superscript,
            b"sub" => state.style.position = TextBaselineShift::Subscript,
            b"up" => state.raise = number.unwrap_or(6),
            b"nosupersub" => state.style.position = TextBaselineShift::Baseline,
            b"deleted" => state.is_deleted = is_on,
            b"v" => state.style.is_hidden = is_on,
            b"plain" => {
                state.style = InlineTextStyle::default();
                state.font = None;
                state.is_deleted = false;
                state.raise = 0;
            }
            b"pard" => state.is_in_table = false,
            b"intbl" => state.is_in_table = true,
            b"trowd" => self.table.layout.clear(),
            b"clvmrg" => self.table.next_mark = Some(MERGED_UP),
            b"clmrg" => self.table.next_mark = Some(MERGED_LEFT),
            b"cellx" => self.table.layout.push((value, self.table.next_mark.take())),
            b"cell" if is_body => {
                self.budget.spend(2)?;
                let cell = self.take_paragraph();
                self.table.cells.push(cell);
            }
            b"row" if is_body => {
                self.budget.spend(2)?;
                self.table.end_row();
            }
            b"par" | b"\n" | b"\r" | b"sect" if is_body && !state.is_in_table => {
                self.end_paragraph()?
            }
            _ => match (character(word), destination(word)) {
                (Some(text), _) => self.write(text, None)?,
                (_, Some(destination)) => self.enter(destination, word),
                _ if is_optional => self.enter(RtfDestination::Ignored, word),
                _ => {}
            },
        }
        Ok(())
    }

    fn enter(&mut self, destination: RtfDestination, word: &[u8]) {
        match word {
            b"pict" | b"NeXTGraphic" => self.skipped.pictures += 1,
            b"mmath" => self.equations += 1,
            _ => {}
        }
        if let Some(group) = self.groups.last_mut().filter(|_| destination != RtfDestination::Body)
        {
            group.outer.get_or_insert_with(|| take(&mut self.paragraph));
            let is_hidden = self.state.style.is_hidden;
            let style = InlineTextStyle { is_hidden, ..InlineTextStyle::default() };
            self.state = RtfGroupState { destination, style, raise: 0, ..self.state };
        }
    }

    fn close(&mut self) -> Result<()> {
        self.flush()?;
        self.to_skip = 0;
        let group = self.groups.pop().ok_or(RefusalReason::Damaged)?;
        let destination = std::mem::replace(&mut self.state, group.state).destination;
        if let Some(address) = markup::hyperlink_field_url(&group.field) {
            self.paragraph.push_link_url(&address);
        }
        // Word leaves the result of a symbol field empty, but other programs fill it in.
        let symbol = symbols::from_field(&group.field);
        if let Some(symbol) = symbol.filter(|symbol| !self.paragraph.ends_with(*symbol)) {
            self.write(&symbol.to_string(), None)?;
        }
        let Some(outer) = group.outer else { return Ok(()) };
        let text = self.take_paragraph();
        self.paragraph = outer;
        match destination {
            RtfDestination::Footnote => {
                let mark = self.budget.charge(format!("[^{}]", self.footnotes.len() + 1))?;
                self.paragraph.push_plain(&mark);
                self.footnotes.push(format!("{mark}: {}\n", text.trim()));
            }
            RtfDestination::Author => self.author = Some(text),
            RtfDestination::Comment => {
                self.paragraph.push_plain(&markup::comment(self.author.take().as_deref(), &text))
            }
            RtfDestination::FieldInstruction => {
                if let Some(group) = self.groups.last_mut() {
                    group.field = text;
                }
            }
            RtfDestination::ListLabel
                if text.contains(|c: char| c.is_ascii_digit() || c == '.' || c == ')') =>
            {
                self.paragraph.push_plain(&format!("{} ", text.trim()));
            }
            RtfDestination::ListLabel if !text.trim().is_empty() => {
                self.paragraph.push_plain(&format!("{} ", symbols::bullet(None, &text)));
            }
            _ => {}
        }
        Ok(())
    }

    fn end_paragraph(&mut self) -> Result<()> {
        if self.table.cells.is_empty() {
            self.text += &self.table.finish(&mut self.budget)?;
            let paragraph = self.take_paragraph();
            self.text += &paragraph;
            self.text += self.budget.charge("\n")?;
            return Ok(());
        }
        self.write("\n", None)
    }

    fn finish(mut self) -> Result<ExtractedContent> {
        if !self.table.cells.is_empty() {
            self.table.end_row();
        }
        self.end_paragraph()?;
        let mut content = self.skipped.with_text(self.text + &self.footnotes.concat());
        content.note_skipped(self.equations, "equation");
        Ok(content)
    }
}
