//! Reads PowerPoint slides in the order in which they are shown, with their notes and comments.

mod placement;

use std::collections::HashMap;

use roxmltree::Node;

use self::placement::SlideLayout;
use crate::{
    content::{ExtractedContent, RefusalReason, Result},
    drawing::{self, PackagePartReader},
    layout::{self, Placement},
    markup::{self, MERGED_LEFT, MERGED_UP, ParagraphBuilder},
    numbering::{ListCounter, ListLevel, ListLevels, MAX_LIST_LEVELS, NumberingStyle},
    package::{OfficePackage, target_of_kind},
    symbols::{self, SymbolFont},
    xml::{self, XmlNodeExt},
};

pub(crate) const MAIN_PART: &str = "ppt/presentation.xml";

pub(crate) fn read(package: OfficePackage, max_bytes: usize) -> Result<ExtractedContent> {
    let mut part = PackagePartReader::new(package, max_bytes);
    let source = part.open(MAIN_PART)?;
    let slides = std::mem::take(&mut part.relationships);
    let mut layouts = HashMap::new();
    let mut text = String::new();
    for (entry, number) in xml::parse(&source)?
        .root()
        .find_outermost("sldId")
        .filter_map(Node::relationship_id)
        .zip(1..)
    {
        let name = &slides.get(entry).ok_or(RefusalReason::Damaged)?.target;
        text += &slide(&mut part, &mut layouts, name, number)?;
    }
    Ok(part.skipped.with_text(text))
}

fn slide(
    part: &mut PackagePartReader,
    layouts: &mut HashMap<String, SlideLayout>,
    name: &str,
    number: usize,
) -> Result<String> {
    let source = part.open(name)?;
    let tree = xml::parse(&source)?;
    let slide = tree.root().child_at("sld").ok_or(RefusalReason::Damaged)?;
    let is_hidden = slide.attribute_is("show", "0") || slide.attribute_is("show", "false");
    let [layout, comments, notes] = ["slideLayout", "comments", "notesSlide"]
        .map(|kind| target_of_kind(&part.relationships, kind));
    // A damaged layout costs only the positions of placeholders, so the slide is still read.
    let layout = layouts
        .entry(layout.unwrap_or_default())
        .or_insert_with_key(|name| SlideLayout::read(&mut part.package, name).unwrap_or_default());
    let mut placed = Vec::new();
    place_shapes(part, layout, slide, &mut placed)?;
    let mut text =
        part.budget.charge(markup::slide(number, is_hidden))? + &layout::in_reading_order(&placed);
    if let Some(name) = comments {
        let source = part.open(&name)?;
        for comment in xml::parse(&source)?.root().find_outermost("cm") {
            let words = comment.child_at("text").map(Node::all_text).unwrap_or_default();
            let words = part.budget.charge(words)? + &shapes(part, comment)?;
            text += &format!("{}\n", markup::comment(None, &words).trim_start());
        }
    }
    if let Some(name) = notes {
        let source = part.open(&name)?;
        text += &markup::speaker_notes(&shapes(part, xml::parse(&source)?.root())?);
    }
    Ok(text + "\n")
}

/// Collects the text and position of each shape under `parent`, including those in groups.
fn place_shapes(
    part: &mut PackagePartReader,
    layout: &SlideLayout,
    parent: Node,
    placed: &mut Vec<(Placement, String)>,
) -> Result<()> {
    for element in parent.elements() {
        match element.name() {
            "Fallback" => {}
            "sp" | "pic" | "graphicFrame" | "cxnSp" => {
                let text = shape(part, element)?;
                let mut owners = element.ancestors().filter_map(|owner| owner.elements().next());
                let is_hidden = owners.any(|properties| {
                    properties.child_at("cNvPr").is_some_and(|it| it.has_flag("hidden"))
                });
                let text = if is_hidden { markup::hidden(&text) } else { text };
                placed.push((layout.placement(element), text));
            }
            _ => place_shapes(part, layout, element, placed)?,
        }
    }
    Ok(())
}

/// Returns the text under `parent` in the order in which it is stored.
fn shapes(part: &mut PackagePartReader, parent: Node) -> Result<String> {
    parent.elements().map(|element| shape(part, element)).collect()
}

