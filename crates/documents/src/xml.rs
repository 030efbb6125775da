//! Parses XML with `roxmltree`, within limits on its size and depth, and provides the look-ups
//! that the readers share. Elements and attributes are matched by local name, in any namespace.

use std::str::FromStr;

use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::content::{MAX_DEPTH, RefusalReason, Result};

const MAX_NODES: u32 = 3_000_000;
/// The limit on prefixes that are declared for a document, each of which costs another parse.
const MAX_UNDECLARED_PREFIXES: usize = 16;

/// Parses an XML document. Input with no root element, such as a part that is missing from its
/// package, gives a document in which the readers find nothing.
pub(crate) fn parse(source: &str) -> Result<Document<'_>> {
    let document = match parse_strictly(source) {
        Ok(document) => document,
        Err(Error::NoRootNode) => Document::parse("<empty/>").expect("the XML is valid"),
        Err(Error::NodesLimitReached) => return Err(RefusalReason::TooLarge),
        Err(_) => return Err(RefusalReason::Damaged),
    };
    ensure_depth_within_limit(&document)?;
    Ok(document)
}

fn parse_strictly(source: &str) -> Result<Document<'_>, Error> {
    // Some programs write padding around a document, which strict XML does not allow.
    let source = source.trim_matches([' ', '\t', '\r', '\n', '\0', '\u{feff}']);
    let options = ParsingOptions {
        // OpenOffice writes a DOCTYPE in its equations, so one is accepted unless it declares
        // entities, which could expand a small file enormously.
        allow_dtd: !source.contains("<!ENTITY"),
        nodes_limit: MAX_NODES,
        // External entities are never loaded.
        entity_resolver: None,
    };
    Document::parse_with_options(source, options)
}

/// Adds to the root element a declaration of each prefix that is used without one, which the parser
/// would refuse. Programs that paste XML into a template leave such prefixes, and HTML allows them.
pub(crate) fn with_prefixes_declared(mut source: String) -> String {
    for _ in 0..MAX_UNDECLARED_PREFIXES {
        let Err(Error::UnknownNamespace(prefix, _)) = parse_strictly(&source) else { break };
        let mut tags = source.match_indices('<').map(|(offset, _)| offset + 1);
        let root = tags.find(|&offset| source[offset..].starts_with(char::is_alphabetic));
        let name_end = root
            .and_then(|root| Some(root + source[root..].find([' ', '\t', '\r', '\n', '/', '>'])?));
        let Some(name_end) = name_end else { break };
        source.insert_str(name_end, &format!(" xmlns:{prefix}='urn:{prefix}'"));
    }
    source
}

/// Refuses a document that is nested too deeply for the readers, which recurse. The parser sets no
/// limit on depth, and needs none itself, because `roxmltree` 0.21.3 parses without recursion.
fn ensure_depth_within_limit(document: &Document) -> Result<()> {
    let mut ancestors: Vec<Node> = Vec::new();
    for node in document.descendants().filter(Node::has_children) {
        while ancestors.last().copied() != node.parent() {
            ancestors.pop();
        }
        if ancestors.len() > MAX_DEPTH {
            return Err(RefusalReason::TooDeep);
        }
        ancestors.push(node);
    }
    Ok(())
}

