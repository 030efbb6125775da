//! Separates a model's thinking from its answer when a server sends both as plain text.
//!
//! Some chat templates write the opening tag themselves, so that only the closing tag arrives. The
//! text that was shown before it is then withdrawn. A tag that is in code, or that a sentence is
//! about, is treated as ordinary text.

mod mentions;

use self::mentions::{CONTEXT_BYTES, MarkdownCodeTracker, mentions_closing, mentions_opening};

/// The pairs of opening and closing tags. Tags in angle brackets are matched case-insensitively.
const TAGS: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("◁think▷", "◁/think▷"),
];
const TAG_STARTS: [char; 3] = ['<', '[', '◁'];

/// A piece of a message, classified as answer or thinking.
#[derive(Debug, PartialEq)]
pub(crate) enum AnswerOrThinking {
    Answer(String),
    Thinking(String),
    /// The answer so far turned out to be thinking, and must be withdrawn.
    Withdraw,
}

/// Splits one message into thinking and answer as it streams. The result does not depend on how the
/// stream is divided into chunks.
#[derive(Debug, Default)]
pub(crate) struct ThinkingSplitter {
    /// The text that is held back because it may be a tag, until enough has followed to decide.
    unread: String,
    answer: String,
    segments: Vec<AnswerOrThinking>,
    is_thinking: bool,
    /// Whether a thinking tag has just been read, so that the whitespace after it may be dropped.
    follows_thinking: bool,
    /// Whether the answer has mentioned an opening tag. Any later tag is then treated as text too.
    has_mention: bool,
    code: MarkdownCodeTracker,
}

impl ThinkingSplitter {
    pub fn push(&mut self, text: &str) -> Vec<AnswerOrThinking> {
        self.unread.push_str(text);
        self.read(false)
    }

    /// Returns the segments that were held back. Call this when the message has ended.
    pub fn flush(&mut self) -> Vec<AnswerOrThinking> {
        self.read(true)
    }

    fn read(&mut self, is_end: bool) -> Vec<AnswerOrThinking> {
        let unread = std::mem::take(&mut self.unread);
        let mut index = 0;
        while index < unread.len()
            && let Some(len) = self.consume(&unread[index..], is_end)
        {
            index += len;
        }
        self.unread = unread[index..].to_owned();
        std::mem::take(&mut self.segments)
    }

    /// Consumes a tag or some text from the start of `rest`. Returns the number of bytes consumed,
    /// or `None` if more must arrive first.
    fn consume(&mut self, rest: &str, is_end: bool) -> Option<usize> {
        let is_same =
            |(a, b): (u8, u8)| a == b || (a == b.to_ascii_lowercase() && rest.starts_with('<'));
        let is_compatible = |tag: &str| tag.bytes().zip(rest.bytes()).all(is_same);
        let mut tags = TAGS.iter().flat_map(|(open, close)| [(*open, true), (*close, false)]);
        let Some((tag, opens)) =
            tags.find(|(tag, _)| is_compatible(tag) && (!is_end || rest.len() >= tag.len()))
        else {
            let mut starts = rest.match_indices(TAG_STARTS).map(|(index, _)| index);
            let len = starts.find(|index| *index > 0).unwrap_or(rest.len());
            self.add(&rest[..len]);
            return Some(len);
        };
        let (tag, after) = rest.split_at_checked(tag.len())?;
        let is_enough = after.len() >= CONTEXT_BYTES || (self.is_thinking && !after.is_empty());
        if !is_end && !is_enough {
            return None;
        }
        let after = &after[..after.floor_char_boundary(CONTEXT_BYTES)];

        let is_text = match (self.is_thinking, opens) {
            (true, true) => true,
            (true, false) => self.code.is_in_span() && after.starts_with('`'),
            _ if self.has_mention || self.code.is_open() => true,
            (false, true) => mentions_opening(&self.answer, after),
            (false, false) => mentions_closing(&self.answer, after),
        };
        if is_text {
            self.has_mention |= opens && !self.is_thinking;
            self.add(tag);
            return Some(tag.len());
        }
        if !opens && !self.is_thinking && !self.answer.is_empty() {
            let thought = std::mem::take(&mut self.answer);
            self.segments.extend([AnswerOrThinking::Withdraw, AnswerOrThinking::Thinking(thought)]);
        }
        self.is_thinking = opens;
        self.follows_thinking = true;
        self.code = MarkdownCodeTracker::default();
        Some(tag.len())
    }

