//! Tests that no failure repeats a comment, and that a token reaches nothing but its host.

use serde_json::json;
use testkit::{
    HostFault, MockCodeHost, MockWebsite, ReplyGate, ScriptedReply, Signal, assert_has,
    assert_lacks, until,
};

use super::{AFTER, FAULTS, MockedPullRequest, commit, fresh_job, in_origin, reply, start_review};
use crate::world;

#[test]
fn nothing_is_posted_unless_that_is_asked_for_and_a_clone_is_left_as_it_was() {
    world(|world| {
        let pull = MockedPullRequest::on_github(world);
        let remote = format!(
            "git clone -qb main ~/origin .; git remote set-url origin {}/shop/api.git",
            pull.host.url()
        );
        pull.world.shell(&remote).finish().exits(0);
        let files =
            || pull.world.shell("find . -type f | sort | xargs sha256sum").finish().exits(0).stdout;
        let before = files();
        pull.host.comment("maintainer", "/dismiss 1 This is meant for an earlier review", None);
        assert_has!(
            pull.review("--post --dry-run").exits(0).stdout,
            "pay.py",
            "title and description"
        );
        assert_has!(
            start_review(&pull.world, "7", "").finish().exits(3).stdout,
            "Cents are truncated"
        );
        assert!(pull.host.requests().iter().all(|request| request["method"] == "GET"));
        assert_eq!(files(), before);

        // Posting afterwards makes no call, and a fix that a run in between has seen is still marked.
        let calls = pull.world.mock.calls().len();
        pull.review("--post").exits(3);
        assert_eq!((pull.world.mock.calls().len(), pull.inline().len()), (calls, 3));
        commit(&pull.world, &AFTER.replace("int(price * 100)", "round(price * 100.0)"));
        assert_has!(pull.review("").exits(3).stdout, "there was no finding 1 when it was written");
        pull.review("--post").exits(3);
        assert_has!(pull.inline()[0].body, "**Fixed**");
    });
}

#[test]
fn a_timeout_a_rate_limit_and_a_refused_line_repeat_nothing() {
    world(|world| {
        let pull = MockedPullRequest::on_github(world);
        pull.host.fail("GET", "/pulls/7", HostFault::Refused(403, ("retry-after", "1".to_owned())));
        pull.host.fail("POST", "/issues/7/comments", HostFault::DoneButFails(504));
        let refusal = HostFault::Refused(422, ("x-reason", "line".to_owned()));
        for fault in [refusal.clone(), HostFault::DoneButFails(502), refusal.clone(), refusal] {
            pull.host.fail("POST", "/reviews", fault);
        }
        assert_has!(
            pull.review("--post").exits(3).stderr,
            "A comment on pay.py is in the summary instead."
        );
        assert_eq!(pull.inline().len(), 2);
        assert_has!(pull.summary(), "**Medium: Labels shout**");

        pull.host.repeat(&pull.inline()[0]);
        pull.review("--post").exits(3);
        let lines: Vec<u64> =
            pull.inline().into_iter().map(|comment| comment.place.unwrap().1).collect();
        assert_eq!(lines, [2, 10, 6]);
    });
}

#[test]
fn a_job_that_is_killed_halfway_is_finished_by_the_next() {
    world(|world| {
        let pull = MockedPullRequest::on_gitlab(world);
        pull.host.fail("POST", "/discussions", HostFault::DoneButHangs);
        let job = start_review(&fresh_job(&pull.world), &pull.url, "--post");
        until("the first comment", || (pull.inline().len() == 1).then_some(()));
        job.signal(Signal::KILL);
        let calls = pull.world.mock.calls().len();
        assert_has!(pull.review("--post").exits(3).stderr, "2 new comments");
        assert_eq!((pull.inline().len(), pull.world.mock.calls().len()), (3, calls));
        assert_has!(pull.summary(), "<!-- modelrunner summary - ");
    });
}

