//! Detects files and keys that should not be sent to a model, and masks the keys.

use std::sync::LazyLock;

use regex::{Captures, Regex, bytes};
use sha2::{Digest, Sha256};

const TOKENS: &str = concat!(
    r"\b(?:sk-(?:ant|proj|or)-[\w-]{40,}|sk-[A-Za-z0-9]{40,}|[sr]k_live_\w{24,}",
    r"|gh[pousr]_\w{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|xox[abp]-\d{8}[\w-]*",
    r"|AKIA[A-Z2-7]{16}\b|AIza[\w-]{35,})",
);
/// The text that replaces the later lines of a private key, and the secret beside an AWS key's id.
const MASKED: &str = "[masked]";
/// The maximum number of lines from a private key's header to the first line of its body.
const HEADER_LINES: usize = 4;

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static SECRET_FILE_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    let names = [
        r"\.env(rc|[._-].*)?|.*\.env|\.dev\.vars",
        r"id_(rsa|dsa|ecdsa|ed25519)(_sk)?",
        r".*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\.backup)?)",
        r"[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|s3cfg|[a-z]+_history)",
        r"\.?(secrets?|credentials)(\.(json|ya?ml|toml|ini|txt|csv))?|client_secret.*\.json|auth\.json|kubeconfig",
        r"\.(ssh|gnupg|aws|kube)/.*|\.docker/config\.json",
    ];
    pattern(&format!("(?i)(^|/)({})$", names.join("|").replace(".*", "[^/]*")))
});

static SECRET_CONTENTS: LazyLock<bytes::Regex> = LazyLock::new(|| {
    // The pattern requires the start of the key's body, because code that handles keys also
    // contains the header.
    let private_key = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,120}?[A-Za-z0-9+/]{40}";
    bytes::Regex::new(&format!("(?-u){private_key}|{TOKENS}")).expect("the pattern is valid")
});

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?-u){TOKENS}")));
static KEY_BOUNDARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-----(BEGIN|END) [A-Z ]*PRIVATE KEY[A-Z ]*-----"));
static BASE64: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{16,}=*"));
static LONG_BASE64: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{40,}"));
static MASKED_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[masked key [0-9a-f]{8}\]"));

/// Returns whether files with this name usually hold secrets. `path` is relative, with `/` as its
/// separator.
pub fn has_secret_name(path: &str) -> bool {
    let is_example =
        [".example", ".sample", ".template", ".dist"].iter().any(|end| path.ends_with(end));
    !is_example && SECRET_FILE_NAMES.is_match(path)
}

/// Returns whether the text contains a private key or an access token, other than a documented
/// example.
pub fn contains_secret(text: impl AsRef<[u8]>) -> bool {
    SECRET_CONTENTS.find_iter(text.as_ref()).any(|key| !key.as_bytes().ends_with(b"EXAMPLE"))
}

/// Returns `lines` with their keys masked. Each mask includes a digest of its key, so that
/// different keys can be told apart.
pub fn mask_keys(lines: &[&str]) -> Vec<String> {
    let mut masked: Vec<String> = lines.iter().map(|line| (*line).to_owned()).collect();
    for body in private_keys(lines) {
        let mut mask = Some(mask_of(&lines[body.clone()].concat()));
        for line in &mut masked[body] {
            let replace = |_: &Captures| mask.take().unwrap_or_else(|| MASKED.to_owned());
            *line = BASE64.replace_all(line, replace).into_owned();
        }
    }
    let has_aws_key = lines.iter().any(|line| line.contains("AKIA") && contains_secret(line));
    for line in &mut masked {
        let token = |found: &Captures| match &found[0] {
            example if example.ends_with("EXAMPLE") => example.to_owned(),
            key => mask_of(key),
        };
        *line = TOKEN.replace_all(line, token).into_owned();
        if has_aws_key {
            *line = LONG_BASE64.replace_all(line, MASKED).into_owned();
        }
    }
    masked
}

/// Returns the first mask that [`mask_keys`] put in `text` in place of a key.
pub fn masked_key(text: &str) -> Option<&str> {
    MASKED_KEY.find(text).map(|mask| mask.as_str())
}

fn mask_of(key: &str) -> String {
    format!("[masked key {}]", &format!("{:x}", Sha256::digest(key))[..8])
}

/// Returns the range of lines in the body of each private key. An excerpt of a file may contain
/// only a key's header or only its footer.
fn private_keys(lines: &[&str]) -> Vec<std::ops::Range<usize>> {
    let is_body = |line: &&&str| BASE64.is_match(line) && !KEY_BOUNDARY.is_match(line);
    let mut keys: Vec<std::ops::Range<usize>> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(boundary) = KEY_BOUNDARY.captures(line) else { continue };
        if &boundary[1] == "BEGIN" {
            let mut below = lines[index..].iter().take(HEADER_LINES + 1);
            if let Some(offset) = below.position(|line| LONG_BASE64.is_match(line)) {
                let start = index + offset;
                keys.push(start..start + 1 + lines[start + 1..].iter().take_while(is_body).count());
            }
        } else {
            // The last line of a key may be too short to be recognised as base64.
            let end = index.saturating_sub(1);
            let start = end - lines[..end].iter().rev().take_while(is_body).count();
            let is_known = keys.last().is_some_and(|key| key.end > start);
            if !is_known && lines[start..index].iter().any(|line| LONG_BASE64.is_match(line)) {
                keys.push(start..index);
            }
        }
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_however_it_is_laid_out_and_the_code_around_it_stays() {
        let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC".repeat(2);
        let [header, footer] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        for key in [
            format!("key = 'ghp_{}'", &body[..50]),
            format!("key = '''{header}\n{body}\n{body}\nAB==\n{footer}'''"),
            format!("key = \"{header}\\n{body}\\n{body}\\n{footer}\""),
            format!("{body}\n{body}\nAB==\n{footer}"),
            format!("id = 'AKIA{}'\nsecret = '{}'", "A2".repeat(8), &body[..40]),
        ] {
            let text = format!("before()\n{key}\nafter()");
            let lines: Vec<&str> = text.lines().collect();
            let masked = mask_keys(&lines).join("\n");
            assert!(!masked.contains("BgkqhkiG9w0") && !contains_secret(&masked), "{masked}");
            assert_eq!(MASKED_KEY.find_iter(&masked).count(), 1, "{masked}");
            assert!(masked.starts_with("before()\n") && masked.ends_with("\nafter()"));
            assert_eq!(masked.lines().count(), lines.len());
        }
        let code = [format!("if line == \"{header}\":"), "id = 'AKIAIOSFODNN7EXAMPLE'".to_owned()];
        assert_eq!(mask_keys(&code.each_ref().map(String::as_str)), code);
    }
}
