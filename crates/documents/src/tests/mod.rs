//! Tests each format through [`read`], with small files that are built here or kept in `data`.

mod downloads;
mod encodings;
mod folders;
mod formatting;
mod office;
mod pdf;
mod pdf_layout;
mod pdf_printed;
mod photos;
mod sheets;
mod slides;
mod text;
mod web;

use std::io::{Cursor, Write};

use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{ConfiguredLimits, Document};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{ReadOptions, read};

fn data(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/src/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[track_caller]
fn document(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    read(name, bytes.as_ref(), &ConfiguredLimits::default(), ReadOptions::default()).unwrap()
}

/// Returns the text of a file in `data`.
#[track_caller]
fn text_of(name: &str) -> String {
    document(name, data(name)).text
}

#[track_caller]
fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    read(name, bytes.as_ref(), &ConfiguredLimits::default(), ReadOptions::default())
        .unwrap_err()
        .to_string()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_rtf_is_read_within_the_limit_or_refused_by_name(
        pieces in prop::collection::vec(r"[{}]|\\(u-?[0-9]{1,6}|uc[0-9]|'[0-9a-f]{0,2}|bin[0-9]|cell|row|trowd|par|strike|\*)| ?[a-zé]{1,3}", 0..60),
    ) {
        let limits = ConfiguredLimits { file_bytes: 2_000, ..ConfiguredLimits::default() };
        match read("a.rtf", format!(r"{{\rtf1 {}", pieces.concat()).as_bytes(), &limits, ReadOptions::default()) {
            Ok(document) => prop_assert!(document.text.len() <= 2_000),
            Err(error) => prop_assert!(error.to_string().starts_with("a.rtf ")),
        }
    }
}
