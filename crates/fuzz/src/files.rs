//! Fuzz targets for the files that users supply.

use std::{
    cell::Cell,
    io::{Cursor, Write},
    panic,
    sync::Once,
};

use protocol::{
    Change, ConfiguredLimits, LocalChangeUpload, SessionExport, input, study::StudyKind,
};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::replies::{advance_session, debate};

/// Fuzzes importing. The input is a session export, or a line of `meta.json` followed by
/// `rounds.jsonl`.
pub fn import(bytes: &[u8]) {
    let (meta, rounds) =
        bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or(bytes.len()));
    let export = input::body::<SessionExport>(bytes)
        .ok()
        .or_else(|| Some(engine::legacy::parse_session(meta, rounds).ok()?.0));
    if let Some(mut transcript) =
        export.and_then(|export| transcript::Transcript::from_export(&export, modes::describe).ok())
    {
        transcript.mode.max_calls(&transcript.spec);
        advance_session(&mut transcript, &["More."]);
    }
}

pub fn questions(text: &str) {
    for item in studies::read_questions(text).unwrap_or_default() {
        assert!(!item.question.is_empty() && !item.answer.is_empty());
        let mut transcript = debate();
        advance_session(&mut transcript, &[&item.question]);
        studies::score(StudyKind::Eval, &item.answer, &transcript);
    }
}

/// Fuzzes scoring. The input is a question, its expected answer and a model's reply, separated by
/// `=====`.
pub fn answers(text: &str) {
    let [question, expected, reply] = text.splitn(3, "=====").collect::<Vec<_>>()[..] else {
        return;
    };
    let _ = studies::final_answer(question, expected);
    let request = serde_json::json!({"mode": "prompt", "topic": question}).to_string();
    if let Ok(spec) = input::body(request.as_bytes())
        .and_then(|request| modes::spec_for(request, &ConfiguredLimits::default()))
    {
        let mut transcript = crate::replies::new_transcript(spec);
        advance_session(&mut transcript, &[reply]);
        studies::score(StudyKind::Eval, expected, &transcript);
    }
}

fn read(name: &str, bytes: &[u8]) {
    let limits = ConfiguredLimits { context_bytes: 100_000, ..ConfiguredLimits::default() };
    let text = documents::read_in_process(name, bytes, &limits);
    assert!(text.is_none_or(|text| text.len() <= limits.context_bytes));
}

/// Fuzzes the document readers. The input is a file's name on the first line, followed by its
/// contents.
pub fn documents(bytes: &[u8]) {
    let (name, contents) =
        bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or(0));
    read(&String::from_utf8_lossy(name), contents.get(1..).unwrap_or_default());
}

/// Fuzzes the PDF reader. The PDF library panics on some damaged files, which is allowed: in the
/// product that ends only the helper process, and the file is refused as damaged. Any other panic
/// is a failure.
pub fn pdfs(bytes: &[u8]) {
    thread_local!(static IS_IN_LIBRARY: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            IS_IN_LIBRARY.set(info.location().is_some_and(|at| at.file().contains("hayro")));
            if !IS_IN_LIBRARY.get() {
                report(info);
            }
        }));
    });
    let outcome = panic::catch_unwind(|| read("a.pdf", bytes));
    assert!(outcome.is_ok() || IS_IN_LIBRARY.get());
}

/// Fuzzes the readers of office documents. The input is the entries of a document's ZIP archive,
/// each after a line `===== NAME`. The archive is built here, because its checksums would reject
/// any mutation.
pub fn office(text: &str) {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, part) in text.split("===== ").filter_map(|part| part.split_once('\n')) {
        if zip.start_file(name, stored).is_ok() {
            zip.write_all(part.trim_end().as_bytes()).unwrap();
        }
    }
    read("a.docx", &zip.finish().unwrap().into_inner());
}

/// Asserts that splitting a diff into smaller parts for review loses no added or removed line.
pub fn patches(bytes: &[u8]) {
    let mut checkout = LocalChangeUpload::default();
    let limits = ConfiguredLimits::default();
    if review::source::add_patch(&mut checkout, "a.diff", &documents::patch_text(bytes), &limits)
        .is_err()
    {
        return;
    }
    let changed_lines = |change: &Change| {
        let hunks = change.files.iter().flat_map(|file| &file.hunks);
        hunks.flat_map(|hunk| hunk.text.lines()).filter(|line| line.starts_with(['+', '-'])).count()
    };
    let mut change = Change { files: checkout.files, ..Change::default() };
    let before = changed_lines(&change);
    review::source::split(&mut change, 600);
    assert!(changed_lines(&change) == before || !change.unread.is_empty());
}
