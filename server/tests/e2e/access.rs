//! Calls every route as every kind of caller, and compares the result with the access rules in
//! `access.txt`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use testkit::{HttpClient, RunningServer, TestMachine};

use crate::{debate, with_fields, world};

const TABLE: &str = include_str!("access.txt");

/// One line of `access.txt`: a request, and the rule for who may send it.
struct AccessRow<'a> {
    /// The name of the rule that says who may use the route, such as `owner` or `admin`.
    rule: &'a str,
    method: &'a str,
    path: &'a str,
    /// The state that the session must be in before the request, or empty if any state will do.
    state: &'a str,
    query: &'a str,
    body: &'a str,
}

fn rows() -> impl Iterator<Item = AccessRow<'static>> {
    TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let mut words = line.split_whitespace().peekable();
        let [rule, method, path] = [(); 3].map(|()| words.next().unwrap());
        let (rule, state) = rule.split_once('/').unwrap_or((rule, ""));
        let query = words.next_if(|word| word.starts_with('?')).unwrap_or_default();
        AccessRow { rule, state, method, path, query, body: words.next().unwrap_or_default() }
    })
}

/// How the server responded to a request, as far as access control is concerned.
#[derive(Debug, PartialEq)]
enum AccessOutcome {
    /// The request passed the server's access checks.
    Allowed,
    SignIn,
    Forbidden,
    Missing,
    Refused(u16),
}

fn expected(rule: &str, caller: &str, is_private: bool) -> AccessOutcome {
    let is = |names: &str| names.split(' ').any(|name| name == caller);
    let names_session = ["reader", "writer", "owner"].contains(&rule);
    match rule {
        "open" => AccessOutcome::Allowed,
        "link" if is("link") => AccessOutcome::Allowed,
        "link" => AccessOutcome::Missing,
        _ if is("nobody revoked link") => AccessOutcome::SignIn,
        _ if names_session && is_private && is("viewer member") => AccessOutcome::Missing,
        "member" | "writer" if is("viewer read-only") => AccessOutcome::Forbidden,
        "owner" if !is("owner admin") => AccessOutcome::Forbidden,
        "admin" if !is("admin") => AccessOutcome::Forbidden,
        "password" if is("read-only") => AccessOutcome::Forbidden,
        _ => AccessOutcome::Allowed,
    }
}

/// Imports a copy of `export` as `owner`, and gives it a share link and a comment. Returns the
/// values for the placeholders in a route, such as `{id}`.
fn import_full_session(
    owner: &HttpClient,
    export: &str,
    n: usize,
    is_private: bool,
) -> BTreeMap<&'static str, String> {
    let mut export: serde_json::Value = serde_json::from_str(export).unwrap();
    let id = format!("20260101000000-{n:06}");
    export["id"] = json!(id);
    export["private"] = json!(is_private);
    owner.post("/api/v1/import", &export).is(200);
    let add = |part: &str, body| {
        owner.post(&format!("/api/v1/sessions/{id}/{part}"), body).is(201).json()
    };
    let token =
        add("shares", json!({"include_materials": true}))["token"].as_str().unwrap().to_owned();
    let comment = add("comments", json!({"turn": 1, "text": "X"}))["id"].to_string();
    let image = &export["events"][0]["event"]["spec"]["context"][0]["images"][0];
    BTreeMap::from([
        ("{id}", id),
        ("{digest}", image["digest"].as_str().unwrap().to_owned()),
        ("{token}", token),
        ("{comment}", comment),
        ("{export}", export.to_string()),
    ])
}

fn call_route(
    client: &HttpClient,
    row: &AccessRow,
    names: &BTreeMap<&str, String>,
) -> AccessOutcome {
    let fill = |text: &str| {
        names.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
    };
    let AccessRow { query, body, .. } = *row;
    let path = fill(&(row.path.replace("/shared/{id}", "/shared/{link}") + query));
    let (status, location) = match row.path.rsplit('/').next().unwrap() {
        "live" | "ws" => (client.socket(&path).err().unwrap_or(101), String::new()),
        "new" if row.method == "POST" => {
            let answer = client.submit(&[("topic", "X"), ("agent1", "demo"), ("agent2", "demo")]);
            (answer.status, answer.header("location").to_owned())
        }
        _ => {
            let kind = if body.starts_with('{') {
                "application/json"
            } else {
                "application/x-www-form-urlencoded"
            };
            let client = client
                .with("content-type", kind)
                .with("accept", "application/json, text/event-stream");
            let answer = client.send(row.method, &path, fill(body));
            (answer.status, answer.header("location").to_owned())
        }
    };
    match status {
        // The single sign-on routes are open to anyone, but return 404 because no provider is
        // configured.
        404 if row.path.starts_with("/sign-in/oidc") => AccessOutcome::Allowed,
        // An upload is its uploader's alone, so only a caller who may have any is told that it is missing.
        404 if row.path.starts_with("/uploads/") => AccessOutcome::Allowed,
        // The sample review is of no pull request, which only a caller who may post it is told.
        400 | 422 if row.path.ends_with("/post") => AccessOutcome::Allowed,
        401 if row.rule == "link" => AccessOutcome::Missing,
        401 => AccessOutcome::SignIn,
        303 if location.starts_with("/sign-in?") => AccessOutcome::SignIn,
        403 => AccessOutcome::Forbidden,
        404 => AccessOutcome::Missing,
        101 | 200..300 | 303 => AccessOutcome::Allowed,
        _ => AccessOutcome::Refused(status),
    }
}

