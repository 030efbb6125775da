//! The blocks of a reply, such as `<stance>{...}</stance>`: JSON between tags, kept apart from the text.
//!
//! [`split`] and the streaming [`Filter`] are one parser, so what is streamed is always the start
//! of the final text. A block that the reply only quotes stays in the text.

mod extent;
mod filter;
mod json;
mod markup;
mod quoting;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::filter::Filter;

/// A kind of block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tag {
    /// In lower case.
    pub name: &'static str,
    /// A reply should have one, at its end. One in the middle is then sooner taken for a quotation.
    pub is_single: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    pub tag: Tag,
    /// What stood between the tags.
    pub body: String,
    /// Where it stood in the remaining text.
    pub offset: usize,
    /// It breaks off, so its last value may be the start of another.
    pub is_cut: bool,
}

impl Block {
    /// The body as an object, a list or `null`, or `None` if it is cut or beyond repair. An object's
    /// keys are in lower case, and one that is given different values has a list of them.
    pub fn json(&self) -> Option<Value> {
        if self.is_cut { None } else { json::parse(&self.body) }
    }
}

/// The reply without its own blocks and the markup around them, and those blocks in order.
pub fn split(reply: &str, tags: &'static [Tag]) -> (String, Vec<Block>) {
    let mut filter = Filter::new(tags);
    let start = filter.push(reply);
    let (end, blocks) = filter.finish();
    (start + &end, blocks)
}
