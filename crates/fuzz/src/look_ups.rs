//! Fuzz targets for the look-up tools, the pages that they read and the citations of both.

use std::{net::IpAddr, sync::Arc};

use lookups::{KnownAddresses, LookUp, PrivateAddresses, ToolSelection, canonical_address};
use protocol::{Citation, ConfiguredLimits, Document, SavedPage, Turn};
use transcript::{DatedPage, StoredFile, StoredFiles};

use crate::{replies::debate, sections};

/// The smallest size that the engine allows a look-up's result.
const MAX_RESULT_BYTES: usize = 1_000;
const URL: &str = "https://a.example/docs/prices";
const CART: &str = "import tax\n\nRATE = 0.19  # The café’s rate is fixed by law.\n";

fn document(name: &str, text: &str) -> Document {
    Document { name: Some(name.to_owned()), text: text.to_owned(), ..Document::default() }
}

/// Returns a snapshot in which `notes.txt` has `text`.
fn snapshot(text: &str) -> StoredFiles {
    let mut files = StoredFiles::from([("logo.png".to_owned(), StoredFile::default())]);
    for (path, text) in [("src/cart.py", CART), ("src/é/empty.py", ""), ("notes.txt", text)] {
        let file = StoredFile { document: Some(document(path, text)), ..StoredFile::default() };
        files.insert(path.to_owned(), file);
    }
    files
}

/// Asserts that a result fits its limit, and gives each line its true number. The input is a tool's
/// name, its arguments as JSON and the text of `notes.txt`.
pub fn tools(text: &str) {
    let [name, arguments, notes] = sections(text);
    let arguments = serde_json::from_str(arguments).unwrap_or_default();
    assert!(ToolSelection::default().parse(name, &arguments).is_err());
    let all = ToolSelection { files: true, web_search: true, read_page: true, prove: true };
    let Ok(look_up) = all.parse(name, &arguments) else { return };
    let (_, subject) = look_up.describe();
    let files = snapshot(notes);
    let line = |number: &str| notes.lines().nth(number.parse::<usize>().unwrap() - 1).unwrap();
    let result = match look_up {
        LookUp::ListFiles { path } => lookups::list_files(&files, &path, MAX_RESULT_BYTES),
        LookUp::ReadFile { path, start_line, end_line } => {
            let read = lookups::read_file(&files, &path, start_line, end_line, MAX_RESULT_BYTES);
            if subject.starts_with("notes.txt") {
                let rows = read.as_deref().unwrap_or_default().split('\n');
                for (number, shown) in rows.filter_map(|row| row.split_once('\t')) {
                    assert!(line(number).starts_with(shown));
                }
            }
            read
        }
        LookUp::SearchFiles { pattern, path } => {
            let found = lookups::search_files(&files, &pattern, &path, MAX_RESULT_BYTES);
            let rows = found.as_deref().unwrap_or_default().split('\n');
            for row in rows.filter_map(|row| row.strip_prefix("notes.txt:")) {
                let (number, shown) = row.split_once(':').unwrap();
                assert!(line(number).contains(shown.trim()));
            }
            found
        }
        LookUp::ReadPage { offset, .. } => {
            lookups::page_portion(&document(URL, notes), offset, MAX_RESULT_BYTES)
        }
        LookUp::WebSearch { .. } | LookUp::Prove { .. } => return,
    };
    assert!(result.unwrap_or_default().len() <= MAX_RESULT_BYTES);
}

/// Asserts that a seat can open only an address that it was given, and no private one. The input is
/// the user's words and the address that a seat asks for. Nothing is contacted.
pub fn addresses(text: &str) {
    let [topic, asked] = sections(text);
    let mut transcript = debate();
    topic.clone_into(&mut transcript.spec.topic);
    let known = KnownAddresses::of(&transcript);
    let given: Vec<_> = protocol::web_addresses(topic).flat_map(canonical_address).collect();
    for url in &given {
        assert_eq!(known.find(url).as_ref(), Some(url));
    }

    let Ok(url) = canonical_address(asked) else { return };
    assert!(url.username().is_empty() && url.password().is_none() && url.fragment().is_none());
    if let Some(opened) = known.find(&url) {
        assert!(given.contains(&opened));
        assert!(opened.origin() == url.origin() && opened.query() == url.query());
    }
    let Ok(ip) = url.host_str().unwrap().trim_matches(['[', ']']).parse::<IpAddr>() else { return };
    let is_private = match ip.to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_private() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    };
    if is_private || ip.is_unspecified() || ip.is_multicast() {
        let rules = PrivateAddresses { is_allowed: &|_| false, typed_origin: None };
        assert!(rules.require_allowed(&url, [ip]).is_err());
    }
}

