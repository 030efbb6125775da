//! `modelrunner doctor`. It calls no model.

use engine::Result;
use protocol::BackendStatus as Finding;

use super::{Context, Exit, terminal::TextStyle};

const ADDING: &str = "
To add a provider's key:  modelrunner backends add anthropic    (or openai, gemini, openrouter, ...)
To add a local server:    modelrunner backends add local --base-url http://127.0.0.1:8080/v1
Or run `modelrunner serve`, and open Settings, Models.";

/// The rest of the machine is reported in the same shape as a backend.
fn finding(name: &str, outcome: std::result::Result<String, String>) -> Finding {
    outcome.map_or_else(
        |fix| Finding::unready(name, "not available", fix),
        |detail| Finding::ready(name, detail),
    )
}

/// Fails only if nothing can run at all: a backend that is not set up is a choice.
pub async fn run(context: &Context) -> Result<Exit> {
    if let Some(remote) = &context.remote {
        let backends: Vec<Finding> = remote.get("backends").await?;
        show(
            &backends.iter().collect::<Vec<_>>(),
            &serde_json::json!({"backends": backends}),
            context,
        );
        return Ok(Exit::Done);
    }
    let host = &context.host;
    let version = async { context.engine().await?.database_version().await };
    // The database has the backends that were added.
    let (version, sandbox) = tokio::join!(version, host.sandbox());
    let backends = host.backend_statuses().await;
    let place = if context.engine.get().is_some_and(engine::Engine::has_embedded_database) {
        format!("embedded, in {}", host.config.postgres_folder().display())
    } else {
        "outside".to_owned()
    };
    let database = finding(
        "database",
        version.map(|version| format!("Postgres {version}, {place}")).map_err(|e| e.to_string()),
    );
    let sandbox = finding(
        "sandbox",
        sandbox.map(|mechanism| format!("{mechanism} enforces {}", mechanism.enforces())),
    );
    let pages = if crate::assets::hydrates() {
        Ok("live".to_owned())
    } else {
        Err("This build has no WebAssembly, so pages reload and do not stream. Build with `make build`.".to_owned())
    };
    let pages = finding("pages", pages);
    let backends = backends?;
    let prices = host.price_table_status();
    let prices = if prices.is_old {
        Finding::unready(
            "prices",
            format!("as of {}", prices.date),
            "They may have changed. Run `modelrunner backends prices refresh`.",
        )
    } else {
        Finding::ready("prices", format!("as of {}", prices.date))
    };

    let json = serde_json::json!({"backends": backends, "database": database, "sandbox": sandbox, "pages": pages, "prices": prices});
    show(
        &backends.iter().chain([&database, &sandbox, &pages, &prices]).collect::<Vec<_>>(),
        &json,
        context,
    );
    if !context.json {
        context.terminal.line(TextStyle::PLAIN, ADDING);
    }
    Ok(if database.ready { Exit::Done } else { Exit::Failed })
}

pub fn show(all: &[&Finding], json: &serde_json::Value, context: &Context) {
    if context.json {
        return context.terminal.json(json);
    }
    let width = all.iter().map(|finding| finding.name.len()).max().unwrap_or(0);
    for finding @ Finding { name, ready, fix, .. } in all {
        context.terminal.write(
            if *ready { TextStyle::GOOD } else { TextStyle::BAD },
            if *ready { "ok " } else { "-- " },
        );
        context.terminal.line(TextStyle::PLAIN, &format!("{name:width$}  {}", finding.finding()));
        for fix in &fix {
            context.terminal.line(TextStyle::FAINT, &format!("   {:width$}  {fix}", ""))
        }
    }
}
