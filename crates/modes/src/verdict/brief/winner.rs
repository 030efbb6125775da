//! The line that ends a contest's brief: `WINNER: A`.

use protocol::text::clip;
use unicode_normalization::UnicodeNormalization;

const LINE_BYTES: usize = 400;
/// The judge is asked not to translate it, and sometimes does.
const LABELS: &str = "winner gewinner sieger gagnant vainqueur ganador vencedor vincitore winnaar \
    zwycięzca победитель переможець 获胜者 獲勝者 获胜方 胜者 胜方 赢家 勝者 승자";
const SEAT_WORDS: [&str; 3] = ["seat ", "side ", "agent "];
/// With the Cyrillic letters that stand for them.
const SIDES: [(&str, &str); 2] = [("A", "a а a方"), ("B", "b б в b方")];
const NEITHER: &str = "none neither tie draw keiner aucun ninguno nenhum нет 无 無 なし 없음";
/// After any other word, as in `winner: a monorepo`, the letter names no side.
const REASONS: &str = "because wins won since by argued";

pub(super) struct Ruling<'a> {
    /// What the line has before it.
    pub before: &'a str,
    /// `None` if the judge chose neither.
    pub side: Option<&'static str>,
    /// Whether it stood on the next line, under a heading.
    pub takes_next: bool,
}

pub(super) fn on<'a>(line: &'a str, next: &str) -> Option<Ruling<'a>> {
    let ends_sentence =
        |at: &usize| line[..*at].trim_end_matches([' ', '*']).ends_with(['.', '。']);
    let (before, line) = line.split_at(line.find("WINNER").filter(ends_sentence).unwrap_or(0));
    let rest = after_label(line)?;
    let takes_next = rest.is_empty();
    let (side, _) = side(&if takes_next { plain(next) } else { rest })?;
    Some(Ruling { before: before.trim_end_matches([' ', '*']), side, takes_next })
}

/// Whether the line names a winner and says nothing else.
pub(super) fn is_only_ruling(line: &str) -> bool {
    after_label(line).is_some_and(|rest| side(&rest).is_some_and(|(_, words)| words <= 1))
}

/// In lower case and ASCII's forms, from its first word.
fn plain(line: &str) -> String {
    let line = clip(line, LINE_BYTES).nfkc().filter(|c| !"*_`".contains(*c)).collect::<String>();
    line.trim_start_matches(|c: char| !c.is_alphabetic()).to_lowercase()
}

fn after_label(line: &str) -> Option<String> {
    let line = plain(line);
    let mut rest = LABELS.split(' ').find_map(|label| line.strip_prefix(label))?;
    // As in `Gewinner [Winner]: A`.
    if let Some(after) = rest.trim_start_matches([' ', '[', '(', '/']).strip_prefix("winner") {
        rest = after;
    }
    let name = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    let is_label =
        name.is_empty() || rest[..rest.len() - name.len()].contains([':', '=', '-', '–', '—']);
    is_label.then(|| name.to_owned())
}

/// The side that `text` starts with, and the number of words after it.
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
        !rest.trim_start().starts_with(char::is_alphanumeric) || is_in(REASONS, next);
    let is_choice = after.contains(&"winner")
        || rest.starts_with('?')
        || (side_of(next).is_some()
            && (after.len() == 1 || rest.trim_start().starts_with(['/', '&', '|'])));
    let is_side = side_of(name).is_some() || is_in(NEITHER, name);
    (is_side && stands_alone && !is_choice).then(|| (side_of(name), after.len()))
}
