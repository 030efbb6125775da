//! Runs seeded random sequences of reviews, edits, outages, concurrent reviews and dismissals on
//! one branch through REST, and compares the findings with the expected state.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{HttpClient, MockModelCall, ScriptedReply, assert_has, assert_lacks};

use super::{checks, finding};
use crate::world;

const FAULTS: usize = 4;
const STEPS: usize = 30;
const PRIVATE_LINE: &str = "the_merger_is_secret()";

/// The source line of each bug planted in the reviewed code, or `None` for one that has been fixed.
type FaultLines = [Option<String>; FAULTS];

fn title(fault: usize) -> String {
    format!("Fault number {fault}")
}

fn new_file(path: &str, lines: &[String]) -> String {
    let added: String = lines.iter().map(|line| format!("+{line}\n")).collect();
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{added}", lines.len())
}

/// Returns the mock's reply. The review's topic says which planted bugs the first seat notices and
/// which seats fail. The seats that check findings always give the correct result.
fn reply(call: &MockModelCall) -> ScriptedReply {
    let is_first = call.body["model"] == "gpt";
    let change = call.text.split_once("<change file").unwrap().1.split("</change>").next().unwrap();
    let has = |fault: usize| change.contains(&format!("faulty_{fault}(input_{fault})"));
    let is_down = call.text.contains("down=all")
        || (call.text.contains("down=second") && !is_first)
        || (call.text.contains("down=checkers") && call.label() == "Checker");
    if is_down {
        return ScriptedReply::Fail("no credit", None);
    }
    if call.label() == "Checker" {
        return checks(call, |text| {
            let is_gone = (0..FAULTS).any(|fault| text.contains(&title(fault)) && !has(fault));
            if is_gone { "fixed" } else { "confirmed" }
        });
    }
    let noticed = (0..FAULTS)
        .filter(|it| is_first && has(*it) && call.text.contains(&format!("notice={it}")));
    let mut found: String = noticed
        .map(|it| finding(&format!("faulty_{it}(input_{it})"), "high", &title(it)))
        .collect();
    if call.text.contains(&format!("+{PRIVATE_LINE}")) {
        found += &finding(PRIVATE_LINE, "high", "The merger leaks").replace("pay.py", "merger.py");
    }
    ScriptedReply::Say(found + "<finding>null</finding>")
}

/// A branch under review, and the state that its findings are expected to be in.
struct SimulatedBranch<'a> {
    name: String,
    rng: Rng,
    people: [HttpClient<'a>; 2],
    code: FaultLines,
    /// Whether each planted bug has been reported by a seat, and is neither fixed nor dismissed.
    open: [bool; FAULTS],
    /// Maps the index of each dismissed bug to the id of the review where it was dismissed and its
    /// finding number.
    dismissed: BTreeMap<usize, (String, Value)>,
    /// The reports of the non-private reviews since the test last edited the branch's code.
    reviews: Vec<Value>,
}

