//! A service: groups of replicas that are replaced when lost.
//! Hadoop's service framework does so in `ComponentInstance#handleComponentInstanceRelaunch`.

use super::Work;
use super::asks::RequestSpec;
use super::long_running::{Demand, Group, LongRunning};
use crate::model::job::{AppSpec, Durations, StageSpec};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::Millis;

struct Service {
    /// For each group, its replicas and how long it lasts.
    groups: Vec<(u64, Millis)>,
    /// When the first AM registered.
    started: Option<Millis>,
}

pub fn create(spec: &AppSpec, setup: &Setup) -> (Vec<RequestSpec>, Box<dyn Work>) {
    let group = |stage: &StageSpec| (stage.tasks, Durations::new(setup.seed, spec, stage).of(0));
    let service = Service { groups: spec.stages.iter().map(group).collect(), started: None };
    (spec.stages.iter().map(RequestSpec::of).collect(), Box::new(LongRunning::new(service, spec.stages.len())))
}

impl Demand for Service {
    fn on_registered(&mut self, now: Millis) {
        self.started.get_or_insert(now);
    }

    fn set_targets(&mut self, groups: &mut [Group], now: Millis) -> Option<Millis> {
        for (request, group) in groups.iter_mut().enumerate() {
            group.target = if self.ends(request).is_some_and(|ends| ends <= now) { 0 } else { self.groups[request].0 };
        }
        (0..groups.len()).filter_map(|request| self.ends(request)).filter(|&ends| ends > now).min()
    }

    /// A replica that has never been up is waiting, not down.
    fn shortage(&self, groups: &[Group]) -> (u64, Resource) {
        (groups.iter().map(|group| group.most_up.min(group.target).saturating_sub(group.up)).sum(), Resource::ZERO)
    }

    fn ends(&self, request: usize) -> Option<Millis> {
        Some(self.started? + self.groups[request].1)
    }
}
