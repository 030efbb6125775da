//! The rules for comparing quotations in any script: how text is normalised, where words end, and
//! how long a quotation must be.

use unicode_normalization::char::is_combining_mark;

/// The minimum length of a quotation in characters, including spaces. A character that represents a
/// syllable or a word counts as several.
const MIN_QUOTATION_CHARS: usize = 10;
const APOSTROPHES: &str = "'’‘ʼ´′＇";
const QUOTATION_MARKS: &str = "“”„‟‚«»‹›「」『』｢｣〝〞〟＂″";
const INVISIBLE: &str = "\u{ad}\u{200b}\u{200e}\u{200f}\u{2060}\u{feff}";
const CHINESE_NUMERALS: &str = "〇零一二两三四五六七八九十百千万萬亿億";
const NEGATING_PREFIXES: &str = "不没沒无無非未别別勿莫";
const NEGATING_ENDINGS: [&str; 6] = ["ない", "なかっ", "なく", "ません", "ず", "ぬ"];

/// Returns the normalised characters of `text`, each with its byte offset. Normalisation removes
/// the differences that copying introduces: case, emphasis, spacing, quotation marks, and variant
/// forms of other punctuation. A hyphen or a dash counts as a space, unless it is a number's sign
/// or lies between two numbers.
pub(super) fn normalise(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut last = ' ';
    text.char_indices().filter_map(move |(index, character)| {
        let before = &text[..index];
        let after = &text[index + character.len_utf8()..];
        let is_between = |is: fn(char) -> bool| is(last) && after.starts_with(is);
        let normalised = match character {
            '*' if is_between(char::is_numeric) => '*',
            '_' if is_between(char::is_alphanumeric) => '_',
            mark if APOSTROPHES.contains(mark) && is_between(is_word_character) => '\'',
            mark if is_ignored(mark) => return None,
            dash if is_dash(dash) && last.is_numeric() && next_significant(after).is_numeric() => {
                '-'
            }
            dash if is_sign(before, dash, after) && last != '-' => '-',
            gap if gap.is_whitespace() || is_dash(gap) => {
                if !is_space_kept(last, gap, after) {
                    return None;
                }
                ' '
            }
            'ς' => 'σ',
            '。' | '｡' => '.',
            '、' | '､' => ',',
            // Full-width characters are mapped to their ASCII equivalents.
            '！'..='～' => char::from((character as u32 - 0xfee0) as u8).to_ascii_lowercase(),
            other => other.to_lowercase().next()?,
        };
        last = normalised;
        Some((index, normalised))
    })
}

fn is_ignored(character: char) -> bool {
    matches!(character, '*' | '_' | '`' | '\\' | '"' | '\'')
        || (!character.is_ascii()
            && [APOSTROPHES, QUOTATION_MARKS, INVISIBLE].iter().any(|all| all.contains(character)))
}

fn is_dash(character: char) -> bool {
    matches!(character, '-' | '‐'..='―' | '−' | '⁃' | '﹘' | '﹣' | '－' | '־')
}

/// Whether `dash` is the minus sign of a number, as in `-5`, `-.5` and `-$5`.
fn is_sign(before: &str, dash: char, after: &str) -> bool {
    is_dash(dash)
        && !"—―".contains(dash)
        && !before.ends_with(|c| is_word_character(c) || is_dash(c))
        && after
            .strip_prefix(['.', '$', '€', '£', '¥'])
            .unwrap_or(after)
            .starts_with(char::is_numeric)
}

/// Returns the first of the next six characters that is neither a space nor one that normalisation
/// drops, such as `*` or a quotation mark. Returns a space if there is none.
fn next_significant(text: &str) -> char {
    text.chars().take(6).find(|c| !c.is_whitespace() && !is_ignored(*c)).unwrap_or(' ')
}

