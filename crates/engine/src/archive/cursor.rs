//! The cursor that marks where the next page of the archive starts.

use std::{fmt, str::FromStr};

use protocol::InvalidInput;
use store::{ListPosition, SearchPageCursor};

pub(super) enum ArchivePageCursor {
    /// A position in search results, which are ordered best match first.
    Ranked(SearchPageCursor),
    /// A position in a list of sessions, which is ordered newest first.
    Newest { before: ListPosition },
}

impl FromStr for ArchivePageCursor {
    type Err = InvalidInput;

    fn from_str(text: &str) -> Result<Self, InvalidInput> {
        let read = || match text.split_once('_') {
            None => search_position(text).map(Self::Ranked),
            Some((millis, position)) => {
                let millis = millis.parse().ok().filter(|millis| (0..1 << 46).contains(millis))?;
                Some(Self::Newest {
                    before: ListPosition { millis, position: position.parse().ok()? },
                })
            }
        };
        read().ok_or_else(|| InvalidInput::new("cursor", "This is not a cursor that a page gave."))
    }
}

/// Parses the cursor of a search.
fn search_position(text: &str) -> Option<SearchPageCursor> {
    let number = |part: &str| part.parse().ok().filter(|number| (0..1 << 48).contains(number));
    let numbers: Vec<i64> = text.split('.').map(number).collect::<Option<_>>()?;
    let (top, from, until) = match numbers[1..] {
        [top, headings, turns] => (top, [headings, turns], None),
        [top, headings, turns, a, b] => (top, [headings, turns], Some([a, b])),
        _ => return None,
    };
    Some(SearchPageCursor { top, from, until, skip: u16::try_from(numbers[0]).ok()?.into() })
}

impl fmt::Display for ArchivePageCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ranked(SearchPageCursor { top, from: [headings, turns], until, skip }) => {
                write!(f, "{skip}.{top}.{headings}.{turns}")?;
                until.map_or(Ok(()), |[headings, turns]| write!(f, ".{headings}.{turns}"))
            }
            Self::Newest { before } => write!(f, "{}_{}", before.millis, before.position),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_is_written_as_it_was_read() {
        for text in ["1767225600000_42", "20.900.10.5", "0.900.10.5.3.1"] {
            assert_eq!(text.parse::<ArchivePageCursor>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_cursor_that_no_page_gives_is_refused() {
        for text in
            ["", "20", "1.2", "-1_4", "1_x", "99999999999999999_1", "70000.1.1.1", "1.2.3.4.5"]
        {
            assert!(text.parse::<ArchivePageCursor>().is_err(), "{text}");
        }
    }
}
