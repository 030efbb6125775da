//! Removes tagged blocks, such as `<finding>…</finding>`, from a model's reply while it streams.
//! The result does not depend on how the stream is split into chunks.

use protocol::{prose::CodeFence, text::clip};

use super::{
    ReplyBlockTag, TaggedBlock,
    extent::{self, ParsedTaggedBlock, PrefixMatch},
    markup::{self, MARKS},
    quoting::{TextAroundBlock, is_mid_sentence},
};

/// The number of bytes on each side of a block that are read to decide whether the block is quoted.
const SURROUNDING_BYTES: usize = 200;
/// The maximum length of a line that can be a code fence or a label around a block.
const MAX_WRAPPER_BYTES: usize = 60;

/// A streaming parser that passes a reply's text through and collects its blocks.
#[derive(Debug)]
pub struct TaggedBlockFilter {
    tags: &'static [ReplyBlockTag],
    /// The input that is held back because it may still turn out to be a block.
    unparsed: String,
    /// The length that `unparsed` must reach before it is parsed again, which keeps the work
    /// linear.
    retry_len: usize,
    /// Whitespace and Markdown markup that are held back from the output, and dropped if a tagged
    /// block such as `<finding>` comes next.
    wrapper: String,
    /// Output that is ready, but has not been returned to the caller yet.
    ready: String,
    /// The last `SURROUNDING_BYTES` bytes of the output so far, which is the reply without its
    /// blocks.
    before: String,
    /// The length in bytes of all the output so far.
    text_len: usize,
    line: LineContentSoFar,
    fence: Option<(CodeFence, CodeFenceContentKind)>,
    follows_block: bool,
    blocks: Vec<TaggedBlock>,
}

/// The kind of content that has been seen so far on the current line.
#[derive(Debug, Clone, Copy, PartialEq)]
enum LineContentSoFar {
    Nothing,
    Markup,
    Text,
    BlockQuote,
}

/// The kind of content that has been seen so far inside the open code fence.
#[derive(Debug, Clone, Copy, PartialEq)]
enum CodeFenceContentKind {
    Nothing,
    Blocks,
    Code,
    WholeReply,
}

impl TaggedBlockFilter {
    pub fn new(tags: &'static [ReplyBlockTag]) -> Self {
        Self {
            tags,
            unparsed: String::new(),
            retry_len: 0,
            wrapper: String::new(),
            ready: String::new(),
            before: String::new(),
            text_len: 0,
            line: LineContentSoFar::Nothing,
            fence: None,
            follows_block: false,
            blocks: Vec::new(),
        }
    }

    /// Resets the filter, discarding all the reply text and tagged blocks that it has received.
    pub fn restart(&mut self) {
        *self = Self::new(self.tags);
    }

    /// Adds `text` to the stream, and returns any further output that is certain not to belong to a
    /// block.
    pub fn push(&mut self, text: &str) -> String {
        self.unparsed.push_str(text);
        if self.unparsed.len() >= self.retry_len {
            self.parse_buffer(false);
        }
        std::mem::take(&mut self.ready)
    }

    /// Returns the tagged blocks, such as `<finding>`, that have been parsed from the reply so far.
    pub fn blocks(&self) -> &[TaggedBlock] {
        &self.blocks
    }

    /// Ends the stream, and returns the text that was still held back and all the blocks.
    pub fn finish(mut self) -> (String, Vec<TaggedBlock>) {
        self.parse_buffer(true);
        let rest = std::mem::take(&mut self.wrapper);
        if !self.follows_block {
            self.emit(rest.trim_end());
        }
        (self.ready, self.blocks)
    }

    fn parse_buffer(&mut self, is_end: bool) {
        let mut unparsed = std::mem::take(&mut self.unparsed);
        let mut index = 0;
        while index < unparsed.len()
            && let Some(len) = self.parse_next(&unparsed[index..], is_end)
        {
            index += len;
        }
        unparsed.drain(..index);
        self.retry_len = unparsed.len() + unparsed.len() / 32;
        self.unparsed = unparsed;
    }

    /// Parses the start of `rest` and returns the number of bytes consumed, or `None` if more input
    /// must arrive first.
    fn parse_next(&mut self, rest: &str, is_end: bool) -> Option<usize> {
        if self.line == LineContentSoFar::Nothing {
            return self.start_line(rest, is_end);
        }
        if rest.starts_with('\n') {
            self.wrapper.push('\n');
            self.line = LineContentSoFar::Nothing;
            return Some(1);
        }
        if rest.starts_with('<') && self.line != LineContentSoFar::BlockQuote {
            let needs_json = self.line == LineContentSoFar::Text && is_mid_sentence(&self.before);
            match extent::match_block(rest, self.tags, needs_json, is_end) {
                PrefixMatch::Yes(block) => return self.take_block(&block, rest, is_end),
                PrefixMatch::Incomplete => return None,
                PrefixMatch::No => {}
            }
        }
        let mut ends = rest.match_indices(['<', '\n']).map(|(index, _)| index);
        let len = ends.find(|index| *index > 0).unwrap_or(rest.len());
        let words = rest[..len].trim_end_matches(|c: char| c.is_whitespace() || MARKS.contains(&c));
        self.emit_trimmed(&rest[..len], words);
        Some(len)
    }

