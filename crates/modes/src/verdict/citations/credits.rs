//! Determines which source is named by a citation's label, or by the sentence before a quotation.

use protocol::{SeatId, SessionSpec};
use transcript::Transcript;
use unicode_normalization::UnicodeNormalization;

use super::{COLONS, documents::CitableDocumentNames};
use crate::verdict::words::is_word_character;

/// The maximum number of words in a label besides the document's name, as in `sheet Costs, row 4`.
const MAX_LOCATOR_WORDS: usize = 8;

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
/// The words for "turn" in several languages. The words for "round" are left out, because a round
/// has several turns.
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

/// The source to which a citation attributes its words.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum CitedSource {
    Turn(u32),
    Seat(SeatId),
    /// A document, under the name that the citation uses. No document of that name need exist.
    Document(String),
    User,
    Verdict,
}

/// The seats and documents that a citation in one session can name.
pub(super) struct CitableSeatsAndDocuments<'a> {
    pub spec: &'a SessionSpec,
    pub documents: CitableDocumentNames,
}

impl<'a> CitableSeatsAndDocuments<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        Self { spec: &transcript.spec, documents: CitableDocumentNames::new(transcript) }
    }

    /// Returns the source that `label` names, as in `T3`, `B, turn 3`, `Pragmatist`, `User` or
    /// `lease.txt, §2:`.
    pub fn source_for_label(&self, label: &str) -> Option<CitedSource> {
        let looked_up = self.documents.address_or_path(label).map(CitedSource::Document);
        let is_label = label.split_whitespace().count() <= MAX_LOCATOR_WORDS
            && (label.trim_end().ends_with(COLONS) || !label.trim().contains(' '));
        looked_up
            .filter(|_| is_label)
            .or_else(|| self.person(label))
            .or_else(|| self.document(label))
    }

    fn person(&self, label: &str) -> Option<CitedSource> {
        let spec = self.spec;
        let label = label.trim_matches(|c| SEPARATORS.contains(&c) || c == '*');
        let lower = label.to_lowercase();
        let is = |name: &str| name.to_lowercase() == lower;
        let seat =
            || spec.seats.iter().find(|seat| seat.id != SeatId::Judge && seat.id.as_str() == label);
        match named_in_text(spec, label).into_iter().next() {
            _ if self.documents.mentioned_in(label).is_some() => None,
            Some(turn @ CitedSource::Turn(_)) if label.split(' ').count() <= 5 => Some(turn),
            Some(CitedSource::Seat(id)) if is(&spec.name_of(&id)) => Some(CitedSource::Seat(id)),
            _ if USER_LABELS.into_iter().any(is) => Some(CitedSource::User),
            _ if is("verdict") => Some(CitedSource::Verdict),
            _ => seat().map(|seat| CitedSource::Seat(seat.id.clone())),
        }
    }

    /// Returns the document that `label` names, provided that the rest of the label is a location
    /// in that document. For example, `(lease.txt never says "…")` is not a citation.
    fn document(&self, label: &str) -> Option<CitedSource> {
        let (name, rest) = self.documents.split(label)?;
        let ends_in_colon = rest.trim_end().ends_with(COLONS);
        let is_locator = ends_in_colon
            || rest.contains(char::is_numeric)
            || !(rest.contains(char::is_alphabetic) || name.contains(' '));
        let is_locator =
            is_locator || self.documents.mentioned_in(label).is_some() && rest.trim().is_empty();
        (is_locator && rest.split_whitespace().count() <= MAX_LOCATOR_WORDS)
            .then_some(CitedSource::Document(name))
    }
}

/// Returns the turns that `text` names or, if it names no turn, the seats that it names.
pub(super) fn named_in_text(spec: &SessionSpec, text: &str) -> Vec<CitedSource> {
    let starts = || {
        let all =
            text.char_indices().filter(|(index, _)| !text[..*index].ends_with(is_word_character));
        all.map(|(index, _)| &text[index..])
    };
    let turns: Vec<CitedSource> =
        starts().filter_map(turn_number).map(|(number, _)| CitedSource::Turn(number)).collect();
    if !turns.is_empty() {
        return turns;
    }
    let is_named = |name: &str| {
        starts()
            .filter_map(|rest| rest.strip_prefix(name))
            .any(|r| !r.starts_with(is_word_character))
    };
    let seats = spec.seats.iter().filter(|seat| seat.id != SeatId::Judge);
    seats
        .filter(|seat| is_named(&seat.name))
        .map(|seat| CitedSource::Seat(seat.id.clone()))
        .collect()
}

/// Parses `T3`, `Ｔ３` or `turn #3` at the start of `text`, and returns the number and the remaining
/// text.
pub(super) fn turn_number(text: &str) -> Option<(u32, &str)> {
    let (label, text) = TURN_LABELS.iter().find_map(|l| Some((*l, text.strip_prefix(l)?)))?;
    // A lower-case `t` before a space, as in `don't 3`, is not a label.
    let text = text.strip_prefix([' ', '\u{a0}']).filter(|_| label != "t").unwrap_or(text);
    let text = text.strip_prefix('#').unwrap_or(text);
    let digits = text.chars().take(7).take_while(|c| matches!(c, '0'..='9' | '０'..='９'));
    let (digits, rest) = text.split_at(digits.map(char::len_utf8).sum());
    Some((digits.nfkc().collect::<String>().parse().ok()?, rest))
}
