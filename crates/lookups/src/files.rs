//! The tools that read a session's snapshot. A path is only ever a key in the snapshot, so no path
//! can reach anything else. Each error is written for the model that made the call.

use protocol::text::{clip, count, headline};
use regex::{Regex, RegexBuilder};
use transcript::{StoredFile, StoredFiles};

use crate::listing::{NOTE_BYTES, tree};

/// The size limit for a listing, which is seldom worth a whole result.
const MAX_LISTING_BYTES: usize = 12_000;
const MAX_MATCHES: usize = 150;
const MAX_MATCHES_IN_ONE_OF_MANY_FILES: usize = 20;
const MAX_MATCH_BYTES: usize = 300;
const MAX_PATTERN_BYTES: usize = 1_000;
const MAX_SUGGESTIONS: usize = 5;

pub(crate) fn relative_path(path: &str) -> &str {
    let path = path.trim().trim_start_matches("./");
    if path == "." || path == "/" { "" } else { path }
}

fn no_such_path(files: &StoredFiles, path: &str) -> String {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let has_name = |known: &&String| {
        known.rsplit('/').next().is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    let similar: Vec<&str> =
        files.keys().filter(has_name).take(MAX_SUGGESTIONS).map(String::as_str).collect();
    let advice = if similar.is_empty() {
        "Ignored files, secrets, binary files and anything outside are not available.".to_owned()
    } else {
        format!("These have that name: {}", similar.join(", "))
    };
    format!("There is no {}. {advice}", headline(path, 200))
}

/// Returns `path` as the prefix that the paths inside that folder have.
fn folder_prefix(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{}/", path.trim_end_matches('/')) }
}

pub fn list_files(files: &StoredFiles, path: &str, max_bytes: usize) -> Result<String, String> {
    let path = relative_path(path);
    if files.contains_key(path) {
        return Ok(path.to_owned());
    }
    let folder = folder_prefix(path);
    let paths: Vec<&str> =
        files.keys().map(String::as_str).filter(|it| it.starts_with(&folder)).collect();
    if paths.is_empty() {
        return Err(no_such_path(files, path));
    }
    Ok(tree(&paths, &folder, max_bytes.min(MAX_LISTING_BYTES)))
}

pub fn read_file(
    files: &StoredFiles,
    path: &str,
    start_line: Option<usize>,
    end_line: Option<usize>,
    max_bytes: usize,
) -> Result<String, String> {
    let path = relative_path(path);
    let Some(file) = files.get(path) else {
        let folder = folder_prefix(path);
        if files.keys().any(|known| known.starts_with(&folder)) {
            return Err("That is a folder. Use list_files.".to_owned());
        }
        return Err(no_such_path(files, path));
    };
    let text = file.text().ok_or("That is a binary file.")?;
    let total = text.lines().count();
    let start = start_line.unwrap_or(1).max(1);
    let end = end_line.unwrap_or(total).min(total);
    if total == 0 {
        return Ok("[The file is empty.]".to_owned());
    }
    if start > end {
        return Err(format!(
            "There are no such lines. The file has {}.",
            count(total as u64, "line")
        ));
    }

    let room = max_bytes.saturating_sub(NOTE_BYTES);
    let mut output = String::new();
    let mut last = start;
    for (line, number) in text.lines().skip(start - 1).zip(start..=end) {
        let numbered = format!("{number}\t{line}\n");
        if output.len() + numbered.len() > room {
            if output.is_empty() {
                output = format!(
                    "{}\n[The rest of this line is cut. search_files shows any part of it.]\n",
                    clip(&numbered, room)
                );
            }
            break;
        }
        output += &numbered;
        last = number;
    }
    if start > 1 || last < total {
        output += &format!("[Lines {start} to {last} of {total}.]");
    }
    Ok(output.trim_end_matches('\n').to_owned())
}

/// Compiles a search pattern. One that is not a valid regular expression, such as `total(`, is
/// taken literally.
fn compile(pattern: &str) -> Result<Regex, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("A pattern has at most {MAX_PATTERN_BYTES} bytes."));
    }
    let build = |source: &str| {
        let ignores_case = !pattern.contains(char::is_uppercase);
        RegexBuilder::new(source).case_insensitive(ignores_case).multi_line(true).crlf(true).build()
    };
    build(pattern).or_else(|_| build(&regex::escape(pattern))).map_err(|error| error.to_string())
}

/// Returns the files that `path` selects: one file, those in a folder, or those that match a glob.
fn select<'a>(files: &'a StoredFiles, path: &str) -> Vec<(&'a String, &'a StoredFile)> {
    let folder = folder_prefix(path);
    let glob = regex::escape(path).replace(r"\*\*/", ".*").replace(r"\*", ".*");
    let glob = Regex::new(&format!("(^|/){glob}$")).ok().filter(|_| path.contains('*'));
    let is_selected = |known: &str| {
        known == path
            || known.starts_with(&folder)
            || glob.as_ref().is_some_and(|glob| glob.is_match(known))
    };
    files.iter().filter(|(known, _)| is_selected(known)).collect()
}