fn put_in_state(owner: &HttpClient, row: &AccessRow, id: &str) {
    let is_study = row.path.contains("stud");
    let path = format!("/api/v1/{}/{id}", if is_study { "studies" } else { "sessions" });
    let steps: &[(&str, &str)] = match row.state {
        "" | "review" => &[],
        "queued" => &[("POST", "/continue")],
        "stopped" if is_study => &[("POST", "/stop")],
        "stopped" => &[("POST", "/continue"), ("POST", "/stop")],
        "trashed" => &[("DELETE", "")],
        other => panic!("there is no state {other:?}"),
    };
    for (method, step) in steps {
        let answer = owner.send(method, &format!("{path}{step}"), "");
        assert!(answer.status < 300, "{}", answer.body);
    }
}

/// Returns the export of a forked session that has a workspace file and an image.
fn sample_export(world: &TestMachine, server: &RunningServer) -> String {
    world.mock.respond(|call| {
        if call.tools().is_empty() {
            call.plain()
        } else {
            call.run_then_answer("echo made > a.txt")
        }
    });
    server.client().argue(with_fields(
        debate("X"),
        json!({"tools": true, "context": {"images": [{"base64": crate::PIXEL}]}}),
    ));
    server.client().post("/api/v1/sessions/latest/fork?wait=140", "").is(201);
    server.get("/api/v1/sessions/latest/export").body
}

fn sample_review_export(server: &RunningServer) -> String {
    let context = json!({"images": [{"base64": crate::PIXEL}]});
    let diff = "The plan has one line.";
    server
        .client()
        .argue(json!({"mode": "review", "backend": "demo", "diff": diff, "context": context}));
    server.get("/api/v1/sessions/latest/export").body
}

#[test]
fn every_route_has_a_row() {
    world(|world| {
        let served: BTreeSet<String> =
            world.run("routes").exits(0).stdout.lines().map(str::to_owned).collect();
        let listed: BTreeSet<String> =
            rows().map(|row| format!("{} {}", row.method, row.path)).collect();
        assert_eq!(served.symmetric_difference(&listed).collect::<Vec<_>>(), [""; 0]);
    });
}

