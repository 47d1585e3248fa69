//! Reads back the JSON files that yarnsim has written.

use crate::input;
use crate::model::error::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::Path;

const LARGEST_FILE_MB: u64 = 256;

/// `what` is the kind of file.
pub fn text(path: &Path, what: &str) -> Result<String> {
    input::decode(path, &input::read_whole(path, what, LARGEST_FILE_MB)?)
}

/// `what` is the kind of file, and `version` the only `format_version` that it may have.
pub fn read<T: DeserializeOwned>(path: &Path, what: &str, version: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: serde_json::Value,
    }
    let refusal = |why: String| input::error_in(path, why);
    let text = text(path, what)?;
    let malformed = |error: serde_json::Error| refusal(format!("this is not {what}: {error}"));
    let Versioned { format_version } = serde_json::from_str(&text).map_err(malformed)?;
    if format_version != version {
        return Err(refusal(format!("its format_version is {format_version}, and this yarnsim reads {version}")));
    }
    serde_json::from_str(&text).map_err(malformed)
}
