//! Prints generated documents with Chromium and reads them back. The order of the words is compared
//! with the source, and with Poppler's `pdftotext` as an independent reader.

use std::{env, fs, path::Path, process::Command};

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use unicode_normalization::UnicodeNormalization;

use super::{assert_has, document};
use crate::markup;

const WORDS: &str = "the tenant shall pay a of office staff driver’s out-of-pocket (c) 13.27 \
                     “Product” 1,450 Müller confidential notwithstanding terms; and/or fees.";
const STYLE: &str =
    "h2, table { break-inside: avoid } table { border-collapse: collapse; margin: 3em 0 }
    td { padding: 0.3em; max-inline-size: 12em } .ruled td { border: 1px solid }
    .rotated { writing-mode: vertical-rl; break-before: page; break-after: page }
    .late { position: relative; white-space: nowrap }";

#[derive(Debug, Clone)]
enum Block {
    /// A paragraph, as runs of words with the name of the element that holds each run.
    Clause(Vec<(&'static str, String)>),
    Columns {
        count: usize,
        is_justified: bool,
        text: String,
    },
    Table {
        class: &'static str,
        rows: Vec<Vec<String>>,
    },
}

impl Block {
    fn html(&self) -> String {
        match self {
            Self::Clause(runs) => {
                let runs =
                    runs.iter().map(|(element, text)| format!("<{element}>{text}</{element}> "));
                format!("<p>{}</p>", runs.collect::<String>())
            }
            Self::Columns { count, is_justified, text } => {
                let alignment = if *is_justified { "justify" } else { "left" };
                format!("<p style='columns: {count}; text-align: {alignment}'>{text}</p>")
            }
            Self::Table { class, rows } => {
                let rows = rows.iter().map(|cells| format!("<tr><td>{}", cells.join("<td>")));
                format!("<table class='{class}'>{}</table>", rows.collect::<String>())
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Clause(runs) => runs.iter().map(|(_, text)| format!("{text} ")).collect(),
            Self::Columns { text, .. } => format!("{text} "),
            Self::Table { rows, .. } => rows.iter().map(markup::row).collect(),
        }
    }
}

fn phrase(length: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    vec(select(WORDS.split(' ').collect::<Vec<_>>()), length).prop_map(|words| words.join(" "))
}

fn prose() -> impl Strategy<Value = Block> {
    let run = (select(&["span", "b", "i", "u", "small", "code"][..]), phrase(1..15));
    prop_oneof![
        vec(run, 1..8).prop_map(Block::Clause),
        (2..4_usize, any::<bool>(), phrase(60..200))
            .prop_map(|(count, is_justified, text)| Block::Columns { count, is_justified, text }),
    ]
}

/// Generates a table with a heading, labels that may wrap, and amounts that may be missing.
fn table() -> impl Strategy<Value = Block> {
    let row = (phrase(1..5), "([1-9][0-9]{0,3})?", "([1-9][0-9]{0,3})?", "[1-9][0-9]{0,3}");
    let row = row.prop_map(|(label, debit, credit, total)| vec![label, debit, credit, total]);
    let classes = &["ruled", "plain", "ruled rotated", "plain rotated"][..];
    (select(classes), vec(row, 2..6)).prop_map(|(class, mut rows)| {
        rows.insert(0, ["Item", "Debit", "Credit", "Total"].map(String::from).to_vec());
        Block::Table { class, rows }
    })
}

fn font() -> impl Strategy<Value = String> {
    "(9|10|12)pt/1\\.[2-5] (serif|sans-serif)"
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Prints `body` to `printed.pdf` in `folder`, and returns the text that is read from that file.
fn print_and_read(folder: &Path, font: &str, body: &str) -> String {
    let configured = env::var("CHROMIUM").unwrap_or_default();
    let chromium =
        [&configured, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
            .iter()
            .find_map(|name| which::which(name).ok())
            .expect("Chromium is missing: run `make test`");
    let page = folder.join("page.html");
    let printed = folder.join("printed.pdf");
    let style = format!("body {{ font: {font} }} {STYLE}");
    fs::write(&page, format!("<!doctype html><meta charset=utf-8><style>{style}</style>{body}"))
        .unwrap();

    let mut command = Command::new(chromium);
    command.args(["--headless", "--disable-gpu", "--no-first-run", "--no-pdf-header-footer"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium does not start as root with its sandbox on.
    if rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    run(command.arg(format!("--print-to-pdf={}", printed.display())).arg(page));
    document("printed.pdf", fs::read(printed).unwrap()).text
}

fn read_back(font: &str, body: &str) -> String {
    print_and_read(tempfile::tempdir().unwrap().path(), font, body)
}

/// Returns the words of a text without page headings and cell borders. A line may break after a
/// hyphen or a slash, so words are split there too.
fn words(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !line.starts_with("[Page "));
    let words = lines.flat_map(str::split_whitespace).filter(|word| *word != "|");
    words.flat_map(|word| word.split_inclusive(['-', '/'])).collect()
}

/// Fails with the surroundings of the first difference, because the texts are long.
#[track_caller]
fn assert_same_words(read: &str, expected: &str) {
    let read = words(read);
    let expected = words(expected);
    let same = read.iter().zip(&expected).take_while(|(a, b)| a == b).count();
    let around =
        |words: &[&str]| words[same.saturating_sub(8)..words.len().min(same + 8)].join(" ");
    assert_eq!(around(&read), around(&expected));
}

proptest! {
    // Each case starts Chromium, so the documents are few and long, and are not shrunk.
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 2,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    #[ignore = "needs Chromium: run `make test`"]
    fn a_printed_document_is_read_in_the_order_of_its_source(
        font in font(),
        blocks in vec(prop_oneof![3 => prose(), 1 => table()], 30),
    ) {
        let read = read_back(&font, &blocks.iter().map(Block::html).collect::<String>());
        assert_same_words(&read, &blocks.iter().map(Block::text).collect::<String>());
    }

    #[test]
    #[ignore = "needs Chromium and pdftotext: run `make test`"]
    fn printed_prose_is_read_in_the_same_order_as_by_poppler(
        font in font(),
        blocks in vec(prose(), 30),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let body: String = blocks.iter().map(Block::html).collect();
        let read = print_and_read(folder.path(), &font, &body);
        let poppler = which::which("pdftotext").expect("pdftotext is missing: run `make test`");
        let printed = folder.path().join("printed.pdf");
        let expected = run(Command::new(poppler).arg("-raw").arg(printed).arg("-"));
        // Poppler keeps ligatures, and sometimes misses a space, so only the letters are compared.
        let letters = |text: &str| {
            let joined = words(text).concat();
            joined.nfkc().flat_map(|letter| [letter, ' ']).collect::<String>()
        };
        assert_same_words(&letters(&read), &letters(&expected));
    }

    #[test]
    #[ignore = "needs Chromium: run `make test`"]
    fn printed_tables_keep_every_cell_in_its_column(font in font(), tables in vec(table(), 12)) {
        let body: String =
            tables.iter().map(|table| format!("<h2>Costs</h2>{}", table.html())).collect();
        let read = read_back(&font, &body);
        for table in tables {
            assert_has(&read, &[table.text().trim_end()]);
        }
    }

    #[test]
    #[ignore = "needs Chromium: run `make test`"]
    fn words_that_are_printed_after_their_paragraph_are_read_in_place(
        font in font(),
        clauses in vec((phrase(20..40), phrase(1..3), phrase(20..40)), 25),
    ) {
        let mut body = String::new();
        let mut expected = String::new();
        for (before, link, after) in clauses {
            body += &format!("<p>{before} <a class=late>{link}</a> {after}</p>");
            expected += &format!("{before} {link} {after} ");
        }
        assert_same_words(&read_back(&font, &body), &expected);
    }
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn printed_right_to_left_text_is_read_in_logical_order() {
    let sentence = "שכר הדירה הוא 1450 שקלים לחודש";
    assert_same_words(&read_back("12pt sans-serif", &format!("<p dir=rtl>{sentence}")), sentence);
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn printed_formatting_that_carries_meaning_is_marked() {
    let read = read_back("12pt serif", "<s>900</s>750 EUR for 10<sup>6</sup> <u>units</u>");
    assert_eq!(read, "[Page 1]\n[struck out: 900]750 EUR for 10^6 units");
}
