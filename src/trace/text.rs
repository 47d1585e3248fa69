//! Turns input files into text, however they were saved.

use crate::model::error::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const LONGEST_LINE_BYTES: usize = 1 << 20;
const LONGEST_QUOTE_CHARS: usize = 80;

/// What bytes that are not UTF-8 become, and the mark of binary data or of UTF-16 without a BOM.
pub const NOT_TEXT: [char; 2] = [char::REPLACEMENT_CHARACTER, '\0'];
pub const SAVE_AS_UTF8: &str = "this is not UTF-8 text; save the file as UTF-8";

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::Input(format!("cannot read {}: {error}", path.display()))
}

pub fn error_at(path: &Path, line: u64, complaint: impl Display) -> Error {
    Error::Input(format!("{}:{line}: {complaint}", path.display()))
}

/// A piece of input, short enough for a message.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

fn decoder<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let mut decoded = Vec::new();
    decoder(bytes).read_to_end(&mut decoded).map_err(|error| unreadable(path, &error))?;
    let text = String::from_utf8_lossy(&decoded);
    match (1..).zip(text.lines()).find(|(_, line)| line.contains(NOT_TEXT)) {
        Some((line, _)) => Err(error_at(path, line, SAVE_AS_UTF8)),
        None => Ok(text.into_owned()),
    }
}

/// The lines of a plain or gzipped file, ended by LF, CRLF or CR.
pub struct Lines {
    path: PathBuf,
    reader: Box<dyn BufRead>,
    /// That of the line last read, from 1.
    pub number: u64,
    follows_carriage_return: bool,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Lines> {
        let mut file = BufReader::new(File::open(path).map_err(|error| unreadable(path, &error))?);
        let is_gzipped = file.fill_buf().map_err(|error| unreadable(path, &error))?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let reader = Box::new(BufReader::new(decoder(bytes)));
        Ok(Lines { path: path.into(), reader, number: 0, follows_carriage_return: false })
    }

    /// An error about the line last read.
    pub fn error(&self, complaint: impl Display) -> Error {
        error_at(&self.path, self.number, complaint)
    }

    pub fn read(&mut self) -> Result<Option<String>> {
        self.number += 1;
        let mut line = Vec::new();
        loop {
            let buffer = self.reader.fill_buf().map_err(|error| unreadable(&self.path, &error))?;
            if buffer.is_empty() {
                return Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned()));
            }
            let start = usize::from(std::mem::take(&mut self.follows_carriage_return) && buffer[0] == b'\n');
            let end = (start..buffer.len()).find(|&index| matches!(buffer[index], b'\n' | b'\r'));
            line.extend_from_slice(&buffer[start..end.unwrap_or(buffer.len())]);
            self.follows_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            let consumed = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(consumed);
            if line.len() > LONGEST_LINE_BYTES {
                return Err(self.error("the line is over 1 MB long; a trace has one job on each line"));
            }
            if end.is_some() {
                return Ok(Some(String::from_utf8_lossy(&line).into_owned()));
            }
        }
    }
}
