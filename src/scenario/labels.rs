//! Node labels, and the partitions that they make.

use super::document::Content;
use super::field::Field;
use super::keys::{Keys, LABEL};
use super::{cluster, defaults, suggest};
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::settings::{Partition, SchedulerKind, Setup};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

const MAX_LABELS: usize = 100;

/// Each queue's table, and each template's.
fn queue_tables<'a>(section: &Field<'a>) -> Result<Vec<Field<'a>>> {
    let mut tables: Vec<Field> = section.entries()?.into_iter().map(|(_, table)| table).collect();
    let mut next = 0;
    while let Some(table) = tables.get(next) {
        let templates = ["leaf_template", "parent_template"].map(|key| table.get(key));
        tables.extend(templates.into_iter().filter(Field::is_given));
        next += 1;
    }
    Ok(tables)
}

/// The labels for which any queue or template has a setting.
pub fn configured<'a>(queues: &Field<'a>) -> Result<FxHashSet<&'a str>> {
    let mut labels = FxHashSet::default();
    for table in queue_tables(queues)? {
        labels.extend(table.get("labels").entries()?.into_iter().map(|(label, _)| label));
    }
    Ok(labels)
}

/// The unlabelled partition, then one for each label that the nodes, `[labels]`, the queues or the defaults name.
pub fn partitions(scenario: &Field) -> Result<Vec<Partition>> {
    let mut labels: IndexMap<String, bool> = IndexMap::from([(String::new(), true)]);
    let mut add = |label: &str, field: &Field| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if label.starts_with(['-', '_']) || label.len() > 255 || !label.chars().all(is_allowed) {
            return Err(field.error("a label is a letter or a digit, then letters, digits, - or _"));
        }
        let table = scenario.get("labels").get(label);
        LABEL.allow(&table)?;
        labels.insert(label.into(), label.is_empty() || LABEL.exclusive.read(&table)?);
        if labels.len() > MAX_LABELS + 1 {
            return Err(field.error(format!("there may be at most {MAX_LABELS} labels")));
        }
        Ok(())
    };
    for field in cluster::groups(scenario)?.iter().map(|group| group.get("label")) {
        add(&name(&field)?.unwrap_or_default(), &field)?;
    }
    scenario.get("labels").entries()?.iter().try_for_each(|(label, table)| add(label, table))?;
    for table in queue_tables(&scenario.get("queues"))? {
        table.get("labels").entries()?.iter().try_for_each(|(label, table)| add(label, table))?;
        let accessible = table.get("accessible_node_labels").one_or_list()?;
        for field in accessible.iter().chain([&table.get("default_node_label_expression")]) {
            add(&name(field)?.filter(|label| label != "*").unwrap_or_default(), field)?;
        }
    }
    for field in defaults::label_fields(scenario) {
        add(&name(&field)?.unwrap_or_default(), &field)?;
    }
    Ok(labels.into_iter().map(|(label, exclusive)| Partition { label: label.into(), exclusive }).collect())
}

/// Empty for the nodes that have no label.
fn name(field: &Field) -> Result<Option<String>> {
    match field.content() {
        Some(Content::Text(text)) if text.is_empty() => Ok(Some(String::new())),
        _ => field.name(),
    }
}

pub fn find(label: &str, field: &Field, partitions: &[Partition]) -> Result<PartitionId> {
    let labels = partitions.iter().map(|partition| &*partition.label);
    let Some(index) = labels.clone().position(|known| known == label) else {
        let advice = suggest::advice_or(label, labels, "add it as the `label` of some [[nodes]]");
        return Err(field.error(format!("no node has this label; {advice}")));
    };
    Ok(PartitionId(index as u32))
}

pub fn read(field: &Field, partitions: &[Partition]) -> Result<Option<PartitionId>> {
    name(field)?.map(|label| find(&label, field, partitions)).transpose()
}

/// The label that an application, an AM, a stage or a workload asks for.
pub fn requested(field: &Field, setup: &Setup) -> Result<Option<PartitionId>> {
    if setup.scheduler.kind == SchedulerKind::Fair && field.is_given() {
        field.warn("this has no effect, since the FairScheduler ignores labels");
        return name(field).map(|_| None);
    }
    read(field, &setup.partitions)
}

/// The label that an AM container asks for. An empty one is none.
/// Hadoop: `RMAppManager#validateAndCreateResourceRequest`.
pub fn of_am(field: &Field, setup: &Setup) -> Result<Option<PartitionId>> {
    Ok(requested(field, setup)?.filter(|&partition| partition != PartitionId::UNLABELLED))
}

/// Tells of default labels that send requests to a partition with no nodes.
pub fn warn_of_empty_defaults(scenario: &Field, setup: &Setup) -> Result<()> {
    if setup.scheduler.kind == SchedulerKind::Fair || setup.nodes.is_empty() {
        return Ok(());
    }
    let used: FxHashSet<PartitionId> = setup.nodes.iter().map(|node| node.partition).collect();
    let tables = queue_tables(&scenario.get("queues"))?;
    let of_queues = tables.iter().map(|table| table.get("default_node_label_expression"));
    let of_applications = defaults::label_fields(scenario).into_iter().filter(|field| !field.text().is_empty());
    for field in of_queues.chain(of_applications) {
        if read(&field, &setup.partitions)?.is_some_and(|partition| !used.contains(&partition)) {
            field.warn("no node has this label, so requests that name no other are never served");
        }
    }
    Ok(())
}
