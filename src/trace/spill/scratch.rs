//! A temporary file of records. The file has no name, so the system removes it however the process ends.

use super::Records;
use crate::interrupt;
use crate::model::error::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

/// Records are compressed in blocks of about this size, and a reader holds one block.
const BLOCK_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub struct Scratch {
    /// Readers take turns, and each seeks to its own block.
    file: Arc<Mutex<File>>,
    length: u64,
}

fn failure(cause: impl Display) -> Error {
    let (folder, variable) = (tempfile::env::temp_dir(), if cfg!(windows) { "TMP" } else { "TMPDIR" });
    Error::Input(format!(
        "the trace is large enough to need a temporary file, and {} cannot hold one: {cause}; \
         make room there, or set {variable} to another folder",
        folder.display()
    ))
}

fn lock(file: &Mutex<File>) -> MutexGuard<'_, File> {
    file.lock().expect("nothing panics with the lock held")
}

impl Scratch {
    pub fn create() -> Result<Scratch> {
        tempfile::tempfile().map(Scratch::in_file).map_err(failure)
    }

    pub fn in_file(file: File) -> Scratch {
        Scratch { file: Arc::new(Mutex::new(file)), length: 0 }
    }

    /// Returns the part of the file that holds the records.
    pub fn append<T: Serialize>(&mut self, records: impl Iterator<Item = Result<T>>) -> Result<Range<u64>> {
        let (start, mut block, mut records) = (self.length, Vec::new(), records.peekable());
        while let Some(record) = records.next() {
            block = postcard::to_extend(&record?, block).map_err(failure)?;
            if block.len() >= BLOCK_BYTES || records.peek().is_none() {
                interrupt::check()?;
                self.write_block(&block).map_err(failure)?;
                block.clear();
            }
        }
        Ok(start..self.length)
    }

    fn write_block(&mut self, block: &[u8]) -> io::Result<()> {
        let compressed = lz4_flex::block::compress_prepend_size(block);
        let framed = [&(compressed.len() as u64).to_le_bytes()[..], &compressed].concat();
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.length))?;
        file.write_all(&framed)?;
        self.length += framed.len() as u64;
        Ok(())
    }

    /// `part` is one that [`Scratch::append`] returned. The file lasts as long as any reader of it.
    pub fn read<T: DeserializeOwned + 'static>(&self, part: Range<u64>) -> Records<T> {
        let mut reader = Reader { file: Arc::clone(&self.file), unread: part, block: Vec::new(), position: 0 };
        Box::new(std::iter::from_fn(move || reader.next().transpose()))
    }

    pub fn read_all<T: DeserializeOwned + 'static>(&self) -> Records<T> {
        self.read(0..self.length)
    }
}

struct Reader {
    file: Arc<Mutex<File>>,
    unread: Range<u64>,
    block: Vec<u8>,
    /// Of the next record in the block.
    position: usize,
}

impl Reader {
    fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        if self.position == self.block.len() {
            if self.unread.is_empty() {
                return Ok(None);
            }
            interrupt::check()?;
            self.block = self.read_block().map_err(failure)?;
            self.position = 0;
        }
        let (record, rest) = postcard::take_from_bytes(&self.block[self.position..]).map_err(failure)?;
        self.position = self.block.len() - rest.len();
        Ok(Some(record))
    }

    fn read_block(&mut self) -> io::Result<Vec<u8>> {
        let (mut file, mut length) = (lock(&self.file), [0; 8]);
        file.seek(SeekFrom::Start(self.unread.start))?;
        file.read_exact(&mut length)?;
        let mut compressed = vec![0; u64::from_le_bytes(length) as usize];
        file.read_exact(&mut compressed)?;
        self.unread.start += (length.len() + compressed.len()) as u64;
        lz4_flex::block::decompress_size_prepended(&compressed).map_err(io::Error::other)
    }
}
