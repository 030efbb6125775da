//! The background tasks of every server and worker: sending webhooks, and deleting what has expired.

use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Engine;

const RETENTION_INTERVAL: Duration = Duration::from_secs(3600);

impl Engine {
    async fn delete_leftovers(&self) -> store::Result<()> {
        self.store.snapshots().delete_abandoned_uploads().await?;
        self.store.uploads().delete_expired().await?;
        self.store.comments().forget_deleted().await
    }

    pub async fn run_upkeep(&self, shutdown: CancellationToken) {
        let webhooks = self.webhooks();
        let retain = async {
            loop {
                if let Err(error) = self.apply_retention().await {
                    tracing::error!(%error, "old sessions were not deleted");
                }
                if let Err(error) = self.delete_leftovers().await {
                    tracing::error!(%error, "unused uploads and deleted comments were not removed");
                }
                sleep(RETENTION_INTERVAL).await;
            }
        };
        shutdown
            .run_until_cancelled(async { tokio::join!(webhooks.deliver_forever(), retain) })
            .await;
    }
}
