//! Reads Word documents as they would appear with all tracked changes accepted.

mod body;
mod styles;

use std::collections::{BTreeSet, HashMap};

use self::{
    body::DocxReader,
    styles::{DocxStyles, ListNumbering},
};
use crate::{
    content::{ExtractedContent, Result},
    drawing::PackagePartReader,
    markup,
    package::OfficePackage,
    xml::{self, XmlNodeExt},
};

pub(crate) fn read(
    mut package: OfficePackage,
    main: &str,
    max_bytes: usize,
) -> Result<ExtractedContent> {
    let relationships = package.relationships(main)?;
    let parts = |kind: &str| -> BTreeSet<String> {
        let related = relationships.values().filter(|related| related.kind == kind);
        related.map(|related| related.target.clone()).collect()
    };
    // Generated files do not always declare these relationships, so the usual part name is the
    // fallback.
    let part = |kind: &str| parts(kind).pop_first().unwrap_or(format!("word/{kind}.xml"));
    let styles = DocxStyles::new(xml::parse(&package.part(&part("styles"))?)?.root());
    let lists = ListNumbering::new(xml::parse(&package.part(&part("numbering"))?)?.root());
    let mut reader = DocxReader::new(PackagePartReader::new(package, max_bytes), styles, lists);

    let source = reader.part.open(&part("comments"))?;
    for comment in xml::parse(&source)?.root().find_outermost("comment") {
        let text = markup::comment(comment.attribute("author"), &reader.blocks(comment)?);
        reader.comments.insert(comment.attribute("id").unwrap_or_default().to_owned(), text);
    }
    let body = read_part(&mut reader, main)?;
    let notes = notes(&mut reader, "footnote", &part("footnotes"))?
        + &notes(&mut reader, "endnote", &part("endnotes"))?;
    let headers = headers_or_footers(&mut reader, parts("header"), "header")?;
    let footers = headers_or_footers(&mut reader, parts("footer"), "footer")?;
    Ok(reader.part.skipped.with_text(headers + &body + &notes + &footers))
}

fn read_part(reader: &mut DocxReader, name: &str) -> Result<String> {
    let source = reader.part.open(name)?;
    reader.blocks(xml::parse(&source)?.root())
}

/// Returns a Word document's footnotes or endnotes, in the order in which its text refers to them.
fn notes(reader: &mut DocxReader, kind: &'static str, name: &str) -> Result<String> {
    let source = reader.part.open(name)?;
    let tree = xml::parse(&source)?;
    let mut by_id: HashMap<&str, _> = tree
        .root()
        .find_outermost(kind)
        .filter_map(|note| Some((note.attribute("id")?, note)))
        .collect();
    let mut text = String::new();
    for (id, mark) in reader.notes.remove(kind).unwrap_or_default() {
        if let Some(note) = by_id.remove(id.as_str()) {
            text += &format!("{mark}: {}\n", reader.blocks(note)?.trim());
        }
    }
    Ok(text)
}

/// Returns the text of the headers or footers, without duplicates.
fn headers_or_footers(
    reader: &mut DocxReader,
    mut names: BTreeSet<String>,
    kind: &str,
) -> Result<String> {
    if names.is_empty() {
        names.extend((1..=3).map(|number| format!("word/{kind}{number}.xml")));
    }
    let mut text = String::new();
    let mut seen = BTreeSet::new();
    for name in names {
        let part_text = read_part(reader, &name)?;
        if !part_text.trim().is_empty() && seen.insert(part_text.clone()) {
            text += &part_text;
        }
    }
    Ok(text)
}
