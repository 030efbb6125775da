//! Decides whether a tagged block in a reply, such as `<stance>{...}</stance>`, is the seat's own,
//! or one that the seat quotes or gives as an example.

use super::{ReplyBlockTag, markup::next_words};

const QUOTATION_MARKS: [char; 11] = ['"', '\'', '“', '”', '„', '‘', '’', '«', '»', '「', '」'];
const SENTENCE_ENDS: [char; 7] = ['.', '!', '?', '。', '！', '？', '\n'];
const REPORTING_VERBS: &str = "wrote writes written said says stated states replied answered ended ends \
    closed quote quoted quoting contains reads schrieb schreibt sagte écrit dit escribió dijo \
    escreveu disse scritto написал написала пишет сказал сказала";
/// The endings that introduce a quotation in scripts that are written without spaces.
const REPORTING_ENDINGS: [&str; 7] = ["写道", "寫道", "说", "說", "例如", "書いた", "述べた"];
const EXAMPLE_WORDS: &str = "example instance e.g like template beispiel exemple ejemplo например";
/// The words that may come between a verb that introduces a quotation and the quoted block, as in
/// `wrote this in turn 2:`.
const FILLER_WORDS: &str =
    "this is was with the following earlier above line block in turn round it";
const OTHER_OWNER_WORDS: &str = "your their his her its earlier previous old other";
const FIRST_PERSON_WORDS: &str = "i my mein meine ich je ma mon mi minha mia я моя мой 내 제";
const BLOCK_NOUNS: &str = "position vote answer conclusion block";

/// The text around a tagged block such as `<stance>{...}</stance>`, from which it is decided
/// whether the reply only quotes the block.
pub(super) struct TextAroundBlock<'a> {
    pub tag: ReplyBlockTag,
    /// The end of the reply's text before the tagged block, without trailing markup.
    pub before: &'a str,
    /// Whether the preceding text, `before`, ends on the line where the tagged block starts.
    pub shares_line: bool,
    pub after: &'a str,
    /// Whether the tagged block is inside a Markdown code fence that also holds other code.
    pub is_in_code: bool,
}

/// Whether `before` ends in the middle of a sentence.
pub(super) fn is_mid_sentence(before: &str) -> bool {
    before.ends_with(|c: char| c.is_alphanumeric() || ",，(".contains(c))
}

impl TextAroundBlock<'_> {
    pub fn is_quotation(&self) -> bool {
        let next = next_words(self.after);
        let gap = &self.after[..self.after.len() - next.len()];
        let sentence_continues = !next.is_empty() && !gap.contains(SENTENCE_ENDS);
        let is_mid_sentence = self.shares_line && is_mid_sentence(self.before);
        let is_in_marks = self.shares_line
            && self.before.ends_with(QUOTATION_MARKS)
            && next.starts_with(QUOTATION_MARKS);
        let is_subject =
            self.tag.is_single && sentence_continues && next.starts_with(char::is_lowercase);
        let is_introduced = is_mid_sentence || self.before.ends_with([':', '：']);

        is_in_marks
            || is_subject
            || (self.is_in_code && !next.is_empty())
            || (is_mid_sentence && sentence_continues && !next.starts_with('<'))
            || (is_introduced && self.is_introduced_as_quotation(!next.is_empty()))
    }

    fn is_introduced_as_quotation(&self, has_more: bool) -> bool {
        let before = self.before.to_lowercase().replace('’', "'").replace("e.g.", "e.g");
        let before = before.trim_end_matches([':', '：', ',', '，', ' ', '*']).replace(". ", "\n");
        let sentence = before.rsplit(|c| c != '.' && SENTENCE_ENDS.contains(&c)).next();
        let sentence = sentence.unwrap_or_default();
        let words = sentence.split(|c: char| !c.is_alphabetic() && !"'.".contains(c));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let is_noun = |word: &str| word == self.tag.name || is_in(BLOCK_NOUNS, word);

        let is_other_owner = |word: &&str| {
            let owner = word.strip_suffix("'s");
            is_in(OTHER_OWNER_WORDS, word)
                || owner.is_some_and(|word| !is_in("here that it let", word))
        };
        let names_owner = (words.iter().enumerate()).any(|(index, word)| {
            let is_subject = words[index + 1..].iter().all(|word| is_in(FILLER_WORDS, word));
            is_noun(word)
                && is_subject
                && words[index.saturating_sub(2)..index].iter().any(is_other_owner)
        });
        let mut last = words.iter().rev().skip_while(|word| is_in(FILLER_WORDS, word));
        let verb = last.next().unwrap_or(&"");
        let subject = last.next().unwrap_or(&"");
        let reports = (is_in(REPORTING_VERBS, verb) && !is_in("i that", subject))
            || (REPORTING_ENDINGS.iter().any(|ending| verb.ends_with(ending))
                && !verb.ends_with("来说"));
        if !self.tag.is_single {
            return reports;
        }

        let is_first_person = words
            .iter()
            .any(|word| is_in(FIRST_PERSON_WORDS, word) || word.starts_with(['我', '私']));
        let is_example = !is_first_person && is_in(EXAMPLE_WORDS, verb);
        // In any language, a tagged block is probably quoted if a sentence introduces it and more
        // text follows it.
        let is_cited =
            has_more && words.len() >= 3 && !is_first_person && !words.iter().any(|w| is_noun(w));
        reports || names_owner || is_example || is_cited
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
