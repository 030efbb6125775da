//! Reads the styles of an OpenDocument file, keeping only the properties that affect the meaning of
//! the text.

use std::collections::HashMap;

use roxmltree::Node;

use crate::{
    markup::{InlineTextStyle, StyleOverrides, TextBaselineShift},
    numbering::{ListLevel, ListLevels, MAX_LIST_LEVELS, NumberingStyle},
    xml::XmlNodeExt,
};

#[derive(Default)]
pub(super) struct OdfStyles {
    named: HashMap<String, OdfNamedStyle>,
    pub lists: HashMap<String, ListLevels>,
    pub headings: ListLevels,
}

struct OdfNamedStyle {
    parent: Option<String>,
    overrides: StyleOverrides,
    /// Whether the style hides a sheet or slide.
    is_hidden: bool,
    /// Whether the style excludes a heading from the numbering.
    is_unnumbered: bool,
}

impl OdfStyles {
    pub fn add(&mut self, tree: Node) {
        for style in tree.find_outermost("style") {
            let text = |name: &str| style.child_at("text-properties")?.attribute(name);
            let overrides = StyleOverrides {
                is_struck: text("text-line-through-style").map(|line| line != "none"),
                position: text("text-position").map(|position| match position {
                    raise if raise.starts_with("sub") || raise.starts_with('-') => {
                        TextBaselineShift::Subscript
                    }
                    raise if raise.starts_with('0') => TextBaselineShift::Baseline,
                    _ => TextBaselineShift::Superscript,
                }),
            };
            let named = OdfNamedStyle {
                parent: style.attribute("parent-style-name").map(str::to_owned),
                overrides,
                is_hidden: style.elements().any(|properties| {
                    properties.attribute_is("display", "false")
                        || properties.attribute_is("visibility", "hidden")
                }),
                is_unnumbered: style.attribute_is("list-style-name", ""),
            };
            self.named.insert(style.attribute("name").unwrap_or_default().to_owned(), named);
        }
        for list in tree.find_outermost("list-style") {
            self.lists.insert(list.attribute("name").unwrap_or_default().to_owned(), levels(list));
        }
        if let Some(outline) = tree.find_outermost("outline-style").next() {
            self.headings = levels(outline);
        }
    }

    /// Returns an element's style and the styles that it inherits from, nearest first. The length
    /// is limited because a damaged file can make styles inherit in a loop.
    fn chain(&self, element: Node) -> impl Iterator<Item = &OdfNamedStyle> {
        let first = element.attribute("style-name").and_then(|name| self.named.get(name));
        std::iter::successors(first, |style| self.named.get(style.parent.as_ref()?)).take(16)
    }

    pub fn apply(&self, element: Node, base: InlineTextStyle) -> InlineTextStyle {
        let chain: Vec<_> = self.chain(element).collect();
        chain.iter().rev().fold(base, |style, named| named.overrides.apply_to(style))
    }

    pub fn is_hidden(&self, element: Node) -> bool {
        self.chain(element).any(|style| style.is_hidden)
    }

    pub fn is_unnumbered(&self, element: Node) -> bool {
        self.chain(element).any(|style| style.is_unnumbered)
    }
}

fn levels(list: Node) -> ListLevels {
    let mut levels = ListLevels::default();
    for rule in list.elements() {
        let depth = rule.number::<usize>("level").unwrap_or(1).clamp(1, MAX_LIST_LEVELS);
        let Some(sample) = rule.attribute("num-format") else { continue };
        let shown = rule.number::<usize>("display-levels").unwrap_or(1).clamp(1, depth);
        let numbers: Vec<_> =
            (depth + 1 - shown..=depth).map(|level| format!("%{level}")).collect();
        let [prefix, suffix] =
            ["num-prefix", "num-suffix"].map(|name| rule.attribute(name).unwrap_or_default());
        levels[depth - 1] = ListLevel {
            numeral: NumberingStyle::from_sample(sample),
            template: format!("{prefix}{}{suffix}", numbers.join(".")),
            start: rule.number("start-value").unwrap_or(1),
            is_legal: rule.attribute_is("is-legal", "true"),
        };
    }
    levels
}
