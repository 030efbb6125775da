//! Reads a chart in an OpenDocument file as the table of data that is stored with it.

use roxmltree::Node;

use crate::{
    markup,
    number_format::{NumberFormatter, PLAIN_DATE},
    xml::XmlNodeExt,
};

/// Returns a chart's titles and data. The table holds bare numbers, so the categories in its first
/// column take the format of the x axis, and the values take that of their series or of the y axis.
pub(super) fn read(tree: Node, chart: Node) -> String {
    let words = |parent: Node| parent.find_outermost("p").map(Node::all_text).collect::<String>();
    let axis =
        |dimension| chart.find_outermost("axis").find(|it| it.attribute_is("dimension", dimension));
    let shows_shares = tree.find_outermost("chart-properties").any(|it| it.has_flag("percentage"));
    let category_code = axis("x").and_then(|axis| format_code(tree, axis));
    let axis_code = axis("y").filter(|_| !shows_shares).and_then(|axis| format_code(tree, axis));
    let mut codes = vec![category_code];
    for series in chart.find_outermost("series") {
        let is_on_first_axis = !series.attribute_is("attached-axis", "secondary-y");
        codes.push(format_code(tree, series).or(axis_code.clone().filter(|_| is_on_first_axis)));
    }
    let has_series_in_rows =
        tree.descendants().any(|element| element.attribute_is("series-source", "rows"));

    let mut formatter = NumberFormatter::default();
    let mut rows = String::new();
    for (y, row) in chart.find_outermost("table-row").enumerate() {
        rows += &markup::row(row.elements().enumerate().map(|(x, cell)| {
            let code = codes.get(if has_series_in_rows { y } else { x }).and_then(Option::as_ref);
            match (cell.number::<f64>("value").filter(|number| number.is_finite()), code) {
                (Some(number), Some(code)) => formatter.display_unrounded(number, code),
                _ => words(cell),
            }
        }));
    }
    for title in chart.find_outermost("axis").filter_map(|axis| axis.child_at("title")) {
        rows += &format!("[Axis: {}]\n", words(title));
    }
    markup::chart(&chart.child_at("chart/title").map(words).unwrap_or_default(), &rows)
}

/// Returns an Excel format code for the kind of number that an axis or a series shows.
fn format_code(tree: Node, element: Node) -> Option<String> {
    let styles = tree.child_at("document-content/automatic-styles")?;
    let named = |name| styles.elements().find(|style| style.attribute_is("name", name));
    let style = named(named(element.attribute("style-name")?)?.attribute("data-style-name")?)?;
    let places = style.child_at("number").and_then(|number| number.number("decimal-places"));
    let digits = match places.unwrap_or(0usize).min(15) {
        0 => "0".to_owned(),
        places => format!("0.{}", "0".repeat(places)),
    };
    match style.name() {
        "date-style" => Some(PLAIN_DATE.to_owned()),
        "time-style" => Some("hh:mm:ss".to_owned()),
        "percentage-style" => Some(digits + "%"),
        "currency-style" => {
            Some(format!("{digits}\" {}\"", style.child_at("currency-symbol")?.all_text()))
        }
        _ => None,
    }
}