#[test]
fn two_jobs_at_once_post_each_fault_once_in_whatever_words_they_found_it() {
    world(|world| {
        let pull = MockedPullRequest::on_gitlab(world);
        let gate = ReplyGate::default();
        let held = gate.clone();
        pull.world.mock.respond(move |call| match (reply(call), call.label().as_str()) {
            (ScriptedReply::Say(text), "Checker") => {
                ScriptedReply::Hold(String::new(), held.clone(), text)
            }
            (ScriptedReply::Say(text), _)
                if call.credential == "second" && call.body["model"] == "gpt" =>
            {
                let reworded: Vec<String> = text
                    .lines()
                    .rev()
                    .map(|line| line.replace("\"title\":\"", "\"title\":\"Again: "))
                    .collect();
                ScriptedReply::Say(reworded.join("\n"))
            }
            (reply, _) => reply,
        });
        let jobs = ["first", "second"].map(|key| {
            start_review(&fresh_job(&pull.world).with("OPENAI_API_KEY", key), &pull.url, "--post")
        });
        until("both checks", || {
            (pull.world.mock.labels().matches("Checker").count() == 2).then_some(())
        });
        gate.open();
        for job in jobs {
            assert_has!(job.finish().exits(3).stderr, "Posted the summary");
        }
        assert_eq!(pull.inline().len(), 3);
        assert_has!(pull.summary(), "4 findings to fix");
    });
}

#[test]
fn after_a_push_comments_stay_on_the_reviewed_commit_and_a_late_job_undoes_nothing() {
    world(|world| {
        let pull = MockedPullRequest::on_github(world);
        let reviewed = in_origin(&pull.world, "git rev-parse HEAD");
        let gate = ReplyGate::default();
        let held = gate.clone();
        pull.world.mock.respond(move |call| match reply(call) {
            ScriptedReply::Say(text) => ScriptedReply::Hold(String::new(), held.clone(), text),
            other => other,
        });
        let job = start_review(&pull.world, &pull.url, "--post");
        pull.world.mock.call("Finder");
        commit(
            &pull.world,
            &format!(
                "import math\n\n\n{}",
                AFTER.replace("int(price * 100)", "round(price * 100.0)")
            ),
        );
        gate.open();
        job.finish().exits(3);
        assert_eq!(pull.inline()[0].place, Some(("pay.py".to_owned(), 2, reviewed)));
        assert_has!(pull.summary(), "The branch has moved since");

        let first = pull.world.report("latest")["id"].take();
        pull.review("--post").exits(3);
        let summary = pull.summary();
        assert_lacks!(summary, "has moved");
        let server = pull.world.serve("");
        let token = json!({"kind": "github", "url": pull.host.url(), "token": MockCodeHost::TOKEN, "repositories": ["*"]});
        server.client().post("/api/v1/code-hosts", token).is(201);
        let late =
            server.client().post(&format!("/api/v1/sessions/{}/post", first.as_str().unwrap()), "");
        assert_has!(late.is(409).body, "a later commit");
        assert_eq!(pull.summary(), summary);
    });
}

#[test]
fn a_read_only_token_leaves_the_exit_code_to_the_gate_and_an_outage_does_not() {
    world(|world| {
        let mut pull = MockedPullRequest::on_github(world);
        pull.world.set("GITHUB_TOKEN", MockCodeHost::READ_ONLY_TOKEN);
        let output = pull.review("--post").exits(3);
        assert_has!(output.stdout, "Cents are truncated");
        assert_has!(output.stderr, "The review was not posted.", "may read but not comment");
        let without_gate =
            format!("review --seat openai:gpt --seat openai:qwen --post --pr {}", pull.url);
        pull.world.run(&without_gate).exits(0);

        pull.world.set("GITHUB_TOKEN", MockCodeHost::WORKFLOW_TOKEN);
        pull.host.fail(
            "POST",
            "/issues/7/comments",
            HostFault::Refused(429, ("retry-after", "3600".to_owned())),
        );
        assert_has!(pull.world.run(&without_gate).exits(1).stderr, "rate limit, which ends in");
        pull.world.run(&without_gate).exits(0);
        pull.host.comment("maintainer", "/dismiss 1 Intended", None);
        assert_has!(pull.world.run(&without_gate).exits(0).stderr, "may not resolve threads");
        assert_has!(pull.inline()[0].body, "**Dismissed.**");
    });
}

