//! Reads a Jupyter notebook as the source of each cell followed by the text of its output.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::content::{ExtractedContent, Result};

/// Matches terminal colour codes in tracebacks, and pictures that are embedded as data URLs.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-9;]*[A-Za-z]|(?<picture>data:[\w/+.-]+;base64,[A-Za-z0-9+/=]+)")
        .expect("the pattern is valid")
});

/// Returns whether the bytes look like a notebook. Jupyter sorts a notebook's keys, so `cells`
/// comes first and `nbformat` is near the end.
pub(crate) fn is_notebook(bytes: &[u8]) -> bool {
    let inside = bytes.strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    inside.starts_with(br#""cells""#)
        && bytes.windows(10).rev().take(200).any(|window| window == br#""nbformat""#)
}

pub(crate) fn read(source: &str) -> Result<ExtractedContent> {
    let notebook: Value = serde_json::from_str(source).map_err(|error| {
        crate::content::RefusalReason::Other(format!(
            "is a notebook that is not valid JSON: {error}."
        ))
    })?;
    // Version 3 has its cells in a worksheet, and other names for some keys.
    let cells = notebook["cells"].as_array().or(notebook["worksheets"][0]["cells"].as_array());
    let mut text = String::new();
    let mut pictures = 0;
    let mut other_outputs = 0;
    for (cell, number) in cells.ok_or("is not a notebook: it has no cells.")?.iter().zip(1..) {
        let source = lines(&cell["source"], "") + &lines(&cell["input"], "");
        let outputs = cell["outputs"].as_array().map_or(&[][..], Vec::as_slice);
        pictures += cell["attachments"].as_object().map_or(0, |attachments| attachments.len());
        if source.trim().is_empty() && outputs.is_empty() {
            continue;
        }
        let kind = cell["cell_type"].as_str().unwrap_or("code");
        text += &format!("[Cell {number}, {kind}]\n{}\n", source.trim_end());
        for output in outputs {
            let data = &output["data"];
            let has_picture = output["png"].is_string()
                || data
                    .as_object()
                    .is_some_and(|data| data.keys().any(|kind| kind.starts_with("image/")));
            let forms =
                [&output["text"], &data["text/markdown"], &data["text/latex"], &data["text/plain"]];
            let shown = forms
                .into_iter()
                .map(|form| lines(form, ""))
                .chain([error(output)])
                .find(|text| !text.is_empty());
            // The plain-text form of a rich output, such as HTML, is often only its Python class
            // name.
            let is_placeholder =
                |text: &String| text.starts_with("<IPython.") || text.starts_with("<pandas.io");
            let shown = shown.filter(|text| !is_placeholder(text));
            if has_picture {
                pictures += 1;
            } else if shown.is_none() && data.is_object() {
                other_outputs += 1;
            }
            if let Some(shown) = shown {
                text += &format!("[Output]\n{}\n", final_line_states(&shown));
            }
        }
        text.push('\n');
    }

    let text = NOISE.replace_all(&text, |found: &regex::Captures| {
        if found.name("picture").is_some() {
            pictures += 1;
        }
        ""
    });
    let mut content = ExtractedContent::new(text.into_owned());
    content.note_skipped(pictures, "picture");
    content.note_skipped(other_outputs, "HTML or interactive output");
    Ok(content)
}

/// Returns the text of a JSON value that is either a string or a list of strings.
fn lines(value: &Value, separator: &str) -> String {
    match value {
        Value::Array(lines) => {
            lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(separator)
        }
        _ => value.as_str().unwrap_or_default().to_owned(),
    }
}

fn error(output: &Value) -> String {
    match (lines(&output["traceback"], "\n"), output["ename"].as_str()) {
        (traceback, Some(name)) if !traceback.contains(name) => {
            format!("{traceback}\n{name}: {}", lines(&output["evalue"], "")).trim().to_owned()
        }
        (traceback, _) => traceback,
    }
}

/// Keeps only the final state of each line of output, since a progress bar rewrites its line many
/// times.
fn final_line_states(output: &str) -> String {
    let lines =
        output.trim_end().lines().map(|line| line.rsplit('\r').find(|state| !state.is_empty()));
    lines.map(Option::unwrap_or_default).collect::<Vec<_>>().join("\n")
}
