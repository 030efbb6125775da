//! Whom a citation's label, or the sentence before a quotation, names.

use protocol::{SeatId, Spec};
use transcript::Transcript;
use unicode_normalization::UnicodeNormalization;

use super::{COLONS, documents::DocumentNames};
use crate::verdict::words::is_in_word;

/// The most words that a label has besides a document's name, as in `sheet Costs, row 4`.
const LOCATOR_WORDS: usize = 8;

pub(super) const SEPARATORS: [char; 11] =
    [':', '：', ',', '，', '、', ';', '；', '.', '。', ' ', '\u{a0}'];
const USER_LABELS: [&str; 16] = [
    "user",
    "person",
    "topic",
    "question",
    "note",
    "follow-up",
    "follow_up",
    "background",
    "nutzer",
    "benutzer",
    "utilisateur",
    "usuario",
    "пользователь",
    "用户",
    "ユーザー",
    "사용자",
];
/// The words for "round" are left out, since a round has several turns.
const TURN_LABELS: [&str; 19] = [
    "Turno",
    "turno",
    "Turn",
    "turn",
    "TURN",
    "Beitrag",
    "Zug",
    "Ход",
    "ход",
    "Реплика",
    "реплика",
    "发言",
    "発言",
    "ターン",
    "턴",
    "T",
    "t",
    "Т",
    "Ｔ",
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Credit {
    Turn(u32),
    Seat(SeatId),
    /// By the name that the citation gives, which may be that of no document.
    Document(String),
    User,
    Verdict,
}

/// Everyone and everything that a citation in one session can name.
pub(super) struct Creditable<'a> {
    pub spec: &'a Spec,
    pub documents: DocumentNames,
}

impl<'a> Creditable<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        Self { spec: &transcript.spec, documents: DocumentNames::new(transcript) }
    }

    /// Who `label` names, as in `T3`, `B, turn 3`, `Pragmatist`, `User` or `lease.txt, §2:`.
    pub fn of_label(&self, label: &str) -> Option<Credit> {
        self.person(label).or_else(|| self.document(label))
    }

    fn person(&self, label: &str) -> Option<Credit> {
        let spec = self.spec;
        let label = label.trim_matches(|c| SEPARATORS.contains(&c) || c == '*');
        let lower = label.to_lowercase();
        let is = |name: &str| name.to_lowercase() == lower;
        let seat =
            || spec.seats.iter().find(|seat| seat.id != SeatId::Judge && seat.id.as_str() == label);
        match in_text(spec, label).into_iter().next() {
            _ if self.documents.mentioned_in(label).is_some() => None,
            Some(turn @ Credit::Turn(_)) if label.split(' ').count() <= 5 => Some(turn),
            Some(Credit::Seat(id)) if is(&spec.name_of(&id)) => Some(Credit::Seat(id)),
            _ if USER_LABELS.into_iter().any(is) => Some(Credit::User),
            _ if is("verdict") => Some(Credit::Verdict),
            _ => seat().map(|seat| Credit::Seat(seat.id.clone())),
        }
    }

    /// The rest of the label must be a place in the document. In `(lease.txt never says "…")` it is not.
    fn document(&self, label: &str) -> Option<Credit> {
        let (name, rest) = self.documents.split(label)?;
        let ends_in_colon = rest.trim_end().ends_with(COLONS);
        let is_locator = ends_in_colon
            || rest.contains(char::is_numeric)
            || !(rest.contains(char::is_alphabetic) || name.contains(' '));
        let is_locator =
            is_locator || self.documents.mentioned_in(label).is_some() && rest.trim().is_empty();
        (is_locator && rest.split_whitespace().count() <= LOCATOR_WORDS)
            .then_some(Credit::Document(name))
    }
}

/// The turns that `text` names or, if it names none, the seats.
pub(super) fn in_text(spec: &Spec, text: &str) -> Vec<Credit> {
    let starts = || {
        let all = text.char_indices().filter(|(at, _)| !text[..*at].ends_with(is_in_word));
        all.map(|(at, _)| &text[at..])
    };
    let turns: Vec<Credit> =
        starts().filter_map(turn_number).map(|(number, _)| Credit::Turn(number)).collect();
    if !turns.is_empty() {
        return turns;
    }
    let is_named = |name: &str| {
        starts().filter_map(|rest| rest.strip_prefix(name)).any(|r| !r.starts_with(is_in_word))
    };
    let seats = spec.seats.iter().filter(|seat| seat.id != SeatId::Judge);
    seats.filter(|seat| is_named(&seat.name)).map(|seat| Credit::Seat(seat.id.clone())).collect()
}

/// Reads `T3`, `Ｔ３` or `turn #3`, giving the number and what follows.
pub(super) fn turn_number(text: &str) -> Option<(u32, &str)> {
    let (label, text) = TURN_LABELS.iter().find_map(|l| Some((*l, text.strip_prefix(l)?)))?;
    // In `don't 3`, the `t` is no label.
    let text = text.strip_prefix([' ', '\u{a0}']).filter(|_| label != "t").unwrap_or(text);
    let text = text.strip_prefix('#').unwrap_or(text);
    let digits = text.chars().take(7).take_while(|c| matches!(c, '0'..='9' | '０'..='９'));
    let (digits, rest) = text.split_at(digits.map(char::len_utf8).sum());
    Some((digits.nfkc().collect::<String>().parse().ok()?, rest))
}
