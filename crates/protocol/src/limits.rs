use serde::{Deserialize, Serialize};

use crate::{Document, text::size};

/// The minimum size that an item of context counts as, in addition to its name. Each item has this
/// overhead because it is sent to the model in its own tag.
const CONTEXT_ITEM_BYTES: usize = 100;

/// A validation error, which names the field at fault.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct InvalidInput {
    pub field: String,
    pub message: String,
}

impl InvalidInput {
    pub fn new(field: &str, message: impl Into<String>) -> Self {
        Self { field: field.to_owned(), message: message.into() }
    }
}

/// The `[limits]` table of `config.toml`. Input over a limit is refused, and output over a limit is
/// truncated.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfiguredLimits {
    /// The maximum size of a topic, task or note.
    pub text_bytes: usize,
    /// The maximum size of a person's or the team's background (standing information that is saved
    /// once and sent to seats).
    pub background_bytes: usize,
    /// The maximum size of the context in a prompt, as text. Files beyond that are read with tools.
    pub context_bytes: usize,
    /// The maximum size of one file that context is read from.
    pub file_bytes: usize,
    /// The maximum number of files in a folder that context is read from.
    pub folder_files: usize,
    /// The maximum number of images in a session's context. `image_bytes` limits the size of each.
    pub images: usize,
    pub image_bytes: usize,
    pub rounds: u32,
    pub seats: usize,
    /// The maximum number of claims in one verdict.
    pub claims: usize,
    /// The maximum size of a change under review. `change_files` limits its number of files.
    pub change_bytes: usize,
    pub change_files: usize,
    /// The maximum size of the part of a change that one model call reads.
    pub change_part_bytes: usize,
    /// The maximum number of new findings in one review.
    pub findings: usize,
    /// The maximum number of open findings that have a comment on their lines in a pull request.
    pub inline_comments: usize,
    /// The maximum size of a repository or a folder that seats look things up in.
    pub repository_bytes: u64,
    pub repository_files: usize,
    /// The maximum number of files, searches and pages that a seat looks up in one turn.
    pub look_ups: usize,
    /// The maximum size of the result of one look-up.
    pub look_up_bytes: usize,
    /// The maximum size of a web page as it is downloaded, and the time allowed for that.
    pub page_bytes: usize,
    pub page_seconds: u64,
    /// The maximum number of web pages that are saved with one session.
    pub pages: usize,
    /// The time allowed for one run of a proof's test, or of the project's own tests.
    pub proof_seconds: u64,
    /// The time allowed for the command that prepares a project for its tests.
    pub setup_seconds: u64,
    /// The maximum number of sessions in one sweep or eval.
    pub trials: usize,
    pub reply_bytes: usize,
    /// The maximum size of one line of an agent CLI's output.
    pub line_bytes: usize,
    /// The maximum size of one HTTP request.
    pub request_bytes: usize,
    /// The maximum size of one imported file.
    pub import_bytes: usize,
    pub turn_seconds: u64,
    pub silence_seconds: u64,
    /// The maximum number of retries of a turn after a rate limit, an overload or a dropped stream.
    pub retries: u32,
    /// The wait before the first retry. The wait doubles with each further retry.
    pub backoff_millis: u64,
    /// The maximum size of the files that are saved from one workspace.
    pub workspace_bytes: u64,
    pub workspace_files: usize,
    /// The maximum number of processes in one sandbox.
    pub sandbox_processes: usize,
    pub sandbox_memory_bytes: u64,
    pub sandbox_file_bytes: u64,
}

