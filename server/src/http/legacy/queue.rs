//! The `/queue` routes of the earlier Bun tool that modelrunner replaces.

use axum::{Extension, Json, extract::Path};
use engine::{
    Engine, Error,
    legacy::{LegacyJob, LegacyJobOptions},
};
use protocol::{SessionState, input};
use serde_json::{Value, json};

use super::{
    legacy_error,
    shapes::{time, without_nulls},
};
use crate::http::{extract::JsonBody, problem::HttpResult};

fn status(job: &LegacyJob) -> &'static str {
    match job.session.state {
        SessionState::Queued => "queued",
        SessionState::Running | SessionState::Waiting { .. } => "running",
        SessionState::Completed { .. } => "completed",
        _ => "failed",
    }
}

fn count(jobs: &[LegacyJob], expected: &str) -> usize {
    jobs.iter().filter(|job| status(job) == expected).count()
}

pub async fn list(Extension(engine): Extension<Engine>) -> HttpResult<Json<Value>> {
    let jobs = engine.legacy().legacy_jobs().await?;
    let shown = |job: &LegacyJob| {
        let session = &job.session;
        without_nulls(json!({
            "id": job.id,
            "mode": session.mode,
            "label": job.label,
            "status": status(job),
            "sessionId": session.id,
            "addedAt": time(job.added_at),
            "startedAt": job.started_at.map(time),
            "completedAt": (!session.state.is_active()).then(|| time(session.updated_at)),
            "retries": session.retries,
            "error": (status(job) == "failed").then(|| session.state.explain()),
        }))
    };
    let pending = count(&jobs, "queued");
    let running = count(&jobs, "running");
    let jobs: Vec<Value> = jobs.iter().map(shown).collect();
    Ok(Json(
        json!({"jobs": jobs, "processing": pending + running > 0, "pending": pending, "running": running}),
    ))
}

pub async fn add(
    Extension(engine): Extension<Engine>,
    JsonBody(mut body): JsonBody<Value>,
) -> HttpResult<Json<Value>> {
    let jobs = match body.get_mut("jobs").map(Value::take) {
        Some(Value::Array(jobs)) => jobs,
        _ => vec![body],
    };
    let jobs = jobs.into_iter().map(input::object).collect::<Result<Vec<LegacyJobOptions>, _>>()?;
    // The queue is counted before the new jobs are added, so that `queueLength` includes each new
    // job even if a worker starts it at once.
    let waiting = count(&engine.legacy().legacy_jobs().await?, "queued");
    let queued: Vec<String> = engine
        .legacy()
        .add_legacy_jobs(&jobs)
        .await
        .map_err(legacy_error)?
        .into_iter()
        .map(|(job, _)| job)
        .collect();
    Ok(Json(json!({"queueLength": waiting + queued.len(), "queued": queued})))
}

pub async fn remove(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<Json<Value>> {
    if engine.legacy().remove_legacy_job(&id).await? {
        Ok(Json(json!({"removed": id})))
    } else {
        Err(Error::NotFound("Job not found or not in queued state".to_owned()).into())
    }
}

pub async fn clear(Extension(engine): Extension<Engine>) -> HttpResult<Json<Value>> {
    Ok(Json(json!({"remaining": engine.legacy().clear_legacy_jobs().await?})))
}
