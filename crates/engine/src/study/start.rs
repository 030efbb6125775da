//! Turns a request for a sweep or an eval into queued trials.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{
    Budget, ConfiguredLimits, CostEstimate, Event, InvalidInput, SessionSpec, WorkspaceSnapshot,
    WorkspaceSnapshotFile,
    study::{
        EvalQuestion, EvalRequest, ModelSweepRequest, SkillFile, StudyDefinition, StudyId,
        StudyKind,
    },
    text::{count, headline, size},
};

use super::StudyManager;
use crate::{IdempotencyKey, Result, RunLocation};

const TITLE_CHARS: usize = 120;
/// The text in a sweep trial's prompt between the task and the skill (the packaged instructions for
/// an agent) that is being tested.
const SKILL_INTRODUCTION: &str =
    "\n\nDo this with the skill below. Its files are in the folder `skill` of your workspace.\n\n";

type SkillFiles = Vec<(WorkspaceSnapshotFile, Vec<u8>)>;

/// A study that has been validated and is ready to queue.
struct ValidatedStudy {
    plan: StudyDefinition,
    budget: Budget,
    private: bool,
    /// The trials' specs, ordered by item (the task or question) and then by arm (the configuration
    /// that is being compared).
    trials: Vec<SessionSpec>,
    /// The files that each trial's workspace starts with.
    files: SkillFiles,
}

