//! Paragraphs, lists, tables and frames, which all kinds of OpenDocument file share.

use std::collections::HashMap;

use roxmltree::Node;

use super::styles::Styles;
use crate::{
    content::{Budget, Result},
    markup::{self, MERGED_LEFT, MERGED_UP, Paragraph, Style},
    math,
    numbering::{Counter, Levels},
    package::Package,
    xml::{self, NodeExt},
};

pub(super) struct Reader<'a> {
    pub package: Package<'a>,
    pub styles: Styles,
    pub budget: Budget,
    pub footnotes: String,
    pub pictures: usize,
    pub objects: usize,
    headings: Counter,
    counters: Vec<Counter>,
    /// The index in `counters` of the list with this id, or of the latest list with this style.
    lists: HashMap<String, usize>,
}

struct List<'a> {
    style: &'a str,
    counter: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(package: Package<'a>, styles: Styles, budget: Budget) -> Self {
        let (footnotes, headings, counters, lists) = Default::default();
        Self {
            package,
            styles,
            budget,
            footnotes,
            pictures: 0,
            objects: 0,
            headings,
            counters,
            lists,
        }
    }

    /// The text of an element's children, a line for each paragraph.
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
                let label = self.budget.take(label.trim_start().trim_start_matches("- "))?;
                Ok(label.to_owned() + &self.paragraph(element)?)
            }
            "list" => self.list(element, None),
            "table" => self.table(element),
            "frame" => self.frame(element),
            "annotation" => Ok(self.comment(element)?.trim_start().to_owned() + "\n"),
            // Deleted text is kept under `tracked-changes`, and a slide's notes are read apart.
            "tracked-changes" | "notes" => Ok(String::new()),
            _ => self.blocks(element),
        }
    }

    pub fn comment(&mut self, annotation: Node) -> Result<String> {
        let author = self
            .budget
            .take(annotation.child_at("creator").map(Node::all_text).unwrap_or_default())?;
        Ok(markup::comment(Some(&author), &self.blocks(annotation)?))
    }

    fn paragraph(&mut self, element: Node) -> Result<String> {
        let mut paragraph = Paragraph::default();
        self.inline(element, Style::default(), &mut paragraph)?;
        Ok(paragraph.finish().trim_end().to_owned() + "\n")
    }

    fn inline(&mut self, parent: Node, style: Style, out: &mut Paragraph) -> Result<()> {
        let style = self.styles.apply(parent, style);
        for element in parent.children() {
            if element.is_text() {
                let text = self.budget.take(element.text().unwrap_or_default())?;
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
                    out.push_address(self.budget.take(address)?);
                }
                "note" => {
                    let mark =
                        element.child_at("note-citation").map(Node::all_text).unwrap_or_default();
                    let mark = self.budget.take(format!("[^{mark}]"))?;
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

    fn list(&mut self, element: Node, outer: Option<&List>) -> Result<String> {
        let own_style = element.attribute("style-name");
        let style = own_style.or(outer.map(|list| list.style)).unwrap_or_default();
        let list = match outer {
            Some(outer) => List { style, counter: outer.counter, depth: outer.depth + 1 },
            None => List { style, counter: self.counter(element, style), depth: 0 },
        };
        let mut text = String::new();
        for item in element.elements() {
            for (index, child) in
                item.elements().filter(|c| c.name() != "soft-page-break").enumerate()
            {
                text += &match child.name() {
                    "list" => self.list(child, Some(&list))?,
                    "p" | "h" if index == 0 && item.name() == "list-item" => {
                        let bullets = Levels::default();
                        let levels = self.styles.lists.get(style).unwrap_or(&bullets);
                        let restart = item.number("start-value");
                        let label = self.counters[list.counter].next(levels, list.depth, restart);
                        self.budget.take(label)? + &self.paragraph(child)?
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
            self.counters.push(Counter::default());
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

    /// The first child is the frame's content. A picture after it is only a preview of that.
    fn frame(&mut self, frame: Node) -> Result<String> {
        let Some(content) = frame.elements().next() else { return Ok(String::new()) };
        let text = match content.name() {
            "image" => {
                self.pictures += 1;
                let description =
                    frame.child_at("desc").or(frame.child_at("title")).map(Node::all_text);
                self.budget.take(markup::picture(&description.unwrap_or_default()))?
            }
            "object" | "object-ole" | "plugin" => self.object(content)?,
            _ => self.block(content)?,
        };
        Ok(if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" })
    }

    /// An equation, or the table of figures behind a chart.
    fn object(&mut self, object: Node) -> Result<String> {
        let folder = object.attribute("href").unwrap_or_default();
        let folder = folder.trim_start_matches("./").trim_end_matches('/');
        let source = self.package.part(&format!("{folder}/content.xml"))?;
        let tree = xml::parse(&source)?;
        if let Some(equation) = tree.root().child_at("math").or(object.child_at("math")) {
            return self.budget.take(math::mathml(equation));
        }
        let Some(chart) = tree.root().child_at("document-content/body/chart") else {
            self.objects += 1;
            return Ok(String::new());
        };
        let words =
            |parent: Node| parent.find_outermost("p").map(Node::all_text).collect::<String>();
        let title = chart.child_at("chart/title").map(words).unwrap_or_default();
        let rows =
            chart.find_outermost("table-row").map(|row| markup::row(row.elements().map(words)));
        self.budget.take(markup::chart(&title, &rows.collect::<String>()))
    }
}
