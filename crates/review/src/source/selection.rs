//! Decides which changed files are listed and not sent: lock files, generated, vendored and minified
//! files, and those that the user excludes.

use std::{collections::BTreeMap, sync::LazyLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use protocol::{
    ChangedFile, InvalidInput, LocalChangeUpload, UnreviewedFile,
    text::{count, headline},
};

/// The kinds of file that are not sent by default, each with its patterns in `.gitignore` syntax.
/// Deeper in a tree, `vendor` is often a project's own code, so it counts only at the top.
const KINDS: [(&str, &str); 4] = [
    (
        "a lock file",
        "*.lock *.lockb *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum go.work.sum \
         packages.lock.json Package.resolved .terraform.lock.hcl",
    ),
    (
        "vendored",
        "/vendor/ /third_party/ /third-party/ node_modules/ bower_components/ **/vendor/*.*/ /Pods/ .yarn/releases/",
    ),
    ("minified", "*.min.js *.min.mjs *.min.css *.js.map *.css.map"),
    (
        "generated",
        "*.pb.go *.pb.cc *.pb.h *_pb2.py *_pb2_grpc.py *.g.dart *.freezed.dart *.Designer.cs",
    ),
];
const MAX_PATTERNS: usize = 200;
/// The number of files that are listed one by one. Beyond that, each top folder is listed once.
const MAX_LISTED: usize = 200;

static KIND_PATTERNS: LazyLock<Vec<(&str, Gitignore)>> = LazyLock::new(|| {
    let compiled = |(kind, patterns): (_, &str)| {
        (kind, compile("", patterns.split_whitespace()).expect("the patterns are valid"))
    };
    KINDS.into_iter().map(compiled).collect()
});

fn compile<'a>(
    field: &str,
    patterns: impl Iterator<Item = &'a str>,
) -> Result<Gitignore, InvalidInput> {
    let mut builder = GitignoreBuilder::new("");
    let invalid = |error: ignore::Error| {
        InvalidInput::new(
            field,
            format!("That is not a pattern: {}.", headline(&error.to_string(), 200)),
        )
    };
    for (index, pattern) in patterns.enumerate() {
        if index == MAX_PATTERNS {
            return Err(InvalidInput::new(
                field,
                format!("A review takes at most {MAX_PATTERNS} patterns."),
            ));
        }
        let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
        builder.add_line(None, anchored.as_deref().unwrap_or(pattern)).map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}

fn matches(patterns: &Gitignore, path: &str) -> bool {
    patterns.matched_path_or_any_parents(path.trim_start_matches(['/', '\\']), false).is_ignore()
}

/// The patterns of `--include` and `--exclude`. A file that matches both is included.
#[derive(Debug, Clone)]
pub struct FileSelection {
    include: Gitignore,
    exclude: Gitignore,
}

impl FileSelection {
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, InvalidInput> {
        Ok(Self {
            include: compile("include", include.iter().map(String::as_str))?,
            exclude: compile("exclude", exclude.iter().map(String::as_str))?,
        })
    }

    pub(super) fn is_excluded(&self, path: &str) -> bool {
        matches(&self.exclude, path) && !matches(&self.include, path)
    }

    /// Returns why the file at `path` is not sent, or `None` if it is. `marked` is the kind that the
    /// repository gave the file before the change, and `is_new` is whether the change creates it.
    pub(super) fn reason(&self, path: &str, marked: Option<&str>, is_new: bool) -> Option<String> {
        if matches(&self.include, path) {
            return None;
        }
        if matches(&self.exclude, path) {
            return Some("It matches --exclude.".to_owned());
        }
        let by_name = || {
            KIND_PATTERNS
                .iter()
                .find(|(_, patterns)| matches(patterns, path))
                .map(|(kind, _)| *kind)
        };
        let kind = marked.or_else(by_name)?;
        Some(if is_new && super::unread::has_source_name(path) {
            format!(
                "This change adds it under a name that counts as {kind}. If it is your own code, use --include."
            )
        } else {
            format!("It is {kind}.")
        })
    }

    /// Moves the files that are not sent to the change's list of unread files. A single file that is
    /// reviewed whole was asked for by name, so it stays.
    pub fn apply(&self, checkout: &mut LocalChangeUpload) {
        if matches!(&checkout.files[..], [only] if only.is_document())
            && !matches(&self.exclude, &checkout.files[0].path)
        {
            return;
        }
        let mut left_out = Vec::new();
        checkout.files.retain(|file| {
            let is_new = file.has_note(ChangedFile::NEW) || file.renamed_from.is_some();
            let Some(reason) = self.reason(&file.path, None, is_new) else { return true };
            left_out.push(UnreviewedFile::new(&file.path, reason));
            false
        });
        checkout.unread.extend(summarised(left_out));
    }
}

/// Returns `files` as they are or, if there are very many, with one entry for each top folder and
/// reason.
pub(super) fn summarised(files: Vec<UnreviewedFile>) -> Vec<UnreviewedFile> {
    if files.len() <= MAX_LISTED {
        return files;
    }
    let mut groups: BTreeMap<(&str, &str), Vec<&UnreviewedFile>> = BTreeMap::new();
    for file in &files {
        let top = file.file.split_inclusive('/').next().unwrap_or_default();
        groups.entry((top, &file.reason)).or_default().push(file);
    }
    let entry = |((folder, reason), members): ((&str, &str), Vec<&UnreviewedFile>)| match members[..]
    {
        [only] => only.clone(),
        _ => UnreviewedFile::new(
            folder,
            format!("For each of {} in it: {reason}", count(members.len() as u64, "file")),
        ),
    };
    groups.into_iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(include: &str, exclude: &str) -> FileSelection {
        let patterns = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        FileSelection::new(&patterns(include), &patterns(exclude)).unwrap()
    }

    #[test]
    fn files_that_programs_write_are_not_sent() {
        for path in [
            "Cargo.lock",
            "web/package-lock.json",
            "vendor/a/b.go",
            "api/vendor/github.com/a/b.go",
            "a/node_modules/b.js",
            "app.min.js",
            "a_pb2.py",
        ] {
            assert!(selection("", "").reason(path, None, false).is_some(), "{path}");
        }
    }

    #[test]
    fn source_with_a_similar_name_is_sent() {
        for path in [
            "src/lock.rs",
            "shop/vendor/models.py",
            "vendors/a.py",
            "admin.js",
            "/tmp/plan.md",
            "../plan.md",
            "",
        ] {
            assert_eq!(selection("", "").reason(path, None, false), None, "{path}");
        }
    }

    #[test]
    fn include_wins_over_the_defaults_and_over_exclude() {
        let selection = selection("Cargo.lock ./docs/api.md", "docs");
        let is_sent = |path| selection.reason(path, None, false).is_none();
        assert_eq!(
            ["Cargo.lock", "docs/api.md", "docs/other.md"].map(is_sent),
            [true, true, false]
        );
    }

    #[test]
    fn new_source_under_an_exempt_name_is_pointed_out() {
        let reason = selection("", "").reason("vendor/auth.py", None, true).unwrap();
        assert!(reason.starts_with("This change adds it"), "{reason}");
    }

    #[test]
    fn thousands_of_files_are_listed_by_folder() {
        let vendored = (0..3_000)
            .map(|number| UnreviewedFile::new(format!("vendor/{number}.go"), "It is vendored."));
        let listed = summarised(vendored.collect());
        assert_eq!(
            listed,
            [UnreviewedFile::new("vendor/", "For each of 3,000 files in it: It is vendored.")]
        );
    }
}
