//! Detects a mistyped model name before any paid call is made.

use protocol::text::headline;

use crate::catalog::undated;

/// A model that its backend is not known to have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownModel {
    nearest: Option<String>,
    /// Whether the name is so close to a known one that it is refused as a typo. Any other unknown
    /// name is tried, since lists of models are often incomplete.
    pub is_mistyped: bool,
}

impl UnknownModel {
    /// Compares `model` with a server's own list, and returns `Some` if it is unknown. A server
    /// with a single model usually accepts any name for it.
    pub(crate) fn in_listing(model: &str, listed: &[String]) -> Option<Self> {
        let matches_model = |id: &String| {
            let id = id.trim_start_matches("models/");
            // A name may have a suffix, as in Ollama's `NAME:latest` and OpenRouter's
            // `NAME:online`.
            let is_variant = id.contains('/')
                && model.strip_prefix(id).is_some_and(|rest| rest.starts_with(':'));
            is_variant
                || [id, undated(id), id.trim_end_matches(":latest"), id.trim_end_matches("-latest")]
                    .iter()
                    .any(|id| id.eq_ignore_ascii_case(model.trim_start_matches("models/")))
        };
        if listed.len() < 2 || listed.iter().any(matches_model) {
            return None;
        }
        let (edits, nearest) =
            nearest(model, listed.iter().map(|id| id.trim_end_matches(":latest")))?;
        let is_near = edits <= (model.len() / 4).min(3);
        let longer = || listed.iter().find(|id| id.contains(model)).cloned();
        let nearest = if is_near {
            Some(nearest)
        } else {
            longer().or((edits <= model.len() / 2).then_some(nearest))
        };
        Some(Self { nearest, is_mistyped: is_near })
    }

    /// Compares `model` with names from the price table. The table may lack newer versions, so only
    /// a name that has the same digits as a known one and is one edit away from it is reported.
    pub(crate) fn in_table<'a>(model: &str, known: impl Iterator<Item = &'a str>) -> Option<Self> {
        let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
        let (edits, nearest) = nearest(model, known.filter(|id| digits(id) == digits(model)))?;
        (edits == 1 && model.len() > 3)
            .then_some(Self { nearest: Some(nearest), is_mistyped: true })
    }

    pub fn describe(&self, backend: &str, model: &str) -> String {
        let advice =
            self.nearest.as_ref().map(|nearest| format!(" Did you mean {backend}:{nearest}?"));
        format!("{backend} lists no model {:?}.{}", headline(model, 80), advice.unwrap_or_default())
    }
}

fn nearest<'a>(model: &str, known: impl Iterator<Item = &'a str>) -> Option<(usize, String)> {
    let model = model.to_lowercase();
    let distances = known.map(|id| (strsim::osa_distance(&model, &id.to_lowercase()), id));
    distances.min_by_key(|(edits, _)| *edits).map(|(edits, id)| (edits, id.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_miss_is_refused() {
        let listed =
            ["claude-haiku-4-5-20251001", "qwen3:latest", "gemma3:27b", "meta/llama-4", "gpt-5.5"]
                .map(String::from);
        for (model, expected) in [
            ("claude-haiku-4-5", None),
            ("qwen3", None),
            ("meta/llama-4:online", None),
            ("qwne3", Some((Some("qwen3"), true))),
            ("gpt5.5", Some((Some("gpt-5.5"), true))),
            ("gemma3", Some((Some("gemma3:27b"), false))),
            ("my-own-deployment", Some((None, false))),
        ] {
            let found = UnknownModel::in_listing(model, &listed);
            assert_eq!(
                found.as_ref().map(|it| (it.nearest.as_deref(), it.is_mistyped)),
                expected,
                "{model}"
            );
        }
        assert_eq!(UnknownModel::in_listing("qwne3", &listed[1..2]), None);
        let is_mistyped = |model| {
            UnknownModel::in_table(model, ["sonnet", "claude-opus-5-5"].into_iter()).is_some()
        };
        assert_eq!(
            ["sonet", "claude-opsu-5-5", "sonnet", "claude-opus-5-6", "sonnet[1m]"]
                .map(is_mistyped),
            [true, true, false, false, false]
        );
    }
}
