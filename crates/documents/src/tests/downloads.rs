use protocol::{ConfiguredLimits, Document};

use super::{assert_has, data};
use crate::read_download;

fn download(name: &str, content_type: Option<&str>, bytes: impl AsRef<[u8]>) -> Document {
    read_download(name, content_type, bytes.as_ref(), &ConfiguredLimits::default()).unwrap()
}

#[test]
fn html_is_read_as_a_page_whatever_its_name() {
    for name in ["prices", "prices.php", "fix.patch", "notes.ipynb"] {
        let page = download(name, Some("Text/HTML"), "<title>Plans</title><p>Use {{name}}</p>");
        assert_eq!(page.text, "Plans\n\nUse {{name}}");
    }
}

#[test]
fn html_that_is_served_as_plain_text_stays_source() {
    let source = "<!-- saved from url=(0020)https://example.com/ --><p>Plans</p>";
    assert_eq!(download("a.html", Some("text/plain"), source).text, source);
}

#[test]
fn the_charset_decides_the_encoding() {
    let content_type = Some("text/plain; Charset=\"ISO-8859-15\"");
    assert_eq!(download("a", content_type, b"5 \xa4").text, "5 €");
}

#[test]
fn a_byte_order_mark_overrides_the_charset() {
    assert_eq!(download("a", Some("text/plain; charset=latin1"), "\u{feff}5 €").text, "5 €");
}

#[test]
fn a_document_with_the_wrong_media_type_is_recognised() {
    let document = download("a", Some("text/html; charset=utf-8"), data("strike.docx"));
    assert_has(&document.text, &["750 EUR"]);
}

#[test]
fn a_download_with_no_media_type_is_read_as_a_file() {
    assert_eq!(download("form.html", None, "<form></form>").text, "<form></form>");
}
