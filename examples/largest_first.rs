//! A victim policy of your own: take the largest tasks first, so that few are lost.

use std::cmp::Reverse;
use std::process::ExitCode;
use yarnsim::policy::{Holding, Policies, Round, Victim, VictimPolicy};

struct LargestFirst;

impl VictimPolicy for LargestFirst {
    fn choose(&mut self, round: &Round) -> yarnsim::Result<Vec<Victim>> {
        Ok(round.claim_each_queue(|claim| {
            let holdings = round.apps(claim.queue().id).into_iter().flat_map(|app| round.holdings(app.id));
            let mut tasks: Vec<Holding> = holdings.filter(|holding| !holding.is_am).collect();
            tasks.sort_by_key(|task| Reverse((task.size.memory_mb(), task.since)));
            for task in &tasks {
                claim.take(task, "the largest task in the queue");
            }
        }))
    }
}

fn main() -> ExitCode {
    yarnsim::main(&Policies::default().with("largest-first", |_| Ok(LargestFirst)))
}
