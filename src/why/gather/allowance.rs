//! Keeps the cost of sampling to a small part of the run's.
//!
//! The unit is about one instruction. Work is counted and never timed, so the same looks are taken in every run.

use crate::model::time::Millis;
use crate::rm::diagnostics::Obstacle;
use crate::why::spell::Wait;
use crate::why::world::World;

/// A part of what it costs to write any run's files. A small run needs no more.
const AT_THE_START: i64 = 12_000_000;
const FOR_AN_APP: i64 = 10_000;
const FOR_A_CONTAINER: i64 = 8_000;
/// Time earns a little too, so that a run that has come to a halt gets its last looks.
const FOR_A_SECOND: i64 = 250;

const A_LOOK: i64 = 3_000;
const A_SURVEY: i64 = 16_000;
/// What a survey spends on a node that it passes over, and on one whose offer it rehearses.
const A_FULL_NODE: i64 = 160;
const A_REHEARSED_NODE: i64 = 1000;
const A_QUEUE: i64 = 100;

/// What has been earned less what has been spent, apart from the earnings of time.
pub struct Allowance(i64);

impl Default for Allowance {
    fn default() -> Allowance {
        Allowance(AT_THE_START)
    }
}

impl Allowance {
    pub fn earn_for_app(&mut self) {
        self.0 += FOR_AN_APP;
    }

    pub fn earn_for_container(&mut self) {
        self.0 += FOR_A_CONTAINER;
    }

    /// The time from which there is no debt.
    pub fn clear_from(&self) -> Millis {
        ((-self.0).max(0) * 1000 / FOR_A_SECOND) as Millis
    }

    /// What a look costs depends on how far it had to go, which its result tells.
    pub fn pay_for_look(&mut self, found: &Wait, world: &World) {
        let for_a_node = match found {
            Wait::AmStart | Wait::Collecting | Wait::Asking | Wait::NotAsking(_) => None,
            Wait::GangBackOff { .. } | Wait::Stranded { .. } => None,
            Wait::Scheduler(Obstacle::RunningApps(_) | Obstacle::AmLimit { .. } | Obstacle::UserAmLimit { .. }) => None,
            Wait::Scheduler(obstacle) if !obstacle.is_lack_of_room() => Some(A_REHEARSED_NODE),
            _ => Some(A_FULL_NODE),
        };
        self.0 -= A_LOOK + for_a_node.map_or(0, |each| A_SURVEY + each * i64::from(world.nodes_seen));
    }

    pub fn pay_for_suspects(&mut self, world: &World) {
        self.0 -= 2 * A_SURVEY + A_QUEUE * (world.setup.queues.len() + world.specs.len()) as i64;
    }

    pub fn pay_for_passing(&mut self) {
        self.0 -= A_LOOK;
    }

    pub fn pay_for_standings(&mut self, world: &World) {
        self.0 -= A_QUEUE * world.setup.queues.len() as i64;
    }
}
