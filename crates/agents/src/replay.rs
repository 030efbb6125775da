//! Runs a recorded stream through every backend's reader, for fuzzing and tests. No program is
//! started.

use transcript::PartialReply;

use crate::{
    ReplyOutcome, TurnProgressUpdate,
    acp::AcpReader,
    claude::reader::ClaudeCliEventInterpreter,
    codex::reader::CodexEventInterpreter,
    lines,
    provider::{ApiProtocol, ParsedModelOutput},
    reading::{BackendEventInterpreter, ReplyBuilder},
};

/// Runs `stream` through every backend's event parser. Returns each turn's outcome, with the
/// partial reply that someone watching the session would have been shown.
pub fn replay(stream: &str) -> Vec<(ReplyOutcome, PartialReply)> {
    let events: Vec<_> = stream.lines().filter_map(lines::parse).collect();
    let (signals, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let mut turns = Vec::new();
    let mut end_turn = |outcome: Option<ReplyOutcome>| {
        let mut partial_reply = PartialReply::default();
        while let Ok(signal) = receiver.try_recv() {
            if let TurnProgressUpdate::Chunk(chunk) = signal {
                partial_reply.apply(&chunk);
            }
        }
        if let Some(outcome) = outcome {
            turns.push((outcome, partial_reply));
        }
    };
    for reader in [
        &mut ClaudeCliEventInterpreter::default() as &mut dyn BackendEventInterpreter,
        &mut CodexEventInterpreter::new(None),
        &mut AcpReader::default(),
    ] {
        let mut builder = ReplyBuilder::new(&signals);
        for event in &events {
            if let Some(outcome) = reader.read(event, &mut builder) {
                end_turn(Some(outcome));
                builder = ReplyBuilder::new(&signals);
            }
        }
        end_turn(None);
    }
    for api in [
        ApiProtocol::Chat,
        ApiProtocol::Responses,
        ApiProtocol::Ollama,
        ApiProtocol::Anthropic,
        ApiProtocol::Gemini,
    ] {
        let mut answer = ParsedModelOutput::default();
        let mut builder = ReplyBuilder::new(&signals);
        let read = events.iter().try_for_each(|event| api.read(event, &mut answer, &mut builder));
        end_turn(Some(
            read.map_or_else(ReplyOutcome::from, |()| {
                builder.finish(None, answer.cut, answer.usage)
            }),
        ));
    }
    turns
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    const EVENTS: [&str; 3] = [
        include_str!("../../fuzz/inputs/streams/chat"),
        include_str!("../../fuzz/inputs/streams/responses"),
        include_str!("../../fuzz/inputs/streams/ollama"),
    ];

    fn events() -> Vec<&'static str> {
        EVENTS.iter().flat_map(|stream| stream.lines()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn in_any_order_a_reply_is_what_was_shown(stream in prop::collection::vec(prop::sample::select(events()), 0..12)) {
            for (outcome, shown) in super::replay(&stream.join("\n")) {
                if let Ok(reply) = outcome.result {
                    prop_assert!(!reply.text.trim().is_empty());
                    prop_assert_eq!(reply.text, shown.text);
                }
            }
        }
    }
}
