//! `yarnsim init`

use super::{AsExpected, print, tell};
use crate::model::error::Result;
use crate::scenario::starter;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// Replay this trace, on a cluster sized for it
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Use this Hadoop configuration file or folder, and without a trace stress each of its leaves in turn
    #[arg(long = "conf", value_name = "PATH")]
    confs: Vec<PathBuf>,
}

pub fn execute(arguments: &Arguments) -> Result<AsExpected> {
    let (text, warnings) = starter::scenario(arguments.trace.as_deref(), &arguments.confs)?;
    warnings.iter().for_each(|warning| tell("warning", warning));
    print(&text)?;
    Ok(true)
}
