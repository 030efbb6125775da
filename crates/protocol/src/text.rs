//! Shared helpers for formatting and shortening text.

/// The maximum size of a text that is rendered as Markdown. A longer text is shown as plain text.
pub const MAX_MARKDOWN_BYTES: usize = 300_000;

/// Returns the start of `text`, at most `bytes` long and ending on a character boundary.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Shortens `text` to about `bytes` by replacing its middle with a marker.
pub fn abridge(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = clip(text, bytes - bytes / 4);
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 4)..];
    let gap = size((text.len() - head.len() - tail.len()) as u64);
    format!("{head}\n[… {gap} cut …]\n{tail}")
}

/// Collapses `text` to one line of at most `chars` characters.
pub fn headline(text: &str, chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty());
    let mut all = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = all.by_ref().take(chars).collect();
    if all.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Estimates the number of tokens in `text`. One token is counted for four ASCII characters, two
/// characters of another alphabet, or one Chinese, Japanese or Korean character.
pub fn tokens(text: &str) -> u64 {
    let quarters = text.chars().map(|c| [1, 2, 4, 4][c.len_utf8() - 1]);
    quarters.sum::<u64>().div_ceil(4)
}

pub fn size(bytes: u64) -> String {
    let (unit, name) = match bytes {
        0..1_000 => return format!("{bytes} B"),
        1_000..1_000_000 => (1_000, "kB"),
        1_000_000..1_000_000_000 => (1_000_000, "MB"),
        _ => (1_000_000_000, "GB"),
    };
    match bytes % unit * 10 / unit {
        0 => format!("{} {name}", bytes / unit),
        tenths => format!("{}.{tenths} {name}", bytes / unit),
    }
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0..10 => format!("{}.{} s", millis / 1000, millis % 1000 / 100),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Formats a number with its noun, such as `1 turn` or `12,000 turns`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub(crate) fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// Joins items as an English list: `a`, `a and b`, or `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// Formats a timestamp in UTC, as pages and messages do when the reader's time zone is not known.
pub fn moment(at: jiff::Timestamp) -> String {
    // `strftime` would add its whole formatter to the WebAssembly that pages load.
    let time = jiff::tz::Offset::UTC.to_datetime(at);
    format!("{} {:02}:{:02} UTC", time.date(), time.hour(), time.minute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!([size(999), size(100_000), size(2_500_000)], ["999 B", "100 kB", "2.5 MB"]);
        assert_eq!([duration(1_250), duration(61_000)], ["1.2 s", "1 min 1 s"]);
        assert_eq!([count(1, "turn"), count(1_234_567, "turn")], ["1 turn", "1,234,567 turns"]);
        assert_eq!(count(999, "turn"), "999 turns");
    }

    #[test]
    fn cutting_keeps_whole_characters_and_says_so() {
        assert_eq!(clip("añb", 2), "a");
        assert_eq!(abridge(&"é".repeat(50), 9), "ééé\n[… 92 B cut …]\né");
        assert_eq!(headline(" one\n\ttwo\u{1b} three ", 20), "one two three");
        assert_eq!(headline("one two three", 6), "one t…");
    }
}
