//! Code that the Word and PowerPoint readers share, for following references between the files in a
//! document's zip archive and for reading graphics.

use std::collections::BTreeMap;

use roxmltree::Node;

use crate::{
    content::{ExtractedContent, RemainingTextBytes, Result},
    markup,
    package::{OfficePackage, Relationships},
    xml::{self, XmlNodeExt},
};

/// Reads the files in an Office document's zip archive one at a time, and counts the pictures and
/// embedded objects that are skipped.
pub(crate) struct PackagePartReader<'a> {
    pub package: OfficePackage<'a>,
    pub relationships: Relationships,
    pub budget: RemainingTextBytes,
    pub objects: usize,
    pictures: usize,
}

impl<'a> PackagePartReader<'a> {
    pub fn new(package: OfficePackage<'a>, max_bytes: usize) -> Self {
        let relationships = Relationships::new();
        Self {
            package,
            relationships,
            budget: RemainingTextBytes(max_bytes),
            objects: 0,
            pictures: 0,
        }
    }

    /// Returns the XML of the named file in the archive, and loads that file's references to other
    /// files and URLs into `relationships`.
    pub fn open(&mut self, name: &str) -> Result<String> {
        self.relationships = self.package.relationships(name)?;
        self.package.part(name)
    }

    pub fn finish(&self, text: String) -> ExtractedContent {
        let mut content = ExtractedContent::new(text);
        content.note_skipped(self.pictures, "picture");
        content.note_skipped(self.objects, "embedded object");
        content
    }

    /// Returns the external URL that an element refers to, if it has one.
    pub fn address(&self, element: Node) -> Option<String> {
        let related = self.relationships.get(element.relationship_id()?)?;
        related.is_external.then(|| related.target.clone())
    }

    fn related(&mut self, id: Option<&str>) -> Result<String> {
        match id.and_then(|id| self.relationships.get(id)) {
            Some(related) => self.package.part(&related.target),
            None => Ok(String::new()),
        }
    }

    /// Returns the text of a picture, chart or diagram, or an empty string for any other element.
    pub fn graphic(&mut self, element: Node) -> Result<String> {
        let text = match element.name() {
            "pic" | "imagedata" => {
                self.pictures += 1;
                String::new()
            }
            "OLEObject" | "oleObj" => {
                self.objects += 1;
                String::new()
            }
            "docPr" => markup::picture(element.attribute("descr").unwrap_or_default()),
            "chart" => {
                let source = self.related(element.relationship_id())?;
                let text = chart(xml::parse(&source)?.root(), self.budget.0)?;
                if text.is_empty() {
                    self.objects += 1;
                }
                text
            }
            "relIds" => {
                let source = self.related(element.attribute("dm"))?;
                let tree = xml::parse(&source)?;
                let labels = tree
                    .root()
                    .find_outermost("p")
                    .map(element_text)
                    .filter(|label| !label.is_empty());
                format!("[Diagram: {}]\n", labels.collect::<Vec<_>>().join("; "))
            }
            _ => String::new(),
        };
        self.budget.charge(text)
    }
}

fn element_text(element: Node) -> String {
    element.find_outermost("t").map(Node::all_text).collect()
}

/// Returns the data that is cached in a chart, as a table. Each series becomes a row, below a row
/// of its categories.
fn chart(tree: Node, max_bytes: usize) -> Result<String> {
    let points = |series: Node, names: [&str; 2]| -> BTreeMap<u32, String> {
        let data = names.into_iter().filter_map(|name| series.child_at(name));
        let mut points = BTreeMap::<u32, String>::new();
        for point in data.flat_map(|data| data.find_outermost("pt")) {
            *points.entry(point.number("idx").unwrap_or(0)).or_default() +=
                &format!("{} ", point.all_text().trim());
        }
        points
    };

    let mut rows = String::new();
    let mut heading = BTreeMap::new();
    let mut budget = RemainingTextBytes(max_bytes);
    for series in tree.find_outermost("ser") {
        let mut categories = points(series, ["cat", "xVal"]);
        let values = points(series, ["val", "yVal"]);
        for index in values.keys() {
            categories.entry(*index).or_default();
        }
        if categories != heading {
            rows += &budget.charge(markup::row(
                [""].into_iter().chain(categories.values().map(String::as_str)),
            ))?;
            heading = categories;
        }
        let name = series
            .child_at("tx")
            .and_then(|name| name.find_outermost("v").next())
            .map(Node::all_text);
        let cells = heading.keys().map(|index| values.get(index).cloned().unwrap_or_default());
        rows += &budget.charge(markup::row([name.unwrap_or_default()].into_iter().chain(cells)))?;
    }
    let title = tree.child_at("chartSpace/chart/title").map(element_text).unwrap_or_default();
    Ok(if rows.is_empty() { rows } else { markup::chart(&title, &rows) })
}
