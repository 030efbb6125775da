//! Reads the few CSS properties that change what a page says.

use std::sync::LazyLock;

use dom_query::{Document, NodeRef};
use regex::Regex;

use super::pattern;
use crate::{
    markup::{InlineTextStyle, TextBaselineShift},
    symbols::SymbolFont,
};

/// The most rules that are applied, since each is matched against the whole page.
const MAX_RULES: usize = 200;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)/\*.*?\*/|<!--|-->"));
static MEANINGFUL_DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)text-decoration(?:-line)?\s*:[^;]*line-through|vertical-align\s*:\s*su\w+|font-family\s*:[\s"']*(?:symbol|wingdings|webdings)[^;]*"#,
    )
});

/// Copies strike-outs, superscripts and symbol fonts from the page's own style sheets to the
/// elements that they apply to. Shops and exported documents set these by class.
pub(super) fn inline_style_sheets(document: &Document) {
    let sheets = document.select("style").text();
    let sheets = COMMENT.replace_all(&sheets, "");
    let rules = sheets.split('}').filter_map(|rule| {
        let (before, body) = rule.rsplit_once('{')?;
        let declarations: Vec<_> =
            MEANINGFUL_DECLARATION.find_iter(body).map(|it| it.as_str()).collect();
        let selector = before.rsplit(['{', ';']).next()?;
        (!declarations.is_empty()).then(|| (selector, declarations.join(";")))
    });
    for (selector, declarations) in rules.take(MAX_RULES) {
        let Some(selection) = document.try_select(selector.trim()) else { continue };
        for node in selection.nodes() {
            node.set_attr("style", &format!("{declarations};{}", node.attr_or("style", "")));
        }
    }
}

/// Returns the last value that an element's `style` attribute gives a property, in lower case.
fn property(node: &NodeRef, name: &str) -> Option<String> {
    let style = node.attr("style")?.to_lowercase();
    let mut declarations = style.rsplit(';').filter_map(|declaration| declaration.split_once(':'));
    let (_, value) = declarations.find(|(property, _)| property.trim() == name)?;
    Some(value.replace("!important", "").trim().to_owned())
}

fn has_any_class(node: &NodeRef, classes: &[&str]) -> bool {
    node.class()
        .is_some_and(|own| own.split_ascii_whitespace().any(|class| classes.contains(&class)))
}

/// Returns the style of an element's text, given the style around the element.
pub(super) fn text_style(node: &NodeRef, mut style: InlineTextStyle) -> InlineTextStyle {
    let name = node.node_name().unwrap_or_default();
    let decoration = property(node, "text-decoration-line").or(property(node, "text-decoration"));
    style.is_struck |= matches!(&*name, "s" | "del" | "strike")
        || decoration.is_some_and(|decoration| decoration.contains("line-through"))
        || has_any_class(
            node,
            &["line-through", "text-decoration-line-through", "strikethrough", "strike"],
        );
    match (&*name, property(node, "vertical-align").as_deref()) {
        ("sup", _) | (_, Some("super")) => style.position = TextBaselineShift::Superscript,
        ("sub", _) | (_, Some("sub")) => style.position = TextBaselineShift::Subscript,
        _ => {}
    }
    if let Some(font) = property(node, "font-family").or(node.attr("face").map(String::from)) {
        style.font = SymbolFont::named(&font);
    }
    style
}

pub(super) fn is_hidden(node: &NodeRef) -> bool {
    node.has_attr("hidden")
        || property(node, "display").is_some_and(|display| display == "none")
        || property(node, "visibility").is_some_and(|visibility| visibility == "hidden")
}

/// Returns whether an inline element is laid out as a box of its own, so that its text does not run
/// on into that of its neighbours.
pub(super) fn is_separate_box(node: &NodeRef) -> bool {
    let is_laid_out_as = |node: &NodeRef, layouts: &[&str]| {
        has_any_class(node, layouts)
            || property(node, "display").is_some_and(|display| layouts.contains(&display.as_str()))
    };
    let containers = ["flex", "inline-flex", "d-flex", "grid"];
    node.has_name("button")
        || node.has_name("label")
        || is_laid_out_as(node, &["block", "d-block"])
        || node.parent().is_some_and(|parent| is_laid_out_as(&parent, &containers))
}
