//! Turns bytes into text. Text files, diffs, mail parts and downloads all use the one call in
//! [`DecodedText::new`]. Its guess can be wrong, so any encoding but UTF-8 is named to the user.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

pub(crate) struct DecodedText<'a> {
    pub text: Cow<'a, str>,
    /// A sentence that names the encoding, unless the bytes were UTF-8.
    pub note: Option<String>,
}

impl<'a> DecodedText<'a> {
    /// Decodes bytes by their byte order mark, or else by the `charset` that was sent with them, or
    /// else by the encoding that fits them best.
    pub fn new(bytes: &'a [u8], charset: Option<&str>) -> Self {
        // Mail programs write `us-ascii` by default, and it says nothing about any other bytes.
        let charset = charset.filter(|label| !label.eq_ignore_ascii_case("us-ascii"));
        let declared =
            charset.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        let encoding = declared.unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            detector.guess(None, Utf8Detection::Allow)
        });
        let (text, encoding, _) = encoding.decode(bytes);
        let note = (encoding != UTF_8 && text.as_bytes() != bytes)
            .then(|| format!("Text that is not UTF-8 was read as {}.", encoding.name()));
        Self { text, note }
    }
}

/// Returns the text with every line ending changed to `\n`, or `None` if the bytes are not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    normalized(&DecodedText::new(bytes, None).text)
}

/// Returns decoded text with every line ending changed to `\n`, or `None` if it has too many
/// control characters to be text.
pub(crate) fn normalized(text: &str) -> Option<String> {
    // DOS ends a file with Ctrl-Z, and some tools pad one with zeros.
    let text = text.trim_end_matches(['\u{1a}', '\0']).trim_start_matches('\u{feff}');
    let control_characters =
        text.chars().filter(|c| c.is_control() && !c.is_whitespace() && *c != '\u{1b}').count();
    if control_characters > 1.max(text.len() / 50) {
        return None;
    }
    Some(text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', ""))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "The café team\n“waits” – €5, naïve\n";
        let windows = clean.replace('\n', "\r\n");
        for bytes in [
            format!("\u{feff}{windows}").into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            format!("{windows}\u{1a}").into_bytes(),
            clean.replace("team", "team\0").into_bytes(),
            encoding_rs::WINDOWS_1252.encode(&windows).0.into_owned(),
            utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
            utf16(&format!("\u{feff}{windows}"), u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Some(clean), "{bytes:?}");
        }
    }

    #[test]
    fn other_scripts_are_recognised_and_binary_is_not_text() {
        let russian = "Команда из двенадцати человек и четыре сервиса";
        assert_eq!(decode(&encoding_rs::WINDOWS_1251.encode(russian).0).as_deref(), Some(russian));
        assert_eq!(decode(&utf16("UTF-16 with no mark", u16::to_le_bytes)), None);
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0\0\0\x01\0\x08\x06"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn unicode_text_survives(text in "[\\PC\n]{0,80}") {
            prop_assert_eq!(decode(text.as_bytes()), Some(text.clone()));
            prop_assert_eq!(decode(&utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)), Some(text));
        }
    }
}
