//! Bedrock sends Anthropic's events inside the binary frames of AWS's event streams.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

pub(super) const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";
const TEXT_HEADER: u8 = 7;

pub(super) fn frame(event: &Value) -> Vec<u8> {
    let header = |(name, value): (&str, &str)| {
        let length = (value.len() as u16).to_be_bytes();
        [&[name.len() as u8], name.as_bytes(), &[TEXT_HEADER], &length, value.as_bytes()].concat()
    };
    let headers = [(":message-type", "event"), (":event-type", "chunk")].map(header).concat();
    let payload = json!({"bytes": BASE64_STANDARD.encode(event.to_string())}).to_string();
    let lengths = [16 + headers.len() + payload.len(), headers.len()];
    let prelude = with_checksum(lengths.map(|length| (length as u32).to_be_bytes()).concat());
    with_checksum([prelude, headers, payload.into()].concat())
}

/// Appends the CRC-32 checksum of the bytes.
fn with_checksum(bytes: Vec<u8>) -> Vec<u8> {
    let shift = |sum: u32, _| (sum >> 1) ^ (0xEDB8_8320 * (sum & 1));
    let sum = bytes.iter().fold(!0, |sum, byte| (0..8).fold(sum ^ u32::from(*byte), shift));
    [bytes, (!sum).to_be_bytes().into()].concat()
}
