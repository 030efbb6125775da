//! Fuzz targets that assert what must be true of the parsers for any input. `make fuzz` searches
//! for failing input, starting from `inputs/TARGET/`. A failing input is written to `target/fuzz/`.
//! Copy it into `inputs/TARGET/`, where the tests run it.

#![allow(clippy::unwrap_used)]

mod files;
mod look_ups;
mod prices;
mod proofs;
mod pull_requests;
mod replies;

pub fn check(target: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    match target {
        "streams" => replies::streams(&text),
        "stances" => replies::stances(&text),
        "verdicts" => replies::verdicts(&text),
        "councils" => replies::councils(&text),
        "reviews" => replies::reviews(&text),
        "import" => files::import(bytes),
        "questions" => files::questions(&text),
        "answers" => files::answers(&text),
        "documents" => files::documents(bytes),
        "office" => files::office(&text),
        "pdfs" => files::pdfs(bytes),
        "patches" => files::patches(bytes),
        "pull-requests" => pull_requests::addresses(&text),
        "summaries" => pull_requests::summaries(&text),
        "dismissals" => pull_requests::dismissals(&text),
        "comments" => pull_requests::comments(&text),
        "look-ups" => look_ups::tools(&text),
        "addresses" => look_ups::addresses(&text),
        "pages" => look_ups::pages(&text),
        "citations" => look_ups::citations(&text),
        "proofs" => proofs::submissions(&text),
        "test-outputs" => proofs::outputs(&text),
        "prices" => prices::prices(&text),
        _ => panic!("there is no target {target:?}"),
    }
}

/// Splits an input at each `=====`. The sections that it lacks are empty.
fn sections<const N: usize>(text: &str) -> [&str; N] {
    let mut sections = text.splitn(N, "=====");
    std::array::from_fn(|_| sections.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn every_kept_input_passes() {
        for target in
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/inputs")).unwrap().flatten()
        {
            let check = |file: fs::DirEntry| {
                super::check(target.file_name().to_str().unwrap(), &fs::read(file.path()).unwrap())
            };
            assert!(fs::read_dir(target.path()).unwrap().flatten().map(check).count() > 0);
        }
    }
}
