//! XML as a tree of elements that know their lines. Entities are never expanded.

use crate::model::error::Result;
use crate::scenario::document::Origin;
use crate::scenario::syntax::Lines;
use roxmltree::{Document, Error, Node, ParsingOptions};
use std::path::Path;

const DEEPEST_ELEMENT: usize = 100;

pub struct Element {
    /// Without any prefix.
    pub tag: String,
    attributes: Vec<(String, String)>,
    /// What is directly inside it, without comments.
    pub text: String,
    pub children: Vec<Element>,
    pub origin: Origin,
}

impl Element {
    /// A nameless element around another.
    pub fn holding(child: Element) -> Element {
        let origin = child.origin.clone();
        Element { tag: String::new(), attributes: Vec::new(), text: String::new(), children: vec![child], origin }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The last, if there are several.
    pub fn child(&self, tag: &str) -> Option<&Element> {
        self.children.iter().rfind(|child| child.tag == tag)
    }
}

pub fn parse(path: &Path, text: &str) -> Result<Element> {
    let text = &Lines::normalize(text);
    let lines = Lines::new(path, text);
    let parsed = match Document::parse(text) {
        Err(Error::DtdDetected) => match text.find("<!ENTITY") {
            Some(offset) => return Err(lines.at(offset).error("an entity is never expanded; write its text in place")),
            None => Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..Default::default() }),
        },
        parsed => parsed,
    };
    let document = parsed.map_err(|error| {
        let is_at_end = matches!(error, Error::UnclosedRootNode | Error::UnexpectedEndOfStream);
        let origin = if is_at_end { lines.at(text.trim_end().len()) } else { lines.numbered(error.pos().row as usize) };
        origin.error(format!("this is not well-formed XML: {error}"))
    })?;
    element(document.root_element(), &lines, 0)
}

fn element(node: Node, lines: &Lines, depth: usize) -> Result<Element> {
    let origin = lines.at(node.range().start);
    if depth > DEEPEST_ELEMENT {
        return Err(origin.error(format!("elements may be nested at most {DEEPEST_ELEMENT} deep")));
    }
    let children = node.children().filter(Node::is_element).map(|child| element(child, lines, depth + 1));
    Ok(Element {
        tag: node.tag_name().name().into(),
        attributes: node.attributes().map(|attribute| (attribute.name().into(), attribute.value().into())).collect(),
        text: node.children().filter(Node::is_text).filter_map(|child| child.text()).collect(),
        children: children.collect::<Result<_>>()?,
        origin,
    })
}
