//! Renders an HTML tree as text.

use dom_query::{Document, NodeRef};

use super::{controls, has_role, number, styles};
use crate::{
    content::{
        ExtractedContent, MAX_DEPTH, RefusalReason, RemainingTextBytes, Result, SkippedContent,
    },
    markup::{self, InlineTextStyle, ParagraphBuilder},
    numbering::NumberingStyle,
};

const BLOCK_ELEMENTS: &str = "address article aside blockquote caption center dd details dialog div dl dt \
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol p \
    pre section summary table textarea ul";
const SKIPPED_ELEMENTS: &str = "datalist head noembed noframes rp rt script style template title";

pub(super) fn text(document: &Document, max_bytes: usize) -> Result<ExtractedContent> {
    let mut converter = HtmlToTextConverter {
        budget: RemainingTextBytes(max_bytes),
        ..HtmlToTextConverter::default()
    };
    let text = converter.inner_text(&document.root(), InlineTextStyle::default())?;
    Ok(converter.skipped.with_text(text + "\n"))
}

#[derive(Default)]
pub(super) struct HtmlToTextConverter {
    pub budget: RemainingTextBytes,
    skipped: SkippedContent,
    depth: usize,
    list_depth: usize,
    is_preformatted: bool,
}

impl HtmlToTextConverter {
    /// Returns the text of a node's children, with no empty lines at either end.
    pub fn inner_text(&mut self, node: &NodeRef, style: InlineTextStyle) -> Result<String> {
        let mut out = ParagraphBuilder::default();
        self.children(node, style, &mut out)?;
        Ok(out.finish().trim_end().trim_start_matches('\n').to_owned())
    }

    /// Returns the text of a node with its own formatting.
    pub fn outer_text(&mut self, node: &NodeRef, style: InlineTextStyle) -> Result<String> {
        let mut out = ParagraphBuilder::default();
        self.node(node, style, &mut out)?;
        Ok(out.finish().trim_end().trim_start_matches('\n').to_owned())
    }

    fn children(
        &mut self,
        node: &NodeRef,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        let bytes_left = self.budget.0;
        self.nested(|it| {
            node.children_it(false).try_for_each(|child| it.node(&child, style, out))
        })?;
        // Every word is charged to the budget, so an unchanged budget means that there was none.
        if self.budget.0 == bytes_left {
            self.push_separated(&controls::icon(node).unwrap_or_default(), style, out)?;
        }
        Ok(())
    }

    fn node(
        &mut self,
        node: &NodeRef,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        if node.is_text() {
            return self.push_words(&node.text(), style, out);
        }
        let Some(name) = node.node_name() else { return Ok(()) };
        // KaTeX draws each equation a second time, beside its MathML.
        if is_one_of(&name, SKIPPED_ELEMENTS) || node.has_class("katex-html") {
            return Ok(());
        }
        let style = styles::text_style(node, style);
        let is_block = is_one_of(&name, BLOCK_ELEMENTS) || has_role(node, &["row"]);
        // Wikipedia hides its MathML and shows a picture of it.
        let is_hidden = styles::is_hidden(node)
            && !node.first_element_child().is_some_and(|child| child.has_name("math"));
        let is_separate = !is_block && !self.is_preformatted && styles::is_separate_box(node);
        if is_separate {
            separate(style, out);
        }
        if is_block || is_hidden {
            let mut inner = ParagraphBuilder::default();
            self.element(node, &name, style, &mut inner)?;
            let text = inner.finish();
            let text = text.trim_end().trim_start_matches('\n');
            if is_block {
                out.end_line();
            }
            out.push_plain(&if is_hidden { markup::hidden(text) } else { text.to_owned() });
            if is_block {
                out.end_line();
            }
        } else {
            self.element(node, &name, style, out)?;
        }
        if is_separate {
            separate(style, out);
        }
        Ok(())
    }

