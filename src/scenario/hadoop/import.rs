//! Lays a Hadoop configuration over a scenario.

use super::properties::*;
use super::sources::{ConfFile, Role};
use super::store::Store;
use super::translation::Translation;
use super::values::Value;
use super::{allocations, capacity, mapreduce, nodes, sizes, unused};
use crate::model::error::Result;
use crate::model::limits::MAX_OF_A_RESOURCE;
use crate::model::settings::{NO_POLICY, SchedulerKind};
use crate::scenario::document::{Content, Item, Origin};
use crate::scenario::field::Field;
use crate::scenario::warnings::Warnings;
use crate::scenario::{Input, keys};

/// The keys that name queues, and so go when the tree is replaced.
const ABOUT_THE_TREE: [&str; 4] = ["queue_mappings", "application_mappings", "mapping_rules", "placement_rules"];

impl Translation<'_> {
    /// Adds the bounds under `yarn.resource-types.NAME`, which beat the older properties for memory and vcores.
    fn add_resource_types(&mut self, kind: SchedulerKind) -> Result<()> {
        let bounds = &BOUNDS[..if kind == SchedulerKind::Fair { 3 } else { 2 }];
        for name in ["memory-mb", "vcores"].into_iter().chain(self.extras.iter().map(String::as_str)) {
            for (bound, key) in bounds {
                let Some(value) = self.store.take(&format!("{RESOURCE_TYPES}.{name}.{bound}"))? else { continue };
                let amount = sizes::mebibytes(&value.text).ok_or_else(|| value.error("expected a whole number"))?;
                let item = value.item(Content::Integer(amount.min(MAX_OF_A_RESOURCE).into()));
                self.keys.insert(&[&["scheduler", key], &sizes::keys_of(name)[..]].concat(), item);
            }
        }
        Ok(())
    }

    fn declare_extras(&mut self, types: &Value) {
        self.extras =
            types.list().into_iter().filter(|name| !["memory-mb", "vcores"].contains(name)).map(String::from).collect();
        for name in &self.extras {
            let unlimited = types.item(Content::Integer(MAX_OF_A_RESOURCE.into()));
            self.keys.insert(&["scheduler", "maximum_allocation", "resources", name], unlimited);
        }
    }

    /// Whether the files turn preemption on or off, and where.
    fn preemption_switch(&self, kind: SchedulerKind) -> Result<Option<(bool, Origin)>> {
        let name = if kind == SchedulerKind::Fair { FAIR_PREEMPTION } else { MONITOR };
        let switch = self.store.take(name)?.and_then(|value| Some((value.flag()?, value.origin.clone())));
        if kind == SchedulerKind::Fair {
            return Ok(switch);
        }
        // Hadoop: `CSQueuePreemptionSettings#isQueueHierarchyPreemptionDisabled`.
        if let Some(own) = self.store.peek_in_capacity_file(MONITOR)
            && matches!(switch, Some((true, _)))
            && own.flag() == Some(false)
        {
            self.store.mark_used(MONITOR);
            self.store.take(MONITOR_POLICIES)?;
            let advice = "keep the property in yarn-site.xml alone";
            own.warn(format!("the monitor runs, but this protects every queue from it; {advice}"));
            return Ok(Some((false, own.origin.clone())));
        }
        let Some(policies) = self.store.take(MONITOR_POLICIES)?.filter(|_| !matches!(switch, Some((false, _)))) else {
            return Ok(switch);
        };
        let (preempting, others): (Vec<&str>, Vec<&str>) =
            policies.list().into_iter().partition(|class| class.ends_with(".ProportionalCapacityPreemptionPolicy"));
        if !others.is_empty() {
            let names: Vec<&str> = others.iter().filter_map(|class| class.rsplit('.').next()).collect();
            policies.not_modelled(names.join(", "));
        }
        Ok(if preempting.is_empty() { Some((false, policies.origin.clone())) } else { switch })
    }

    /// The CapacityScheduler holds each queue to the maximum allocation in its own file too, so a lower one there
    /// counts. Hadoop: `QueueAllocationSettings#setupMaximumAllocation`.
    fn lower_maximum_allocation(&mut self, scenario: &Field) -> Result<()> {
        let default = keys::SCHEDULER.maximum_allocation.default_size();
        for (ending, key, usual) in [("mb", "memory", default.memory_mb()), ("vcores", "vcores", default.vcores())] {
            let name = format!("yarn.scheduler.maximum-allocation-{ending}");
            let Some(value) = self.store.peek_in_capacity_file(&name) else { continue };
            let own = |keys: &Field| {
                let field = keys.get("scheduler").get("maximum_allocation").get(key);
                if key == "memory" { field.megabytes() } else { field.whole(0..=MAX_OF_A_RESOURCE) }
            };
            let clusters = own(&Field::root(&self.keys, self.store.warnings))?.or(own(scenario)?).unwrap_or(usual);
            let amount = value.whole()?;
            if amount < clusters {
                self.store.mark_used(&name);
                self.keys
                    .insert(&["scheduler", "maximum_allocation", key], value.item(Content::Integer(amount.into())));
            }
        }
        Ok(())
    }
}