impl StudyManager<'_> {
    pub async fn estimate_sweep(&self, request: ModelSweepRequest) -> Result<CostEstimate> {
        self.estimate_study(self.validate_sweep(request).await?).await
    }

    pub async fn estimate_eval(&self, request: EvalRequest) -> Result<CostEstimate> {
        self.estimate_study(self.validate_eval(request).await?).await
    }

    async fn estimate_study(&self, study: ValidatedStudy) -> Result<CostEstimate> {
        for spec in &study.trials[..study.plan.arms.len()] {
            self.engine.ensure_runnable(spec, RunLocation::Queue).await?;
        }
        let mut total = CostEstimate { calls: study.plan.calls, ..CostEstimate::default() };
        for spec in &study.trials {
            let trial = self.engine.host.calls_and_cost(spec, 0, 0);
            if let Some(cost) = trial.cost_usd {
                let sum = total.cost_usd.get_or_insert_default();
                sum.low += cost.low;
                sum.high += cost.high;
            }
            for seat in trial.seats {
                if total.seats.iter().all(|known| known.agent.label() != seat.agent.label()) {
                    total.seats.push(seat);
                }
            }
        }
        Ok(total)
    }

    /// Queues the trials of a new sweep. `placement` says whether this machine or a worker must be
    /// able to run them.
    pub async fn start_sweep(
        &self,
        request: ModelSweepRequest,
        placement: RunLocation,
        key: Option<IdempotencyKey>,
    ) -> Result<StudyId> {
        self.queue_study(self.validate_sweep(request).await?, placement, key).await
    }

    async fn validate_sweep(&self, request: ModelSweepRequest) -> Result<ValidatedStudy> {
        self.engine.require_write_access()?;
        let limits = &self.engine.host.config.limits;
        let family = self.engine.host.runners()?;
        let text = |field, text: &Option<String>| {
            text.as_deref().map(|text| limits.text(field, text)).transpose()
        };
        let check = text("check", &request.check)?;
        let expect = text("expect", &request.expect)?;
        if check.is_some() && expect.is_some() {
            return Err(
                InvalidInput::new("expect", "Give a check or a text to expect, not both.").into()
            );
        }
        let task = limits.text("task", &request.task)?;

        let mut arms = Vec::new();
        for name in &request.runners {
            let model = family.find("runners", name)?.model;
            if !arms.contains(&model) {
                arms.push(model);
            }
        }
        if arms.is_empty() {
            arms.extend(family.list().into_iter().map(|runner| runner.model));
        }
        let repeat = request.repeat.unwrap_or(1) as usize;
        match (arms.len(), repeat) {
            (0, _) => Err(InvalidInput::new(
                "runners",
                "There are no runners. Make some with `modelrunner runners add`.",
            )),
            (_, 0) => Err(InvalidInput::new("repeat", "Each runner does the task at least once.")),
            (runners, _) => limits.validate_trial_count("repeat", runners * repeat),
        }?;

        let (files, skill) = unpack_skill(&request.skill, limits)?;
        let mut runs = Vec::new();
        for model in &arms {
            let spec =
                self.engine.validate_request(studies::sweep_trial(&request, model)).await?.spec;
            runs.push(SessionSpec {
                topic: format!("{task}{skill}"),
                task_bytes: Some(task.len()),
                check: check.clone(),
                ..spec
            });
        }
        let item = |number| EvalQuestion {
            question: format!("Trial {number}"),
            answer: expect.clone().unwrap_or_default(),
        };
        let plan = StudyDefinition {
            kind: StudyKind::Sweep,
            title: headline(request.label.as_ref().unwrap_or(&task), TITLE_CHARS),
            calls: (arms.len() * repeat) as u32,
            items: (1..=repeat).map(item).collect(),
            arms,
        };
        let trials = runs.iter().cycle().take(runs.len() * repeat).cloned().collect();
        Ok(ValidatedStudy { plan, budget: runs[0].budget, private: request.private, trials, files })
    }

    /// Queues the trials of a new eval. `placement` has the same meaning as in
    /// [`Self::start_sweep`].
    pub async fn start_eval(
        &self,
        request: EvalRequest,
        placement: RunLocation,
        key: Option<IdempotencyKey>,
    ) -> Result<StudyId> {
        self.queue_study(self.validate_eval(request).await?, placement, key).await
    }

    async fn validate_eval(&self, request: EvalRequest) -> Result<ValidatedStudy> {
        let limits = &self.engine.host.config.limits;
        let panel = self.engine.validate_request(studies::eval_panel(&request)).await?.spec;
        let council =
            self.engine.validate_request(studies::eval_council(&request, &panel)).await?.spec;
        if request.questions.is_empty() {
            return Err(InvalidInput::new("questions", "There are no questions.").into());
        }
        limits.validate_trial_count("questions", request.questions.len() * studies::ARMS.len())?;
        let mut items = Vec::new();
        let mut trials = Vec::new();
        for (index, EvalQuestion { question, answer }) in request.questions.iter().enumerate() {
            let text = |field, text| {
                let refuse = |reason| {
                    InvalidInput::new(
                        &format!("questions[{index}].{field}"),
                        format!("Question {}: {reason}", index + 1),
                    )
                };
                limits.text(field, text).map_err(refuse)
            };
            let item = EvalQuestion {
                question: text("question", question)?,
                answer: text("answer", answer)?,
            };
            trials.extend(studies::trials_of(&panel, &council, &item.question, index));
            items.push(item);
        }

        let shape = [
            (items.len(), "question"),
            (panel.seats.len(), "seat"),
            (panel.rounds as usize, "round"),
        ];
        let plan = StudyDefinition {
            kind: StudyKind::Eval,
            title: request.label.unwrap_or_else(|| {
                shape.map(|(number, noun)| count(number as u64, noun)).join(", ")
            }),
            arms: studies::ARMS.map(str::to_owned).into(),
            calls: studies::calls_per_question(&panel, &council) * items.len() as u32,
            items,
        };
        Ok(ValidatedStudy {
            plan,
            budget: panel.budget,
            private: request.private,
            trials,
            files: Vec::new(),
        })
    }

    async fn queue_study(
        &self,
        study: ValidatedStudy,
        placement: RunLocation,
        key: Option<IdempotencyKey>,
    ) -> Result<StudyId> {
        let ValidatedStudy { plan, budget, private, trials, files } = study;
        let idempotency = self.engine.idempotency(key)?;
        if let Some(mut earlier) = self.engine.find_idempotent(idempotency.as_ref()).await? {
            return Ok(earlier.swap_remove(0));
        }
        self.engine.require_within_cap(None).await?;
        for spec in &trials[..plan.arms.len()] {
            self.engine.ensure_runnable(spec, placement).await?;
        }

        let mut batch = self.engine.store.sessions().begin_batch().await?;
        let ownership = self.engine.ownership(private);
        let id = batch.add_study(&plan, budget, ownership).await?;
        let snapshot = WorkspaceSnapshot {
            files: files.iter().map(|(file, _)| file.clone()).collect(),
            left_out: Vec::new(),
        };
        for (position, spec) in trials.into_iter().enumerate() {
            let item = position / plan.arms.len() + 1;
            let arm = &plan.arms[position % plan.arms.len()];
            let label = format!(
                "{}: {}, {arm}",
                headline(&plan.title, 60),
                match plan.kind {
                    StudyKind::Sweep => format!("trial {item}"),
                    StudyKind::Eval => format!("question {item}"),
                }
            );
            let spec = SessionSpec { budget: Budget::default(), label: Some(label), ..spec };
            let mut events = vec![Event::Created { spec: Box::new(spec.clone()) }];
            let workspace = spec.workspace_of(&spec.seats[0]).filter(|_| !files.is_empty());
            if let Some(workspace) = workspace {
                events.push(Event::FilesSaved { workspace, snapshot: snapshot.clone() });
            }
            let mut transaction = batch.create(&spec, &events, ownership).await?;
            for (file, contents) in &files {
                transaction.put_file(&file.digest, contents).await?;
            }
            transaction.join_study(&id, position).await?;
            transaction.enqueue().await?;
            batch = transaction.into_batch().await?;
        }
        if !batch.commit(idempotency.as_ref(), std::slice::from_ref(&id)).await? {
            return Ok(self.engine.find_idempotent_after_race(idempotency).await?.swap_remove(0));
        }
        self.engine.audit("started a study", id.as_str()).await;
        Ok(id)
    }
}

