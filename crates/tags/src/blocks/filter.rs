//! Taking blocks out of a reply as it arrives. How the stream is split changes nothing.

use protocol::{prose::Fence, text::clip};

use super::{
    Block, Tag,
    extent::{self, Extent, Match},
    markup::{self, MARKS},
    quoting::{Setting, is_mid_sentence},
};

/// How much on each side of a block is read to tell whose it is.
const SETTING_BYTES: usize = 200;
/// A longer line is no fence and no label.
const WRAPPER_BYTES: usize = 60;

#[derive(Debug)]
pub struct Filter {
    tags: &'static [Tag],
    /// What cannot be told from a block yet.
    unread: String,
    /// How long `unread` must be before it is read again, which keeps the work linear.
    retry_len: usize,
    /// Space and markup that is dropped if a block comes next.
    wrapper: String,
    /// Text that has not been returned yet.
    ready: String,
    /// The end of the text so far, and the length of all of it.
    before: String,
    text_len: usize,
    line: Line,
    fence: Option<(Fence, Fenced)>,
    follows_block: bool,
    blocks: Vec<Block>,
}

/// What the current line has had so far.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Line {
    Nothing,
    Markup,
    Text,
    BlockQuote,
}

/// What the open fence holds.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Fenced {
    Nothing,
    Blocks,
    Code,
    WholeReply,
}

impl Filter {
    pub fn new(tags: &'static [Tag]) -> Self {
        Self {
            tags,
            unread: String::new(),
            retry_len: 0,
            wrapper: String::new(),
            ready: String::new(),
            before: String::new(),
            text_len: 0,
            line: Line::Nothing,
            fence: None,
            follows_block: false,
            blocks: Vec::new(),
        }
    }

    /// Forgets the stream so far.
    pub fn restart(&mut self) {
        *self = Self::new(self.tags);
    }

    /// The next part of the stream that is sure to be text.
    pub fn push(&mut self, text: &str) -> String {
        self.unread.push_str(text);
        if self.unread.len() >= self.retry_len {
            self.read(false);
        }
        std::mem::take(&mut self.ready)
    }

    /// The blocks that have been read so far.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The text that was still held back, and all the blocks.
    pub fn finish(mut self) -> (String, Vec<Block>) {
        self.read(true);
        let rest = std::mem::take(&mut self.wrapper);
        if !self.follows_block {
            self.show(rest.trim_end());
        }
        (self.ready, self.blocks)
    }

    fn read(&mut self, is_end: bool) {
        let mut unread = std::mem::take(&mut self.unread);
        let mut at = 0;
        while at < unread.len()
            && let Some(len) = self.step(&unread[at..], is_end)
        {
            at += len;
        }
        unread.drain(..at);
        self.retry_len = unread.len() + unread.len() / 32;
        self.unread = unread;
    }

    /// Reads the start of `rest` and gives its length, or `None` if more must arrive first.
    fn step(&mut self, rest: &str, is_end: bool) -> Option<usize> {
        if self.line == Line::Nothing {
            return self.start_line(rest, is_end);
        }
        if rest.starts_with('\n') {
            self.wrapper.push('\n');
            self.line = Line::Nothing;
            return Some(1);
        }
        if rest.starts_with('<') && self.line != Line::BlockQuote {
            let needs_json = self.line == Line::Text && is_mid_sentence(&self.before);
            match extent::block(rest, self.tags, needs_json, is_end) {
                Match::Yes(block) => return self.take(&block, rest, is_end),
                Match::Incomplete => return None,
                Match::No => {}
            }
        }
        let mut ends = rest.match_indices(['<', '\n']).map(|(at, _)| at);
        let len = ends.find(|at| *at > 0).unwrap_or(rest.len());
        let words = rest[..len].trim_end_matches(|c: char| c.is_whitespace() || MARKS.contains(&c));
        self.show_trimmed(&rest[..len], words);
        Some(len)
    }

    fn start_line(&mut self, rest: &str, is_end: bool) -> Option<usize> {
        let window = clip(rest, WRAPPER_BYTES);
        let end = window.find(['<', '\n']);
        let start = &window[..end.unwrap_or(window.len())];
        let is_short = end.is_some() || rest.len() < WRAPPER_BYTES;
        if end.is_none() && is_short && !is_end && markup::may_become_wrapper(start, self.tags) {
            return None;
        }
        let is_before_tag = rest[start.len()..].starts_with('<');
        self.line =
            if start.trim_start().starts_with('>') { Line::BlockQuote } else { Line::Markup };
        let fence = Fence::on(start).filter(|_| is_short && !is_before_tag);
        match (fence, self.fence) {
            (Some(fence), None) => {
                self.fence = Some((fence, Fenced::Nothing));
                self.wrapper.push_str(start);
            }
            (Some(fence), Some((opening, held))) if fence.closes(opening) => {
                self.fence = None;
                if held != Fenced::Blocks {
                    self.show_trimmed(start, start.trim_end());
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

    fn take(&mut self, block: &Extent, rest: &str, is_end: bool) -> Option<usize> {
        let (raw, after) = rest.split_at(block.len);
        let is_all_here = is_end || after.len() >= SETTING_BYTES;
        let after = clip(after, SETTING_BYTES);
        if !is_all_here && markup::next_words(after).is_empty() {
            return None;
        }
        let setting = Setting {
            tag: block.tag,
            before: if self.follows_block { "" } else { &self.before },
            shares_line: self.line == Line::Text,
            after,
            is_in_code: matches!(self.fence, Some((_, Fenced::Code))),
        };
        if setting.is_quotation() {
            self.show_trimmed(raw, raw.trim_end());
            return Some(raw.len());
        }

        // Marks that touch the text before close its own emphasis, unless they pair with the block's.
        let closing = markup::closing(after);
        let wrapper = std::mem::take(&mut self.wrapper);
        let marks = &wrapper[..wrapper.len() - wrapper.trim_start_matches(MARKS).len()];
        let is_paired = marks == wrapper && closing.starts_with(MARKS);
        if !self.follows_block && self.text_len > 0 && !is_paired {
            self.show(marks);
        }
        match &mut self.fence {
            Some((_, Fenced::Nothing | Fenced::Blocks)) if closing.contains("```") => {
                self.fence = None;
            }
            Some((_, held @ Fenced::Nothing)) => *held = Fenced::Blocks,
            _ => {}
        }
        let tag = block.tag;
        let body = block.body.to_owned();
        let offset = self.text_len;
        self.blocks.push(Block { tag, body, offset, is_cut: block.is_cut });
        self.follows_block = true;
        self.line = Line::Markup;
        Some(raw.len() + closing.len())
    }

    /// Shows `trimmed`, and holds back the end of `text` that it lacks.
    fn show_trimmed(&mut self, text: &str, trimmed: &str) {
        self.show(trimmed);
        self.wrapper.push_str(&text[trimmed.len()..]);
    }

    /// Adds `text` to the reply, after the wrapper that has turned out not to be one.
    fn show(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if let Some((fence, held @ Fenced::Nothing)) = &mut self.fence {
            let is_whole = self.text_len == 0 && fence.is_prose;
            *held = if is_whole { Fenced::WholeReply } else { Fenced::Code };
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
        let excess = self.before.len().saturating_sub(SETTING_BYTES);
        self.before.drain(..self.before.ceil_char_boundary(excess));
        self.follows_block = false;
        if self.line == Line::Markup {
            self.line = Line::Text;
        }
    }
}
