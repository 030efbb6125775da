//! Reads PowerPoint slides in the order in which they are shown, with their notes and comments.

use roxmltree::Node;

use crate::{
    content::{ExtractedContent, RefusalReason, Result},
    drawing::PackagePartReader,
    markup::{self, InlineTextStyle, MERGED_LEFT, MERGED_UP, ParagraphBuilder, TextBaselineShift},
    math,
    numbering::{ListCounter, ListLevel, ListLevels, MAX_LIST_LEVELS, NumberingStyle},
    package::OfficePackage,
    xml::{self, XmlNodeExt},
};

pub(crate) const MAIN_PART: &str = "ppt/presentation.xml";

pub(crate) fn read(package: OfficePackage, max_bytes: usize) -> Result<ExtractedContent> {
    let mut part = PackagePartReader::new(package, max_bytes);
    let source = part.open(MAIN_PART)?;
    let slides = std::mem::take(&mut part.relationships);
    let mut text = String::new();
    for (entry, number) in xml::parse(&source)?
        .root()
        .find_outermost("sldId")
        .filter_map(Node::relationship_id)
        .zip(1..)
    {
        text +=
            &slide(&mut part, &slides.get(entry).ok_or(RefusalReason::Damaged)?.target, number)?;
    }
    Ok(part.finish(text))
}

fn slide(part: &mut PackagePartReader, name: &str, number: usize) -> Result<String> {
    let source = part.open(name)?;
    let tree = xml::parse(&source)?;
    let slide = tree.root().child_at("sld").ok_or(RefusalReason::Damaged)?;
    let is_hidden = slide.attribute_is("show", "0") || slide.attribute_is("show", "false");
    let mut text = part.budget.charge(markup::slide(number, is_hidden))? + &shapes(part, slide)?;
    let [comments, notes] = ["comments", "notesSlide"].map(|kind| {
        let related = part.relationships.values().find(|related| related.kind == kind);
        related.map(|related| related.target.clone())
    });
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

fn shapes(part: &mut PackagePartReader, parent: Node) -> Result<String> {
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
                let picture =
                    part.budget.charge(markup::picture(description.unwrap_or_default()))?;
                if picture.is_empty() { picture } else { picture + "\n" }
            }
            "oleObj" => part.graphic(element)?,
            _ => part.graphic(element)? + &shapes(part, element)?,
        };
    }
    Ok(text)
}

fn row(part: &mut PackagePartReader, row: Node) -> Result<String> {
    let cells = row.children_named("tc").map(|cell| {
        let is = |merge| cell.attribute_is(merge, "1") || cell.attribute_is(merge, "true");
        part.budget.spend(2)?;
        if is("vMerge") {
            Ok(MERGED_UP.to_owned())
        } else if is("hMerge") {
            Ok(MERGED_LEFT.to_owned())
        } else {
            shapes(part, cell)
        }
    });
    Ok(markup::row(cells.collect::<Result<Vec<_>>>()?))
}

fn paragraphs(part: &mut PackagePartReader, body: Node) -> Result<String> {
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
        // Bullets are set in the slide's layout, which is not read, so an unnumbered paragraph
        // keeps only its indentation.
        let label =
            if level.numeral == NumberingStyle::Bullet { "  ".repeat(depth) } else { label };
        text += &format!("{}{words}\n", part.budget.charge(label)?);
    }
    Ok(text)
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
            is_legal: false,
        }
    }
}

fn paragraph(part: &mut PackagePartReader, element: Node) -> Result<String> {
    let mut paragraph = ParagraphBuilder::default();
    let mut runs = element.elements().peekable();
    while let Some(run) = runs.next() {
        let property = |name: &str| run.child_at("rPr")?.attribute(name);
        let style = InlineTextStyle {
            is_struck: property("strike").is_some_and(|strike| strike != "noStrike"),
            position: match property("baseline").and_then(|raise| raise.chars().next()) {
                None | Some('0') => TextBaselineShift::Baseline,
                Some('-') => TextBaselineShift::Subscript,
                Some(_) => TextBaselineShift::Superscript,
            },
        };
        let text = match run.name() {
            "br" => "\n".to_owned(),
            "r" | "fld" => run.children_named("t").map(Node::all_text).collect(),
            _ => run.find_outermost("oMath").map(math::office).collect(),
        };
        paragraph.push(style, &part.budget.charge(text)?);
        let link = |run: Node| part.address(run.child_at("rPr/hlinkClick")?);
        if let Some(address) = link(run) {
            let link_continues =
                runs.peek().and_then(|next| link(*next)).as_ref() == Some(&address);
            let address = part.budget.charge(address)?;
            if !link_continues {
                paragraph.push_link_url(&address);
            }
        }
    }
    Ok(paragraph.finish())
}
