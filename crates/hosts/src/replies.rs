//! Reads what people have answered on a pull request: `/dismiss` commands, and other replies in a
//! finding's thread.

use std::collections::BTreeMap;

use protocol::{
    FindingReply, PostedReview, ReplyOnPullRequest,
    prose::CodeBlockTracker,
    text::{abridge, headline},
};
use sha2::{Digest, Sha256};

use crate::{
    api::{Comment, PullRequestApi},
    error::Result,
    markers::{FindingComment, is_own},
};

const MAX_REPLY_BYTES: usize = 2_000;
const MAX_REASON_CHARS: usize = 500;
/// The number of the newest replies in a thread that are read, apart from commands.
const MAX_REPLIES: usize = 10;

#[derive(Default)]
pub(crate) struct Replies {
    pub to_findings: Vec<ReplyOnPullRequest>,
    /// Sentences about the commands that were not carried out.
    pub notes: Vec<String>,
}

/// Returns what follows each `/dismiss` that starts a line. One in a quotation or in code is no command.
pub(crate) fn commands(body: &str) -> Vec<&str> {
    let mut code = CodeBlockTracker::default();
    let lines = body.lines().filter(|line| !code.contains(line));
    let rests = lines.filter_map(|line| line.strip_prefix("/dismiss"));
    rests
        .filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        .map(str::trim)
        .collect()
}

/// Where a comment is.
#[derive(Clone, Copy)]
pub(crate) enum CommentPlace<'a> {
    /// It is on no line, and has this id.
    Conversation(u64),
    /// It is in the thread of these findings. On Gitea, findings on one line share a thread.
    Thread(&'a [u32]),
}

/// Returns the finding that a command names and its reason, or why the command is ignored.
pub(crate) fn target<'a>(
    command: &'a str,
    place: CommentPlace,
    posted: &PostedReview,
) -> std::result::Result<(u32, &'a str), String> {
    let (word, reason) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let number: Option<u32> =
        word.trim_start_matches('#').trim_end_matches([':', ',', '.']).parse().ok();
    let existed_at = |number: u32, comment: u64| {
        posted.shown_after.get(&number).is_some_and(|last| *last < comment)
    };
    match (place, number) {
        (CommentPlace::Conversation(id), Some(number)) if existed_at(number, id) => {
            Ok((number, reason.trim()))
        }
        (CommentPlace::Conversation(_), Some(number)) => {
            Err(format!("there was no finding {number} when it was written"))
        }
        (CommentPlace::Thread(own), Some(number)) if own.contains(&number) => {
            Ok((number, reason.trim()))
        }
        (CommentPlace::Thread(_), Some(number)) if existed_at(number, u64::MAX) => {
            Err(format!("it is not in the thread of finding {number}"))
        }
        // Any other number is part of the reason, as in `/dismiss 404 is expected here`.
        (CommentPlace::Thread([only]), _) => Ok((*only, command)),
        _ => Err("it needs a finding's number".to_owned()),
    }
}

struct ReplyReader<'a> {
    api: &'a dyn PullRequestApi,
    posted: &'a PostedReview,
    /// Whether each writer has write access, or `None` if the token may not ask.
    access: BTreeMap<String, Option<bool>>,
    replies: &'a mut Replies,
}

