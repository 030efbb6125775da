//! A backend with no model, so that someone with no login can try the product. It replays a recorded
//! session for its own question. Any other reply comes from `script.md`, and the same seat in the
//! same round always says the same thing.

mod recorded;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use protocol::{BackendStatus, DEMO_QUESTION, Failure, Price, RECORDED_MODEL, Role, Usage};
use sandbox::ProcessTempRoot;
use serde_json::json;
use transcript::PendingQuestionToSeat;

use crate::{
    Backend, Conversation, EnvVariables, ReplyOutcome, SeatSetup, Signals, TurnInput,
    reading::ReplyBuilder,
};

const WORD_MILLIS: u64 = 35;
/// The recorded replies are several times as long as the scripted ones, so they play this much faster.
const RECORDING_SPEED: u32 = 3;
/// The role whose scripted replies the demo backend uses for any role that has none in `script.md`.
const FALLBACK_ROLE: &str = "panelist";

pub(crate) struct DemoBackend {
    pause: Duration,
}

struct DemoConversation {
    pause: Duration,
    /// Whether the topic is the recorded session's. Only a conversation's first message has the topic.
    has_demo_question: bool,
}

impl DemoBackend {
    pub fn new(env: &EnvVariables) -> Self {
        let millis = env.get("MODELRUNNER_DEMO_WORD_MILLIS").and_then(|millis| millis.parse().ok());
        Self { pause: Duration::from_millis(millis.unwrap_or(WORD_MILLIS)) }
    }
}

#[async_trait]
impl Backend for DemoBackend {
    async fn installed(&self) -> Result<(), String> {
        Ok(())
    }

    async fn status(&self, _: &Arc<ProcessTempRoot>) -> BackendStatus {
        BackendStatus::ready("demo", "needs no model")
    }

    async fn open(&self, _: SeatSetup) -> Result<Box<dyn Conversation>, Failure> {
        Ok(Box::new(DemoConversation { pause: self.pause, has_demo_question: false }))
    }

    fn price(&self, _: Option<&str>, _: u64) -> Option<Price> {
        Some(Price::default())
    }

    fn reports_cost(&self) -> bool {
        true
    }
}

#[async_trait]
impl Conversation for DemoConversation {
    async fn turn(&mut self, prompt: &TurnInput, signals: &Signals) -> ReplyOutcome {
        self.has_demo_question |= prompt.text.contains(DEMO_QUESTION);
        let recorded = recorded::reply(prompt).filter(|_| self.has_demo_question);
        let text = recorded.map_or_else(|| scripted_reply(prompt), str::to_owned);
        let pause = if recorded.is_some() { self.pause / RECORDING_SPEED } else { self.pause };
        let mut builder = ReplyBuilder::new(signals);
        for word in text.split_inclusive(' ') {
            builder.push_text(word);
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
        }
        let model = recorded.map(|_| RECORDED_MODEL.to_owned());
        builder.finish(model, None, Usage { cost_usd: Some(0.0), ..Usage::default() })
    }

    async fn close(self: Box<Self>) {}
}

/// Whether `prompt` is for a council's judge, which is the only judge that is not told the seats'
/// names.
fn is_council_judge(prompt: &TurnInput) -> bool {
    prompt.role == Role::JUDGE && !prompt.text.contains(" seat=\"")
}

/// Returns the scripted reply to `prompt`. Each part of the script is a line of the form `=== ROLE
/// | position`, followed by its text.
fn scripted_reply(prompt: &TurnInput) -> String {
    let parts_of = |role_name: &str| {
        let parts = include_str!("script.md").split("=== ").filter_map(|part| {
            let (heading, text) = part.split_once('\n')?;
            let (role, position) = heading.split_once(" | ").unwrap_or((heading, ""));
            (role == role_name).then_some((position, text.trim()))
        });
        Some(parts.collect::<Vec<_>>()).filter(|parts| !parts.is_empty())
    };
    let parts =
        parts_of(if is_council_judge(prompt) { "council judge" } else { prompt.role.as_str() })
            .or_else(|| parts_of(FALLBACK_ROLE))
            .unwrap_or_default();
    let sequence_number = if prompt.is_parallel { prompt.number } else { prompt.round };
    let index = (sequence_number.saturating_sub(1) as usize) % parts.len().max(1);
    let (position, text) = parts.get(index).copied().unwrap_or_default();
    if prompt.round == PendingQuestionToSeat::ROUND {
        return "This is the demo. With a real model, its reply stands here.".to_owned();
    }
    if let Some(reply) = scripted_review(&prompt.text) {
        return reply;
    }
    if prompt.role == Role::JUDGE {
        return with_quotes(text, &prompt.text);
    }
    if !prompt.wants_stance {
        return text.to_owned();
    }
    let vote = if prompt.round == 1 { prompt.number as usize - 1 } else { 0 };
    let stance = json!({
        "position": position,
        "confidence": 0.6 + 0.05 * index as f64,
        "moved": prompt.round == 2,
        "concedes": false,
        "option": prompt.options.get(vote % prompt.options.len().max(1)),
    });
    format!("{text}\n\n<stance>{stance}</stance>")
}

/// Fills each `{quote}` and `{cell}` in the judge's scripted reply, `brief`, with the first words
/// of a turn that the judge was sent.
fn with_quotes(brief: &str, prompt_text: &str) -> String {
    let openings = prompt_text.split("<turn number=\"").skip(1).filter_map(|turn| {
        let (number, rest) = turn.split_once('"')?;
        let words: Vec<&str> =
            rest.lines().nth(1)?.split(['.', '?', ':']).next()?.split(' ').take(12).collect();
        Some((number, words.join(" ").replace('*', "")))
    });
    let openings: Vec<(&str, String)> = openings.collect();
    let fill = |text: &str, slot: &str, form: fn(&(&str, String)) -> String| {
        let mut fillings = openings.iter().map(form).cycle();
        let mut parts = text.split(slot);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| text + &fillings.next().unwrap_or_default() + part)
    };
    let brief = fill(brief, "{quote}", |(number, words)| format!("[T{number}: \"{words}\"]"));
    fill(&brief, "{cell}", |(turn, quote)| json!({"turn": turn, "quote": quote}).to_string())
}

/// Returns a scripted review reply: a finding on the change's first added line, or a check of each
/// candidate finding. Returns `None` if the prompt is not from a review.
fn scripted_review(prompt_text: &str) -> Option<String> {
    let (file, change) = prompt_text.split_once("\n<change file=\"")?.1.split_once('"')?;
    let check = |rest: &str| {
        let evidence = "The demo checks nothing. A real model would try to refute it.";
        format!(
            "<check>{}</check>\n",
            json!({"finding": rest.split('"').next(), "result": "unverified", "evidence": evidence})
        )
    };
    let checks: String = prompt_text.split("\n<candidate number=\"").skip(1).map(check).collect();
    let lines = change
        .lines()
        .skip(1)
        .take_while(|line| *line != "</change>")
        .filter(|line| line.len() > 12);
    let finding = lines.min_by_key(|line| !line.contains(" +")).map(|quote| {
        let title = "A scripted finding";
        let why = "The demo has no model, so it points at one line of the change.";
        json!({"file": file, "quote": quote, "severity": "low", "title": title, "why": why, "fix": "Review with real models."})
    });
    Some(if checks.is_empty() { format!("<finding>{}</finding>", json!(finding)) } else { checks })
}
