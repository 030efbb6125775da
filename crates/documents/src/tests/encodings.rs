use protocol::ConfiguredLimits;

use super::{assert_has, data, document};
use crate::{patch_text, read_download};

const WINDOWS_1252_NOTE: &str = "Text that is not UTF-8 was read as windows-1252.";

fn email(headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("From: a@example.com\nMIME-Version: 1.0\n{headers}\n\n").as_bytes(), body].concat()
}

#[test]
fn utf8_is_not_named() {
    assert!(document("a.txt", "500 € für Müller").unread.is_empty());
}

#[test]
fn one_damaged_byte_is_not_silent() {
    let file = document("a.txt", ["500 € für Müller ".as_bytes(), b"\xe9"].concat());
    assert_has(&file.unread.concat(), &["Text that is not UTF-8 was read as windows-125"]);
}

#[test]
fn utf16_is_named() {
    assert_has(&document("a.txt", b"\xff\xfeH\0i\0").unread.concat(), &["UTF-16LE"]);
}

#[test]
fn the_encoding_of_a_patch_is_named() {
    let patch = document("a.patch", data("windows-1252.patch"));
    assert_has(&patch.text, &["Müller, Straße 5"]);
    assert_eq!(patch.unread, [WINDOWS_1252_NOTE]);
}

#[test]
fn each_file_in_a_patch_has_its_own_encoding() {
    let utf8 = "diff --git a/b b/b\n--- a/b\n+++ b/b\n@@ -0,0 +1 @@\n+café\n";
    let text = patch_text(&[&data("windows-1252.patch"), utf8.as_bytes()].concat());
    assert_has(&text, &["Müller, Straße 5", "+café\n"]);
}

#[test]
fn an_attachment_with_no_charset_keeps_its_letters() {
    let message = document("a.eml", data("attachment-charset.eml"));
    assert_has(&message.text, &["Müller;500 €"]);
    assert_eq!(message.unread, [format!("In the attachment prices.csv: {WINDOWS_1252_NOTE}")]);
}

#[test]
fn an_email_with_old_mac_line_endings_is_read() {
    let message = document("a.eml", "From: a@example.com\rSubject: Rent\r\rIt is due.\r");
    assert_eq!(message.text, "From: a@example.com\nSubject: Rent\n\nIt is due.");
}

#[test]
fn a_body_with_no_charset_keeps_its_letters() {
    for (headers, body) in [
        ("Content-Type: text/plain", &b"Herr M\xfcller zahlt 500 \x80"[..]),
        ("Content-Type: text/html", b"<p>Herr M\xfcller zahlt 500 \x80</p>"),
        ("Content-Transfer-Encoding: quoted-printable", b"Herr M=FCller zahlt 500 =80"),
        ("Content-Type: text/plain; charset=us-ascii", "Herr Müller zahlt 500 €".as_bytes()),
    ] {
        assert_has(&document("a.eml", email(headers, body)).text, &["Herr Müller zahlt 500 €"]);
    }
}

#[test]
fn the_charset_of_a_mail_part_is_followed() {
    for (charset, body) in [("iso-8859-15", &b"5 \xa4"[..]), ("utf-7", b"5 +IKw-")] {
        let message = email(&format!("Content-Type: text/plain; charset={charset}"), body);
        assert_has(&document("a.eml", message).text, &["5 €"]);
    }
}

#[test]
fn the_charset_of_a_download_is_named() {
    let content_type = Some("text/html; charset=koi8-r");
    let page = read_download("a", content_type, b"\xc4\xc1", &ConfiguredLimits::default());
    assert_has(&page.unwrap().unread.concat(), &["KOI8-R"]);
}
