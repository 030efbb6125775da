//! TeX as MathML. It needs no script, font or inline style, which pages and exports forbid.

use std::thread;

use comrak::nodes::{NodeCode, NodeMath, NodeValue};
use pulldown_latex::{
    Event, Parser, RenderConfig, Storage,
    config::DisplayMode,
    event::{Content, Dimension, DimensionUnit, Visual},
};

use crate::parse::DEEPEST;

// What the sanitiser lets through.
pub(crate) const TAGS: [&str; 19] = [
    "math",
    "mrow",
    "mi",
    "mn",
    "mo",
    "mtext",
    "mspace",
    "mfrac",
    "msqrt",
    "mroot",
    "msub",
    "msup",
    "msubsup",
    "munder",
    "mover",
    "munderover",
    "mtable",
    "mtr",
    "mtd",
];
pub(crate) const ATTRIBUTES: [&str; 14] = [
    "alttext",
    "class",
    "display",
    "displaystyle",
    "largeop",
    "linethickness",
    "mathvariant",
    "maxsize",
    "minsize",
    "movablelimits",
    "scriptlevel",
    "stretchy",
    "symmetric",
    "width",
];
pub(crate) const CLASS_PREFIX: &str = "menv-";

const FORMULA_BYTES: usize = 4_000;
/// The library recurses on each command of a chain such as `\not\not\not`. This holds the longest.
const STACK_BYTES: usize = 128 << 20;

/// What models often write and the library lacks. It has no box for a formula, so one colour stands
/// for it until the MathML is written.
const MACROS: &str = concat!(
    r"\def\boxed#1{{\color{##010203}#1}}\def\tag#1{\qquad\text{(#1)}}\def\label#1{}",
    r"\def\mbox#1{\text{#1}}\def\textnormal#1{\text{#1}}\def\bm#1{\boldsymbol{#1}}",
    r"\def\lvert{|}\def\rvert{|}\def\lVert{\|}\def\rVert{\|}\def\nonumber{}\def\notag{}",
    r"\def\argmax{\operatorname{argmax}}\def\argmin{\operatorname{argmin}}",
    r"\def\bold#1{\mathbf{#1}}\def\emph#1{\textit{#1}}\def\mod{\quad\bmod}\def\allowbreak{}",
);
const BOX_COLOUR: &str = r#" style="color: rgb(1 2 3)""#;
/// With these, a short formula can expand to a very long one.
const DEFINITIONS: [&str; 6] =
    [r"\def", r"\let", r"\futurelet", r"\newcommand", r"\renewcommand", r"\providecommand"];

/// The MathML of each formula that is valid and fits in `bytes_left`. The list is empty if the
/// library fails.
pub(crate) fn typeset<'a>(
    formulas: impl Iterator<Item = &'a NodeMath>,
    bytes_left: &mut usize,
) -> Vec<Option<String>> {
    let mut admit = |math: &'a NodeMath| {
        let bytes = Some(math.literal.len()).filter(|bytes| *bytes <= FORMULA_BYTES)?;
        *bytes_left = bytes_left.checked_sub(bytes)?;
        Some(math)
    };
    let admitted: Vec<_> = formulas.map(&mut admit).collect();
    if admitted.iter().all(Option::is_none) {
        return Vec::new();
    }
    let all = || admitted.iter().map(|math| math.and_then(with_source)).collect();
    thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, all).ok()?.join().ok()
    })
    .unwrap_or_default()
}

/// A formula as it was written.
pub(crate) fn source(math: &NodeMath) -> NodeValue {
    let (open, close) = match (math.dollar_math, math.display_math) {
        (true, false) => ("$", "$"),
        (true, true) => ("$$", "$$"),
        (false, false) => (r"\(", r"\)"),
        (false, true) => (r"\[", r"\]"),
    };
    let mut code = NodeCode::default();
    code.literal = format!("{open}{}{close}", math.literal);
    NodeValue::Code(code)
}

/// The MathML keeps its TeX, so that a page can find a quotation that has the formula in it.
fn with_source(math: &NodeMath) -> Option<String> {
    let mut opening = String::from("<math alttext=\"");
    comrak::html::escape(&mut opening, &math.literal).ok()?;
    Some(to_mathml(math)?.replacen("<math", &(opening + "\""), 1))
}

fn to_mathml(math: &NodeMath) -> Option<String> {
    if DEFINITIONS.iter().any(|command| math.literal.contains(command)) {
        return None;
    }
    // To TeX, `25%` would start a comment that hides the rest of the line.
    let tex = math.literal.replace(r"\%", "%").replace('%', r"\%");
    // The library keeps a plain comma inside its number, and puts a space after this one.
    let tex = format!("{MACROS}{}", tex.replace("{,}", ","));
    let storage = Storage::new();
    let events = Parser::new(&tex, &storage).collect::<Result<Vec<_>, _>>().ok()?;
    let texts: Vec<String> = events.iter().map(unescaped_text).collect();
    if !events.iter().all(is_harmless) {
        return None;
    }
    let events = events.into_iter().zip(&texts).map(|(event, text)| match event {
        Event::Content(Content::Text(_)) => Event::Content(Content::Text(text)),
        // A negative space needs an inline style, and only the width is kept of the others.
        Event::Space { width, .. } => {
            let width = width.filter(|width| width.value > 0.0);
            let width = width.unwrap_or(Dimension::new(0.0, DimensionUnit::Em));
            Event::Space { width: Some(width), height: None, depth: None }
        }
        other => other,
    });
    let display_mode = if math.display_math { DisplayMode::Block } else { DisplayMode::Inline };
    let mut mathml = String::new();
    let config = RenderConfig { display_mode, ..Default::default() };
    pulldown_latex::push_mathml(&mut mathml, events.map(Ok::<_, std::fmt::Error>), config).ok()?;
    let mathml = mathml
        .replace(BOX_COLOUR, r#" class="menv-boxed""#)
        .replace(r#" class="mop-negated""#, r#" class="menv-negated""#);
    (depth(&mathml) <= DEEPEST).then_some(mathml)
}

/// The library passes on the inside of `\text{…}` as it is, and gives `~` as an entity.
fn unescaped_text(event: &Event) -> String {
    let Event::Content(Content::Text(text)) = event else { return String::new() };
    let text = text.replace("&nbsp;", " ");
    let mut characters = text.chars().peekable();
    let mut shown = String::new();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && !next.is_alphabetic());
        match (character, escaped) {
            ('{' | '}', _) => {}
            ('~', _) | (_, Some(',' | ';')) => shown.push(' '),
            _ => shown.push(escaped.unwrap_or(character)),
        }
    }
    shown
}

/// Whether it can neither write markup nor stretch the page.
fn is_harmless(event: &Event) -> bool {
    let is_small = |Dimension { value, unit }: &Dimension| match unit {
        DimensionUnit::Mu | DimensionUnit::Pt | DimensionUnit::Mm => *value <= 50.0,
        _ => *value <= 5.0,
    };
    match event {
        // The library does not escape the name in `\operatorname{…}`.
        Event::Content(Content::Function(name)) => !name.contains(['<', '&', '\\']),
        Event::Space { width: Some(size), .. } | Event::Visual(Visual::Fraction(Some(size))) => {
            is_small(size)
        }
        _ => true,
    }
}

fn depth(mathml: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for tag in mathml.split('<') {
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if tag.starts_with('m') && !tag.starts_with("mspace") {
            depth += 1;
            deepest = deepest.max(depth);
        }
    }
    deepest
}
