//! Three policies of your own: shortest job first, best-fit packing, and a rule for when to checkpoint.

use std::process::ExitCode;
use yarnsim::policy::{
    AmAnswer, AppOrder, AppView, GiveUp, HeldContainer, NodeChoice, OnPreempt, Placing, Policies, Warning,
};
use yarnsim::{Millis, NodeId, Result};

/// A ResourceManager knows no task's length, so a job is as long as what it holds and still asks for.
struct ShortestFirst;

impl AppOrder for ShortestFirst {
    fn rank(&mut self, app: &AppView, _now: Millis) -> Result<f64> {
        Ok((app.held + app.pending).memory_mb() as f64)
    }
}

/// Fills the fullest node, which keeps the others whole for large containers.
struct BestFit;

impl NodeChoice for BestFit {
    fn choose(&mut self, placing: &Placing, _now: Millis) -> Result<NodeId> {
        let nodes = placing.nodes.iter().map(|option| option.node);
        Ok(nodes.min_by_key(|node| node.free.memory_mb()).expect("at least two are offered").id)
    }
}

/// Checkpoints only what is worth more than the checkpoint, and can be saved before the kill.
struct SaveIfWorthIt;

impl AmAnswer for SaveIfWorthIt {
    fn answer(&mut self, warning: &Warning, now: Millis) -> Result<Vec<GiveUp>> {
        let way = |task: &HeldContainer| match task.ends {
            Some(ends) if ends < warning.kill => OnPreempt::Finish,
            _ if task.at_risk > task.save + task.restore && now + task.save < warning.kill => OnPreempt::Checkpoint,
            _ => OnPreempt::Release,
        };
        let warned = warning.containers.iter().filter(|task| task.is_warned);
        Ok(warned.map(|task| GiveUp { container: task.id, by: way(task) }).collect())
    }
}

pub fn policies() -> Policies {
    Policies::default()
        .with_app_order("shortest-first", |_| Ok(ShortestFirst))
        .with_node_choice("best-fit", |_| Ok(BestFit))
        .with_am_answer("save-if-worth-it", |_| Ok(SaveIfWorthIt))
}

fn main() -> ExitCode {
    yarnsim::main(&policies())
}
