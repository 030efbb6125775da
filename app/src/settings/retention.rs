//! The `/settings/retention` page. A rule can be saved only after a preview of what it would
//! delete.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{archive::RetentionStatus, text::count};

use super::{fields::PostForm, result_banner};
use crate::{FormPostResult, IntoErasedView, page::PageError, parts::SessionRow};

const PAGE: &str = "/settings/retention";

pub(crate) async fn page(typed: Option<String>) -> Result<AnyView, PageError> {
    let requested_days =
        crate::form::optional("days", typed.as_deref().unwrap_or_default(), "a number of days")?;
    let RetentionStatus { days, suspended_days, count: expired_count, sessions, .. } =
        crate::request::engine()?.archive().retention(requested_days).await?;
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
    let days = days.or(suspended_days);
    let preview = requested_days.map(|days| view! {
        <section>
            <h2>{format!("With {}, {} would be deleted now", count(days.into(), "day"), count(expired_count, "session"))}</h2>
            <PostForm action="retention" label="Save the rule and delete them" page=PAGE>
                <input type="hidden" name="days" value=days />
                <p>"It cannot be undone. The newest are listed, without other people's private ones."</p>
            </PostForm>
            <ul class="sessions">{sessions.into_iter().map(|session| view! { <SessionRow session /> }).collect_view()}</ul>
        </section>
    });
    Ok(view! {
        <Title text="Retention" />
        <div class="settings">
            <h1>"Retention"</h1>
            {result_banner(FormPostResult::in_this_request())}
            <p>{rule} " A rule passes over sessions that run, are marked to keep, or have a decision still to be looked at again."</p>
            <form class="row" action=crate::link(PAGE)>
                <label class="field short"><span>"Days to keep"</span><input type="number" name="days" min="1" max="36500" required=true value=requested_days.or(days) /></label>
                <button class="button">"Preview"</button>
            </form>
            {days.map(|_| view! { <PostForm action="retention" label="Keep sessions for good" page=PAGE /> })}
            {preview}
        </div>
    }
    .erased())
}
