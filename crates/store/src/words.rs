//! Splitting text into words for indexing and searching. Case and accents are folded here, and not
//! by a Postgres extension, so that the result is the same in every database and locale.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

const MAX_WORD_BYTES: usize = 100;

/// Whether `c` belongs to a script that is written without spaces, or that attaches endings to
/// words without a space. Each such character counts as a word, and a search for several of them is
/// a phrase search.
fn is_single_character_word(c: char) -> bool {
    matches!(u32::from(c),
        0x0E00..=0x0FFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF | 0x3400..=0x9FFF
        | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x2_0000..=0x3_FFFF)
}

fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}

fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut folded = String::new();
    for c in word.nfkd().filter(|c| !is_accent(*c)).nfc().flat_map(char::to_lowercase) {
        // These letters have no accent that Unicode decomposition would remove.
        match c {
            'ß' => folded += "ss",
            'æ' => folded += "ae",
            'œ' => folded += "oe",
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ if c.is_alphanumeric() => folded.push(c),
            _ => {}
        }
    }
    folded
}

/// Returns each word's byte range in `text` and its folded form, which holds only letters and
/// digits.
pub(crate) fn split(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let mut rest = text.char_indices().peekable();
    let ranges = std::iter::from_fn(move || {
        let (start, first) = rest.find(|(_, c)| c.is_alphanumeric())?;
        let continues_word = |c: char| {
            is_accent(c)
                || (c.is_alphanumeric()
                    && !is_single_character_word(c)
                    && !is_single_character_word(first))
        };
        while rest.next_if(|(_, c)| continues_word(*c)).is_some() {}
        Some(start..rest.peek().map_or(text.len(), |(offset, _)| *offset))
    });
    let short = ranges.filter(|range| range.len() <= MAX_WORD_BYTES);
    short.map(|range| (range.clone(), fold(&text[range]))).filter(|(_, word)| !word.is_empty())
}

pub(crate) fn folded(text: &str) -> Vec<String> {
    split(text).map(|(_, word)| word).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn accents_case_and_missing_spaces_make_no_difference() {
        assert_eq!(
            folded("Café, cafe\u{301} STRAßE Łódź ｒｕｓｔ"),
            ["cafe", "cafe", "strasse", "lodz", "rust"]
        );
        assert_eq!(folded("単一リポのCI"), ["単", "一", "リ", "ポ", "の", "ci"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_word_can_pass_for_an_operator(text in any::<String>()) {
            prop_assert!(folded(&text).iter().all(|word| word.chars().all(char::is_alphanumeric)));
        }
    }
}
