//! The markup that passes between modelrunner and a model: the tags around the material in a prompt,
//! and the blocks of JSON in a reply.

pub mod blocks;
pub mod markup;

/// Joins the non-empty parts of a prompt, with a blank line between them.
pub fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let parts = parts.into_iter().map(str::trim).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("\n\n")
}
