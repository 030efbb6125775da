//! Lists a tree of files within a size limit, by showing its deeper folders as counts.

use std::collections::BTreeMap;

use protocol::text::count;

const MAX_DEPTH: usize = 12;
/// The room that is kept for the note that ends a truncated result.
pub(crate) const NOTE_BYTES: usize = 200;

/// Lists `paths`, which all start with `folder`, as deeply as `max_bytes` allows.
pub(crate) fn tree(paths: &[&str], folder: &str, max_bytes: usize) -> String {
    let mut lines = lines_to_depth(paths, folder, 1);
    let size = |lines: &[String]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    for depth in 2..=MAX_DEPTH {
        let deeper = lines_to_depth(paths, folder, depth);
        if size(&deeper) > max_bytes || deeper == lines {
            break;
        }
        lines = deeper;
    }
    if size(&lines) <= max_bytes {
        return lines.join("\n");
    }

    let mut listing = String::new();
    let mut shown = 0;
    for line in &lines {
        if listing.len() + line.len() + NOTE_BYTES > max_bytes {
            break;
        }
        listing.extend([line, "\n"]);
        shown += 1;
    }
    listing
        + &format!("[{} more are not shown. Use search_files to find one.]", lines.len() - shown)
}

/// Returns a line for each file at most `depth` levels below `folder`, and a line with a count for
/// each folder at that level.
fn lines_to_depth(paths: &[&str], folder: &str, depth: usize) -> Vec<String> {
    let mut entries: BTreeMap<&str, (u64, &str)> = BTreeMap::new();
    for path in paths {
        let end_of_folder = path[folder.len()..].match_indices('/').nth(depth - 1);
        let name = end_of_folder.map_or(*path, |(index, _)| &path[..=folder.len() + index]);
        entries.entry(name).or_insert((0, path)).0 += 1;
    }
    let line = |(name, (files, first_path)): (&str, (u64, &str))| {
        if files == 1 {
            first_path.to_owned()
        } else {
            format!("{name} ({})", count(files, "file"))
        }
    };
    entries.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATHS: [&str; 4] = ["README.md", "src/api/routes.rs", "src/api/users.rs", "src/main.rs"];

    #[test]
    fn a_small_tree_is_listed_whole() {
        assert_eq!(tree(&PATHS, "", 1_000), PATHS.join("\n"));
    }

    #[test]
    fn deep_folders_become_counts_when_room_is_short() {
        assert_eq!(tree(&PATHS, "", 45), "README.md\nsrc/api/ (2 files)\nsrc/main.rs");
    }

    #[test]
    fn a_folder_that_is_too_wide_says_how_much_is_missing() {
        let names: Vec<String> = (0..100).map(|number| format!("file{number:03}")).collect();
        let paths: Vec<&str> = names.iter().map(String::as_str).collect();
        assert!(
            tree(&paths, "", 280)
                .ends_with("file009\n[90 more are not shown. Use search_files to find one.]")
        );
    }
}
