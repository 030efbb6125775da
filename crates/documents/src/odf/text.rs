//! Reads the paragraphs, lists, tables and frames that all kinds of OpenDocument file share.

use std::collections::HashMap;

use roxmltree::Node;

use super::{chart, styles::OdfStyles};
use crate::{
    content::{RemainingTextBytes, Result, SkippedContent},
    markup::{self, InlineTextStyle, MERGED_LEFT, MERGED_UP, ParagraphBuilder},
    math,
    numbering::{ListCounter, ListLevels},
    package::OfficePackage,
    xml::{self, XmlNodeExt},
};

pub(super) struct OdfReader<'a> {
    pub package: OfficePackage<'a>,
    pub styles: OdfStyles,
    pub budget: RemainingTextBytes,
    pub footnotes: String,
    pub skipped: SkippedContent,
    headings: ListCounter,
    counters: Vec<ListCounter>,
    /// Maps a list's id, or `style NAME` for the latest list with that style, to an index in
    /// `counters`.
    lists: HashMap<String, usize>,
}

struct EnclosingOdfList<'a> {
    style: &'a str,
    counter: usize,
    depth: usize,
}

impl<'a> OdfReader<'a> {
    pub fn new(package: OfficePackage<'a>, styles: OdfStyles, budget: RemainingTextBytes) -> Self {
        Self {
            package,
            styles,
            budget,
            footnotes: String::new(),
            skipped: SkippedContent::default(),
            headings: ListCounter::default(),
            counters: Vec::new(),
            lists: HashMap::new(),
        }
    }

    /// Returns the text of an element's children, with one line for each paragraph.
    pub fn blocks(&mut self, parent: Node) -> Result<String> {
        parent.elements().map(|child| self.block(child)).collect()
    }

    pub fn block(&mut self, element: Node) -> Result<String> {
        match element.name() {
            "p" => self.paragraph(element),
            "h" if element.attribute_is("is-list-header", "true")
                || self.styles.is_unnumbered(element) =>
            {
                self.paragraph(element)
            }
            "h" => {
                let depth = element.number::<usize>("outline-level").unwrap_or(1).saturating_sub(1);
                let restart = element.number("start-value");
                let label = self.headings.next(&self.styles.headings, depth, restart);
                let label = self.budget.charge(label.trim_start().trim_start_matches("- "))?;
                Ok(label.to_owned() + &self.paragraph(element)?)
            }
            "section" if element.attribute_is("display", "none") => {
                self.skipped.has_hidden_text = true;
                Ok(String::new())
            }
            "list" => self.list(element, None),
            "table" => self.table(element),
            "frame" => self.frame(element),
            "annotation" => Ok(self.comment(element)?.trim_start().to_owned() + "\n"),
            // `tracked-changes` holds deleted text, and a slide's notes are read separately.
            "tracked-changes" | "notes" => Ok(String::new()),
            _ => self.blocks(element),
        }
    }

    pub fn comment(&mut self, annotation: Node) -> Result<String> {
        let author = self
            .budget
            .charge(annotation.child_at("creator").map(Node::all_text).unwrap_or_default())?;
        Ok(markup::comment(Some(&author), &self.blocks(annotation)?))
    }

    fn paragraph(&mut self, element: Node) -> Result<String> {
        self.styled_paragraph(element, InlineTextStyle::default())
    }

    /// Returns the text of a paragraph that inherits a style, as one in a sheet's cell does.
    pub fn styled_paragraph(&mut self, element: Node, style: InlineTextStyle) -> Result<String> {
        let mut paragraph = ParagraphBuilder::default();
        self.inline(element, style, &mut paragraph)?;
        Ok(self.skipped.finish_paragraph(paragraph).trim_end().to_owned() + "\n")
    }

    fn inline(
        &mut self,
        parent: Node,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        let mut style = self.styles.apply(parent.attribute("style-name"), style);
        style.is_hidden |= parent.has_flag("is-hidden");
        for element in parent.children() {
            if element.is_text() {
                let text = self.budget.charge(element.text().unwrap_or_default())?;
                out.push(style, &text.replace('\n', " "));
            }
            if !element.is_element() {
                continue;
            }
            match element.name() {
                "s" => {
                    let spaces = element.number("c").unwrap_or(1);
                    self.budget.spend(spaces)?;
                    out.push(style, &" ".repeat(spaces));
                }
                "tab" => out.push(style, "\t"),
                "line-break" => out.push(style, "\n"),
                "a" => {
                    self.inline(element, style, out)?;
                    let address = element.attribute("href").unwrap_or_default();
                    out.push_link_url(self.budget.charge(address)?);
                }
                "note" => {
                    let mark =
                        element.child_at("note-citation").map(Node::all_text).unwrap_or_default();
                    let mark = self.budget.charge(format!("[^{mark}]"))?;
                    let note = self.blocks(element)?;
                    self.footnotes += &format!("{mark}: {}\n", note.trim());
                    out.push_plain(&mark);
                }
                "annotation" => out.push_plain(&self.comment(element)?),
                "frame" | "custom-shape" | "g" | "rect" => match self.block(element)?.trim() {
                    "" => {}
                    text if element.child_at("object").is_some() => out.push_plain(text),
                    text => out.push_plain(&format!("\n{text}\n")),
                },
                "ruby-text" | "number" => {}
                _ => self.inline(element, style, out)?,
            }
        }
        Ok(())
    }

