//! Applications that are submitted only once others have finished, or by a launcher.

use super::Simulation;
use super::agenda::Event;
use crate::model::error::Result;
use crate::model::ids::AppId;
use crate::model::job::AppSpec;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::sync::Arc;

struct Follower {
    spec: AppSpec,
    /// The applications that have yet to finish, or to start as its launcher.
    unmet: usize,
    /// Why it will never run.
    refusal: Option<String>,
}

#[derive(Default)]
struct Launcher {
    /// Once it has been submitted.
    app: Option<AppId>,
    /// The followers that it has yet to submit, and the number that have yet to end.
    to_launch: Vec<usize>,
    unended: usize,
}

#[derive(Default)]
pub struct Followers {
    /// `None` once it has been submitted.
    waiting: Vec<Option<Follower>>,
    by_predecessor: FxHashMap<Arc<str>, Vec<usize>>,
    launchers: FxHashMap<Arc<str>, Launcher>,
    /// How many have a submission on the agenda.
    pub due: usize,
}

impl Followers {
    /// Keeps an application that has prerequisites, and returns any other.
    pub fn hold_back(&mut self, spec: AppSpec) -> Option<AppSpec> {
        let (Some(needs), index) = (&spec.prerequisites, self.waiting.len()) else { return Some(spec) };
        for name in &needs.after {
            self.by_predecessor.entry(Arc::clone(name)).or_default().push(index);
        }
        if let Some(name) = &needs.launched_by {
            let launcher = self.launchers.entry(Arc::clone(name)).or_default();
            launcher.to_launch.push(index);
            launcher.unended += 1;
        }
        let unmet = needs.after.len() + usize::from(needs.launched_by.is_some());
        self.waiting.push(Some(Follower { spec, unmet, refusal: None }));
        None
    }

    /// Returns whether the application is a launcher that has something to wait for.
    pub fn note_submitted(&mut self, app: AppId, name: &str) -> bool {
        let Some(launcher) = self.launchers.get_mut(name) else { return false };
        launcher.app = Some(app);
        launcher.unended > 0
    }

    pub fn has_launchers(&self) -> bool {
        !self.launchers.is_empty()
    }
}

impl Simulation<'_> {
    /// One of a follower's prerequisites is met at `time`, or with a `refusal`, never will be.
    fn settle_prerequisite(&mut self, index: usize, time: Millis, refusal: Option<String>) {
        let Some(follower) = self.followers.waiting[index].as_mut().filter(|follower| follower.unmet > 0) else {
            return;
        };
        follower.unmet = if refusal.is_some() { 0 } else { follower.unmet - 1 };
        follower.spec.submit = follower.spec.submit.max(time);
        if follower.unmet == 0 {
            let delay =
                follower.spec.prerequisites.as_ref().filter(|_| refusal.is_none()).map_or(0, |needs| needs.delay);
            follower.spec.submit += delay;
            follower.refusal = refusal;
            self.followers.due += 1;
            self.stall.expect_event(follower.spec.submit);
            self.agenda.schedule(follower.spec.submit, Event::SubmitFollower(index));
        }
    }

    /// The application's own code runs from `time` on, so it submits those that it launches.
    pub(super) fn launch_children(&mut self, app: AppId, time: Millis) {
        let launcher = self.apps.get(app).and_then(|record| self.followers.launchers.get_mut(&record.spec.name));
        for index in launcher.map(|launcher| std::mem::take(&mut launcher.to_launch)).unwrap_or_default() {
            self.settle_prerequisite(index, time, None);
        }
    }

    pub(super) fn follow_end(&mut self, ended: &AppSpec, has_finished: bool) {
        if self.followers.waiting.is_empty() {
            return;
        }
        let name = &ended.name;
        for index in self.followers.by_predecessor.remove(name).unwrap_or_default() {
            let refusal = (!has_finished).then(|| format!("it follows {name}, which did not finish"));
            self.settle_prerequisite(index, self.now, refusal);
        }
        for index in self.followers.launchers.remove(name).map(|launcher| launcher.to_launch).unwrap_or_default() {
            self.settle_prerequisite(index, self.now, Some(format!("its launcher, {name}, never ran")));
        }
        let launched_by = ended.prerequisites.as_ref().and_then(|needs| needs.launched_by.as_ref());
        if let Some(launcher) = launched_by.and_then(|name| self.followers.launchers.get_mut(name)) {
            launcher.unended -= 1;
            if let Some(app) = launcher.app.filter(|_| launcher.unended == 0) {
                self.with_master(app, |master, context| master.set_held(false, context));
            }
        }
    }

    pub(super) fn submit_follower(&mut self, index: usize) -> Result<()> {
        let Follower { spec, refusal, .. } = self.followers.waiting[index].take().expect("a follower that is due");
        self.followers.due -= 1;
        let launcher = spec.prerequisites.as_ref().and_then(|needs| needs.launched_by.as_ref());
        let ended = launcher.filter(|&name| !self.followers.launchers.contains_key(name));
        let refusal =
            refusal.or_else(|| ended.map(|name| format!("its launcher, {name}, ended before it submitted it")));
        self.submit(spec, refusal)
    }
}
