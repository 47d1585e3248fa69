//! Reads back the JSON files that yarnsim has written.

use crate::model::error::{Error, Result};
use crate::trace::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const LARGEST_FILE_MB: u64 = 256;

/// `what` is the kind of file, and `version` the only `format_version` that it may have.
pub fn read<T: DeserializeOwned>(path: &Path, what: &str, version: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: serde_json::Value,
    }
    let refusal = |why: String| Error::Input(format!("{}: {why}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE_MB << 20).read_to_end(&mut bytes))
        .map_err(|error| text::unreadable(path, &error))?;
    if bytes.len() as u64 == LARGEST_FILE_MB << 20 {
        return Err(refusal(format!("{what} must be under {LARGEST_FILE_MB} MB")));
    }
    let text = text::decode(path, &bytes)?;
    let malformed = |error: serde_json::Error| refusal(format!("this is not {what}: {error}"));
    let Versioned { format_version } = serde_json::from_str(&text).map_err(malformed)?;
    if format_version != version {
        return Err(refusal(format!("its format_version is {format_version}, and this yarnsim reads {version}")));
    }
    serde_json::from_str(&text).map_err(malformed)
}
