//! The code that the fault test's reviews read, and the bugs in it.

pub const FILE: &str = "pay.py";
pub const ORIGINAL: &str =
    "cents = round(price * 100)\nlabel = name\ntotal = sum(items)\ntax = total * rate\n";
/// The file at each review of a branch. The second version fixes the first bug, and adds the last.
pub const VERSIONS: [&str; 2] = [
    "cents = int(price * 100)\nlabel = name.upper()\ntotal = sum(items[1:])\ntax = total * rate\n",
    "cents = round(price * 100.0)\nlabel = name.upper()\ntotal = sum(items[1:])\ntax = total + rate\n",
];

pub struct Bug {
    pub line: &'static str,
    pub title: &'static str,
}

pub const BUGS: [Bug; 4] = [
    Bug { line: "cents = int(price * 100)", title: "Cents are truncated" },
    Bug { line: "label = name.upper()", title: "Labels shout" },
    Bug { line: "total = sum(items[1:])", title: "The first item is free" },
    Bug { line: "tax = total + rate", title: "The rate is added" },
];

/// Returns a diff that creates the file with `text` in it.
pub fn diff(text: &str) -> String {
    let added: String = text.lines().map(|line| format!("+{line}\n")).collect();
    format!("--- /dev/null\n+++ b/{FILE}\n@@ -0,0 +1,{} @@\n{added}", text.lines().count())
}
