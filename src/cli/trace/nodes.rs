//! `yarnsim trace info`, for a list of nodes.

use crate::escape::{is_unfit, json_without};
use crate::model::error::Result;
use crate::trace::formats::node_lists::NodeList;
use indexmap::IndexMap;
use serde_json::json;
use std::path::Path;

pub fn describe(path: &Path, skips_bad_rows: bool, as_json: bool) -> Result<String> {
    let (list, report) = NodeList::read(path, None, skips_bad_rows)?;
    let ([memory_mb, vcores, gpus], labels) = (list.totals(), Vec::from_iter(list.labels.keys().cloned()));
    if as_json {
        let skipped: IndexMap<_, _> = report.skipped.iter().map(|(reason, tally)| (reason, tally.rows)).collect();
        let facts = json!({
            "format": list.kind.name(),
            "nodes": list.nodes.len(),
            "unsized_nodes": list.unsized_nodes(),
            "racks": list.racks.len(),
            "labels": labels,
            "memory_mb": memory_mb,
            "vcores": vcores,
            "gpus": gpus,
            "rows_read": report.rows_read,
            "rows_kept": report.rows_kept(),
            "skipped": skipped,
            "assumptions": report.assumptions,
            "remarks": report.remarks,
        });
        return Ok(json_without(&format!("{facts:#}"), is_unfit));
    }
    let facts = [
        ("format", list.kind.name().into()),
        ("rows", format!("{} read, {} kept", report.rows_read, report.rows_kept())),
        ("nodes", format!("{}, of which {} state no size", list.nodes.len(), list.unsized_nodes())),
        ("racks", if list.racks.is_empty() { "not recorded".into() } else { list.racks.len().to_string() }),
        ("labels", if labels.is_empty() { "none".into() } else { labels.join(", ") }),
        ("stated size", format!("{memory_mb} MB, {vcores} vcores, {gpus} GPUs in all")),
    ];
    let mut lines: Vec<String> = facts.iter().map(|(name, value)| format!("{name:<18}{value}")).collect();
    let findings = report.sentences();
    lines.extend((!findings.is_empty()).then(String::new).into_iter().chain(findings));
    Ok(lines.join("\n"))
}
