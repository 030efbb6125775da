//! Renders a session in each export format, and a batch as CSV.

use engine::{Error, Result};
use protocol::{InvalidInput, SessionExport, api::ExportFormat, archive::SessionMetadata};
use transcript::Transcript;

pub fn to_json(export: &SessionExport) -> Result<String> {
    let json =
        serde_json::to_string_pretty(export).map_err(|error| Error::Internal(error.to_string()))?;
    Ok(json + "\n")
}

/// Renders a format that is meant for reading. The JSON format holds more, and comes from [`to_json`].
pub async fn render(
    transcript: Transcript,
    metadata: &SessionMetadata,
    format: ExportFormat,
) -> Result<String> {
    let title = metadata.title_of(&transcript.spec).to_owned();
    Ok(match format {
        ExportFormat::Html => {
            app::export_html(transcript, title, crate::assets::embedded().style).await
        }
        ExportFormat::Brief => {
            let no_answer = || {
                Error::NotFound(format!(
                    "This session has no answer. {}",
                    transcript.explain_state()
                ))
            };
            app::brief_html(&transcript, &title, crate::assets::embedded().style)
                .await
                .ok_or_else(no_answer)?
        }
        ExportFormat::Madr => transcript.decision_record(metadata),
        ExportFormat::Sarif => {
            let refusal = || InvalidInput::new("format", "Only a review can be exported as SARIF.");
            transcript.review().ok_or_else(refusal)?.sarif()
        }
        _ => transcript.markdown(&title),
    })
}

pub fn batch_csv(batch: &protocol::batch::Batch) -> String {
    let rows = batch.rows.iter().cloned().map(|row| {
        let cost = row.cost_usd.map(|usd| format!("{usd:.6}"));
        [
            Some(row.id.to_string()),
            row.label,
            Some(row.question),
            Some(row.status.to_string()),
            row.answer,
            row.option,
            cost,
            Some(row.link),
        ]
        .map(Option::unwrap_or_default)
    });
    studies::table_to_csv(
        ["id", "label", "question", "status", "answer", "option", "cost_usd", "link"],
        rows,
    )
}
