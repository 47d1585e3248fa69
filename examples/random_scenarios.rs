//! Writes the test suite's seeded random scenarios to a folder, for `yarnsim lockstep` or for a closer look.

#[path = "../tests/suite/random/mod.rs"]
mod random;

use clap::Parser;
use std::path::PathBuf;

#[derive(Parser)]
struct Arguments {
    folder: PathBuf,
    count: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Also draw policies and contracts that released Hadoop lacks
    #[arg(long)]
    beyond_hadoop: bool,
}

fn main() -> std::io::Result<()> {
    let Arguments { folder, count, from, beyond_hadoop } = Arguments::parse();
    std::fs::create_dir_all(&folder)?;
    for seed in from..from + count {
        let scenario = if beyond_hadoop { random::any(seed) } else { random::released(seed) };
        std::fs::write(folder.join(format!("random-{seed:04}.json")), format!("{scenario:#}\n"))?;
    }
    Ok(())
}
