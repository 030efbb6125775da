//! Tests of the web server without a browser: its request guards, and its pages and forms without
//! JavaScript.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use testkit::{
    ReplyGate, ScriptedReply, Signal, WebSocketClient, assert_has, assert_lacks, signal_all, until,
};

use crate::world;

const DEBATE: [(&str, &str); 4] =
    [("topic", "X"), ("agent1", "openai"), ("agent2", "openai"), ("rounds", "1")];

#[test]
fn other_sites_can_neither_start_nor_read_a_session() {
    world(|world| {
        let server = world.serve("");
        let id = world.detach("prompt X --backend demo");
        for foreign in [
            ("host", "evil.example"),
            ("host", "localhost.evil.example:7420"),
            ("origin", "http://evil.example"),
            ("origin", "http://127.0.0.1:1"),
            ("origin", "null"),
            ("sec-fetch-site", "cross-site"),
        ] {
            assert_eq!(server.submit(&DEBATE, &[foreign]).status, 403, "{foreign:?}");
            for (method, path) in [("GET", "/"), ("GET", "/metrics"), ("POST", "/page-data/steer")]
            {
                assert_eq!(
                    server.send(method, path, &[foreign], "").status,
                    403,
                    "{foreign:?} {path}"
                );
            }
        }
        let live = format!("/s/{id}/live");
        assert!(
            WebSocketClient::open(&server.address, &live, Some("http://evil.example")).is_none()
        );
        assert!(WebSocketClient::open(&server.address, &live, Some(&server.url())).is_some());
        assert_eq!(world.mock.labels(), "");
        let link = [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-mode", "navigate"),
            ("host", "localhost:9000"),
        ];
        assert_eq!(server.send("GET", "/", &link, "").status, 200);
    });
}

#[test]
fn forms_and_reading_work_with_no_script() {
    world(|world| {
        let server = world.serve("");
        let gate = ReplyGate::default();
        world.mock.at("B1", ScriptedReply::hold(&gate));
        let started = server.submit(&DEBATE, &[("origin", &server.url())]);
        assert_eq!(started.status, 303, "{}", started.body);
        let page = started.header("location");
        until("the words in flight", || {
            server.get(page).body.contains(">Before the gate.<").then_some(())
        });
        assert_has!(server.get(page).body, "<p>Words of A1.</p>", "http-equiv=\"refresh\"");

        let id = &page[3..];
        let back = server.url() + page;
        let headers = [
            ("content-type", "application/x-www-form-urlencoded"),
            ("accept", "text/html"),
            ("referer", &back),
        ];
        let noted = server.send(
            "POST",
            "/page-data/steer",
            &headers,
            format!("form[id]={id}&form[action]=note&form[text]=Be+brief"),
        );
        assert_eq!(noted.status, 302);
        gate.open();
        world.reaches(id, "completed");
        assert_has!(world.mock.call("Judge").text, "Be brief");
        assert_has!(server.get("/").body, page);
        assert_has!(server.get(&format!("{page}/download/synthesis.md")).body, "Words of Judge.");
        for missing in ["/s/20200101000000-aaaaaa", "/s/nope", "/nope"] {
            assert_eq!(server.get(missing).status, 404, "{missing}");
        }
    });
}

#[test]
fn a_refused_form_keeps_what_was_typed_as_text() {
    world(|world| {
        world.configure("[limits]\nrequest_bytes = 10000\n");
        let server = world.serve("");
        let refused = server.submit(
            &[("topic", "</textarea><script>alert(1)</script>"), ("rounds", "\"many")],
            &[],
        );
        assert_eq!(refused.status, 422);
        assert_has!(
            refused.body,
            "&lt;/textarea>&lt;script>alert(1)",
            "value=\"&quot;many\"",
            "is not a whole number"
        );
        assert_lacks!(refused.body, "<script>alert(1)");
        let too_large = server.submit(&[("topic", &"x".repeat(20_000))], &[]);
        assert_eq!(too_large.status, 413);
        assert_has!(too_large.body, "limit of 10 kB");
    });
}

#[test]
fn a_client_that_sends_its_whole_request_before_reading_gets_an_early_refusal() {
    const MEGABYTE: usize = 1_000_000;

    world(|world| {
        let token = world.add_account("ada", "admin");
        let server = world.serve("--no-worker");
        let signed_in = format!("Authorization: Bearer {token}");
        let send_head = |path: &str, header: &str, length: usize| {
            let mut connection = TcpStream::connect(&server.address).unwrap();
            let head = format!(
                "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{header}\r\n\
                 Content-Length: {length}\r\n\r\n"
            );
            connection.write_all(head.as_bytes()).unwrap();
            connection
        };
        let read_response = |mut connection: TcpStream| {
            let mut response = String::new();
            connection.read_to_string(&mut response).unwrap();
            response
        };

        // Each body is larger than the kernel's buffers, so it cannot be sent unless it is read.
        for (path, header, length, expected) in [
            ("/new", "Accept: text/html", 20 * MEGABYTE, "location: /sign-in?next="),
            ("/uploads?name=a.txt", "Accept: */*", 20 * MEGABYTE, "HTTP/1.1 401"),
            ("/new", "Origin: http://evil.example", 20 * MEGABYTE, "HTTP/1.1 403"),
            ("/api/v1/nothing", &signed_in, 20 * MEGABYTE, "HTTP/1.1 404"),
            ("/new", &signed_in, 20 * MEGABYTE, "did not arrive whole"),
            ("/api/v1/sessions", &signed_in, 30 * MEGABYTE, "limits.request_bytes"),
        ] {
            let mut connection = send_head(path, header, length);
            connection.write_all(&vec![b'x'; length]).expect(expected);
            assert_has!(read_response(connection), expected);
        }

        let waiting = send_head("/api/v1/sessions", "Expect: 100-continue", 30 * MEGABYTE);
        assert!(read_response(waiting).starts_with("HTTP/1.1 413"));
    });
}

