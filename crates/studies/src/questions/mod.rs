//! Reads questions and answers from a data set in its published format: JSON, JSON Lines, CSV or
//! the rows of a spreadsheet.

mod choices;
mod fields;
mod item;
mod json;
mod table;
#[cfg(test)]
mod tests;
mod values;

use protocol::{study::EvalQuestion, text::count};

use self::item::UnvalidatedEvalQuestion;
use crate::answers::final_answer;

/// Parses a question file, whose `text` must already be decoded and have `\n` line endings. Choices
/// become part of their question, and every other answer is validated by [`final_answer`].
pub fn read_questions(text: &str) -> Result<Vec<EvalQuestion>, String> {
    let is_json = text.trim_start().starts_with(['{', '[']);
    to_eval_questions(if is_json { json::items(text)? } else { table::csv_items(text)? })
}

/// Parses the rows of a spreadsheet in the same way as [`read_questions`].
pub fn read_question_rows(rows: Vec<Vec<String>>) -> Result<Vec<EvalQuestion>, String> {
    to_eval_questions(table::sheet_items(rows)?)
}

fn to_eval_questions(items: Vec<UnvalidatedEvalQuestion>) -> Result<Vec<EvalQuestion>, String> {
    if items.is_empty() {
        return Err("It holds no questions.".to_owned());
    }
    let answer_format = choices::detect_answer_format(&items)?;
    let mut questions = items.iter().map(|item| {
        let question = if item.choices.is_empty() {
            final_answer(&item.question, &item.answer)
                .map(|answer| EvalQuestion { question: item.question.clone(), answer })
        } else {
            choices::with_lettered_choices(item, answer_format)
        };
        question.map_err(|fault| format!("{}: {fault}", item.place))
    });
    questions.by_ref().collect::<Result<_, _>>().map_err(|fault| {
        match questions.filter(Result::is_err).count() {
            0 => fault,
            more => {
                format!("{fault} {} cannot be used either.", count(more as u64, "other answer"))
            }
        }
    })
}
