//! Compares what a stored test prints with what it printed when it proved its finding.

use std::sync::LazyLock;

use regex::Regex;

/// Matches what differs between two runs of the same failure: durations, clock times, addresses,
/// line numbers, thread ids, build hashes and temporary names.
static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\d+(\.\d+)? ?(ms|s|sec|seconds)\b",
        r"duration_ms:? [\d.]+",
        r"0x[0-9a-f]+",
        r"\b\d\d?:\d\d:\d\d\b",
        r"(:\d+)+",
        r"line \d+",
        r"^[\s>]*\d+ ?\|",
        r"' \(\d+\)",
        r"-[0-9a-f]{16}\b",
        r"\$TMPDIR\S*",
        r"[\s=]+",
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});
/// Matches the words with which test runners say that a test was not run.
static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\b[1-9]\d* (skipped|ignored|xfailed|pending|todo)|skipped[ =][1-9]|SKIP|(?i:no tests)",
    )
    .expect("the pattern is valid")
});
/// Matches the words with which test runners say that at least one test was run.
static RAN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b[1-9]\d* (passed|passing)|\b(pass|Ran) [1-9]").expect("the pattern is valid")
});
/// The starts of the lines in which Cargo reports its progress, which depends on what is cached.
const PROGRESS: [&str; 3] = ["Compiling ", "Blocking ", "Finished "];

/// Returns the lines that say how a test failed. They are sorted, since tests may run in parallel.
fn telling_lines(output: &str) -> Vec<String> {
    let is_progress =
        |line: &&str| PROGRESS.iter().any(|start| line.trim_start().starts_with(start));
    let lines = output.lines().filter(|line| !is_progress(line));
    let mut lines: Vec<String> =
        lines.map(|line| INCIDENTAL.replace_all(line, "").into_owned()).collect();
    lines.retain(|line| !line.is_empty());
    lines.sort();
    lines
}

/// Whether two outputs show the same failure. In doubt they do not, and a checker then decides.
pub fn is_same_failure(before: &str, now: &str) -> bool {
    telling_lines(before) == telling_lines(now)
}

/// Whether a run that exited with 0 has really run its test, judging by its output `with_patch`. A
/// runner also exits with 0 if the test is skipped, or if nothing matches its name.
pub fn is_real_pass(with_patch: &str, now: &str) -> bool {
    SKIPPED.find_iter(now).count() <= SKIPPED.find_iter(with_patch).count()
        && RAN.find_iter(now).count() >= RAN.find_iter(with_patch).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_is_skipped_or_not_found_has_not_passed() {
        for (with_patch, now, expected) in [
            ("1 passed in 0.1s", "1 passed, 2 warnings in 0.3s", true),
            ("", "", true),
            ("1 passed in 0.1s", "1 skipped in 0.1s", false),
            ("ok. 1 passed; 0 failed; 0 ignored", "ok. 0 passed; 0 failed; 0 ignored", false),
            ("Ran 1 test\nOK", "Ran 1 test\nOK (skipped=1)", false),
            ("ok shop 0.1s", "ok shop 0.1s [no tests to run]", false),
        ] {
            assert_eq!(is_real_pass(with_patch, now), expected, "{now}");
        }
    }

    #[test]
    fn times_and_positions_do_not_count_but_values_and_errors_do() {
        let before = "   Compiling pay v0.1.0\nFile \"./pay.py\", line 12\nthread 'a' (51) panicked at src/lib.rs:3:5:\nAssertionError: got 1998 from <Cart at 0x7f01>\n== 1 failed in 0.03s ==";
        let now = "File \"./pay.py\", line 40\nthread 'a' (7) panicked at src/lib.rs:9:5:\nAssertionError: got 1998 from <Cart at 0x7e99>\n= 1 failed in 12.50s =";
        assert!(is_same_failure(before, now));
        assert!(is_same_failure("   Start at  23:39:10", "   Start at  01:00:41"));
        assert!(!is_same_failure(before, &now.replace("1998", "1997")));
        assert!(!is_same_failure(before, &now.replace("AssertionError", "ImportError")));
    }
}
