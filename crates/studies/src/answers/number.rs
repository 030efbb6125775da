//! Parses numbers in the forms in which people, spreadsheets and models write them.

use std::sync::LazyLock;

use regex::Regex;

use super::compile_regex;

/// The known units, separated by `|`. Each entry lists the spellings of one unit, in lower case and
/// without a plural `s`.
const UNITS: &str = "% percent pct|° degree deg|°c celsius|°f fahrenheit|$ dollar usd|€ euro eur|£ gbp|\
    ¢ cent|mm millimeter millimetre|cm centimeter centimetre|m meter metre|km kilometer kilometre|\
    in inch inche|ft foot feet|yd yard|mi mile|mg milligram|g gram|kg kilogram|lb pound|oz ounce|\
    ml milliliter millilitre|l liter litre|ms millisecond|s sec second|min minute|h hr hour|day|week|\
    month|year yr|mph|km/h kph|m/s|hz|khz|mhz|ghz|w watt|kw|kwh|v volt|j joule|kj|kb|mb|gb|tb|st nd rd th";
const SCALES: [(&str, usize); 10] = [
    ("hundred", 2),
    ("thousand", 3),
    ("million", 6),
    ("billion", 9),
    ("trillion", 12),
    ("lakh", 5),
    ("crore", 7),
    ("bn", 9),
    ("万", 4),
    ("亿", 8),
];
const SMALL_NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// A number found in an answer, with its unit and the words around it.
pub(super) struct ParsedNumber {
    /// The number in a canonical form, so that equal numbers have identical text.
    pub value: String,
    /// The usual symbol of the number's unit, if the unit is a known one.
    pub unit: Option<&'static str>,
    /// The words before the number, in lower case.
    pub before: String,
    /// The words after the number and its unit, in lower case.
    pub after: String,
}

/// Parses the only number in a plain text. Returns `None` if there is not exactly one, or if it is
/// part of an expression or is negated, as in "not 42".
pub(super) fn quantity(plain: &str) -> Option<ParsedNumber> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(concat!(
            r"(?x)^(?<before>[^0-9]*?[\s:~≈\p{Han}]|[~≈]|)",
            r"(?<sign>[-+]?)(?<currency>(?:US)?[$€£¥₹]\ ?)?",
            r"(?<digits>-?\.?[0-9](?:[0-9]|[.,\ ][0-9])*)",
            r"(?:(?:[eE]|\ ?[×x*]\ ?10\^)(?<power>[-+]?[0-9]{1,3}))?",
            r"(?<after>(?:[^0-9]|\p{L}\^[23])*)$",
        ))
    });
    static DISQUALIFYING_WORDS: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r"\b(not|than|least|most|or|half|halves|thirds?|dozen|squared?$|root|sin|cos|tan|log|ln)\b|n't|[\\√π<>≤≥+*×]",
        )
    });

    let spelled = words_to_digits(plain);
    let parts = NUMBER.captures(spelled.as_deref().unwrap_or(plain))?;
    let part = |name| parts.name(name).map_or("", |found| found.as_str());
    let before = part("before").trim().to_lowercase();
    let currency = part("currency").trim();
    let (scale, after) = scale(part("after"), !currency.is_empty());
    let is_attached = after.starts_with(|c: char| c.is_ascii_alphabetic() || c.is_numeric());
    let lower = after.trim().to_lowercase().replace("° ", "°");
    let word = lower.split([' ', ',', ';']).next().unwrap_or_default();
    let unit = unit(word.trim_end_matches(['²', '³', '2', '3', '^', '.']));
    // `2x` and `2^n` are not 2.
    let is_expression = (is_attached && unit.is_none()) || after.starts_with(['^', '/', '(']);
    let is_rate = !currency.is_empty() && after.starts_with('/');
    // "Pounds" and "square feet" are accepted as units, but "5 squared" is not 5.
    let is_disqualified = DISQUALIFYING_WORDS.is_match(&before)
        || (unit.is_none() && DISQUALIFYING_WORDS.is_match(&lower));
    if (is_expression && !is_rate) || is_disqualified || lower.contains(" or ") {
        return None;
    }

    let is_negative =
        part("sign") == "-" || before.ends_with("minus") || before.ends_with("negative");
    let digits =
        format!("{}{}", if is_negative { "-" } else { "" }, normalise_digits(part("digits"))?);
    let power = part("power").parse::<i32>().unwrap_or(0) + scale as i32;
    // Integers are parsed exactly, because a long one has more digits than a float holds.
    let value = match digits.parse::<i128>() {
        Ok(whole) if power == 0 => whole.to_string(),
        _ => {
            let value =
                format!("{digits}e{power}").parse::<f64>().ok().filter(|v| v.is_finite())?;
            (value + 0.0).to_string()
        }
    };
    let after = lower[if unit.is_some() { word.len() } else { 0 }..].trim().to_owned();
    Some(ParsedNumber { value, unit: unit.or_else(|| self::unit(currency)), before, after })
}

