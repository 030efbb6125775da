//! Converts TeX to MathML. MathML needs no scripts, fonts or inline styles, all of which are
//! forbidden in pages and exports.

use std::thread;

use comrak::nodes::{NodeCode, NodeMath, NodeValue};
use pulldown_latex::{
    Event, Parser, RenderConfig, Storage,
    config::DisplayMode,
    event::{Content, Dimension, DimensionUnit, Visual},
};

use crate::parse::MAX_DEPTH;

// The HTML sanitiser allows these MathML tags, attributes and classes.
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

const MAX_FORMULA_BYTES: usize = 4_000;
/// The stack size of the typesetting thread. `pulldown_latex` recurses once for each command in a
/// chain such as `\not\not\not`, and this size is enough for the longest allowed formula.
const STACK_BYTES: usize = 128 << 20;

/// Definitions of commands that models often use and `pulldown_latex` lacks. The library cannot
/// draw a box, so `\boxed` sets a marker colour that is replaced with a class in the finished
/// MathML.
const MACROS: &str = concat!(
    r"\def\boxed#1{{\color{##010203}#1}}\def\tag#1{\qquad\text{(#1)}}\def\label#1{}",
    r"\def\mbox#1{\text{#1}}\def\textnormal#1{\text{#1}}\def\bm#1{\boldsymbol{#1}}",
    r"\def\lvert{|}\def\rvert{|}\def\lVert{\|}\def\rVert{\|}\def\nonumber{}\def\notag{}",
    r"\def\argmax{\operatorname{argmax}}\def\argmin{\operatorname{argmin}}",
    r"\def\bold#1{\mathbf{#1}}\def\emph#1{\textit{#1}}\def\mod{\quad\bmod}\def\allowbreak{}",
);
const BOX_COLOUR: &str = r#" style="color: rgb(1 2 3)""#;
/// The commands that define macros. They are rejected because they let a short formula expand to a
/// very long one.
const DEFINING_COMMANDS: [&str; 6] =
    [r"\def", r"\let", r"\futurelet", r"\newcommand", r"\renewcommand", r"\providecommand"];

/// Returns the MathML of each formula, with `None` for one that is invalid or does not fit in
/// `bytes_left`. The list is empty if no formula fits or the typesetting thread fails.
pub(crate) fn typeset<'a>(
    formulas: impl Iterator<Item = &'a NodeMath>,
    bytes_left: &mut usize,
) -> Vec<Option<String>> {
    let mut admit = |math: &'a NodeMath| {
        let bytes = Some(math.literal.len()).filter(|bytes| *bytes <= MAX_FORMULA_BYTES)?;
        *bytes_left = bytes_left.checked_sub(bytes)?;
        Some(math)
    };
    let admitted: Vec<_> = formulas.map(&mut admit).collect();
    if admitted.iter().all(Option::is_none) {
        return Vec::new();
    }
    let all = || admitted.iter().map(|math| math.and_then(to_mathml_with_source)).collect();
    thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, all).ok()?.join().ok()
    })
    .unwrap_or_default()
}

/// Returns an inline code node that shows the formula as it was written.
pub(crate) fn source_as_code(math: &NodeMath) -> NodeValue {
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

/// Returns the MathML with the TeX source in its `alttext` attribute, so that a page can find a
/// quotation that contains the formula.
fn to_mathml_with_source(math: &NodeMath) -> Option<String> {
    let mut opening = String::from("<math alttext=\"");
    comrak::html::escape(&mut opening, &math.literal).ok()?;
    Some(to_mathml(math)?.replacen("<math", &(opening + "\""), 1))
}

fn to_mathml(math: &NodeMath) -> Option<String> {
    if DEFINING_COMMANDS.iter().any(|command| math.literal.contains(command)) {
        return None;
    }
    // In TeX, the `%` in `25%` would start a comment that hides the rest of the line.
    let tex = math.literal.replace(r"\%", "%").replace('%', r"\%");
    // `pulldown_latex` keeps a plain comma inside a number, but would put a space after `{,}`.
    let tex = format!("{MACROS}{}", tex.replace("{,}", ","));
    let storage = Storage::new();
    let events = Parser::new(&tex, &storage).collect::<Result<Vec<_>, _>>().ok()?;
    let texts: Vec<String> = events.iter().map(unescaped_text).collect();
    if !events.iter().all(is_harmless) {
        return None;
    }

    let events = events.into_iter().zip(&texts).map(|(event, text)| match event {
        Event::Content(Content::Text(_)) => Event::Content(Content::Text(text)),
        // A negative space would need an inline style, so it becomes zero. Other spaces keep only
        // their width.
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
    (nesting_depth(&mathml) <= MAX_DEPTH).then_some(mathml)
}

/// Returns the text of a `\text{…}` event with its TeX escapes resolved. The library passes that
/// text on unchanged, except that it turns `~` into an HTML entity.
fn unescaped_text(event: &Event) -> String {
    let Event::Content(Content::Text(text)) = event else { return String::new() };
    let text = text.replace("&nbsp;", " ");
    let mut characters = text.chars().peekable();
    let mut unescaped = String::new();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && !next.is_alphabetic());
        match (character, escaped) {
            ('{' | '}', _) => {}
            ('~', _) | (_, Some(',' | ';')) => unescaped.push(' '),
            _ => unescaped.push(escaped.unwrap_or(character)),
        }
    }
    unescaped
}

/// Whether this event of a LaTeX formula is safe to render: it has no HTML in an operator's name,
/// and no oversized space or fraction bar.
fn is_harmless(event: &Event) -> bool {
    let is_small = |Dimension { value, unit }: &Dimension| match unit {
        DimensionUnit::Mu | DimensionUnit::Pt | DimensionUnit::Mm => *value <= 50.0,
        _ => *value <= 5.0,
    };
    match event {
        // `pulldown_latex` does not HTML-escape the name in `\operatorname{…}`.
        Event::Content(Content::Function(name)) => !name.contains(['<', '&', '\\']),
        Event::Space { width: Some(size), .. } | Event::Visual(Visual::Fraction(Some(size))) => {
            is_small(size)
        }
        _ => true,
    }
}

fn nesting_depth(mathml: &str) -> usize {
    let mut depth = 0_usize;
    let mut max_depth = 0;
    for tag in mathml.split('<') {
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if tag.starts_with('m') && !tag.starts_with("mspace") {
            depth += 1;
            max_depth = max_depth.max(depth);
        }
    }
    max_depth
}