/// Returns the skill's files as they go into a workspace, and the text to append to the task.
fn unpack_skill(
    skill: &[SkillFile],
    limits: &ConfiguredLimits,
) -> std::result::Result<(SkillFiles, String), InvalidInput> {
    if skill.is_empty() {
        return Ok(Default::default());
    }
    let refuse = |reason: String| InvalidInput::new("skill", reason);
    let mut files = Vec::new();
    for SkillFile { path, base64, executable } in skill {
        let is_plain = path.split('/').all(|part| !["", ".", ".."].contains(&part))
            && !path.contains(char::is_control);
        let contents = BASE64_STANDARD.decode(base64).ok().filter(|_| is_plain);
        let contents = contents.ok_or_else(|| {
            refuse(format!(
                "{:?} needs a path inside the skill, and contents in base64.",
                headline(path, 80)
            ))
        })?;
        let digest = crate::digest(&contents);
        files.push((
            WorkspaceSnapshotFile {
                path: format!("skill/{path}"),
                bytes: contents.len() as u64,
                digest,
                executable: *executable,
            },
            contents,
        ));
    }
    files.sort_by(|(one, _), (other, _)| one.path.cmp(&other.path));
    files.dedup_by(|(one, _), (other, _)| one.path == other.path);
    if files.len() > limits.workspace_files
        || files.iter().map(|(file, _)| file.bytes).sum::<u64>() > limits.workspace_bytes
    {
        let max_files = limits.workspace_files;
        let bytes = size(limits.workspace_bytes);
        return Err(refuse(format!(
            "A skill has at most {max_files} files and {bytes} (limits.workspace_files, limits.workspace_bytes)."
        )));
    }
    let main = files.iter().find(|(file, _)| file.path.eq_ignore_ascii_case("skill/SKILL.md"));
    let text = main
        .and_then(|(_, contents)| documents::decode(contents))
        .ok_or_else(|| refuse("The skill has no SKILL.md.".to_owned()))?;
    let text = limits.text("skill", &text)?;
    Ok((files, format!("{SKILL_INTRODUCTION}{text}")))
}
