//! Tests of signing in and of account administration.

use serde_json::json;
use testkit::{HttpClient, HttpResponse, TestMachine, assert_has, assert_lacks};

use crate::{debate, with_fields, world};

/// Returns the token or link that the settings page shows only once.
fn secret(page: HttpResponse) -> String {
    page.is(200).body.split("id=\"secret\">").nth(1).unwrap().split('<').next().unwrap().to_owned()
}

fn submit_welcome_form(
    client: &HttpClient,
    link: &str,
    name: &str,
    password: &str,
) -> HttpResponse {
    client
        .form(&link[link.find("/welcome/").unwrap()..], &format!("name={name}&password={password}"))
}

#[test]
fn an_exposed_server_is_shut_until_its_one_time_link_makes_an_admin_who_owns_what_came_before() {
    world(|world| {
        world.run("prompt Earlier --backend openai").exits(0);
        for flags in ["--bind 0.0.0.0", "--public-url https://debates.example.com"] {
            world.serve(flags).get("/api/v1/sessions").is(401);
        }
        let server = world.serve("--public-url https://debates.example.com");
        let printed = server.process.shows("https://debates.example.com/welcome/").stdout();
        let proxied = server
            .client()
            .with("host", "debates.example.com")
            .with("origin", "https://debates.example.com");
        assert_has!(
            submit_welcome_form(&proxied, printed.trim(), "ada", "short").is(422).body,
            "10 characters"
        );
        let joined =
            submit_welcome_form(&proxied, printed.trim(), "Ada", TestMachine::PASSWORD).is(303);
        let cookie = joined.header("set-cookie");
        assert_has!(cookie, "__Host-", "HttpOnly", "SameSite=Lax", "Secure");
        submit_welcome_form(&proxied, printed.trim(), "eve", TestMachine::PASSWORD).is(404);

        let cookie = cookie.split(';').next().unwrap();
        let ada = proxied.with("cookie", cookie);
        assert_eq!(ada.get("/api/v1/sessions/latest").json()["owner"], "ada");
        assert_has!(ada.get("/").header("content-security-policy"), "default-src 'none'");
        assert_has!(
            secret(ada.form("/settings", "action=invite")),
            "https://debates.example.com/welcome/"
        );
        for origin in ["https://evil.example", "http://debates.example.com"] {
            server
                .client()
                .with("cookie", cookie)
                .with("origin", origin)
                .post("/api/v1/sessions", debate("X"))
                .is(403);
        }
    });
}

#[test]
fn invitations_passwords_and_tokens_work_and_none_is_stored() {
    world(|world| {
        world.add_account("ada", "admin");
        let server = world.serve("");
        let ada = server.sign_in("ada", TestMachine::PASSWORD);
        let stranger = server.client();
        let invitation = secret(ada.form("/settings", "action=invite&role=viewer"));
        assert_has!(
            submit_welcome_form(&stranger, &invitation, "ada", TestMachine::PASSWORD).body,
            "is taken"
        );
        submit_welcome_form(&stranger, &invitation, "bo", TestMachine::PASSWORD).is(303);
        let bo = server.sign_in("bo", TestMachine::PASSWORD);
        let elsewhere = server.sign_in("BO", TestMachine::PASSWORD);
        assert_eq!(bo.get("/api/v1/me").json()["account"]["role"], "viewer");
        bo.form("/settings", "action=invite&role=admin").is(403);

        bo.form("/settings", "action=password&present_password=wrong&password=a-second-password")
            .is(422);
        bo.form(
            "/settings",
            &format!(
                "action=password&present_password={}&password=a-second-password",
                TestMachine::PASSWORD
            ),
        )
        .is(200);
        elsewhere.get("/api/v1/me").is(401);
        submit_welcome_form(
            &stranger,
            &secret(ada.form("/settings", "action=reset&name=bo")),
            "",
            "a-third-password",
        )
        .is(303);
        bo.get("/api/v1/me").is(401);
        let bo = server.sign_in("bo", "a-third-password");

        let token = secret(bo.form("/settings", "action=create_token&label=script"));
        let script = server.with_token(&token);
        script.get("/api/v1/sessions").is(200);
        script.form("/settings", "action=create_token&label=another").is(403);
        world.run("backup all.backup").exits(0);
        let stored = world
            .shell("python3 -m zipfile -e all.backup all && cat all/*")
            .finish()
            .exits(0)
            .stdout;
        assert_has!(stored, "$argon2id$");
        assert_lacks!(stored, &token, "a-third-password");

        let page = bo.get("/settings").body;
        assert_lacks!(page, &token);
        let id = page.split("name=\"id\" value=\"").nth(1).unwrap().split('"').next().unwrap();
        ada.form("/settings", &format!("action=revoke_token&id={id}")).is(404);
        bo.form("/settings", &format!("action=revoke_token&id={id}")).is(200);
        script.get("/api/v1/sessions").is(401);
        assert_has!(ada.form("/settings", "action=deactivate&name=ada").body, "admin");
        assert_has!(
            ada.get("/api/v1/audit").is(200).body,
            "joined",
            "changed their password",
            "revoked a token"
        );
    });
}

