//! A scenario as written, whether in TOML, in JSON or on the command line. Every value knows where it came from.

use crate::model::error::Error;
use indexmap::IndexMap;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Origin {
    Line {
        file: Arc<str>,
        line: usize,
    },
    /// An option with its value, such as `--set seed=3`.
    Argument(Arc<str>),
}

impl Origin {
    pub fn is_argument(&self) -> bool {
        matches!(self, Origin::Argument(_))
    }

    /// Of several values that disagree, the last to be applied is the likeliest cause.
    pub fn lateness(&self) -> usize {
        match self {
            Origin::Line { line, .. } => *line,
            Origin::Argument(_) => usize::MAX,
        }
    }

    pub fn error(&self, complaint: impl fmt::Display) -> Error {
        Error::Input(format!("{self}: {complaint}"))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Origin::Line { file, line } => write!(f, "{file}:{line}"),
            Origin::Argument(argument) => f.write_str(argument),
        }
    }
}

pub type Entries = IndexMap<String, Item>;

#[derive(Clone, Debug)]
pub struct Item {
    pub content: Content,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Content {
    Null,
    Flag(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    List(Vec<Item>),
    Table(Entries),
}

impl Item {
    pub fn new(content: Content, origin: &Origin) -> Item {
        Item { content, origin: origin.clone() }
    }

    pub fn empty_table(origin: &Origin) -> Item {
        Item::new(Content::Table(Entries::new()), origin)
    }

    pub fn entries(&self) -> Option<&Entries> {
        match &self.content {
            Content::Table(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Item> {
        if let Content::Table(entries) = &mut self.content { entries.shift_remove(key) } else { None }
    }

    /// Turns anything else into an empty table first.
    pub fn make_table(&mut self, origin: &Origin) -> &mut Entries {
        if self.entries().is_none() {
            *self = Item::empty_table(origin);
        }
        let Content::Table(entries) = &mut self.content else { unreachable!("it has just been made a table") };
        entries
    }
}

/// How a message quotes the value.
impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Content::Null => f.write_str("null"),
            Content::Flag(flag) => write!(f, "{flag}"),
            Content::Integer(number) => write!(f, "{number}"),
            Content::Float(number) => write!(f, "{number:?}"),
            Content::Text(text) => f.write_str(&crate::trace::text::quote(text)),
            Content::List(_) => f.write_str("a list"),
            Content::Table(_) => f.write_str("a table"),
        }
    }
}
