//! Removes the differences that do not change an answer: markup, quotes, case and spacing.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::compile_regex;

/// Removes Markdown's emphasis and code marks. The asterisk in `6*7` is kept.
pub(super) fn without_markdown(text: &str) -> String {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(\d ?\*\*? ?[\d(])|[*`]"));
    MARKS.replace_all(text, "$1").into_owned()
}

/// Returns `text` as a reader would see it: on one line, without TeX commands or enclosing quotes
/// and brackets. Case is kept.
pub(super) fn plain(text: &str) -> String {
    static TEX: LazyLock<[(Regex, &str); 10]> = LazyLock::new(|| {
        [
            (r"\\(boxed|text(bf|it|rm)?|math(rm|bf)|mbox|left|right|displaystyle)\b|\\[,!()\[\]]", ""),
            (r"\\[ ;:]|\\q?quad\b", " "),
            (r"\\([$%&#_])", "$1"),
            (r"\^\{?\\circ\}?|\\degree", "°"),
            (r"\\(times|cdot)\b", "×"),
            (r"\\pi\b", "π"),
            (r"\\sqrt ?|sqrt", "√"),
            (r"(\d)(\\[dt]?frac)", "$1 $2"),
            (r"\\[dt]?frac ?(\d) ?\{?(\w)", "$1/$2"),
            (r"\\[dt]?frac ?", ""),
        ]
        .map(|(tex, plain)| (compile_regex(tex), plain))
    });
    let narrow = |character: char| match character {
        '！'..='～' => char::from((character as u32 - 0xfee0) as u8),
        '−' | '–' | '‑' => '-',
        '’' => '\'',
        other => other,
    };
    let mut text: String = without_markdown(text).nfc().map(narrow).collect();
    // An answer may consist only of brackets, in which case its braces must be kept.
    if text.contains(char::is_alphanumeric) {
        let has_tex = text.contains('\\') || text.contains("sqrt");
        for (tex, plain) in TEX.iter().filter(|_| has_tex) {
            text = tex.replace_all(&text, *plain).into_owned();
        }
        text = text.replace("}{", "/").replace(['{', '}'], "");
    }
    unwrapped(&text.split_whitespace().collect::<Vec<_>>().join(" ")).to_owned()
}

fn unwrapped(mut text: &str) -> &str {
    const MAX_LAYERS: usize = 5;
    for _ in 0..MAX_LAYERS {
        let is_quote = |c: char| " \"'“”‘„«»「」_".contains(c);
        text = text.trim_start_matches(is_quote);
        text = text.trim_end_matches(|c| is_quote(c) || ".,!。".contains(c));
        // The brackets of `(3, 4]` and `(x + 1)(x + 2)` are part of the answer.
        let inside = [('$', '$'), ('(', ')'), ('[', ']'), ('<', '>')].iter().find_map(|pair| {
            let inside = text.strip_prefix(pair.0)?.strip_suffix(pair.1)?;
            let is_whole = pair.0 == '$' || !inside.contains([pair.0, pair.1, ',']);
            (is_whole && inside.contains(char::is_alphanumeric)).then_some(inside)
        });
        match inside {
            Some(inside) => text = inside,
            None => break,
        }
    }
    text
}

/// Converts a [`plain`] text to the form in which answers are compared: in lower case, and without
/// a leading article, the commas of a list, or spaces around symbols.
pub(super) fn comparable(plain: &str) -> String {
    static NOISE: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"^(the|an?) (\p{L}{2})", "$2"),
            (r"(\p{L}{2}), ", "$1 "),
            (r" ?([-+*×/=^,;:()\[\]{}<>√π]) ?", "$1"),
            (r"√\((\w+)\)", "√$1"),
        ]
        .map(|(noise, rest)| (compile_regex(noise), rest))
    });
    let text = plain.to_lowercase().replace('$', "").trim().to_owned();
    NOISE.iter().fold(text, |text, (noise, rest)| noise.replace_all(&text, *rest).into_owned())
}

/// Whether two [`comparable`] names are the same, apart from a word such as "Ocean" that one omits.
pub(super) fn same_name(one: &str, other: &str) -> bool {
    let adds_kind = |long: &str, short: &str| {
        let before = long.strip_suffix(short);
        let after = long.strip_prefix(short);
        before.is_some_and(|word| ["mount ", "mt ", "mt. ", "lake ", "river "].contains(&word))
            || after.is_some_and(|word| [" ocean", " sea", " river", " desert"].contains(&word))
    };
    one == other || adds_kind(one, other) || adds_kind(other, one)
}

/// Reads a [`plain`] text such as "Yes, it does" or "False" as a boolean. Returns `None` for a text
/// that is neither, such as "No one".
pub(super) fn yes_or_no(plain: &str) -> Option<bool> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?i)^(?:(?:most )?(?:likely|probably|definitely),? )?(?:(yes|true)|no|false)",
            r"(?:$|[,.;:!—]| [-(—]| (?:it|he|she|they|there|this|that|because|since)\b)",
        ))
    });
    Some(WORD.captures(plain)?.get(1).is_some())
}
