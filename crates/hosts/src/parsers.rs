//! The code that reads and writes comments, in a form that needs no host. The fuzz targets use it.

use protocol::PostedReview;

pub use crate::text::{code_block, code_span, line, paragraphs};
use crate::{
    api::Comment,
    markers::Summary,
    replies::{CommentPlace, commands, target},
};

/// Returns the hidden first line of a summary that records `state`.
pub fn summary_marker(state: &PostedReview) -> String {
    Summary::marker(state, None)
}

/// Returns the state that a comment by `author` records, when it is read with the token of `account`.
pub fn recorded_state(body: &str, author: &str, account: &str) -> Option<PostedReview> {
    let comment =
        Comment { author: author.to_owned(), body: body.to_owned(), ..Comment::default() };
    Summary::all_in(&[comment], account).pop()?.state
}

/// Returns the number and the reason of each finding that a comment dismisses. The comment is in the
/// thread of the findings `thread` or, without that, in the conversation under `id`.
pub fn dismissals<'a>(
    body: &'a str,
    id: u64,
    thread: Option<&[u32]>,
    posted: &PostedReview,
) -> Vec<(u32, &'a str)> {
    let place = thread.map_or(CommentPlace::Conversation(id), CommentPlace::Thread);
    commands(body).into_iter().filter_map(|command| target(command, place, posted).ok()).collect()
}
