//! Streams JSON objects as people save them: one after another or in an array, with comments and stray commas.

mod cutter;
mod value;
mod xml;

pub use value::{Fault, Value};

use super::report::Report;
use crate::input;
use crate::model::error::Result;
use cutter::{Cut, Cutter};
use std::path::{Path, PathBuf};
use xml::XmlCutter;

/// Whether a file that starts so is JSON with one of these keys, at any depth.
pub fn has_key(start: &str, keys: &[&str]) -> bool {
    let start = if is_json(start) { start.to_ascii_lowercase() } else { return false };
    keys.iter().any(|key| {
        let quoted = format!("\"{}\"", key.to_ascii_lowercase());
        start.split(&quoted).skip(1).any(|rest| rest.trim_start().starts_with(':'))
    })
}

/// Whether a file that starts so is XML with one of these elements, at any depth.
pub fn has_tag(start: &str, tags: &[&str]) -> bool {
    let opens = |tag: &&str| start.split(&format!("<{tag}")).skip(1).any(|rest| rest.starts_with(['>', '/', ' ']));
    is_xml(start) && tags.iter().any(opens)
}

fn is_xml(start: &str) -> bool {
    start.trim_start().starts_with('<')
}

/// Whether an object comes first, but for comments and the start of an array.
pub fn is_json(mut start: &str) -> bool {
    loop {
        start = start.trim_start_matches(|c: char| c.is_whitespace() || c == '[');
        let after_comment = match start.get(..2) {
            Some("//") => start.split_once(input::LINE_ENDS),
            Some("/*") => start[2..].split_once("*/"),
            _ => return start.starts_with('{'),
        };
        start = after_comment.map_or("", |(_, rest)| rest);
    }
}

/// Gives one file's objects in turn.
type Cuts = Box<dyn FnMut() -> Result<Option<Cut>>>;

fn cuts(path: &Path, envelopes: &'static [&'static str]) -> Result<Cuts> {
    if let Some(tag) = envelopes.last()
        && is_xml(&input::start_of(path)?)
    {
        let mut cutter = XmlCutter::open(path, tag)?;
        return Ok(Box::new(move || cutter.next()));
    }
    let mut cutter = Cutter::open(path, envelopes)?;
    Ok(Box::new(move || cutter.next()))
}

/// The objects of one file after another. Only one is in memory at a time.
pub struct Objects {
    cuts: Cuts,
    later_files: std::vec::IntoIter<PathBuf>,
    envelopes: &'static [&'static str],
}

impl Objects {
    /// An object whose first key is among `envelopes` stands for the objects in it. A file may also be XML, in
    /// which the elements that are named as the last of `envelopes` are the objects.
    pub fn open(paths: &[PathBuf], envelopes: &'static [&'static str]) -> Result<Objects> {
        let later_files = Vec::from(&paths[1..]).into_iter();
        Ok(Objects { cuts: cuts(&paths[0], envelopes)?, later_files, envelopes })
    }

    /// Gives objects to `read` until it returns something. Each object counts as a row, and a fault as a bad row.
    pub fn next<T>(
        &mut self,
        report: &mut Report,
        mut read: impl FnMut(Value, &mut Report) -> Result<Option<T>, Fault>,
    ) -> Result<Option<T>> {
        loop {
            let Some(cut) = (self.cuts)()? else {
                let Some(path) = self.later_files.next() else { return Ok(None) };
                self.cuts = cuts(&path, self.envelopes)?;
                continue;
            };
            report.rows_read += 1;
            match value::parse(&cut, |object| read(object, report)) {
                Ok(None) => {}
                Ok(made) => return Ok(made),
                // A web service answers on one line, where the line's number is no help.
                Err(Fault { place, complaint }) if cut.shares_its_line => {
                    report.bad_row(&place, format_args!("object {}: {complaint}", cut.number))?;
                }
                Err(Fault { place, complaint }) => report.bad_row(&place, complaint)?,
            }
        }
    }
}

#[cfg(test)]
mod tests;
