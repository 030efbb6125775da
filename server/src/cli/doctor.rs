//! The `modelrunner doctor` command, which diagnoses the setup without calling any model.

use engine::Result;
use protocol::BackendStatus;

use review::source::GitRepository;

use super::{CommandContext, CommandExitCode, terminal::TextStyle};
use crate::working_tree;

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

/// Returns whether the tests of the current repository can run in a review, or `None` outside one.
async fn test_status(runs_commands: bool, context: &CommandContext) -> Option<BackendStatus> {
    let root = GitRepository::find(".".as_ref()).ok()?.root;
    let diagnose = async {
        let files = working_tree::all_files(root.clone(), &context.host.config.limits).await?;
        context.host.diagnose_project(root, files, runs_commands).await
    };
    let status = context.shutdown.run_until_cancelled(diagnose).await?;
    Some(status.unwrap_or_else(|error| component_status("tests", Err(error.to_string()))))
}

/// Reports the status of each component. Only an unusable database, or tests that were asked for and
/// fail, make the command fail, since a user may have chosen not to set up a backend.
pub async fn run(runs_tests: bool, context: &CommandContext) -> Result<CommandExitCode> {
    if runs_tests {
        context.require_local()?;
        GitRepository::find(".".as_ref()).map_err(|_| {
            protocol::InvalidInput::new("tests", "--tests needs a git repository. Run it in one.")
        })?;
    }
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

    let tests = if sandbox.ready { test_status(runs_tests, context).await } else { None };

    let json = serde_json::json!({"backends": backends, "database": database, "sandbox": sandbox, "pages": pages, "prices": prices, "tests": tests});
    show(
        &backends
            .iter()
            .chain([&database, &sandbox, &pages, &prices])
            .chain(&tests)
            .collect::<Vec<_>>(),
        &json,
        context,
    );
    if !context.json {
        context.terminal.line(TextStyle::PLAIN, ADD_BACKEND_HELP);
    }
    let is_ready = database.ready && (!runs_tests || tests.is_some_and(|tests| tests.ready));
    Ok(if is_ready { CommandExitCode::Done } else { CommandExitCode::Failed })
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
