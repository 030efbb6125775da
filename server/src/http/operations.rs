//! The routes that operators monitor: liveness, readiness and metrics.

use std::{sync::LazyLock, time::Duration};

use axum::{
    Extension, Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use engine::Engine;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use protocol::Status;
use serde_json::json;

use super::{Route, ServerState, problem::HttpResult};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const TURN_SECONDS: [f64; 8] = [1.0, 5.0, 15.0, 30.0, 60.0, 180.0, 600.0, 1800.0];

static METRICS: LazyLock<Option<PrometheusHandle>> = LazyLock::new(|| {
    PrometheusBuilder::new().set_buckets(&TURN_SECONDS).ok()?.install_recorder().ok()
});

pub fn start_metrics() {
    if let Some(metrics) = &*METRICS {
        tokio::spawn(async {
            loop {
                tokio::time::sleep(Duration::from_secs(60)).await;
                metrics.run_upkeep();
            }
        });
    }
}

pub fn routes() -> [Route; 3] {
    [
        ("GET", "/health", get(health)),
        ("GET", "/ready", get(ready)),
        ("GET", "/metrics", get(metrics)),
    ]
}

async fn with_timeout<T>(probe: impl Future<Output = engine::Result<T>>) -> Option<T> {
    tokio::time::timeout(PROBE_TIMEOUT, probe).await.ok()?.ok()
}

/// Reports that the process is alive. A database outage does not make this fail, because restarting
/// the process would not fix the database.
async fn health(State(site): State<ServerState>) -> impl IntoResponse {
    let queued =
        with_timeout(site.engine.queue_and_worker_counts()).await.map(|(queued, _)| queued);
    Json(json!({"status": "ok", "queueLength": queued}))
}

async fn ready(State(site): State<ServerState>) -> impl IntoResponse {
    let probe = async {
        Ok((
            site.engine.queue_and_worker_counts().await?,
            site.engine.worker().can_store_events().await?,
        ))
    };
    let reason = match with_timeout(probe).await {
        Some(((_, workers), true)) => {
            return (StatusCode::OK, Json(json!({"status": "ready", "workers": workers})));
        }
        Some((_, false)) => "The database refuses a session's events. The log has the cause.",
        None => "The database cannot be reached.",
    };
    (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "unready", "reason": reason})))
}

async fn metrics(Extension(engine): Extension<Engine>) -> HttpResult<Response> {
    engine.require_admin()?;
    let Some(activity) = with_timeout(engine.activity()).await else {
        return Ok(without_database());
    };
    metrics::gauge!("modelrunner_workers").set(activity.workers.len() as f64);
    for status in [Status::Queued, Status::Running, Status::Waiting, Status::Paused] {
        let count = activity
            .sessions
            .iter()
            .filter(|pending| pending.session.state.status() == status)
            .count();
        metrics::gauge!("modelrunner_sessions", "status" => status.as_str()).set(count as f64);
    }
    Ok(scrape(true))
}

pub fn without_database() -> Response {
    scrape(false)
}

fn scrape(database_is_up: bool) -> Response {
    metrics::gauge!("modelrunner_database_up").set(u8::from(database_is_up));
    let text = METRICS.as_ref().map(PrometheusHandle::render).unwrap_or_default();
    ([("content-type", "text/plain; version=0.0.4")], text).into_response()
}
