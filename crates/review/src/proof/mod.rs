//! The parts of proving a finding that run no program: reading what a checker submits, making and
//! applying its patch, and comparing a test's outputs.

mod apply;
mod edits;
mod outputs;
mod submission;

pub use self::{
    apply::PlannedChanges,
    edits::{EditedFiles, apply_edits},
    outputs::{is_real_pass, is_same_failure},
    submission::ProofSubmission,
};

/// Returns why `path` is not one that a proof may write, or `None` if it is.
fn unsafe_path_reason(path: &str) -> Option<&'static str> {
    // Some file systems ignore invisible characters in a name, and so take other names for `.git`.
    let is_git = |name: &str| {
        let visible: String = name.chars().filter(char::is_ascii).collect();
        visible.eq_ignore_ascii_case(".git")
    };
    if path.split('/').any(|name| matches!(name, "" | "." | "..")) {
        Some("is not a relative path inside the repository")
    } else if path.contains(|c: char| c.is_control() || c == '\\' || c == '"') {
        Some("has a control character, a backslash or a quotation mark")
    } else if path.split('/').any(is_git) {
        Some("is inside .git")
    } else {
        None
    }
}

/// Returns why `path` cannot be a new test file, or `None` if it can. Editors and agents run what
/// they find in hidden files, so a test is never one.
fn unsafe_test_path_reason(path: &str) -> Option<&'static str> {
    let is_reserved = |name: &str| name.starts_with('.') || name == "node_modules";
    unsafe_path_reason(path).or_else(|| {
        path.split('/').any(is_reserved).then_some("is hidden or among the installed packages")
    })
}
