//! Reads pull requests and posts reviews to them, with the tokens that admins have stored.

use hosts::{HostError, HostErrorKind, ReviewToPost};
use protocol::{
    InvalidInput, Request, SessionId,
    api::review::{PostOutcome, PostPreview},
};

use crate::{Engine, Error, Result, driver::off_thread};

/// Converts an error in reading from a host. `field` is the one that the user should correct.
pub fn host_error(field: &str, error: HostError) -> Error {
    if error.is_permanent() {
        InvalidInput::new(field, error.message).into()
    } else {
        Error::Unavailable(error.message)
    }
}

/// Converts an error in posting to a host.
pub fn posting_error(HostError { kind, message }: HostError) -> Error {
    match kind {
        HostErrorKind::Denied | HostErrorKind::Missing => Error::Forbidden(message),
        HostErrorKind::Superseded => Error::Conflict(message),
        HostErrorKind::Invalid => InvalidInput::new("post", message).into(),
        HostErrorKind::RateLimited(_) | HostErrorKind::Unavailable => Error::Unavailable(message),
    }
}

impl Engine {
    /// Adds the change of the request's pull request to it, unless a command has done so already.
    pub(crate) async fn attach_pull_request(&self, request: &mut Request) -> Result<()> {
        let is_review = modes::find(request.mode.as_ref())?.takes_change();
        let Some(url) = request.pr.as_ref().filter(|_| is_review && request.checkout.is_none())
        else {
            return Ok(());
        };
        let access = self.stored_access(url).await?;
        let limits = self.host.config.limits.clone();
        let mut fetched = hosts::read_pull_request(&access, request, &limits)
            .await
            .map_err(|error| host_error("pr", error))?;

        let mut earlier = self.branch_findings(&fetched.change.branch, request.private).await?;
        earlier.extend(fetched.posted_findings());
        let mut fetched =
            off_thread(move || fetched.change.list_files(&earlier, &limits).map(|()| fetched))
                .await?;
        let missing = self.missing_files(fetched.change.checkout.snapshot.clone()).await?;
        let fetched =
            off_thread(move || fetched.change.read_files(&missing).map(|()| fetched)).await?;
        request.branch = Some(fetched.change.branch);
        request.checkout = Some(fetched.change.checkout);
        Ok(())
    }

    /// Anyone who may write and can see a review may post it, as they may dismiss its findings.
    async fn review_to_post(&self, id: &SessionId) -> Result<ReviewToPost> {
        let transcript = self.transcript(id).await?;
        self.require_write_access()?;
        Ok(ReviewToPost::of(&transcript, self.host.config.limits.inline_comments)?)
    }

    /// Returns what posting the review would write on its pull request.
    pub async fn preview_post(&self, id: &SessionId) -> Result<PostPreview> {
        let review = self.review_to_post(id).await?;
        review.preview(&self.stored_access(review.url()).await?).await.map_err(posting_error)
    }

    pub async fn post_review(&self, id: &SessionId) -> Result<PostOutcome> {
        let review = self.review_to_post(id).await?;
        let access = self.stored_access(review.url()).await?;
        self.audit("posted a review", &format!("{id} to {}", access.address.url())).await;
        review.post(&access).await.map_err(posting_error)
    }
}