    fn element(
        &mut self,
        node: &NodeRef,
        name: &str,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        if let Some(state) = node.attr("aria-checked").filter(|_| name != "input") {
            self.push_separated(markup::checkbox(&*state == "true"), style, out)?;
        }
        match name {
            "br" => out.push_plain("\n"),
            "img" => {
                self.skipped.pictures += 1;
                let mut labels =
                    ["alt", "aria-label", "title"].into_iter().filter_map(|name| node.attr(name));
                let description = labels.find(|text| !text.trim().is_empty());
                out.push_plain(
                    &self.budget.charge(markup::picture(&description.unwrap_or_default()))?,
                );
            }
            "iframe" | "embed" => self.skipped.objects += 1,
            "svg" => self.push_separated(&controls::svg(node), style, out)?,
            "input" => self.push_separated(&controls::input(node), style, out)?,
            "select" => self.push_separated(&controls::options(node), style, out)?,
            "math" => out.push_unicode(style, &self.budget.charge(controls::equation(node))?),
            "a" if !self.is_preformatted => self.link(node, style, out)?,
            "pre" | "textarea" => {
                let was_preformatted = std::mem::replace(&mut self.is_preformatted, true);
                self.children(node, style, out)?;
                self.is_preformatted = was_preformatted;
            }
            "blockquote" => {
                for line in self.inner_text(node, style)?.lines() {
                    out.push_plain(&format!("{}{line}\n", self.budget.charge("> ")?));
                }
            }
            "ol" | "ul" => out.push_plain(&self.nested(|it| it.list(node, style))?),
            "table" => out.push_plain(&self.nested(|it| it.table(node, style))?),
            _ if has_role(node, &["row"]) && node.first_element_child().is_some() => {
                let cells =
                    node.children_it(false).filter(|it| it.is_element() || it.is_nonempty_text());
                let cells = self.nested(|it| {
                    cells.map(|cell| it.outer_text(&cell, style)).collect::<Result<Vec<_>>>()
                })?;
                out.push_plain(&markup::row(cells));
            }
            _ => self.children(node, style, out)?,
        }
        Ok(())
    }

    /// Runs `read` one level deeper in the tree, within the limit on depth.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_DEPTH {
            return Err(RefusalReason::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn push_words(
        &mut self,
        text: &str,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        if self.is_preformatted {
            out.push(style, self.budget.charge(text)?);
            return Ok(());
        }
        for (index, word) in text.split(|c: char| c.is_ascii_whitespace()).enumerate() {
            if index > 0 {
                separate(style, out);
            }
            out.push(style, self.budget.charge(word)?);
        }
        Ok(())
    }

    /// Adds the text of an icon or a control, with a space on each side.
    fn push_separated(
        &mut self,
        text: &str,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        if !text.is_empty() {
            separate(style, out);
            out.push_unicode(style, self.budget.charge(text)?);
            separate(style, out);
        }
        Ok(())
    }

    /// Writes a link as `[text](address)`. A link around a whole card is put on its first line.
    fn link(
        &mut self,
        node: &NodeRef,
        style: InlineTextStyle,
        out: &mut ParagraphBuilder,
    ) -> Result<()> {
        let Some(address) = link_address(node) else { return self.children(node, style, out) };
        let source = node.text();
        let text = self.inner_text(node, style)?;
        if source.starts_with(|c: char| c.is_ascii_whitespace()) {
            separate(InlineTextStyle::default(), out);
        }
        match text.split_once('\n') {
            _ if text.is_empty() => {}
            None => out.push_plain(&format!("[{text}]({})", self.budget.charge(address)?)),
            Some((first, rest)) => {
                out.end_line();
                out.push_plain(&format!(
                    "[{}]({})\n{rest}\n",
                    first.trim_end(),
                    self.budget.charge(address)?
                ));
            }
        }
        if source.ends_with(|c: char| c.is_ascii_whitespace()) {
            separate(InlineTextStyle::default(), out);
        }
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
}

fn is_one_of(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

fn separate(style: InlineTextStyle, out: &mut ParagraphBuilder) {
    if !out.ends_in_space() {
        out.push(style, " ");
    }
}

/// Returns a link's address as the page writes it, unless it leads nowhere but this page. Only the
/// characters that would end a Markdown link or a table's cell are escaped.
fn link_address(link: &NodeRef) -> Option<String> {
    let address = link.attr("href")?.trim().replace(['\t', '\r', '\n'], "");
    let scheme = address.split(':').next().unwrap_or_default().to_lowercase();
    if address.is_empty() || address.starts_with('#') || matches!(&*scheme, "javascript" | "data") {
        return None;
    }
    let address = address.replace(' ', "%20").replace('|', "%7C");
    if address.matches('(').count() == address.matches(')').count() {
        return Some(address);
    }
    Some(address.replace('(', "%28").replace(')', "%29"))
}