#[test]
fn the_server_reads_no_path_and_grants_only_what_its_operator_listed() {
    world(|mut world| {
        world.set("MODELRUNNER_SANDBOX", "landlock");
        let secret = world.write("secret.txt", "FILE-CANARY").display().to_string();
        let shared = world.write("shared/readme.txt", "").parent().unwrap().display().to_string();
        std::os::unix::fs::symlink(&world.folder, format!("{shared}/out")).unwrap();
        let server = world.serve(&format!("--allow-read {shared}"));
        let submit = |more: &[(&str, &str)]| server.submit(&[&DEBATE, more].concat(), &[]);

        world.reaches(&submit(&[("context", &secret)]).header("location")[3..], "completed");
        assert_lacks!(world.mock.call("A1").text, "FILE-CANARY");
        assert_has!(
            submit(&[("tools", "on"), ("sandbox", "unconfined")]).body,
            "--allow-no-sandbox"
        );
        for path in [
            "/".to_owned(),
            secret,
            format!("{shared}/.."),
            format!("{shared}/out"),
            "shared".to_owned(),
        ] {
            assert_has!(submit(&[("tools", "on"), ("read", &path)]).body, "--allow-read");
        }
        world.reaches(
            &submit(&[("tools", "on"), ("read", &shared)]).header("location")[3..],
            "completed",
        );

        let own =
            world.run("prompt X --backend openai --tools --no-sandbox --json").exits(0).json();
        for action in ["continue", "fork"] {
            let order = format!("form[id]={}&form[action]={action}", own["id"].as_str().unwrap());
            let form = [("content-type", "application/x-www-form-urlencoded")];
            assert_has!(
                server.send("POST", "/page-data/steer", &form, order).body,
                "--allow-no-sandbox"
            );
        }
    });
}

#[test]
fn readiness_follows_the_database_and_health_does_not() {
    world(|world| {
        let server = world.serve("");
        assert_eq!(server.get("/ready").status, 200);
        signal_all("postgres", Signal::STOP);
        assert_eq!((server.get("/ready").status, server.get("/health").status), (503, 200));
        assert_has!(server.get("/metrics").body, "modelrunner_database_up 0");
        signal_all("postgres", Signal::CONT);
        until("readiness", || (server.get("/ready").status == 200).then_some(()));
    });
}

#[test]
fn text_cannot_end_a_pages_title_or_the_data_that_it_carries() {
    world(|world| {
        let server = world.serve("");
        let topic = "</title></script><!--<script>alert(1)</script>";
        let id = server.client().argue(crate::debate(topic));
        for path in ["/".to_owned(), format!("/s/{id}"), format!("/s/{id}/fork")] {
            let page = server.get(&path).is(200).body;
            let (_, seed) = page.split_once(r#"type="application/json">"#).unwrap();
            let seed: serde_json::Value =
                serde_json::from_str(seed.split('<').next().unwrap()).unwrap();
            assert_eq!(seed.to_string().contains(topic), path != "/");
            testkit::assert_lacks!(page, "<script>alert");
        }
        let export = server.get(&format!("/api/v1/sessions/{id}/export?format=html"));
        testkit::assert_lacks!(export.is(200).body, "<script");
        assert_has!(server.get("/new?topic=a%2520b").body, ">a%20b</textarea>");
    });
}

#[test]
fn saving_or_deleting_a_preset_keeps_what_was_typed_and_shows_what_is_set() {
    world(|world| {
        let server = world.serve("");
        let typed = [("context", "Twelve of us."), ("private", "on"), ("preset_name", "Ours")];
        for (button, is_listed) in
            [(("save_preset", "on"), true), (("delete_preset", "Ours"), false)]
        {
            let page = server.submit(&[&DEBATE[..], &typed, &[button]].concat(), &[]).is(200).body;
            assert_has!(
                page,
                ">Twelve of us.</textarea>",
                "<details open class=\"\"><summary>Budget"
            );
            assert_eq!(page.contains("preset=Ours"), is_listed);
        }
        assert_eq!(world.mock.labels(), "");
    });
}

#[test]
fn a_judge_with_only_a_model_is_on_the_first_seats_backend() {
    world(|world| {
        let server = world.serve("");
        server.submit(&[&DEBATE[..], &[("judge_model", "wise")]].concat(), &[]).is(303);
        assert_eq!(world.mock.call("Judge").body["model"], "wise");
    });
}

#[test]
fn a_form_that_is_sent_after_its_sign_in_has_ended_leads_to_the_sign_in() {
    world(|world| {
        world.add_account("ada", "admin");
        let server = world.serve("");
        let browser = server.client().with("accept", "text/html,*/*");
        assert_eq!(
            browser.submit(&DEBATE).is(303).header("location"),
            "/sign-in?next=%2Fnew%3Funsent"
        );
        assert_eq!(browser.form("/sign-out", "").is(303).header("location"), "/sign-in?next=%2F");
        browser.post("/api/v1/sessions", crate::debate("X")).is(401);
    });
}

#[test]
fn the_reference_has_the_chosen_theme() {
    world(|world| {
        let page =
            world.serve("").client().with("cookie", "modelrunner_theme=dark").get("/api/v1/docs");
        assert_has!(page.body, "data-theme=\"dark\"");
    });
}

#[test]
fn limits_past_32_bits_fit_the_page() {
    world(|world| {
        world.configure("[limits]\nfile_bytes = 5000000000\nrequest_bytes = 6000000000\n");
        assert_has!(world.serve("").get("/new").is(200).body, "\"file_bytes\":5000000000");
    });
}
