//! The checks of tags that need every application to have been read.

use super::apps::AppEntry;
use super::field::Field;
use super::names::AppNames;
use super::suggest;
use super::workloads::Workload;
use crate::model::constraints::{AppTags, Namespace, Tag, Tagged};
use crate::model::kind::Kind;
use crate::model::settings::Setup;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Completes the setup, and warns of each name in a constraint that nothing has.
pub fn complete(setup: &mut Setup, root: &Field, entries: &[AppEntry], workloads: &[Arc<Workload>], names: &AppNames) {
    for entry in entries.iter().filter(|entry| matches!(entry.first.master.kind, Kind::Service)) {
        if let Some(group) = entry.first.master.tags.as_ref().and_then(|tags| tags.group.clone()) {
            *setup.services_by_group.entry(group).or_default() += entry.count();
        }
    }
    let masters =
        entries.iter().map(|entry| &entry.first.master).chain(workloads.iter().flat_map(|workload| workload.masters()));
    let of_apps: Vec<&AppTags> = masters.filter_map(|master| master.tags.as_deref()).collect();
    let of_stages = entries.iter().flat_map(|entry| &entry.first.stages).filter_map(|stage| stage.tagged.as_deref());
    let tagged_parts: Vec<&Tagged> = of_apps.iter().map(|tags| &tags.containers).chain(of_stages).collect();
    setup.has_tags = tagged_parts.iter().any(|tagged| **tagged != Tagged::default());

    let carried: BTreeSet<&str> = tagged_parts.iter().flat_map(|tagged| &tagged.tags).map(|tag| &**tag).collect();
    let application_tags: BTreeSet<_> = of_apps.iter().flat_map(|tags| &tags.application_tags).collect();
    let warn = |remark: String| root.get("constraints").warn(remark);
    let check = |tag: &Tag| {
        if !carried.contains(&**tag) {
            let hint = suggest::nearest(tag, carried.iter().copied()).map(|near| format!("; did you mean `{near}`?"));
            warn(format!("no container carries the tag `{tag}`{}", hint.unwrap_or_default()));
        }
    };
    for constraint in tagged_parts.iter().flat_map(|tagged| &tagged.constraints).chain(&setup.constraints) {
        if let Some(subject) = &constraint.subject {
            check(subject);
        }
        for cardinality in constraint.rule.cardinalities() {
            check(&cardinality.tag);
            match &cardinality.namespace {
                Namespace::App(name) if !names.is_taken(name) => warn(format!("there is no application `{name}`")),
                Namespace::AppTag(tag) if !application_tags.contains(tag) => {
                    warn(format!("no application has `{tag}` among its `application_tags`"))
                }
                _ => {}
            }
        }
    }
}
