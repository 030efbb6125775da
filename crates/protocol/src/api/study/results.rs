use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::StudyProgressSummary;
use crate::{SessionId, Spend, string_enum};

/// A sweep or an eval, with its results so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Study {
    #[serde(flatten)]
    pub listing: StudyProgressSummary,
    /// The reason why the study halted before finishing, if it did.
    pub why: Option<String>,
    pub spend: Spend,
    pub arms: Vec<StudyArmResults>,
    /// The comparisons between an eval's arms. A sweep has none.
    pub differences: Vec<ArmComparison>,
    /// How often the majority answer of an eval's panel changed between the first round and the
    /// last. `seats_turned` counts the same for each seat's own answer.
    pub panel_turned: Option<AnswerFlipCounts>,
    pub seats_turned: Option<AnswerFlipCounts>,
    pub items: Vec<StudyQuestionWithTrials>,
}

/// The results of one arm of a study: a runner in a sweep, or a way of answering in an eval. An
/// eval counts only the questions that every arm has finished.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StudyArmResults {
    pub name: String,
    pub finished: u32,
    pub right: u32,
    pub wrong: u32,
    pub unreadable: u32,
    /// The ratio of `right` to `finished`. Absent if no trial has finished or none was checked.
    pub rate: Option<ConfidenceInterval>,
    /// The total spend of the trials that are counted.
    pub spend: Spend,
    pub replies: u32,
    pub unreadable_replies: u32,
}

/// An estimate with its 95% confidence interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfidenceInterval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl std::fmt::Display for ConfidenceInterval {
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

/// The accuracy of `arm` minus the accuracy of `baseline`, on the same questions. Each is one of
/// the ways of answering that an eval compares.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArmComparison {
    pub arm: String,
    pub baseline: String,
    pub gain: ConfidenceInterval,
    /// The number of questions that only `arm` got right. `only_baseline` counts the reverse.
    pub only_arm: u32,
    pub only_baseline: u32,
    pub p_value: f64,
    pub within_noise: bool,
}

impl std::fmt::Display for ArmComparison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [value, low, high] = [self.gain.value, self.gain.low, self.gain.high]
            .map(|share| (share * 100.0).round() as i32);
        let reading = if self.within_noise {
            "This is within the noise".to_owned()
        } else {
            let direction = if self.gain.value > 0.0 { "better" } else { "worse" };
            format!("The {} did {direction}", self.arm)
        };
        write!(
            f,
            "{} against the {}: {value:+} points ({low:+} to {high:+}). {reading}.",
            self.arm, self.baseline
        )
    }
}

/// The number of answers that arguing changed from right to wrong, and from wrong to right.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = Turned)]
pub struct AnswerFlipCounts {
    pub right_to_wrong: u32,
    pub wrong_to_right: u32,
}

/// One question of an eval, or one repeat of a sweep's task, with its trials.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StudyQuestionWithTrials {
    pub question: String,
    pub expected: String,
    /// The sessions that attempt this question, one for each model or way of answering that the
    /// study compares, in the study's order.
    pub trials: Vec<StudyTrial>,
}

string_enum! {
    /// The score of a finished trial.
    TrialOutcome, "an outcome" {
        Right = "right",
        Wrong = "wrong",
        /// No answer could be parsed from the replies.
        Unreadable = "unreadable",
        /// The trial was not scored, because its sweep has neither a check command nor expected
        /// text.
        Unchecked = "unchecked",
    }
}

/// One session of a study, in which one arm (a model or a way of answering that is being compared)
/// attempts one question, or one repeat of the task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StudyTrial {
    pub session: SessionId,
    pub status: String,
    /// The trial's outcome. Absent until the trial has finished.
    pub outcome: Option<TrialOutcome>,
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

    /// Returns the label for a trial's outcome, or the trial's status if it has no outcome yet.
    pub fn outcome_label(&self, trial: &StudyTrial) -> String {
        match trial.outcome {
            Some(TrialOutcome::Right) if self.is_sweep() => "passed",
            Some(TrialOutcome::Wrong) if self.is_sweep() => "did not pass",
            Some(outcome) => outcome.as_str(),
            None => &trial.status,
        }
        .to_owned()
    }

    /// Returns the table of results: a row of headings, then a row for each model or way of
    /// answering that the study compares.
    pub fn table(&self) -> Vec<Vec<String>> {
        let (arm, right) = if self.is_sweep() { ("Model", "Passed") } else { ("Arm", "Right") };
        let rate = format!("{} (95% CI)", self.rate_name());
        let row = |arm: &StudyArmResults| {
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
        if self.is_sweep() {
            // A sweep has no "Unreadable" column.
            for row in &mut rows {
                row.remove(3);
            }
        }
        rows
    }

    /// Returns an eval's conclusions, as separate sentences.
    pub fn findings(&self) -> Vec<String> {
        let mut findings: Vec<String> =
            self.differences.iter().map(|difference| format!("The {difference}")).collect();
        for (whose, turned) in [
            ("the panel's majority", self.panel_turned),
            ("a seat's own answer", self.seats_turned),
        ] {
            if let Some(AnswerFlipCounts { right_to_wrong, wrong_to_right }) = turned {
                let worse = crate::text::count(right_to_wrong.into(), "time");
                let better = crate::text::count(wrong_to_right.into(), "time");
                findings.push(format!(
        "Arguing turned {whose} from right to wrong {worse}, and from wrong to right {better}."
    ));
            }
        }
        let unreadable: u32 = self.arms.iter().map(|arm| arm.unreadable_replies).sum();
        let all: u32 = self.arms.iter().map(|arm| arm.replies).sum();
        if unreadable > 0 {
            findings.push(format!(
                "No answer could be read in {unreadable} of {all} replies. Those had no vote."
            ));
        }
        findings
    }
}
