//! The hidden first lines of modelrunner's own comments. They let a job with an empty database
//! carry on from the last one.
//!
//! A marker counts only at the very start of a comment by the token's own account. Anyone can
//! write one elsewhere, and another bot on the same account may quote what they wrote.

use std::io::{Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use protocol::{Finding, FindingStatus, PostedReview, text::clip};

use crate::api::{Comment, Thread};

/// The part of GitHub's limit of 65,536 characters in a comment that the state may take.
const MAX_STATE_BYTES: usize = 36_000;
const MAX_DECODED_BYTES: u64 = 10_000_000;
/// The size to which explanations are first shortened when the state does not fit.
const FIRST_CUT_BYTES: usize = 600;
const NO_CLAIM: &str = "-";
pub(crate) const MARKER_START: &str = "<!-- modelrunner ";

/// Returns the words of the marker that `comment` starts with, if it is our own.
fn marker_words<'a>(comment: &'a Comment, account: &str) -> Option<Vec<&'a str>> {
    let marker = comment.body.lines().next()?.strip_prefix(MARKER_START)?.strip_suffix(" -->")?;
    comment.author.eq_ignore_ascii_case(account).then(|| marker.split(' ').collect())
}

pub(crate) fn is_own(comment: &Comment, account: &str) -> bool {
    marker_words(comment, account).is_some()
}

/// The comment that sums a pull request's reviews up.
pub(crate) struct Summary {
    pub id: u64,
    pub url: String,
    /// The random name of the job that is posting now, if one is.
    pub claim: Option<String>,
    /// The findings and the files that were read, or `None` if the marker is damaged.
    pub state: Option<PostedReview>,
}

impl Summary {
    /// Returns the summaries among `comments`. There is more than one only while jobs are racing.
    pub fn all_in(comments: &[Comment], account: &str) -> Vec<Self> {
        let summary = |comment: &Comment| {
            let ["summary", claim, state] = marker_words(comment, account)?[..] else {
                return None;
            };
            let claim = (claim != NO_CLAIM).then(|| claim.to_owned());
            Some(Self { id: comment.id, url: comment.url.clone(), claim, state: decode(state) })
        };
        comments.iter().filter_map(summary).collect()
    }

    pub fn marker(state: &PostedReview, claim: Option<&str>) -> String {
        format!(
            "{MARKER_START}summary {} {} -->",
            claim.unwrap_or(NO_CLAIM),
            encode_to_fit(state.clone())
        )
    }
}

fn encode(state: &PostedReview) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    let json = serde_json::to_vec(state).unwrap_or_default();
    BASE64_STANDARD
        .encode(encoder.write_all(&json).and_then(|()| encoder.finish()).unwrap_or_default())
}

fn decode(text: &str) -> Option<PostedReview> {
    let compressed = BASE64_STANDARD.decode(text).ok()?;
    let mut json = Vec::new();
    ZlibDecoder::new(&compressed[..]).take(MAX_DECODED_BYTES).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

fn shorten(finding: &mut Finding, max_bytes: usize) {
    let replies = finding.replies.iter_mut().map(|reply| &mut reply.text);
    let texts =
        [&mut finding.why, &mut finding.evidence, &mut finding.fix, &mut finding.severity_reason];
    for text in texts
        .into_iter()
        .chain(&mut finding.also)
        .chain(replies)
        .filter(|text| text.len() > max_bytes)
    {
        *text = format!("{}…", clip(text, max_bytes));
    }
    finding.commands.clear();
    // A proof is of use only whole, so it is kept for as long as the texts are not cut hard.
    if max_bytes < FIRST_CUT_BYTES {
        finding.proof = None;
    }
}

/// Encodes as much of `state` as fits. Explanations are shortened first. If findings must go too,
/// the record of the files that were read goes before them, so that the next review finds them again.
fn encode_to_fit(mut state: PostedReview) -> String {
    let mut max_text_bytes = [FIRST_CUT_BYTES, 200, 60].into_iter();
    loop {
        let encoded = encode(&state);
        if encoded.len() <= MAX_STATE_BYTES {
            return encoded;
        }
        if let Some(max_bytes) = max_text_bytes.next() {
            for finding in &mut state.findings {
                shorten(finding, max_bytes);
            }
        } else if state.files_read.take().is_none() {
            let is_worth_less =
                |it: &Finding| !it.is_open() && it.status != FindingStatus::Dismissed;
            state
                .findings
                .sort_by_key(|it| (is_worth_less(it), std::cmp::Reverse(it.severity), it.id));
            state.findings.truncate(state.findings.len() * 9 / 10);
            state.shown_after.retain(|number, _| state.findings.iter().any(|it| it.id == *number));
        }
    }
}

/// One of modelrunner's inline comments.
pub(crate) struct FindingComment<'a> {
    pub thread: &'a Thread,
    pub comment: &'a Comment,
    pub number: u32,
    pub fingerprint: &'a str,
    /// The status that the comment shows, which is `confirmed` until the finding is closed.
    pub status: FindingStatus,
}

