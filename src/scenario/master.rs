//! The keys that describe an ApplicationMaster, which applications and workloads share.

use super::cluster;
use super::document::Content;
use super::field::Field;
use super::settings::MOST_OF_A_COUNT;
use crate::model::error::Result;
use crate::model::job::{CheckpointCost, MasterSpec, OnPreempt};
use crate::model::resource::Resource;
use crate::model::time::SECOND;

pub const KEYS: [&str; 7] = ["am", "kind", "on_preempt", "checkpoint", "max_attempts", "recover", "keep_containers"];

pub const ANSWERS: [(&str, OnPreempt); 3] =
    [("ignore", OnPreempt::Ignore), ("release", OnPreempt::Release), ("checkpoint", OnPreempt::Checkpoint)];
pub const PLANNED_ANSWERS: [&str; 3] = ["promote", "migrate", "finish"];

pub fn answer(field: &Field) -> Result<OnPreempt> {
    Ok(field.choice(&ANSWERS, &PLANNED_ANSWERS)?.unwrap_or(OnPreempt::Ignore))
}

/// The caller reads `on_preempt`, which for a workload may be a mix.
pub fn read(table: &Field, resource_names: &[String], on_preempt: OnPreempt) -> Result<MasterSpec> {
    table.get("kind").choice(&[("batch", ())], &["mapreduce", "spark", "service", "elastic"])?;
    let am = table.get("am");
    let container = match am.content() {
        None | Some(Content::Table(_)) => Some(cluster::size(&am, resource_names, Resource::new(1024, 1))?),
        Some(Content::Text(text)) if text.eq_ignore_ascii_case("unmanaged") => None,
        Some(_) => return Err(am.error("expected \"unmanaged\", or a size such as { memory = \"2G\", vcores = 1 }")),
    };
    let checkpoint = table.get("checkpoint");
    checkpoint.allow(&["save", "restore"])?;
    Ok(MasterSpec {
        container,
        max_attempts: table.get("max_attempts").whole(1..=MOST_OF_A_COUNT)?.unwrap_or(2),
        recover: table.get("recover").flag()?.unwrap_or(true),
        keep_containers: table.get("keep_containers").flag()?.unwrap_or(false),
        on_preempt,
        checkpoint: CheckpointCost {
            save: checkpoint.get("save").time()?.unwrap_or(5 * SECOND),
            restore: checkpoint.get("restore").time()?.unwrap_or(3 * SECOND),
        },
    })
}
