//! Checks the stream of facts against rules that hold for any scheduler.

use crate::model::error::{Error, Result, ensure};
use crate::model::fact::Fact;
use crate::model::ids::ContainerId;
use crate::model::protocol::{Decision, Grant};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;

struct Held {
    grant: Grant,
    /// The earliest time at which it may be preempted: by the monitor's latest warning, and by any with a wait
    /// of its own.
    grace_ends: [Option<Millis>; 2],
    stopped: bool,
}

pub struct Audit {
    dimensions: usize,
    usual_wait: Millis,
    capacity: Vec<Resource>,
    allocated: Vec<Resource>,
    reserved: Vec<bool>,
    draining: Vec<bool>,
    containers: FxHashMap<ContainerId, Held>,
    submitted: usize,
    facts_since_recount: usize,
}

impl Audit {
    pub fn new(setup: &Setup) -> Audit {
        Audit {
            dimensions: setup.scheduled_dimensions(),
            usual_wait: setup.preemption.max_wait_before_kill,
            capacity: setup.nodes.iter().map(|node| node.capacity).collect(),
            allocated: vec![Resource::ZERO; setup.nodes.len()],
            reserved: vec![false; setup.nodes.len()],
            draining: vec![false; setup.nodes.len()],
            containers: FxHashMap::default(),
            submitted: 0,
            facts_since_recount: 0,
        }
    }

    /// What each node holds.
    pub fn allocated(&self) -> &[Resource] {
        &self.allocated
    }

    /// Recounts are spaced so that their cost stays in proportion to the run's.
    pub fn recount_is_due(&self) -> bool {
        self.facts_since_recount > self.containers.len() + self.allocated.len() + self.submitted
    }

    pub fn recount(&mut self) -> &[Resource] {
        self.facts_since_recount = 0;
        &self.allocated
    }

    fn held(&mut self, container: ContainerId) -> Result<&mut Held> {
        self.containers.get_mut(&container).ok_or_else(|| Error::Fault(format!("{container} ended twice")))
    }

    pub fn observe(&mut self, now: Millis, fact: &Fact) -> Result<()> {
        self.facts_since_recount += 1;
        match *fact {
            Fact::Submitted { .. } => self.submitted += 1,
            Fact::NodeJoined(node) => self.draining[node] = false,
            Fact::NodeDraining(node) => self.draining[node] = true,
            Fact::Decided(Decision::Allocated(grant @ Grant { container, node, size, .. })) => {
                ensure!(!self.draining[node], "{container} is on {node}, which is draining");
                self.allocated[node] += size;
                let (allocated, capacity) = (self.allocated[node], self.capacity[node]);
                let fits = (0..self.dimensions).all(|i| allocated.0[i] <= capacity.0[i]);
                ensure!(fits, "{container} over-commits {node}, which now holds {allocated} of {capacity}");
                self.containers.insert(container, Held { grant, grace_ends: [None; 2], stopped: false });
            }
            Fact::Decided(Decision::Reserved { node, .. }) => {
                ensure!(!std::mem::replace(&mut self.reserved[node], true), "{node} was reserved twice");
            }
            Fact::Decided(Decision::Unreserved { node }) => {
                ensure!(std::mem::take(&mut self.reserved[node]), "{node} had no reservation to drop");
            }
            Fact::Decided(Decision::Warned { container, wait, .. }) => {
                let usual_wait = self.usual_wait;
                let [usual, own] = &mut self.held(container)?.grace_ends;
                match wait {
                    None => *usual = Some(now + usual_wait),
                    Some(wait) => *own = Some(own.unwrap_or(Millis::MAX).min(now + wait)),
                }
            }
            Fact::Decided(Decision::Killed { container, cause }) if cause.is_preemption() => {
                let grace_is_over = self.held(container)?.grace_ends.into_iter().flatten().any(|ends| ends <= now);
                ensure!(
                    grace_is_over,
                    "{container} was preempted with no warning, or before its grace period was over"
                );
            }
            Fact::Stopped { container, .. } => {
                ensure!(!std::mem::replace(&mut self.held(container)?.stopped, true), "{container} stopped twice");
            }
            Fact::Freed(container) => {
                let Grant { node, size, .. } = self.held(container)?.grant;
                self.allocated[node] -= size;
                self.containers.remove(&container);
            }
            _ => {}
        }
        Ok(())
    }
}
