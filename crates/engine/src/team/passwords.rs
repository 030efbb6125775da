//! Hashes and verifies passwords with Argon2id. Hashing runs on blocking threads, and only two run
//! at once, because each takes 19 MB.

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use protocol::InvalidInput;
use tokio::{sync::Semaphore, task::spawn_blocking};

use crate::{Error, Result};

const MIN_CHARS: usize = 10;
const MAX_BYTES: usize = 1_000;

static HASHING_PERMITS: Semaphore = Semaphore::const_new(2);

pub(super) async fn hash(password: &str) -> Result<String> {
    if password.chars().count() < MIN_CHARS || password.len() > MAX_BYTES {
        let rule = format!(
            "A password has at least {MIN_CHARS} characters, and at most {MAX_BYTES} bytes."
        );
        return Err(InvalidInput::new("password", rule).into());
    }
    let password = password.to_owned();
    let _permit = HASHING_PERMITS.acquire().await;
    let hashed = spawn_blocking(move || {
        Argon2::default().hash_password(password.as_bytes()).ok().map(|hash| hash.to_string())
    });
    hashed
        .await
        .ok()
        .flatten()
        .ok_or_else(|| Error::Internal("The password cannot be hashed.".to_owned()))
}

/// Returns whether `password` matches `hash`. The call takes just as long without a hash, so that
/// timing does not reveal which accounts exist.
pub(super) async fn matches(password: &str, hash: Option<String>) -> bool {
    let password = protocol::text::clip(password, MAX_BYTES + 4).to_owned();
    let _permit = HASHING_PERMITS.acquire().await;
    let verify = move || match hash.as_deref().and_then(|hash| PasswordHash::new(hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            std::hint::black_box(Argon2::default().hash_password(password.as_bytes()).is_ok());
            false
        }
    };
    spawn_blocking(verify).await.unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_same_password_matches() {
        let hash = hash("correct horse").await.unwrap();
        assert!(matches("correct horse", Some(hash.clone())).await);
        assert!(!matches("correct horse ", Some(hash)).await);
        assert!(!matches("correct horse", None).await);
    }

    #[tokio::test]
    async fn a_passwords_length_is_counted_in_characters() {
        assert!(hash(&"é".repeat(MIN_CHARS - 1)).await.is_err());
        assert!(hash(&"é".repeat(MIN_CHARS)).await.is_ok());
    }
}
