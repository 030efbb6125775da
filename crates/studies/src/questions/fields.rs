//! Recognises the column and field names that published data sets use for the parts of a question.

// These names are in lower case, without spaces or punctuation. An earlier name is preferred.
const QUESTION: &str = "question questions prompt problem input q questiontext questionstem stem \
    query squestion inputs ctx sentence goal";
const ANSWER: &str = "answer bestanswer answers expected expectedanswer correctanswer finalanswer \
    answerkey correct correctoption correctchoice target targets ideal groundtruth gold \
    expectedoutput solution lsolutions label a answerindex answeridx cop key output";
/// The names of fields with text that must precede the question, such as a passage or an
/// instruction.
const PREAMBLE: &str = "instruction passage context article paragraph story body";
const CHOICES: &str = "choices options answerchoices multiplechoicetargets endings";
const SCORES: &str = "targetscores mc1targets";
const WRONG: &str = "bestincorrectanswer incorrectanswers wronganswers distractors";
/// The prefixes that come before the letter or number in the name of a column that holds one
/// choice.
const CHOICE_PREFIXES: [&str; 7] = ["choice", "option", "answer", "ending", "sol", "opt", "op"];
const WRONG_PREFIXES: [&str; 3] = ["incorrectanswer", "wronganswer", "distractor"];

/// The part of a question that a column or a JSON field holds. A `usize` is the position of the
/// field's name in the list of names for its kind, such as `QUESTION`. Lower is preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum QuestionFileColumnKind {
    Preamble(usize),
    Question(usize),
    Answer(usize),
    /// A list of all the choices.
    Choices(usize),
    /// One choice, in a column named with this number.
    Numbered(u8),
    /// One choice, in a column named with this letter.
    Lettered(char),
    /// A column that holds all the choices of a multiple-choice question with their scores, where
    /// the correct choice scores 1.
    Scores(usize),
    /// A list of the wrong choices. The answer field holds the correct one.
    Wrong(usize),
    OneWrong(u8),
}

/// Returns the recognised fields among `headings`, each with its column index, sorted by [`QuestionFileColumnKind`].
pub(super) fn fields<'a>(
    headings: impl Iterator<Item = &'a str>,
) -> Vec<(QuestionFileColumnKind, usize)> {
    let name = |heading: &str| heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let names: Vec<String> = headings.map(name).collect();
    let has_column_b = names.iter().any(|name| name == "b");
    let found =
        names.iter().zip(0..).filter_map(|(name, index)| Some((field(name, has_column_b)?, index)));
    let mut fields: Vec<_> = found.collect();
    fields.sort();
    fields.dedup_by_key(|(field, _)| *field);
    // Choice columns must form a sequence from the first one, so a lone `x` or `answer2` is
    // ignored.
    let has = |field| fields.iter().any(|(other, _)| *other == field);
    let last_letter =
        ('a'..='z').take_while(|letter| has(QuestionFileColumnKind::Lettered(*letter))).last();
    let is_numbered = has(QuestionFileColumnKind::Numbered(1))
        && (has(QuestionFileColumnKind::Numbered(0)) || has(QuestionFileColumnKind::Numbered(2)));
    fields.retain(|(field, _)| match field {
        QuestionFileColumnKind::Lettered(letter) => {
            last_letter.is_some_and(|last| last > 'a' && *letter <= last)
        }
        QuestionFileColumnKind::Numbered(_) => is_numbered,
        _ => true,
    });
    fields
}

fn field(name: &str, has_column_b: bool) -> Option<QuestionFileColumnKind> {
    let rank = |names: &str| names.split(' ').position(|known| known == name);
    let choice = |label: &str| match label.as_bytes() {
        [letter @ b'a'..=b'z'] => Some(QuestionFileColumnKind::Lettered(char::from(*letter))),
        _ => label.parse().ok().map(QuestionFileColumnKind::Numbered),
    };
    let wrong = |prefix: &&str| {
        name.strip_prefix(prefix)?.parse().ok().map(QuestionFileColumnKind::OneWrong)
    };
    let is_letter = has_column_b && matches!(name.as_bytes(), [b'a'..=b'j']);
    (is_letter.then(|| choice(name)).flatten())
        .or_else(|| rank(QUESTION).map(QuestionFileColumnKind::Question))
        .or_else(|| rank(ANSWER).map(QuestionFileColumnKind::Answer))
        .or_else(|| rank(PREAMBLE).map(QuestionFileColumnKind::Preamble))
        .or_else(|| rank(CHOICES).map(QuestionFileColumnKind::Choices))
        .or_else(|| rank(SCORES).map(QuestionFileColumnKind::Scores))
        .or_else(|| rank(WRONG).map(QuestionFileColumnKind::Wrong))
        .or_else(|| WRONG_PREFIXES.iter().find_map(wrong))
        .or_else(|| CHOICE_PREFIXES.iter().find_map(|prefix| choice(name.strip_prefix(prefix)?)))
}

/// Whether `fields` include both a question and an answer.
pub(super) fn has_question_and_answer(fields: &[(QuestionFileColumnKind, usize)]) -> bool {
    let has =
        |fits: fn(&QuestionFileColumnKind) -> bool| fields.iter().any(|(field, _)| fits(field));
    has(|field| {
        matches!(field, QuestionFileColumnKind::Question(_) | QuestionFileColumnKind::Preamble(0))
    }) && has(|field| {
        matches!(field, QuestionFileColumnKind::Answer(_) | QuestionFileColumnKind::Scores(_))
    })
}
