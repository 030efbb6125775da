//! Parsing the text of the search box into a Postgres full-text query.

use protocol::archive::SessionFilter;

use crate::{viewer::SqlBuilder, words::folded};

const MAX_TERMS: usize = 32;
const MAX_PHRASE_WORDS: usize = 64;

/// One word, or several words that must appear consecutively.
pub(crate) type Phrase = Vec<String>;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct SearchTerms {
    /// Groups of alternative phrases. To match, an indexed text must contain at least one phrase
    /// from each group.
    pub(crate) required: Vec<Vec<Phrase>>,
    pub(crate) excluded: Vec<Phrase>,
}

impl SearchTerms {
    pub fn of(filter: &SessionFilter) -> Self {
        Self::parse(filter.q.as_deref().unwrap_or_default())
    }

    /// Adds the condition that no indexed text of the session `s` contains an excluded phrase.
    pub fn push_exclusions(&self, query: &mut SqlBuilder) {
        if !self.excluded.is_empty() {
            query.push(" and not exists (select from passages x where x.session_id = s.id and x.words @@ to_tsquery('archive', ");
            // `offset 0` makes Postgres test each session in turn, instead of reading every use of
            // the word.
            query.push_bind(any_of_tsquery(&self.excluded)).push(") offset 0)");
        }
    }

    /// Parses search text. No input is an error: an unclosed quotation runs to the end of the text.
    fn parse(text: &str) -> Self {
        let text = text.replace(['“', '”', '„'], "\"");
        let mut terms = Self::default();
        let mut rest = text.trim();
        let mut is_alternative = false;
        for _ in 0..MAX_TERMS {
            let (is_excluded, without_minus) =
                rest.strip_prefix('-').map_or((false, rest), |after| (true, after));
            let (term, after) = match without_minus.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
                None => {
                    without_minus.split_once(char::is_whitespace).unwrap_or((without_minus, ""))
                }
            };
            let is_or = rest.starts_with(['o', 'O'])
                && term.eq_ignore_ascii_case("or")
                && !terms.required.is_empty();
            let phrase: Phrase = folded(term).into_iter().take(MAX_PHRASE_WORDS).collect();
            rest = after.trim_start();
            match terms.required.last_mut() {
                _ if phrase.is_empty() => continue,
                _ if is_or => {}
                _ if is_excluded => terms.excluded.push(phrase),
                Some(group) if is_alternative => group.push(phrase),
                _ => terms.required.push(vec![phrase]),
            }
            is_alternative = is_or;
        }
        terms
    }

    /// Whether the search has phrases or exclusions, which the full-text index cannot evaluate
    /// alone.
    pub fn has_phrases_or_exclusions(&self) -> bool {
        !self.excluded.is_empty() || self.required.iter().flatten().any(|phrase| phrase.len() > 1)
    }

    pub fn required_tsquery(&self) -> String {
        self.required.iter().map(|group| any_of_tsquery(group)).collect::<Vec<_>>().join(" & ")
    }
}

pub(crate) fn any_of_tsquery(phrases: &[Phrase]) -> String {
    format!("({})", phrases.iter().map(|words| words.join(" <-> ")).collect::<Vec<_>>().join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_exclusions_and_alternatives_are_read() {
        let terms =
            SearchTerms::parse("“build graph” Café or tea -bazel -\"x y\" ):* 東京 \"open end");
        assert_eq!(
            terms.required_tsquery(),
            "(build <-> graph) & (cafe | tea) & (東 <-> 京) & (open <-> end)"
        );
        assert_eq!(any_of_tsquery(&terms.excluded), "(bazel | x <-> y)");
        assert_eq!(SearchTerms::parse("OR gate").required_tsquery(), "(or) & (gate)");
        assert_eq!(SearchTerms::parse(" - \"\" & "), SearchTerms::default());
    }
}
