//! Guesses whether a value is a file path or a few words of context, without accessing the disk.

const DOCUMENT_EXTENSIONS: &[&str] = &[
    "pdf", "docx", "doc", "txt", "md", "markdown", "rtf", "csv", "tsv", "odt", "xlsx", "xlsm",
    "xls", "ods", "pptx", "ppt", "odp", "html", "htm", "mhtml", "mht", "ipynb", "eml", "msg",
    "png", "jpg", "jpeg", "gif", "webp", "heic",
];
const SOURCE_EXTENSIONS: &[&str] = &[
    "json", "jsonl", "yaml", "yml", "toml", "xml", "css", "log", "sql", "sh", "rs", "py", "js",
    "ts", "tsx", "jsx", "go", "java", "kt", "rb", "php", "c", "h", "cpp", "cs",
];

pub fn looks_like_path(value: &str) -> bool {
    if value.contains('\n') || value.contains("://") || value.len() > 1024 {
        return false;
    }
    let extension =
        value.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    let is_document = DOCUMENT_EXTENSIONS.contains(&extension.as_str());
    let is_source = SOURCE_EXTENSIONS.contains(&extension.as_str());
    let is_rooted = ["/", "./", "../", "~/", ".\\"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\");
    match value.split_whitespace().count() {
        // A path with a slash needs a lower-case letter, since "CI/CD" and "24/7" are not paths.
        1 => {
            is_rooted
                || is_document
                || is_source
                || (value.contains('/') && value.contains(char::is_lowercase))
        }
        2..=6 => is_rooted || is_document,
        _ => is_rooted && is_document,
    }
}

#[cfg(test)]
mod tests {
    use super::looks_like_path;

    #[test]
    fn paths_are_distinguished_from_prose() {
        for path in [
            "notes.MD",
            "My CV.pdf",
            "Budget 2026.xlsx",
            "Board deck.pptx",
            "Pricing - Acme.html",
            "Re offer.eml",
            "analysis.ipynb",
            "Screenshot 2026-01-09 at 10.15.png",
            "./plan",
            "~/cv",
            "/tmp/a b",
            "docs/plan",
            "src/main.rs",
            r"C:\cv",
        ] {
            assert!(looks_like_path(path), "{path}");
        }
        for prose in [
            "Team of twelve",
            "We use Node.js",
            "CI/CD",
            "~5 people",
            "https://example.com/a.pdf",
            "yes and/or no.",
            "v2.1",
        ] {
            assert!(!looks_like_path(prose), "{prose}");
        }
    }
}
