//! Reads the paragraphs and tables in one XML file of a Word document's zip archive.

use std::collections::HashMap;

use roxmltree::Node;

use super::styles::{DocxStyleProperties, DocxStyles, ListNumbering};
use crate::{
    content::Result,
    drawing::PackagePartReader,
    markup::{self, InlineTextStyle, MERGED_LEFT, MERGED_UP, ParagraphBuilder},
    math,
    numbering::NumberingStyle,
    symbols,
    xml::XmlNodeExt,
};

pub(super) struct DocxReader<'a> {
    pub part: PackagePartReader<'a>,
    /// The Word document's comments, keyed by id. Each is removed when the text refers to it.
    pub comments: HashMap<String, String>,
    /// The id and reference label (such as `[^1]`) of each footnote and endnote that has been
    /// referred to.
    pub notes: HashMap<&'static str, Vec<(String, String)>>,
    styles: DocxStyles,
    lists: ListNumbering,
    /// The instruction of each Word field that has begun but not ended, such as `HYPERLINK "…"`.
    fields: Vec<String>,
}

impl<'a> DocxReader<'a> {
    pub fn new(part: PackagePartReader<'a>, styles: DocxStyles, lists: ListNumbering) -> Self {
        Self {
            part,
            comments: HashMap::new(),
            notes: HashMap::new(),
            styles,
            lists,
            fields: Vec::new(),
        }
    }

    pub fn blocks(&mut self, parent: Node) -> Result<String> {
        let mut text = String::new();
        let mut outside_paragraph = ParagraphBuilder::default();
        for element in parent.elements() {
            match element.name() {
                "p" => text += &self.paragraph(element)?,
                "tr" => text += &self.row(element)?,
                "r" | "oMath" | "oMathPara" | "f" => {
                    self.inline(element, InlineTextStyle::default(), &mut outside_paragraph)?
                }
                "altChunk" => self.part.skipped.objects += 1,
                "del" | "moveFrom" | "Fallback" | "sdtPr" => {}
                _ => text += &self.blocks(element)?,
            }
        }
        Ok(text + &self.part.skipped.finish_paragraph(outside_paragraph))
    }

    fn paragraph(&mut self, element: Node) -> Result<String> {
        let properties = DocxStyleProperties::from_element(element);
        let mut paragraph = ParagraphBuilder::default();
        let style = self.styles.apply(&properties, InlineTextStyle::default());
        for child in element.elements() {
            self.inline(child, style, &mut paragraph)?;
        }
        let text = self.part.skipped.finish_paragraph(paragraph);
        let is_deleted =
            element.child_at("pPr/rPr/del").or(element.child_at("pPr/rPr/moveFrom")).is_some();
        let is_hidden = element.switch_at("pPr/rPr/vanish").unwrap_or(style.is_hidden);
        if (is_deleted || is_hidden) && text.is_empty() {
            return Ok(text);
        }
        let label =
            self.styles.list(&properties).map(|(list, depth)| self.lists.label(list, depth));
        Ok(format!("{}{text}\n", self.part.budget.charge(label.unwrap_or_default())?))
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

    fn inline(
        &mut self,
        element: Node,
        mut style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        let text = match element.name() {
            "t" => {
                out.push(style, &self.part.budget.charge(element.all_text())?);
                return Ok(());
            }
            "tab" | "ptab" => "\t".to_owned(),
            "br" | "cr" => "\n".to_owned(),
            "noBreakHyphen" => "-".to_owned(),
            "sym" | "symEx" => {
                let code = u32::from_str_radix(element.attribute("char").unwrap_or_default(), 16);
                let font = element.attribute("font").unwrap_or_default();
                symbols::from_code(font, code.unwrap_or(0xFFFD)).to_string()
            }
            "checkBox" => {
                let is_ticked = element.switch_at("checked").or(element.switch_at("default"));
                markup::checkbox(is_ticked == Some(true)).to_owned()
            }
            "ddList" => {
                let chosen = element.child_at("result").and_then(|result| result.number("val"));
                let entry = element.children_named("listEntry").nth(chosen.unwrap_or(0));
                entry.and_then(|entry| entry.attribute("val")).unwrap_or_default().to_owned()
            }
            "oMath" | "oMathPara" | "f" => math::office(element),
            // These elements are skipped. In particular, `Fallback` repeats a drawing, and
            // `moveFrom` repeats moved text at its old position.
            "del" | "moveFrom" | "Fallback" | "pPr" | "rPr" | "sdtPr" | "rt" => return Ok(()),
            "r" => {
                style = self.styles.apply(&DocxStyleProperties::from_element(element), style);
                // The pictures, notes and fields of a hidden run are hidden with its text.
                for child in
                    element.elements().filter(|child| !style.is_hidden || child.name() == "t")
                {
                    self.inline(child, style, out)?;
                }
                return Ok(());
            }
            _ => {
                let text = self.embedded_text(element)?;
                out.push_plain(&text);
                if element.name() != "txbxContent" {
                    for child in element.elements() {
                        self.inline(child, style, out)?;
                    }
                }
                let field = self.ended_field(element).unwrap_or_default();
                if let Some(address) = self.address(element).or(markup::hyperlink_field_url(&field))
                {
                    out.push_link_url(&self.part.budget.charge(address)?);
                }
                symbols::from_field(&field).map(String::from).unwrap_or_default()
            }
        };
        out.push_unicode(style, &self.part.budget.charge(text)?);
        Ok(())
    }

    /// Returns the text for a note reference, comment, text box or drawing inside a paragraph.
    fn embedded_text(&mut self, element: Node) -> Result<String> {
        let id = || element.attribute("id").unwrap_or_default();
        let (kind, numeral) = match element.name() {
            "footnoteReference" => ("footnote", NumberingStyle::Decimal),
            "endnoteReference" => ("endnote", NumberingStyle::LowerRoman),
            "commentReference" => return Ok(self.comments.remove(id()).unwrap_or_default()),
            "txbxContent" => return Ok(format!("\n{}", self.blocks(element)?)),
            _ => return self.part.graphic(element),
        };
        let notes = self.notes.entry(kind).or_default();
        let mark = format!("[^{}]", numeral.write(notes.len() as u32 + 1));
        notes.push((id().to_owned(), mark.clone()));
        self.part.budget.charge(mark)
    }

    /// Returns the URL of a `hyperlink` element that leads to another document.
    fn address(&self, element: Node) -> Option<String> {
        let address = self.part.address(element).filter(|_| element.name() == "hyperlink")?;
        let anchor = element.attribute("anchor").map(|anchor| format!("#{anchor}"));
        Some(address + &anchor.unwrap_or_default())
    }

    /// Tracks the Word fields (such as `HYPERLINK`) that have begun but not ended, and returns the
    /// instruction of the field that this element ends, if any.
    fn ended_field(&mut self, element: Node) -> Option<String> {
        match element.name() {
            "fldSimple" => return element.attribute("instr").map(str::to_owned),
            "instrText" => *self.fields.last_mut()? += &element.all_text(),
            "fldChar" => match element.attribute("fldCharType")? {
                "begin" => self.fields.push(String::new()),
                "end" => return self.fields.pop(),
                _ => {}
            },
            _ => {}
        }
        None
    }
}
