use protocol::ConfiguredLimits;

use super::{assert_has, document, refusal};
use crate::{ReadOptions, read};

#[test]
fn rtf_keeps_its_letters_cells_and_strikes() {
    let file = r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}Caf\'e9 \u8364?5 {\strike 900}750\par\trowd\cellx1\cellx2\intbl 12\cell 40\cell\row}";
    assert_has(&document("a.rtf", file).text, &["Café €5 [struck out: 900]750", "| 12 | 40 |"]);
}

#[test]
fn a_saved_page_is_reduced_to_its_content_unless_read_as_source() {
    let paragraph = "<p>The council voted to keep the ferry running through the winter, at a cost that it has not yet published, and the operator agreed to the terms after a long and public argument.</p>";
    let page = format!(
        "<!-- saved from url=(0020)https://example.com/ --><html><head><title>Ferry stays</title><script>track()</script></head><body><nav><a href=\"/\">Front page</a></nav><article>{}</article></body></html>",
        paragraph.repeat(8)
    );
    let article = document("ferry.html", &page);
    assert_has(&article.text, &["Ferry stays", "keep the ferry running"]);
    assert!(!article.text.contains("track()") && !article.text.contains("Front page"));
    assert_has(&article.unread.concat(), &["The page's navigation"]);
    let source = read(
        "ferry.html",
        page.as_bytes(),
        &ConfiguredLimits::default(),
        ReadOptions { as_source: true, ..ReadOptions::default() },
    );
    assert_eq!(source.unwrap().text, page);
    let template = "<form>\n  <input name=\"q\">\n</form>";
    assert_eq!(document("form.html", template).text, template);
}

#[test]
fn mathml_in_a_page_becomes_one_line() {
    let page = r##"<p><math alttext="a<b"><msqrt xlink:href="#a"><mn>49</mn></msqrt></math></p>"##;
    assert_has(&crate::web::full_text(page, 1_000).unwrap().text, &["sqrt(49)"]);
}

#[test]
fn a_notebook_has_its_output_and_no_base64() {
    let file = r#"{"cells": [{"cell_type": "code", "source": ["6 * 7"], "outputs": [
        {"data": {"text/plain": ["42"]}}, {"data": {"image/png": "iVBORw0KGgo="}}]}], "nbformat": 4}"#;
    let read = document("a.ipynb", file);
    assert_eq!(read.text, "[Cell 1, code]\n6 * 7\n[Output]\n42");
    assert_eq!(read.unread, ["1 picture was not read."]);
}

#[test]
fn an_email_has_its_headers_body_and_attachments() {
    let file = "From: a@example.com\r\nSubject: =?utf-8?q?Caf=C3=A9?=\r\nMIME-Version: 1.0\r\n\
                Content-Type: multipart/mixed; boundary=b\r\n\r\n\
                --b\r\nContent-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nIt is na=EFve.\r\n\
                --b\r\nContent-Type: text/csv\r\nContent-Disposition: attachment; filename=costs.csv\r\nContent-Transfer-Encoding: base64\r\n\r\ncmVudCwxNDUw\r\n--b--\r\n";
    let text = document("a.eml", file).text;
    assert_has(&text, &["a@example.com", "Café", "It is naïve.", "costs.csv", "rent,1450"]);
}

#[test]
fn an_image_is_passed_on_whole_or_refused() {
    let read = document("dot.gif", b"GIF89a\x01\0\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\0;");
    assert_eq!((&*read.text, &*read.images[0].media_type), ("", "image/gif"));
    assert_has(&refusal("a.png", b"\x89PNG\r\n\x1a\n"), &["a.png is damaged"]);
    assert_has(&refusal("a.heic", b"\0\0\0\x18ftypheic\0\0\0\0"), &["Save it as PNG or JPEG"]);
}
