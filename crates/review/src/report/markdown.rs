//! Renders a review's report as Markdown for the terminal, files and other agents, and provides the
//! wording that other formats share.

use protocol::{
    Finding, FindingStatus, LocationState,
    prose::{block_quote, code},
    text::{clip, headline, list},
};

use super::{ProofBlock, ReviewResults, is_folded, proof_blocks, proof_summary};

/// Returns a finding's severity as a label, such as `high` or `low, reported as high`.
pub fn severity_label(finding: &Finding) -> String {
    match finding.reported_severity {
        Some(reported) => format!("{}, reported as {reported}", finding.severity),
        None => finding.severity.to_string(),
    }
}

/// Returns the label and the text of each of a finding's details that is not empty.
pub fn details(finding: &Finding) -> Vec<(&'static str, String)> {
    let other_places: Vec<String> =
        finding.places.iter().skip(1).map(ToString::to_string).collect();
    let dismissed = if finding.dismissed_for_repository {
        "Dismissed for the whole repository because"
    } else {
        "Dismissed because"
    };
    let mut all = vec![("Also at", other_places.join(", ")), ("Why", finding.why.clone())];
    for words in &finding.also {
        // Each entry is a merged duplicate's title followed by its explanation. The explanation is
        // dropped if it repeats the finding's own.
        let words = words.strip_suffix(finding.why.as_str()).unwrap_or(words);
        all.push(("Also reported as", words.trim_end().to_owned()));
    }
    all.extend(
        finding.replies.iter().map(|reply| ("Reply", format!("{}: {}", reply.author, reply.text))),
    );
    all.extend([
        ("Evidence", finding.evidence.clone()),
        ("Severity", finding.severity_reason.clone()),
        ("Fix", finding.fix.clone()),
        (dismissed, finding.dismissal.clone().unwrap_or_default()),
    ]);
    all.retain(|(_, text)| !text.is_empty());
    all
}

impl ReviewResults {
    pub fn markdown(&self) -> String {
        let mut parts = vec![self.summary()];
        if let Some(subject) = self.subject() {
            parts.push(subject);
        }

        let mut section = |heading: &str, items: Vec<String>, between: &str| {
            if !items.is_empty() {
                parts.push(format!("## {heading}\n\n{}", items.join(between)));
            }
        };
        let leading = |status, unplaced| {
            let own =
                self.all_findings().filter(|it| it.status == status && it.unplaced == unplaced);
            let own = own.filter(|it| !is_folded(it) && !it.is_proved());
            own.map(|it| self.finding_in_full(it)).collect::<Vec<_>>()
        };
        let proved = self.all_findings().filter(|it| it.is_proved());
        section("Proved", proved.map(|it| self.finding_in_full(it)).collect(), "\n\n");
        section("Confirmed", leading(FindingStatus::Confirmed, false), "\n\n");
        section("Unverified", leading(FindingStatus::Unverified, false), "\n\n");
        let unplaced =
            [FindingStatus::Confirmed, FindingStatus::Unverified].map(|it| leading(it, true));
        section("Not placed: the quoted lines were not found", unplaced.concat(), "\n\n");
        section(
            "Not finished",
            self.unfinished.iter().map(|why| format!("- {why}")).collect(),
            "\n",
        );
        section("Not read", self.unread_markdown(), "\n");
        section(
            "Minor",
            self.all_findings().filter(|it| is_folded(it)).map(finding_in_brief).collect(),
            "\n",
        );
        for (heading, status) in [
            ("Fixed", FindingStatus::Fixed),
            ("Refuted", FindingStatus::Refuted),
            ("Dismissed", FindingStatus::Dismissed),
        ] {
            let own = self.all_findings().filter(|finding| finding.status == status);
            section(heading, own.map(finding_in_brief).collect(), "\n");
        }

        let remarks = self.remarks.iter();
        let remarks =
            remarks.map(|it| format!("{}:\n{}", self.name_of(&it.seat), block_quote(&it.text)));
        section("What the models said", remarks.collect(), "\n\n");
        parts.join("\n\n")
    }

