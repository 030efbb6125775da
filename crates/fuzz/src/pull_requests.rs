//! Fuzz targets for what is read from a pull request, and written to one.

use std::{collections::BTreeSet, io::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use comrak::{Arena, Options, nodes::NodeValue};
use flate2::{Compression, write::ZlibEncoder};
use hosts::{CodeHost, PullRequestAddress, parsers};
use protocol::{CodeHostKind, PostedReview, prose};

use crate::sections;

/// Asserts that a repository's path cannot lead a request to another route of its host's API.
fn assert_is_plain(repository: &str) {
    assert!(repository.split('/').all(|name| !["", ".", ".."].contains(&name)), "{repository}");
    assert!(!repository.contains(['%', '?', '#', '@', '\\', ' ']), "{repository}");
}

/// Fuzzes the addresses that decide where a token is sent. The input is a pull request's address, a
/// clone's remote and a token's pattern of repositories.
pub fn addresses(text: &str) {
    let [page, remote, pattern] = sections(text);
    let own = CodeHost::new(CodeHostKind::GitLab, "https://git.example.com/lab").unwrap();
    let known: Vec<CodeHost> = CodeHost::public().chain([own]).collect();
    if let Ok(address) = PullRequestAddress::in_clone(remote, 1, &known) {
        assert!(known.contains(&address.host));
        assert_is_plain(&address.repository);
    }
    let Ok(address) = PullRequestAddress::parse(page, &known) else { return };
    assert_is_plain(&address.repository);
    let origin = |url: &str| lookups::canonical_address(url).unwrap().origin();
    assert_eq!(origin(&address.host.url), origin(page));
    assert_eq!(PullRequestAddress::parse(&address.url(), &known).unwrap(), address);

    if hosts::validate_repository_pattern(pattern).is_ok() && address.matches(pattern) {
        let mut names = address.repository.split('/');
        for wanted in pattern.split('/') {
            let name = names.next().unwrap();
            assert!(wanted == "*" || wanted.eq_ignore_ascii_case(name));
        }
    }
}

/// Fuzzes the record that is hidden in the summary comment. The input is the record's JSON, which is
/// compressed here because its checksum would reject any mutation. It is also tried as a comment.
pub fn summaries(text: &str) {
    assert_eq!(parsers::recorded_state(text, "stranger", "bot"), None);
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    let encoded = BASE64_STANDARD.encode(encoder.finish().unwrap());
    let read = |body: &str| parsers::recorded_state(body, "bot", "bot");
    let state = read(text).or_else(|| read(&format!("<!-- modelrunner summary - {encoded} -->")));
    let Some(state) = state else { return };

    let marker = parsers::summary_marker(&state);
    assert_eq!(marker.find("-->"), Some(marker.len() - "-->".len()));
    assert_eq!(read(&format!("{marker}\r\n{text}")).as_ref(), Some(&state));
    assert_eq!(read(&format!("> {marker}")), None);

    // A review that is posted a second time must add no finding.
    let own = &state.findings;
    let numbers: BTreeSet<u32> = own.iter().map(|finding| finding.id).collect();
    if numbers.len() == own.len() {
        let (first, _) = review::ledger::merge_into_posted(&[], own, true);
        let (second, _) = review::ledger::merge_into_posted(&first, own, true);
        assert_eq!(first.len(), second.len());
    }
}

/// Fuzzes `/dismiss`. The input is a comment.
pub fn dismissals(text: &str) {
    let shown_after = [(1, 10), (2, 10), (3, 30)].into();
    let posted = PostedReview { shown_after, ..PostedReview::default() };
    // Finding 3 was first shown after comment 20, so that comment cannot mean it.
    for (thread, allowed) in [(None, &[1, 2][..]), (Some(&[2][..]), &[2]), (Some(&[]), &[])] {
        let found = parsers::dismissals(text, 20, thread, &posted);
        assert!(found.len() <= text.lines().filter(|line| line.starts_with("/dismiss")).count());
        for (number, reason) in found {
            assert!(allowed.contains(&number) && !reason.contains('\n'));
        }
        let fenced = prose::code(&format!("{text}\n"));
        for inert in [prose::block_quote(text), fenced, parsers::paragraphs(text, usize::MAX)] {
            assert_eq!(parsers::dismissals(&inert, 20, thread, &posted), [], "{inert}");
        }
    }
}

/// Asserts that a model's words stay text in a comment. The input is a finding's title, its
/// explanation, its file's name and a test's output.
pub fn comments(text: &str) {
    let [title, why, file, output] = sections(text);
    let written = format!(
        "**High: {}**\n\n{}\n\nAt {}.\n\n{}\n\nEnd",
        parsers::line(title, usize::MAX),
        parsers::paragraphs(why, 1_200),
        parsers::code_span(file),
        parsers::code_block(output)
    );
    assert!(!written.contains("<!--"), "{written}");
    assert!(!written.split(['\r', '\n']).any(|line| line.starts_with('/')), "{written}");

    let mut options = Options::default();
    options.extension.autolink = true;
    options.extension.footnotes = true;
    options.extension.math_dollars = true;
    options.extension.strikethrough = true;
    options.extension.table = true;
    let arena = Arena::new();
    let mut prose = String::new();
    let mut with_code = String::new();
    for node in comrak::parse_document(&arena, &written, &options).descendants() {
        match &node.data().value {
            NodeValue::Text(words) => {
                prose += words;
                with_code += words;
            }
            NodeValue::Code(code) => {
                prose.push(' ');
                with_code += &code.literal;
            }
            NodeValue::CodeBlock(block) => assert!(block.info.is_empty(), "{written}"),
            NodeValue::Document
            | NodeValue::Paragraph
            | NodeValue::Strong(_)
            | NodeValue::BlockQuote => prose.push(' '),
            other => panic!("{other:?} in {written}"),
        }
    }
    assert!(prose.ends_with("End"), "{written}");
    let is_reference = |pair: &[u8]| b"#!".contains(&pair[0]) && pair[1].is_ascii_digit();
    assert!(!prose.as_bytes().windows(2).any(is_reference), "{written}");
    assert!(!prose.contains('@') && !prose.contains("://"), "{written}");
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    assert!(letters(&with_code).starts_with(&format!("High{}", letters(title))), "{written}");
}
