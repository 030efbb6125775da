//! Reads a page's annotations: the values of form fields, comments and strike-outs.

use pdf_oxide::{
    PdfDocument, annotations::Annotation, object::Object, optional_content::decode_pdf_text_string,
};

use super::{rules::RulingLine, words::AxisInterval};
use crate::markup;

pub(super) fn has_subtype(annotation: &Annotation, subtype: &str) -> bool {
    annotation.subtype.as_deref() == Some(subtype)
}

/// Returns a line for each form field and comment, to be appended to the page's text.
pub(super) fn fields_and_comments(document: &PdfDocument, annotations: &[Annotation]) -> String {
    let lines = annotations.iter().filter_map(|annotation| {
        let entry = |key| entry(document, annotation, key);
        match annotation.subtype.as_deref()? {
            "Widget" => field(annotation, entry("TU").or_else(|| entry("T")), entry("V")),
            // These annotations are already part of the page's text.
            "FreeText" | "Stamp" | "Link" | "Popup" => None,
            _ => Some(markup::comment(entry("T").as_deref(), &entry("Contents")?)),
        }
    });
    lines.map(|line| format!("\n{}", line.trim())).collect()
}

/// Returns the text under a key of the annotation's dictionary, or of a parent's. The raw
/// dictionary is used because the fields that `pdf_oxide` parses misread UTF-16.
fn entry(document: &PdfDocument, annotation: &Annotation, key: &str) -> Option<String> {
    let chain = std::iter::successors(annotation.raw_dict.clone(), |entries| {
        document.resolve_object(entries.get("Parent")?).ok()?.as_dict().cloned()
    });
    let text = |object: &Object| match object {
        Object::String(bytes) => Some(decode_pdf_text_string(bytes)),
        _ => object.as_name().map(str::to_owned),
    };
    let value = chain.take(8).find_map(|mut entries| entries.remove(key))?;
    let value = match document.resolve_object(&value).ok()? {
        Object::Array(choices) => choices.iter().filter_map(text).collect::<Vec<_>>().join(", "),
        value => text(&value)?,
    };
    Some(value.replace(char::is_control, " ").trim().to_owned()).filter(|value| !value.is_empty())
}

/// Returns a line with a form field's name and full value. The page's text lacks the name, and has
/// only as much of the value as fits its box.
fn field(widget: &Annotation, name: Option<String>, value: Option<String>) -> Option<String> {
    const PASSWORD: u32 = 1 << 13;
    let is_off = widget.appearance_state.as_deref() == Some("Off");
    if is_off || widget.field_flags.unwrap_or(0) & PASSWORD != 0 {
        return None;
    }
    let name = name.map(|name| format!(" {name}")).unwrap_or_default();
    Some(format!("[Form field{name}: {}]", value?))
}

/// Returns the lines that strike-out annotations draw.
pub(super) fn strokes(annotations: &[Annotation]) -> impl Iterator<Item = RulingLine> {
    let marks = annotations.iter().filter(|annotation| has_subtype(annotation, "StrikeOut"));
    marks.flat_map(|mark| mark.quad_points.iter().flatten()).map(|corners| {
        let [x, y] = [0, 1].map(|axis| {
            let side = |corner: usize| {
                AxisInterval::between(
                    corners[corner + axis] as f32,
                    corners[corner + 2 + axis] as f32,
                )
            };
            side(0).union(side(4))
        });
        RulingLine { position: y.low + 0.45 * y.length(), along: x }
    })
}