#[test]
fn a_token_reaches_no_other_host_no_seat_and_no_record() {
    world(|world| {
        let pull = MockedPullRequest::on_github(world);
        let other = MockWebsite::start("127.0.0.1");
        for path in ["/pulls/7", "/info/refs"] {
            pull.host.fail(
                "GET",
                path,
                HostFault::Refused(302, ("location", other.url("/elsewhere"))),
            );
            assert_has!(pull.review("").exits(2).stderr, "302");
        }
        assert_eq!(other.requests().len(), 0);

        // The mock answers 404 to a request without a token, and 401 to one with a wrong token.
        let refusal =
            start_review(&pull.world.with("GITHUB_SERVER_URL", other.url("")), &pull.url, "")
                .finish();
        assert_has!(
            refusal.exits(2).stderr,
            "404",
            "There is no token for",
            &format!("GITHUB_SERVER_URL={}", pull.host.url())
        );
        let refusal =
            start_review(&pull.world.with("GITHUB_TOKEN", "a-wrong-token"), &pull.url, "")
                .finish()
                .exits(2);
        assert_has!(refusal.stderr, "401", "[token]");
        let refusal =
            start_review(&pull.world.with("GITHUB_TOKEN", ""), &pull.url, "--post").finish();
        assert_has!(refusal.exits(2).stderr, "Posting needs a token");
        assert_eq!(pull.world.mock.calls().len(), 0);

        pull.world.mock.respond(|call| match call.tool_result() {
            None => ScriptedReply::Run("env; cat /proc/*/environ; ls -a".to_owned()),
            Some(_) => ScriptedReply::say("<finding>null</finding>"),
        });
        let output = pull.review("--tools").exits(0);
        let call = pull.world.mock.call("Finder");
        assert_has!(call.tool_result().unwrap(), "shop.py");
        assert_lacks!(call.tools().join(" "), "read_page");
        let export = pull.world.run("export latest --format json").exits(0);
        assert_eq!(export.json()["events"][0]["event"]["spec"]["tools"]["network"], "none");
        assert_lacks!(
            format!("{}{}{}", call.body, export.stdout, output.stderr),
            MockCodeHost::TOKEN
        );
    });
}

#[test]
fn a_large_review_fits_in_the_hosts_limits_with_its_most_severe_findings_first() {
    world(|world| {
        let pull = MockedPullRequest::on_github(world);
        commit(
            &pull.world,
            &(0..150)
                .map(|number| format!("value_{number} = compute({number})\n"))
                .collect::<String>(),
        );
        pull.world.mock.respond(|call| {
            let finding = |number: u64| {
                let mut random = fastrand::Rng::with_seed(number);
                let why: String = std::iter::repeat_with(|| random.alphabetic()).take(1_500).collect();
                let severity = if number == 149 { "high" } else { "medium" };
                let quote = format!("value_{number} = compute({number})");
                format!("<finding>{}</finding>\n", json!({"file": FAULTS[0].0, "quote": quote, "severity": severity, "title": quote, "why": why}))
            };
            let is_first_finder = call.label() == "Finder" && call.body["model"] == "gpt";
            if is_first_finder { ScriptedReply::Say((0..150).map(finding).collect()) } else { reply(call) }
        });
        for _ in 0..2 {
            assert_has!(
                start_review(&fresh_job(&pull.world), &pull.url, "--post").finish().exits(3).stdout,
                "150 confirmed findings"
            );
            assert_eq!(pull.inline().len(), 15);
        }
        assert_has!(pull.inline()[0].body, "**High: value");
        assert_has!(pull.summary(), "150 findings to fix", "did not fit here");
    });
}
