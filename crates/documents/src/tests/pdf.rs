use super::{assert_has, data, document, refusal};

#[test]
fn words_cells_and_fields_are_read_as_they_are_shown() {
    for (name, parts) in [
        ("widths-range.pdf", &["[Page 1]\nRent is 1450"][..]),
        ("cjk.pdf", &["预算为五万元。"]),
        ("form.pdf", &["Monthly rent:", "1450 EUR"]),
    ] {
        let read = document(name, data(name));
        assert_has(&read.text, parts);
        assert_eq!(read.unread, [""; 0]);
    }
    let cells = document("cells.pdf", data("cells.pdf")).text;
    let words: Vec<&str> = cells.split([' ', '|', '\n']).collect();
    assert!(words.contains(&"12") && words.contains(&"40"), "{cells}");
}

#[test]
fn a_scanned_page_becomes_an_image_with_a_note() {
    let read = document("halfscan.pdf", data("halfscan.pdf"));
    assert_eq!(read.images.iter().map(|image| &*image.label).collect::<Vec<_>>(), ["page 2"]);
    assert_has(&read.unread.concat(), &["Page 2", "scanned"]);
}

#[test]
fn a_truncated_file_is_refused() {
    assert_has(&refusal("a.pdf", "%PDF-1.4 torn"), &["a.pdf is a PDF that is damaged"]);
}
