//! Fuzz targets for the replies that models write.

use modes::NextStep;
use protocol::{
    ConfiguredLimits, Document, Event, LocalChangeUpload, LogEntry, Request, Turn, input,
};
use transcript::Transcript;

pub fn streams(text: &str) {
    for (outcome, shown) in agents::replay(text) {
        if let Ok(reply) = outcome.result {
            assert!(reply.text == shown.text && !reply.text.trim().is_empty());
        }
    }
}

fn session(request: &[u8], adjust: impl FnOnce(&mut protocol::SessionSpec)) -> Transcript {
    let request: Request = input::body(request).unwrap();
    let mut spec = modes::spec_for(request, &ConfiguredLimits::default()).unwrap();
    adjust(&mut spec);
    new_transcript(spec)
}

pub fn new_transcript(spec: protocol::SessionSpec) -> Transcript {
    let created =
        LogEntry { seq: 1, at: Default::default(), event: Event::Created { spec: Box::new(spec) } };
    modes::fold("20260101000000-abcdef".parse().unwrap(), [created]).unwrap()
}

pub fn debate() -> Transcript {
    session(
        br#"{"topic": "X", "rounds": 1, "style": "adversarial", "options": ["Yes", "No"]}"#,
        |_| {},
    )
}

pub fn stances(text: &str) {
    let transcript = debate();
    let seat = debate().spec.seats.remove(0);
    let parsed = modes::read_turn(&transcript, Turn::new(1, 1, &seat, text.to_owned()));
    assert!(
        parsed
            .stance
            .and_then(|stance| stance.confidence)
            .is_none_or(|confidence| (0.0..=1.0).contains(&confidence))
    );
    let shown = |chunks: Vec<&str>| {
        let mut filter = modes::block_filter(&transcript, &seat.id).expect("a debater's filter");
        let streamed: String = chunks.into_iter().map(|chunk| filter.push(chunk)).collect();
        streamed + &filter.finish().0
    };
    assert_eq!(shown(text.split_inclusive([' ', 's']).collect()), shown(vec![text]));
}

/// Advances the session by up to 12 steps with these replies, repeating the last reply as needed.
pub fn advance_session(transcript: &mut Transcript, replies: &[&str]) {
    for reply in replies.iter().chain(replies.last().into_iter().cycle()).take(12) {
        let event = match modes::next(transcript) {
            NextStep::Speak(requests) => {
                let request = &requests[0];
                assert!(transcript.all_turns().all(|(_, turn)| turn.number != request.number));
                modes::system(transcript, request, &Default::default());
                modes::message(transcript, request, &mut Default::default());
                let turn =
                    Turn::new(request.number, request.round, &request.seat, (*reply).to_owned());
                modes::turn_event(transcript, modes::read_turn(transcript, turn))
            }
            NextStep::Conclude => modes::conclusion(transcript, &Default::default()),
            NextStep::Record(event) => event,
            NextStep::Wait
            | NextStep::Retest { .. }
            | NextStep::Halt(_)
            | NextStep::Finish { .. } => break,
        };
        transcript.apply(LogEntry { seq: transcript.seq + 1, at: transcript.created_at, event });
    }
    assert!(
        serde_json::to_string(&transcript.report()).is_ok() && !transcript.markdown("X").is_empty()
    );
}

/// Fuzzes a debate. The input is A's turn, B's turn and the judge's reply, separated by `=====`.
pub fn verdicts(text: &str) {
    let mut transcript = debate();
    advance_session(&mut transcript, &text.splitn(3, "=====").collect::<Vec<_>>());
    let Some(verdict) = transcript.verdict() else {
        // The session must fail if the judge's reply cannot be parsed.
        assert!(matches!(modes::next(&transcript), NextStep::Halt(_)));
        return;
    };
    for quote in verdict.points().flat_map(|point| &point.quotes).filter(|quote| quote.found) {
        assert_eq!(Some(quote.in_sentence().1), quote.passage.as_deref());
    }
}

/// Fuzzes a council. The input is three seats' answers with citations, and then the judge's claims,
/// separated by `=====`.
pub fn councils(text: &str) {
    let mut transcript = session(
        br#"{"mode": "council", "topic": "X", "options": ["Yes", "No"]}"#,
        |spec| {
            let text = "[Page 1]\nThe rent is 1,500 dollars a month.\n[Page 2]\nThe café’s lease ends in May.";
            spec.context =
                vec![Document { name: Some("lease.pdf".to_owned()), ..Document::pasted(text) }];
        },
    );
    advance_session(&mut transcript, &text.splitn(4, "=====").collect::<Vec<_>>());
}

/// Fuzzes a review. The input is two seats' findings and then their checks, separated by `=====`.
pub fn reviews(text: &str) {
    let mut transcript = session(br#"{"mode": "review", "topic": "X"}"#, |spec| {
        let mut checkout = LocalChangeUpload::default();
        let patch = include_str!("../inputs/patches/git");
        review::source::add_patch(&mut checkout, "a.diff", patch, &ConfiguredLimits::default())
            .unwrap();
        spec.change = Some(protocol::Change { files: checkout.files, ..Default::default() }.into());
    });
    advance_session(&mut transcript, &text.splitn(3, "=====").collect::<Vec<_>>());
}
