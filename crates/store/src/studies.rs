//! Sweeps and evals, and the sessions that are their trials.

use jiff::Timestamp;
use protocol::{
    Budget, SessionId, SessionSummary, Status,
    study::{StudyDefinition, StudyId, StudyKind, StudyProgressSummary},
};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{Row, postgres::PgRow};

use crate::{
    NewSessionsTransaction, OwnerAndPrivacy, Result, SessionTransaction, Viewer,
    groups::StudyStore,
    listings,
    reads::{replace_nul, session_ids},
    time::from_sql,
    viewer::SqlBuilder,
};

const MAX_LISTED: i64 = 100;
/// Statuses in order of precedence. A study's status is the first of these that any of its
/// unfinished trials has.
const STATUS_PRECEDENCE: [Status; 7] = [
    Status::Running,
    Status::Queued,
    Status::Waiting,
    Status::Failed,
    Status::Paused,
    Status::Stopped,
    Status::Interrupted,
];

fn token_limit(budget: Budget) -> Option<i64> {
    budget.tokens.map(|tokens| tokens.try_into().unwrap_or(i64::MAX))
}

impl NewSessionsTransaction {
    pub async fn add_study(
        &mut self,
        plan: &StudyDefinition,
        budget: Budget,
        ownership: OwnerAndPrivacy,
    ) -> Result<StudyId> {
        let id = StudyId::new(Timestamp::now(), fastrand::u64(..));
        sqlx::query("insert into studies values ($1, clock_timestamp(), $2, $3, $4, $5, $6, $7::json, $8, $9)")
            .bind(id.as_str())
            .bind(ownership.owner)
            .bind(ownership.private)
            .bind(plan.kind.as_str())
            .bind(replace_nul(&plan.title))
            .bind(plan.calls as i32)
            .bind(serde_json::to_string(plan)?)
            .bind(budget.usd)
            .bind(token_limit(budget))
            .execute(&mut *self.tx)
            .await?;
        Ok(id)
    }
}

impl SessionTransaction {
    pub async fn join_study(&mut self, study: &StudyId, trial_index: usize) -> Result<()> {
        self.is_trial = true;
        let update = sqlx::query("update sessions set study_id = $2, trial = $3 where id = $1");
        update
            .bind(self.summary.id.as_str())
            .bind(study.as_str())
            .bind(trial_index as i32)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}

fn read_study(row: &PgRow) -> Result<Option<StudyProgressSummary>> {
    let Some(id) = session_ids(vec![row.try_get("id")?]).pop() else { return Ok(None) };
    let unfinished: Vec<String> = row.try_get("unfinished")?;
    let status = STATUS_PRECEDENCE
        .into_iter()
        .find(|status| unfinished.iter().any(|name| name == status.as_str()));
    let number = |name| row.try_get::<i32, _>(name).map(|number| number as u32);
    Ok(Some(StudyProgressSummary {
        id,
        kind: row.try_get::<&str, _>("kind")?.parse().unwrap_or(StudyKind::Sweep),
        title: row.try_get("title")?,
        status: status.unwrap_or(Status::Completed),
        trials: number("trials")?,
        trials_done: number("done")?,
        calls: number("calls")?,
        budget: Budget {
            usd: row.try_get("budget_usd")?,
            tokens: row.try_get::<Option<i64>, _>("budget_tokens")?.map(|n| n as u64),
        },
        owner: row.try_get("owner")?,
        private: row.try_get("private")?,
        created_at: from_sql(row.try_get("created_at")?),
    }))
}

impl StudyStore<'_> {
    /// Returns the newest studies that `viewer` may see and whose id contains `part`.
    pub async fn list(self, part: &str, viewer: Viewer) -> Result<Vec<StudyProgressSummary>> {
        let mut query = SqlBuilder::new(
            "select id, kind, title, calls, budget_usd, budget_tokens, private, counts.*,
                    created_at, (select name from accounts where id = owner_id) as owner
             from (select * from studies where strpos(id, ",
        );
        query
            .push_bind(replace_nul(part))
            .push(") > 0 and (not private or owner_id = ")
            .push_bind(viewer.account);
        query
            .push(" or ")
            .push_bind(viewer.sees_all)
            .push(if viewer.is_admin { " or owner_id is null" } else { "" })
            .push(") order by created_at desc limit ")
            .push_bind(MAX_LISTED);
        query.push(
            ") study, lateral (
                 select count(*)::integer as trials, count(*) filter (where done)::integer as done,
                        coalesce(array_agg(distinct status) filter (where not done), '{}') as unfinished
                 from (select status, status = 'completed' or score is not null as done from sessions where study_id = study.id) trial
             ) counts order by created_at desc",
        );
        query
            .build()
            .fetch_all(&self.store.pool)
            .await?
            .iter()
            .filter_map(|row| read_study(row).transpose())
            .collect()
    }

    pub async fn newest_own(self, viewer: Viewer) -> Result<Option<StudyId>> {
        let mut query = SqlBuilder::new("select id from studies where");
        viewer.push_owns(&mut query);
        query.push(" order by created_at desc limit 1");
        Ok(session_ids(query.build_query_scalar().fetch_all(&self.store.pool).await?).pop())
    }

    pub async fn plan(self, study: &StudyId) -> Result<StudyDefinition> {
        let query = sqlx::query_scalar::<_, String>("select plan::text from studies where id = $1");
        Ok(serde_json::from_str(&query.bind(study.as_str()).fetch_one(&self.store.pool).await?)?)
    }

    /// Returns a study's trials in order, each with its score if one is stored.
    pub async fn trials<S: DeserializeOwned>(
        self,
        study: &StudyId,
    ) -> Result<Vec<(SessionSummary, Option<S>)>> {
        let mut query = Viewer::default().select();
        query.push(" s.study_id = ").push_bind(study.as_str()).push(" order by s.trial");
        let read = |row: &PgRow| {
            Ok((
                listings::read_summary(row)?,
                row.try_get::<Option<&str>, _>("score")?.map(serde_json::from_str).transpose()?,
            ))
        };
        query.build().fetch_all(&self.store.pool).await?.iter().map(read).collect()
    }

    pub async fn save_score(self, trial: &SessionId, score: &impl Serialize) -> Result<()> {
        let update =
            sqlx::query("update sessions set score = $2::json where id = $1 and score is null");
        update
            .bind(trial.as_str())
            .bind(serde_json::to_string(score)?)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Whether `session` is an unscored trial of a study that has used up its budget.
    pub async fn is_over_budget(self, session: &SessionId) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select exists (select from studies where id = (select study_id from sessions where id = $1 and score is null)
                            and (spent_usd >= budget_usd or spent_tokens >= budget_tokens))",
        );
        Ok(query.bind(session.as_str()).fetch_one(&self.store.pool).await?)
    }

    /// Updates a study's budget. A limit that `budget` does not set keeps its current value.
    pub async fn set_budget(self, study: &StudyId, budget: Budget) -> Result<()> {
        let update = sqlx::query(
            "update studies set budget_usd = coalesce($2, budget_usd), budget_tokens = coalesce($3, budget_tokens) where id = $1",
        );
        update
            .bind(study.as_str())
            .bind(budget.usd)
            .bind(token_limit(budget))
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Deletes a study together with its trials.
    pub async fn delete(self, study: &StudyId) -> Result<()> {
        let delete = sqlx::query(
            "with gone as (delete from studies where id = $1) select pg_notify($2, '')",
        );
        delete
            .bind(study.as_str())
            .bind(crate::wakeups::ACCESS_CHANNEL)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}
