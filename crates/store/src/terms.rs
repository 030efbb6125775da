//! What someone typed in the search box.

use protocol::archive::SessionFilter;

use crate::{viewer::Query, words::folded};

const MAX_TERMS: usize = 32;
const PHRASE_WORDS: usize = 64;

/// One word, or several that must stand together.
pub(crate) type Phrase = Vec<String>;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Terms {
    /// One phrase of each group must be there.
    pub(crate) wanted: Vec<Vec<Phrase>>,
    pub(crate) excluded: Vec<Phrase>,
}

impl Terms {
    pub fn of(filter: &SessionFilter) -> Self {
        Self::parse(filter.q.as_deref().unwrap_or_default())
    }

    /// An excluded word rules out the whole session `s`, wherever it stands.
    pub fn push_exclusions(&self, query: &mut Query) {
        if !self.excluded.is_empty() {
            query.push(" and not exists (select from passages x where x.session_id = s.id and x.words @@ to_tsquery('archive', ");
            // `offset 0` has each session asked in turn, where Postgres would read every use of the word.
            query.push_bind(any_of(&self.excluded)).push(") offset 0)");
        }
    }

    /// Anything can be typed: a quotation that is left open runs to the end.
    fn parse(text: &str) -> Self {
        let text = text.replace(['“', '”', '„'], "\"");
        let mut terms = Self::default();
        let mut rest = text.trim();
        let mut is_alternative = false;
        for _ in 0..MAX_TERMS {
            let (is_excluded, unsigned) =
                rest.strip_prefix('-').map_or((false, rest), |after| (true, after));
            let (term, after) = match unsigned.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
                None => unsigned.split_once(char::is_whitespace).unwrap_or((unsigned, "")),
            };
            let is_or = rest.starts_with(['o', 'O'])
                && term.eq_ignore_ascii_case("or")
                && !terms.wanted.is_empty();
            let phrase: Phrase = folded(term).into_iter().take(PHRASE_WORDS).collect();
            rest = after.trim_start();
            match terms.wanted.last_mut() {
                _ if phrase.is_empty() => continue,
                _ if is_or => {}
                _ if is_excluded => terms.excluded.push(phrase),
                Some(group) if is_alternative => group.push(phrase),
                _ => terms.wanted.push(vec![phrase]),
            }
            is_alternative = is_or;
        }
        terms
    }

    /// Whether the word index alone cannot say what matches.
    pub fn is_costly(&self) -> bool {
        !self.excluded.is_empty() || self.wanted.iter().flatten().any(|phrase| phrase.len() > 1)
    }

    pub fn wanted_tsquery(&self) -> String {
        self.wanted.iter().map(|group| any_of(group)).collect::<Vec<_>>().join(" & ")
    }
}

pub(crate) fn any_of(phrases: &[Phrase]) -> String {
    format!("({})", phrases.iter().map(|words| words.join(" <-> ")).collect::<Vec<_>>().join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_exclusions_and_alternatives_are_read() {
        let terms = Terms::parse("“build graph” Café or tea -bazel -\"x y\" ):* 東京 \"open end");
        assert_eq!(
            terms.wanted_tsquery(),
            "(build <-> graph) & (cafe | tea) & (東 <-> 京) & (open <-> end)"
        );
        assert_eq!(any_of(&terms.excluded), "(bazel | x <-> y)");
        assert_eq!(Terms::parse("OR gate").wanted_tsquery(), "(or) & (gate)");
        assert_eq!(Terms::parse(" - \"\" & "), Terms::default());
    }
}
