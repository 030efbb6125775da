//! Word's named styles and list definitions.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use crate::{
    markup::{InlineTextStyle, StyleOverrides, TextBaselineShift},
    numbering::{ListCounter, ListLevel, ListLevels, MAX_LIST_LEVELS, NumberingStyle},
    symbols::{self, SymbolFont},
    xml::XmlNodeExt,
};

#[derive(Default)]
pub(super) struct DocxStyles(HashMap<String, DocxStyleProperties>);

/// The properties that a style, a paragraph or a run sets directly.
#[derive(Default)]
pub(super) struct DocxStyleProperties {
    parent: Option<String>,
    overrides: StyleOverrides,
    list: Option<u32>,
    depth: Option<usize>,
}

impl DocxStyleProperties {
    /// Reads the properties of a `style`, `p` or `r` element.
    pub fn from_element(element: Node) -> Self {
        let number = |path| element.child_at(path)?.number::<u32>("val");
        let raise = element.child_at("rPr/position").and_then(|raise| raise.number("val"));
        let position = element.value_at("rPr/vertAlign").map(TextBaselineShift::parse);
        let position = position.or(raise.map(TextBaselineShift::raised_by));
        let is_hidden = element.switch_at("rPr/vanish");
        let is_struck = element.switch_at("rPr/strike").max(element.switch_at("rPr/dstrike"));
        Self {
            parent: ["basedOn", "pPr/pStyle", "rPr/rStyle"]
                .iter()
                .find_map(|path| element.value_at(path))
                .map(str::to_owned),
            overrides: StyleOverrides { is_struck, is_hidden, position, font: font(element) },
            list: number("pPr/numPr/numId"),
            depth: number("pPr/numPr/ilvl").map(|depth| depth as usize),
        }
    }
}

/// Returns the font that an element sets for Latin text, if it sets one.
fn font(element: Node) -> Option<Option<SymbolFont>> {
    let fonts = element.child_at("rPr/rFonts")?;
    let name = ["asciiTheme", "ascii", "hAnsi"].into_iter().find_map(|name| fonts.attribute(name));
    name.map(SymbolFont::named)
}

impl DocxStyles {
    pub fn new(tree: Node) -> Self {
        let styles = tree.find_outermost("style");
        Self(
            styles
                .filter_map(|style| {
                    Some((
                        style.attribute("styleId")?.to_owned(),
                        DocxStyleProperties::from_element(style),
                    ))
                })
                .collect(),
        )
    }

    /// Returns an element's own properties and then the styles that it inherits from, nearest
    /// first. The chain is limited because a damaged file can make styles inherit in a loop.
    fn chain<'a>(
        &'a self,
        own: &'a DocxStyleProperties,
    ) -> impl Iterator<Item = &'a DocxStyleProperties> {
        std::iter::successors(Some(own), |style| self.0.get(style.parent.as_ref()?)).take(16)
    }

    pub fn apply(&self, own: &DocxStyleProperties, base: InlineTextStyle) -> InlineTextStyle {
        let chain: Vec<_> = self.chain(own).collect();
        chain.iter().rev().fold(base, |style, properties| properties.overrides.apply_to(style))
    }

    /// Returns the id of the list that a paragraph is in, and its depth there. The id 0 means no
    /// list.
    pub fn list(&self, own: &DocxStyleProperties) -> Option<(u32, usize)> {
        let list = self.chain(own).find_map(|style| style.list).filter(|&list| list != 0)?;
        Some((
            list,
            self.chain(own).find_map(|style| style.depth).unwrap_or(0).min(MAX_LIST_LEVELS - 1),
        ))
    }
}

/// A document's lists and their counters. Lists with the same definition share a counter, which a
/// list can restart when it first appears.
#[derive(Default)]
pub(super) struct ListNumbering {
    lists: HashMap<u32, NumberedList>,
    counters: HashMap<u32, ListCounter>,
    started: HashSet<(u32, usize)>,
}

struct NumberedList {
    definition: u32,
    levels: ListLevels,
    restarts: [Option<u32>; MAX_LIST_LEVELS],
}

impl ListNumbering {
    pub fn new(tree: Node) -> Self {
        let mut definitions = HashMap::new();
        let mut by_style = HashMap::new();
        let mut aliases = HashMap::new();
        for element in tree.find_outermost("abstractNum") {
            let id: u32 = element.number("abstractNumId").unwrap_or(0);
            let mut levels = ListLevels::default();
            for level in element.children_named("lvl") {
                set_level(&mut levels, level);
            }
            definitions.insert(id, levels);
            if let Some(style) = element.value_at("styleLink") {
                by_style.insert(style, id);
            }
            if let Some(style) = element.value_at("numStyleLink") {
                aliases.insert(id, style);
            }
        }
        // Word allows about 2,000 lists, and a merged document can have several times as many.
        let lists = tree.find_outermost("num").take(50_000).filter_map(|element| {
            let id = element.child_at("abstractNumId")?.number("val")?;
            let definition = *aliases.get(&id).and_then(|style| by_style.get(style)).unwrap_or(&id);
            let levels = definitions.get(&definition)?.clone();
            let mut list = NumberedList { definition, levels, restarts: [None; MAX_LIST_LEVELS] };
            for level_override in element.children_named("lvlOverride") {
                for level in level_override.children_named("lvl") {
                    set_level(&mut list.levels, level);
                }
                let depth =
                    level_override.number::<usize>("ilvl").unwrap_or(0).min(MAX_LIST_LEVELS - 1);
                list.restarts[depth] =
                    level_override.child_at("startOverride").and_then(|start| start.number("val"));
            }
            Some((element.number("numId")?, list))
        });
        Self { lists: lists.collect(), ..Self::default() }
    }

    pub fn label(&mut self, id: u32, depth: usize) -> String {
        let Some(list) = self.lists.get(&id) else { return "- ".to_owned() };
        let restart = list.restarts[depth].filter(|_| self.started.insert((id, depth)));
        self.counters.entry(list.definition).or_default().next(&list.levels, depth, restart)
    }
}

fn set_level(levels: &mut ListLevels, element: Node) {
    let numeral = match element.value_at("numFmt").unwrap_or_default() {
        "bullet" => NumberingStyle::Bullet,
        "none" => NumberingStyle::None,
        "decimalZero" => NumberingStyle::TwoDigits,
        "lowerLetter" => NumberingStyle::LowerLetter,
        "upperLetter" => NumberingStyle::UpperLetter,
        "lowerRoman" => NumberingStyle::LowerRoman,
        "upperRoman" => NumberingStyle::UpperRoman,
        _ => NumberingStyle::Decimal,
    };
    levels[element.number::<usize>("ilvl").unwrap_or(0).min(MAX_LIST_LEVELS - 1)] = ListLevel {
        numeral,
        template: element.value_at("lvlText").unwrap_or_default().chars().take(60).collect(),
        start: element.child_at("start").and_then(|start| start.number("val")).unwrap_or(0),
        bullet: element
            .value_at("lvlText")
            .map(|text| symbols::bullet(font(element).flatten(), text)),
        is_legal: element.switch_at("isLgl").unwrap_or(false),
    };
}