impl ReplyReader<'_> {
    async fn has_write_access(&mut self, comment: &Comment) -> Result<Option<bool>> {
        if let Some(known) = self.access.get(&comment.author) {
            return Ok(*known);
        }
        let access = match self.api.has_write_access(comment).await {
            Err(error) if error.is_permanent() => None,
            found => Some(found?),
        };
        self.access.insert(comment.author.clone(), access);
        Ok(access)
    }

    fn note(&mut self, comment: &Comment, problem: &str) {
        let note = format!(
            "A /dismiss by {} is ignored, because {problem}.",
            headline(&comment.author, 60)
        );
        if !self.replies.notes.contains(&note) {
            self.replies.notes.push(note);
        }
    }

    async fn read(&mut self, comment: &Comment, place: CommentPlace<'_>) -> Result<()> {
        let access = self.has_write_access(comment).await?;
        let reply = FindingReply {
            digest: format!("{:x}", Sha256::digest(format!("{} {}", comment.id, comment.body)))
                [..16]
                .to_owned(),
            author: headline(&comment.author, 60),
            text: abridge(comment.body.trim(), MAX_REPLY_BYTES),
            has_write_access: access == Some(true),
        };
        let mut has_dismissed = false;
        for command in commands(&comment.body) {
            match (access, target(command, place, self.posted)) {
                (None, _) => self.note(comment, "the token may not look up who has write access"),
                (Some(false), _) => self.note(comment, "they have no write access"),
                (_, Err(problem)) => self.note(comment, &problem),
                (_, Ok((finding, reason))) => {
                    let dismissal =
                        format!("{} (by {})", headline(reason, MAX_REASON_CHARS), reply.author);
                    let dismissal = Some(dismissal.trim_start().to_owned());
                    self.replies.to_findings.push(ReplyOnPullRequest {
                        finding,
                        // An earlier run may have refused the command, and kept it as a plain reply.
                        reply: FindingReply {
                            digest: format!("{}!", reply.digest),
                            ..reply.clone()
                        },
                        dismissal,
                    });
                    has_dismissed = true;
                }
            }
        }
        let CommentPlace::Thread(in_thread) = place else { return Ok(()) };
        for finding in in_thread.iter().filter(|_| !has_dismissed) {
            self.replies.to_findings.push(ReplyOnPullRequest {
                finding: *finding,
                reply: reply.clone(),
                dismissal: None,
            });
        }
        Ok(())
    }
}

/// Adds to `replies` what people have answered to the `posted` findings.
pub(crate) async fn read_replies(
    api: &dyn PullRequestApi,
    account: &str,
    comments: &[Comment],
    posted: &PostedReview,
    replies: &mut Replies,
) -> Result<()> {
    if posted.findings.is_empty() {
        return Ok(());
    }
    let mut reader = ReplyReader { api, posted, access: BTreeMap::new(), replies };
    for comment in comments {
        if !is_own(comment, account) && !commands(&comment.body).is_empty() {
            reader.read(comment, CommentPlace::Conversation(comment.id)).await?;
        }
    }
    let threads = api.threads().await?;
    for thread in &threads {
        let own = FindingComment::all_in(std::slice::from_ref(thread), account);
        for (index, comment) in thread.comments.iter().enumerate() {
            let earlier = own.iter().filter(|it| {
                it.comment.id < comment.id
                    && posted.findings.iter().any(|finding| it.is_about(finding))
            });
            let in_thread: Vec<u32> = earlier.map(|it| it.number).collect();
            let is_recent_reply =
                !in_thread.is_empty() && index + MAX_REPLIES >= thread.comments.len();
            if !is_own(comment, account) && (is_recent_reply || !commands(&comment.body).is_empty())
            {
                reader.read(comment, CommentPlace::Thread(&in_thread)).await?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_its_own_is_a_command() {
        let body = "Thanks.\r\n/dismiss 1 Intended\r\n> /dismiss 2 quoted\n```\n/dismiss 3 code\n```\nTry /dismiss 4\n/dismissed 5\n/dismiss";
        assert_eq!(commands(body), ["1 Intended", ""]);
    }

    #[test]
    fn a_command_dismisses_only_the_finding_that_it_must_have_meant() {
        use CommentPlace::{Conversation, Thread};

        let posted = PostedReview {
            shown_after: [(2, 100), (7, 100), (8, 100)].into(),
            ..PostedReview::default()
        };
        for (command, place, expected) in [
            ("#2: Intended", Conversation(101), Some((2, "Intended"))),
            ("2 Intended", Conversation(100), None),
            ("3 Intended", Conversation(101), None),
            ("Intended", Conversation(101), None),
            ("Intended", Thread(&[7]), Some((7, "Intended"))),
            ("7 Intended", Thread(&[7]), Some((7, "Intended"))),
            ("404 is expected", Thread(&[7]), Some((7, "404 is expected"))),
            ("2 callers check this", Thread(&[7]), None),
            ("Intended", Thread(&[7, 8]), None),
        ] {
            assert_eq!(target(command, place, &posted).ok(), expected, "{command}");
        }
    }
}
