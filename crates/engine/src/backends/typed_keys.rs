//! Lets a refused form keep the key that was pasted into it, without the page containing that key.

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use protocol::InvalidInput;

use super::{BackendManager, vault::SecretCipher};
use crate::Result;

const PREFIX: &str = "sealed:";

impl BackendManager<'_> {
    fn seal_purpose(&self) -> String {
        format!("typed by {}", self.engine.caller.name().unwrap_or_default())
    }

    /// Returns an encrypted stand-in for `key`, which only the same admin can use in its place.
    pub fn seal_typed_key(&self, key: &str) -> Result<String> {
        self.require_may_manage()?;
        let sealed = SecretCipher(&self.engine.host.config).encrypt(key, &self.seal_purpose())?;
        Ok(format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(sealed)))
    }

    /// Returns the key that `typed` stands for, or `typed` itself if it is no stand-in.
    pub fn unseal_typed_key(&self, typed: &str) -> Result<String> {
        let Some(encoded) = typed.strip_prefix(PREFIX) else { return Ok(typed.to_owned()) };
        self.require_may_manage()?;
        let cipher = SecretCipher(&self.engine.host.config);
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok();
        let key = sealed.and_then(|sealed| cipher.decrypt(&sealed, &self.seal_purpose()));
        Ok(key.ok_or_else(|| InvalidInput::new("key", "Paste the whole key again."))?)
    }
}
