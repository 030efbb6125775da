//! The `modelrunner doctor` command, which diagnoses the setup without calling any model.

use engine::Result;
use protocol::BackendStatus;

use super::{CommandContext, CommandExitCode, terminal::TextStyle};

const ADD_BACKEND_HELP: &str = "
To add a provider's key:  modelrunner backends add anthropic    (or openai, gemini, openrouter, ...)
To add a local server:    modelrunner backends add local --base-url http://127.0.0.1:8080/v1
Or run `modelrunner serve`, and open Settings, Models.";

/// Describes a component such as the database or the sandbox as a `BackendStatus`, so that it is
/// printed in the same way as a backend. An `Err` holds the suggested fix.
fn component_status(name: &str, outcome: std::result::Result<String, String>) -> BackendStatus {
    match outcome {
        Ok(detail) => BackendStatus::ready(name, detail),
        Err(fix) => BackendStatus::unready(name, "not available", fix),
    }
}

/// Reports the status of each component. Only an unusable database makes the command fail, since a
/// user may have chosen not to set up a backend.
pub async fn run(context: &CommandContext) -> Result<CommandExitCode> {
    if let Some(remote) = &context.remote {
        let backends: Vec<BackendStatus> = remote.get("backends").await?;
        show(
            &backends.iter().collect::<Vec<_>>(),
            &serde_json::json!({"backends": backends}),
            context,
        );
        return Ok(CommandExitCode::Done);
    }
    let host = &context.host;
    let version = async { context.engine().await?.database_version().await };
    // The database is opened before the backends are listed, because it stores the added ones.
    let (version, sandbox) = tokio::join!(version, host.sandbox());
    let backends = host.backend_statuses().await;
    let location = if context.engine.get().is_some_and(engine::Engine::has_embedded_database) {
        format!("embedded, in {}", host.config.postgres_folder().display())
    } else {
        "outside".to_owned()
    };
    let database = component_status(
        "database",
        version.map(|version| format!("Postgres {version}, {location}")).map_err(|e| e.to_string()),
    );
    let sandbox = component_status(
        "sandbox",
        sandbox.map(|mechanism| format!("{mechanism} enforces {}", mechanism.enforces())),
    );
    let pages = if crate::assets::hydrates() {
        Ok("live".to_owned())
    } else {
        Err("This build has no WebAssembly, so pages reload and do not stream. Build with `make build`.".to_owned())
    };
    let pages = component_status("pages", pages);
    let backends = backends?;
    let prices = host.price_table_status();
    let prices = if prices.is_old {
        BackendStatus::unready(
            "prices",
            format!("as of {}", prices.date),
            "They may have changed. Run `modelrunner backends prices refresh`.",
        )
    } else {
        BackendStatus::ready("prices", format!("as of {}", prices.date))
    };

    let json = serde_json::json!({"backends": backends, "database": database, "sandbox": sandbox, "pages": pages, "prices": prices});
    show(
        &backends.iter().chain([&database, &sandbox, &pages, &prices]).collect::<Vec<_>>(),
        &json,
        context,
    );
    if !context.json {
        context.terminal.line(TextStyle::PLAIN, ADD_BACKEND_HELP);
    }
    Ok(if database.ready { CommandExitCode::Done } else { CommandExitCode::Failed })
}

pub fn show(all: &[&BackendStatus], json: &serde_json::Value, context: &CommandContext) {
    if context.json {
        return context.terminal.json(json);
    }
    let width = all.iter().map(|status| status.name.len()).max().unwrap_or(0);
    for status @ BackendStatus { name, ready, fix, .. } in all {
        context.terminal.write(
            if *ready { TextStyle::GOOD } else { TextStyle::BAD },
            if *ready { "ok " } else { "-- " },
        );
        context.terminal.line(TextStyle::PLAIN, &format!("{name:width$}  {}", status.finding()));
        if let Some(fix) = fix {
            context.terminal.line(TextStyle::FAINT, &format!("   {:width$}  {fix}", ""))
        }
    }
}
