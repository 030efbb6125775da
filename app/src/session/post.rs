//! The `/s/:id/post` page, which shows what a review would write on its pull request, and posts it.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{
    api::review::{InlineCommentPreview, PostPreview},
    text::{count, list},
};

use super::rendering::to_html;
use crate::{
    FormPostResult, IntoErasedView,
    form::{Form, FormState, result_banner},
    page::PageError,
    request::session_path,
};

pub async fn page(name: String) -> Result<AnyView, PageError> {
    let (engine, id) = crate::request::resolve_session(&name).await?;
    let base = session_path(&id, &name);
    let result = FormPostResult::in_this_request();
    let is_posted = matches!(result, FormPostResult::Done { .. });
    let PostPreview { url, account, summary, comments, updated } = engine.preview_post(&id).await?;
    let texts = [summary].into_iter().chain(comments.iter().map(|comment| comment.text.clone()));
    let mut html = to_html(texts.collect()).await.into_iter();
    let summary = html.next().map(|html| html.show());
    let comment = |(InlineCommentPreview { file, line, .. }, html): (
        InlineCommentPreview,
        super::html::SanitisedHtml,
    )| {
        view! { <article class="finding"><p class="faint"><code>{format!("{file}:{line}")}</code></p> {html.show()}</article> }
    };
    let heading = count(comments.len() as u64, "new comment") + " on lines of the diff";
    let updated: Vec<String> = updated.iter().map(|number| format!("finding {number}")).collect();
    let updated = (!updated.is_empty()).then(|| view! { <p>{format!("The earlier comments on {} will say what has become of them.", list(&updated))}</p> });
    let button = (!is_posted).then(|| {
        view! {
            <Form state=FormState::posted_to(Some(format!("{base}/post"))).with_result_if(|_| true) class="actions">
                <button class="button primary">{format!("Post as {account}")}</button>
                <span class="faint">"Everyone who can see the pull request can read it."</span>
            </Form>
        }
    });
    Ok(view! {
        <Title text="Post the review" />
        <p><a href=base.clone()>"Back to the review"</a></p>
        <h1>"Post the review"</h1>
        {result_banner()}
        <p><a href=url.clone() rel="noreferrer">{url.clone()}</a></p>
        {button}
        <h2>"The summary"</h2>
        <article class="finding">{summary}</article>
        {(!comments.is_empty()).then(|| view! { <h2>{heading}</h2> })}
        {comments.into_iter().zip(html).map(comment).collect_view()}
        {updated}
    }
    .erased())
}
