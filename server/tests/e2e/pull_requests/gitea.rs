//! Tests against a real Gitea.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use testkit::{RunningProcess, TestMachine, until};

use super::{
    in_origin,
    life_cycle::{HostAsSeen, follow_life_cycle},
    origin,
};
use crate::world;

/// A Gitea whose user `maintainer` has the private repository `api`, with the pull request 1.
struct Gitea {
    world: TestMachine,
    address: String,
    _process: RunningProcess,
}

impl Gitea {
    fn start(world: &TestMachine) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let folder = world.root.join("gitea");
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[cron]\nENABLED = false\n"
        );
        world.write(folder.join("custom/conf/app.ini"), settings);
        let mut server = world.with("GITEA_WORK_DIR", folder.display()).with("USER", "root");
        server.set("HOME", folder.display());
        let program = testkit::find("gitea");
        let mut process = server.spawn(&program, &["web"]);
        until("Gitea", || {
            assert!(!process.has_ended(), "{}{}", process.stdout(), process.stderr());
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        let admin = [
            "admin",
            "user",
            "create",
            "--admin",
            "--username=maintainer",
            "--email=maintainer@example.com",
        ];
        server
            .spawn(&program, &[&admin[..], &["--password", TestMachine::PASSWORD]].concat())
            .finish()
            .exits(0);

        let gitea =
            Self { world: world.clone(), address: format!("127.0.0.1:{port}"), _process: process };
        gitea.call("maintainer", "POST user/repos", json!({"name": "api", "private": true}));
        for (name, permission) in [("bot", "admin"), ("stranger", "read")] {
            let user = json!({"username": name, "email": format!("{name}@example.com"), "password": TestMachine::PASSWORD, "must_change_password": false});
            gitea.call("maintainer", "POST admin/users", user);
            gitea.call(
                "maintainer",
                &format!("PUT repos/maintainer/api/collaborators/{name}"),
                json!({"permission": permission}),
            );
        }
        in_origin(world, &format!("git push -q {} main topic", gitea.remote()));
        let pull = json!({"base": "main", "head": "topic", "title": "Simplify cents", "body": "It is faster."});
        until("the branches", || {
            gitea.try_call("maintainer", "POST repos/maintainer/api/pulls", &pull)
        });
        gitea
    }

    fn remote(&self) -> String {
        format!("http://maintainer:{}@{}/maintainer/api.git", TestMachine::PASSWORD, self.address)
    }

    fn try_call(&self, user: &str, request: &str, body: &Value) -> Option<Value> {
        let (method, route) = request.split_once(' ').unwrap();
        let login = format!("{user}:{}", TestMachine::PASSWORD);
        let url = format!("http://{}/api/v1/{route}", self.address);
        let arguments = [
            "-fsS",
            "-X",
            method,
            "-u",
            &login,
            "-H",
            "content-type: application/json",
            "-d",
            &body.to_string(),
            &url,
        ];
        let output = self.world.spawn(&testkit::find("curl"), &arguments).finish();
        (output.code == Some(0)).then(|| serde_json::from_str(&output.stdout).unwrap_or_default())
    }

    #[track_caller]
    fn call(&self, user: &str, request: &str, body: Value) -> Value {
        self.try_call(user, request, &body).unwrap_or_else(|| panic!("{request} failed"))
    }

    fn list(&self, route: &str) -> Vec<Value> {
        serde_json::from_value(self.call(
            "maintainer",
            &format!("GET repos/maintainer/api/{route}"),
            Value::Null,
        ))
        .unwrap()
    }
}

fn texts_by_bot(comments: Vec<Value>) -> Vec<String> {
    let own = comments.iter().filter(|comment| comment["user"]["login"] == "bot");
    own.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
}

impl HostAsSeen for Gitea {
    fn summary_text(&self) -> String {
        let [only] = texts_by_bot(self.list("issues/1/comments")).try_into().unwrap();
        only
    }

    fn inline_texts(&self) -> Vec<String> {
        let reviews = self.list("pulls/1/reviews");
        let mut comments: Vec<Value> = reviews
            .iter()
            .flat_map(|review| self.list(&format!("pulls/1/reviews/{}/comments", review["id"])))
            .collect();
        comments.sort_by_key(|comment| comment["position"].as_u64());
        texts_by_bot(comments)
    }

    fn write(&self, author: &str, text: &str, line: Option<u64>) {
        match line {
            None => self.call(
                author,
                "POST repos/maintainer/api/issues/1/comments",
                json!({"body": text}),
            ),
            Some(line) => {
                let comment = json!({"path": "pay.py", "new_position": line, "body": text});
                self.call(
                    author,
                    "POST repos/maintainer/api/pulls/1/reviews",
                    json!({"event": "COMMENT", "comments": [comment]}),
                )
            }
        };
    }

    fn push(&self) {
        let commit = in_origin(
            &self.world,
            &format!("git push -q {} topic; git rev-parse HEAD", self.remote()),
        );
        let head = || {
            self.call("maintainer", "GET repos/maintainer/api/pulls/1", Value::Null)["head"]["sha"]
                .take()
        };
        until("the push", || (head() == commit).then_some(()));
    }
}

#[test]
#[ignore = "needs Gitea: run `make test`"]
fn a_pull_request_is_followed_from_its_first_review_to_its_last() {
    world(|mut world| {
        origin(&mut world);
        let gitea = Gitea::start(&world);
        let scopes =
            json!({"name": "reviews", "scopes": ["write:repository", "write:issue", "read:user"]});
        let token = gitea.call("bot", "POST users/bot/tokens", scopes)["sha1"].take();
        world
            .set("GITEA_TOKEN", token.as_str().unwrap())
            .set("GITEA_URL", format!("http://{}", gitea.address));
        follow_life_cycle(
            &world,
            &format!("http://{}/maintainer/api/pulls/1", gitea.address),
            &gitea,
        );
    });
}
