use protocol::InvalidInput;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] InvalidInput),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    TooManyRequests(String),
    #[error("{0}")]
    NotFound(String),
    /// The request conflicts with the current state, such as that of the session.
    #[error("{0}")]
    Conflict(String),
    /// Something is wrong with this machine or its settings.
    #[error("{0}")]
    Setup(String),
    /// A server or service did not answer as it should. The same request may succeed later.
    #[error("{0}")]
    Unavailable(String),
    /// The session that the caller was waiting for ended without the answer.
    #[error("{0}")]
    SessionFailed(String),
    /// The program itself failed, as when a task panics.
    #[error("{0}")]
    Internal(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Error {
    pub fn http_status(&self) -> u16 {
        match self {
            Self::Invalid(_) => 400,
            Self::Unauthenticated(_) => 401,
            Self::Forbidden(_) => 403,
            Self::NotFound(_) => 404,
            Self::Conflict(_) => 409,
            Self::TooManyRequests(_) => 429,
            Self::Setup(_)
            | Self::Unavailable(_)
            | Self::SessionFailed(_)
            | Self::Internal(_)
            | Self::Store(_) => 503,
        }
    }

    /// Adds to a validation error which job of a batch is at fault. `index` counts from 0.
    pub fn in_job(self, index: usize) -> Self {
        let Self::Invalid(InvalidInput { field, message }) = self else { return self };
        InvalidInput::new(
            &format!("jobs[{index}].{field}"),
            format!("Job {}: {message}", index + 1),
        )
        .into()
    }

    /// Returns the error for `latest` when the caller owns nothing. `what` is `session` or `study`.
    pub fn no_own_latest(what: &str) -> Self {
        Self::NotFound(format!(
            "There is no {what} of your own yet, so `latest` means nothing. Start one, or give the id of a colleague's."
        ))
    }

    pub fn no_session(name: impl std::fmt::Display) -> Self {
        Self::NotFound(format!(
            "There is no session {:?}.",
            protocol::text::headline(&name.to_string(), 40)
        ))
    }
}
