//! Counts of what happens to tasks, services and nodes, apart from preemption.

use super::figures::IncidentCounts;
use super::ratio;
use crate::model::fact::{Incident, Unserved};
use crate::model::job::Distance;
use crate::model::resource::gigabyte_seconds;

impl Unserved {
    /// In replica-seconds, GB-seconds and vcore-seconds.
    pub fn in_seconds(&self) -> [f64; 3] {
        [self.replica_time as f64 / 1000.0, gigabyte_seconds(self.load.memory()), self.load.0[1] as f64 / 1000.0]
    }
}

#[derive(Default)]
pub struct Incidents {
    pub counts: IncidentCounts,
    pub unserved: Unserved,
    /// Task attempts, by their distance from their data.
    placed: [i128; 3],
}

impl Incidents {
    pub fn count(&mut self, incident: Incident) {
        match incident {
            Incident::Placed(distance) => self.placed[distance as usize] += 1,
            Incident::TaskFailed => self.counts.tasks_failed += 1,
            Incident::TaskSpeculated => self.counts.tasks_speculated += 1,
            Incident::ReducerGivenUp => self.counts.reducers_given_up += 1,
            Incident::GangTimedOut => self.counts.gang_timeouts += 1,
            Incident::GangReturned => {}
            Incident::AskOverwritten { .. } => self.counts.asks_overwritten += 1,
        }
    }

    pub fn restart_counts(&mut self) {
        self.counts = IncidentCounts::default();
        self.placed = [0; 3];
    }

    pub fn fraction_placed(&self, distance: Distance) -> Option<f64> {
        ratio(self.placed[distance as usize], self.placed.iter().sum())
    }
}
