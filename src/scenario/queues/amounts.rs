//! A CapacityScheduler queue's part of each partition.

use super::Queues;
use crate::model::error::Result;
use crate::model::ids::PartitionId;
use crate::model::queue::{Amount, AutoCreate, PartitionShare, QueueSettings};
use crate::model::resource::Resource;
use crate::scenario::document::Content;
use crate::scenario::field::Field;
use crate::scenario::keys::{CAPACITY_QUEUE, Keys, LABEL_SHARE};
use crate::scenario::{cluster, labels};

/// `accessible` is `None` for access to every label.
pub fn shares(
    queues: &Queues,
    table: &Field,
    queue: &QueueSettings,
    accessible: Option<&[PartitionId]>,
) -> Result<Vec<PartitionShare>> {
    let setup = queues.setup;
    let is_flexible =
        queue.is_dynamic && queue.parent.is_some_and(|id| queues.list[id].auto_create == AutoCreate::Flexible);
    let usual_am_percent =
        if is_flexible && queue.is_leaf() { Some(1.0) } else { am_resource_percent(&queues.scheduler)? };
    let usual_am_percent = usual_am_percent.unwrap_or(CAPACITY_QUEUE.maximum_am_resource_percent.default());
    let am_percent = am_resource_percent(table)?.unwrap_or(usual_am_percent);
    let whole =
        |capacity| PartitionShare { capacity, maximum_am_resource_percent: am_percent, ..PartitionShare::percent(0.0) };
    let (unlabelled, labelled) = match (queue.parent, is_flexible) {
        (None, _) => (Amount::Percent(100.0), Amount::Percent(100.0)),
        (_, true) => (Amount::Weight(1.0), Amount::Weight(1.0)),
        // An only child has everything.
        _ => (Amount::Percent(if queue.is_dynamic { 0.0 } else { 100.0 }), Amount::Percent(0.0)),
    };
    let mut shares = vec![share(queues, table, whole(unlabelled))?];
    // Access alone gives a queue no room at all in a partition.
    let nothing = PartitionShare { maximum_capacity: Amount::Percent(0.0), ..whole(Amount::Percent(0.0)) };
    shares.resize(setup.partitions.len(), nothing);
    if queue.parent.is_none() {
        for (share, partition) in shares.iter_mut().zip(&setup.partitions) {
            if queues.configured_labels.contains(&*partition.label) {
                *share = whole(labelled);
            }
        }
    }
    for (label, table) in table.get("labels").entries()? {
        LABEL_SHARE.allow(&table)?;
        shares[labels::find(label, &table, &setup.partitions)?] = share(queues, &table, whole(labelled))?;
    }
    for partition in setup.partition_ids().skip(1) {
        shares[partition].accessible = accessible.is_none_or(|labels| labels.contains(&partition));
    }
    let is_whole = |amount| [Amount::Percent(100.0), Amount::Percent(0.0)].contains(&amount);
    let root = shares[PartitionId::UNLABELLED];
    if queue.parent.is_none()
        && ([root.capacity, root.maximum_capacity] != [Amount::Percent(100.0); 2]
            || !shares.iter().all(|share| is_whole(share.capacity) && is_whole(share.maximum_capacity)))
    {
        return Err(table.error("root has the whole cluster, so remove its capacity and maximum capacity"));
    }
    Ok(shares)
}

fn share(queues: &Queues, table: &Field, usual: PartitionShare) -> Result<PartitionShare> {
    let (capacity, maximum) = (table.get("capacity"), table.get("maximum_capacity"));
    let maximum_capacity = match maximum.bare_number() {
        Some(-1.0) => None,
        Some(percent) if percent > 100.0 && percent.is_finite() => {
            maximum.warn("no queue can have more than its parent's maximum, which is 100");
            Some(Amount::Percent(percent))
        }
        _ => amount(queues, &maximum)?,
    };
    if matches!(maximum_capacity, Some(Amount::Weight(_))) {
        return Err(maximum.error("a maximum is a percent or a size, never a weight"));
    }
    Ok(PartitionShare {
        accessible: true,
        capacity: amount(queues, &capacity)?.unwrap_or(usual.capacity),
        maximum_capacity: maximum_capacity.unwrap_or(usual.maximum_capacity),
        maximum_am_resource_percent: am_resource_percent(table)?.unwrap_or(usual.maximum_am_resource_percent),
    })
}

fn amount(queues: &Queues, field: &Field) -> Result<Option<Amount>> {
    const EXPECTED: &str =
        r#"expected a percent from 0 to 100, a weight such as "2w", or a size such as { memory = "64G" }"#;
    match field.content() {
        Some(Content::Table(_)) => {
            let size = cluster::size(field, &queues.setup.resource_names, Resource::ZERO)?;
            // Hadoop reads a size without memory as none at all.
            Ok(Some(Amount::Absolute(if size.memory_mb() == 0 { Resource::ZERO } else { size })))
        }
        Some(Content::Text(text)) if text.trim().ends_with('w') => {
            let weight = text.trim().strip_suffix('w').and_then(|number| number.trim().parse().ok());
            let weight = weight.filter(|weight| (0.0..=10_000.0).contains(weight));
            Ok(Some(Amount::Weight(weight.ok_or_else(|| field.error("expected a weight from \"0w\" to \"10000w\""))?)))
        }
        _ => Ok(CAPACITY_QUEUE.capacity.given_in(field).map_err(|_| field.error(EXPECTED))?.map(Amount::Percent)),
    }
}

fn am_resource_percent(table: &Field) -> Result<Option<f64>> {
    const REMARK: &str = "despite its name this is a fraction from 0 to 1, so 10% is 0.1";
    let field = table.get("maximum_am_resource_percent");
    let fraction = CAPACITY_QUEUE.maximum_am_resource_percent.given(table).map_err(|_| field.error(REMARK))?;
    if fraction > Some(1.0) {
        field.warn(REMARK);
    }
    Ok(fraction)
}
