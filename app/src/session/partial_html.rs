//! The HTML of a reply that is still streaming, and the patches that keep it current.

use serde::{Deserialize, Serialize};

use super::html::SanitisedHtml;

/// A prefix of a partial reply, rendered as HTML.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PartialReplyHtml {
    /// The number of times that the reply's text had been cleared and started again when it was
    /// rendered. The HTML is stale if the reply's own count now differs.
    pub restarts: u32,
    /// The number of bytes of the reply's text that the HTML shows.
    pub rendered_bytes: usize,
    /// Whether the page may show further plain words of the streaming reply by appending them to
    /// the last text node of `html`.
    pub can_append_words: bool,
    pub html: SanitisedHtml,
}

impl PartialReplyHtml {
    pub fn apply(&mut self, PartialReplyPatch { kept, next, .. }: PartialReplyPatch) {
        *self = Self { html: self.html.spliced(kept, &next.html), ..next };
    }
}

/// An update to an attempt's [`PartialReplyHtml`]. The new HTML is the first `kept` bytes of the
/// previous HTML, followed by `next.html`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PartialReplyPatch {
    pub attempt: i64,
    pub kept: usize,
    pub next: PartialReplyHtml,
}

/// Whether `c` can change how a text is formatted.
pub(super) fn is_markup(c: char) -> bool {
    matches!(
        c,
        '\n' | '*'
            | '_'
            | '`'
            | '['
            | ']'
            | '('
            | ')'
            | '|'
            | '$'
            | '#'
            | '~'
            | '<'
            | '>'
            | '&'
            | '\\'
            | '/'
            | '@'
    )
}