impl Default for ConfiguredLimits {
    fn default() -> Self {
        Self {
            text_bytes: 100_000,
            background_bytes: 20_000,
            context_bytes: 1_000_000,
            file_bytes: 20_000_000,
            folder_files: 50_000,
            images: 20,
            image_bytes: 20_000_000,
            rounds: 100,
            seats: 20,
            claims: 50,
            change_bytes: 5_000_000,
            change_files: 2_000,
            change_part_bytes: 120_000,
            findings: 200,
            inline_comments: 15,
            repository_bytes: 200_000_000,
            repository_files: 50_000,
            look_ups: 25,
            look_up_bytes: 40_000,
            page_bytes: 10_000_000,
            page_seconds: 20,
            pages: 50,
            proof_seconds: 300,
            setup_seconds: 15 * 60,
            trials: 5_000,
            reply_bytes: 2_000_000,
            line_bytes: 32_000_000,
            request_bytes: 25_000_000,
            import_bytes: 250_000_000,
            turn_seconds: 30 * 60,
            silence_seconds: 10 * 60,
            retries: 6,
            backoff_millis: 2_000,
            workspace_bytes: 50_000_000,
            workspace_files: 1_000,
            sandbox_processes: 256,
            sandbox_memory_bytes: 4_000_000_000,
            sandbox_file_bytes: 1_000_000_000,
        }
    }
}

impl ConfiguredLimits {
    /// Trims a topic, task or note, and refuses it if it is empty or too long.
    pub fn text(&self, field: &str, text: &str) -> Result<String, InvalidInput> {
        let name = field.replace('_', "-");
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Err(InvalidInput::new(field, format!("The {name} is empty.")));
        }
        if text.len() > self.text_bytes {
            let limit = size(self.text_bytes as u64);
            let message = format!(
                "The {name} is over the limit of {limit} (limits.text_bytes). \
                 Pass long material as context."
            );
            return Err(InvalidInput::new(field, message));
        }
        Ok(text.replace("\r\n", "\n"))
    }

    /// Refuses context that has too many images or is too long, counting the overhead of each item.
    pub fn context(&self, documents: &[Document]) -> Result<(), InvalidInput> {
        let images = documents.iter().map(|document| document.images.len()).sum::<usize>();
        if images > self.images {
            let message = format!(
                "The context has {images} images, over the limit of {} (limits.images).",
                self.images
            );
            return Err(InvalidInput::new("context", message));
        }

        let text: usize = documents.iter().map(|document| document.text.len()).sum();
        let counted = documents.iter().enumerate().map(|(index, document)| {
            let tag = if index == 0 { 0 } else { CONTEXT_ITEM_BYTES };
            let labels = document.images.iter().map(|image| &image.label);
            let notes: usize =
                document.unread.iter().chain(labels).map(|note| note.len() + 1).sum();
            notes + document.text.len().max(document.name.as_ref().map_or(0, String::len) + tag)
        });
        let counted = counted.sum::<usize>();

        let limit = size(self.context_bytes as u64);
        let message = if text > self.context_bytes {
            let text = size(text as u64);
            format!(
                "The context is {text} of text, over the limit of {limit} (limits.context_bytes)."
            )
        } else if counted > self.context_bytes {
            format!(
                "The context is over the limit of {limit} (limits.context_bytes), since each of its \
                 {} items counts as at least {CONTEXT_ITEM_BYTES} bytes and its name. Join the small ones.",
                documents.len()
            )
        } else {
            return Ok(());
        };
        Err(InvalidInput::new("context", message))
    }

    /// Refuses a study with too many sessions.
    pub fn validate_trial_count(&self, field: &str, trials: usize) -> Result<(), InvalidInput> {
        if trials <= self.trials {
            return Ok(());
        }
        let message = format!(
            "That makes {trials} sessions, over the limit of {} (limits.trials).",
            self.trials
        );
        Err(InvalidInput::new(field, message))
    }

    pub fn validate_round_count(&self, rounds: u32) -> Result<u32, InvalidInput> {
        if (1..=self.rounds).contains(&rounds) {
            return Ok(rounds);
        }
        let limit = self.rounds;
        let message = format!("A session has 1 to {limit} rounds (limits.rounds), not {rounds}.");
        Err(InvalidInput::new("rounds", message))
    }
}
