//! What one application is waiting for, by its own state and not by what the ResourceManager has heard.

use super::fairness::{Account, Fairness};
use crate::model::resource::Resource;
use crate::model::settings::Setup;

/// The kinds of node, to tell which requests could ever be met.
pub struct NodeShapes {
    shapes: Vec<Resource>,
    dimensions: usize,
    largest_container: Resource,
    /// With every node in it.
    pub cluster_mb: i64,
}

impl NodeShapes {
    pub fn new(setup: &Setup) -> NodeShapes {
        let mut shapes: Vec<Resource> = setup.nodes.iter().map(|node| node.capacity).collect();
        let cluster_mb = shapes.iter().map(Resource::memory_mb).sum();
        shapes.sort_unstable_by(|a, b| b.cmp(a));
        shapes.dedup();
        NodeShapes {
            shapes,
            dimensions: setup.scheduled_dimensions(),
            largest_container: setup.largest_container,
            cluster_mb,
        }
    }

    fn can_hold(&self, size: Resource) -> bool {
        let fits = |room: &Resource| (0..self.dimensions).all(|i| size.0[i] <= room.0[i]);
        fits(&self.largest_container) && self.shapes.iter().any(fits)
    }
}

/// Requests of one size.
struct Requests {
    size: Resource,
    can_be_met: bool,
    /// Ready tasks, less the containers that are on their way to the AM.
    open: i64,
    /// How many of them the queue's books hold.
    booked: i64,
}

impl Requests {
    fn new(size: Resource, open: i64, shapes: &NodeShapes) -> Requests {
        Requests { size, can_be_met: shapes.can_hold(size), open, booked: 0 }
    }

    /// Books no more than fit in `room_mb`, and takes them off it.
    fn book(&mut self, is_eligible: bool, room_mb: &mut Option<i64>, account: Account, fairness: &mut Fairness) {
        let mut waiting = if is_eligible && self.can_be_met { self.open.max(0) } else { 0 };
        if let Some(room_mb) = room_mb.as_mut().filter(|_| self.size.memory_mb() > 0) {
            waiting = waiting.min((*room_mb / self.size.memory_mb()).max(0));
            *room_mb -= waiting * self.size.memory_mb();
        }
        if waiting != self.booked {
            fairness.change_waiting(account, self.size, waiting - std::mem::replace(&mut self.booked, waiting));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AmState {
    Absent,
    Starting,
    Registered,
}

pub struct Demand {
    /// Past the limits on AMs, and not ended.
    pub is_active: bool,
    pub am_state: AmState,
    pub held_mb: i64,
    /// The most that an operator lets it hold.
    pub cap_mb: Option<i64>,
    am: Option<Requests>,
    tasks: Vec<Requests>,
}

impl Demand {
    pub fn new(am: Option<Resource>, shapes: &NodeShapes) -> Demand {
        let am = am.map(|size| Requests::new(size, 1, shapes));
        Demand { is_active: false, am_state: AmState::Absent, held_mb: 0, cap_mb: None, am, tasks: Vec::new() }
    }

    pub fn change_tasks(&mut self, size: Resource, change: i64, shapes: &NodeShapes) {
        match self.tasks.iter_mut().find(|requests| requests.size == size) {
            Some(requests) => requests.open += change,
            None => self.tasks.push(Requests::new(size, change, shapes)),
        }
    }

    /// Brings the queue's books up to date.
    pub fn book(&mut self, account: Account, fairness: &mut Fairness) {
        if let Some(am) = &mut self.am {
            am.book(self.is_active && self.am_state == AmState::Absent, &mut None, account, fairness);
        }
        let mut room_mb = self.cap_mb.map(|cap| cap - self.held_mb);
        for requests in &mut self.tasks {
            requests.book(self.is_active && self.am_state == AmState::Registered, &mut room_mb, account, fairness);
        }
    }
}
