//! What a webhook is sent.

use protocol::{
    prose,
    text::{clip, headline},
    webhooks::{Delivery, WebhookEvent, WebhookFormat},
};
use serde_json::{Value, json};
use store::Viewer;
use transcript::Answer;

use crate::{Engine, Result};

const ANSWER_BYTES: usize = 20_000;
const QUESTION_CHARS: usize = 2_000;
/// Slack splits a longer message.
const SLACK_CHARS: usize = 2_800;
/// The most of one line in a Slack message, so that a long line leaves room for the dissent.
const SLACK_LINE_CHARS: usize = 700;

/// `None` if the session is no longer the team's to read.
pub(super) async fn of(
    engine: &Engine,
    delivery: &Delivery,
    format: WebhookFormat,
) -> Result<Option<String>> {
    let envelope = |data: Value| json!({"type": delivery.event, "timestamp": delivery.created_at, "data": data});
    let (Some(id), Ok(event)) = (&delivery.session, delivery.event.parse::<WebhookEvent>()) else {
        return Ok(Some(match format {
            WebhookFormat::Json => envelope(json!({})).to_string(),
            WebhookFormat::Slack => {
                slack("A test from modelrunner", "This webhook works.", None).to_string()
            }
        }));
    };
    let session = engine.store.listings(std::slice::from_ref(id), Viewer::default()).await?.pop();
    let Some(session) = session.filter(|it| !it.metadata.private && !it.metadata.in_trash) else {
        return Ok(None);
    };
    let transcript = crate::reads::transcript(&engine.store, id).await?;
    let origin = engine.store.server().await?.map(|server| server.origin).or(engine
        .host
        .config
        .public_url
        .clone());
    let link = origin.map(|origin| format!("{}/s/{id}", origin.trim_end_matches('/')));
    let is_finished = event == WebhookEvent::Finished;
    let answer = transcript.answer().filter(|_| is_finished);
    let text = transcript.result_text().filter(|_| is_finished);
    let question = answer.as_ref().map_or(transcript.question(), |answer| &answer.question);
    let detail = transcript.explain_state();
    let body = match format {
        WebhookFormat::Json => envelope(json!({
            "id": id,
            "title": session.heading(),
            "question": headline(question, QUESTION_CHARS),
            "mode": session.mode,
            "status": session.state.status(),
            "detail": detail,
            "summary": answer.as_ref().map(|answer| shortened(&answer.summary)),
            "answer": text.as_deref().map(shortened),
            "dissent": answer.as_ref().map(|answer| shortened(&answer.dissent_markdown()).to_owned()),
            "cautions": answer.as_ref().map_or(&[][..], |answer| &answer.cautions),
            "cost_usd": session.spend.cost_usd,
            "owner": session.metadata.owner,
            "tags": session.metadata.tags,
            "link": link,
        })),
        WebhookFormat::Slack => {
            let is_follow_up = question != transcript.spec.topic;
            let title = if is_follow_up { question.to_owned() } else { session.heading() };
            let text = answer.as_ref().map(slack_summary).or(text).unwrap_or(detail);
            slack(&format!("{}: {title}", event.describe()), &text, link.as_deref())
        }
    };
    Ok(Some(body.to_string()))
}

/// The start of a long text. It ends with a whole line, so that no quotation loses its warning.
fn shortened(text: &str) -> &str {
    let start = clip(text, ANSWER_BYTES);
    if start.len() == text.len() {
        text
    } else {
        start.rsplit_once('\n').map_or(start, |(lines, _)| lines)
    }
}

/// The summary, the cautions and the dissent.
fn slack_summary(answer: &Answer) -> String {
    let cautions = answer.cautions.iter().map(|caution| format!("⚠ {caution}"));
    let parts = [answer.summary.clone()].into_iter().chain(answer.rulings.clone()).chain(cautions);
    let dissent = answer.dissent_markdown().replace("\n\n- ", "\n- ");
    parts.chain([dissent]).collect::<Vec<_>>().join("\n\n")
}

/// `markdown` as plain lines that fit one message. It says so if some are left out.
fn slack_lines(markdown: &str) -> String {
    let mut text = String::new();
    for line in markdown.trim().lines() {
        let line = prose::plain_line(line.trim_start_matches(['#', ' ']), SLACK_LINE_CHARS);
        if text.chars().count() + line.chars().count() > SLACK_CHARS {
            return text + "(There is more in the session.)";
        }
        text += &line;
        text += "\n";
    }
    text.trim_end().to_owned()
}

/// Slack takes `<` as the start of a mention or a link, and the chats that copy its format take `@`.
fn inert(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '@' => "@\u{200b}".to_owned(),
        other => other.to_string(),
    };
    text.replace("**", "").chars().map(escape).collect()
}

fn slack(title: &str, text: &str, link: Option<&str>) -> Value {
    let link = link.map(|link| format!("\n<{link}|Read the whole answer>")).unwrap_or_default();
    let text = format!("*{}*\n{}{link}", inert(&headline(title, 200)), inert(&slack_lines(text)));
    json!({"text": text, "unfurl_links": false, "unfurl_media": false})
}
