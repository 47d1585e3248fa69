//! When an AM sends its heartbeats. Most keep one period, and Spark's backs off while it waits for containers.

use super::agenda::{Agenda, Event};
use crate::model::ids::AppId;
use crate::model::time::Millis;

pub struct AmClock {
    app: AppId,
    /// Heartbeats are whole periods after this time, whether or not they are delivered.
    origin: Millis,
    period: Millis,
    shortest: Millis,
    longest: Millis,
    /// The period after the next heartbeat, if the AM still waits then.
    next_backoff: Millis,
    /// The heartbeat that is on the agenda.
    pub next_beat: Option<Millis>,
}

impl AmClock {
    /// The first heartbeat is at once.
    pub fn start(app: AppId, now: Millis, [shortest, longest]: [Millis; 2], agenda: &mut Agenda) -> AmClock {
        agenda.schedule(now, Event::AmBeat(app));
        let next_beat = Some(now);
        AmClock { app, origin: now, period: longest, shortest, longest, next_backoff: shortest, next_beat }
    }

    /// The time of a heartbeat, and the period of those that follow it.
    pub fn rhythm(&self) -> (Millis, Millis) {
        (self.origin, self.period)
    }

    pub fn backs_off(&self) -> bool {
        self.shortest != self.longest
    }

    /// The time of the heartbeat that is under way or next, whether or not it is delivered.
    pub fn upcoming(&self, agenda: &Agenda) -> Millis {
        self.next_beat.unwrap_or_else(|| agenda.next_beat(self.origin, self.period, Event::AmBeat(self.app)))
    }

    /// Has the next heartbeat delivered.
    pub fn wake(&mut self, agenda: &mut Agenda) {
        if self.next_beat.is_none() {
            let time = self.upcoming(agenda);
            self.next_beat = Some(time);
            agenda.schedule(time, Event::AmBeat(self.app));
        }
    }

    /// Sets the period after a heartbeat. Only heartbeats at the longest period may be skipped, since they leave this
    /// clock as it is. Spark: `ApplicationMaster#allocationThreadImpl`.
    pub fn back_off(&mut self, now: Millis, is_waiting: bool, agenda: &mut Agenda) {
        (self.period, self.next_backoff) = if is_waiting {
            (self.next_backoff, self.longest.min(2 * self.next_backoff))
        } else {
            (self.longest, self.shortest)
        };
        self.origin = now + self.period;
        if self.next_beat.take().is_some() || self.period < self.longest {
            self.wake(agenda);
        }
    }

    /// Brings the next heartbeat forward, to now or to the shortest period after the last one.
    /// Spark: `ApplicationMaster#resetAllocatorInterval`.
    pub fn call_soon(&mut self, now: Millis, agenda: &mut Agenda) {
        if !self.backs_off() {
            return;
        }
        let (event, upcoming) =
            (Event::AmBeat(self.app), agenda.next_beat(self.origin, self.period, Event::AmBeat(self.app)));
        let earliest = (upcoming + self.shortest).saturating_sub(self.period).max(now);
        self.origin = upcoming.min(agenda.next_beat(earliest, 1, event));
        self.period = self.shortest;
        self.next_backoff = self.shortest;
        self.next_beat = None;
        self.wake(agenda);
    }
}
