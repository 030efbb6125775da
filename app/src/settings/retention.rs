//! The `/settings/retention` page. A rule can be saved only after a preview of what it would
//! delete.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{SessionSummary, archive::RetentionStatus, text::count};

use super::fields::PostForm;
use crate::{
    FormPostResult, IntoErasedView,
    form::{Confirm, Form, FormState, Input, result_banner},
    page::PageError,
    parts::LocalTime,
};

const PAGE: &str = "/settings/retention";

pub(crate) async fn page(typed: Option<String>) -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    let RetentionStatus { days, suspended_days, .. } = engine.archive().retention(None).await?;
    let rule = match (days, suspended_days) {
        (Some(days), _) => {
            format!("A session is deleted {} after its last activity.", count(days.into(), "day"))
        }
        (None, Some(days)) => format!(
            "The restored backup's rule of {} is suspended. Nothing is deleted until you preview and save it.",
            count(days.into(), "day")
        ),
        (None, None) => "Sessions are kept for good.".to_owned(),
    };
    let requested_days = match FormPostResult::in_this_request() {
        FormPostResult::Refused { form, error } if error.field != "days" => {
            form.parse("days", "a number of days")?
        }
        _ => {
            crate::form::optional("days", typed.as_deref().unwrap_or_default(), "a number of days")?
        }
    };
    let preview = match requested_days {
        Some(days) => Some(preview(&engine, days).await?),
        None => None,
    };
    let days = days.or(suspended_days);
    let value = requested_days.or(days).map(|days| days.to_string()).unwrap_or_default();
    Ok(view! {
        <Title text="Retention" />
        <div class="settings">
            <h1>"Retention"</h1>
            {result_banner()}
            <p>{rule} " A rule passes over sessions that run, are marked to keep, or have a decision still to be looked at again."</p>
            <Form state=FormState::page(PAGE, |form| form.has("days")) class="stack">
                <div class="row">
                    <Input name="days" label="Days to keep" input_mode="numeric" required=true value />
                    <button class="button" name="action" value="preview_retention">"Preview"</button>
                </div>
                {preview}
            </Form>
            {days.map(|_| view! { <PostForm action="keep_for_good" label="Keep sessions for good" page=PAGE /> })}
        </div>
    }
    .erased())
}

async fn preview(engine: &engine::Engine, days: u32) -> Result<AnyView, PageError> {
    let listed = ("listed", engine.archive().retention_fingerprint(days).await?);
    let RetentionStatus { count: expired, sessions, .. } =
        engine.archive().retention(Some(days)).await?;
    let unlisted = expired.saturating_sub(sessions.len() as u64);
    let period = count(days.into(), "day");
    let summary = format!("With {period}, {} would be deleted now", count(expired, "session"));
    let item = |session: SessionSummary| {
        view! { <li><a dir="auto" href=crate::link(format!("/s/{}", session.id))>{session.heading()}</a> " " <span class="faint"><LocalTime at=session.created_at /></span></li> }
    };
    Ok(view! {
        <Confirm summary button="Save the rule and delete them" value="retention" listed open=true>
            {sessions.into_iter().map(item).collect_view()}
            {(unlisted > 0).then(|| view! { <li>{format!("{}: older ones, private ones, trials and the trash", count(unlisted, "further session"))}</li> })}
            <li>{format!("From now on, every session that is idle for {period}")}</li>
        </Confirm>
    }
    .erased())
}
