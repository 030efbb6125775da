//! Fuzz targets that assert what must be true of the parsers for any input. `make fuzz` searches
//! for failing input, starting from `inputs/TARGET/`. A failing input is written to `target/fuzz/`.
//! Copy it into `inputs/TARGET/`, where the tests run it.

#![allow(clippy::unwrap_used)]

mod files;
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
        _ => panic!("there is no target {target:?}"),
    }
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