/// Returns the number and the text of each line of `text` in which a match starts. A long line is
/// reduced to the part around its first match.
fn matching_lines<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut position = 0;
    let mut number = 1;
    std::iter::from_fn(move || {
        let found = (position < text.len()).then(|| pattern.find_at(text, position))??.start();
        number += text[position..found].matches('\n').count();
        let start = text[..found].rfind('\n').map_or(0, |index| index + 1);
        let end = text[found..].find('\n').map_or(text.len(), |index| found + index);
        let start = text.ceil_char_boundary(start.max(found.saturating_sub(MAX_MATCH_BYTES / 2)));
        let line = (number, clip(&text[start..end], MAX_MATCH_BYTES).trim_end());
        position = end + 1;
        number += 1;
        (found < text.len() || !text.ends_with('\n')).then_some(line)
    })
}

pub fn search_files(
    files: &StoredFiles,
    pattern: &str,
    path: &str,
    max_bytes: usize,
) -> Result<String, String> {
    let path = relative_path(path);
    let pattern = compile(pattern)?;
    let selected = select(files, path);
    if selected.is_empty() {
        return Err(no_such_path(files, path));
    }
    let max_per_file =
        if selected.len() == 1 { MAX_MATCHES } else { MAX_MATCHES_IN_ONE_OF_MANY_FILES };
    let mut output = String::new();
    let mut matches = 0;
    for (path, file) in &selected {
        for (index, (number, line)) in
            matching_lines(&pattern, file.text().unwrap_or_default()).enumerate()
        {
            let row = format!("{path}:{number}: {line}\n");
            if matches == MAX_MATCHES || output.len() + row.len() + NOTE_BYTES > max_bytes {
                return Ok(output + "[There are more matches. Narrow the pattern or the path.]");
            }
            if index == max_per_file {
                output += "[This file has more matches.]\n";
                break;
            }
            output += &row;
            matches += 1;
        }
    }
    if output.is_empty() {
        return Ok(format!("No line matches in {}.", count(selected.len() as u64, "file")));
    }
    Ok(output.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use protocol::Document;

    use super::*;

    fn snapshot(files: &[(&str, &str)]) -> StoredFiles {
        let file = |(path, text): &(&str, &str)| {
            let file =
                StoredFile { document: Some(Document::pasted(*text)), ..StoredFile::default() };
            ((*path).to_owned(), file)
        };
        files.iter().map(file).collect()
    }

    fn project() -> StoredFiles {
        snapshot(&[
            ("src/cart.py", "def total(items):\r\n    return 0\r\n"),
            ("srcs.txt", "Total\n"),
        ])
    }

    #[test]
    fn a_range_of_lines_is_numbered_and_says_how_long_the_file_is() {
        let read = read_file(&project(), "./src/cart.py", Some(2), Some(50), 1_000);
        assert_eq!(read.unwrap(), "2\t    return 0\n[Lines 2 to 2 of 2.]");
    }

    #[test]
    fn no_path_leads_outside_the_snapshot() {
        for path in ["/etc/passwd", "../secret", "src/../../secret", "~/.ssh/id_rsa"] {
            assert!(
                read_file(&project(), path, None, None, 1_000)
                    .unwrap_err()
                    .starts_with("There is no")
            );
        }
    }

    #[test]
    fn a_wrong_folder_gets_the_right_path_as_a_suggestion() {
        assert!(
            read_file(&project(), "lib/cart.py", None, None, 1_000)
                .unwrap_err()
                .ends_with("src/cart.py")
        );
    }

    #[test]
    fn a_pattern_in_lower_case_matches_any_case() {
        let found = search_files(&project(), "total", "", 1_000).unwrap();
        assert_eq!(found, "src/cart.py:1: def total(items):\nsrcs.txt:1: Total");
    }

    #[test]
    fn an_invalid_pattern_is_taken_literally() {
        assert_eq!(
            search_files(&project(), "total(", "", 1_000).unwrap(),
            "src/cart.py:1: def total(items):"
        );
    }

    #[test]
    fn a_search_is_narrowed_by_a_folder_a_file_or_a_glob() {
        for path in ["src", "src/", "src/cart.py", "*.py", "src/**/*.py"] {
            assert_eq!(
                search_files(&project(), "total", path, 1_000).unwrap().lines().count(),
                1,
                "{path}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_search_finds_the_lines_that_a_plain_scan_finds(text in "[abé\n]{0,60}", pattern in "a|é|ab|\\^b|b\\$|\\^\\$") {
            let pattern = compile(&pattern).unwrap();
            let expected: Vec<_> = (1..).zip(text.lines()).filter(|(_, line)| pattern.is_match(line)).collect();
            prop_assert_eq!(Vec::from_iter(matching_lines(&pattern, &text)), expected);
        }

        #[test]
        fn no_result_is_over_its_limit(text in "(é{0,400}\n){0,8}", max_bytes in 300..1_500_usize) {
            let files = snapshot(&[("a", &text)]);
            for result in [read_file(&files, "a", None, None, max_bytes), search_files(&files, "é", "", max_bytes)] {
                prop_assert!(result.unwrap().len() <= max_bytes);
            }
        }
    }
}
