//! Prints a study's results, or exports them to a file.

use std::path::PathBuf;

use engine::{Error, Result};
use protocol::{
    study::{Study, StudyKind},
    text::headline,
};

use crate::cli::{CommandContext, outputs::write_file, terminal::TextStyle};

const TERMINAL_COLUMNS: usize = 120;
const MIN_COLUMN_WIDTH: usize = 16;
const LINES_SHOWN: usize = 6;

pub(super) fn print(study: &Study, context: &CommandContext) {
    let terminal = &context.terminal;
    if context.json {
        return terminal.json(study);
    }
    terminal
        .line(TextStyle::BOLD, &format!("{} ({})", study.listing.title, study.listing.progress()));
    terminal.table(&study.table());
    terminal.line(TextStyle::PLAIN, "");
    for finding in study.findings().iter() {
        terminal.line(TextStyle::PLAIN, finding);
    }
    if study.listing.kind == StudyKind::Sweep {
        terminal.table(&side_by_side(study));
    }
}

/// Returns a table of the first lines of each trial's output, with a column for each model.
fn side_by_side(study: &Study) -> Vec<Vec<String>> {
    let width = (TERMINAL_COLUMNS / study.arms.len().max(1)).max(MIN_COLUMN_WIDTH) - 2;
    let mut rows = vec![study.arms.iter().map(|arm| arm.name.clone()).collect()];
    for item in &study.items {
        rows.push(
            item.trials
                .iter()
                .map(|trial| format!("[{}: {}]", trial.session.short(), study.outcome_label(trial)))
                .collect(),
        );
        let outputs =
            || item.trials.iter().map(|trial| trial.answer.as_deref().unwrap_or_default());
        let height = outputs().map(|output| output.lines().count()).max().unwrap_or(0);
        let row = |line| {
            outputs()
                .map(|output| headline(output.lines().nth(line).unwrap_or_default(), width))
                .collect()
        };
        rows.extend((0..height.min(LINES_SHOWN)).map(row));
    }
    rows
}

pub(super) fn export(study: &Study, file: Option<PathBuf>, context: &CommandContext) -> Result<()> {
    let Some(file) = file.map(|file| context.host.config.expand(&file)) else {
        if context.json {
            context.terminal.json(study)
        } else {
            context
                .terminal
                .write(TextStyle::PLAIN, studies::to_csv(study).trim_start_matches('\u{feff}'))
        }
        return Ok(());
    };
    let text = if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        serde_json::to_string_pretty(study).unwrap_or_default()
    } else {
        studies::to_csv(study)
    };
    let flags =
        context.suggest_command(&format!("studies export {} -o FILE", study.listing.id.short()));
    write_file(&file, &text).map_err(|error| {
        Error::Setup(format!("{} cannot be written: {error}. Try {flags}.", file.display()))
    })?;
    context.terminal.progress(&format!("Wrote {}", file.display()));
    Ok(())
}
