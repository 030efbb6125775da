//! Reports the start and the result of each of an agent's model requests to the code that drives
//! that agent's CLI.

use tokio::sync::mpsc::UnboundedSender;

use super::UpstreamErrorResponse;

/// The number of bytes kept from the end of a long reply. Only the middle is dropped, because the
/// start and the end hold the token usage and the stop reason.
const REPLY_TAIL_BYTES: usize = 2_000_000;

pub type Observer = UnboundedSender<ModelRequestEvent>;

/// An event in the life of one model request. Each `Began` is followed by one `Ended`.
#[derive(Debug)]
pub enum ModelRequestEvent {
    Began,
    Ended { path: String, reply: Result<Vec<u8>, UpstreamErrorResponse> },
}

/// A buffer for the model provider's reply to one of an agent's requests. When it is dropped, it
/// notifies the code that drives the agent, so an interrupted reply is reported too.
#[derive(Default)]
pub(super) struct GatewayResponseRecorder {
    observer: Option<Observer>,
    path: String,
    bytes: Vec<u8>,
    refusal: Option<UpstreamErrorResponse>,
}

impl GatewayResponseRecorder {
    pub fn begin(observer: Option<&Observer>, path: &str) -> Self {
        let observer =
            observer.filter(|observer| observer.send(ModelRequestEvent::Began).is_ok()).cloned();
        Self { observer, path: path.to_owned(), bytes: Vec::new(), refusal: None }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if self.observer.is_some() {
            self.bytes.extend_from_slice(bytes);
        }
        if self.bytes.len() > 2 * REPLY_TAIL_BYTES {
            self.bytes.drain(REPLY_TAIL_BYTES / 100..self.bytes.len() - REPLY_TAIL_BYTES);
        }
    }

    pub fn refused(&mut self, refusal: &UpstreamErrorResponse) {
        self.refusal = Some(refusal.clone());
    }
}

impl Drop for GatewayResponseRecorder {
    fn drop(&mut self) {
        let reply = match self.refusal.take() {
            Some(refusal) => Err(refusal),
            None => Ok(std::mem::take(&mut self.bytes)),
        };
        if let Some(observer) = &self.observer {
            let _ = observer
                .send(ModelRequestEvent::Ended { path: std::mem::take(&mut self.path), reply });
        }
    }
}
