//! Fuzz targets for the proofs that checkers submit, and for what their tests print.

use review::proof::{ProofSubmission, apply_edits, is_real_pass, is_same_failure};
use serde_json::json;

use crate::sections;

/// Asserts that an accepted proof writes only inside the repository, and that its patch and its
/// stored edits both give the code that was tested. The input is the text of every file in `src`,
/// then a test's path and an edit's path, old text and new text. JSON may stand for those four.
pub fn submissions(text: &str) {
    let [source, test, file, old, new] = sections(text);
    let edit = json!({"file": file, "old": old, "new": new});
    let arguments = serde_json::from_str(test).unwrap_or_else(
        |_| json!({"finding": 1, "command": "true", "files": {test: ""}, "edits": [edit]}),
    );
    let exists = |path: &str| path.starts_with("src/");
    let repository = |path: &str| exists(path).then(|| source.to_owned());
    let Ok(ProofSubmission { files, edited, .. }) =
        ProofSubmission::read(arguments, &repository, exists)
    else {
        return;
    };
    let texts = edited.texts();
    assert!(!texts.is_empty() && !files.keys().any(|path| exists(path)));
    for name in files.keys().chain(texts.keys()).flat_map(|path| path.split('/')) {
        assert!(!["", "..", ".git"].contains(&name.to_lowercase().as_str()));
    }

    assert_eq!(apply_edits(&edited.line_edits(), &repository).unwrap().texts(), texts);
    if let [fixed] = texts.values().collect::<Vec<_>>()[..] {
        let patch = edited.patch();
        assert_eq!(&diffy::apply(source, &diffy::Patch::from_str(&patch).unwrap()).unwrap(), fixed);
    }
}

/// Fuzzes the comparison of a test's outputs. The input is the outputs of two runs.
pub fn outputs(text: &str) {
    let [before, now] = sections(text);
    assert_eq!(is_same_failure(before, now), is_same_failure(now, before));
    let reordered: Vec<&str> = before.lines().rev().collect();
    assert!(is_same_failure(before, &reordered.join("\n")));
    let timed = |seconds| format!("{before}\n1 failed in {seconds}s");
    assert!(is_same_failure(&timed(0.5), &timed(12.25)));
    let with_value = |value| format!("{before}\nAssertionError: got {value}");
    assert!(!is_same_failure(&with_value(1998), &with_value(1997)));

    assert!(is_real_pass(before, before));
    assert!(!is_real_pass(before, &format!("{before}\n1 skipped")));
    assert!(!is_real_pass(&format!("{before}\n1 passed"), before));
}
