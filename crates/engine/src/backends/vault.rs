//! Encrypts secrets that are stored in the database, so that reading the database does not reveal
//! them.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use sha2::{Digest, Sha256};

use crate::{Config, Error, Result};

pub(crate) const SECRET_VARIABLE: &str = "MODELRUNNER_SECRET";
const MIN_SECRET_CHARS: usize = 32;

/// Encrypts and decrypts with this machine's secret. The secret comes from `MODELRUNNER_SECRET` or,
/// if that is not set, from a file that is created when it is first needed.
pub(crate) struct SecretCipher<'a>(pub &'a Config);

impl SecretCipher<'_> {
    fn file(&self) -> PathBuf {
        self.0.secret_file()
    }

    fn cipher(&self) -> Option<RandomizedNonceKey> {
        let secret = self.0.secret.clone().or_else(|| fs::read_to_string(self.file()).ok())?;
        let secret = Some(secret.trim()).filter(|secret| secret.len() >= MIN_SECRET_CHARS)?;
        RandomizedNonceKey::new(&AES_256_GCM, &Sha256::digest(secret)).ok()
    }

    fn ensure_secret_file(&self) -> Result<()> {
        let secret = crate::team::secret()?;
        let write = || {
            let home_lock = fs::File::open(&self.0.home)?;
            home_lock.lock()?;
            if self.cipher().is_none() {
                let mut file = fs::File::options()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o600)
                    .open(self.file())?;
                writeln!(file, "{secret}")?;
                file.sync_all()?;
            }
            io::Result::Ok(())
        };
        write().map_err(|error| {
            Error::Setup(format!("{} cannot be written: {error}.", self.file().display()))
        })
    }

    /// Encrypts `text`. The result can be decrypted only with the same `purpose`.
    pub fn encrypt(&self, text: &str, purpose: &str) -> Result<Vec<u8>> {
        if self.0.secret.is_none() {
            self.ensure_secret_file()?;
        }
        let cipher = self.cipher().ok_or_else(|| {
            Error::Setup(format!(
                "{SECRET_VARIABLE} needs at least {MIN_SECRET_CHARS} random characters."
            ))
        })?;
        let mut bytes = text.as_bytes().to_vec();
        let nonce = cipher.seal_in_place_append_tag(Aad::from(purpose), &mut bytes);
        let nonce =
            nonce.map_err(|_| Error::Internal("The key cannot be encrypted.".to_owned()))?;
        Ok([nonce.as_ref().as_slice(), &bytes].concat())
    }

    pub fn decrypt(&self, bytes: &[u8], purpose: &str) -> Option<String> {
        let (nonce, encrypted) = bytes.split_at_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        let mut encrypted = encrypted.to_vec();
        let plain = self.cipher()?.open_in_place(nonce, Aad::from(purpose), &mut encrypted).ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }

    /// Returns advice for the user on how to recover values that cannot be decrypted.
    pub fn advice() -> String {
        format!(
            "copy the file `secret` from the modelrunner home that stored it, or set {SECRET_VARIABLE} to its text"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(secret: &str) -> Config {
        let mut config = Config::default();
        config.secret = Some(secret.repeat(MIN_SECRET_CHARS));
        config
    }

    #[test]
    fn a_key_decrypts_only_with_its_secret_and_for_its_purpose() {
        let own = config("a");
        let encrypted = SecretCipher(&own).encrypt("key", "one address").unwrap();
        assert_eq!(SecretCipher(&own).decrypt(&encrypted, "one address").as_deref(), Some("key"));
        assert_eq!(SecretCipher(&own).decrypt(&encrypted, "another address"), None);
        assert_eq!(SecretCipher(&config("b")).decrypt(&encrypted, "one address"), None);
    }

    #[test]
    fn a_truncated_key_does_not_decrypt() {
        let config = config("a");
        let encrypted = SecretCipher(&config).encrypt("key", "").unwrap();
        for length in 0..encrypted.len() {
            assert_eq!(SecretCipher(&config).decrypt(&encrypted[..length], ""), None);
        }
    }

    #[test]
    fn a_blank_secret_is_refused() {
        let error = SecretCipher(&config(" ")).encrypt("key", "").unwrap_err();
        assert!(error.to_string().contains("at least 32"), "{error}");
    }
}
