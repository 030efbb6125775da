//! Computes the results of a study (a comparison of models or methods) from the current state of
//! its trials. A trial is one session, in which one model or method attempts one question or task.

use protocol::{
    SessionSummary,
    study::{
        AnswerFlipCounts, ArmComparison, EvalQuestion, Study, StudyArmResults, StudyDefinition,
        StudyKind, StudyProgressSummary, StudyQuestionWithTrials, StudyTrial, TrialOutcome, total,
    },
};

use crate::{
    TrialScore,
    arms::{COMPARISONS, PANEL},
    statistics,
};

/// The session of a trial (one attempt at a question or task in a comparison of models or methods),
/// and its score if the trial has finished.
pub type TrialProgress = (SessionSummary, Option<TrialScore>);

/// Builds the report of a study (a sweep or an eval). `trials` holds one trial for each arm (a
/// model or method being compared) on the first question or task, then on the second, and so on.
pub fn report(
    listing: StudyProgressSummary,
    plan: StudyDefinition,
    trials: &[TrialProgress],
) -> Study {
    let rows: Vec<&[TrialProgress]> = trials.chunks_exact(plan.arms.len()).collect();
    let is_eval = plan.kind == StudyKind::Eval;
    let counted: Vec<&[TrialProgress]> = rows
        .iter()
        .copied()
        .filter(|row| !is_eval || row.iter().all(|(_, score)| score.is_some()))
        .collect();
    let compared = is_eval && !counted.is_empty();
    let turned = |of: fn(&TrialScore) -> AnswerFlipCounts| {
        let all = counted.iter().filter_map(|row| row.get(PANEL)?.1.as_ref()).map(of);
        compared.then(|| AnswerFlipCounts {
            right_to_wrong: all.clone().map(|turned| turned.right_to_wrong).sum(),
            wrong_to_right: all.map(|turned| turned.wrong_to_right).sum(),
        })
    };
    let halted = trials
        .iter()
        .map(|(session, _)| &session.state)
        .find(|state| state.status() == listing.status);
    // An eval that an older release stored may have only the first three methods in `ARMS`.
    let pairs = COMPARISONS.into_iter().filter(|(arm, _)| compared && *arm < plan.arms.len());
    Study {
        why: halted
            .filter(|_| !listing.is_active() && listing.trials_done < listing.trials)
            .map(|state| state.explain()),
        listing,
        spend: total(trials.iter().map(|(session, _)| &session.spend)),
        arms: plan
            .arms
            .iter()
            .enumerate()
            .map(|(index, name)| arm(name, counted.iter().map(|row| &row[index])))
            .collect(),
        differences: pairs.map(|pair| difference(&plan.arms, &counted, pair)).collect(),
        panel_turned: turned(|score| score.majority_turned),
        seats_turned: turned(|score| score.seats_turned),
        items: plan.items.into_iter().zip(rows).map(item).collect(),
    }
}

fn arm<'a>(name: &str, trials: impl Iterator<Item = &'a TrialProgress> + Clone) -> StudyArmResults {
    let scores = trials.clone().filter_map(|(_, score)| score.as_ref());
    let count = |outcome| scores.clone().filter(|score| score.outcome == outcome).count() as u32;
    let finished = scores.clone().count() as u32;
    let right = count(TrialOutcome::Right);
    StudyArmResults {
        name: name.to_owned(),
        finished,
        right,
        wrong: count(TrialOutcome::Wrong),
        unreadable: count(TrialOutcome::Unreadable),
        rate: (finished > count(TrialOutcome::Unchecked))
            .then(|| statistics::rate(right, finished)),
        spend: total(
            trials.filter(|(_, score)| score.is_some()).map(|(session, _)| &session.spend),
        ),
        replies: scores.clone().map(|score| score.replies).sum(),
        unreadable_replies: scores.map(|score| score.unreadable_replies).sum(),
    }
}

fn difference(
    names: &[String],
    rows: &[&[TrialProgress]],
    (arm, baseline): (usize, usize),
) -> ArmComparison {
    let is_right = |(_, score): &TrialProgress| {
        score.as_ref().is_some_and(|score| score.outcome == TrialOutcome::Right)
    };
    let only = |one: usize, other: usize| {
        rows.iter().filter(|row| is_right(&row[one]) && !is_right(&row[other])).count() as u32
    };
    let won = only(arm, baseline);
    let lost = only(baseline, arm);
    let of = rows.len() as u32;
    ArmComparison {
        arm: names[arm].clone(),
        baseline: names[baseline].clone(),
        gain: statistics::gain(won, lost, of),
        only_arm: won,
        only_baseline: lost,
        p_value: statistics::p_value(won, lost),
        within_noise: statistics::is_noise(won, lost, of),
    }
}

fn item(
    (EvalQuestion { question, answer }, row): (EvalQuestion, &[TrialProgress]),
) -> StudyQuestionWithTrials {
    let trial = |(session, score): &TrialProgress| StudyTrial {
        session: session.id.clone(),
        status: session.state.status().to_string(),
        outcome: score.as_ref().map(|score| score.outcome),
        answer: score.as_ref().and_then(|score| score.answer.clone()),
        check_output: score.as_ref().and_then(|score| score.check_output.clone()),
        spend: session.spend,
    };
    StudyQuestionWithTrials { question, expected: answer, trials: row.iter().map(trial).collect() }
}
