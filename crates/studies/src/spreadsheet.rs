//! Exports tables and study results as CSV.

use protocol::study::Study;

/// Prefixes an apostrophe to a cell that a spreadsheet would otherwise run as a formula. A plain
/// number is left unchanged.
fn escape_formula(cell: &str) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let could_run =
        cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{cell}", if could_run && !is_number { "'" } else { "" })
}

/// Returns a table as CSV. The text starts with a byte-order mark, which Excel needs to read UTF-8.
pub fn table_to_csv<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut csv = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    // Writing to memory cannot fail.
    let _ = csv.write_record(headings);
    for row in rows {
        let _ = csv.write_record(row.map(|cell| escape_formula(&cell)));
    }
    String::from_utf8_lossy(&csv.into_inner().unwrap_or_default()).into_owned()
}

/// Returns a study's results as CSV, with one row for each trial.
pub fn to_csv(study: &Study) -> String {
    let mut rows = Vec::new();
    for (item, number) in study.items.iter().zip(1..) {
        for (trial, arm) in item.trials.iter().zip(&study.arms) {
            let spend = trial.spend;
            let cost = spend.cost_usd.filter(|_| spend.unpriced_calls == 0);
            let row: [&str; 12] = [
                &number.to_string(),
                &item.question,
                &item.expected,
                &arm.name,
                &study.outcome_label(trial),
                trial.answer.as_deref().unwrap_or_default(),
                &spend.calls.to_string(),
                &spend.input_tokens.to_string(),
                &spend.output_tokens.to_string(),
                &cost.map(|usd| format!("{usd:.6}")).unwrap_or_default(),
                &(spend.millis as f64 / 1000.0).to_string(),
                trial.session.as_str(),
            ];
            rows.push(row.map(str::to_owned));
        }
    }
    table_to_csv(
        [
            "item",
            "question",
            "expected",
            "arm",
            "outcome",
            "answer",
            "calls",
            "input_tokens",
            "output_tokens",
            "cost_usd",
            "seconds",
            "session",
        ],
        rows,
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_is_a_formula() {
        let cells =
            ["=1+1", " @x", "-2+3", "\t=1", "-inf", "-42", "a=b"].map(super::escape_formula);
        assert_eq!(cells, ["'=1+1", "' @x", "'-2+3", "'\t=1", "'-inf", "-42", "a=b"]);
    }
}
