//! Rich Text Format. Writers store each list item's number as text, so none is computed here.

mod fonts;
mod table;
mod tokens;
mod words;

use std::mem::take;

use self::{
    fonts::Fonts,
    table::Table,
    tokens::{Token, Tokens},
    words::{character, destination},
};
use crate::{
    content::{Budget, Content, MAX_DEPTH, Problem, Result},
    markup::{self, MERGED_LEFT, MERGED_UP, Paragraph, Position, Style},
};

/// Where the text of a group goes.
#[derive(Default, Clone, Copy, PartialEq)]
enum Destination {
    #[default]
    Body,
    Nowhere,
    FontTable,
    Footnote,
    Comment,
    Author,
    Instruction,
    Label,
}

/// What a group inherits from the one around it.
#[derive(Default, Clone, Copy)]
struct State {
    destination: Destination,
    style: Style,
    font: Option<i32>,
    is_deleted: bool,
    is_hidden: bool,
    is_in_table: bool,
    /// How many characters follow each `\u` for readers that do not know it.
    fallback_length: usize,
}

#[derive(Default)]
struct Group {
    state: State,
    /// The paragraph that this group interrupts, if its text goes elsewhere.
    outer: Option<Paragraph>,
    /// The address of the link that this group is.
    address: Option<String>,
}

#[derive(Default)]
struct Reader {
    budget: Budget,
    groups: Vec<Group>,
    state: State,
    fonts: Fonts,
    bytes: Vec<u8>,
    units: Vec<u16>,
    to_skip: usize,
    paragraph: Paragraph,
    table: Table,
    text: String,
    footnotes: Vec<String>,
    author: Option<String>,
    pictures: usize,
    equations: usize,
}

pub(crate) fn read(bytes: &[u8], most_bytes: usize) -> Result<Content> {
    let mut reader = Reader { budget: Budget(most_bytes), ..Reader::default() };
    reader.state.fallback_length = 1;
    let mut is_optional = false;
    for token in Tokens(bytes).skip_while(|token| !matches!(token, Token::Open)) {
        match token {
            Token::Byte(_) | Token::Control(..) if reader.to_skip > 0 => reader.to_skip -= 1,
            Token::Byte(_) | Token::Control(..)
                if reader.state.destination == Destination::Nowhere => {}
            Token::Byte(byte) => reader.bytes.push(byte),
            Token::Control(b"*", _) => is_optional = true,
            Token::Control(b"u", Some(unit)) => {
                if !reader.bytes.is_empty() {
                    reader.flush()?;
                }
                reader.units.push(unit as u16);
                reader.to_skip = reader.state.fallback_length;
            }
            Token::Control(b"uc", length) => {
                reader.state.fallback_length = length.unwrap_or(1).clamp(0, 8) as usize
            }
            Token::Control(word, number) => {
                reader.flush()?;
                reader.control(word, number, take(&mut is_optional))?;
            }
            Token::Open if reader.groups.len() >= MAX_DEPTH => return Err(Problem::TooDeep),
            Token::Open => {
                reader.flush()?;
                reader.groups.push(Group { state: reader.state, ..Group::default() });
            }
            Token::Close => {
                reader.close()?;
                if reader.groups.is_empty() {
                    return reader.finish();
                }
            }
        }
    }
    Err(Problem::Damaged)
}

impl Reader {
    /// Writes the characters that have been collected since the last change of state.
    fn flush(&mut self) -> Result<()> {
        if self.units.is_empty() && self.bytes.is_empty() {
            return Ok(());
        }
        let text = String::from_utf16_lossy(&take(&mut self.units));
        let bytes = take(&mut self.bytes);
        self.write(&(text + &self.fonts.decode(self.state.font, &bytes)))
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let State { destination, is_deleted, is_hidden, style, .. } = self.state;
        if !is_deleted && !is_hidden && destination != Destination::FontTable {
            self.paragraph.push(style, self.budget.take(text)?);
        }
        Ok(())
    }

