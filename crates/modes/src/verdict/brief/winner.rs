//! Parses the line in which the judge names the winner of an adversarial debate, such as `WINNER:
//! A`.

use protocol::text::clip;
use unicode_normalization::UnicodeNormalization;

const MAX_LINE_BYTES: usize = 400;
/// The word "winner" in several languages. The judge is asked not to translate it, but sometimes
/// does.
const LABELS: &str = "winner gewinner sieger gagnant vainqueur ganador vencedor vincitore winnaar \
    zwycięzca победитель переможець 获胜者 獲勝者 获胜方 胜者 胜方 赢家 勝者 승자";
const SEAT_WORDS: [&str; 3] = ["seat ", "side ", "agent "];
/// Each side's id and the ways in which judges write it, including in Cyrillic letters.
const SIDES: [(&str, &str); 2] = [("A", "a а a方"), ("B", "b б в b方")];
const NEITHER: &str = "none neither tie draw keiner aucun ninguno nenhum нет 无 無 なし 없음";
/// The words that may directly follow a side's letter. Before any other word, as in `winner: a
/// monorepo`, the letter does not name a side.
const WORDS_AFTER_SIDE: &str = "because wins won since by argued";

/// A parsed line that names the winner.
pub(super) struct WinnerLine<'a> {
    /// The text on the same line before the "winner" label.
    pub before: &'a str,
    /// The winning side, or `None` if the judge chose neither.
    pub side: Option<&'static str>,
    /// Whether "winner" stood alone on its line, and the winning side was named on the next line.
    pub uses_next_line: bool,
}

pub(super) fn parse<'a>(line: &'a str, next: &str) -> Option<WinnerLine<'a>> {
    let ends_sentence =
        |index: &usize| line[..*index].trim_end_matches([' ', '*']).ends_with(['.', '。']);
    let (before, line) = line.split_at(line.find("WINNER").filter(ends_sentence).unwrap_or(0));
    let rest = after_label(line)?;
    let uses_next_line = rest.is_empty();
    let (side, _) = side(&if uses_next_line { normalise(next) } else { rest })?;
    Some(WinnerLine { before: before.trim_end_matches([' ', '*']), side, uses_next_line })
}

/// Whether the line names a winner and says nothing else.
pub(super) fn is_only_winner_line(line: &str) -> bool {
    after_label(line).is_some_and(|rest| side(&rest).is_some_and(|(_, words)| words <= 1))
}

/// Returns `line` from its first word, in lower case, NFKC-normalised and without emphasis.
fn normalise(line: &str) -> String {
    let line =
        clip(line, MAX_LINE_BYTES).nfkc().filter(|c| !"*_`".contains(*c)).collect::<String>();
    line.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase()
}

fn after_label(line: &str) -> Option<String> {
    let line = normalise(line);
    let mut rest = LABELS.split(' ').find_map(|label| line.strip_prefix(label))?;
    // A translated label may be followed by the English one, as in `Gewinner [Winner]: A`.
    if let Some(after) = rest.trim_start_matches([' ', '[', '(', '/']).strip_prefix("winner") {
        rest = after;
    }
    let name = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    let is_label =
        name.is_empty() || rest[..rest.len() - name.len()].contains([':', '=', '-', '–', '—']);
    is_label.then(|| name.to_owned())
}

/// Returns the debate side (`A` or `B`, or `None` for a tie) that `text` starts with, and the
/// number of words after it.
fn side(text: &str) -> Option<(Option<&'static str>, usize)> {
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let side_of =
        |word: &str| SIDES.iter().find(|(_, names)| is_in(names, word)).map(|(id, _)| *id);
    let text = SEAT_WORDS.iter().find_map(|word| text.strip_prefix(word)).unwrap_or(text);
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.next()?;
    let after: Vec<&str> = words.collect();
    let rest = text.strip_prefix(name)?;
    let next = after.first().copied().unwrap_or_default();
    let stands_alone =
        !rest.trim_start().starts_with(char::is_alphanumeric) || is_in(WORDS_AFTER_SIDE, next);
    let is_choice = after.contains(&"winner")
        || rest.starts_with('?')
        || (side_of(next).is_some()
            && (after.len() == 1 || rest.trim_start().starts_with(['/', '&', '|'])));
    let is_side = side_of(name).is_some() || is_in(NEITHER, name);
    (is_side && stands_alone && !is_choice).then(|| (side_of(name), after.len()))
}
