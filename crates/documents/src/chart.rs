//! Reads a chart in a Word or PowerPoint file as a table of the data that is cached in it.

use std::collections::BTreeMap;

use roxmltree::Node;

use crate::{
    content::{RemainingTextBytes, Result},
    drawing::element_text,
    markup,
    number_format::{NumberFormatter, PLAIN_DATE, is_general},
    xml::XmlNodeExt,
};

/// Returns a chart's titles and data, or an empty string if it has no data. Each series becomes a
/// row, below a row of its categories.
pub(crate) fn read(tree: Node, max_bytes: usize) -> Result<String> {
    let mut formatter = NumberFormatter::default();
    formatter.uses_1904_dates = tree.switch_at("chartSpace/date1904").unwrap_or(false);
    let mut rows = String::new();
    let mut heading = BTreeMap::new();
    let mut budget = RemainingTextBytes(max_bytes);
    for series in tree.find_outermost("ser") {
        let child = |names: [&str; 2]| names.into_iter().find_map(|name| series.child_at(name));
        let mut categories = points(child(["cat", "xVal"]), category_code(series), &mut formatter);
        let values = points(child(["val", "yVal"]), value_code(series), &mut formatter);
        let sizes = points(series.child_at("bubbleSize"), None, &mut formatter);
        for index in values.keys() {
            categories.entry(*index).or_default();
        }
        if categories != heading {
            rows += &budget.charge(markup::row(
                [""].into_iter().chain(categories.values().map(String::as_str)),
            ))?;
            heading = categories;
        }
        let name = series.child_at("tx").and_then(|name| name.find_outermost("v").next());
        let name = name.map(Node::all_text).unwrap_or_default();
        let row = |name: String, points: &BTreeMap<u32, String>| {
            let cells = heading.keys().map(|index| points.get(index).cloned().unwrap_or_default());
            markup::row([name].into_iter().chain(cells))
        };
        rows += &budget.charge(row(name.clone(), &values))?;
        if !sizes.is_empty() {
            rows += &budget.charge(row(format!("{name} (bubble size)"), &sizes))?;
        }
    }
    if rows.is_empty() {
        return Ok(rows);
    }
    // The title of an axis is often the only place that gives the unit.
    for axis in tree.child_at("chartSpace/chart/plotArea").into_iter().flat_map(Node::elements) {
        if let Some(title) = title(axis) {
            rows += &format!("[Axis: {title}]\n");
        }
    }
    let title = tree.child_at("chartSpace/chart").and_then(title);
    Ok(markup::chart(&title.unwrap_or_default(), &rows))
}

fn title(parent: Node) -> Option<String> {
    let title = parent.child_at("title")?;
    let typed = title.find_outermost("p").map(element_text);
    let lines: Vec<_> = typed.chain(title.find_outermost("v").map(Node::all_text)).collect();
    Some(lines.join(" ").trim().to_owned()).filter(|title| !title.is_empty())
}

/// Returns the text of each point by its index. A number has the format of the cell that it came
/// from, or else `chart_code`, the format that the chart's labels or axis have.
fn points(
    data: Option<Node>,
    chart_code: Option<&str>,
    formatter: &mut NumberFormatter,
) -> BTreeMap<u32, String> {
    let mut points = BTreeMap::<u32, String>::new();
    for point in data.into_iter().flat_map(|data| data.find_outermost("pt")) {
        let stored = point.all_text();
        let cache = point.parent().filter(|cache| matches!(cache.name(), "numCache" | "numLit"));
        let cache_code = cache
            .and_then(|cache| cache.elements().next())
            .filter(|first| first.name() == "formatCode");
        let cell_code = point.attribute("formatCode").or(cache_code.and_then(|code| code.text()));
        let number = stored.trim().parse().ok().filter(|_| cache.is_some());
        let text = match (number, cell_code.filter(|code| !is_general(code))) {
            (None, _) => stored.trim().to_owned(),
            (Some(number), Some(code)) => formatter.display(number, code),
            (Some(number), None) => {
                formatter.display_unrounded(number, chart_code.unwrap_or_default())
            }
        };
        *points.entry(point.number("idx").unwrap_or(0)).or_default() += &format!("{text} ");
    }
    points
}

/// Returns the first or second axis of the plot that a series belongs to.
fn axis<'a>(series: Node<'a, 'a>, index: usize) -> Option<Node<'a, 'a>> {
    let plot = series.parent()?;
    let id = plot.children_named("axId").nth(index)?.attribute("val");
    plot.parent()?
        .elements()
        .find(|axis| axis.name().ends_with("Ax") && axis.value_at("axId") == id)
}

/// Returns the number format of an axis or of labels, unless it is linked to that of the cells.
fn own_code<'a>(element: Node<'a, 'a>) -> Option<&'a str> {
    let format = element.child_at("numFmt").filter(|format| !format.has_flag("sourceLinked"))?;
    format.attribute("formatCode").filter(|code| !is_general(code))
}

fn category_code<'a>(series: Node<'a, 'a>) -> Option<&'a str> {
    let axis = axis(series, 0)?;
    own_code(axis).or((axis.name() == "dateAx").then_some(PLAIN_DATE))
}

/// Returns the format in which a chart shows the values of a series. Labels and axes that show each
/// value's share of a total are passed over, because their format is not that of the values.
fn value_code<'a>(series: Node<'a, 'a>) -> Option<&'a str> {
    let plot = series.parent()?;
    let labels = [series, plot].into_iter().filter_map(|owner| owner.child_at("dLbls"));
    let labels = labels.filter(|labels| labels.switch_at("showPercent") != Some(true));
    let axis = axis(series, 1).filter(|_| plot.value_at("grouping") != Some("percentStacked"));
    labels.chain(axis).find_map(own_code)
}