/// The scheduler that the files choose, and where.
fn chosen_kind(store: &Store, sources: &[ConfFile]) -> Result<Option<(SchedulerKind, Origin)>> {
    let Some(class) = store.take(SCHEDULER_CLASS)? else {
        let by_file = |role, kind| Some((kind, sources.iter().find(|source| source.role == role)?.origin.clone()));
        return Ok(by_file(Role::Capacity, SchedulerKind::Capacity).or(by_file(Role::Allocations, SchedulerKind::Fair)));
    };
    let is_chosen = |kind: &SchedulerKind| class.text.trim().ends_with(keys::class_name(*kind));
    let other = || class.error("not modelled: a scheduler other than the CapacityScheduler and the FairScheduler");
    let kind = [SchedulerKind::Capacity, SchedulerKind::Fair].into_iter().find(is_chosen).ok_or_else(other)?;
    Ok(Some((kind, class.origin.clone())))
}

/// `forced` is a kind of scheduler that will be set afterwards. `replaced` is told of each of the scenario's values
/// that gives way, and of the new one. Returns the files that were read.
pub fn apply(
    document: &mut Item,
    mut sources: Vec<ConfFile>,
    forced: Option<SchedulerKind>,
    warnings: &Warnings,
    replaced: &mut dyn FnMut(&Item, &Item),
) -> Result<Vec<Input>> {
    sources.sort_by_key(|source| source.role);
    let Some(origin) = sources.last().map(|source| &source.origin) else { return Ok(Vec::new()) };
    let inputs = sources.iter().flat_map(|source| source.inputs.clone()).collect();
    for typo in sources.iter().flat_map(|source| &source.markup_typos) {
        warnings.add_likely_typo(typo.clone());
    }
    let store = Store::new(&sources, warnings);
    let mut translation = Translation { store, extras: Vec::new(), keys: Item::empty_table(origin), inputs };
    let own_kind = keys::SCHEDULER.kind.read(&Field::root(document, warnings).get("scheduler"))?;
    let (kind, kind_origin) = chosen_kind(&translation.store, &sources)?.unwrap_or((own_kind, origin.clone()));
    let kind = forced.unwrap_or(kind);
    let word = if kind == SchedulerKind::Fair { "fair" } else { "capacity" };
    translation.keys.insert(&["scheduler", "kind"], Item::new(Content::Text(word.into()), &kind_origin));

    let types = translation.store.take(RESOURCE_TYPES)?;
    if let Some(types) = &types {
        translation.declare_extras(types);
    }
    translation.add_group(&SITE)?;
    match kind {
        SchedulerKind::Capacity => capacity::translate(&mut translation, &sources, types.as_ref())?,
        SchedulerKind::Fair => allocations::translate(&mut translation, &sources, document)?,
    }
    translation.add_resource_types(kind)?;
    nodes::size(&translation, &sources, document)?;
    if kind == SchedulerKind::Capacity {
        nodes::label(&mut translation, &sources, document)?;
        translation.lower_maximum_allocation(&Field::root(document, warnings))?;
    }
    let scenario = Field::root(document, warnings);
    mapreduce::translate(&mut translation, &sources, &scenario)?;
    let policy = scenario.get("preemption").get("policy");
    let is_named = policy.is_given() && !policy.is_word(NO_POLICY);
    if let Some((is_on, origin)) = translation.preemption_switch(kind)?.filter(|(is_on, _)| !is_on || !is_named) {
        let name = if is_on { "hadoop" } else { NO_POLICY };
        translation.keys.insert(&["preemption", "policy"], Item::new(Content::Text(name.into()), &origin));
    }
    unused::report(&translation, kind);

    if let Some(tree) = translation.keys.get_mut("queues") {
        let mut gone = vec![document.remove("queues")];
        if let Some(scheduler) = document.get_mut("scheduler") {
            gone.extend(ABOUT_THE_TREE.map(|key| scheduler.remove(key)));
        }
        for own in gone.iter().flatten() {
            replaced(own, tree);
        }
    }
    if kind != own_kind {
        keys::remove_foreign(document, kind, warnings);
    }
    document.overlay(translation.keys, replaced);
    Ok(translation.inputs)
}
