//! Offers the person at the terminal an answer without the slowest models, for a press of Enter.

use std::{
    io::{IsTerminal, stderr, stdin},
    time::Duration,
};

use rustix::{
    io::ioctl_fionread,
    process::getpgrp,
    termios::{LocalModes, QueueSelector, tcflush, tcgetattr, tcgetpgrp},
};
use tokio::time::{Instant, sleep_until};
use transcript::Transcript;

/// How long the other models must have been waiting before the offer is made.
const DELAY: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub enum OfferEvent {
    /// The offer is due, and this is its text.
    Show(String),
    Accepted,
}

#[derive(Default)]
pub struct AnswerNowOffer {
    /// When to show the offer or next look for Enter, while models are being waited for.
    next_check: Option<Instant>,
    is_shown: bool,
}

impl AnswerNowOffer {
    /// Waits until the offer is due or has been accepted. The future never completes if no model is
    /// being waited for, and it is cancel-safe.
    pub async fn next(&mut self, transcript: Option<&Transcript>) -> OfferEvent {
        // An interactive session's guidance is read from the same input.
        let awaited =
            transcript.filter(|it| !it.spec.interactive).and_then(Transcript::awaited_names);
        let Some(names) = awaited else {
            *self = Self::default();
            return std::future::pending().await;
        };
        loop {
            sleep_until(*self.next_check.get_or_insert_with(|| Instant::now() + DELAY)).await;
            self.next_check = Some(Instant::now() + POLL_INTERVAL);
            if !can_read_enter() {
                continue;
            }
            let typed_bytes = ioctl_fionread(stdin()).unwrap_or(0);
            if typed_bytes > 0 {
                let _ = tcflush(stdin(), QueueSelector::IFlush);
            }
            // Only an empty line that is typed after the offer may cancel a paid turn.
            if !std::mem::replace(&mut self.is_shown, true) {
                return OfferEvent::Show(format!(
                    "Still waiting for {names}. Press Enter to answer now, from the other replies."
                ));
            }
            if typed_bytes == 1 {
                return OfferEvent::Accepted;
            }
        }
    }
}

/// Whether a person can see the offer and reply to it. A background job must leave the terminal's
/// input to the shell, and input that is not read by lines belongs to a program such as a pager.
fn can_read_enter() -> bool {
    let reads_lines =
        tcgetattr(stdin()).is_ok_and(|it| it.local_modes.contains(LocalModes::ICANON));
    reads_lines
        && stderr().is_terminal()
        && tcgetpgrp(stdin()).is_ok_and(|group| group == getpgrp())
}
