//! Reads the styles of an OpenDocument file, keeping only the properties that affect the meaning of
//! the text.

use std::collections::HashMap;

use roxmltree::Node;

use crate::{
    markup::{InlineTextStyle, StyleOverrides, TextBaselineShift},
    numbering::{ListLevel, ListLevels, MAX_LIST_LEVELS, NumberingStyle},
    symbols::{self, SymbolFont},
    xml::XmlNodeExt,
};

#[derive(Default)]
pub(super) struct OdfStyles {
    named: HashMap<String, OdfNamedStyle>,
    pub lists: HashMap<String, ListLevels>,
    pub headings: ListLevels,
    /// The family of each declared font, keyed by the name that styles use for it.
    font_families: HashMap<String, String>,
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
        for font in tree.find_outermost("font-face") {
            if let (Some(name), Some(family)) =
                (font.attribute("name"), font.attribute("font-family"))
            {
                self.font_families.insert(name.to_owned(), family.to_owned());
            }
        }
        for style in tree.find_outermost("style") {
            let text = |name: &str| style.child_at("text-properties")?.attribute(name);
            // For part of a cell, LibreOffice may write only the type of the line.
            let line = text("text-line-through-style").or(text("text-line-through-type"));
            let overrides = StyleOverrides {
                is_struck: line.map(|line| line != "none"),
                is_hidden: text("display").map(|display| display == "none"),
                position: text("text-position").map(TextBaselineShift::parse),
                font: self.font(style),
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
            self.lists
                .insert(list.attribute("name").unwrap_or_default().to_owned(), self.levels(list));
        }
        if let Some(outline) = tree.find_outermost("outline-style").next() {
            self.headings = self.levels(outline);
        }
    }

    /// Returns the font that a style or a list level sets, if it sets one.
    fn font(&self, style: Node) -> Option<Option<SymbolFont>> {
        let properties = style.child_at("text-properties")?;
        let name = properties.attribute("font-name").or(properties.attribute("font-family"))?;
        Some(SymbolFont::named(self.font_families.get(name).map_or(name, String::as_str)))
    }

    /// Returns a style and the styles that it inherits from, nearest first. The length
    /// is limited because a damaged file can make styles inherit in a loop.
    fn chain(&self, name: Option<&str>) -> impl Iterator<Item = &OdfNamedStyle> {
        let first = name.and_then(|name| self.named.get(name));
        std::iter::successors(first, |style| self.named.get(style.parent.as_ref()?)).take(16)
    }

    pub fn apply(&self, name: Option<&str>, base: InlineTextStyle) -> InlineTextStyle {
        let chain: Vec<_> = self.chain(name).collect();
        chain.iter().rev().fold(base, |style, named| named.overrides.apply_to(style))
    }

    pub fn is_hidden(&self, element: Node) -> bool {
        self.chain(element.attribute("style-name")).any(|style| style.is_hidden)
    }

    pub fn is_unnumbered(&self, element: Node) -> bool {
        self.chain(element.attribute("style-name")).any(|style| style.is_unnumbered)
    }

    fn levels(&self, list: Node) -> ListLevels {
        let mut levels = ListLevels::default();
        for rule in list.elements() {
            let depth = rule.number::<usize>("level").unwrap_or(1).clamp(1, MAX_LIST_LEVELS);
            let bullet = rule.attribute("bullet-char");
            levels[depth - 1].bullet =
                bullet.map(|text| symbols::bullet(self.font(rule).flatten(), text));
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
                bullet: None,
                is_legal: rule.attribute_is("is-legal", "true"),
            };
        }
        levels
    }
}
