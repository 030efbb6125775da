//! Reads what people have answered on a pull request: `/dismiss` commands, and other replies in a
//! finding's thread.

use std::collections::BTreeMap;

use protocol::{
    Finding, FindingReply, ReplyOnPullRequest,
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
fn commands(body: &str) -> Vec<&str> {
    let mut code = CodeBlockTracker::default();
    let lines = body.lines().filter(|line| !code.contains(line));
    let rests = lines.filter_map(|line| line.strip_prefix("/dismiss"));
    rests
        .filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        .map(str::trim)
        .collect()
}

/// Returns the finding that a command names, and its reason. In the thread of a single finding, a
/// leading number is taken for part of the reason, as in `/dismiss 404 is expected here`.
fn target<'a>(command: &'a str, in_thread: &[u32]) -> Option<(u32, &'a str)> {
    let (word, reason) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let number = word.trim_start_matches('#').trim_end_matches([':', ',', '.']).parse().ok();
    match in_thread {
        [only] if number != Some(*only) => Some((*only, command)),
        _ => Some((number?, reason.trim())),
    }
}

struct ReplyReader<'a> {
    api: &'a dyn PullRequestApi,
    posted: &'a [Finding],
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

    /// Reads one comment. `in_thread` are the findings in whose thread it is.
    async fn read(&mut self, comment: &Comment, in_thread: &[u32]) -> Result<()> {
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
            match (access, target(command, in_thread)) {
                (None, _) => self.note(comment, "the token may not look up who has write access"),
                (Some(false), _) => self.note(comment, "they have no write access"),
                (_, None) => self.note(comment, "it needs a finding's number"),
                (_, Some((finding, _))) if !self.posted.iter().any(|it| it.id == finding) => {
                    self.note(comment, &format!("there is no finding {finding}"));
                }
                (_, Some((finding, reason))) => {
                    let dismissal =
                        format!("{} (by {})", headline(reason, MAX_REASON_CHARS), reply.author);
                    let dismissal = Some(dismissal.trim_start().to_owned());
                    self.replies.to_findings.push(ReplyOnPullRequest {
                        finding,
                        reply: reply.clone(),
                        dismissal,
                    });
                    has_dismissed = true;
                }
            }
        }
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
    posted: &[Finding],
    replies: &mut Replies,
) -> Result<()> {
    if posted.is_empty() {
        return Ok(());
    }
    let mut reader = ReplyReader { api, posted, access: BTreeMap::new(), replies };
    for comment in comments {
        if !is_own(comment, account) && !commands(&comment.body).is_empty() {
            reader.read(comment, &[]).await?;
        }
    }
    let threads = api.threads().await?;
    for thread in &threads {
        let own = FindingComment::all_in(std::slice::from_ref(thread), account);
        for (index, comment) in thread.comments.iter().enumerate() {
            // On Gitea, a thread may hold several findings, of which some came after this comment.
            let earlier = own.iter().filter(|it| {
                it.comment.id < comment.id && posted.iter().any(|finding| it.is_about(finding))
            });
            let in_thread: Vec<u32> = earlier.map(|it| it.number).collect();
            let is_recent_reply =
                !in_thread.is_empty() && index + MAX_REPLIES >= thread.comments.len();
            if !is_own(comment, account) && (is_recent_reply || !commands(&comment.body).is_empty())
            {
                reader.read(comment, &in_thread).await?;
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
    fn in_a_findings_thread_a_command_is_about_that_finding() {
        for (command, in_thread, expected) in [
            ("#2: Intended", &[][..], Some((2, "Intended"))),
            ("Intended", &[], None),
            ("Intended", &[7], Some((7, "Intended"))),
            ("7 Intended", &[7], Some((7, "Intended"))),
            ("2 callers check this", &[7], Some((7, "2 callers check this"))),
            ("Intended", &[7, 8], None),
        ] {
            assert_eq!(target(command, in_thread), expected, "{command}");
        }
    }
}
