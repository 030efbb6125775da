//! Builds the body of a webhook request.

use protocol::{
    prose,
    text::{clip, headline},
    webhooks::{WebhookDelivery, WebhookEvent, WebhookFormat},
};
use serde_json::{Value, json};
use store::Viewer;
use transcript::FinalAnswer;

use crate::{Engine, Result};

const MAX_ANSWER_BYTES: usize = 20_000;
const MAX_QUESTION_CHARS: usize = 2_000;
/// The maximum length of a Slack message's text. Slack splits a longer message.
const MAX_SLACK_CHARS: usize = 2_800;
/// The maximum length of one line in a Slack message, so that a long line leaves room for the
/// dissenting views at the end of the message.
const MAX_SLACK_LINE_CHARS: usize = 700;

/// Returns the body for `delivery`, or `None` if its session has become private or been deleted.
pub(super) async fn build(
    engine: &Engine,
    delivery: &WebhookDelivery,
    format: WebhookFormat,
) -> Result<Option<String>> {
    let envelope = |data: Value| json!({"type": delivery.event, "timestamp": delivery.created_at, "data": data});
    let (Some(id), Ok(event)) = (&delivery.session, delivery.event.parse::<WebhookEvent>()) else {
        return Ok(Some(match format {
            WebhookFormat::Json => envelope(json!({})).to_string(),
            WebhookFormat::Slack => {
                slack_message("A test from modelrunner", "This webhook works.", None).to_string()
            }
        }));
    };
    let session =
        engine.store.sessions().summaries(std::slice::from_ref(id), Viewer::default()).await?.pop();
    let Some(session) =
        session.filter(|session| !session.metadata.private && !session.metadata.in_trash)
    else {
        return Ok(None);
    };
    let transcript = crate::reads::transcript(&engine.store, id).await?;
    let origin = engine.store.workers().best_server().await?.map(|server| server.origin).or(engine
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
            "question": headline(question, MAX_QUESTION_CHARS),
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
            slack_message(&format!("{}: {title}", event.describe()), &text, link.as_deref())
        }
    };
    Ok(Some(body.to_string()))
}

/// Returns the start of a long text, cut at the end of a line so that an unverified quotation is
/// not separated from the warning that follows it.
fn shortened(text: &str) -> &str {
    let start = clip(text, MAX_ANSWER_BYTES);
    if start.len() == text.len() {
        text
    } else {
        start.rsplit_once('\n').map_or(start, |(lines, _)| lines)
    }
}

/// Returns the answer's summary, rulings, cautions and dissent as one text.
fn slack_summary(answer: &FinalAnswer) -> String {
    let cautions = answer.cautions.iter().map(|caution| format!("⚠ {caution}"));
    let parts = [answer.summary.clone()].into_iter().chain(answer.rulings.clone()).chain(cautions);
    let dissent = answer.dissent_markdown().replace("\n\n- ", "\n- ");
    parts.chain([dissent]).collect::<Vec<_>>().join("\n\n")
}

/// Converts `markdown` to plain lines that fit one message, with a note if some are left out.
fn slack_lines(markdown: &str) -> String {
    let mut text = String::new();
    for line in markdown.trim().lines() {
        let line = prose::plain_line(line.trim_start_matches(['#', ' ']), MAX_SLACK_LINE_CHARS);
        if text.chars().count() + line.chars().count() > MAX_SLACK_CHARS {
            return text + "(There is more in the session.)";
        }
        text += &line;
        text += "\n";
    }
    text.trim_end().to_owned()
}

/// Escapes text so that it cannot become a mention or a link. Slack starts those with `<`, and chat
/// services that copy its format start mentions with `@`.
fn escape_for_slack(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '@' => "@\u{200b}".to_owned(),
        other => other.to_string(),
    };
    text.replace("**", "").chars().map(escape).collect()
}

fn slack_message(title: &str, text: &str, link: Option<&str>) -> Value {
    let link = link.map(|link| format!("\n<{link}|Read the whole answer>")).unwrap_or_default();
    let text = format!(
        "*{}*\n{}{link}",
        escape_for_slack(&headline(title, 200)),
        escape_for_slack(&slack_lines(text))
    );
    json!({"text": text, "unfurl_links": false, "unfurl_media": false})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slack_message_mentions_nobody() {
        let message = slack_message("<!channel> @here", "Ask <@U123> and @everyone.", None);
        let text = message["text"].as_str().unwrap();
        for mention in ["<!", "<@", "@here", "@everyone"] {
            assert!(!text.contains(mention), "{text}");
        }
    }

    #[test]
    fn a_long_slack_message_says_that_it_is_cut() {
        let text = slack_lines(&"A line of an answer.\n".repeat(1_000));
        assert!(text.ends_with("(There is more in the session.)"));
        assert!(text.chars().count() < 3_000, "Slack's limit for a text block is exceeded");
    }

    #[test]
    fn a_long_answer_is_shortened_at_the_end_of_a_line() {
        let answer = "Ünïcödé line.\n".repeat(MAX_ANSWER_BYTES);
        let start = shortened(&answer);
        assert!(start.len() <= MAX_ANSWER_BYTES && start.ends_with("line."));
    }
}
