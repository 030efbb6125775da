//! Handles the button on `/s/:id/post`, which posts a review to its pull request.

use app::FormPostResult;
use axum::{extract::State, response::Response};

use super::{
    ServerState,
    extract::{PostedForm, SessionInPath},
    pages,
};

pub async fn submit(
    State(site): State<ServerState>,
    SessionInPath(engine, id): SessionInPath,
    PostedForm(head, form): PostedForm,
) -> Response {
    let task_engine = engine.clone();
    match engine.do_once(form.key(), async move { task_engine.post_review(&id).await }).await {
        Ok(outcome) => {
            let message = outcome
                .map_or_else(|| "It was posted already.".to_owned(), |outcome| outcome.describe());
            pages::render(&site, head, FormPostResult::Done { message, secret: None }).await
        }
        Err(error) => pages::refuse(&site, head, error, form).await,
    }
}
