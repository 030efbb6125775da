//! The job queue, built on `graphile_worker`. The alternative, `apalis-postgres`, cannot match a
//! job's needs against a worker's capabilities.
//!
//! A job only says "try to acquire this session's lease". The lease decides who drives the session,
//! so a repeated or stale job does no harm.

use std::{fmt, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use graphile_worker::{
    IntoTaskHandlerResult, TaskHandler, WorkerContext, WorkerOptions, WorkerUtils,
    worker_utils::types::CleanupTask,
};
use jiff::Timestamp;
use protocol::{SessionId, SessionSpec, Workspaces};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgPool};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result, groups::QueueStore, time::to_sql};

const SCHEMA: &str = "graphile_worker";
/// The capability of a worker that can run tools in a sandbox.
pub const SANDBOX_NEED: &str = "has:sandbox";

/// Returns the capabilities that a worker must have to run `spec`. A name without a prefix is a
/// backend.
pub fn needs(spec: &SessionSpec) -> Vec<String> {
    let mut needs = spec.backends();
    if let Some(tools) = &spec.tools {
        if tools.workspaces != Workspaces::Unconfined {
            needs.push(SANDBOX_NEED.to_owned());
        }
        if let Some(home_id) = &tools.granted_on {
            needs.push(home_need(home_id));
        }
    }
    needs
}

/// Returns the capability that ties a session to the workers that use the modelrunner home folder
/// with this id.
pub fn home_need(home_id: &str) -> String {
    format!("home:{home_id}")
}

/// The callback for each job, which drives the session if it can acquire the lease.
#[derive(Clone)]
pub struct JobHandler(pub Arc<dyn Fn(SessionId) -> BoxFuture<'static, ()> + Send + Sync>);

impl fmt::Debug for JobHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JobHandler")
    }
}

#[derive(Serialize, Deserialize)]
struct RunSessionJob {
    session: SessionId,
}

impl TaskHandler for RunSessionJob {
    const IDENTIFIER: &'static str = "drive";

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        if let Some(JobHandler(drive)) = context.get_ext::<JobHandler>() {
            drive(self.session).await;
        }
    }
}

pub(crate) async fn migrate(pool: &PgPool) -> Result<()> {
    let migrated = WorkerUtils::new(pool.clone(), SCHEMA).migrate().await;
    migrated
        .map_err(|error| Error::Setup(format!("The job queue's tables cannot be set up: {error}.")))
}

/// Adds a job for the session, replacing any job that the session already has.
pub(crate) async fn add(
    db: &mut PgConnection,
    id: &SessionId,
    needs: &[String],
    not_before: Option<Timestamp>,
    priority: i32,
) -> Result<()> {
    sqlx::query(
        "select from graphile_worker.add_job(
             $1, json_build_object('session', $2::text), job_key => $2, flags => $3, priority => $4,
             run_at => coalesce($5, clock_timestamp())
         )",
    )
    .bind(RunSessionJob::IDENTIFIER)
    .bind(id.as_str())
    .bind(needs)
    .bind(priority)
    .bind(not_before.map(to_sql))
    .execute(db)
    .await?;
    Ok(())
}

impl QueueStore<'_> {
    /// Runs the jobs whose needs are all in `offers`, up to `slots` at a time, until `stop` is
    /// cancelled or the database fails.
    pub async fn take_jobs(
        self,
        offers: &[String],
        slots: usize,
        handler: JobHandler,
        stop: CancellationToken,
    ) -> Result<()> {
        let failed = |error: &dyn fmt::Display| Error::Unreachable(error.to_string());
        let worker = WorkerOptions::default()
            .pg_pool(self.store.pool.clone())
            .schema(SCHEMA)
            .concurrency(slots)
            .job_flag_allowlist(offers.iter().cloned())
            .define_job::<RunSessionJob>()
            .add_extension(handler)
            // The heartbeat can be slow. The library's recovery only unlocks a dead worker's jobs
            // so that they can be cleaned up, and that worker's sessions are requeued long before
            // then.
            .heartbeat_interval(Duration::from_secs(30))
            .listen_os_shutdown_signals(false)
            .shutdown_signal(stop.cancelled_owned())
            .shutdown_grace_period(Duration::from_millis(500))
            .init()
            .await
            .map_err(|error| failed(&error))?;
        worker
            .create_utils()
            .cleanup(&[CleanupTask::DeletePermanentlyFailedJobs])
            .await
            .map_err(|error| failed(&error))?;
        worker.run().await.map_err(|error| failed(&error))
    }
}
