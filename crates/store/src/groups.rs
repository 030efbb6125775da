//! The groups of [`Store`]'s queries, one for each kind of thing that it stores. A caller writes
//! `store.accounts().get(..)`. The queries themselves are in the modules named after their tables.

use crate::Store;

macro_rules! groups {
    ($($(#[$doc:meta])* $method:ident: $group:ident,)+) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy)]
            pub struct $group<'a> {
                pub(crate) store: &'a Store,
            }
        )+

        impl Store {
            $(
                $(#[$doc])*
                pub fn $method(&self) -> $group<'_> {
                    $group { store: self }
                }
            )+
        }
    };
}

groups! {
    /// The queries for accounts, their sign-on identities and their failed sign-in attempts.
    accounts: AccountStore,
    /// The queries for the audit log.
    audit_log: AuditStore,
    /// The queries for stored backends, the search service and the price table.
    backends: BackendStore,
    /// The queries for backgrounds, the texts that the team and each person save about themselves
    /// for the models.
    backgrounds: BackgroundStore,
    /// The queries for backing up and restoring the whole database.
    backups: BackupStore,
    /// The queries for comments on turns.
    comments: CommentStore,
    /// The queries for cookies, API tokens and password links.
    credentials: CredentialStore,
    /// The queries for the findings of reviews.
    findings: FindingStore,
    /// The queries for submitted forms, which are each carried out only once.
    forms: FormStore,
    /// The queries for the jobs of the `/queue` routes, which are kept for clients of the earlier
    /// Bun tool.
    legacy_jobs: LegacyJobStore,
    /// The queries for the files of repositories and folders that seats look things up in.
    snapshots: SnapshotStore,
    /// The queries for the tokens of code hosts.
    code_hosts: CodeHostStore,
    /// The queries for saved presets.
    presets: PresetStore,
    /// The queries for the job queue, and the recovery of sessions whose process has died.
    queue: QueueStore,
    /// The queries for the retention rule and the sessions that it deletes.
    retention: RetentionStore,
    /// The queries for full-text search over the stored sessions.
    search: SearchStore,
    /// The queries for sessions, their logs and their files.
    sessions: SessionStore,
    /// The queries for share links.
    shares: ShareStore,
    /// The queries for spend and monthly caps.
    spending: SpendingStore,
    /// The queries for streamed text and live updates.
    streams: StreamStore,
    /// The queries for sweeps (one task run under several models) and evals (scored runs on
    /// questions with known answers).
    studies: StudyStore,
    /// The queries for the documents that have been added to a form.
    uploads: UploadStore,
    /// The queries for webhooks and their deliveries.
    webhooks: WebhookStore,
    /// The queries for running workers and servers, and the usage limits that they have met.
    workers: WorkerStore,
}