#[test]
fn guessing_is_throttled_and_a_sign_in_leads_only_to_this_server() {
    world(|world| {
        world.add_account("ada", "admin");
        let server = world.serve("");
        let attempt = |more: &str| server.client().form("/sign-in", &format!("name=ada&{more}"));
        for (next, location) in
            [("/archive", "/archive"), ("//evil.example", "/"), ("/%5Cevil.example", "/")]
        {
            assert_eq!(
                attempt(&format!("password={}&next={next}", TestMachine::PASSWORD))
                    .header("location"),
                location
            );
        }
        for _ in 0..10 {
            assert_lacks!(attempt("password=a-wrong-guess").is(401).body, "a-wrong-guess");
        }
        attempt(&format!("password={}", TestMachine::PASSWORD)).is(429);
    });
}

#[test]
fn deactivation_closes_open_streams() {
    world(|world| {
        let ada = world.add_account("ada", "admin");
        let bo = world.add_account("bo", "member");
        let server = world.serve("--no-worker");
        let id = server.with_token(&ada).post("/api/v1/sessions", debate("X")).id();
        let script = server.with_token(&bo);
        let browser = server.sign_in("bo", TestMachine::PASSWORD);
        let streams = [format!("/api/v1/sessions/{id}/events"), format!("/sessions/{id}/stream")]
            .map(|path| script.events(&path));
        let sockets = [
            script.socket(&format!("/api/v1/sessions/{id}/ws")),
            browser.socket(&format!("/s/{id}/live")),
        ];
        world.run("users deactivate bo").exits(0);
        assert_eq!(sockets.map(|socket| socket.unwrap().close_code()), [4403; 2]);
        assert_eq!(streams.map(Iterator::count), [2, 0]);
        script.get("/api/v1/me").is(401);
        server
            .client()
            .form("/sign-in", &format!("name=bo&password={}", TestMachine::PASSWORD))
            .is(401);
    });
}

#[test]
fn a_monthly_cap_halts_its_owners_sessions_until_an_admin_raises_it() {
    world(|world| {
        world.configure("[prices.openai]\ninput = 1000.0\noutput = 1000.0\n");
        let _ = world.add_account("ada", "admin");
        let token = world.add_account("bo", "member");
        let server = world.serve("");
        let ada = server.sign_in("ada", TestMachine::PASSWORD);
        let bo = server.with_token(&token);
        ada.form("/settings", "action=save_account&name=bo&role=member&cap=0.0001").is(200);
        let session = format!(
            "/api/v1/sessions/{}",
            bo.argue(with_fields(debate("X"), json!({"backend": "openai:big"})))
        );
        assert_eq!(bo.get(&session).json()["reason"], "monthly_cap");
        for path in [
            "/api/v1/sessions".to_owned(),
            "/api/v1/sessions/latest/fork".to_owned(),
            format!("{session}/resume"),
        ] {
            assert_has!(
                bo.post(&path, if path.ends_with("sessions") { debate("Y") } else { json!({}) })
                    .is(403)
                    .body,
                "cap"
            );
        }
        assert_eq!(world.mock.labels(), "A1");

        ada.form("/settings", "action=save_account&name=bo&role=member&cap=").is(200);
        let cost =
            bo.post(&format!("{session}/resume?wait=140"), "").json()["spend"]["cost_usd"].take();
        bo.send("DELETE", &session, "").is(204);
        bo.send("DELETE", "/api/v1/trash", "").is(200);
        let row = ada.get("/api/v1/spending").json()["rows"][0].take();
        assert_eq!(
            (&row["person"], &row["model"], &row["spend"]["calls"]),
            (&json!("bo"), &json!("openai:big"), &json!(3))
        );
        assert!((row["spend"]["cost_usd"].as_f64().unwrap() - cost.as_f64().unwrap()).abs() < 1e-9);
        ada.form("/settings", "action=team_cap&cap=0.0001").is(200);
        ada.post("/api/v1/sessions", debate("Z")).is(403);
    });
}

#[test]
fn a_reset_link_does_not_outlast_the_admin_who_may_hold_it() {
    world(|world| {
        for (name, role) in [("ada", "admin"), ("bo", "admin"), ("cy", "admin"), ("di", "member")] {
            world.add_account(name, role);
        }
        let server = world.serve("");
        let ada = server.sign_in("ada", TestMachine::PASSWORD);
        for (holder, change) in
            [("bo", "action=save_account&role=member&cap="), ("cy", "action=deactivate")]
        {
            let admin = server.sign_in(holder, TestMachine::PASSWORD);
            let link = secret(admin.form("/settings", "action=reset&name=di"));
            ada.form("/settings", &format!("{change}&name={holder}")).is(200);
            submit_welcome_form(&server.client(), &link, "", "a-stolen-account").is(404);
        }
        server.sign_in("di", TestMachine::PASSWORD);
    });
}
