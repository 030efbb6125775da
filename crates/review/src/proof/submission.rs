//! Reads and validates the arguments of a checker's call to `prove`. Each error is written for the
//! model, so that it can correct itself.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{EditedFiles, unsafe_path_reason, unsafe_test_path_reason};
use crate::FileReader;

/// The size limit for the command, the test files and the edits together. A person has to read them.
const MAX_BYTES: usize = 30_000;

/// Matches the path of a file that holds tests or configures a test runner.
static TEST_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let folder = r"(^|/)(tests?|__tests__|specs?|testdata|__snapshots__)/";
    let name = r"(^|/)(tests?[_.-]|conftest\.py|pytest\.ini|(jest|vitest)\.config\.)[^/]*$";
    let ending = r"([_.-](tests?|spec)|Tests?)\.\w+$";
    Regex::new(&[folder, name, ending].join("|")).expect("the pattern is valid")
});
/// Matches the start of the tests that a Rust file has at its end.
static INLINE_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{").expect("the pattern is valid")
});

#[derive(Deserialize)]
struct Arguments {
    finding: u32,
    command: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    edits: Vec<TextEdit>,
}

#[derive(Deserialize)]
struct TextEdit {
    file: String,
    old: String,
    new: String,
}

/// A proof that is ready to run.
#[derive(Debug)]
pub struct ProofSubmission {
    pub finding: u32,
    pub command: String,
    pub files: BTreeMap<String, String>,
    pub edited: EditedFiles,
}

impl ProofSubmission {
    /// `repository` returns the exact text of a file that is UTF-8. `exists` also knows other files.
    pub fn read(
        arguments: Value,
        repository: FileReader,
        exists: impl Fn(&str) -> bool,
    ) -> Result<Self, String> {
        if arguments.to_string().len() > MAX_BYTES {
            return Err(format!("A proof has at most {MAX_BYTES} bytes. Make it smaller."));
        }
        let Arguments { finding, command, files, edits } = serde_json::from_value(arguments)
            .map_err(|error| format!("The arguments cannot be read: {error}."))?;
        if command.trim().is_empty() || edits.is_empty() {
            return Err("A proof needs a `command`, and `edits` that fix the fault.".to_owned());
        }

        let mut tests = BTreeMap::new();
        for (path, text) in files {
            let path = path.trim_start_matches("./");
            if let Some(reason) = unsafe_test_path_reason(path) {
                return Err(format!("The test file {path:?} {reason}."));
            }
            if exists(path) {
                return Err(format!("{path} already exists. Put your test in a new file."));
            }
            tests.insert(path.to_owned(), text);
        }

        let mut edited = EditedFiles::default();
        for TextEdit { file, old, new } in &edits {
            let path = file.trim_start_matches("./");
            if let Some(reason) = unsafe_path_reason(path) {
                return Err(format!("The edited file {path:?} {reason}."));
            }
            if tests.contains_key(path) || TEST_PATH.is_match(path) {
                return Err(format!(
                    "{path} is a test file. The edits must leave the tests alone."
                ));
            }
            let text = edited.open(path, repository)?;
            let replaced =
                replace_once(text, old, new).map_err(|why| format!("In {path}, {why}"))?;
            if path.ends_with(".rs") && inline_tests(text) != inline_tests(&replaced) {
                return Err(format!("The edits must leave the tests in {path} alone."));
            }
            *text = replaced;
        }
        if edited.patch().is_empty() {
            return Err("The edits change nothing.".to_owned());
        }
        Ok(Self { finding, command, files: tests, edited })
    }
}

fn inline_tests(text: &str) -> &str {
    INLINE_TESTS.find(text).map_or("", |start| &text[start.start()..])
}

fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    // A model writes line feeds, whatever the file has.
    let has_crlf = text.contains("\r\n") && !text.replace("\r\n", "").contains('\n');
    let convert = |part: &str| {
        if has_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() }
    };
    let old = convert(old);
    match text.find(&old).filter(|_| !old.is_empty()) {
        None => Err("`old` was not found. Copy it exactly, with its indentation.".to_owned()),
        first if first != text.rfind(&old) => {
            Err("`old` is there more than once. Include more of the lines around it.".to_owned())
        }
        Some(_) => Ok(text.replacen(&old, &convert(new), 1)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(test: &str, file: &str, old: &str, new: &str) -> Result<ProofSubmission, String> {
        let repository = |path: &str| match path {
            "pay.py" | "tests/helper.py" | "pay_test.go" | "latest.py" => {
                Some("a = 1\nb = 1\n".to_owned())
            }
            "dos.py" => Some("a = 1\r\nb = 1\r\n".to_owned()),
            "lib.rs" => Some("fn f() {}\n#[cfg(test)]\nmod tests {\n    fn t() {}\n}\n".to_owned()),
            _ => None,
        };
        let edits = json!([{"file": file, "old": old, "new": new}]);
        let arguments =
            json!({"finding": 1, "command": "true", "files": {test: ""}, "edits": edits});
        ProofSubmission::read(arguments, &repository, |path| repository(path).is_some())
    }

    #[test]
    fn a_submission_that_could_not_be_a_proof_is_refused_with_its_cause() {
        for (test, file, old, cause) in [
            ("../t.py", "pay.py", "a", "not a relative path"),
            ("/t.py", "pay.py", "a", "not a relative path"),
            (".GIT/hooks/pre-commit", "pay.py", "a", "inside .git"),
            (".envrc", "pay.py", "a", "is hidden"),
            ("pay.py", "pay.py", "a", "already exists"),
            ("t.py", "t.py", "a", "leave the tests alone"),
            ("t.py", "tests/helper.py", "a", "leave the tests alone"),
            ("t.py", "pay_test.go", "a", "leave the tests alone"),
            ("t.py", "lib.rs", "fn t", "leave the tests in lib.rs alone"),
            ("t.py", "lib.rs", "#[cfg(test)]", "leave the tests in lib.rs alone"),
            ("t.py", "other.py", "a", "not a text file of the repository"),
            ("t.py", "pay.py", "z", "not found"),
            ("t.py", "pay.py", "", "not found"),
            ("t.py", "pay.py", "= 1", "more than once"),
        ] {
            let error = read(test, file, old, "c").unwrap_err();
            assert!(error.contains(cause), "{test} {file} {old}: {error}");
        }
        assert!(read("t.py", "pay.py", "a", "a").unwrap_err().contains("change nothing"));
    }

    #[test]
    fn source_is_edited_with_its_own_line_endings() {
        assert!(read("t.py", "latest.py", "a", "c").is_ok());
        assert!(read("t.rs", "lib.rs", "fn f", "fn g").is_ok());
        let submission = read("./t.py", "./dos.py", "a = 1\nb", "a = 2\nc = 3\nb").unwrap();
        assert_eq!(submission.edited.texts()["dos.py"], "a = 2\r\nc = 3\r\nb = 1\r\n");
    }
}
