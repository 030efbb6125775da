//! Questions and answers from a set as it is published: JSON, JSON Lines, CSV or a sheet's rows.

mod choices;
mod fields;
mod item;
mod json;
mod table;
#[cfg(test)]
mod tests;
mod values;

use protocol::{study::EvalQuestion, text::count};

use self::item::Item;
use crate::answers::final_answer;

/// The text comes decoded, with `\n` for line ends. Choices become part of their question, and each
/// answer has passed [`final_answer`].
pub fn read_questions(text: &str) -> Result<Vec<EvalQuestion>, String> {
    let is_json = text.trim_start().starts_with(['{', '[']);
    finish(if is_json { json::items(text)? } else { table::csv_items(text)? })
}

/// As [`read_questions`], for the rows of a spreadsheet.
pub fn read_question_rows(rows: Vec<Vec<String>>) -> Result<Vec<EvalQuestion>, String> {
    finish(table::sheet_items(rows)?)
}

fn finish(items: Vec<Item>) -> Result<Vec<EvalQuestion>, String> {
    if items.is_empty() {
        return Err("It holds no questions.".to_owned());
    }
    let reading = choices::reading_of(&items)?;
    let mut questions = items.iter().map(|item| {
        let question = if item.choices.is_empty() {
            final_answer(&item.question, &item.answer)
                .map(|answer| EvalQuestion { question: item.question.clone(), answer })
        } else {
            choices::lettered(item, reading)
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