fn unit(word: &str) -> Option<&'static str> {
    let find = |word: &str| UNITS.split('|').find(|line| line.split(' ').any(|name| name == word));
    find(word).or_else(|| find(word.strip_suffix('s')?))?.split(' ').next()
}

/// Returns the power of ten that `after` starts with, as in `5 million`, `5k` and `$5m`, and the
/// remaining text.
fn scale(after: &str, is_money: bool) -> (usize, &str) {
    let (mut power, mut rest) = match after.split_at_checked(1) {
        Some((_, rest)) if rest.starts_with(char::is_alphabetic) => (0, after),
        Some(("k" | "K", rest)) => (3, rest),
        Some(("M", rest)) => (6, rest),
        Some(("m", rest)) if is_money => (6, rest),
        Some(("B", rest)) => (9, rest),
        _ => (0, after),
    };
    while let Some((name, more)) = SCALES.iter().find(|(name, _)| {
        let start = rest.trim_start().split_at_checked(name.len());
        start.is_some_and(|(word, end)| word.eq_ignore_ascii_case(name) && !end.starts_with("th"))
    }) {
        power += *more;
        rest = rest.trim_start()[name.len()..].trim_start_matches('s');
    }
    (power, rest)
}

/// Rewrites a number such as `1,234.5`, `1.234,5`, `1 234` or `3,5` with a decimal point and no
/// thousands separators.
fn normalise_digits(digits: &str) -> Option<String> {
    let (whole, _) = digits.split_once('.').unwrap_or((digits, ""));
    let in_thousands = !whole.trim_start_matches('-').starts_with("0,")
        && whole.split([',', ' ']).skip(1).all(|group| group.len() == 3);
    if digits.rfind(',') > digits.rfind('.') && (digits.contains('.') || !in_thousands) {
        Some(digits.replace('.', "").replace(',', "."))
    } else {
        in_thousands.then(|| digits.replace([',', ' '], ""))
    }
}

/// Converts a leading number word to digits, so that "Forty-two apples" becomes "42 apples".
fn words_to_digits(text: &str) -> Option<String> {
    let index_of =
        |names: &str, word: &str| names.split(' ').position(|n| n.eq_ignore_ascii_case(word));
    let mut words = text.split([' ', '-']).peekable();
    let first = words.next()?;
    let value = index_of(SMALL_NUMBERS, first).or_else(|| {
        let tens = 20 + 10 * index_of(TENS, first)?;
        let ones =
            words.next_if(|word| index_of(SMALL_NUMBERS, word).is_some_and(|ones| ones < 10));
        Some(tens + ones.and_then(|word| index_of(SMALL_NUMBERS, word)).unwrap_or(0))
    })?;
    let rest: Vec<&str> = words.collect();
    let continues_number = |word: &&str| {
        index_of(SMALL_NUMBERS, word).or(index_of(TENS, word)).is_some()
            || ["of", "quarter", "quarters"].contains(word)
            || word.trim_end_matches('s').ends_with("th") && !word.starts_with("month")
    };
    (!rest.iter().any(continues_number)).then(|| format!("{value} {}", rest.join(" ")))
}
