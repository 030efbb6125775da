//! The paragraphs and tables of one part of a Word document.

use std::collections::HashMap;

use roxmltree::Node;

use super::styles::{Lists, Properties, Styles};
use crate::{
    content::Result,
    drawing::Part,
    markup::{self, MERGED_LEFT, MERGED_UP, Paragraph, Style},
    math,
    numbering::Numeral,
    xml::NodeExt,
};

pub(super) struct Reader<'a> {
    pub part: Part<'a>,
    /// By id. Each is taken out where the text refers to it.
    pub comments: HashMap<String, String>,
    /// The id and mark of each footnote and endnote that has been referred to.
    pub notes: HashMap<&'static str, Vec<(String, String)>>,
    pub has_hidden_text: bool,
    styles: Styles,
    lists: Lists,
    /// The instruction of each field that is open, such as `HYPERLINK "…"`.
    fields: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(part: Part<'a>, styles: Styles, lists: Lists) -> Self {
        let (comments, notes, fields) = Default::default();
        Self { part, comments, notes, has_hidden_text: false, styles, lists, fields }
    }

    pub fn blocks(&mut self, parent: Node) -> Result<String> {
        let mut text = String::new();
        let mut loose = Paragraph::default();
        for element in parent.elements() {
            match element.name() {
                "p" => text += &self.paragraph(element)?,
                "tr" => text += &self.row(element)?,
                "r" | "oMath" | "oMathPara" | "f" => {
                    self.inline(element, Style::default(), &mut loose)?
                }
                "altChunk" => self.part.objects += 1,
                "del" | "moveFrom" | "Fallback" | "sdtPr" => {}
                _ => text += &self.blocks(element)?,
            }
        }
        Ok(text + &loose.finish())
    }

    fn paragraph(&mut self, element: Node) -> Result<String> {
        let properties = Properties::of(element);
        let mut paragraph = Paragraph::default();
        let style = self.styles.apply(&properties, Style::default());
        element.elements().try_for_each(|child| self.inline(child, style, &mut paragraph))?;
        let text = paragraph.finish();
        let is_deleted =
            element.child_at("pPr/rPr/del").or(element.child_at("pPr/rPr/moveFrom")).is_some();
        if is_deleted && text.is_empty() {
            return Ok(text);
        }
        let label =
            self.styles.list(&properties).map(|(list, depth)| self.lists.label(list, depth));
        Ok(format!("{}{text}\n", self.part.budget.take(label.unwrap_or_default())?))
    }

    fn row(&mut self, row: Node) -> Result<String> {
        if row.child_at("trPr/del").is_some() {
            return Ok(String::new());
        }
        // Word's tables have at most 63 columns.
        let count =
            |element: Node, path| Some(element.child_at(path)?.number::<usize>("val")?.min(63));
        let mut cells = vec![String::new(); count(row, "trPr/gridBefore").unwrap_or(0)];
        self.part.budget.spend(2 * cells.len())?;
        for cell in row.find_outermost("tc") {
            let continues = |path| {
                cell.child_at(path).is_some_and(|merge| !merge.attribute_is("val", "restart"))
            };
            let text = self.blocks(cell)?;
            let (text, covered) = match text.trim() {
                "" if continues("tcPr/vMerge") => (MERGED_UP.to_owned(), MERGED_UP),
                "" if continues("tcPr/hMerge") => (MERGED_LEFT.to_owned(), MERGED_LEFT),
                _ => (text, MERGED_LEFT),
            };
            let span = count(cell, "tcPr/gridSpan").unwrap_or(1);
            self.part.budget.spend(2 * span.max(1))?;
            cells.push(text);
            cells.extend((1..span).map(|_| covered.to_owned()));
        }
        Ok(markup::row(cells))
    }

    fn inline(&mut self, element: Node, mut style: Style, out: &mut Paragraph) -> Result<()> {
        let text = match element.name() {
            "t" => element.all_text(),
            "tab" | "ptab" => "\t".to_owned(),
            "br" | "cr" => "\n".to_owned(),
            "noBreakHyphen" => "-".to_owned(),
            "sym" => symbol(element).to_string(),
            "checkBox" => {
                let is_ticked = element.switch_at("checked").or(element.switch_at("default"));
                if is_ticked == Some(true) { "☒" } else { "☐" }.to_owned()
            }
            "ddList" => {
                let chosen = element.child_at("result").and_then(|result| result.number("val"));
                let entry = element.children_named("listEntry").nth(chosen.unwrap_or(0));
                entry.and_then(|entry| entry.attribute("val")).unwrap_or_default().to_owned()
            }
            "oMath" | "oMathPara" | "f" => math::office(element),
            // A drawing is stored twice, and text that was moved is also stored where it was.
            "del" | "moveFrom" | "Fallback" | "pPr" | "rPr" | "sdtPr" | "rt" => return Ok(()),
            "r" => {
                let properties = Properties::of(element);
                if self.styles.is_hidden(&properties) {
                    self.has_hidden_text |= element.child_at("t").is_some();
                    return Ok(());
                }
                style = self.styles.apply(&properties, style);
                return element.elements().try_for_each(|child| self.inline(child, style, out));
            }
            _ => {
                let text = self.insertion(element)?;
                out.push_plain(&text);
                if element.name() != "txbxContent" {
                    element.elements().try_for_each(|child| self.inline(child, style, out))?;
                }
                if let Some(address) = self.address(element) {
                    out.push_address(&self.part.budget.take(address)?);
                }
                return Ok(());
            }
        };
        out.push(style, &self.part.budget.take(text)?);
        Ok(())
    }

    /// The text for a mark or drawing that stands in a paragraph.
    fn insertion(&mut self, element: Node) -> Result<String> {
        let id = || element.attribute("id").unwrap_or_default();
        let (kind, numeral) = match element.name() {
            "footnoteReference" => ("footnote", Numeral::Decimal),
            "endnoteReference" => ("endnote", Numeral::LowerRoman),
            "commentReference" => return Ok(self.comments.remove(id()).unwrap_or_default()),
            "txbxContent" => return Ok(format!("\n{}", self.blocks(element)?)),
            _ => return self.part.graphic(element),
        };
        let notes = self.notes.entry(kind).or_default();
        let mark = format!("[^{}]", numeral.write(notes.len() as u32 + 1));
        notes.push((id().to_owned(), mark.clone()));
        self.part.budget.take(mark)
    }

    /// The address of the link that this element ends, if it ends one.
    fn address(&mut self, element: Node) -> Option<String> {
        match element.name() {
            "hyperlink" => {
                let anchor = element.attribute("anchor").map(|anchor| format!("#{anchor}"));
                return Some(self.part.address(element)? + &anchor.unwrap_or_default());
            }
            "fldSimple" => return markup::field_address(element.attribute("instr")?),
            "instrText" => *self.fields.last_mut()? += &element.all_text(),
            "fldChar" => match element.attribute("fldCharType")? {
                "begin" => self.fields.push(String::new()),
                "end" => return markup::field_address(&self.fields.pop()?),
                _ => {}
            },
            _ => {}
        }
        None
    }
}

/// A character of the Symbol or Wingdings font. Those that are not known are marked as such.
fn symbol(element: Node) -> char {
    let code = element.attribute("char").and_then(|code| u32::from_str_radix(code, 16).ok());
    match code {
        Some(code @ (0..0x100 | 0xF000..0xF100)) => {
            markup::symbol(element.attribute("font").unwrap_or_default(), code as u8)
        }
        code => code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER),
    }
}
