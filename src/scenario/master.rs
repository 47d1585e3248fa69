//! The keys that describe an ApplicationMaster, which applications and workloads share.

use super::document::Content;
use super::field::{Field, MOST_OF_A_COUNT};
use super::{cluster, constraints, kinds, labels};
use crate::model::error::Result;
use crate::model::job::{AnswerCosts, Honours, MasterSpec, OnPreempt};
use crate::model::kind::Kind;
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use crate::model::time::{MINUTE, SECOND};
use crate::model::units::MEGABYTE;

pub const KEYS: [&str; 18] = [
    "am",
    "am_label",
    "kind",
    "mapreduce",
    "spark",
    "elastic",
    "on_preempt",
    "honours",
    "checkpoint",
    "promote",
    "migrate",
    "gang_timeout",
    "max_attempts",
    "recover",
    "keep_containers",
    "tags",
    "constraints",
    "application_tags",
];

pub fn answer(field: &Field) -> Result<OnPreempt> {
    Ok(field.choice(&OnPreempt::BY_NAME)?.unwrap_or(OnPreempt::Ignore))
}

/// The caller reads `on_preempt`, which for a workload may be a mix.
pub fn read(table: &Field, setup: &Setup, default_kind: &str, on_preempt: OnPreempt) -> Result<MasterSpec> {
    let kind = kinds::read(table, setup, default_kind)?;
    let am = table.get("am");
    let container = match am.content() {
        _ if am.is_word("unmanaged") => None,
        None | Some(Content::Table(_)) => Some(cluster::request_table(&am, setup, Resource::new(1024, 1))?),
        Some(_) => return Err(am.error("expected \"unmanaged\", or a size such as { memory = \"2G\", vcores = 1 }")),
    };
    let is_spark = matches!(kind, Kind::Spark(_));
    let recover = table.get("recover").flag()?.unwrap_or(!is_spark);
    if recover && is_spark {
        return Err(table.get("recover").error("a Spark driver has nothing to recover from; remove the key"));
    }
    let keep_containers = table.get("keep_containers").flag()?.unwrap_or(recover && kind.is_long_running());
    if keep_containers && !recover {
        return Err(table.get("keep_containers").error("an AM that does not `recover` cannot take containers over"));
    }
    let parts = [("both", Honours::Both), ("containers", Honours::Containers), ("requests", Honours::Requests)];
    Ok(MasterSpec {
        kind,
        container,
        partition: labels::requested(&table.get("am_label"), setup)?,
        max_attempts: table.get("max_attempts").whole(1..=MOST_OF_A_COUNT)?.unwrap_or(2),
        recover,
        keep_containers,
        on_preempt,
        honours: table.get("honours").choice(&parts)?.unwrap_or(Honours::Both),
        costs: costs(table)?,
        tags: constraints::of_app(table)?,
        gang_timeout: table.get("gang_timeout").unless_minus_one(Field::some_time)?.unwrap_or(Some(5 * MINUTE)),
    })
}

fn costs(table: &Field) -> Result<AnswerCosts> {
    let [checkpoint, promote, migrate] = ["checkpoint", "promote", "migrate"].map(|key| table.get(key));
    checkpoint.allow(&["save", "restore", "bandwidth"])?;
    promote.allow(&["commit"])?;
    migrate.allow(&["hand_over"])?;
    Ok(AnswerCosts {
        save: checkpoint.get("save").time()?.unwrap_or(5 * SECOND),
        restore: checkpoint.get("restore").time()?.unwrap_or(3 * SECOND),
        bytes_per_second: checkpoint.get("bandwidth").some_bytes()?.unwrap_or(200 * MEGABYTE as u64),
        commit: promote.get("commit").time()?.unwrap_or(2 * SECOND),
        hand_over: migrate.get("hand_over").time()?.unwrap_or(2 * SECOND),
    })
}