/// The look-ups that the document format readers need and `roxmltree` does not have.
pub(crate) trait XmlNodeExt<'a>: Sized {
    /// Returns the element's name without its namespace prefix.
    fn name(self) -> &'a str;

    /// Returns the `r:id` attribute, which an element can have as well as a plain `id`.
    fn relationship_id(self) -> Option<&'a str>;

    fn attribute_is(self, name: &str, value: &str) -> bool;

    /// Returns whether an attribute is true, which XML writes as `1` or `true`.
    fn has_flag(self, attribute: &str) -> bool;

    /// Returns an attribute as a number, or `None` if the attribute is missing or is not one.
    fn number<T: FromStr>(self, attribute: &str) -> Option<T>;

    /// Returns the child elements, without the text and comments between them.
    fn elements(self) -> impl Iterator<Item = Self>;

    fn children_named(self, name: &str) -> impl Iterator<Item = Self>;

    /// Returns the first element at a path of names, such as `pPr/numPr`.
    fn child_at(self, path: &str) -> Option<Self>;

    /// Returns the `val` attribute at a path, which is how Office Open XML stores most settings.
    fn value_at(self, path: &str) -> Option<&'a str>;

    /// Returns the Office Open XML switch at a path. A switch that is present with no value is on.
    fn switch_at(self, path: &str) -> Option<bool>;

    /// Returns the descendants with this name in document order, without searching inside them.
    fn find_outermost(self, name: &str) -> impl Iterator<Item = Self>;

    /// Returns the text of all descendants, joined together.
    fn all_text(self) -> String;
}

impl<'a, 'input: 'a> XmlNodeExt<'a> for Node<'a, 'input> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn relationship_id(self) -> Option<&'a str> {
        self.attributes()
            .find(|attribute| attribute.name() == "id" && attribute.namespace().is_some())
            .map(|attribute| attribute.value())
    }

    fn attribute_is(self, name: &str, value: &str) -> bool {
        self.attribute(name) == Some(value)
    }

    fn has_flag(self, attribute: &str) -> bool {
        matches!(self.attribute(attribute), Some("1" | "true"))
    }

    fn number<T: FromStr>(self, attribute: &str) -> Option<T> {
        self.attribute(attribute)?.trim().parse().ok()
    }

    fn elements(self) -> impl Iterator<Item = Self> {
        self.children().filter(Node::is_element)
    }

    fn children_named(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.has_tag_name(name))
    }

    fn child_at(self, path: &str) -> Option<Self> {
        path.split('/').try_fold(self, |element, name| element.children_named(name).next())
    }

    fn value_at(self, path: &str) -> Option<&'a str> {
        self.child_at(path)?.attribute("val")
    }

    fn switch_at(self, path: &str) -> Option<bool> {
        let value = self.child_at(path)?.attribute("val");
        Some(!matches!(value, Some("0" | "false" | "off")))
    }

    fn find_outermost(self, name: &str) -> impl Iterator<Item = Self> {
        let mut stack: Vec<Self> = self.children().rev().collect();
        std::iter::from_fn(move || {
            loop {
                let node = stack.pop()?;
                if node.has_tag_name(name) {
                    return Some(node);
                }
                stack.extend(node.children().rev());
            }
        })
    }

    fn all_text(self) -> String {
        self.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!("{}x{}", "<a>".repeat(depth), "</a>".repeat(depth))
    }

    #[test]
    fn nesting_is_limited() {
        assert!(parse(&nested(MAX_DEPTH)).is_ok());
        assert_eq!(parse(&nested(MAX_DEPTH + 1)).err(), Some(RefusalReason::TooDeep));
        assert_eq!(parse(&nested(100_000)).err(), Some(RefusalReason::TooDeep));
    }

    #[test]
    fn a_missing_part_has_no_text() {
        assert_eq!(parse("").unwrap().root().all_text(), "");
    }

    #[test]
    fn a_prolog_is_skipped() {
        let source = "\u{feff}\n<?xml version='1.0'?><!DOCTYPE a SYSTEM 'a.dtd'><a>1 &lt; 2</a>";
        assert_eq!(parse(source).unwrap().root().all_text(), "1 < 2");
    }

    #[test]
    fn declared_entities_are_refused() {
        for definition in ["'text'", "SYSTEM 'other.xml'"] {
            let source = format!("<!DOCTYPE a [<!ENTITY e {definition}>]><a>&e;</a>");
            assert_eq!(parse(&source).err(), Some(RefusalReason::Damaged));
        }
    }
}
