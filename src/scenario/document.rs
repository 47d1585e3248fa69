//! A scenario as written, whether in TOML, in JSON or on the command line. Every value knows where it came from.

use crate::model::error::Error;
use indexmap::IndexMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[derive(Clone, Debug, derive_more::Display)]
pub enum Origin {
    #[display("{file}:{line}")]
    Line { file: Arc<str>, line: usize },
    /// An option with its value, such as `--set seed=3`.
    Argument(Arc<str>),
}

impl Origin {
    pub fn is_argument(&self) -> bool {
        matches!(self, Origin::Argument(_))
    }

    /// The file's name, which is empty for an argument.
    pub fn file(&self) -> &str {
        if let Origin::Line { file, .. } = self { file } else { "" }
    }

    /// The line, with arguments after every line. Of several values that disagree, the last is the likeliest cause.
    pub fn position(&self) -> usize {
        if let Origin::Line { line, .. } = self { *line } else { usize::MAX }
    }

    pub fn error(&self, complaint: impl fmt::Display) -> Error {
        Error::Input(format!("{self}: {complaint}"))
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
    /// A number that would not print as it was written, such as `007` or `1.10`.
    Numeral(Arc<Numeral>),
    Text(String),
    List(Vec<Item>),
    Table(Entries),
}

/// Only the key that is read can tell whether a numeral is a number or a name.
#[derive(Debug)]
pub struct Numeral {
    pub number: Content,
    pub written: String,
    /// Set once it has been read as a name, so that the resolved scenario keeps it as text.
    pub is_name: AtomicBool,
}

impl Content {
    /// `number` is an integer or a float.
    pub fn number_written_as(number: Content, written: &str) -> Content {
        let fits_json = !matches!(number, Content::Integer(whole) if i64::try_from(whole).is_err());
        if fits_json && number.to_string() == written && !written.contains(char::is_alphabetic) {
            return number;
        }
        Content::Numeral(Arc::new(Numeral { number, written: written.into(), is_name: false.into() }))
    }
}

impl Item {
    pub fn new(content: Content, origin: &Origin) -> Item {
        Item { content, origin: origin.clone() }
    }

    pub fn empty_table(origin: &Origin) -> Item {
        Item::new(Content::Table(Entries::new()), origin)
    }

    /// Clones of a numeral share its `is_name`. This gives a clone its own, so that one run leaves no mark on another.
    pub fn unshare_numerals(&mut self) {
        match &mut self.content {
            Content::Numeral(old) => self.content = Content::number_written_as(old.number.clone(), &old.written),
            Content::List(items) => items.iter_mut().for_each(Item::unshare_numerals),
            Content::Table(entries) => entries.values_mut().for_each(Item::unshare_numerals),
            _ => {}
        }
    }

    /// The values in a table and in the tables within it.
    pub fn dotted_keys(&self) -> Vec<(String, &Item)> {
        let mut flat = Vec::new();
        for (key, item) in self.entries().into_iter().flatten() {
            if item.entries().is_none() {
                flat.push((key.clone(), item));
            }
            flat.extend(item.dotted_keys().into_iter().map(|(rest, item)| (format!("{key}.{rest}"), item)));
        }
        flat
    }

    pub fn entries(&self) -> Option<&Entries> {
        if let Content::Table(entries) = &self.content { Some(entries) } else { None }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Item> {
        if let Content::Table(entries) = &mut self.content { entries.get_mut(key) } else { None }
    }

    /// Puts `value` at a path of keys, and creates the tables that are missing on the way.
    pub fn insert(&mut self, keys: &[&str], value: Item) {
        let origin = &value.origin.clone();
        let enter = |table, key: &&str| {
            Item::make_table(table, origin).entry(key.to_string()).or_insert_with(|| Item::empty_table(origin))
        };
        *keys.iter().fold(self, enter) = value;
    }

    /// Tables are merged, and anything else gives way. `replaced` is told of the old and the new value
    /// where they differ.
    pub fn overlay(&mut self, over: Item, replaced: &mut dyn FnMut(&Item, &Item)) {
        match (&mut self.content, over.content) {
            (Content::Table(own), Content::Table(entries)) => {
                for (key, item) in entries {
                    if let Some(earlier) = own.get_mut(&key) {
                        earlier.overlay(item, replaced);
                    } else {
                        own.insert(key, item);
                    }
                }
            }
            (_, content) => {
                let old = std::mem::replace(self, Item { content, origin: over.origin });
                if old.content.to_string() != self.content.to_string() {
                    replaced(&old, self);
                }
            }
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
            Content::Numeral(numeral) => numeral.number.fmt(f),
            Content::Text(text) => f.write_str(&crate::input::quote(text)),
            Content::List(_) => f.write_str("a list"),
            Content::Table(_) => f.write_str("a table"),
        }
    }
}