fn shape(part: &mut PackagePartReader, element: Node) -> Result<String> {
    let placeholder = element.child_at("nvSpPr/nvPr/ph").and_then(|ph| ph.attribute("type"));
    Ok(match element.name() {
        _ if matches!(placeholder, Some("sldNum" | "sldImg")) => String::new(),
        "Fallback" => String::new(),
        "txBody" => paragraphs(part, element)?,
        "tr" => row(part, element)?,
        "pic" => {
            part.graphic(element)?;
            let description =
                element.child_at("nvPicPr/cNvPr").and_then(|name| name.attribute("descr"));
            let picture = part.budget.charge(markup::picture(description.unwrap_or_default()))?;
            if picture.is_empty() { picture } else { picture + "\n" }
        }
        "oleObj" => part.graphic(element)?,
        _ => part.graphic(element)? + &shapes(part, element)?,
    })
}

fn row(part: &mut PackagePartReader, row: Node) -> Result<String> {
    let cells = row.children_named("tc").map(|cell| {
        part.budget.spend(2)?;
        if cell.has_flag("vMerge") {
            Ok(MERGED_UP.to_owned())
        } else if cell.has_flag("hMerge") {
            Ok(MERGED_LEFT.to_owned())
        } else {
            shapes(part, cell)
        }
    });
    Ok(markup::row(cells.collect::<Result<Vec<_>>>()?))
}

pub(crate) fn paragraphs(part: &mut PackagePartReader, body: Node) -> Result<String> {
    let mut text = String::new();
    let mut counter = ListCounter::default();
    let mut levels = ListLevels::default();
    for element in body.children_named("p") {
        let words = paragraph(part, element)?;
        if words.trim().is_empty() {
            continue;
        }
        let depth =
            element.child_at("pPr").and_then(|properties| properties.number::<usize>("lvl"));
        let depth = depth.unwrap_or(0).min(MAX_LIST_LEVELS - 1);
        let level =
            element.child_at("pPr/buAutoNum").map(numbering_level(depth)).unwrap_or_default();
        let before = std::mem::replace(&mut levels[depth], level);
        let level = &levels[depth];
        let is_new = (before.numeral, before.start) != (level.numeral, level.start);
        let label = counter.next(&levels, depth, is_new.then_some(level.start));
        // Ordinary bullets are inherited from the slide's master and say nothing, so an unnumbered
        // paragraph keeps only its indentation and any tick or cross.
        let label = match (level.numeral, bullet(element)) {
            (NumberingStyle::Bullet, '-') => "  ".repeat(depth),
            (NumberingStyle::Bullet, mark) => format!("{}{mark} ", "  ".repeat(depth)),
            _ => label,
        };
        text += &format!("{}{words}\n", part.budget.charge(label)?);
    }
    Ok(text)
}

fn bullet(paragraph: Node) -> char {
    let setting = |path, name| paragraph.child_at(path).and_then(|it| it.attribute(name));
    let font = setting("pPr/buFont", "typeface").and_then(SymbolFont::named);
    symbols::bullet(font, setting("pPr/buChar", "char").unwrap_or_default())
}

/// Returns a function that reads the numbering rule from a `buAutoNum` element, whose type names a
/// scheme such as `alphaLcParenR`.
fn numbering_level(depth: usize) -> impl Fn(Node) -> ListLevel {
    move |element| {
        let scheme = element.attribute("type").unwrap_or_default();
        let numeral = match scheme.get(..7) {
            Some("alphaLc") => NumberingStyle::LowerLetter,
            Some("alphaUc") => NumberingStyle::UpperLetter,
            Some("romanLc") => NumberingStyle::LowerRoman,
            Some("romanUc") => NumberingStyle::UpperRoman,
            _ => NumberingStyle::Decimal,
        };
        let open = if scheme.ends_with("ParenBoth") { "(" } else { "" };
        let close = if scheme.contains("Paren") { ")" } else { "." };
        let template = format!("{open}%{}{close}", depth + 1);
        ListLevel {
            numeral,
            template,
            start: element.number("startAt").unwrap_or(1),
            ..ListLevel::default()
        }
    }
}

fn paragraph(part: &mut PackagePartReader, element: Node) -> Result<String> {
    let mut paragraph = ParagraphBuilder::default();
    let mut runs = element.elements().peekable();
    while let Some(run) = runs.next() {
        drawing::push_run(run, &mut paragraph);
        let link = |run: Node| part.address(run.child_at("rPr/hlinkClick")?);
        if let Some(address) = link(run) {
            let link_continues =
                runs.peek().and_then(|next| link(*next)).as_ref() == Some(&address);
            if !link_continues {
                paragraph.push_link_url(&part.budget.charge(address)?);
            }
        }
    }
    part.budget.charge(paragraph.finish())
}
