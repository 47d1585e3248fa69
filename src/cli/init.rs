//! `yarnsim init`

use super::{AsExpected, print, warn};
use crate::model::error::Result;
use crate::scenario::starter;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// Replay this trace, on a cluster sized for it; give a folder, or the option again, for shards
    #[arg(long = "trace", value_name = "FILE")]
    traces: Vec<PathBuf>,
    /// Count the trace's malformed rows and go on, rather than stop at the first
    #[arg(long)]
    skip_bad_rows: bool,
    /// Use this Hadoop configuration file or folder, and without a trace stress each of its leaves in turn
    #[arg(long = "conf", value_name = "PATH")]
    confs: Vec<PathBuf>,
}

pub fn execute(arguments: &Arguments) -> Result<AsExpected> {
    let (text, warnings) = starter::scenario(&arguments.traces, arguments.skip_bad_rows, &arguments.confs)?;
    warn(warnings);
    print(&text)?;
    Ok(true)
}