/// Whether a space is kept by normalisation. Spaces are dropped where writers are inconsistent:
/// before punctuation, around the dash of a range, and in Chinese or Japanese.
fn is_space_kept(last: char, gap: char, after: &str) -> bool {
    let next = next_significant(after);
    let second = || after.split_once(next).map_or("", |(_, rest)| rest);
    let is_in_range = last.is_numeric() && is_dash(next) && next_significant(second()).is_numeric();
    let ends_clause = ",.;:!?)".contains(next) && !second().starts_with(char::is_alphanumeric);
    let is_unneeded = " -(".contains(last) || is_unspaced(last) || is_unspaced(next);
    !(is_unneeded || ends_clause || (is_in_range && !is_dash(gap)))
}

/// Whether the boundary between `before` and `after` is inside a word or a number.
pub(super) fn splits_word(before: &str, after: &str) -> bool {
    let mut backwards = before.chars().rev();
    let mut forwards = after.chars();
    let (Some(left), Some(right)) = (backwards.next(), forwards.next()) else { return false };
    let far_left = backwards.next().unwrap_or(' ');
    let far_right = forwards.next().unwrap_or(' ');
    let is_possessive = "'’".contains(right) && far_right == 's';
    let is_signed = is_sign(&before[..before.len() - left.len_utf8()], left, after)
        || (left == '.' && right.is_numeric() && !far_left.is_alphanumeric());
    let is_inside_unspaced = (NEGATING_PREFIXES.contains(left) && right.is_alphabetic())
        || (is_unspaced(left) && NEGATING_ENDINGS.iter().any(|ending| after.starts_with(ending)))
        || (is_katakana(left) && is_katakana(right))
        || (CHINESE_NUMERALS.contains(right)
            && (left.is_numeric() || CHINESE_NUMERALS.contains(left)));

    (is_word_character(left) && is_word_character(right))
        || is_combining_mark(right)
        || (left.is_numeric() && "%％".contains(right))
        || joins(far_left, left, after)
        || (joins(left, right, &after[right.len_utf8()..]) && !is_possessive)
        || is_signed
        || is_inside_unspaced
}

/// Whether `mark` makes one word of its two sides, as in `non-refundable`, `1,500` and `1 500`.
fn joins(left: char, mark: char, after: &str) -> bool {
    let digits = after.chars().take(4).take_while(|character| character.is_numeric()).count();
    match mark {
        '-' | '‐' | '‑' | '﹣' | '－' | '\'' | '’' => {
            is_word_character(left) && after.starts_with(is_word_character)
        }
        ',' | '.' | ':' | '/' | '‒' | '–' | '−' | '*' | '，' | '．' | '٬' | '٫' => {
            left.is_numeric() && digits > 0
        }
        ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}' => left.is_numeric() && digits == 3,
        _ => false,
    }
}

/// Whether `words` has at least two words and ten characters, or the equivalent in a script without
/// spaces.
pub(crate) fn is_long_enough(words: &str) -> bool {
    let weight = |character: char| match character {
        '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' => 3,
        '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}' => 2,
        other => usize::from(other == ' ' || other.is_alphanumeric() || is_combining_mark(other)),
    };
    word_count(words) >= 2 && words.chars().map(weight).sum::<usize>() >= MIN_QUOTATION_CHARS
}

/// Counts the words in `text`. In a script without spaces, two characters count as one word.
pub(super) fn word_count(text: &str) -> usize {
    let spaced = text.split_whitespace().filter(|word| word.contains(is_word_character)).count();
    spaced + text.chars().filter(|character| is_unspaced(*character)).count() / 2
}

pub(super) fn is_word_character(character: char) -> bool {
    (character.is_alphanumeric() || character == '_' || is_combining_mark(character))
        && !is_unspaced(character)
}

/// Whether `character` belongs to a script that is written without spaces: Thai, Lao, Burmese,
/// Khmer, kana or Chinese characters.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

fn is_katakana(character: char) -> bool {
    matches!(character, 'ァ'..='ヺ' | 'ー')
}