impl<'a> FindingComment<'a> {
    pub fn all_in(threads: &'a [Thread], account: &str) -> Vec<Self> {
        let read = |thread: &'a Thread, comment: &'a Comment| {
            let ["finding", number, fingerprint, status] = marker_words(comment, account)?[..]
            else {
                return None;
            };
            Some(Self {
                thread,
                comment,
                number: number.parse().ok()?,
                fingerprint,
                status: status.parse().ok()?,
            })
        };
        threads
            .iter()
            .flat_map(|thread| {
                thread.comments.iter().filter_map(move |comment| read(thread, comment))
            })
            .collect()
    }

    pub fn is_about(&self, finding: &Finding) -> bool {
        self.number == finding.id && self.fingerprint == fingerprint(finding)
    }

    pub fn marker(finding: &Finding, status: FindingStatus) -> String {
        format!("{MARKER_START}finding {} {} {status} -->", finding.id, fingerprint(finding))
    }
}

/// Returns the finding's fingerprint as one word, whatever an imported session has there.
fn fingerprint(finding: &Finding) -> String {
    finding.fingerprint.chars().filter(char::is_ascii_hexdigit).take(32).collect()
}

#[cfg(test)]
mod tests {
    use protocol::Severity;

    use super::*;

    fn state(findings: u32) -> PostedReview {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |length| {
            std::iter::repeat_with(|| random.alphanumeric()).take(length).collect::<String>()
        };
        let finding = |id| Finding {
            id,
            title: text(60),
            why: text(900),
            severity: Severity::Low,
            ..Finding::default()
        };
        PostedReview { findings: (1..=findings).map(finding).collect(), ..PostedReview::default() }
    }

    fn read(author: &str, body: String) -> Option<PostedReview> {
        let comment = Comment { author: author.to_owned(), body, ..Comment::default() };
        Summary::all_in(&[comment], "bot").pop()?.state
    }

    #[test]
    fn the_state_is_trusted_only_at_the_start_of_our_own_comment() {
        let marker = Summary::marker(&state(2), None);
        assert_eq!(read("bot", format!("{marker}\r\nText")), Some(state(2)));
        assert_eq!(read("author", marker.clone()), None);
        assert_eq!(read("bot", format!("The title is:\n{marker}")), None);
    }

    #[test]
    fn a_large_state_loses_words_before_findings_and_minor_findings_before_severe_ones() {
        assert_eq!(read("bot", Summary::marker(&state(200), None)).unwrap().findings.len(), 200);

        let mut huge = state(1_000);
        huge.findings[999].severity = Severity::High;
        let marker = Summary::marker(&huge, None);
        assert!(marker.len() < MAX_STATE_BYTES + 100);
        assert_eq!(read("bot", marker).unwrap().findings[0].id, 1_000);
    }
}
