//! End-to-end tests of the built binary. Tests that need the agent CLIs, bubblewrap or Chromium are
//! marked as ignored, so that plain `cargo test` passes without them. `make test` installs those
//! programs and runs every test.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod access;
mod accounts;
mod acp;
mod added_mode;
mod answer_now;
mod answers;
mod api;
mod archive;
mod as_model;
mod backend_settings;
mod backends;
mod batches;
mod browser;
mod clients;
mod clis;
mod commands;
mod context;
mod council;
mod crashes;
mod database;
mod defaults;
mod demo;
mod failures;
mod faults;
mod forms;
mod legacy;
mod logins;
mod look_ups;
mod memory;
mod modes;
mod native_apis;
mod newer_server;
mod ownership;
mod prestart;
mod prices;
mod provider_limits;
mod providers;
mod proxy;
mod pull_requests;
mod questions;
mod queue;
mod records;
mod released;
mod remote;
mod replays;
mod review;
mod runners;
mod sandbox;
mod sharing;
mod showcase;
mod sign_on;
mod spending;
mod sql;
mod start_form;
mod steering;
mod studies;
mod subscriptions;
mod transfer;
mod tutorial;
mod verdicts;
mod web;
mod webhooks;
mod workspaces;

use serde_json::Value;

/// A PNG image of one pixel, in base64.
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

/// Runs `test` in an isolated environment, against the built binary or the one that
/// `MODELRUNNER_TEST_BINARY` names.
fn world(test: impl FnOnce(testkit::TestMachine)) {
    let binary = std::env::var("MODELRUNNER_TEST_BINARY");
    testkit::isolated(binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_modelrunner")), test);
}

/// Returns the value of `field` in each of the report's turns, as text.
fn turn_values(report: &Value, field: &str) -> Vec<String> {
    let text =
        |turn: &Value| turn[field].as_str().map_or_else(|| turn[field].to_string(), str::to_owned);
    report["turns"].as_array().unwrap().iter().map(text).collect()
}

/// Returns an API request for a one-round debate on the mock model.
fn debate(topic: &str) -> Value {
    serde_json::json!({"topic": topic, "backend": "openai", "rounds": 1})
}

/// Returns the JSON object `base` with the fields of `more` added or replaced.
fn with_fields(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// Resolves a path relative to the repository's root.
fn source(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Copies the sessions recorded from the earlier Bun tool into `~/.modelrunner`, where that tool
/// kept them.
fn copy_original_tools_sessions(world: &testkit::TestMachine) {
    let recorded = source("server/tests/data/modelrunner/sessions");
    let copy = format!("mkdir -p ~/.modelrunner && cp -R '{}' ~/.modelrunner/", recorded.display());
    world.shell(&copy).finish().exits(0);
}
