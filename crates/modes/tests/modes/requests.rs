//! Tests of how a request is validated and converted to a spec.

use modelrunner_modes::{all, describe, spec_for};
use protocol::{
    ConfiguredLimits, InvalidInput, Request, Seat, SessionSpec, api::request::FlagArity,
};
use serde_json::{Value, json};

fn spec(mut body: Value) -> Result<SessionSpec, InvalidInput> {
    body.as_object_mut().unwrap().entry("topic").or_insert(json!("Tabs or spaces?"));
    spec_for(serde_json::from_value(body).unwrap(), &ConfiguredLimits::default())
}

fn seating(body: Value) -> Vec<String> {
    spec(body).unwrap().seats.iter().map(|s| format!("{}={}", s.name, s.agent)).collect()
}

#[test]
fn each_mode_has_its_default_seats() {
    assert_eq!(seating(json!({})), ["A=claude", "B=codex", "Judge=claude"]);
    assert_eq!(seating(json!({"mode": "critique"})), ["Creator=codex", "Critic=claude"]);
    assert_eq!(seating(json!({"mode": "prompt"})), ["Assistant=claude"]);
    assert_eq!(
        seating(json!({"mode": "panel"})),
        [
            "Systems thinker=claude:sonnet",
            "Pragmatist=claude:sonnet",
            "Edge-case finder=claude:sonnet",
            "User advocate=claude:sonnet",
            "Contrarian=claude:sonnet",
            "Synthesizer=claude:sonnet",
        ]
    );
}

#[test]
fn a_seats_own_model_beats_the_general_one() {
    let body = json!({
        "agent1": "claude:opus", "agent2": {"backend": "codex"}, "model": "m",
        "contrarianEvery": 2, "judge": "ollama:qwen3:8b",
    });
    assert_eq!(
        seating(body),
        ["A=claude:opus", "B=codex:m", "Contrarian=codex", "Judge=ollama:qwen3:8b"]
    );
}

#[test]
fn the_largest_panel_has_distinct_names_and_framings() {
    let spec = spec(json!({"mode": "panel", "agents": 20})).unwrap();
    let distinct = |of: fn(&Seat) -> String| {
        describe(&spec).speakers(&spec).map(of).collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!(distinct(|seat| seat.name.clone()), 20);
    assert_eq!(distinct(|seat| seat.framing.clone().unwrap()), 20);
}

#[test]
fn a_chosen_framing_is_not_assigned_to_another_seat() {
    let seats = json!(["demo", "demo=systems thinker", "demo:x=A tax lawyer", "demo=A tax lawyer"]);
    assert_eq!(
        seating(json!({"mode": "panel", "seats": seats, "verdict": false})),
        ["Pragmatist=demo", "Systems thinker=demo", "A tax lawyer=demo:x", "A tax lawyer 2=demo"]
    );
}

#[test]
fn context_may_fill_its_limit_in_one_item_or_many() {
    for (items, bytes) in [(1, 1_000_000), (2_000, 500)] {
        let spec = spec(json!({"context": vec!["x".repeat(bytes); items]})).unwrap();
        assert_eq!(spec.context.len(), items);
    }
}

#[test]
fn no_verdict_means_no_judge() {
    assert!(spec(json!({"verdict": false})).unwrap().judge().is_none());
}

#[test]
fn bad_input_names_its_field() {
    for (body, field) in [
        (json!({"topic": " \n"}), "topic"),
        (json!({"topic": "x".repeat(100_001)}), "topic"),
        (json!({"topik": "a"}), "topik"),
        (json!({"mode": "duel"}), "mode"),
        (json!({"rounds": 0}), "rounds"),
        (json!({"rounds": 101}), "rounds"),
        (json!({"mode": "panel", "agents": 21}), "agents"),
        (json!({"mode": "panel", "agents": 1}), "agents"),
        (json!({"mode": "critique", "style": "adversarial"}), "style"),
        (json!({"contrarian_every": 0}), "contrarian_every"),
        (json!({"contrarian_model": "m"}), "contrarian_every"),
        (json!({"options": ["a"]}), "options"),
        (json!({"options": ["a", "A"]}), "options"),
        (json!({"max_budget": -1}), "max_budget"),
        (json!({"model": "--help"}), "agent1"),
        (json!({"context": "x".repeat(1_000_001)}), "context"),
        (json!({"context": vec!["x"; 300_000]}), "context"),
        (json!({"read": ["/"]}), "read"),
        (json!({"tools": true, "sandbox": false, "network": "none"}), "network"),
    ] {
        assert_eq!(spec(body).unwrap_err().field, field);
    }
}

#[test]
fn every_option_is_a_field_of_the_request_and_reads_back_from_its_flag() {
    for option in all().flat_map(|mode| mode.start_options()) {
        let mut request = Request::default();
        let texts = ["2", "none", "high", "adversarial"];
        let text = texts.into_iter().find(|text| request.set(&option.field, text).is_ok()).unwrap();
        let expected = if option.arity == FlagArity::Switch { "" } else { text };
        assert!(json!(request).get(&option.field).is_some(), "{}", option.field);
        assert_eq!(request.arguments(&option.field), [expected], "{}", option.field);
    }
}

#[test]
fn a_mode_seats_every_role_in_one_phase() {
    for mode in all() {
        for role in &mode.roles {
            let phases = mode.phases.iter().filter(|phase| phase.roles.contains(&role.name));
            assert_eq!(phases.count(), 1, "{} in {}", role.name, mode.name);
        }
    }
}
