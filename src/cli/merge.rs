//! `yarnsim merge`

use super::AsExpected;
use crate::experiment::sweep;
use crate::model::error::Result;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// The folder of each shard
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// Where to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Discard any sweep that --out holds
    #[arg(long)]
    fresh: bool,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(Arguments { shards, out, fresh, json }: &Arguments) -> Result<AsExpected> {
    super::sweep::report(&sweep::merge(shards, out, *fresh)?, out, *json)
}
