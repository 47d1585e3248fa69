//! From one task's events to when it arrived and how long it ran.

use crate::trace::spill::Record;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

pub type Micros = u64;

/// In the order of the trace's codes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Submit,
    Schedule,
    Evict,
    Fail,
    Finish,
    Kill,
    Lost,
    UpdatePending,
    UpdateRunning,
}

pub const KINDS: [Kind; 9] = {
    use Kind::*;
    [Submit, Schedule, Evict, Fail, Finish, Kill, Lost, UpdatePending, UpdateRunning]
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Event {
    pub job: u64,
    pub task: u64,
    pub time: Micros,
    pub kind: Kind,
    pub has_machine: bool,
    pub request: Request,
}

impl Record for Event {
    fn bytes(&self) -> usize {
        size_of::<Event>()
    }
}

/// As fractions of a machine.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Request {
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
}

#[derive(Default)]
pub struct TaskHistory {
    /// The most that the task ever requested.
    pub request: Request,
    pub arrival: Micros,
    pub work: Micros,
    pub runs: u32,
    pub began_earlier: bool,
    pub ended_later: bool,
    /// The task never finished, but stopped within the trace.
    pub was_stopped: bool,
    pub lost_work_to_eviction: bool,
}

/// The events are in order of time. `window` is the time that the files cover.
pub fn of_task(events: &[Event], window: &RangeInclusive<Micros>) -> TaskHistory {
    let (start, end) = (*window.start(), *window.end());
    let first = events[0];
    let was_running = match first.kind {
        Kind::Evict | Kind::Finish | Kind::UpdateRunning => true,
        Kind::Fail | Kind::Kill | Kind::Lost => first.has_machine,
        Kind::Submit | Kind::Schedule | Kind::UpdatePending => false,
    };
    let arrival = if first.kind == Kind::Submit { first.time.clamp(start, end) } else { start };
    let most = |amount: fn(&Event) -> Option<f64>| events.iter().filter_map(amount).reduce(f64::max);
    let request = Request { cpu: most(|event| event.request.cpu), memory: most(|event| event.request.memory) };
    let mut history = TaskHistory {
        request,
        arrival,
        began_earlier: was_running,
        runs: was_running.into(),
        ..TaskHistory::default()
    };
    let (mut running_since, mut evicted) = (was_running.then_some(start), 0);
    for event in events {
        let now = event.time.clamp(start, end);
        match (event.kind, running_since) {
            (Kind::Schedule, None) => {
                history.began_earlier |= event.time < start;
                running_since = Some(now);
                history.runs += 1;
            }
            (Kind::Evict | Kind::Fail | Kind::Finish | Kind::Kill | Kind::Lost, Some(since)) if event.time <= end => {
                running_since = None;
                history.was_stopped = event.kind != Kind::Finish;
                history.work += now - since;
                if event.kind == Kind::Evict {
                    evicted += now - since;
                } else if event.kind == Kind::Finish && evicted > 0 {
                    // Google's scheduler wasted that work, and the simulated one makes its own waste.
                    history.work -= std::mem::take(&mut evicted);
                    history.lost_work_to_eviction = true;
                }
            }
            _ => {}
        }
    }
    if let Some(since) = running_since {
        history.work += end - since;
        history.ended_later = true;
        history.was_stopped = false;
    }
    history
}
