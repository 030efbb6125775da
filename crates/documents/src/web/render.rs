//! Renders an HTML tree as text.

use dom_query::{Document, NodeRef};

use crate::{
    content::{ExtractedContent, MAX_DEPTH, RefusalReason, RemainingTextBytes, Result},
    markup::{self, InlineTextStyle, MERGED_LEFT, MERGED_UP, ParagraphBuilder, TextBaselineShift},
    math,
    numbering::NumberingStyle,
    xml::{self, XmlNodeExt},
};

const BLOCK_ELEMENTS: &str = "address article aside blockquote caption center dd details div dl dt fieldset \
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p section \
    summary table tbody td tfoot th thead tr ul";

/// Rewrites struck-out styles and MathML as plain elements and text, and removes hidden elements.
/// This must be done before article extraction, which strips styles and MathML.
pub(super) fn preserve_formatting(document: &Document) {
    for node in document.select("[style*=line-through], .line-through").nodes() {
        if node.has_name("span") || node.has_name("font") {
            node.rename("s");
        } else {
            node.set_html(format!("<s>{}</s>", node.inner_html()));
        }
    }
    for node in document.select("math").nodes() {
        // HTML allows `xlink:href` without a declaration of its prefix, but XML does not.
        let mathml = node.html().replace("&nbsp;", " ");
        let source = format!(r#"<mrow xmlns:xlink="http://www.w3.org/1999/xlink">{mathml}</mrow>"#);
        let Ok(tree) = xml::parse(&source) else { continue };
        let tex = tree
            .root()
            .find_outermost("annotation")
            .find(|note| note.attribute_is("encoding", "application/x-tex"));
        node.set_text(tex.map_or_else(
            || math::mathml(tree.root()),
            |tex| format!("${}$", tex.all_text().trim()),
        ));
        // Wikipedia hides its MathML and shows a picture of it.
        if let Some(parent) = node.parent() {
            parent.remove_attr("style");
        }
    }
    let hidden_selector =
        "[hidden], [style*='display:none'], [style*='display: none'], .katex-html";
    document.select(hidden_selector).remove();
}

pub(super) fn text(document: &Document, max_bytes: usize) -> Result<ExtractedContent> {
    let mut reader = HtmlToTextConverter {
        budget: RemainingTextBytes(max_bytes),
        pictures: 0,
        depth: 0,
        list_depth: 0,
    };
    let mut content = ExtractedContent::new(
        reader.inner_text(&document.root(), InlineTextStyle::default())? + "\n",
    );
    content.note_skipped(reader.pictures, "picture");
    Ok(content)
}

struct HtmlToTextConverter {
    budget: RemainingTextBytes,
    pictures: usize,
    depth: usize,
    list_depth: usize,
}

impl HtmlToTextConverter {
    /// Returns the text of a node's children, with no empty lines at either end.
    fn inner_text(&mut self, node: &NodeRef, style: InlineTextStyle) -> Result<String> {
        let mut out = ParagraphBuilder::default();
        self.children(node, style, &mut out)?;
        Ok(out.finish().trim_end().trim_start_matches('\n').to_owned())
    }

    fn children(
        &mut self,
        node: &NodeRef,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(RefusalReason::TooDeep);
        }
        self.depth += 1;
        for child in node.children_it(false) {
            self.node(&child, style, out)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn node(
        &mut self,
        node: &NodeRef,
        mut style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        if node.is_text() {
            for (index, word) in node.text().split(|c: char| c.is_ascii_whitespace()).enumerate() {
                if index > 0 && !out.ends_in_space() {
                    out.push(style, " ");
                }
                out.push(style, self.budget.charge(word)?);
            }
            return Ok(());
        }
        let name = node.node_name().unwrap_or_default();
        match &*name {
            "head" | "script" | "style" | "noscript" | "template" | "svg" | "nav" | "iframe"
            | "rt" => {
                return Ok(());
            }
            "br" => out.push_plain("\n"),
            "img" => {
                self.pictures += 1;
                out.push_plain(&self.budget.charge(markup::picture(&node.attr_or("alt", "")))?);
            }
            "s" | "del" | "strike" => style.is_struck = true,
            "sup" => style.position = TextBaselineShift::Superscript,
            "sub" => style.position = TextBaselineShift::Subscript,
            _ => {}
        }

        let block = match &*name {
            "pre" => self.budget.charge(preformatted(node))?,
            "ol" | "ul" => self.list(node, style)?,
            "table" if !node.is("[role=presentation], :has(table)") => self.table(node, style)?,
            "blockquote" => {
                let lines = self.inner_text(node, style)?;
                lines
                    .lines()
                    .map(|line| self.budget.charge("> ").map(|mark| format!("{mark}{line}\n")))
                    .collect::<Result<_>>()?
            }
            name if BLOCK_ELEMENTS.split(' ').any(|block| block == name) => {
                self.inner_text(node, style)?
            }
            _ => {
                self.children(node, style, out)?;
                let address = node.attr("href").filter(|address| {
                    address.starts_with("http") || address.starts_with("mailto:")
                });
                if let Some(address) =
                    address.filter(|_| node.has_name("a") && !out.ends_in_space())
                {
                    out.push_link_url(self.budget.charge(&*address)?);
                }
                return Ok(());
            }
        };
        out.end_line();
        out.push_plain(block.trim_end());
        out.end_line();
        Ok(())
    }

    fn list(&mut self, list: &NodeRef, style: InlineTextStyle) -> Result<String> {
        let numeral = NumberingStyle::from_sample(&list.attr_or("type", "1"));
        let mut text = String::new();
        let mut next = number(list, "start").unwrap_or(1);
        let indent = "  ".repeat(self.list_depth);
        self.list_depth += 1;
        for item in list.children_it(false) {
            let mut out = ParagraphBuilder::default();
            self.node(&item, style, &mut out)?;
            let words = out.finish();
            if item.has_name("li") {
                let current = number(&item, "value").unwrap_or(next);
                next = current.saturating_add(1);
                let label =
                    if list.has_name("ol") { numeral.write(current) + "." } else { "-".to_owned() };
                if !words.is_empty() {
                    text += &self.budget.charge(format!("{indent}{label} "))?;
                }
            }
            text += &words;
        }
        self.list_depth -= 1;
        Ok(text)
    }

    fn table(&mut self, table: &NodeRef, style: InlineTextStyle) -> Result<String> {
        let mut text = String::new();
        // This holds, for each column, the number of further rows that a cell above covers.
        let mut covered: Vec<u32> = Vec::new();
        for row in table.descendants_it() {
            if row.has_name("caption") {
                text += &(self.inner_text(&row, style)? + "\n");
            }
            if !row.has_name("tr") {
                continue;
            }
            let mut cells = Vec::new();
            let mut row_cells = row.element_children().into_iter();
            loop {
                if let Some(rows) = covered.get_mut(cells.len()).filter(|rows| **rows > 0) {
                    *rows -= 1;
                    cells.push(self.budget.charge(MERGED_UP.to_owned())?);
                    continue;
                }
                let Some(cell) = row_cells.next() else { break };
                let span = number(&cell, "colspan").unwrap_or(1).clamp(1, 1000) as usize;
                self.budget.spend(2 * span)?;
                covered.resize(covered.len().max(cells.len() + span), 0);
                covered[cells.len()..][..span]
                    .fill(number(&cell, "rowspan").unwrap_or(1).saturating_sub(1));
                cells.push(self.inner_text(&cell, style)?);
                cells.extend((1..span).map(|_| MERGED_LEFT.to_owned()));
            }
            // A row with only one cell is used for layout, so it is written as plain text.
            text += &match &cells[..] {
                [cell] => format!("{cell}\n"),
                _ => markup::row(cells),
            };
        }
        Ok(text)
    }
}

fn number(node: &NodeRef, attribute: &str) -> Option<u32> {
    node.attr(attribute)?.trim().parse().ok()
}

fn preformatted(node: &NodeRef) -> String {
    let parts = node.descendants_it().filter_map(|part| {
        if part.is_text() {
            Some(part.text().to_string())
        } else {
            part.has_name("br").then(|| "\n".to_owned())
        }
    });
    parts.collect()
}
