//! `yarnsim trace info`, for a list of nodes.

use super::rows;
use crate::cli::{print, print_json};
use crate::model::error::Result;
use crate::trace::formats::node_lists::NodeList;
use serde_json::json;
use std::path::Path;

pub fn execute(path: &Path, skips_bad_rows: bool, as_json: bool) -> Result<()> {
    let (list, report) = NodeList::read(path, None, skips_bad_rows)?;
    let ([memory_mb, vcores, gpus], labels) = (list.totals(), Vec::from_iter(list.labels.keys().cloned()));
    if as_json {
        let facts = json!({
            "format": list.kind.name(),
            "nodes": list.nodes.len(),
            "unsized_nodes": list.unsized_nodes(),
            "racks": list.racks.len(),
            "labels": labels,
            "memory_mb": memory_mb,
            "vcores": vcores,
            "gpus": gpus,
        });
        return print_json(&rows::add_to_json(facts, &report));
    }
    let facts = [
        ("nodes", format!("{}, of which {} state no size", list.nodes.len(), list.unsized_nodes())),
        ("racks", if list.racks.is_empty() { "not recorded".into() } else { list.racks.len().to_string() }),
        ("labels", if labels.is_empty() { "none".into() } else { labels.join(", ") }),
        ("stated size", format!("{memory_mb} MB, {vcores} vcores, {gpus} GPUs in all")),
    ];
    print(&rows::describe(list.kind.name(), &report, &facts, Vec::new()))
}
