//! Writes the comments that people read on a pull request.

use std::cmp::Reverse;

use protocol::{
    CodeHostKind, Finding, FindingStatus, PostedReview, Severity,
    text::{abridge, clip, count, list},
};
use review::{ProofBlock, ReviewResults, is_minor};

use crate::{
    PullRequestAddress,
    anchor::Anchor,
    markers::FindingComment,
    text::{code_block, code_span, line, paragraphs},
};

const MAX_TITLE_CHARS: usize = 200;
const MAX_TEXT_BYTES: usize = 1_200;
const MAX_BRIEF_CHARS: usize = 300;
/// The sizes of a whole proof in an inline comment, and in the summary.
const MAX_INLINE_PROOF_BYTES: usize = 16_000;
const MAX_SUMMARY_PROOF_BYTES: usize = 5_000;
/// The part of GitHub's limit of 65,536 characters in a comment that the summary's lists may take.
const MAX_SUMMARY_BYTES: usize = 24_000;

/// Writes the comments of one review.
pub(crate) struct CommentWriter<'a> {
    pub address: &'a PullRequestAddress,
    pub review: &'a ReviewResults,
    /// The commit that was reviewed.
    pub commit: &'a str,
    /// The commit that the pull request is at now.
    pub head: &'a str,
}

fn severity_word(finding: &Finding) -> &'static str {
    match finding.severity {
        Severity::High => "High",
        Severity::Medium => "Medium",
        Severity::Low => "Low",
    }
}

fn fold(label: &str, contents: &str) -> String {
    format!("<details><summary>{label}</summary>\n\n{contents}\n\n</details>")
}

