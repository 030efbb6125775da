//! Writes out the parts of a page that say something without ordinary text: form controls, icons
//! and equations.

use dom_query::NodeRef;

use super::one_line_text;
use crate::{
    markup, math,
    xml::{self, XmlNodeExt},
};

/// Returns what an `input` element shows. Passwords and hidden fields show nothing.
pub(super) fn input(node: &NodeRef) -> String {
    let value = node.attr_or("value", "");
    match node.attr_or("type", "text").to_lowercase().as_str() {
        "checkbox" | "radio" => markup::checkbox(node.has_attr("checked")).to_owned(),
        "hidden" | "password" => String::new(),
        _ => value.trim().to_owned(),
    }
}

/// Returns the options of a `select` element on one line.
pub(super) fn options(node: &NodeRef) -> String {
    let options = node.descendants_it().filter(|it| it.has_name("option")).map(|option| {
        one_line_text(&option) + if option.has_attr("selected") { " (selected)" } else { "" }
    });
    format!("[Options: {}]", options.collect::<Vec<_>>().join("; "))
}

/// Returns the label and the words of an SVG picture, or its meaning as an icon.
pub(super) fn svg(node: &NodeRef) -> String {
    let words = node
        .descendants_it()
        .filter(|it| it.has_name("title") || it.has_name("text") || it.has_name("foreignObject"));
    let mut parts: Vec<_> =
        label(node).into_iter().chain(words.map(|it| one_line_text(&it))).collect();
    parts.dedup();
    if parts.is_empty() { icon(node).unwrap_or_default() } else { parts.join(" ") }
}

/// Returns the meaning of an element that has no text: its label, or else a tick or a cross if it
/// is in a table or a list and is named as one.
pub(super) fn icon(node: &NodeRef) -> Option<String> {
    if let Some(label) = label(node) {
        return Some(label);
    }
    let sprite = node.first_element_child().filter(|child| child.has_name("use"));
    let attributes = node.attrs().into_iter().chain(sprite.iter().flat_map(NodeRef::attrs));
    let names: Vec<_> = attributes
        .filter(|it| matches!(&*it.name.local, "class" | "data-icon" | "href"))
        .filter(|it| &*it.name.local != "href" || sprite.is_some())
        .map(|it| it.value.to_lowercase())
        .collect();
    let names = names.join(" ");
    let mark = names.split([' ', '#']).find_map(|name| {
        let words: Vec<_> = name.split(['-', '_']).collect();
        let is_cross = |word: &&str| matches!(*word, "cross" | "times" | "xmark" | "close");
        if words.iter().any(|word| matches!(*word, "box" | "empty" | "form" | "input")) {
            None
        } else if words.iter().any(|word| matches!(*word, "check" | "checkmark" | "tick")) {
            Some("✓")
        } else if words.iter().any(is_cross)
            || matches!(words[..], ["bi" | "lucide" | "feather" | "icon", "x", ..])
        {
            Some("✗")
        } else {
            None
        }
    })?;
    // A styled checkbox has its tick in the page whether or not it is ticked.
    let is_in_control = node.is("label *, button, button *, [aria-checked] *, input ~ *");
    (node.is("td, td *, li *, [role=cell] *") && !is_in_control).then(|| mark.to_owned())
}

fn label(node: &NodeRef) -> Option<String> {
    let labelled_by = || {
        let id = node.attr("aria-labelledby")?;
        let selector = format!("[id={:?}]", id.split_whitespace().next()?);
        let root = dom_query::Selection::from(node.tree.root());
        let label = *root.try_select(&selector)?.nodes().first()?;
        Some(one_line_text(&label))
    };
    let own = ["aria-label", "title"].into_iter().find_map(|name| node.attr(name));
    // A region is labelled by its heading, which is read anyway, so only pictures are looked up.
    let is_picture = node.has_name("svg") || super::has_role(node, &["img"]);
    let label =
        own.map(|label| label.trim().to_owned()).or_else(|| is_picture.then(labelled_by)?);
    label.filter(|label| !label.is_empty())
}

/// Returns a MathML equation on one line, as TeX if the page has that too.
pub(super) fn equation(node: &NodeRef) -> String {
    let source = xml::with_prefixes_declared(node.html().replace("&nbsp;", " "));
    let Ok(tree) = xml::parse(&source) else { return one_line_text(node) };
    let mut annotations = tree.root().find_outermost("annotation");
    match annotations.find(|note| note.attribute_is("encoding", "application/x-tex")) {
        Some(tex) => format!("${}$", tex.all_text().trim()),
        None => math::mathml(tree.root()),
    }
}
