//! Reads a page's annotations: the values of form fields, comments, strike-outs and attached files.

use encoding_rs::Encoding;
use hayro_interpret::{
    RectExt, TransformExt,
    hayro_syntax::{
        object::{Array, Dict, Name, Object, Rect},
        page::Page,
    },
    kurbo::{Line, Point},
};

use super::{geometry::AxisInterval, glyphs::Glyph};
use crate::markup;

/// How far the trees of form fields and of attached files are followed. A damaged tree may loop.
const MAX_TREE_DEPTH: usize = 8;

fn annotations<'a>(page: &Page<'a>) -> impl Iterator<Item = Dict<'a>> + use<'a> {
    let list = page.raw().get::<Array>("Annots");
    list.map_or(Vec::new(), |list| list.filter_iter().collect()).into_iter()
}

fn has_subtype(annotation: &Dict, subtype: &str) -> bool {
    annotation.get::<Name>("Subtype").is_some_and(|name| name.as_str() == subtype)
}

/// Returns a line for each form field and comment, to be appended to the page's text.
pub(super) fn fields_and_comments(page: &Page) -> String {
    let lines = annotations(page).filter_map(|annotation| {
        match annotation.get::<Name>("Subtype")?.as_str() {
            "Widget" => field(&annotation),
            "Link" | "Popup" => None,
            // What these annotations show is already part of the page's text.
            "FreeText" if annotation.contains_key("AP") => None,
            _ => Some(markup::comment(
                entry(&annotation, "T").as_deref(),
                &entry(&annotation, "Contents")?,
            )),
        }
    });
    lines.map(|line| format!("\n{}", line.trim())).collect()
}

/// Returns the value under a key of the annotation's dictionary, or of a parent's.
fn inherited<'a>(annotation: &Dict<'a>, key: &str) -> Option<Object<'a>> {
    let chain = std::iter::successors(Some(annotation.clone()), |entries| entries.get("Parent"));
    chain.take(MAX_TREE_DEPTH).find_map(|entries| entries.get(key))
}

fn entry(annotation: &Dict, key: &str) -> Option<String> {
    let value = text(&inherited(annotation, key)?)?;
    Some(value.replace(char::is_control, " ").trim().to_owned()).filter(|value| !value.is_empty())
}

/// Returns the text of a string, a name, a text stream or a list of choices.
pub(super) fn text(object: &Object) -> Option<String> {
    match object {
        Object::String(string) => Some(decode_text(string.as_bytes())),
        Object::Stream(stream) => Some(decode_text(&stream.decoded_data().ok()?)),
        Object::Name(name) => {
            Some(String::from_utf8(name.to_vec()).unwrap_or_else(|_| decode_text(name)))
        }
        Object::Array(choices) => {
            let choices = choices.filter_iter::<Object>().filter_map(Object::into_string);
            Some(
                choices.map(|choice| decode_text(choice.as_bytes())).collect::<Vec<_>>().join(", "),
            )
        }
        _ => None,
    }
}

/// Decodes Unicode that has a byte order mark, or else PDFDocEncoding.
fn decode_text(bytes: &[u8]) -> String {
    /// The characters from code 0x80 on, where PDFDocEncoding differs from Latin-1.
    const FROM_0X80: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding.decode_with_bom_removal(bytes).0.into_owned();
    }
    let special = |byte: u8| FROM_0X80.chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|&byte| special(byte).unwrap_or(byte.into())).collect()
}

/// Returns a line with a form field's name and full value. The page's text lacks the name, and has
/// only as much of the value as fits its box.
fn field(widget: &Dict) -> Option<String> {
    let name = entry(widget, "TU").or_else(|| entry(widget, "T"));
    let name = name.map(|name| format!(" {name}")).unwrap_or_default();
    Some(format!("[Form field{name}: {}]", field_value(widget)?))
}

fn field_value(widget: &Dict) -> Option<String> {
    const PASSWORD: i32 = 1 << 13;
    let is_off = widget.get::<Name>("AS").is_some_and(|state| state.as_str() == "Off");
    let flags = inherited(widget, "Ff").and_then(Object::into_i32).unwrap_or(0);
    if is_off || flags & PASSWORD != 0 {
        return None;
    }
    entry(widget, "V")
}

/// Returns the value of each text field that the file leaves for the viewer to draw, as one glyph
/// that fills the field's first line.
pub(super) fn values_without_appearance(page: &Page) -> Vec<Glyph> {
    const FONT_SIZE: f64 = 10.0;
    let to_page = page.initial_transform(false).to_kurbo();
    let widgets = annotations(page).filter(|annotation| {
        has_subtype(annotation, "Widget")
            && !annotation.contains_key("AP")
            && entry(annotation, "FT").as_deref() != Some("Btn")
    });
    let values = widgets.filter_map(|widget| {
        let area = to_page.transform_rect_bbox(widget.get::<Rect>("Rect")?.to_kurbo());
        Some(Glyph {
            text: field_value(&widget)?,
            x: AxisInterval::between(area.x0, area.x1),
            baseline: area.y1 - area.height().min(2.0 * FONT_SIZE) / 2.0 - 0.3 * FONT_SIZE,
            size: FONT_SIZE,
            ..Glyph::default()
        })
    });
    values.collect()
}

/// Returns the lines that strike-out annotations draw.
pub(super) fn strike_outs(page: &Page) -> Vec<Line> {
    let to_page = page.initial_transform(false).to_kurbo();
    let mut lines = Vec::new();
    for mark in annotations(page).filter(|annotation| has_subtype(annotation, "StrikeOut")) {
        let numbers = mark.get::<Vec<f64>>("QuadPoints").unwrap_or_default();
        for quad in numbers.chunks_exact(8) {
            let [a, b, c, d] = [0, 2, 4, 6].map(|at| Point::new(quad[at], quad[at + 1]));
            // The first edge runs along the text, but programs disagree on the order of the other
            // two corners.
            let (c, d) = if a.distance(c) < a.distance(d) { (c, d) } else { (d, c) };
            lines.push(to_page * Line::new(a.midpoint(c), b.midpoint(d)));
        }
    }
    lines
}

/// Returns the number of files that are attached to the document or to its pages.
pub(super) fn attached_file_count(catalog: &Dict, pages: &[Page]) -> usize {
    let tree = catalog.get::<Dict>("Names").and_then(|names| names.get("EmbeddedFiles"));
    let on_pages = pages.iter().flat_map(annotations).filter(|a| has_subtype(a, "FileAttachment"));
    tree.map_or(0, |tree| name_count(&tree, MAX_TREE_DEPTH)) + on_pages.count()
}

fn name_count(tree: &Dict, depth: usize) -> usize {
    let own = tree.get::<Array>("Names").map_or(0, |pairs| pairs.raw_iter().count() / 2);
    let children = tree.get::<Vec<Dict>>("Kids").filter(|_| depth > 0).unwrap_or_default();
    own + children.iter().map(|child| name_count(child, depth - 1)).sum::<usize>()
}
