//! Whether a block is the seat's own, or one that it quotes or gives as an example.

use super::{Tag, markup::next_words};

const QUOTATION_MARKS: [char; 11] = ['"', '\'', '“', '”', '„', '‘', '’', '«', '»', '「', '」'];
const SENTENCE_ENDS: [char; 7] = ['.', '!', '?', '。', '！', '？', '\n'];
const REPORTING: &str = "wrote writes written said says stated states replied answered ended ends \
    closed quote quoted quoting contains reads schrieb schreibt sagte écrit dit escribió dijo \
    escreveu disse scritto написал написала пишет сказал сказала";
/// In scripts with no spaces.
const REPORTING_ENDINGS: [&str; 7] = ["写道", "寫道", "说", "說", "例如", "書いた", "述べた"];
const EXAMPLES: &str = "example instance e.g like template beispiel exemple ejemplo например";
/// These may stand between the verb and the block, as in `wrote this in turn 2:`.
const FILLERS: &str = "this is was with the following earlier above line block in turn round it";
const NOT_MINE: &str = "your their his her its earlier previous old other";
const MINE: &str = "i my mein meine ich je ma mon mi minha mia я моя мой 내 제";
const NOUNS: &str = "position vote answer conclusion block";

/// What stands around a block.
pub(super) struct Setting<'a> {
    pub tag: Tag,
    /// The end of the text before it, without markup at its end.
    pub before: &'a str,
    /// Whether `before` ends on the block's line.
    pub shares_line: bool,
    pub after: &'a str,
    /// In a fence with other code.
    pub is_in_code: bool,
}

/// Whether a line that has got as far as `before` is in the middle of a sentence.
pub(super) fn is_mid_sentence(before: &str) -> bool {
    before.ends_with(|c: char| c.is_alphanumeric() || ",，(".contains(c))
}

impl Setting<'_> {
    pub fn is_quotation(&self) -> bool {
        let next = next_words(self.after);
        let gap = &self.after[..self.after.len() - next.len()];
        let goes_on = !next.is_empty() && !gap.contains(SENTENCE_ENDS);
        let is_mid_sentence = self.shares_line && is_mid_sentence(self.before);
        let is_in_marks = self.shares_line
            && self.before.ends_with(QUOTATION_MARKS)
            && next.starts_with(QUOTATION_MARKS);
        let is_subject = self.tag.is_single && goes_on && next.starts_with(char::is_lowercase);
        let is_introduced = is_mid_sentence || self.before.ends_with([':', '：']);

        is_in_marks
            || is_subject
            || (self.is_in_code && !next.is_empty())
            || (is_mid_sentence && goes_on && !next.starts_with('<'))
            || (is_introduced && self.is_introduced_as_anothers(!next.is_empty()))
    }

    fn is_introduced_as_anothers(&self, has_more: bool) -> bool {
        let before = self.before.to_lowercase().replace('’', "'").replace("e.g.", "e.g");
        let before = before.trim_end_matches([':', '：', ',', '，', ' ', '*']).replace(". ", "\n");
        let sentence = before.rsplit(|c| c != '.' && SENTENCE_ENDS.contains(&c)).next();
        let sentence = sentence.unwrap_or_default();
        let words = sentence.split(|c: char| !c.is_alphabetic() && !"'.".contains(c));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let is_noun = |word: &str| word == self.tag.name || is_in(NOUNS, word);

        let is_anothers = |word: &&str| {
            let owner = word.strip_suffix("'s");
            is_in(NOT_MINE, word) || owner.is_some_and(|word| !is_in("here that it let", word))
        };
        let names_owner = (words.iter().enumerate()).any(|(at, word)| {
            let is_subject = words[at + 1..].iter().all(|word| is_in(FILLERS, word));
            is_noun(word) && is_subject && words[at.saturating_sub(2)..at].iter().any(is_anothers)
        });
        let mut last = words.iter().rev().skip_while(|word| is_in(FILLERS, word));
        let verb = last.next().unwrap_or(&"");
        let subject = last.next().unwrap_or(&"");
        let reports = (is_in(REPORTING, verb) && !is_in("i that", subject))
            || (REPORTING_ENDINGS.iter().any(|ending| verb.ends_with(ending))
                && !verb.ends_with("来说"));
        if !self.tag.is_single {
            return reports;
        }

        let is_mine = words.iter().any(|word| is_in(MINE, word) || word.starts_with(['我', '私']));
        let is_example = !is_mine && is_in(EXAMPLES, verb);
        // In any language, a sentence that leads to a block and then goes on is likely to quote it.
        let is_cited =
            has_more && words.len() >= 3 && !is_mine && !words.iter().any(|w| is_noun(w));
        reports || names_owner || is_example || is_cited
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
