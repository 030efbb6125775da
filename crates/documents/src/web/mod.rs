//! Reads web pages that were saved from a browser. This code runs in the helper process.

mod render;

use std::sync::LazyLock;

use dom_query::Document;
use dom_smoothie::{Config, Readability};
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
    !extension.is_empty() && is_generated && !TEMPLATE_SYNTAX.is_match(&html)
}

/// Returns the page's main article if it has one, and otherwise all of its text.
pub(crate) fn article(html: &str, max_bytes: usize) -> Result<ExtractedContent> {
    let document = parse(html)?;
    render::preserve_formatting(&document);
    let page = document.clone();
    let config = Config { keep_classes: true, ..Config::default() };
    let reader = Readability::with_document(document, None, Some(config)).ok();
    let article =
        reader.filter(Readability::is_probably_readable).and_then(|mut reader| reader.parse().ok());
    let (title, mut content) = match article {
        Some(article) => {
            let mut content = render::text(&Document::from(article.content), max_bytes)?;
            content.unread.insert(
                0,
                "Only the page's main article was read, not what surrounds it.".to_owned(),
            );
            let lines = [Some(article.title), article.byline, article.published_time];
            (lines.into_iter().flatten().collect::<Vec<_>>().join("\n"), content)
        }
        None => (page.select("head > title").text().to_string(), render::text(&page, max_bytes)?),
    };
    if content.text.trim().is_empty() {
        return Err(
            "is a web page with no text of its own. Print it to PDF, or read it as source.".into(),
        );
    }
    content.text = format!("{}\n\n{}", title.trim(), content.text);
    Ok(content)
}

pub(crate) fn full_text(html: &str, max_bytes: usize) -> Result<ExtractedContent> {
    let document = parse(html)?;
    render::preserve_formatting(&document);
    render::text(&document, max_bytes)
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
