//! Tests of the OpenAI-compatible API, which offers the council and the presets as models.

use testkit::ScriptedReply;

use crate::world;

#[test]
#[ignore = "needs OpenAI's SDK: run `make test`"]
fn the_official_sdk_gets_answers_and_errors_and_neither_a_retry_nor_a_hang_up_pays_twice() {
    world(|world| {
        let gate = world.mock.remote_gate.clone();
        world.mock.respond(move |call| match call.label().as_str() {
            "Judge" => ScriptedReply::say("## Answer\nMove.\n## Still disputed\n- The cost."),
            "A1" if call.text.contains("Slow") => ScriptedReply::hold(&gate),
            "B1" if call.text.contains("then broken") => ScriptedReply::Fail("no credit", None),
            "A1" if call.text.contains("Broken") => ScriptedReply::Fail("no credit", None),
            _ => call.plain(),
        });
        world.configure("[backends.openai]\nimages = true\n");
        let token = world.add_account("ada", "admin");
        let server = world.serve("");
        let background = serde_json::json!({"text": "I am about to resign."});
        server.with_token(&token).send("PUT", "/api/v1/me/background", background).is(200);
        world
            .with("SITE", server.url())
            .with("TOKEN", token)
            .with("PIXEL", crate::PIXEL)
            .node("providers/as-model.js")
            .finish()
            .exits(0);
        let about = |words: &str| {
            world
                .mock
                .calls()
                .into_iter()
                .filter(|call| call.text.contains(words))
                .map(|call| call.label())
                .collect::<Vec<_>>()
        };
        assert_eq!(about("We are twelve").len(), 4);
        let with_image = world
            .mock
            .calls()
            .into_iter()
            .find(|call| call.text.contains("Ferry or bridge?"))
            .unwrap();
        testkit::assert_has!(
            with_image.body,
            crate::PIXEL,
            "An attachment of message 1 was not read."
        );
        assert_eq!(about("about to resign"), [""; 0]);
        assert_eq!(about("Slow and dropped"), ["A1"]);
        assert_eq!(about("Slow and retried"), ["A1", "B1", "Judge"]);
    });
}
