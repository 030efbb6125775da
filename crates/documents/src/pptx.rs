//! PowerPoint slides in the order that they are shown, with their notes and comments.

use roxmltree::Node;

use crate::{
    content::{Content, Problem, Result},
    drawing::Part,
    markup::{self, MERGED_LEFT, MERGED_UP, Paragraph, Position, Style},
    math,
    numbering::{Counter, LEVELS, Level, Levels, Numeral},
    package::Package,
    xml::{self, NodeExt},
};

pub(crate) const MAIN: &str = "ppt/presentation.xml";

pub(crate) fn read(package: Package, most_bytes: usize) -> Result<Content> {
    let mut part = Part::new(package, most_bytes);
    let source = part.open(MAIN)?;
    let slides = std::mem::take(&mut part.relationships);
    let mut text = String::new();
    for (entry, number) in xml::parse(&source)?
        .root()
        .find_outermost("sldId")
        .filter_map(Node::relationship_id)
        .zip(1..)
    {
        text += &slide(&mut part, &slides.get(entry).ok_or(Problem::Damaged)?.target, number)?;
    }
    Ok(part.finish(text))
}

fn slide(part: &mut Part, name: &str, number: usize) -> Result<String> {
    let source = part.open(name)?;
    let tree = xml::parse(&source)?;
    let slide = tree.root().child_at("sld").ok_or(Problem::Damaged)?;
    let is_hidden = slide.attribute_is("show", "0") || slide.attribute_is("show", "false");
    let mut text = part.budget.take(markup::slide(number, is_hidden))? + &shapes(part, slide)?;
    let [comments, notes] = ["comments", "notesSlide"].map(|kind| {
        let related = part.relationships.values().find(|related| related.kind == kind);
        related.map(|related| related.target.clone())
    });
    if let Some(name) = comments {
        let source = part.open(&name)?;
        for comment in xml::parse(&source)?.root().find_outermost("cm") {
            let words = comment.child_at("text").map(Node::all_text).unwrap_or_default();
            let words = part.budget.take(words)? + &shapes(part, comment)?;
            text += &format!("{}\n", markup::comment(None, &words).trim_start());
        }
    }
    if let Some(name) = notes {
        let source = part.open(&name)?;
        text += &markup::speaker_notes(&shapes(part, xml::parse(&source)?.root())?);
    }
    Ok(text + "\n")
}

fn shapes(part: &mut Part, parent: Node) -> Result<String> {
    let mut text = String::new();
    for element in parent.elements() {
        let placeholder = element.child_at("nvSpPr/nvPr/ph").and_then(|ph| ph.attribute("type"));
        text += &match element.name() {
            _ if matches!(placeholder, Some("sldNum" | "sldImg")) => continue,
            "Fallback" => continue,
            "txBody" => paragraphs(part, element)?,
            "tr" => row(part, element)?,
            "pic" => {
                part.graphic(element)?;
                let description =
                    element.child_at("nvPicPr/cNvPr").and_then(|name| name.attribute("descr"));
                let picture = part.budget.take(markup::picture(description.unwrap_or_default()))?;
                if picture.is_empty() { picture } else { picture + "\n" }
            }
            "oleObj" => part.graphic(element)?,
            _ => part.graphic(element)? + &shapes(part, element)?,
        };
    }
    Ok(text)
}

fn row(part: &mut Part, row: Node) -> Result<String> {
    let cells = row.children_named("tc").map(|cell| {
        let is = |merge| cell.attribute_is(merge, "1") || cell.attribute_is(merge, "true");
        part.budget.spend(2)?;
        match (is("vMerge"), is("hMerge")) {
            (true, _) => Ok(MERGED_UP.to_owned()),
            (_, true) => Ok(MERGED_LEFT.to_owned()),
            _ => shapes(part, cell),
        }
    });
    Ok(markup::row(cells.collect::<Result<Vec<_>>>()?))
}

fn paragraphs(part: &mut Part, body: Node) -> Result<String> {
    let mut text = String::new();
    let mut counter = Counter::default();
    let mut levels = Levels::default();
    for element in body.children_named("p") {
        let words = paragraph(part, element)?;
        if words.trim().is_empty() {
            continue;
        }
        let depth =
            element.child_at("pPr").and_then(|properties| properties.number::<usize>("lvl"));
        let depth = depth.unwrap_or(0).min(LEVELS - 1);
        let level = element.child_at("pPr/buAutoNum").map(numbered(depth)).unwrap_or_default();
        let before = std::mem::replace(&mut levels[depth], level);
        let level = &levels[depth];
        let is_new = (before.numeral, before.start) != (level.numeral, level.start);
        let label = counter.next(&levels, depth, is_new.then_some(level.start));
        // Whether a paragraph has a bullet is set in the slide's layout, so only its depth is kept.
        let label = if level.numeral == Numeral::Bullet { "  ".repeat(depth) } else { label };
        text += &format!("{}{words}\n", part.budget.take(label)?);
    }
    Ok(text)
}

/// From a scheme's name, such as `alphaLcParenR`.
fn numbered(depth: usize) -> impl Fn(Node) -> Level {
    move |element| {
        let scheme = element.attribute("type").unwrap_or_default();
        let numeral = match scheme.get(..7) {
            Some("alphaLc") => Numeral::LowerLetter,
            Some("alphaUc") => Numeral::UpperLetter,
            Some("romanLc") => Numeral::LowerRoman,
            Some("romanUc") => Numeral::UpperRoman,
            _ => Numeral::Decimal,
        };
        let open = if scheme.ends_with("ParenBoth") { "(" } else { "" };
        let close = if scheme.contains("Paren") { ")" } else { "." };
        let template = format!("{open}%{}{close}", depth + 1);
        Level { numeral, template, start: element.number("startAt").unwrap_or(1), is_legal: false }
    }
}

fn paragraph(part: &mut Part, element: Node) -> Result<String> {
    let mut paragraph = Paragraph::default();
    let mut runs = element.elements().peekable();
    while let Some(run) = runs.next() {
        let property = |name: &str| run.child_at("rPr")?.attribute(name);
        let style = Style {
            is_struck: property("strike").is_some_and(|strike| strike != "noStrike"),
            position: match property("baseline").and_then(|raise| raise.chars().next()) {
                None | Some('0') => Position::Baseline,
                Some('-') => Position::Lowered,
                Some(_) => Position::Raised,
            },
        };
        let text = match run.name() {
            "br" => "\n".to_owned(),
            "r" | "fld" => run.children_named("t").map(Node::all_text).collect(),
            _ => run.find_outermost("oMath").map(math::office).collect(),
        };
        paragraph.push(style, &part.budget.take(text)?);
        let link = |run: Node| part.address(run.child_at("rPr/hlinkClick")?);
        if let Some(address) = link(run) {
            let goes_on = runs.peek().and_then(|next| link(*next)).as_ref() == Some(&address);
            let address = part.budget.take(address)?;
            if !goes_on {
                paragraph.push_address(&address);
            }
        }
    }
    Ok(paragraph.finish())
}
