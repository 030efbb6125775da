//! Runs the scripts of `action.yml` and of the GitLab template, as their CI systems would.

use std::fs;

use testkit::{MockCodeHost, MockWebsite, TestMachine, assert_has};

use super::MockedPullRequest;
use crate::{source, world};

const ARGUMENTS: &str = "--seat openai:gpt --seat openai:qwen --exclude '*.md'";

/// Serves a release's package, whose program starts the one under test. Returns the site.
fn release(world: &TestMachine) -> MockWebsite {
    let name =
        format!("modelrunner-{}-linux-{}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    world.write(
        format!("../{name}/bin/modelrunner"),
        format!("#!/bin/sh\nexec {}/modelrunner \"$@\"\n", world.root.display()),
    );
    world.shell(&format!("cd; chmod +x {name}/bin/*; tar czf package {name}")).finish().exits(0);
    let site = MockWebsite::start("127.0.0.1");
    let path = format!(
        "/tools/modelrunner/releases/download/v{}/{name}.tar.gz",
        env!("CARGO_PKG_VERSION")
    );
    site.serve(&path, "application/gzip", fs::read(world.home.join("package")).unwrap());
    site
}

/// Returns the block of YAML text that follows the line `key`, without its indentation.
fn block(file: &str, key: &str) -> String {
    let yaml = fs::read_to_string(source(file)).unwrap();
    let mut lines = yaml.lines().skip_while(|line| line.trim() != key).skip(1).peekable();
    let indent = lines.peek().map(|line| line.len() - line.trim_start().len()).unwrap();
    let lines = lines.map_while(|line| line.strip_prefix(&" ".repeat(indent)));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_guide_shows_the_workflow_that_is_linted() {
    let [guide, workflow] = ["docs/guides/pull-requests.md", "packaging/github-workflow.yml"]
        .map(|path| fs::read_to_string(source(path)).unwrap());
    assert_has!(guide, &workflow, concat!("modelrunner@v", env!("CARGO_PKG_VERSION")));
}

#[test]
fn the_github_action_installs_the_release_and_posts() {
    world(|world| {
        let mut pull = MockedPullRequest::on_github(world);
        let site = release(&pull.world);
        let temp = pull.world.root.join("runner");
        pull.world
            .set("GITHUB_TOKEN", MockCodeHost::WORKFLOW_TOKEN)
            .set("GITHUB_ACTION_PATH", source("").display())
            .set("RUNNER_TEMP", temp.display())
            .set("RELEASES", site.url("/tools/modelrunner/releases"))
            .set("PULL_REQUEST", &pull.url)
            .set("FAIL_ON", "high")
            .set("ARGUMENTS", ARGUMENTS);
        let script = block("action.yml", "run: |");
        let output =
            pull.world.spawn(&testkit::find("bash"), &["-eo", "pipefail", "-c", &script]).finish();
        assert_has!(output.exits(3).stdout, "Cents are truncated");
        assert_eq!(
            (pull.inline().len(), pull.inline()[0].author.as_str()),
            (3, "github-actions[bot]")
        );
    });
}

#[test]
fn the_gitlab_template_installs_the_release_and_posts() {
    world(|world| {
        let mut pull = MockedPullRequest::on_gitlab(world);
        let site = release(&pull.world);
        pull.world
            .set("MODELRUNNER_RELEASES", site.url("/tools/modelrunner/releases"))
            .set("MODELRUNNER_VERSION", env!("CARGO_PKG_VERSION"))
            .set("CI_MERGE_REQUEST_PROJECT_URL", format!("{}/shop/api", pull.host.url()))
            .set("CI_MERGE_REQUEST_IID", 7)
            .set("MODELRUNNER_FAIL_ON", "")
            .set("MODELRUNNER_ARGUMENTS", ARGUMENTS);
        let script = block("packaging/gitlab-ci.yml", "- |");
        pull.world
            .spawn(&testkit::find("bash"), &["-eo", "pipefail", "-c", &script])
            .finish()
            .exits(0);
        assert_eq!(pull.inline().len(), 3);
    });
}
