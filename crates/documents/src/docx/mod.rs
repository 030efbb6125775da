//! Word documents, as they read with their tracked changes accepted.

mod body;
mod styles;

use std::collections::{BTreeSet, HashMap};

use self::{
    body::Reader,
    styles::{Lists, Styles},
};
use crate::{
    content::{Content, Result},
    drawing::Part,
    markup,
    package::Package,
    xml::{self, NodeExt},
};

pub(crate) fn read(mut package: Package, main: &str, most_bytes: usize) -> Result<Content> {
    let relationships = package.relationships(main)?;
    let parts = |kind: &str| -> BTreeSet<String> {
        let related = relationships.values().filter(|related| related.kind == kind);
        related.map(|related| related.target.clone()).collect()
    };
    // Files that programs write do not always declare these.
    let part = |kind: &str| parts(kind).pop_first().unwrap_or(format!("word/{kind}.xml"));
    let styles = Styles::new(xml::parse(&package.part(&part("styles"))?)?.root());
    let lists = Lists::new(xml::parse(&package.part(&part("numbering"))?)?.root());
    let mut reader = Reader::new(Part::new(package, most_bytes), styles, lists);

    let source = reader.part.open(&part("comments"))?;
    for comment in xml::parse(&source)?.root().find_outermost("comment") {
        let text = markup::comment(comment.attribute("author"), &reader.blocks(comment)?);
        reader.comments.insert(comment.attribute("id").unwrap_or_default().to_owned(), text);
    }
    let body = whole_part(&mut reader, main)?;
    let notes = notes(&mut reader, "footnote", &part("footnotes"))?
        + &notes(&mut reader, "endnote", &part("endnotes"))?;
    let headers = margins(&mut reader, parts("header"), "header")?;
    let footers = margins(&mut reader, parts("footer"), "footer")?;
    let mut content = reader.part.finish(headers + &body + &notes + &footers);
    if reader.has_hidden_text {
        content.unread.push("Text that is formatted as hidden was not read.".to_owned());
    }
    Ok(content)
}

fn whole_part(reader: &mut Reader, name: &str) -> Result<String> {
    let source = reader.part.open(name)?;
    reader.blocks(xml::parse(&source)?.root())
}

/// The notes that the text refers to, in the order of their marks.
fn notes(reader: &mut Reader, kind: &'static str, name: &str) -> Result<String> {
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

/// Each different header or footer once.
fn margins(reader: &mut Reader, mut names: BTreeSet<String>, kind: &str) -> Result<String> {
    if names.is_empty() {
        names.extend((1..=3).map(|number| format!("word/{kind}{number}.xml")));
    }
    let mut text = String::new();
    let mut seen = BTreeSet::new();
    for name in names {
        let margin = whole_part(reader, &name)?;
        if !margin.trim().is_empty() && seen.insert(margin.clone()) {
            text += &margin;
        }
    }
    Ok(text)
}
