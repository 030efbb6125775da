//! The `/settings/dismissals` page, which lists the findings that are dismissed for a whole
//! repository.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::api::review::RepositoryDismissal;

use crate::{
    IntoErasedView,
    form::{Form, FormState},
    page::PageError,
    parts::LocalTime,
    session::DismissFinding,
    visitor::visitor,
};

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let dismissals = crate::request::engine()?.repository_dismissals().await?;
    let is_empty = dismissals.is_empty();
    let row = move |RepositoryDismissal { session, finding, at }| {
        let address = crate::link(format!("/s/{session}#finding-{}", finding.id));
        let id = finding.id;
        let restore = visitor().may_write.then(|| {
            view! {
                <Form state={FormState::function::<DismissFinding>(drop)}>
                    <input type="hidden" name="id" value=session.to_string() />
                    <input type="hidden" name="finding" value=id />
                    <input type="hidden" name="undo" value="true" />
                    <button class="button">"Restore"</button>
                </Form>
            }
        });
        view! {
            <article class="finding">
                <h3 dir="auto"><a href=address>{finding.title.clone()}</a></h3>
                <p class="faint">{finding.place()} " · " <LocalTime at /></p>
                <p class="plain" dir="auto">{finding.dismissal.clone()}</p>
                {restore}
            </article>
        }
    };
    Ok(view! {
        <Title text="Dismissed findings" />
        <div class="settings">
            <h1>"Dismissed findings"</h1>
            <p>"These are not raised again on any branch of their repository, while their lines are unchanged."</p>
            {is_empty.then(|| view! { <p class="faint">"There are none. To add one, dismiss a finding with “On every branch”."</p> })}
            {dismissals.into_iter().map(row).collect_view()}
        </div>
    }
    .erased())
}
