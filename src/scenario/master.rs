//! The keys that describe an ApplicationMaster, which applications and workloads share.

use super::defaults::{USUAL_ATTEMPTS, USUAL_CONTAINER};
use super::document::Content;
use super::field::{Field, MOST_OF_A_COUNT};
use super::{cluster, constraints, kinds, labels};
use crate::model::error::Result;
use crate::model::job::{AnswerCosts, Honours, MasterSpec, OnPreempt};
use crate::model::kind::Kind;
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
    let site = setup.defaults.of_mapreduce(&kind);
    let (am, usual_am) = (table.get("am"), site.and_then(|site| site.am).unwrap_or(USUAL_CONTAINER));
    let container = match am.content() {
        _ if am.is_word("unmanaged") => None,
        None | Some(Content::Table(_)) => Some(cluster::request_table(&am, setup, usual_am)?),
        Some(_) => return Err(am.error("expected \"unmanaged\", or a size such as { memory = \"2G\", vcores = 1 }")),
    };
    let is_spark = matches!(kind, Kind::Spark(_));
    let recover = table.get("recover").flag()?.or(site.and_then(|site| site.recover)).unwrap_or(!is_spark);
    if recover && is_spark {
        return Err(table.get("recover").error("a Spark driver has nothing to recover from; remove the key"));
    }
    let keep_containers = table.get("keep_containers").flag()?.unwrap_or(recover && kind.is_long_running());
    if keep_containers && !recover {
        return Err(table.get("keep_containers").error("an AM that does not `recover` cannot take containers over"));
    }
    let parts = [("both", Honours::Both), ("containers", Honours::Containers), ("requests", Honours::Requests)];
    let own_partition = labels::of_am(&table.get("am_label"), setup)?;
    let max_attempts = max_attempts(&table.get("max_attempts"), &kind, setup)?;
    Ok(MasterSpec {
        kind,
        container,
        partition: own_partition.or(site.and_then(|site| site.am_partition)).or(setup.defaults.am_partition),
        max_attempts,
        recover,
        keep_containers,
        on_preempt,
        honours: table.get("honours").choice(&parts)?.unwrap_or(Honours::Both),
        costs: costs(table)?,
        tags: constraints::of_app(table)?,
        gang_timeout: table.get("gang_timeout").unless_minus_one(Field::some_time)?.unwrap_or(Some(5 * MINUTE)),
    })
}

/// Hadoop: the constructor of `RMAppImpl`. A MapReduce job always brings a number of its own.
fn max_attempts(field: &Field, kind: &Kind, setup: &Setup) -> Result<u32> {
    let usual = setup.defaults.of_mapreduce(kind).map_or(setup.defaults.am_max_attempts, |site| site.max_attempts);
    let asked = field.whole(1..=MOST_OF_A_COUNT)?.or(usual).unwrap_or(USUAL_ATTEMPTS);
    let limit = setup.defaults.am_global_max_attempts.unwrap_or(u32::MAX);
    if field.is_given() && asked > limit {
        field.warn(format!("the cluster allows only {limit}; raise scheduler.am_global_max_attempts"));
    }
    Ok(asked.min(limit))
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
