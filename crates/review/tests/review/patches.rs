use modelrunner_review::source::{add_patch, split};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use protocol::{Change, ConfiguredLimits, Hunk, LocalChangeUpload};

use crate::{TestFolder, outline};

const PLAIN: &str = "--- a.py\t2026-01-01 10:00:00\n+++ a.py\t2026-01-02 10:00:00\n@@ -1,3 +1,3 @@\n one\n \n-two\n+three\n";

fn read(text: &str) -> Result<LocalChangeUpload, String> {
    let mut checkout = LocalChangeUpload::default();
    add_patch(&mut checkout, "x.diff", text, &ConfiguredLimits::default())
        .map_err(|error| error.message)?;
    Ok(checkout)
}

#[test]
fn a_patch_as_people_save_and_paste_it_reads_like_a_clean_one() {
    for text in [
        PLAIN.to_owned(),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace("\n \n", "\n\n"),
        PLAIN.trim_end().to_owned(),
        format!("\u{feff}{PLAIN}"),
        format!("\n\n{PLAIN}\n\n"),
        format!("Index: a.py\n==========\n{PLAIN}"),
    ] {
        assert_eq!(outline(&read(&text).unwrap()), ["a.py [] 3-two 3+three"], "{text:?}");
    }
}

#[test]
fn a_patch_that_would_be_read_only_in_part_is_refused() {
    for text in [
        format!("{PLAIN}+four\n"),
        PLAIN.replace("+three\n", ""),
        PLAIN.replace("1,3", "1,2"),
        "@@ -1 +1 @@\n-a\n+b\n".to_owned(),
        "Only words.".to_owned(),
    ] {
        assert!(read(&text).unwrap_err().starts_with("x.diff is not a unified diff"), "{text:?}");
    }
    assert!(
        read("diff --cc a\n--- a/a\n+++ b/a\n@@@ -1 -1 +1 @@@\n++x\n")
            .unwrap_err()
            .contains("merge")
    );
}

#[test]
fn a_diff_of_two_folders_and_a_series_of_mails_lose_no_file() {
    let folder = TestFolder::with_script(
        "mkdir old new; echo 1 >old/a; echo 2 >new/a; echo 3 >new/b; printf '\\0' >old/c; printf 'x\\0' >new/c",
    );
    assert_eq!(
        outline(&read(&folder.sh("diff -ru old new || true")).unwrap()),
        [
            "a [] 1-1 1+2",
            "new/b: It is on one side only. Make the diff with -N.",
            "new/c: It is a binary file."
        ]
    );
    let mails = folder.sh("for n in 1 2; do echo $n >a; git add a; git commit -qm $n; done; git format-patch --root --stdout");
    assert_eq!(outline(&read(&mails).unwrap()), ["a [new file] 1+1", "a [] 1-1 1+2"]);
}

#[test]
fn a_patch_that_has_lost_its_last_blank_line_is_read_and_one_that_has_lost_more_is_refused() {
    let header = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n";
    let trimmed = format!("{header}@@ -1,3 +1,3 @@\n one\n-two\n+three");
    assert_eq!(outline(&read(&trimmed).unwrap()), ["a.py [] 2-two 2+three"]);
    for (text, cause) in [
        (header.to_owned(), "breaks off"),
        ("--- a.py\n+++ a.py\n".to_owned(), "breaks off"),
        (
            "diff --git a/a b/a\nnew file mode 100644\n--- /dev/null\n+++ b/a\n".to_owned(),
            "breaks off",
        ),
        (format!("{header}@@ -1,3 +1,3 @@\n one\n-two\n"), "not a unified diff"),
        (
            "*** a\n--- b\n***************\n*** 1 ****\n! x\n--- 1 ----\n! y\n".to_owned(),
            "context diff",
        ),
    ] {
        let message = read(&text).unwrap_err();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn a_patch_of_a_file_in_a_legacy_encoding_keeps_its_letters() {
    for added in [&b"M\xf6ller, Stra\xdfe"[..], "Möller, Straße".as_bytes()] {
        let bytes =
            [b"--- a\n+++ a\n@@ -1 +1 @@\n-\"M\xfcller, Stra\xdfe 5\"\n+\"", added, b" 5\"\n"]
                .concat();
        assert_eq!(
            outline(&read(&documents::patch_text(&bytes)).unwrap()),
            ["a [] 1-\"Müller, Straße 5\" 1+\"Möller, Straße 5\""]
        );
    }
}

fn file() -> impl Strategy<Value = Vec<&'static str>> {
    let lines = [
        "a",
        "b",
        "",
        "-- x",
        "++ y",
        "@@ -1 +1 @@",
        "diff --git a/x b/x",
        "\\ é",
        "---",
        "From x",
    ];
    vec(proptest::sample::select(lines.to_vec()), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_line_of_gits_diff_keeps_its_number_however_it_is_split(old in file(), new in file(), max_bytes in 30..300usize) {
        let folder = TestFolder(tempfile::TempDir::new().unwrap());
        let text = |lines: &[&str]| lines.iter().flat_map(|line| [*line, "\n"]).collect::<String>();
        folder.write("old", &text(&old));
        folder.write("new", &text(&new));
        let files = read(&folder.sh("git diff --no-index -U1 old new || true")).unwrap().files;
        let mut change = Change { files, ..Change::default() };
        split(&mut change, max_bytes);
        let lines: Vec<_> = change.files.iter().flat_map(|file| &file.hunks).flat_map(Hunk::lines).collect();
        for line in &lines {
            prop_assert_eq!(line.text, if line.is_removed() { &old } else { &new }[line.number as usize - 1]);
        }
        let marked = |mark| lines.iter().filter(|line| line.mark == mark).count();
        prop_assert_eq!(old.len() + marked('+'), new.len() + marked('-'));
        prop_assert!(change.unread.is_empty() && (old == new) == lines.is_empty());
    }

    #[test]
    fn a_damaged_patch_is_read_or_refused(offset in 0..PLAIN.len(), cut in 0..9usize, noise in "[-+@ \\\\\n0-9,é]{0,9}") {
        let text = format!("{}{noise}{}", &PLAIN[..offset], &PLAIN[PLAIN.len().min(offset + cut)..]);
        prop_assert!(read(&text).err().is_none_or(|message| message.starts_with("x.diff is")));
    }
}
