//! Every route against every kind of caller. The rows are in `access.txt`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use testkit::{Client, Server, World};

use crate::{debate, plus, world};

const TABLE: &str = include_str!("access.txt");

struct Row<'a> {
    /// Who may use it.
    rule: &'a str,
    method: &'a str,
    path: &'a str,
    /// What its session must be.
    state: &'a str,
    query: &'a str,
    body: &'a str,
}

fn rows() -> impl Iterator<Item = Row<'static>> {
    TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let mut words = line.split_whitespace().peekable();
        let [rule, method, path] = [(); 3].map(|()| words.next().unwrap());
        let (rule, state) = rule.split_once('/').unwrap_or((rule, ""));
        let query = words.next_if(|word| word.starts_with('?')).unwrap_or_default();
        Row { rule, state, method, path, query, body: words.next().unwrap_or_default() }
    })
}

#[derive(Debug, PartialEq)]
enum Outcome {
    /// It succeeded.
    Allowed,
    SignIn,
    Forbidden,
    Missing,
    Refused(u16),
}

fn expected(rule: &str, caller: &str, is_private: bool) -> Outcome {
    let is = |names: &str| names.split(' ').any(|name| name == caller);
    let names_session = ["reader", "writer", "owner"].contains(&rule);
    match rule {
        "open" => Outcome::Allowed,
        "link" if is("link") => Outcome::Allowed,
        "link" => Outcome::Missing,
        _ if is("nobody revoked link") => Outcome::SignIn,
        _ if names_session && is_private && is("viewer member") => Outcome::Missing,
        "member" | "writer" if is("viewer read-only") => Outcome::Forbidden,
        "owner" if !is("owner admin") => Outcome::Forbidden,
        "admin" if !is("admin") => Outcome::Forbidden,
        "password" if is("read-only") => Outcome::Forbidden,
        _ => Outcome::Allowed,
    }
}

/// A session of the owner's that has everything a route can name.
fn furnish(
    owner: &Client,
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

fn attempt(client: &Client, row: &Row, names: &BTreeMap<&str, String>) -> Outcome {
    let fill = |text: &str| {
        names.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
    };
    let Row { query, body, .. } = *row;
    let path = fill(&(row.path.replace("/shared/{id}", "/shared/{link}") + query));
    let (status, place) = match row.path.rsplit('/').next().unwrap() {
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
        // Anyone gets as far as being told that no provider is set up.
        404 if row.path.starts_with("/sign-in/oidc") => Outcome::Allowed,
        401 if row.rule == "link" => Outcome::Missing,
        401 => Outcome::SignIn,
        303 if place.starts_with("/sign-in?") => Outcome::SignIn,
        403 => Outcome::Forbidden,
        404 => Outcome::Missing,
        101 | 200..300 | 303 => Outcome::Allowed,
        _ => Outcome::Refused(status),
    }
}

fn put_in_state(owner: &Client, row: &Row, id: &str) {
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

/// A fork, with a file and an image.
fn specimen(world: &World, server: &Server) -> String {
    world.mock.respond(|call| {
        if call.tools().is_empty() {
            call.plain()
        } else {
            call.run_then_answer("echo made > a.txt")
        }
    });
    server.client().argue(plus(
        debate("X"),
        json!({"tools": true, "context": {"images": [{"base64": crate::PIXEL}]}}),
    ));
    server.client().post("/api/v1/sessions/latest/fork?wait=140", "").is(201);
    server.get("/api/v1/sessions/latest/export").body
}

fn review_specimen(server: &Server) -> String {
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
        world.configure("[webhooks]\nallow = ['127.0.0.1']\n");
        let first = world.serve("");
        let export = specimen(&world, &first);
        let review = review_specimen(&first);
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
                .map(|name| (name, server.sign_in(name, World::PASSWORD))),
        );

        let mut wrong = Vec::new();
        let mut made = 0..;
        let mut fresh =
            |export, is_private| furnish(&owner, export, made.next().unwrap(), is_private);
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
                    // A link's token is no use as a cookie or a bearer token either.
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
                        ("{backend}", "added".into()),
                        ("{account}", "revoked".into()),
                        ("{webhook}", "1".into()),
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
                    let got = attempt(&client, &row, &names);
                    let mut wanted = expected(row.rule, caller, is_private);
                    // A job is found only in a list, and no list has another's private session.
                    if (row.path, *caller, is_private) == ("/queue/{id}", "admin", true) {
                        wanted = Outcome::Missing;
                    }
                    // Someone who may write nothing can be told so before the session is looked for.
                    let is_told_early = (&got, &wanted, *caller)
                        == (&Outcome::Forbidden, &Outcome::Missing, "viewer")
                        && row.rule != "reader";
                    if got != wanted && !is_told_early {
                        wrong.push(format!(
                            "{} {} {}, {caller}, private {is_private}: {got:?}, not {wanted:?}",
                            row.method, row.path, row.body
                        ));
                    }
                    if got == Outcome::Allowed && row.rule == "owner" {
                        sessions[usize::from(is_private)] = fresh(&export, is_private);
                    }
                }
            }
        }
        assert!(worker.is_some());
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    });
}
