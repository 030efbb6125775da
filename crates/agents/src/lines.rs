//! Reads JSON that arrives one line at a time, from a pipe or over HTTP.

use std::{borrow::Cow, io};

use futures::StreamExt;
use serde_json::Value;
use tokio::io::AsyncRead;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

/// The result of reading one line.
pub(crate) enum LineReadResult {
    Text(String),
    TooLong,
    /// The stream is over, with the error that ended it if there was one.
    End(Option<io::Error>),
}

/// Reads lines of a limited length.
pub(crate) struct LineReader<R>(FramedRead<R, AnyDelimiterCodec>);

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(input: R, max_bytes: usize) -> Self {
        Self(FramedRead::new(
            input,
            AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), max_bytes),
        ))
    }

    pub async fn next(&mut self) -> LineReadResult {
        match self.0.next().await {
            Some(Ok(bytes)) => LineReadResult::Text(String::from_utf8_lossy(&bytes).into_owned()),
            Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => LineReadResult::TooLong,
            Some(Err(AnyDelimiterCodecError::Io(error))) => LineReadResult::End(Some(error)),
            None => LineReadResult::End(None),
        }
    }
}

/// Parses a line as JSON. Returns `None` for any other line, such as a warning.
pub(crate) fn parse(line: &str) -> Option<Value> {
    serde_json::from_str(line)
        .or_else(|_| serde_json::from_str(&replace_lone_surrogates(line)))
        .ok()
}

/// Replaces each escaped lone surrogate with U+FFFD. JavaScript can write half of a surrogate pair,
/// which a Rust string cannot hold.
fn replace_lone_surrogates(line: &str) -> Cow<'_, str> {
    let unit = |index: usize| {
        let hex = line.get(index..index + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(hex, 16).ok()
    };
    let mut repaired = Cow::Borrowed(line);
    let mut index = 0;
    while let Some(&byte) = line.as_bytes().get(index) {
        index += match (byte, unit(index), unit(index + 6)) {
            (b'\\', Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
            (b'\\', Some(0xD800..0xE000), _) => {
                repaired.to_mut().replace_range(index..index + 6, "\\ufffd");
                6
            }
            (b'\\', ..) => 2,
            _ => 1,
        };
    }
    repaired
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::parse;

    #[test]
    fn half_a_surrogate_pair_costs_one_character() {
        assert_eq!(
            parse(r#""a\ud83d b\ud83d\ude00 \\ud83d\udc00""#).unwrap(),
            "a\u{fffd} b😀 \\ud83d\u{fffd}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_utf16_reads_as_its_lossy_text(units in prop::collection::vec(prop_oneof![0..0x80u16, 0xD7FFu16..0xE001], 0..12)) {
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            prop_assert_eq!(parse(&format!("\"{escaped}\"")).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