impl SimulatedBranch<'_> {
    fn request(&mut self) -> Value {
        let line = |(fault, line): (usize, &Option<String>)| {
            line.clone().unwrap_or(format!("sound_{fault}()"))
        };
        let lines: Vec<String> = self.code.iter().enumerate().map(line).collect();
        let down = ["none", "none", "none", "all", "second", "checkers"][self.rng.usize(..6)];
        let noticed =
            (0..FAULTS).filter(|_| self.rng.usize(..3) == 0).map(|it| format!(" notice={it}"));
        let topic = format!("down={down}{}", noticed.collect::<String>());
        let seats = ["openai:gpt", "openai:qwen"];
        json!({"mode": "review", "topic": topic, "branch": self.name, "seats": seats, "diff": [new_file("pay.py", &lines)]})
    }

    /// Runs `at_once` reviews concurrently, and compares each report with the expected state.
    fn review(&mut self, at_once: usize) {
        let requests: Vec<Value> = (0..at_once).map(|_| self.request()).collect();
        let open_before = self.open;
        let start = |(request, person): (&Value, &HttpClient)| {
            person.post("/api/v1/sessions", request).is(201).id()
        };
        let ids: Vec<String> = requests.iter().zip(&self.people).map(start).collect();
        for (id, request) in ids.iter().zip(&requests) {
            let read =
                |route: &str| self.people[0].get(&format!("/api/v1/sessions/{id}{route}")).is(200);
            let report = read("?wait=100").json();
            assert_lacks!(read("/export").body, "merger");
            let topic = request["topic"].as_str().unwrap();
            for (fault, was_open) in open_before.into_iter().enumerate() {
                let is_reported = self.code[fault].is_some()
                    && topic.contains(&format!("notice={fault}"))
                    && !topic.contains("down=all");
                let own = report["findings"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|it| it["title"] == title(fault));
                let is_open = own
                    .clone()
                    .any(|it| it["status"] == "confirmed" || it["status"] == "unverified");
                if self.dismissed.contains_key(&fault) {
                    assert!(!is_open, "{fault} came back in {report:#}");
                } else if is_reported || was_open {
                    assert!(is_open, "{fault} is not open in {report:#}");
                    assert_ne!(report["gate"]["high"], "passed");
                    self.open[fault] = true;
                }
                if self.code[fault].is_none() && topic.contains("down=none") {
                    assert!(!is_open, "{fault} was not closed in {report:#}");
                }
                if is_reported {
                    assert_has!(read("/export?format=md").body, &title(fault));
                }
            }
            if topic.contains("down=all") || topic.contains("down=second") {
                assert_ne!(report["gate"]["high"], "passed");
            }
            self.reviews.push(report);
        }
    }

    fn review_in_private(&mut self) {
        let mut request = self.request();
        request["private"] = true.into();
        let secret = new_file("merger.py", &[PRIVATE_LINE.to_owned()]);
        request["diff"].as_array_mut().unwrap().push(secret.into());
        self.people[1].argue(request);
        let path = format!("/api/v1/findings?branch={}&private=true", self.name);
        assert_lacks!(self.people[0].get(&path).is(200).body, "merger");
    }

    fn edit(&mut self, step: usize) {
        let fault = self.rng.usize(..FAULTS);
        let is_fixed = self.code[fault].is_some() && self.rng.usize(..3) == 0;
        self.code[fault] = (!is_fixed).then(|| format!("faulty_{fault}(input_{fault})  # {step}"));
        if is_fixed {
            self.open[fault] = false;
        }
        self.dismissed.remove(&fault);
        self.reviews.clear();
    }

    /// Picks a random planted bug and one of the two users. That user undoes the bug's dismissal if
    /// it has one, or else dismisses its open finding in a random review of the current code.
    fn dismiss_or_restore(&mut self) {
        let fault = self.rng.usize(..FAULTS);
        let person = &self.people[self.rng.usize(..2)];
        let post = |id: &str, body| {
            person.post(&format!("/api/v1/sessions/{id}/dismissals"), body).is(200)
        };
        if let Some((id, number)) = self.dismissed.remove(&fault) {
            post(&id, json!({"finding": number, "undo": true}));
            self.open[fault] = true;
        } else if let Some(report) = self.rng.choice(&self.reviews).filter(|_| self.open[fault]) {
            let mut findings = report["findings"].as_array().unwrap().iter();
            let Some(found) =
                findings.find(|it| it["title"] == title(fault) && it["status"] != "fixed")
            else {
                return;
            };
            let id = report["id"].as_str().unwrap();
            post(id, json!({"finding": found["id"], "why": "Intended."}));
            self.dismissed.insert(fault, (id.to_owned(), found["id"].clone()));
            self.open[fault] = false;
        }
    }
}

#[test]
fn whatever_happens_on_a_branch_a_finding_stays_until_it_is_closed_and_a_private_one_stays_private()
{
    world(|world| {
        world.mock.respond(reply);
        world.add_account("admin", "admin");
        let tokens = ["ada", "ben"].map(|name| world.add_account(name, "member"));
        let server = world.serve("");
        for seed in 1..=3 {
            let mut branch = SimulatedBranch {
                name: format!("seed-{seed}"),
                rng: Rng::with_seed(seed),
                people: tokens.each_ref().map(|token| server.with_token(token)),
                code: std::array::from_fn(|fault| Some(format!("faulty_{fault}(input_{fault})"))),
                open: [false; FAULTS],
                dismissed: BTreeMap::new(),
                reviews: Vec::new(),
            };
            for step in 0..STEPS {
                match branch.rng.usize(..10) {
                    0..3 => branch.review(1),
                    3 => branch.review(2),
                    4 => branch.review_in_private(),
                    5..7 => branch.edit(step),
                    _ => branch.dismiss_or_restore(),
                }
            }
            branch.review(1);
        }
    });
}