    fn list(&mut self, element: Node, outer: Option<&EnclosingOdfList>) -> Result<String> {
        let own_style = element.attribute("style-name");
        let style = own_style.or(outer.map(|list| list.style)).unwrap_or_default();
        let list = match outer {
            Some(outer) => {
                EnclosingOdfList { style, counter: outer.counter, depth: outer.depth + 1 }
            }
            None => EnclosingOdfList { style, counter: self.counter(element, style), depth: 0 },
        };
        let mut text = String::new();
        for item in element.elements() {
            for (index, child) in
                item.elements().filter(|c| c.name() != "soft-page-break").enumerate()
            {
                text += &match child.name() {
                    "list" => self.list(child, Some(&list))?,
                    "p" | "h" if index == 0 && item.name() == "list-item" => {
                        let bullets = ListLevels::default();
                        let levels = self.styles.lists.get(style).unwrap_or(&bullets);
                        let restart = item.number("start-value");
                        let label = self.counters[list.counter].next(levels, list.depth, restart);
                        self.budget.charge(label)? + &self.paragraph(child)?
                    }
                    _ => self.block(child)?,
                };
            }
        }
        Ok(text)
    }

    fn counter(&mut self, list: Node, style: &str) -> usize {
        let by_style = format!("style {style}");
        let continued = list.attribute("continue-list").or_else(|| {
            list.attribute_is("continue-numbering", "true").then_some(by_style.as_str())
        });
        let index = continued.and_then(|key| self.lists.get(key).copied()).unwrap_or_else(|| {
            self.counters.push(ListCounter::default());
            self.counters.len() - 1
        });
        if let Some(id) = list.attribute("id") {
            self.lists.insert(id.to_owned(), index);
        }
        self.lists.insert(by_style, index);
        index
    }

    fn table(&mut self, table: Node) -> Result<String> {
        let mut text = String::new();
        for row in table.find_outermost("table-row") {
            let mut cells = Vec::new();
            let mut span = 0usize;
            for cell in row.elements() {
                let is_covered = cell.name() == "covered-table-cell";
                let words = if is_covered { String::new() } else { self.blocks(cell)? };
                for repeat in 0..cell.number("number-columns-repeated").unwrap_or(1usize) {
                    if !is_covered {
                        span = cell.number("number-columns-spanned").unwrap_or(1);
                    }
                    let mark = if span > 0 { MERGED_LEFT } else { MERGED_UP };
                    let words = if is_covered { mark } else { &words };
                    self.budget.spend(2 + if repeat > 0 { words.len() } else { 0 })?;
                    cells.push(words.to_owned());
                    span = span.saturating_sub(1);
                }
            }
            let line = markup::row(cells);
            let repeats = row.number("number-rows-repeated").unwrap_or(1usize);
            self.budget.spend(line.len().saturating_mul(repeats.saturating_sub(1)))?;
            text += &line.repeat(repeats);
        }
        Ok(text)
    }

    /// Returns the text of a frame's first child, which is its content. A picture after that child
    /// is only a preview.
    fn frame(&mut self, frame: Node) -> Result<String> {
        let Some(content) = frame.elements().next() else { return Ok(String::new()) };
        let text = match content.name() {
            "image" => {
                self.skipped.pictures += 1;
                let description =
                    frame.child_at("desc").or(frame.child_at("title")).map(Node::all_text);
                self.budget.charge(markup::picture(&description.unwrap_or_default()))?
            }
            "object" | "object-ole" | "plugin" => self.object(content)?,
            _ => self.block(content)?,
        };
        Ok(if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" })
    }

    /// Returns the text of an embedded equation, or the data table of an embedded chart.
    fn object(&mut self, object: Node) -> Result<String> {
        let folder = object.attribute("href").unwrap_or_default();
        let folder = folder.trim_start_matches("./").trim_end_matches('/');
        let source = self.package.part(&format!("{folder}/content.xml"))?;
        let tree = xml::parse(&source)?;
        if let Some(equation) = tree.root().child_at("math").or(object.child_at("math")) {
            return self.budget.charge(math::mathml(equation));
        }
        let Some(chart) = tree.root().child_at("document-content/body/chart") else {
            self.skipped.objects += 1;
            return Ok(String::new());
        };
        self.budget.charge(chart::read(tree.root(), chart))
    }
}
