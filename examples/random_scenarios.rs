//! Writes the test suite's seeded random scenarios to a folder, for `yarnsim lockstep` or for a closer look.

#[path = "../tests/suite/random/mod.rs"]
mod random;

use clap::{Parser, ValueEnum};
use serde_json::Value;
use std::path::PathBuf;

#[derive(Clone, Copy, ValueEnum)]
enum Family {
    /// The CapacityScheduler with percentages and its ordinary preemption
    Plain,
    /// The CapacityScheduler with its optional features
    Capacity,
    /// The FairScheduler
    Fair,
    /// Queue mappings, placement rules and dynamic queues, under either scheduler
    Placement,
    /// Plain, with policies, contracts and events that released Hadoop lacks
    BeyondHadoop,
    /// The same for the FairScheduler
    FairBeyondHadoop,
    /// Allocation tags and placement constraints
    Tags,
}

#[derive(Parser)]
struct Arguments {
    folder: PathBuf,
    count: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    #[arg(long, default_value = "plain")]
    family: Family,
}

/// A null key is one that is not given, and the schema knows only the usual spelling of that.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(table) => {
            table.retain(|_, value| !value.is_null());
            table.values_mut().for_each(drop_nulls);
        }
        Value::Array(list) => list.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn main() -> std::io::Result<()> {
    let Arguments { folder, count, from, family } = Arguments::parse();
    std::fs::create_dir_all(&folder)?;
    for seed in from..from + count {
        let mut scenario = match family {
            Family::Plain => random::released(seed),
            Family::Capacity => random::capacity::scenario(seed),
            Family::Fair => random::fair::scenario(seed),
            Family::Placement => random::placement::scenario(seed),
            Family::BeyondHadoop => random::any(seed),
            Family::FairBeyondHadoop => random::fair::any(seed),
            Family::Tags => random::tags::scenario(seed),
        };
        drop_nulls(&mut scenario);
        std::fs::write(folder.join(format!("random-{seed:04}.json")), format!("{scenario:#}\n"))?;
    }
    Ok(())
}