#[test]
fn every_route_lets_in_whom_its_row_says_and_nobody_else() {
    world(|world| {
        world.configure("[webhooks]\nallow = ['127.0.0.1']\n[web]\nallow = ['127.0.0.1']\n");
        let code_host = testkit::MockCodeHost::start(world.folder.clone());
        let website = testkit::MockWebsite::start("127.0.0.1");
        website.serve("/", "text/plain", "Words");
        let first = world.serve("");
        let export = sample_export(&world, &first);
        let review = sample_review_export(&first);
        let server = world.serve("--no-worker");
        let asset = first
            .get("/")
            .body
            .split("href=\"/assets/")
            .nth(1)
            .unwrap()
            .split('/')
            .next()
            .unwrap()
            .to_owned();
        first.process.signal(testkit::Signal::TERM);
        for (name, role) in
            [("admin", "admin"), ("owner", "member"), ("member", "member"), ("viewer", "viewer")]
        {
            world.add_account(name, role);
        }
        world.run("runners add demo spare --yes").exits(0);
        let revoked = world.add_account("revoked", "admin");
        world.run("users deactivate revoked").exits(0);
        world.run("users activate revoked").exits(0);
        let print =
            |line| world.run(line).exits(0).stdout.trim().rsplit('/').next().unwrap().to_owned();
        let read_only = print("users token owner --read-only");
        let owner = server.with_token(&print("users token owner"));
        let mut callers = vec![
            ("nobody", server.client()),
            ("link", server.client()),
            ("revoked", server.with_token(&revoked)),
            ("read-only", server.with_token(&read_only)),
        ];
        callers.extend(
            ["viewer", "member", "owner", "admin"]
                .map(|name| (name, server.sign_in(name, TestMachine::PASSWORD))),
        );

        let mut mismatches = Vec::new();
        let mut session_numbers = 0..;
        let mut fresh = |export, is_private| {
            import_full_session(&owner, export, session_numbers.next().unwrap(), is_private)
        };
        let mut sessions = [false, true].map(|is_private| fresh(&export, is_private));
        let batch = owner
            .post("/api/v1/queue", json!({"jobs": [{"topic": "X", "backend": "demo"}]}))
            .json()["batch"]
            .as_str()
            .unwrap()
            .to_owned();
        let mut worker = None;
        for row in rows() {
            if row.path == "/prompt" {
                server.with_token(&print("users token admin")).send("DELETE", "/api/v1/queue", "");
                worker = Some(world.start("worker --backends openai", &[]));
            }
            let names_session = ["reader", "writer", "owner", "link"].contains(&row.rule);
            for is_private in
                [false, true].into_iter().filter(|is_private| names_session || !is_private)
            {
                for (caller, client) in &callers {
                    let mut names = match row.state {
                        "" => sessions[usize::from(is_private)].clone(),
                        "review" => fresh(&review, is_private),
                        _ => fresh(&export, is_private),
                    };
                    let link = if *caller == "link" {
                        names["{token}"].clone()
                    } else {
                        names["{id}"].clone()
                    };
                    // A share link's token must not work as a cookie or as a bearer token either.
                    let client = match *caller {
                        "link" => client
                            .with("cookie", format!("modelrunner={link}"))
                            .with("authorization", format!("Bearer {link}")),
                        _ => client.clone(),
                    };
                    if row.path.starts_with("/welcome/") || row.path.ends_with("/welcome") {
                        names.extend([
                            ("{token}", print("users invite")),
                            ("{new}", format!("new-{caller}")),
                        ]);
                    }
                    let name =
                        if row.path.starts_with("/assets/") { "style.css" } else { "synthesis.md" };
                    names.extend([
                        ("{link}", link),
                        ("{hash}", asset.clone()),
                        ("{name}", name.into()),
                        ("{workspace}", "A".into()),
                        ("{*path}", "a.txt".into()),
                        ("{model}", "spare".into()),
                        ("{upload}", "none".into()),
                        ("{page}", website.url("/")),
                        ("{backend}", "added".into()),
                        ("{account}", "revoked".into()),
                        ("{webhook}", "1".into()),
                        ("{host}", "1".into()),
                        ("{host_url}", code_host.url()),
                        ("{host_token}", testkit::MockCodeHost::TOKEN.into()),
                        ("{batch}", batch.clone()),
                    ]);
                    if row.path == "/queue/{id}" {
                        let job = json!({"mode": "debate", "topic": "X", "agent1": "demo", "agent2": "demo"});
                        names.insert(
                            "{id}",
                            owner.post("/queue", job).json()["queued"][0]
                                .as_str()
                                .unwrap()
                                .to_owned(),
                        );
                        owner
                            .send(
                                "PATCH",
                                "/api/v1/sessions/latest",
                                json!({"private": is_private}),
                            )
                            .is(200);
                    } else if row.path.contains("stud") && names_session {
                        let eval = json!({"questions": [{"question": "X", "answer": "1"}], "backend": "demo", "private": is_private});
                        names.insert("{id}", owner.post("/api/v1/evals", eval).is(201).id());
                    }
                    put_in_state(&owner, &row, &names["{id}"]);
                    let actual = call_route(&client, &row, &names);
                    let mut expected_outcome = expected(row.rule, caller, is_private);
                    // `/queue/{id}` finds its job in a list of sessions, and such lists omit other
                    // people's private sessions even for an admin.
                    if (row.path, *caller, is_private) == ("/queue/{id}", "admin", true) {
                        expected_outcome = AccessOutcome::Missing;
                    }
                    // A viewer's write may be refused with 403 before the session is looked up.
                    let is_refused_early = (&actual, &expected_outcome, *caller)
                        == (&AccessOutcome::Forbidden, &AccessOutcome::Missing, "viewer")
                        && row.rule != "reader";
                    if actual != expected_outcome && !is_refused_early {
                        mismatches.push(format!(
                            "{} {} {}, {caller}, private {is_private}: {actual:?}, not {expected_outcome:?}",
                            row.method, row.path, row.body
                        ));
                    }
                    if actual == AccessOutcome::Allowed && row.rule == "owner" {
                        sessions[usize::from(is_private)] = fresh(&export, is_private);
                    }
                }
            }
        }
        assert!(worker.is_some());
        assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    });
}
