//! Tells a stalled run from a slow one, once nothing more will arrive.

use crate::model::fact::{Cause, Effort, Fact, Outcome, Verdict};
use crate::model::ids::{AppId, ContainerId};
use crate::model::protocol::{Decision, KillCause};
use crate::model::time::Millis;
use rustc_hash::FxHashMap;

/// Work that has been lost and redone this often no longer counts as progress, or the run would never end.
const HOPELESS_LOSSES: u32 = 100;

#[derive(Default)]
pub struct StallWatch {
    patience: Millis,
    last_progress: Millis,
    preempted_since: bool,
    /// The check has already waited for one running task to prove itself.
    waited_for_task: bool,
    /// How often each application has lost all its finished work, and the containers of those that have.
    redoing: FxHashMap<AppId, u32>,
    owners: FxHashMap<ContainerId, AppId>,
}

impl StallWatch {
    pub fn new(patience: Millis) -> StallWatch {
        StallWatch { patience, ..StallWatch::default() }
    }

    /// Starts the wait afresh, and returns the time of the next check.
    pub fn arm(&mut self, now: Millis) -> Millis {
        (self.last_progress, self.preempted_since, self.waited_for_task) = (now, false, false);
        now + self.patience
    }

    pub fn observe(&mut self, now: Millis, fact: &Fact) {
        match fact {
            Fact::Decided(Decision::Allocated(grant)) if self.redoing.contains_key(&grant.app) => {
                self.owners.insert(grant.container, grant.app);
            }
            Fact::Freed(container) => drop(self.owners.remove(container)),
            Fact::Spent { container, on: Effort::Durable | Effort::Provisional, .. }
            | Fact::Stopped { container, outcome: Outcome::Finished, .. } => {
                let losses = self.owners.get(container).and_then(|app| self.redoing.get(app));
                if losses.is_none_or(|&losses| losses < HOPELESS_LOSSES) {
                    self.arm(now);
                }
            }
            Fact::OutputLost { app, .. } => *self.redoing.entry(*app).or_default() += 1,
            Fact::AppEnded { app, .. } => {
                self.redoing.remove(app);
                self.arm(now);
            }
            Fact::Decided(Decision::Killed { cause: KillCause::Preempted, .. })
            | Fact::Spent { on: Effort::Wasted(_, Cause::Release), .. } => {
                self.preempted_since = true;
            }
            _ => {}
        }
    }

    /// The time of the next check, or the verdict.
    pub fn check(&mut self, now: Millis, running_since: Option<Millis>) -> Result<Millis, Verdict> {
        match running_since {
            _ if now < self.last_progress + self.patience => Ok(self.last_progress + self.patience),
            Some(since) if since + self.patience <= now => Ok(self.arm(now)),
            Some(since) if !std::mem::replace(&mut self.waited_for_task, true) => Ok(since + self.patience),
            _ if self.preempted_since => Err(Verdict::Livelock),
            _ => Err(Verdict::Deadlock),
        }
    }
}
