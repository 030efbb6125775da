//! Tests of single sign-on through OpenID Connect and through a trusted proxy's header.

use testkit::{assert_has, assert_lacks};

use crate::world;

const OIDC: &str = "[sign_in.oidc]\nname = 'Example ID'\nissuer = 'http://localhost:9400'\nclient_id = 'modelrunner'\nother_audiences = ['project']\n";

fn browse(world: &testkit::TestMachine, settings: &str, part: &str) {
    world.configure(&format!("[sign_in]\nallowed_domains = ['example.com']\n{settings}\n{OIDC}"));
    let world = world
        .with("MODELRUNNER_OIDC_SECRET", "the-client-secret")
        .with("PART", part)
        .with("OTHER_SITE", "http://localhost:9400");
    let server = world.serve("");
    let link = world.run("users invite").exits(0).stdout;
    world.with("INVITATION", link.trim()).browse_on(&server, "sign-on.js");
    assert_has!(server.process.stderr(), "a sign-in was refused", "eve@example.com.evil.test");
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn with_passwords_off_groups_give_roles_and_no_stranger_becomes_admin() {
    world(|world| {
        browse(
            &world,
            "passwords = false\nroles = { leads = 'admin', staff = 'member' }",
            "groups",
        );
        assert_has!(world.run("users").exits(0).stdout, "ada@example.com-2");
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn an_invitation_and_an_account_with_a_password_are_tied_to_an_identity() {
    world(|world| browse(&world, "", "ties"));
}

#[test]
fn tokens_and_passwords_lapse_a_day_after_the_last_sign_on() {
    world(|world| {
        let header = "[sign_in.header]\nname = 'X-User'\nproxies = ['127.0.0.1']\n";
        world.configure(header);
        let service_token = world.add_account("ci", "admin");
        let token = world.add_account("ada", "member");
        let server = world.serve("");
        let sign_on = || server.client().with("x-user", "ada").get("/api/v1/me").is(200);
        sign_on();
        let with_password = server.sign_in("ada", testkit::TestMachine::PASSWORD);
        server.with_token(&token).get("/api/v1/me").is(200);

        let a_day_passes =
            || world.sql("update accounts set vouched_at = vouched_at - interval '25 hours'");
        a_day_passes();
        assert_has!(
            server.with_token(&token).get("/api/v1/me").is(403).body,
            "last single sign-on"
        );
        with_password.get("/api/v1/me").is(401);
        let form = format!("name=ada&password={}", testkit::TestMachine::PASSWORD);
        assert_has!(server.client().form("/sign-in", &form).body, "uses single sign-on");
        server.with_token(&service_token).get("/api/v1/me").is(200);

        sign_on();
        server.with_token(&token).get("/api/v1/me").is(200);
        a_day_passes();
        world.configure("");
        world.serve("").with_token(&token).get("/api/v1/me").is(200);
    });
}

#[test]
fn a_header_is_believed_only_from_a_listed_proxy() {
    world(|world| {
        let settings = |proxy: &str| {
            format!(
                "[sign_in]\ndefault_role = 'viewer'\nroles = {{ staff = 'member' }}\n[sign_in.header]\nname = 'X-User'\ngroups = 'X-Groups'\nproxies = ['{proxy}']\n"
            )
        };
        world.configure(&settings("127.0.0.0/8"));
        let server = world.serve("");
        let named = |name: &str| server.client().with("x-user", name);
        server.get("/api/v1/me").is(401);
        assert_has!(named("eve").get("/api/v1/me").is(403).body, "no admin yet");
        world.add_account("ada", "admin");
        let role = |client: testkit::HttpClient| {
            client.get("/api/v1/me").is(200).json()["account"]["role"].take()
        };
        assert_eq!(
            [role(named("Ada")), role(named("bo")), role(named("bo").with("x-groups", "x, staff"))],
            ["admin", "viewer", "member"]
        );
        named("ada").with("host", "rebound.example").get("/api/v1/me").is(401);
        named("ada").with("authorization", "Bearer wrong").get("/api/v1/me").is(401);
        let id = named("ada").argue(crate::debate("X"));
        named("bo").socket(&format!("/s/{id}/live")).unwrap().update().unwrap();
        world.run("users deactivate bo").exits(0);
        assert_has!(named("bo").get("/").is(403).body, "deactivated");
        assert_lacks!(world.run("users").stdout, "eve");

        assert_eq!(role(named("cy").with("x-groups", "x|staff")), "viewer");
        world.configure(&settings("127.0.0.1").replace("X-Groups", "X-Authentik-Groups"));
        let authentik = world.serve("");
        let cy =
            |groups| authentik.client().with("x-user", "cy").with("x-authentik-groups", groups);
        assert_eq!([role(cy("x|staff")), role(cy("x,staff"))], ["member", "viewer"]);

        world.configure(&settings("10.0.0.5"));
        world.serve("").client().with("x-user", "ada").get("/api/v1/me").is(401);
        for (settings, cause) in [
            ("default_role = 'admin'", "cannot be admin"),
            ("passwords = false", "nobody could sign in"),
            ("header = { name = 'X', proxies = ['proxy'] }", "not an address"),
        ] {
            world.configure(&format!("[sign_in]\n{settings}"));
            assert_has!(world.run("serve").exits(1).stderr, cause);
        }
    });
}
