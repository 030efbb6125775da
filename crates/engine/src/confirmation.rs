//! Checks that an action which cannot be undone affects the sessions that its user was shown.

use protocol::SessionId;

use crate::{Error, Result, digest};

/// Returns a short text that changes whenever the list does. It is empty for an empty list.
pub(crate) fn fingerprint(sessions: &[SessionId]) -> String {
    let ids: Vec<&str> = sessions.iter().map(SessionId::as_str).collect();
    if ids.is_empty() { String::new() } else { digest(ids.join(" ")) }
}

pub(crate) fn require_as_listed(current: &str, listed: &str) -> Result<()> {
    if current == listed {
        return Ok(());
    }
    let message = "Nothing was done, because it would no longer affect exactly what was listed. \
                   Check the list as it is now, and confirm again.";
    Err(Error::Conflict(message.to_owned()))
}