/// Returns a comment as a page shows it before it is posted: unfolded, and without its marker.
pub(crate) fn without_html(comment: &str) -> String {
    let plain = |line: &str| {
        let label = line
            .strip_prefix("<details><summary>")
            .and_then(|rest| rest.strip_suffix("</summary>"));
        let small = line.strip_prefix("<sub>").and_then(|rest| rest.strip_suffix("</sub>"));
        label.map_or_else(|| small.unwrap_or(line).to_owned(), |label| format!("**{label}**"))
    };
    let lines = comment.lines().filter(|line| *line != "</details>" && !line.starts_with("<!-- "));
    lines.map(plain).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// Returns what goes wrong, the fix and the evidence.
fn explanation(finding: &Finding) -> String {
    let mut parts = vec![paragraphs(&finding.why, MAX_TEXT_BYTES)];
    let fix = paragraphs(&finding.fix, MAX_TEXT_BYTES);
    if !fix.is_empty() {
        parts.push(format!("**Fix:**{}{fix}", if fix.starts_with('>') { "\n\n" } else { " " }));
    }
    if finding.places.len() > 1 {
        let places: Vec<String> =
            finding.places.iter().take(10).map(|place| code_span(&place.to_string())).collect();
        parts.push(format!("It is at {}.", list(&places)));
    }
    if !finding.evidence.is_empty() {
        parts.push(fold("Evidence", &paragraphs(&finding.evidence, MAX_TEXT_BYTES)));
    }
    parts.join("\n\n")
}

/// Returns what the finding's proof shows, with its texts folded and shortened to about `max_bytes`.
fn proof_of(finding: &Finding, max_bytes: usize) -> Option<String> {
    let proof = finding.proof.as_ref().filter(|_| finding.is_proved())?;
    let blocks = review::proof_blocks(proof);
    let total: usize = blocks.iter().map(|block| block.text.len()).sum();
    let share = if total > max_bytes { max_bytes / blocks.len() } else { max_bytes };
    let block = |ProofBlock { label, text, .. }: &ProofBlock| {
        format!("{}:\n\n{}", line(label, MAX_TITLE_CHARS), code_block(&abridge(text, share)))
    };
    let texts = blocks.iter().map(block).collect::<Vec<_>>().join("\n\n");
    let summary = line(&review::proof_summary(proof), usize::MAX);
    Some(format!("**Proved.** {summary}\n\n{}", fold("The test, its output and the patch", &texts)))
}

impl CommentWriter<'_> {
    /// Returns the block that the host offers to commit. Gitea has no such block.
    fn suggestion(&self, anchor: &Anchor) -> Option<String> {
        let edit = anchor.suggestion.as_ref().filter(|_| self.head == self.commit)?;
        let range = match self.address.host.kind {
            CodeHostKind::GitHub => String::new(),
            CodeHostKind::GitLab => format!(":-{}+0", edit.end_line() - edit.line),
            CodeHostKind::Gitea => return None,
        };
        Some(format!("```suggestion{range}\n{}```", edit.new))
    }

    fn short_commit(&self) -> String {
        code_span(clip(self.commit, 7))
    }

    fn place_link(&self, finding: &Finding) -> String {
        let place = finding.first_place();
        let label = code_span(&finding.place());
        if finding.unplaced || !finding.is_open() {
            return label;
        }
        format!(
            "[{label}]({})",
            self.address.line_url(self.commit, &place.file, place.new_line.unwrap_or(place.line))
        )
    }

    pub fn inline(&self, finding: &Finding, anchor: &Anchor) -> String {
        let checked = if finding.found_by_code {
            "found by a program"
        } else if finding.is_proved() {
            "found by one AI model and proved with another's test"
        } else {
            "found by one AI model and checked by another, but not proved by a test"
        };
        let mut parts = vec![
            format!("**{}: {}**", severity_word(finding), line(&finding.title, MAX_TITLE_CHARS)),
            explanation(finding),
        ];
        parts.extend(self.suggestion(anchor));
        parts.extend(proof_of(finding, MAX_INLINE_PROOF_BYTES));
        if self.head != self.commit {
            parts.push(format!(
                "This is about {} as it was in {}.",
                self.place_link(finding),
                self.short_commit()
            ));
        }
        parts.push(format!("<sub>Finding {}, {checked}. If it is wrong, reply with why, or with `/dismiss REASON`.</sub>", finding.id));
        format!(
            "{}\n{}",
            FindingComment::marker(finding, FindingStatus::Confirmed),
            parts.join("\n\n")
        )
    }

    /// Returns the comment with a first line that says what has become of its finding, or `None` if
    /// it already shows that.
    pub fn with_status(&self, posted: &FindingComment, finding: &Finding) -> Option<String> {
        let status = if finding.is_open() { FindingStatus::Confirmed } else { finding.status };
        if status == posted.status {
            return None;
        }
        let banner = match status {
            FindingStatus::Confirmed | FindingStatus::Unverified => String::new(),
            FindingStatus::Fixed => format!("✅ **Fixed** as of {}.\n\n", self.short_commit()),
            FindingStatus::Refuted => {
                format!("↩️ **Withdrawn.** {}\n\n", line(&finding.evidence, 2 * MAX_BRIEF_CHARS))
            }
            FindingStatus::Dismissed => {
                format!(
                    "🔕 **Dismissed.** {}\n\n",
                    line(finding.dismissal.as_deref().unwrap_or_default(), MAX_BRIEF_CHARS)
                )
            }
        };
        let lines_to_replace = if posted.status == FindingStatus::Confirmed { 1 } else { 3 };
        let original: Vec<&str> = posted.comment.body.lines().skip(lines_to_replace).collect();
        Some(format!(
            "{}\n{banner}{}",
            FindingComment::marker(finding, status),
            original.join("\n")
        ))
    }

    pub fn opening(&self, comments: usize) -> String {
        format!(
            "modelrunner has {} to fix in {}.",
            count(comments as u64, "new finding"),
            self.short_commit()
        )
    }

    /// Returns the summary of all the findings in `state`. `posted` are the inline comments, and
    /// `pending` are the findings that are about to get one.
    pub fn summary(
        &self,
        state: &PostedReview,
        posted: &[FindingComment],
        pending: &[u32],
    ) -> String {
        let mut findings: Vec<&Finding> = state.findings.iter().collect();
        findings.sort_by_key(|it| (it.status, !it.is_proved(), Reverse(it.severity), it.id));
        let comment_on = |finding: &Finding| posted.iter().find(|it| it.is_about(finding));
        // A finding that was refuted before it was ever shown is of no interest to the author.
        findings.retain(|it| it.status != FindingStatus::Refuted || comment_on(it).is_some());
        let title = |finding: &Finding| {
            let title = line(&finding.title, MAX_TITLE_CHARS);
            let url = comment_on(finding)
                .map(|it| &it.comment.url)
                .filter(|url| protocol::is_web_address(url));
            url.map_or_else(|| title.clone(), |url| format!("[{title}](<{url}>)"))
        };
        let item = |finding: &&Finding| {
            format!(
                "- **{}:** {} · {} · finding {}{}",
                severity_word(finding),
                title(finding),
                self.place_link(finding),
                finding.id,
                if finding.is_proved() { " · proved" } else { "" }
            )
        };
        let with_reason = |finding: &&Finding| {
            let reason = match finding.status {
                FindingStatus::Dismissed => finding.dismissal.as_deref().unwrap_or_default(),
                FindingStatus::Refuted | FindingStatus::Fixed => &finding.evidence,
                FindingStatus::Confirmed | FindingStatus::Unverified => &finding.why,
            };
            format!("{}\n  {}", item(finding), line(reason, MAX_BRIEF_CHARS))
        };
        let in_full = |finding: &&Finding| {
            let heading = format!(
                "**{}: {}** · {} · finding {}",
                severity_word(finding),
                title(finding),
                self.place_link(finding),
                finding.id
            );
            let proof =
                proof_of(finding, MAX_SUMMARY_PROOF_BYTES).map(|proof| format!("\n{proof}\n"));
            format!("{heading}\n\n{}\n{}", explanation(finding), proof.unwrap_or_default())
        };
        let having = |status, minor| {
            findings.iter().filter(move |it| it.status == status && is_minor(it) == minor)
        };
        let to_fix = having(FindingStatus::Confirmed, false);
        let has_comment =
            |finding: &Finding| comment_on(finding).is_some() || pending.contains(&finding.id);
        let unread = self.review.unread.iter().map(|it| {
            format!(
                "- {}: {}",
                code_span(&it.file),
                line(&ReviewResults::unread_reason(it), MAX_BRIEF_CHARS)
            )
        });

        let mut summary = SummaryText { parts: self.heading(&findings), left_out: 0 };
        summary.section(
            "Not finished",
            false,
            self.review.unfinished.iter().map(|why| format!("- {}", line(why, MAX_BRIEF_CHARS))),
        );
        summary.section(
            "Commented on their lines",
            false,
            to_fix.clone().filter(|it| has_comment(it)).map(item),
        );
        summary.section(
            "With no comment in the diff",
            false,
            to_fix.filter(|it| !has_comment(it)).map(in_full),
        );
        summary.section(
            "Neither confirmed nor refuted",
            false,
            having(FindingStatus::Unverified, false).map(with_reason),
        );
        summary.section("Not read", !self.review.unread.iter().any(|it| it.blocks), unread);
        summary.section("Minor", true, findings.iter().filter(|it| is_minor(it)).map(with_reason));
        for (label, status) in [
            ("Fixed", FindingStatus::Fixed),
            ("Withdrawn", FindingStatus::Refuted),
            ("Dismissed", FindingStatus::Dismissed),
        ] {
            summary.section(label, true, having(status, false).map(with_reason));
        }
        summary.section(
            "Notes",
            true,
            self.review.notes.iter().map(|note| format!("- {}", line(note, MAX_BRIEF_CHARS))),
        );
        summary.finish(self.footer())
    }

    fn heading(&self, findings: &[&Finding]) -> Vec<String> {
        let important = || findings.iter().filter(|it| it.is_open() && !is_minor(it));
        let has_gaps =
            !self.review.unfinished.is_empty() || self.review.unread.iter().any(|it| it.blocks);
        let outcome = match important().filter(|it| it.status == FindingStatus::Confirmed).count() {
            0 if has_gaps => "the review is incomplete".to_owned(),
            0 if important().next().is_some() => {
                "nothing confirmed, and something to look at".to_owned()
            }
            0 => "nothing to fix".to_owned(),
            number => format!("{} to fix", count(number as u64, "finding")),
        };
        let mut reviewed = format!(
            "Reviewed {} at {}.",
            count(self.review.files_read as u64, "file"),
            self.short_commit()
        );
        if self.head != self.commit {
            reviewed += &format!(
                " **The branch has moved since**, to {}, and that has not been reviewed.",
                code_span(clip(self.head, 7))
            );
        }
        vec![format!("### modelrunner: {outcome}"), reviewed]
    }

    fn footer(&self) -> String {
        let names: Vec<String> = self.review.names.values().map(|name| code_span(name)).collect();
        format!(
            "<sub>By the AI models {}, which can be wrong. With write access, comment `/dismiss NUMBER REASON` to dismiss a finding at the next run.</sub>",
            list(&names)
        )
    }
}

/// A summary that is being written, within its size limit.
struct SummaryText {
    parts: Vec<String>,
    /// The number of items that did not fit.
    left_out: usize,
}

impl SummaryText {
    fn section(&mut self, label: &str, is_folded: bool, items: impl Iterator<Item = String>) {
        let mut bytes: usize = self.parts.iter().map(String::len).sum();
        let mut kept = Vec::new();
        for item in items {
            if bytes + item.len() > MAX_SUMMARY_BYTES {
                self.left_out += 1;
            } else {
                bytes += item.len() + 1;
                kept.push(item);
            }
        }
        if kept.is_empty() {
            return;
        }
        let items = kept.join("\n");
        self.parts.push(if is_folded {
            fold(&format!("{label} ({})", kept.len()), &items)
        } else {
            format!("#### {label}\n\n{}", items.trim_end())
        });
    }

    fn finish(mut self, footer: String) -> String {
        if self.left_out > 0 {
            self.parts.push(format!(
                "**{} did not fit here.** The review's own report has them.",
                count(self.left_out as u64, "more item")
            ));
        }
        self.parts.push(footer);
        self.parts.join("\n\n")
    }
}