    fn control(&mut self, word: &[u8], number: Option<i32>, is_optional: bool) -> Result<()> {
        let state = &mut self.state;
        let is_on = number != Some(0);
        let value = number.unwrap_or(0);
        let is_body = state.destination == Destination::Body;
        match word {
            b"ansicpg" => self.fonts.set_code_page(value),
            b"deff" => self.fonts.default_font = value,
            b"fcharset" => self.fonts.set_charset(state.font.unwrap_or(0), value),
            b"f" => state.font = number,
            b"strike" | b"striked" => state.style.is_struck = is_on,
            b"super" => state.style.position = Position::Raised,
            b"sub" => state.style.position = Position::Lowered,
            b"nosupersub" => state.style.position = Position::Baseline,
            b"deleted" => state.is_deleted = is_on,
            b"v" => state.is_hidden = is_on,
            b"plain" => {
                (state.style, state.font, state.is_deleted, state.is_hidden) = Default::default()
            }
            b"pard" => state.is_in_table = false,
            b"intbl" => state.is_in_table = true,
            b"trowd" => self.table.layout.clear(),
            b"clvmrg" => self.table.next_mark = Some(MERGED_UP),
            b"clmrg" => self.table.next_mark = Some(MERGED_LEFT),
            b"cellx" => self.table.layout.push((value, self.table.next_mark.take())),
            b"cell" if is_body => {
                self.budget.spend(2)?;
                self.table.cells.push(take(&mut self.paragraph).finish());
            }
            b"row" if is_body => self.budget.spend(2).map(|()| self.table.end_row())?,
            b"par" | b"\n" | b"\r" | b"sect" if is_body && !state.is_in_table => {
                self.end_paragraph()?
            }
            _ => match (character(word), destination(word)) {
                (Some(text), _) => self.write(text)?,
                (_, Some(destination)) => self.enter(destination, word),
                _ if is_optional => self.enter(Destination::Nowhere, word),
                _ => {}
            },
        }
        Ok(())
    }

    fn enter(&mut self, destination: Destination, word: &[u8]) {
        self.pictures += usize::from(matches!(word, b"pict" | b"NeXTGraphic"));
        self.equations += usize::from(word == b"mmath");
        if let Some(group) = self.groups.last_mut().filter(|_| destination != Destination::Body) {
            group.outer.get_or_insert_with(|| take(&mut self.paragraph));
            self.state = State { destination, style: Style::default(), ..self.state };
        }
    }

    fn close(&mut self) -> Result<()> {
        self.flush()?;
        self.to_skip = 0;
        let group = self.groups.pop().ok_or(Problem::Damaged)?;
        let destination = std::mem::replace(&mut self.state, group.state).destination;
        if let Some(address) = group.address {
            self.paragraph.push_address(&address);
        }
        let Some(outer) = group.outer else { return Ok(()) };
        let text = std::mem::replace(&mut self.paragraph, outer).finish();
        match destination {
            Destination::Footnote => {
                let mark = self.budget.take(format!("[^{}]", self.footnotes.len() + 1))?;
                self.paragraph.push_plain(&mark);
                self.footnotes.push(format!("{mark}: {}\n", text.trim()));
            }
            Destination::Author => self.author = Some(text),
            Destination::Comment => {
                self.paragraph.push_plain(&markup::comment(self.author.take().as_deref(), &text))
            }
            Destination::Instruction => {
                if let Some(field) = self.groups.last_mut() {
                    field.address = markup::field_address(&text);
                }
            }
            Destination::Label
                if text.contains(|c: char| c.is_ascii_digit() || c == '.' || c == ')') =>
            {
                self.paragraph.push_plain(&format!("{} ", text.trim()));
            }
            Destination::Label if !text.trim().is_empty() => self.paragraph.push_plain("- "),
            _ => {}
        }
        Ok(())
    }

    fn end_paragraph(&mut self) -> Result<()> {
        if self.table.cells.is_empty() {
            self.text += &self.table.finish(&mut self.budget)?;
            self.text += &take(&mut self.paragraph).finish();
            self.text += self.budget.take("\n")?;
            return Ok(());
        }
        self.write("\n")
    }

    fn finish(mut self) -> Result<Content> {
        if !self.table.cells.is_empty() {
            self.table.end_row();
        }
        self.end_paragraph()?;
        let mut content = Content::new(self.text + &self.footnotes.concat());
        content.skipped(self.pictures, "picture");
        content.skipped(self.equations, "equation");
        Ok(content)
    }
}
