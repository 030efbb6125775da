//! Chooses ready backends for the seats that a request leaves open.

use modes::AutomaticSeats;
use protocol::{BackendStatus, ModeDescription, Request, SeatRequest};

use crate::{Result, SharedEngineState};

impl SharedEngineState {
    /// Fills the open seats, and returns whether it chose any. `all_statuses` is awaited only if
    /// the mode's default backends are not all ready, because probing every backend is slow.
    pub async fn fill_seats(
        &self,
        request: &mut Request,
        all_statuses: impl Future<Output = Result<Vec<BackendStatus>>>,
    ) -> Result<bool> {
        let mode = modes::find(request.mode.as_ref())?;
        // A backend that someone has named `auto` keeps its name.
        let has_no_such_backend = self.backends.entry(SeatRequest::AUTOMATIC).is_err();
        let automatic = has_no_such_backend.then(|| AutomaticSeats::take(request, &mode));
        let has_chosen = self.fill_open_seats(request, &mode, all_statuses).await?;
        if let Some(automatic) = automatic {
            automatic.put_back(request, &mode);
        }
        Ok(has_chosen)
    }

    async fn fill_open_seats(
        &self,
        request: &mut Request,
        mode: &ModeDescription,
        all_statuses: impl Future<Output = Result<Vec<BackendStatus>>>,
    ) -> Result<bool> {
        let Some(default_backends) = modes::default_backends(request, mode) else {
            return Ok(false);
        };
        let entries = default_backends.iter().filter_map(|name| self.backends.entry(name).ok());
        let found =
            futures::future::try_join_all(entries.map(|entry| self.status_of(entry))).await?;
        if !found.is_empty() && found.iter().all(|status| status.ready) {
            return Ok(false);
        }
        Ok(modes::fill_seats(request, mode, all_statuses.await?)?)
    }
}
