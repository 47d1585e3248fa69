//! The applications that wait for an AM. They do not count as demand, so the figures of fairness miss them.

use crate::model::ids::QueueId;
use crate::model::settings::Setup;
use crate::model::time::Millis;

/// What one accepted application is waiting for.
#[derive(Default)]
pub struct Admission {
    is_in_backlog: bool,
    /// Since when a limit on AMs or on running applications has kept the application from being activated.
    held_back_since: Option<Millis>,
    /// The earlier such spans, added up.
    pub held_back_for: Millis,
}

#[derive(Clone, Copy, Default)]
struct Length {
    now: u64,
    max: u64,
}

pub struct Backlogs {
    /// By queue. A parent's covers the leaves below it.
    lengths: Vec<Length>,
    /// The leaves whose backlog has grown in this instant.
    grown: Vec<QueueId>,
}

impl Admission {
    pub fn set_held_back(&mut self, is_held_back: bool, now: Millis) {
        if is_held_back {
            self.held_back_since.get_or_insert(now);
        } else if let Some(since) = self.held_back_since.take() {
            self.held_back_for += now - since;
        }
    }
}

impl Backlogs {
    pub fn new(setup: &Setup) -> Backlogs {
        Backlogs { lengths: vec![Length::default(); setup.queues.len()], grown: Vec::new() }
    }

    pub fn set_waiting(&mut self, app: &mut Admission, waits_for_am: bool, leaf: QueueId, setup: &Setup) {
        if std::mem::replace(&mut app.is_in_backlog, waits_for_am) == waits_for_am {
            return;
        }
        for queue in setup.up_from(leaf) {
            let length = &mut self.lengths[queue].now;
            *length = if waits_for_am { *length + 1 } else { *length - 1 };
        }
        if waits_for_am {
            self.grown.push(leaf);
        }
    }

    /// Ends an instant. An application that got its AM in the instant of its submission has not waited.
    pub fn settle(&mut self, setup: &Setup) {
        for queue in self.grown.drain(..).flat_map(|leaf| setup.up_from(leaf)) {
            let length = &mut self.lengths[queue];
            length.max = length.max.max(length.now);
        }
    }

    /// Forgets the backlogs that have gone, at the end of a warm-up.
    pub fn restart(&mut self) {
        for length in &mut self.lengths {
            length.max = length.now;
        }
    }

    pub fn longest(&self, queue: QueueId) -> u64 {
        self.lengths[queue].max
    }
}
