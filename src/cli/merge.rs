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
    /// Allow shards and runs to be missing, and write runs.csv with those that have ended
    #[arg(long)]
    partial: bool,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(Arguments { shards, out, fresh, partial, json }: &Arguments) -> Result<AsExpected> {
    super::sweep::report(&sweep::merge(shards, out, *fresh, *partial)?, *json)
}
