//! An application's tags and constraints, as it registers them with the ResourceManager.

use super::constraints::{Constraint, Owner, PlacementMode, Subject, Tag, Tagged};
use super::ids::AppId;
use super::job::{AppSpec, StageSpec};
use super::kind::Kind;
use super::request::{Ask, Location, RequestKey};
use super::settings::{MixedSizes, Setup};
use std::sync::Arc;

/// What a tagged application or a service registers when it is submitted.
#[derive(Debug, PartialEq)]
pub struct Tagging {
    by_stage: Vec<Arc<Subject>>,
    /// For requests that are not a stage's: executors, placeholders and failed maps.
    others: Arc<Subject>,
    /// All that a service will ask for.
    pub replicas: Option<Vec<Ask>>,
    /// How many services its group has, which each member declares so that the planner can wait for them all.
    pub group_size: u64,
}

impl Tagging {
    /// If so, each of the application's requests needs an id of its own.
    pub fn applies_to(spec: &AppSpec, setup: &Setup) -> bool {
        let is_followed = setup.scheduler.placement.mode == PlacementMode::Planner
            || setup.scheduler.mixed_sizes != MixedSizes::LastWins;
        spec.is_tagged() || (matches!(spec.master.kind, Kind::Service) && is_followed)
    }

    pub fn of(app: AppId, spec: &AppSpec, setup: &Setup) -> Option<Tagging> {
        if !Tagging::applies_to(spec, setup) {
            return None;
        }
        let whole = spec.master.tags.as_deref();
        let owner = Arc::new(Owner {
            app,
            name: Arc::clone(&spec.name),
            user: Arc::clone(&spec.user),
            group: whole.and_then(|whole| whole.group.clone()),
            application_tags: whole.map_or_else(Vec::new, |whole| whole.application_tags.clone()),
        });
        let subject = |own: Option<&Tagged>| subject_of(&owner, [whole.map(|whole| &whole.containers), own], setup);
        let stages = spec.stages.iter().filter(|_| !matches!(spec.master.kind, Kind::Spark(_) | Kind::Tez(_)));
        let by_stage: Vec<Arc<Subject>> = stages.map(|stage| subject(stage.tagged.as_deref())).collect();
        let replicas = |(request_id, stage): (u32, &StageSpec)| Ask {
            key: RequestKey { priority: stage.priority, request_id },
            location: Location::Any,
            size: stage.size,
            count: stage.tasks,
            relax_locality: true,
            partition: stage.partition,
        };
        let is_service = matches!(spec.master.kind, Kind::Service);
        let group_size = owner.group.as_ref().and_then(|group| setup.services_by_group.get(group));
        Some(Tagging {
            others: by_stage.first().cloned().unwrap_or_else(|| subject(None)),
            replicas: is_service.then(|| (1..).zip(&spec.stages).map(replicas).collect()),
            group_size: group_size.copied().unwrap_or(0),
            by_stage,
        })
    }

    pub fn owner(&self) -> &Owner {
        &self.others.owner
    }

    /// `None` for the AM's own container.
    pub fn subject(&self, request_id: u32) -> Option<&Arc<Subject>> {
        Some(self.by_stage.get(request_id.checked_sub(1)? as usize).unwrap_or(&self.others))
    }
}

fn subject_of(owner: &Arc<Owner>, said: [Option<&Tagged>; 2], setup: &Setup) -> Arc<Subject> {
    let mut tags: Vec<Tag> = said.iter().flatten().flat_map(|tagged| &tagged.tags).cloned().collect();
    tags.sort();
    tags.dedup();
    let binds = |constraint: &&Arc<Constraint>| constraint.subject.as_ref().is_some_and(|tag| tags.contains(tag));
    let own = said.iter().flatten().flat_map(|tagged| &tagged.constraints);
    let constraints = own.chain(setup.constraints.iter().filter(binds)).cloned().collect();
    Arc::new(Subject { owner: Arc::clone(owner), tags, constraints })
}
