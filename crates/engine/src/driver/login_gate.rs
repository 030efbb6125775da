//! Stops agent CLIs from refreshing a shared login at the same time, which would sign them out,
//! because the first refresh invalidates the token that the others hold. One seat, the leader,
//! starts first, and the rest follow once its request has been answered. The lock is a file, so it
//! also works across processes.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

/// The longest wait for the leader (the seat that starts first). By then that seat has refreshed
/// the shared login, if it needed to.
const MAX_WAIT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The lock held by the seat that starts first and may refresh the shared login. A seat that starts
/// after it gets a value that holds no lock.
#[derive(Default)]
pub(super) struct LoginRefreshLock(Option<fs::File>);

impl LoginRefreshLock {
    /// Releases the lock, and updates the file's modification time to tell the waiting seats to
    /// start.
    pub fn release(&mut self) {
        if let Some(gate) = self.0.take() {
            let _ = gate.set_modified(SystemTime::now());
        }
    }
}

impl Drop for LoginRefreshLock {
    fn drop(&mut self) {
        self.release();
    }
}

/// Waits until this seat may start: either it takes the lock on the shared login, or the seat that
/// held the lock has released it, or `MAX_WAIT` has passed.
pub(super) async fn pass(home: &Path, backend: &str) -> LoginRefreshLock {
    let path = home.join(format!("{backend}-login.lock"));
    let Ok(gate) = fs::OpenOptions::new().create(true).append(true).open(path) else {
        return LoginRefreshLock::default();
    };
    let modified_at = || gate.metadata().and_then(|metadata| metadata.modified()).ok();
    let before = modified_at();
    let started = std::time::Instant::now();
    while modified_at() == before && started.elapsed() < MAX_WAIT {
        if gate.try_lock().is_ok() && modified_at() == before {
            return LoginRefreshLock(Some(gate));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    LoginRefreshLock::default()
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn followers_wait_for_one_leader_and_then_start_together() {
        let home = tempfile::tempdir().unwrap();
        let mut leader = pass(home.path(), "claude").await;
        assert!(leader.0.is_some());
        let mut followers =
            [pass(home.path(), "claude").boxed(), pass(home.path(), "claude").boxed()];
        assert!(followers.iter_mut().all(|follower| follower.now_or_never().is_none()));
        assert!(pass(home.path(), "codex").await.0.is_some());
        leader.release();
        for follower in followers {
            assert!(follower.await.0.is_none());
        }
    }
}
