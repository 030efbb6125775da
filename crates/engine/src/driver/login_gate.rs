//! CLIs that renew one login at the same moment sign each other out, because the first renewal
//! voids the token that the others hold. So one goes first, and the rest follow once its request has
//! been answered. The lock is a file, so it also holds between commands and workers.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime},
};

/// A leader that is this slow has long since renewed the login, if it was going to.
const MAX_WAIT: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Held by the seat that goes first.
#[derive(Default)]
pub(super) struct LoginLock(Option<fs::File>);

impl LoginLock {
    /// Lets the others go.
    pub fn release(&mut self) {
        if let Some(gate) = self.0.take() {
            let _ = gate.set_modified(SystemTime::now());
        }
    }
}

impl Drop for LoginLock {
    fn drop(&mut self) {
        self.release();
    }
}

/// Returns when this seat may start: as the leader, or after one.
pub(super) async fn pass(home: &Path, backend: &str) -> LoginLock {
    let path = home.join(format!("{backend}-login.lock"));
    let Ok(gate) = fs::OpenOptions::new().create(true).append(true).open(path) else {
        return LoginLock::default();
    };
    let stamp = || gate.metadata().and_then(|about| about.modified()).ok();
    let before = stamp();
    let waiting = std::time::Instant::now();
    while stamp() == before && waiting.elapsed() < MAX_WAIT {
        if gate.try_lock().is_ok() && stamp() == before {
            return LoginLock(Some(gate));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
    LoginLock::default()
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn the_rest_wait_for_one_leader_and_then_go_together() {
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