    fn start_line(&mut self, rest: &str, is_end: bool) -> Option<usize> {
        let window = clip(rest, MAX_WRAPPER_BYTES);
        let end = window.find(['<', '\n']);
        let start = &window[..end.unwrap_or(window.len())];
        let is_short = end.is_some() || rest.len() < MAX_WRAPPER_BYTES;
        if end.is_none() && is_short && !is_end && markup::may_become_wrapper(start, self.tags) {
            return None;
        }

        let is_before_tag = rest[start.len()..].starts_with('<');
        self.line = if start.trim_start().starts_with('>') {
            LineContentSoFar::BlockQuote
        } else {
            LineContentSoFar::Markup
        };
        let fence = CodeFence::on(start).filter(|_| is_short && !is_before_tag);
        match (fence, self.fence) {
            (Some(fence), None) => {
                self.fence = Some((fence, CodeFenceContentKind::Nothing));
                self.wrapper.push_str(start);
            }
            (Some(fence), Some((opening, content))) if fence.closes(opening) => {
                self.fence = None;
                if content != CodeFenceContentKind::Blocks {
                    self.emit_trimmed(start, start.trim_end());
                }
            }
            _ if is_short && is_before_tag && markup::is_wrapper(start, self.tags) => {
                self.wrapper.push_str(start);
            }
            (None, _) if is_short && markup::is_wrapper_line(start, self.tags) => {
                self.wrapper.push_str(start);
            }
            _ => return Some(0),
        }
        Some(start.len())
    }

    fn take_block(&mut self, block: &ParsedTaggedBlock, rest: &str, is_end: bool) -> Option<usize> {
        let (raw, after) = rest.split_at(block.len);
        let has_enough_after = is_end || after.len() >= SURROUNDING_BYTES;
        let after = clip(after, SURROUNDING_BYTES);
        if !has_enough_after && markup::next_words(after).is_empty() {
            return None;
        }
        let surroundings = TextAroundBlock {
            tag: block.tag,
            before: if self.follows_block { "" } else { &self.before },
            shares_line: self.line == LineContentSoFar::Text,
            after,
            is_in_code: matches!(self.fence, Some((_, CodeFenceContentKind::Code))),
        };
        if surroundings.is_quotation() {
            self.emit_trimmed(raw, raw.trim_end());
            return Some(raw.len());
        }

        // Emphasis marks directly after the preceding text close that text's emphasis and are kept,
        // unless they pair with marks after the block.
        let closing = markup::trailing_markup(after);
        let wrapper = std::mem::take(&mut self.wrapper);
        let marks = &wrapper[..wrapper.len() - wrapper.trim_start_matches(MARKS).len()];
        let is_paired = marks == wrapper && closing.starts_with(MARKS);
        if !self.follows_block && self.text_len > 0 && !is_paired {
            self.emit(marks);
        }
        match &mut self.fence {
            Some((_, CodeFenceContentKind::Nothing | CodeFenceContentKind::Blocks))
                if closing.contains("```") =>
            {
                self.fence = None;
            }
            Some((_, content @ CodeFenceContentKind::Nothing)) => {
                *content = CodeFenceContentKind::Blocks
            }
            _ => {}
        }

        let tag = block.tag;
        let body = block.body.to_owned();
        let offset = self.text_len;
        self.blocks.push(TaggedBlock { tag, body, offset, is_cut: block.is_cut });
        self.follows_block = true;
        self.line = LineContentSoFar::Markup;
        Some(raw.len() + closing.len())
    }

    /// Emits `trimmed`, which is a prefix of `text`, and holds back the rest of `text`.
    fn emit_trimmed(&mut self, text: &str, trimmed: &str) {
        self.emit(trimmed);
        self.wrapper.push_str(&text[trimmed.len()..]);
    }

    /// Appends `text` to the filtered reply, after any held-back Markdown markup, which has turned
    /// out not to wrap a tagged block.
    fn emit(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if let Some((fence, content @ CodeFenceContentKind::Nothing)) = &mut self.fence {
            let is_whole = self.text_len == 0 && fence.is_prose;
            *content = if is_whole {
                CodeFenceContentKind::WholeReply
            } else {
                CodeFenceContentKind::Code
            };
        }
        let mut text = std::mem::take(&mut self.wrapper) + text;
        if self.text_len == 0 {
            text = text.trim_start().to_owned();
        } else if self.follows_block {
            text = format!("\n\n{}", text.trim_start());
        }
        self.text_len += text.len();
        self.ready.push_str(&text);
        self.before.push_str(&text);
        let excess = self.before.len().saturating_sub(SURROUNDING_BYTES);
        self.before.drain(..self.before.ceil_char_boundary(excess));
        self.follows_block = false;
        if self.line == LineContentSoFar::Markup {
            self.line = LineContentSoFar::Text;
        }
    }
}
