//! Brings the scenario in an earlier release's manifest up to date.
//!
//! A manifest holds only the keys that were given, so each default that has changed since is written into it.

use serde_json::{Value, json};

pub fn migrate(scenario: &mut Value, yarnsim_version: &str) {
    if yarnsim_version == "0.1.0" && scenario.is_object() {
        from_first_release(scenario);
    }
}

fn from_first_release(scenario: &mut Value) {
    give_default(&mut scenario["timing"], "node_heartbeat_jitter", json!(0));
    let may_have_extra_resources = scenario["nodes"]
        .as_array()
        .is_some_and(|groups| groups.iter().any(|group| group.get("resources").or(group.get("path")).is_some()));
    let is_fair = scenario["scheduler"]["kind"].as_str().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("fair"));
    if may_have_extra_resources && !is_fair {
        give_default(&mut scenario["scheduler"], "calculator", json!("memory"));
    }
    for workload in scenario.get_mut("workloads").and_then(Value::as_array_mut).into_iter().flatten() {
        give_default(workload, "queues", json!("by-share"));
        let Some(workload) = workload.as_object_mut() else { continue };
        let mut ignored = match workload.shift_remove("ignore") {
            Some(Value::Array(words)) => words,
            Some(Value::Null) | None => Vec::new(),
            Some(word) => vec![word],
        };
        ignored.push(json!("label"));
        if !may_have_extra_resources {
            ignored.push(json!("resources"));
        }
        workload.insert("ignore".into(), ignored.into());
    }
}

/// Anything but a table is left for the scenario's reader to refuse.
fn give_default(table: &mut Value, key: &str, value: Value) {
    if (table.is_null() || table.is_object()) && table[key].is_null() {
        table[key] = value;
    }
}
