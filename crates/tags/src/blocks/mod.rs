//! Separates a reply's text from its blocks. A block is JSON between tags, such as
//! `<stance>{...}</stance>`.
//!
//! [`split`] and the streaming [`TaggedBlockFilter`] share one parser, so the streamed text is always a prefix
//! of the final text. A block that the reply only quotes stays in the text.

mod extent;
mod filter;
mod json;
mod markup;
mod quoting;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::filter::TaggedBlockFilter;

/// A kind of block, identified by the name of its tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReplyBlockTag {
    /// The tag's name, in lower case.
    pub name: &'static str,
    /// Whether a reply is expected to have exactly one such block, at its end. If so, a block in
    /// the middle of the reply is more readily treated as a quotation.
    pub is_single: bool,
}

/// A block that was extracted from a reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaggedBlock {
    pub tag: ReplyBlockTag,
    /// The text between the opening and closing tags.
    pub body: String,
    /// The byte offset at which the block stood, in the reply's text with its blocks removed.
    pub offset: usize,
    /// Whether the block was cut off, in which case its last value may be incomplete.
    pub is_cut: bool,
}

impl TaggedBlock {
    /// Parses the body as an object, a list or `null`. Returns `None` if the block was cut off or
    /// cannot be repaired. An object's keys are converted to lower case, and a key that is repeated
    /// with different values gets a list of those values.
    pub fn json(&self) -> Option<Value> {
        if self.is_cut { None } else { json::parse(&self.body) }
    }
}

/// Returns the reply without its own blocks and the markup around them, and those blocks in order.
pub fn split(reply: &str, tags: &'static [ReplyBlockTag]) -> (String, Vec<TaggedBlock>) {
    let mut filter = TaggedBlockFilter::new(tags);
    let start = filter.push(reply);
    let (end, blocks) = filter.finish();
    (start + &end, blocks)
}