/// Asserts that a page's scripts are never read, and that following the offsets reads all of its
/// text once. The input is HTML.
pub fn pages(html: &str) {
    // The word is long and in two pieces, so that the fuzzer does not come to write it itself.
    let in_script = ["only-the-script", "-has-these-words"].concat();
    let html = format!("<!-- saved from url=(0) --><script>{in_script}</script>{html}");
    let limits = ConfiguredLimits { context_bytes: 100_000, ..ConfiguredLimits::default() };
    let Some(text) = documents::read_in_process("a.html", html.as_bytes(), &limits) else { return };
    assert!(!text.contains(&in_script) || html.matches(&in_script).count() > 1);

    let resolved = lookups::with_absolute_links(&text, &canonical_address(URL).unwrap());
    assert_eq!(resolved.lines().count(), text.lines().count());
    assert!(resolved == text || text.contains("]("));

    let page = document(URL, &resolved);
    let mut offset = 0;
    while offset < resolved.len() {
        let portion = lookups::page_portion(&page, offset, MAX_RESULT_BYTES).unwrap();
        assert!(portion.len() <= MAX_RESULT_BYTES);
        let (_heading, shown) = portion.split_once("\n\n").unwrap();
        if shown == &resolved[offset..] {
            break;
        }
        let (shown, note) = shown.rsplit_once("\n[The page goes on. Read on with offset ").unwrap();
        assert!(!shown.is_empty() && resolved[offset..].starts_with(shown));
        offset += shown.len();
        assert!(note.starts_with(&format!("{offset},")));
    }
}

/// Asserts that a citation counts as found only in a source that has its words. The input is a turn.
pub fn citations(text: &str) {
    let page = document(URL, "# Prices\n\nThe Team plan costs 12 EUR a month.");
    let saved = SavedPage {
        url: URL.to_owned(),
        requested_url: "https://a.example/old".to_owned(),
        digest: String::new(),
    };
    let files = Arc::new(snapshot("First line.\nThe second line is longer.\n"));
    let mut transcript = debate();
    transcript.pages.push(DatedPage { page: saved, saved_at: transcript.created_at });
    transcript.texts.pages.push(Arc::new(page.clone()));
    transcript.texts.files = files.clone();
    let seat = &transcript.spec.seats[0];
    let turn = modes::read_turn(&transcript, Turn::new(1, 1, seat, text.to_owned()));
    for citation in &turn.sources {
        match citation {
            Citation::Document { document, quote, line, found, end, url, .. } => {
                assert!(turn.text.is_char_boundary(*end));
                if !found {
                    continue;
                }
                let source =
                    if url.is_some() { &page } else { files[document].document.as_ref().unwrap() };
                assert_eq!(source.title(), document);
                assert!(modes::split_at_quotation(source, quote).is_some());
                let lines = 1..=source.text.lines().count() as u32;
                assert!(line.is_none_or(|line| lines.contains(&line)));
            }
            Citation::File { file, end, .. } => {
                // A file that exists is reported only for a line that it does not have.
                let (_, after_path) = turn.text[..*end].rsplit_once(file.as_str()).unwrap();
                if let Some(known) = files.get(file).and_then(StoredFile::text) {
                    let line = after_path.trim_matches([':', '`']).split('-').next().unwrap();
                    assert!(line.parse::<usize>().unwrap() > known.lines().count());
                }
            }
            Citation::Link { url, seen } => assert!(*seen || url != URL),
        }
    }
}