    fn add(&mut self, text: &str) {
        let has_space = self.answer.is_empty() || self.answer.ends_with(char::is_whitespace);
        let is_trimmed = self.follows_thinking && (self.is_thinking || has_space);
        let text = if is_trimmed { text.trim_start() } else { text };
        if text.is_empty() {
            return;
        }
        self.follows_thinking = false;
        for character in text.chars() {
            self.code.read(character);
        }
        if self.is_thinking {
            self.segments.push(AnswerOrThinking::Thinking(text.to_owned()));
        } else {
            self.answer.push_str(text);
            self.segments.push(AnswerOrThinking::Answer(text.to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Returns the thinking, the final answer, and everything that was ever shown as the answer.
    fn split(message: &str, size: usize) -> [String; 3] {
        let characters = message.chars().collect::<Vec<_>>();
        let mut splitter = ThinkingSplitter::default();
        let chunks = characters.chunks(size).map(String::from_iter);
        let mut segments: Vec<AnswerOrThinking> =
            chunks.flat_map(|chunk| splitter.push(&chunk)).collect();
        segments.extend(splitter.flush());
        let [mut thinking, mut answer, mut ever_shown] = <[String; 3]>::default();
        for segment in segments {
            match segment {
                AnswerOrThinking::Answer(text) => {
                    answer += &text;
                    ever_shown += &text;
                }
                AnswerOrThinking::Thinking(text) => thinking += &text,
                AnswerOrThinking::Withdraw => answer.clear(),
            }
        }
        [thinking, answer, ever_shown]
    }

    #[test]
    fn thinking_after_an_opening_tag_is_never_shown() {
        for (message, thinking, answer) in [
            ("<think>Hm.</think> Yes.", "Hm.", "Yes."),
            ("<think> okay, hm</think>yes", "okay, hm", "yes"),
            ("<think>\n\n</think>\n\nYes.", "", "Yes."),
            ("<Thinking>\nHm.</Thinking>\nYes.", "Hm.", "Yes."),
            ("<thought>Hm.</thought><thought>Ah.</thought>Yes.", "Hm.Ah.", "Yes."),
            ("[THINK]Hm.[/THINK]Yes.", "Hm.", "Yes."),
            ("◁think▷Hm.◁/think▷Yes.", "Hm.", "Yes."),
            ("<thinking>Hm ```</think>```rust", "Hm ```", "```rust"),
            ("<think>Is `</think>` a tag?</think>It is.", "Is `</think>` a tag?", "It is."),
            ("Let me see:\n<thinking>Hm.</thinking>\nYes.", "Hm.", "Let me see:\nYes."),
            ("Sure. <thought>Hm.</thought> Yes.", "Hm.", "Sure. Yes."),
            ("<think>Hm.", "Hm.", ""),
        ] {
            assert_eq!(split(message, 1), [thinking, answer, answer], "{message}");
        }
    }

    #[test]
    fn thinking_with_only_a_closing_tag_is_withdrawn() {
        for (message, answer) in [
            ("Private musing.</think>Public answer.", "Public answer."),
            ("Hm.\n</think>\n\nYes.", "Yes."),
            ("so it is 4 </think>\n\nIt is 4.", "It is 4."),
            ("so `f` it is</thinking>yes", "yes"),
            ("Hm:\n```\nf()\n```\n[/THINK]**Yes.**", "**Yes.**"),
            ("想一想。</think>先试点。", "先试点。"),
            ("<think>Hm.</think>And more.</think>Yes.", "Yes."),
            ("</think>Yes.", "Yes."),
            ("Hm.</think>", ""),
        ] {
            assert_eq!(split(message, 1)[1], answer, "{message}");
        }
        assert_eq!(split("Private musing.</think>Public answer.", 1)[0], "Private musing.");
    }

    #[test]
    fn a_tag_that_is_only_mentioned_is_text() {
        for message in [
            "It ends in </think>.",
            "It ends with </think>\nThen comes the answer.",
            "Strip </think> from the reply.",
            "Split on `</think>` First.",
            "Split on \"</think>\" First.",
            "</think> marks the end.",
            "<think> tags hold the reasoning.",
            "<think>...</think> holds the reasoning.",
            "Models write <think>Hm.</think>Yes.",
            "模型用</think>结束思考。",
            "So:\n```\nHm.\n</think>\nYes.\n```",
            "So:\n~~~xml\n<thinking>Hm.</thinking>\n~~~",
            "So:\n<think>\n</think>\nYes.",
            "It looks like this:\n\n<think>\nHm.\n</think>\nYes.",
            "<step>\n  <thought>Hm.</thought>\n</step>",
            "[Think](https://example.com) is a book. 1 < 2 <thi",
        ] {
            assert_eq!(split(message, 1), ["", message, message]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn however_the_stream_is_split_it_gives_the_same(
            message in "(<think>|</think>|\\[THINK\\]|\\[/THINK\\]|<thi|```|tag|Yes|[<`~.: é◁\n]){0,16}",
            size in 1..9usize,
        ) {
            prop_assert_eq!(split(&message, size), split(&message, usize::MAX));
        }

        #[test]
        fn an_opening_thought_never_reaches_the_answer(thought in "[^<\\[◁]{0,40}", answer in "[A-Z][^<\\[◁]{0,40}") {
            let [_, _, ever_shown] = split(&format!("<think>Hm{thought}</think>{answer}"), 3);
            prop_assert_eq!(ever_shown, answer);
        }
    }
}
