//! Reads web pages and the HTML of e-mails. This code runs in the helper process.

mod controls;
mod furniture;
mod render;
mod styles;
mod table;

use std::sync::LazyLock;

use dom_query::{Document, NodeRef};
use regex::Regex;

use crate::content::{ExtractedContent, MAX_DEPTH, RefusalReason, Result};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Matches the traces that browsers and Office leave in a page that they save.
static SAVED_PAGE_MARKERS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"<!-- saved from url=|Page saved with SingleFile|(?:src|href)="[^"]*_files/|xmlns:o="urn:schemas-microsoft"#,
    )
});
static TEMPLATE_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\{%-? *(?:block|extends|if|for|include|load)\b|<\?php|<%[=@ ]|(?:=["']|<title>)\{\{|\bth:text=|@model "#,
    )
});
/// Matches the parts in which a finished page may hold template syntax, for its scripts to fill in
/// or as an example.
static SCRIPTS_AND_EXAMPLES: LazyLock<Regex> = LazyLock::new(|| {
    let names = ["script", "template", "textarea", "pre", "code"];
    pattern(&names.map(|name| format!(r"(?is:<{name}[\s>].*?</{name})")).join("|"))
});
static GENERATOR_META_TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)<meta[^>]*name=["']?generator"#));
static PUBLISHING_METADATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)rel=["']?canonical|property=["']?og:|application/ld\+json"#));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(/?)([A-Za-z][A-Za-z0-9-]*)"));
static UNPARSED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?is)<script\b.*?(?:</script|$)|<style\b.*?(?:</style|$)|<!--.*?(?:-->|$)|<[^<>]*/>")
});

/// Returns whether a file is a saved page to extract text from, rather than HTML that someone is
/// working on. A doubtful file is treated as source code, which loses nothing.
pub(crate) fn is_saved_page(extension: &str, bytes: &[u8]) -> bool {
    // Many programs export a table as HTML under the name of an Office file.
    let is_export = matches!(extension, "xls" | "doc");
    if !is_export && !matches!(extension, "html" | "htm" | "xhtml" | "") {
        return false;
    }
    let html = encoding_rs::UTF_8.decode(bytes).0;
    if !html.trim_start().starts_with('<') {
        return false;
    }
    if is_export || SAVED_PAGE_MARKERS.is_match(&html) {
        return true;
    }
    let max_handwritten_bytes = if PUBLISHING_METADATA.is_match(&html) { 10_000 } else { 50_000 };
    let is_generated = GENERATOR_META_TAG.is_match(&html)
        || html.len() > max_handwritten_bytes
        || html.lines().any(|line| line.len() > 5_000);
    !extension.is_empty()
        && is_generated
        && !TEMPLATE_SYNTAX.is_match(&SCRIPTS_AND_EXAMPLES.replace_all(&html, ""))
}

/// Returns a page's title, followed by all of its text except navigation and similar furniture.
pub(crate) fn read_page(html: &str, max_bytes: usize) -> Result<ExtractedContent> {
    let document = parse(html)?;
    let title = document.select("title:not(svg title)").nodes().first().map(one_line_text);
    styles::inline_style_sheets(&document);
    let has_furniture = furniture::remove(&document);
    let mut content = render::text(&document, max_bytes)?;
    if content.text.trim().is_empty() {
        return Err(
            "is a web page with no text of its own. Print it to PDF, or read it as source.".into(),
        );
    }
    if has_furniture {
        let note = "The page's navigation, and similar parts around its content, were not read.";
        content.unread.insert(0, note.to_owned());
    }
    content.text = format!("{}\n\n{}", title.unwrap_or_default(), content.text);
    Ok(content)
}

/// Returns all the text of an e-mail's HTML.
pub(crate) fn full_text(html: &str, max_bytes: usize) -> Result<ExtractedContent> {
    let document = parse(html)?;
    styles::inline_style_sheets(&document);
    render::text(&document, max_bytes)
}

fn one_line_text(node: &NodeRef) -> String {
    node.text().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn has_role(node: &NodeRef, roles: &[&str]) -> bool {
    node.attr("role").is_some_and(|role| roles.contains(&role.trim()))
}

fn number(node: &NodeRef, attribute: &str) -> Option<u32> {
    node.attr(attribute)?.trim().parse().ok()
}

/// Parses HTML. The time to build the tree grows with the square of its depth, so the depth is
/// estimated and limited first.
fn parse(html: &str) -> Result<Document> {
    const SELF_CLOSING: &str = "area base br col dd dt embed hr img input li link meta option p \
                                param source tbody td th thead tr track wbr";
    let markup = UNPARSED.replace_all(html, "");
    let mut open = Vec::new();
    for (_, [slash, name]) in TAG.captures_iter(&markup).map(|tag| tag.extract()) {
        if !slash.is_empty() {
            let start = open.iter().rposition(|open: &&str| open.eq_ignore_ascii_case(name));
            open.truncate(start.unwrap_or(open.len()));
        } else if !SELF_CLOSING.split(' ').any(|tag| tag.eq_ignore_ascii_case(name)) {
            open.push(name);
        }
        // The limit is generous, because many pages leave tags open that the parser closes.
        if open.len() > 10 * MAX_DEPTH {
            return Err(RefusalReason::TooDeep);
        }
    }
    Ok(Document::from(html))
}
