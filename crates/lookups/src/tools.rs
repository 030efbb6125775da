//! The tools' definitions, and the parsing of a model's calls to them.

use protocol::ToolKind;
use serde_json::{Value, json};

/// The tools that one seat has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ToolSelection {
    pub files: bool,
    pub web_search: bool,
    pub read_page: bool,
    pub prove: bool,
}

/// One call to a tool, with its arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LookUp {
    ListFiles {
        path: String,
    },
    ReadFile {
        path: String,
        start_line: Option<usize>,
        end_line: Option<usize>,
    },
    SearchFiles {
        pattern: String,
        path: String,
    },
    WebSearch {
        query: String,
    },
    ReadPage {
        url: String,
        offset: usize,
    },
    /// An attempt to prove a review's finding, whose arguments the `review` crate validates.
    Prove {
        arguments: Value,
    },
}

fn definition(name: &str, description: &str, properties: &Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "description": description, "inputSchema": schema})
}

impl ToolSelection {
    /// Returns the definitions of the tools, in MCP's format.
    pub fn definitions(self) -> Vec<Value> {
        let text = |description: &str| json!({"type": "string", "description": description});
        let number = |description: &str| json!({"type": "integer", "description": description});
        let mut tools = Vec::new();
        if self.files {
            tools.push(definition(
                "list_files",
                "Lists the files in a folder of the person's repository or documents.",
                &json!({"path": text("The folder. Leave it out for the top.")}),
                &[],
            ));
            tools.push(definition(
                "read_file",
                "Returns the numbered lines of a file of the person's repository or documents.",
                &json!({
                    "path": text("The file's path, as it is listed."),
                    "start_line": number("The first line to read, counting from 1."),
                    "end_line": number("The last line to read."),
                }),
                &["path"],
            ));
            tools.push(definition(
                "search_files",
                "Returns the lines that match a regular expression, each with its path and number. \
                 A pattern in lower case matches any case.",
                &json!({
                    "pattern": text("A regular expression that matches within one line."),
                    "path": text("A folder, a file or a pattern such as *.py. Leave it out to search everything."),
                }),
                &["pattern"],
            ));
        }
        if self.web_search {
            tools.push(definition(
                "web_search",
                "Searches the web, and returns addresses with snippets.",
                &json!({"query": text("A few search terms. They leave the session, so include nothing confidential.")}),
                &["query"],
            ));
        }
        if self.read_page {
            tools.push(definition(
                "read_page",
                "Returns the text of a web page or a PDF. It opens only an address that came from \
                 the person, a search result or a page that has been read.",
                &json!({
                    "url": text("The address, copied exactly."),
                    "offset": number("Where to go on reading a long page, as an earlier result gives it."),
                }),
                &["url"],
            ));
        }
        if self.prove {
            let edit = json!({
                "file": text("The path of an existing file that is not a test."),
                "old": text("Text that is in the file exactly once, copied exactly."),
                "new": text("The text that replaces it."),
            });
            tools.push(definition(
                "prove",
                "Runs a test in fresh copies of the repository, without and with a fix, and returns \
                 both results. It is a proof if the test fails without the fix and passes with it.",
                &json!({
                    "finding": number("The candidate's number."),
                    "command": text("The shell command that runs the test, from the root of the repository."),
                    "files": {
                        "type": "object",
                        "description": "The new test files: each key is a path, and its value is the file's text.",
                        "additionalProperties": {"type": "string"},
                    },
                    "edits": {
                        "type": "array",
                        "description": "The fix.",
                        "items": {"type": "object", "properties": edit, "required": ["file", "old", "new"]},
                    },
                }),
                &["finding", "command", "files", "edits"],
            ));
        }
        tools
    }

    /// Parses a model's call. The error is written for the model, so that it can correct itself.
    pub fn parse(self, name: &str, arguments: &Value) -> Result<LookUp, String> {
        let optional = |field: &str| arguments[field].as_str().unwrap_or_default().to_owned();
        let required = |field: &str| {
            let value = Some(optional(field)).filter(|text| !text.trim().is_empty());
            value.ok_or_else(|| format!("`{name}` needs `{field}`, as a string."))
        };
        // Small models write numbers as strings or with a decimal point.
        let number = |field: &str| {
            let value = &arguments[field];
            value
                .as_f64()
                .or_else(|| value.as_str()?.trim().parse().ok())
                .map(|number| number as usize)
        };
        Ok(match name {
            "list_files" if self.files => LookUp::ListFiles { path: optional("path") },
            "read_file" if self.files => LookUp::ReadFile {
                path: required("path")?,
                start_line: number("start_line").filter(|line| *line > 0),
                end_line: number("end_line").filter(|line| *line > 0),
            },
            "search_files" if self.files => {
                LookUp::SearchFiles { pattern: required("pattern")?, path: optional("path") }
            }
            "web_search" if self.web_search => {
                LookUp::WebSearch { query: required("query")?.trim().to_owned() }
            }
            "read_page" if self.read_page => LookUp::ReadPage {
                url: required("url")?.trim().to_owned(),
                offset: number("offset").unwrap_or(0),
            },
            "prove" if self.prove => LookUp::Prove { arguments: arguments.clone() },
            _ => return Err(format!("You have no tool called `{name}`.")),
        })
    }
}

impl LookUp {
    /// Returns the kind of step and the one line that people are shown for this call.
    pub fn describe(&self) -> (ToolKind, String) {
        match self {
            Self::ListFiles { path } if path.is_empty() => (ToolKind::Listing, ".".to_owned()),
            Self::ListFiles { path } => (ToolKind::Listing, path.clone()),
            Self::ReadFile { path, start_line, end_line } => {
                let path = crate::files::relative_path(path);
                let lines = match (start_line, end_line) {
                    (None, None) => String::new(),
                    (Some(start), None) => format!(":{start}-"),
                    (start, Some(end)) => format!(":{}-{end}", start.unwrap_or(1)),
                };
                (ToolKind::File, format!("{path}{lines}"))
            }
            Self::SearchFiles { pattern, path } if path.is_empty() => {
                (ToolKind::FileSearch, pattern.clone())
            }
            Self::SearchFiles { pattern, path } => {
                (ToolKind::FileSearch, format!("{pattern} in {path}"))
            }
            Self::WebSearch { query } => (ToolKind::Search, query.clone()),
            Self::ReadPage { url, .. } => (ToolKind::Page, url.clone()),
            Self::Prove { arguments } => {
                let command = arguments["command"].as_str().unwrap_or_default();
                (ToolKind::Proof, format!("finding {}: {command}", arguments["finding"]))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: ToolSelection =
        ToolSelection { files: true, web_search: false, read_page: false, prove: false };

    #[test]
    fn a_tool_that_the_seat_was_not_given_is_refused() {
        let refusal = FILES.parse("read_page", &json!({"url": "https://a.example"})).unwrap_err();
        assert!(refusal.contains("no tool called `read_page`"));
    }

    #[test]
    fn a_line_number_may_be_a_string_or_a_float() {
        let call = FILES
            .parse("read_file", &json!({"path": "./a.rs", "start_line": "3", "end_line": 9.0}));
        assert_eq!(call.unwrap().describe(), (ToolKind::File, "a.rs:3-9".to_owned()));
    }

    #[test]
    fn a_missing_argument_is_named() {
        assert!(FILES.parse("search_files", &Value::Null).unwrap_err().contains("`pattern`"));
    }
}
