//! Word's named styles and list definitions.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use crate::{
    markup::{Overrides, Position, Style},
    numbering::{Counter, LEVELS, Level, Levels, Numeral},
    xml::NodeExt,
};

#[derive(Default)]
pub(super) struct Styles(HashMap<String, Properties>);

/// What a style, a paragraph or a run sets.
#[derive(Default)]
pub(super) struct Properties {
    parent: Option<String>,
    overrides: Overrides,
    is_hidden: Option<bool>,
    list: Option<u32>,
    depth: Option<usize>,
}

impl Properties {
    /// Of a `style`, `p` or `r` element.
    pub fn of(element: Node) -> Self {
        let number = |path| element.child_at(path)?.number::<u32>("val");
        let position = element.value_at("rPr/vertAlign").map(|position| match position {
            "superscript" => Position::Raised,
            "subscript" => Position::Lowered,
            _ => Position::Baseline,
        });
        let is_struck = element.switch_at("rPr/strike").max(element.switch_at("rPr/dstrike"));
        Self {
            parent: ["basedOn", "pPr/pStyle", "rPr/rStyle"]
                .iter()
                .find_map(|path| element.value_at(path))
                .map(str::to_owned),
            overrides: Overrides { is_struck, position },
            is_hidden: element.switch_at("rPr/vanish"),
            list: number("pPr/numPr/numId"),
            depth: number("pPr/numPr/ilvl").map(|depth| depth as usize),
        }
    }
}

impl Styles {
    pub fn new(tree: Node) -> Self {
        let styles = tree.find_outermost("style");
        Self(
            styles
                .filter_map(|style| {
                    Some((style.attribute("styleId")?.to_owned(), Properties::of(style)))
                })
                .collect(),
        )
    }

    /// Nearest first. A damaged file can make styles inherit in a loop.
    fn chain<'a>(&'a self, own: &'a Properties) -> impl Iterator<Item = &'a Properties> {
        std::iter::successors(Some(own), |style| self.0.get(style.parent.as_ref()?)).take(16)
    }

    pub fn apply(&self, own: &Properties, base: Style) -> Style {
        let chain: Vec<_> = self.chain(own).collect();
        chain.iter().rev().fold(base, |style, properties| properties.overrides.over(style))
    }

    pub fn is_hidden(&self, own: &Properties) -> bool {
        self.chain(own).find_map(|style| style.is_hidden).unwrap_or(false)
    }

    /// The list that a paragraph is in, and its depth there. List 0 is no list.
    pub fn list(&self, own: &Properties) -> Option<(u32, usize)> {
        let list = self.chain(own).find_map(|style| style.list).filter(|&list| list != 0)?;
        Some((list, self.chain(own).find_map(|style| style.depth).unwrap_or(0).min(LEVELS - 1)))
    }
}

/// Lists with one definition share a count, which a list can restart when it first appears.
#[derive(Default)]
pub(super) struct Lists {
    lists: HashMap<u32, List>,
    counters: HashMap<u32, Counter>,
    started: HashSet<(u32, usize)>,
}

struct List {
    definition: u32,
    levels: Levels,
    restarts: [Option<u32>; LEVELS],
}

impl Lists {
    pub fn new(tree: Node) -> Self {
        let mut definitions = HashMap::new();
        let mut by_style = HashMap::new();
        let mut aliases = HashMap::new();
        for element in tree.find_outermost("abstractNum") {
            let id: u32 = element.number("abstractNumId").unwrap_or(0);
            let mut levels = Levels::default();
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
        // Word allows about 2,000 lists, and a merged document has some times that.
        let lists = tree.find_outermost("num").take(50_000).filter_map(|element| {
            let id = element.child_at("abstractNumId")?.number("val")?;
            let definition = *aliases.get(&id).and_then(|style| by_style.get(style)).unwrap_or(&id);
            let levels = definitions.get(&definition)?.clone();
            let mut list = List { definition, levels, restarts: [None; LEVELS] };
            for change in element.children_named("lvlOverride") {
                for level in change.children_named("lvl") {
                    set_level(&mut list.levels, level);
                }
                let depth = change.number::<usize>("ilvl").unwrap_or(0).min(LEVELS - 1);
                list.restarts[depth] =
                    change.child_at("startOverride").and_then(|start| start.number("val"));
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

fn set_level(levels: &mut Levels, element: Node) {
    let numeral = match element.value_at("numFmt").unwrap_or_default() {
        "bullet" => Numeral::Bullet,
        "none" => Numeral::None,
        "decimalZero" => Numeral::TwoDigits,
        "lowerLetter" => Numeral::LowerLetter,
        "upperLetter" => Numeral::UpperLetter,
        "lowerRoman" => Numeral::LowerRoman,
        "upperRoman" => Numeral::UpperRoman,
        _ => Numeral::Decimal,
    };
    levels[element.number::<usize>("ilvl").unwrap_or(0).min(LEVELS - 1)] = Level {
        numeral,
        template: element.value_at("lvlText").unwrap_or_default().chars().take(60).collect(),
        start: element.child_at("start").and_then(|start| start.number("val")).unwrap_or(0),
        is_legal: element.switch_at("isLgl").unwrap_or(false),
    };
}
