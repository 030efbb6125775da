//! Sends one request, signed as the Standard Webhooks specification describes, to an allowed
//! address.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use aws_lc_rs::hmac;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use url::Url;

use crate::networks::IpRanges;

pub(super) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(15);

/// A webhook's decrypted address and signing key.
pub(super) struct WebhookTarget {
    pub url: Url,
    pub key: String,
}

/// Fails if any address is neither public nor allowed, because a connection may use any of them.
fn require_allowed_addresses(
    addresses: impl IntoIterator<Item = IpAddr>,
    allowed: &IpRanges,
) -> Result<(), String> {
    let mut addresses = addresses.into_iter();
    match addresses.find(|address| !sandbox::is_public(*address) && !allowed.contains(*address)) {
        Some(address) => Err(format!(
            "{address} is not a public address. The server's operator can list it under webhooks.allow in config.toml."
        )),
        None => Ok(()),
    }
}

/// Resolves the host of `url`, and returns its addresses if all of them are allowed.
pub(super) async fn addresses(url: &Url, allowed: &IpRanges) -> Result<Vec<SocketAddr>, String> {
    let host_and_port = format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    );
    let found = tokio::net::lookup_host(&host_and_port)
        .await
        .map_err(|_| format!("{host_and_port} cannot be found."))?;
    let found: Vec<SocketAddr> = found.collect();
    require_allowed_addresses(found.iter().map(SocketAddr::ip), allowed).map(|()| found)
}

impl WebhookTarget {
    /// Posts `body`. Both the `Ok` and the `Err` value describe what happened. A redirect counts as
    /// a failure, and is not followed.
    pub async fn send(&self, id: &str, body: String, allowed: &IpRanges) -> Result<String, String> {
        let now = jiff::Timestamp::now().as_second();
        let signature = hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, self.key.as_bytes()),
            format!("{id}.{now}.{body}").as_bytes(),
        );
        let send = async {
            let addresses = addresses(&self.url, allowed).await?;
            let client =
                sandbox::pinned_client(self.url.host_str().unwrap_or_default(), &addresses);
            let request =
                client.map_err(|error| sandbox::root_cause(&error))?.post(self.url.clone());
            let request = request
                .header("content-type", "application/json")
                .header("webhook-id", id)
                .header("webhook-timestamp", now)
                .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
            let failure = |error: &dyn std::error::Error| {
                format!("It cannot be reached: {}.", sandbox::root_cause(error))
            };
            let status = request
                .body(body)
                .send()
                .await
                .map_err(|error| failure(&error.without_url()))?
                .status();
            match status.as_u16() {
                200..300 => Ok(format!("It answered {status}.")),
                300..400 => Err(format!(
                    "It answered {status}. Redirects are not followed: give the final address."
                )),
                _ => Err(format!("It answered {status}.")),
            }
        };
        let timed_out =
            |_| Err(format!("It did not answer within {} seconds.", RESPONSE_TIMEOUT.as_secs()));
        tokio::time::timeout(RESPONSE_TIMEOUT, send).await.unwrap_or_else(timed_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_and_listed_addresses_pass() {
        let allowed = IpRanges::try_from(vec!["10.1.0.0/16".to_owned(), "::1".to_owned()]).unwrap();
        for (addresses, passes) in [
            ("93.184.216.34 2606:4700::1", true),
            ("10.1.2.3 ::ffff:10.1.2.3 ::1", true),
            ("10.2.0.1", false),
            ("127.0.0.1", false),
            ("169.254.169.254", false),
            ("fe80::1", false),
            ("::ffff:192.168.0.1", false),
            ("64:ff9b::a00:1", false),
            ("93.184.216.34 192.168.0.1", false),
        ] {
            assert_eq!(
                require_allowed_addresses(
                    addresses.split(' ').map(|address| address.parse().unwrap()),
                    &allowed
                )
                .is_ok(),
                passes,
                "{addresses}"
            );
        }
    }
}
