//! Code that the Word and PowerPoint readers share, for following references between the files in a
//! document's zip archive and for reading graphics.

use roxmltree::Node;

use crate::{
    chart,
    content::{RemainingTextBytes, Result, SkippedContent},
    markup::{self, InlineTextStyle, ParagraphBuilder, TextBaselineShift},
    math,
    package::{OfficePackage, Relationships},
    symbols::{self, SymbolFont},
    xml::{self, XmlNodeExt},
};

/// Reads the files in an Office document's zip archive one at a time, and counts the pictures and
/// embedded objects that are skipped.
pub(crate) struct PackagePartReader<'a> {
    pub package: OfficePackage<'a>,
    pub relationships: Relationships,
    pub budget: RemainingTextBytes,
    pub skipped: SkippedContent,
}

impl<'a> PackagePartReader<'a> {
    pub fn new(package: OfficePackage<'a>, max_bytes: usize) -> Self {
        let relationships = Relationships::new();
        Self {
            package,
            relationships,
            budget: RemainingTextBytes(max_bytes),
            skipped: SkippedContent::default(),
        }
    }

    /// Returns the XML of the named file in the archive, and loads that file's references to other
    /// files and URLs into `relationships`.
    pub fn open(&mut self, name: &str) -> Result<String> {
        self.relationships = self.package.relationships(name)?;
        self.package.part(name)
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
                self.skipped.pictures += 1;
                String::new()
            }
            "OLEObject" | "oleObj" => {
                self.skipped.objects += 1;
                String::new()
            }
            "docPr" => markup::picture(element.attribute("descr").unwrap_or_default()),
            "chart" => {
                let source = self.related(element.relationship_id())?;
                let text = chart::read(xml::parse(&source)?.root(), self.budget.0)?;
                if text.is_empty() {
                    self.skipped.objects += 1;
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

/// Returns the text of a paragraph in a chart or diagram, on one line.
pub(crate) fn element_text(element: Node) -> String {
    let mut paragraph = ParagraphBuilder::default();
    for run in element.elements() {
        push_run(run, &mut paragraph);
    }
    paragraph.finish().replace('\n', " ")
}

/// Adds one run of a paragraph in a slide, shape, chart or diagram.
pub(crate) fn push_run(run: Node, paragraph: &mut ParagraphBuilder) {
    let property = |name: &str| run.child_at("rPr")?.attribute(name);
    let font = |path| SymbolFont::named(run.child_at(path)?.attribute("typeface")?);
    let style = InlineTextStyle {
        is_struck: property("strike").is_some_and(|strike| strike != "noStrike"),
        position: TextBaselineShift::parse(property("baseline").unwrap_or_default()),
        ..InlineTextStyle::default()
    };
    let text = match run.name() {
        "br" => "\n".to_owned(),
        "r" | "fld" => run.children_named("t").map(Node::all_text).collect(),
        _ => run.find_outermost("oMath").map(math::office).collect(),
    };
    let text_font = font("rPr/latin");
    // A run's symbol font applies only to the characters that are stored as symbols.
    let symbol_font = font("rPr/sym").or(text_font);
    for character in text.chars() {
        let font = if symbols::is_font_specific(character) { symbol_font } else { text_font };
        paragraph.push(InlineTextStyle { font, ..style }, character.encode_utf8(&mut [0; 4]));
    }
}
