//! Removes a page's navigation and similar furniture. Losing a price or a warning does more harm
//! than keeping a menu, so a part is removed only if the page's own markup says what it is.

use std::sync::LazyLock;

use dom_query::{Document, NodeRef};
use regex::Regex;

use super::{has_role, pattern, styles};

const MAIN: &str = "main, [role=main]";
const CONTENT: &str = "main, [role=main], article";

/// Matches the words in a class or an id by which pages name their furniture.
static FURNITURE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:^|[\s_-])(?:nav|navbar|navigation|menu|breadcrumbs?|sidebar|header|masthead|footer|share|social|skip)(?:$|[\s_-])",
    )
});
static COOKIE_NOTICE_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)cookies?[_-]?(?:banner|bar|notice|consent|popup)|onetrust"));

/// Removes the furniture, unless the page has nothing else, and returns whether it had any text.
pub(super) fn remove(document: &Document) -> bool {
    let Some(body) = document.body() else { return false };
    let page = Page {
        length: text_length(&body),
        marks_content: document.select(CONTENT).nodes().iter().any(|it| text_length(it) > 0),
        has_main: document.select(MAIN).nodes().iter().any(|main| text_length(main) > 0),
    };
    let mut furniture = Vec::new();
    let mut pending: Vec<_> = body.element_children().into_iter().map(|it| (it, false)).collect();
    while let Some((node, is_in_content)) = pending.pop() {
        if page.is_furniture(&node, is_in_content) {
            furniture.push(node);
            continue;
        }
        let is_content =
            node.has_name("main") || node.has_name("article") || has_role(&node, &["main"]);
        let children = node.element_children().into_iter();
        pending.extend(children.map(|child| (child, is_in_content || is_content)));
    }
    let removed_length: usize = furniture.iter().map(text_length).sum();
    if removed_length == page.length {
        return false;
    }
    for node in furniture {
        node.remove_from_parent();
    }
    removed_length > 0
}

struct Page {
    length: usize,
    /// Whether the page has a `main` or an `article` element.
    marks_content: bool,
    has_main: bool,
}

impl Page {
    fn is_furniture(&self, node: &NodeRef, is_in_content: bool) -> bool {
        let name = node.node_name().unwrap_or_default();
        let names = format!("{} {}", node.attr_or("class", ""), node.attr_or("id", ""));
        let is_mostly_links = || 2 * link_text_length(node) > text_length(node);
        let is_candidate = if &*name == "nav" || has_role(node, &["navigation", "search"]) {
            !is_in_content || is_mostly_links()
        } else if is_in_content {
            false
        } else if self.has_main && has_role(node, &["dialog", "menu"]) {
            styles::is_hidden(node)
        } else if matches!(&*name, "header" | "footer")
            || has_role(node, &["banner", "contentinfo"])
        {
            // A section or a card has a header and footer of its own, with its name or price.
            let belongs_to_page = || self.marks_content && self.is_beside_content(node);
            !node.is(":has([role=alert], table)") && (belongs_to_page() || is_mostly_links())
        } else if &*name == "aside" || FURNITURE_NAME.is_match(&names) {
            // Such a name is also given to a wrapper of the whole page, as in `has-sidebar`.
            is_mostly_links()
                && (self.has_main || 2 * text_length(node) < self.length)
                && !node.is("table, tr, th, td, :has(th)")
        } else {
            COOKIE_NOTICE_NAME.is_match(&names)
                && node.is(":has(button, a)")
                && (self.marks_content || 2 * text_length(node) < self.length)
        };
        is_candidate && !node.is("main, [role=main], :has(main, [role=main], article, h1)")
    }

    /// Returns whether an element belongs to the page as a whole, because the content is its
    /// sibling or is inside one.
    fn is_beside_content(&self, node: &NodeRef) -> bool {
        let content = if self.has_main { ":has(main, [role=main])" } else { ":has(article)" };
        node.parent().is_some_and(|parent| !parent.has_name("section") && parent.is(content))
    }
}

/// Returns the number of letters and digits that an element shows.
fn text_length(node: &NodeRef) -> usize {
    length_within(node, |_| true)
}

fn link_text_length(node: &NodeRef) -> usize {
    length_within(node, |it| (it.has_name("a") && it.has_attr("href")) || it.has_name("button"))
}

/// Counts the letters and digits under `root` that are inside an element that `counts`.
fn length_within(root: &NodeRef, counts: fn(&NodeRef) -> bool) -> usize {
    let mut length = 0;
    let mut pending = vec![(*root, false)];
    while let Some((node, is_counted)) = pending.pop() {
        if node.is_text() && is_counted {
            length += node.text().chars().filter(|c| c.is_alphanumeric()).count();
        } else if !node.has_name("script") && !node.has_name("style") {
            let is_counted = is_counted || counts(&node);
            pending.extend(node.children_it(false).map(|child| (child, is_counted)));
        }
    }
    length
}
