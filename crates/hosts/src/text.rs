//! Writes a model's words as Markdown that a code host shows as text and does not act on.
//!
//! A backslash stops formatting, but not a mention or a reference, which hosts look for after
//! rendering. They do not look inside code, so a word that could be one is written as code.

use std::sync::LazyLock;

use protocol::{
    prose::{CodeBlockTracker, CodeFence, block_quote, code},
    text::{clip, headline},
};
use regex::Regex;

/// The characters that could start formatting, HTML, an entity or mathematics.
const ESCAPED: &str = r"\`*_[]<>|~$&{}";
/// The punctuation that may stand around a word without being part of it.
const SURROUNDING: [char; 10] = ['(', ')', ',', '.', ';', '?', '“', '”', '‘', '’'];

/// Matches a word that a host could turn into a mention, a link, an emoji or a reference to an issue,
/// a label, a milestone or a commit.
static ACTIVE_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"@|://|(?i)www\.|[#!%~&$^][\w"]|\w-\d|:[\w+-]+:|\b[0-9a-f]{7,64}\b|\[\w+:|\*iteration:"#,
    )
    .expect("the pattern is valid")
});
/// Matches code that a model has put between single backticks.
static CODE_SPAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`([^`]*[^`\s][^`]*)`").expect("the pattern is valid"));

/// Returns `text` as inline code, on one line.
pub fn code_span(text: &str) -> String {
    code(&without_comments(&headline(text, usize::MAX)))
}

/// Returns `text` as a block of code, inside a quotation so that none of its lines is a command.
pub fn code_block(text: &str) -> String {
    block_quote(&code(&without_comments(&format!("{text}\n"))))
}

/// Puts a zero-width space into each HTML comment's opening, so that no marker of ours is in the text.
fn without_comments(text: &str) -> String {
    text.replace("<!--", "<!\u{200b}--")
}

fn push_code(markdown: &mut String, text: &str) {
    // The backticks of two spans must not run together.
    if markdown.ends_with('`') {
        markdown.push('\u{200b}');
    }
    *markdown += &code_span(text);
}

fn push_escaped(markdown: &mut String, text: &str) {
    for character in text.chars() {
        let starts_list = ".)".contains(character)
            && !markdown.is_empty()
            && markdown.chars().all(|c| c.is_ascii_digit());
        let starts_block = starts_list || (markdown.is_empty() && "/#+-=:".contains(character));
        if character == '`' && markdown.ends_with('`') {
            markdown.push('\u{200b}');
        }
        if starts_block || ESCAPED.contains(character) {
            markdown.push('\\');
        }
        markdown.push(character);
    }
}

fn push_prose(markdown: &mut String, prose: &str) {
    for with_space in prose.split_inclusive(' ') {
        let word = with_space.trim_end().trim_matches(SURROUNDING);
        match with_space
            .split_once(word)
            .filter(|_| ACTIVE_WORD.is_match(with_space) || word.contains("<!--"))
        {
            Some((before, after)) => {
                push_escaped(markdown, before);
                push_code(markdown, word);
                push_escaped(markdown, after);
            }
            None => push_escaped(markdown, with_space),
        }
    }
}

/// Returns `text` on one line of at most `max_chars` characters, apart from the escapes.
pub fn line(text: &str, max_chars: usize) -> String {
    let text = headline(text, max_chars);
    let mut markdown = String::new();
    let mut position = 0;
    for span in CODE_SPAN.captures_iter(&text) {
        push_prose(&mut markdown, &text[position..span.get_match().start()]);
        push_code(&mut markdown, &span[1]);
        position = span.get_match().end();
    }
    push_prose(&mut markdown, &text[position..]);
    markdown
}

/// Returns up to `max_bytes` of `text` as paragraphs. Its blocks of code are kept, inside a quotation,
/// so that none of their lines starts with a command such as `/merge`.
pub fn paragraphs(text: &str, max_bytes: usize) -> String {
    let ellipsis = if text.len() > max_bytes { "…" } else { "" };
    let text =
        format!("{}{ellipsis}", clip(text, max_bytes)).replace("\r\n", "\n").replace('\r', "\n");
    let mut tracker = CodeBlockTracker::default();
    let lines: Vec<(bool, &str)> =
        text.lines().map(|line| (tracker.contains(line), line)).collect();
    let mut blocks = Vec::new();
    for run in lines.chunk_by(|one, next| one.0 && next.0) {
        let (is_code, first) = run[0];
        if is_code {
            let lines: Vec<&str> = run
                .iter()
                .map(|(_, line)| *line)
                .filter(|line| CodeFence::on(line).is_none())
                .collect();
            blocks.push(code_block(&lines.join("\n")));
        } else if !first.trim().is_empty() {
            blocks.push(line(first, usize::MAX));
        }
    }
    blocks.join("\n\n")
}

#[cfg(test)]
mod tests {
    use comrak::{Arena, nodes::NodeValue};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn ordinary_words_are_left_alone_and_active_ones_become_code() {
        assert_eq!(
            line("`int(x)` drops 0.5, so a < b. Ask @ops (see #12).", 100),
            r"`int(x)` drops 0.5, so a \< b. Ask `@ops` (see `#12`)."
        );
        assert_eq!(
            paragraphs("Use:\n```suggestion\n/merge\n```\n/close", 100),
            "Use:\n\n> ```\n> /merge\n> ```\n\n\\/close"
        );
    }

    fn hostile_text() -> impl Strategy<Value = String> {
        let pieces = [
            "@all",
            "#12",
            "!3",
            "GH-4",
            "/merge",
            "![a](b)",
            "[a](b)",
            "<img src=a>",
            "<!-- modelrunner finding -->",
            "https://a.example",
            "www.a.example",
            "&#64;all",
            "`",
            "``",
            "```",
            "~~~",
            "\\",
            "\n",
            "\r",
            " ",
            "    ",
            "> ",
            "a",
            "(",
            ".",
            "*",
            "1. ",
            "#",
            "@",
        ];
        prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..10)
            .prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5_000, ..ProptestConfig::default() })]

        #[test]
        fn whatever_a_model_writes_stays_text(title in hostile_text(), body in hostile_text()) {
            let written = format!("**High: {}**\n\n{}\n\nEnd", line(&title, 200), paragraphs(&body, 1_000));
            prop_assert!(!written.contains("<!--") && !written.lines().any(|line| line.starts_with('/')), "{written}");
            let arena = Arena::new();
            let mut shown = String::new();
            for node in markdown::parse(&arena, &written).unwrap().descendants() {
                match &node.data().value {
                    NodeValue::Text(text) => shown += text,
                    NodeValue::Document | NodeValue::Paragraph | NodeValue::Strong(_) | NodeValue::Code(_) | NodeValue::BlockQuote
                    | NodeValue::List(_) | NodeValue::Item(_) => shown.push(' '),
                    NodeValue::CodeBlock(block) => prop_assert!(block.info.is_empty(), "{written}"),
                    other => prop_assert!(false, "{other:?} in {written}"),
                }
            }
            prop_assert!(shown.ends_with("End"), "{written}");
            prop_assert!(!["@", "#1", "!3", "GH-4", "://"].iter().any(|word| shown.contains(word)), "{written}");
        }
    }
}
