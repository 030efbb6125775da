use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::StudyListing;
use crate::{SessionId, Spend, string_enum};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Study {
    #[serde(flatten)]
    pub listing: StudyListing,
    /// Why it has halted short of its end.
    pub why: Option<String>,
    pub spend: Spend,
    pub arms: Vec<Arm>,
    /// An eval's.
    pub differences: Vec<ArmComparison>,
    /// From an eval's panel's first round to its last: its majority, and each seat's own answer.
    pub panel_turned: Option<AnswerChanges>,
    pub seats_turned: Option<AnswerChanges>,
    pub items: Vec<StudyItem>,
}

/// An eval counts only the questions that every arm has finished.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Arm {
    pub name: String,
    pub finished: u32,
    pub right: u32,
    pub wrong: u32,
    pub unreadable: u32,
    /// `right` out of `finished`. Absent if nothing is finished or nothing was checked.
    pub rate: Option<Interval>,
    /// Of the trials that are counted.
    pub spend: Spend,
    pub replies: u32,
    pub unreadable_replies: u32,
}

/// An estimate with its 95% confidence interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl std::fmt::Display for Interval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:.0}% ({:.0} to {:.0})",
            self.value * 100.0,
            self.low * 100.0,
            self.high * 100.0
        )
    }
}

/// `arm`'s accuracy less `baseline`'s, on the same questions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArmComparison {
    pub arm: String,
    pub baseline: String,
    pub gain: Interval,
    /// The questions that only one of the two got right.
    pub only_arm: u32,
    pub only_baseline: u32,
    pub p_value: f64,
    pub within_noise: bool,
}

impl std::fmt::Display for ArmComparison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [value, low, high] = [self.gain.value, self.gain.low, self.gain.high]
            .map(|share| (share * 100.0).round() as i32);
        let reading = match (self.within_noise, self.gain.value > 0.0) {
            (true, _) => "This is within the noise".to_owned(),
            (_, better) => {
                format!("The {} did {}", self.arm, if better { "better" } else { "worse" })
            }
        };
        write!(
            f,
            "{} against the {}: {value:+} points ({low:+} to {high:+}). {reading}.",
            self.arm, self.baseline
        )
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Turned)]
pub struct AnswerChanges {
    pub right_to_wrong: u32,
    pub wrong_to_right: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StudyItem {
    pub question: String,
    pub expected: String,
    /// In the order of the arms.
    pub trials: Vec<Trial>,
}

string_enum! {
    Outcome, "an outcome" {
        Right = "right",
        Wrong = "wrong",
        /// No answer could be read out of the replies.
        Unreadable = "unreadable",
        /// A sweep that has no check.
        Unchecked = "unchecked",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    pub session: SessionId,
    pub status: String,
    /// Absent until it is finished.
    pub outcome: Option<Outcome>,
    /// An eval's answer, or the start of a sweep's output.
    pub answer: Option<String>,
    pub check_output: Option<String>,
    pub spend: Spend,
}

impl Study {
    fn is_sweep(&self) -> bool {
        self.listing.kind == super::StudyKind::Sweep
    }

    pub fn rate_name(&self) -> &'static str {
        if self.is_sweep() { "Pass rate" } else { "Accuracy" }
    }

    /// A trial's outcome as people are told it, or its status.
    pub fn word_for(&self, trial: &Trial) -> String {
        match trial.outcome {
            Some(Outcome::Right) if self.is_sweep() => "passed",
            Some(Outcome::Wrong) if self.is_sweep() => "did not pass",
            Some(outcome) => outcome.as_str(),
            None => &trial.status,
        }
        .to_owned()
    }

    /// The headings, and a row for each arm.
    pub fn table(&self) -> Vec<Vec<String>> {
        let (arm, right) = if self.is_sweep() { ("Model", "Passed") } else { ("Arm", "Right") };
        let rate = format!("{} (95% CI)", self.rate_name());
        let row = |arm: &Arm| {
            vec![
                arm.name.clone(),
                arm.rate.map_or_else(|| "-".to_owned(), |rate| rate.to_string()),
                arm.rate.map_or_else(
                    || "-".to_owned(),
                    |_| format!("{} of {}", arm.right, arm.finished),
                ),
                arm.unreadable.to_string(),
                arm.spend.calls.to_string(),
                arm.spend.token_cell(),
                arm.spend.cost_cell(),
                crate::text::duration(arm.spend.millis),
            ]
        };
        let headings = [arm, &rate, right, "Unreadable", "Calls", "Tokens", "Cost", "Time"];
        let mut rows: Vec<_> = [headings.map(str::to_owned).to_vec()]
            .into_iter()
            .chain(self.arms.iter().map(row))
            .collect();
        for row in rows.iter_mut().filter(|_| self.is_sweep()) {
            drop(row.remove(3));
        }
        rows
    }

    /// What an eval found, a sentence at a time.
    pub fn findings(&self) -> Vec<String> {
        let mut findings: Vec<String> =
            self.differences.iter().map(|difference| format!("The {difference}")).collect();
        for (whose, turned) in [
            ("the panel's majority", self.panel_turned),
            ("a seat's own answer", self.seats_turned),
        ] {
            findings.extend(turned.map(|AnswerChanges { right_to_wrong, wrong_to_right }| {
                let [worse, better] = [right_to_wrong, wrong_to_right].map(|times| crate::text::count(times.into(), "time"));
                format!("Arguing turned {whose} from right to wrong {worse}, and from wrong to right {better}.")
            }));
        }
        let (unreadable, all) = self
            .arms
            .iter()
            .fold((0, 0), |sum, arm| (sum.0 + arm.unreadable_replies, sum.1 + arm.replies));
        if unreadable > 0 {
            findings.push(format!(
                "No answer could be read in {unreadable} of {all} replies. Those had no vote."
            ));
        }
        findings
    }
}