    /// Returns a paragraph that names the reviewed commit and gives the review's notes, or `None`
    /// if there is neither.
    pub fn subject(&self) -> Option<String> {
        let commit = self.commit.as_deref().map(|commit| clip(commit, 12)).map(|commit| {
            if self.uncommitted {
                format!("Reviewed with uncommitted changes, on top of commit {commit}.")
            } else {
                format!("Reviewed at commit {commit}.")
            }
        });
        let sentences: Vec<&str> = commit.iter().chain(&self.notes).map(String::as_str).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// Returns a Markdown list item for each file that was not read.
    pub fn unread_markdown(&self) -> Vec<String> {
        let item = |it: &protocol::UnreviewedFile| {
            format!("- {}: {}", code(&it.file), Self::unread_reason(it))
        };
        self.unread.iter().map(item).collect()
    }

    pub fn unread_reason(unread: &protocol::UnreviewedFile) -> String {
        let gate = if unread.blocks { " It may be source code, so no gate is passed." } else { "" };
        format!("{}{gate}", unread.reason)
    }

    /// Describes where a finding came from, such as
    /// `new · found by gpt and qwen · checked by llama`.
    pub fn provenance(&self, finding: &Finding) -> String {
        let mut parts = Vec::new();
        if !finding.new {
            let age = if finding.is_open() { "still open" } else { "from an earlier review" };
            parts.push(age.to_owned());
        } else if self.all_findings().any(|other| !other.new) {
            parts.push("new".to_owned());
        }
        if finding.found_by_code {
            parts.push("found by a program".to_owned());
        } else if finding.new {
            let finders: Vec<String> =
                finding.found_by.iter().map(|seat| self.name_of(seat)).collect();
            parts.push(format!("found by {}", list(&finders)));
        }
        let is_checked =
            finding.status != FindingStatus::Unverified && finding.checked_against == self.digest;
        if let Some(checker) = finding.checker.as_ref().filter(|_| is_checked) {
            parts.push(format!("checked by {}", self.name_of(checker)));
        }
        if finding.status == FindingStatus::Confirmed
            && !finding.found_by_code
            && !finding.is_proved()
        {
            let basis =
                if finding.commands.is_empty() { "only read" } else { "on its checker's word" };
            parts.push(format!("{basis}, not proved"));
        }
        if finding.pre_existing {
            parts.push("there before this change".to_owned());
        }
        if finding.places.iter().any(|place| place.state == LocationState::Unknown) {
            parts.push("this review cannot see its lines".to_owned());
        }
        parts.join(" · ")
    }

    fn finding_in_full(&self, finding: &Finding) -> String {
        let number = if finding.id == 0 { String::new() } else { format!("{}. ", finding.id) };
        let mut parts = vec![
            format!("### {number}{} ({})", finding.title, severity_label(finding)),
            format!("{} · {}", code(&finding.place()), self.provenance(finding)),
            code(&format!("{}\n", finding.quote)),
        ];
        for (label, text) in details(finding) {
            // Multi-line text is quoted, so that a model's headings and code fences cannot be
            // mistaken for the report's own.
            parts.push(if text.contains('\n') {
                format!("**{label}:**\n{}", block_quote(&text))
            } else {
                format!("**{label}:** {text}")
            });
        }
        if let Some(proof) = &finding.proof {
            parts.push(format!("**Proof:** {}", proof_summary(proof)));
            for ProofBlock { label, text, .. } in proof_blocks(proof) {
                parts.push(format!("{}:\n{}", headline(&label, 300), code(&format!("{text}\n"))));
            }
        } else if !finding.commands.is_empty() {
            let commands = code(&format!("{}\n", finding.commands.join("\n")));
            parts.push(format!("**The checker ran:**\n{commands}"));
        }
        parts.join("\n\n")
    }
}

fn finding_in_brief(finding: &Finding) -> String {
    let mut facts = vec![severity_label(finding)];
    if finding.status == FindingStatus::Unverified {
        facts.push(finding.status.to_string());
    }
    if finding.pre_existing {
        facts.push("there before this change".to_owned());
    }
    if finding.dismissed_for_repository {
        facts.push("for the whole repository".to_owned());
    }
    let reason = match &finding.dismissal {
        Some(why) => why,
        None if !finding.is_open() => &finding.evidence,
        None if !finding.severity_reason.is_empty() => &finding.severity_reason,
        None => &finding.why,
    };
    let mut places = vec![code(&finding.place())];
    places.extend(finding.places.iter().skip(1).map(|place| code(&place.to_string())));
    let number = if finding.id == 0 { String::new() } else { format!("Finding {}, ", finding.id) };
    let mut line = format!(
        "- {number}{}: {} ({}). {}",
        places.join(", "),
        finding.title,
        facts.join("; "),
        headline(reason, 300)
    );
    for words in &finding.also {
        line += &format!(" Also reported as: {}", headline(words, 220));
    }
    line.trim_end().to_owned()
}
