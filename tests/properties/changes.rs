//! Changes to a scenario whose effect is known without running it.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

pub const IDLE_QUEUE: &str = "root.idle";

fn items<'a>(scenario: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    scenario.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

fn retain(scenario: &mut Value, key: &str, is_kept: impl FnMut(&Value) -> bool) {
    if let Some(Value::Array(list)) = scenario.get_mut(key) {
        list.retain(is_kept);
    }
}

/// Removes keys at any depth.
fn remove(value: &mut Value, keys: &[&str]) {
    match value {
        Value::Object(table) => {
            table.retain(|key, _| !keys.contains(&key.as_str()));
            table.values_mut().for_each(|value| remove(value, keys));
        }
        Value::Array(list) => list.iter_mut().for_each(|value| remove(value, keys)),
        _ => {}
    }
}

/// The new names sort the other way round.
pub fn rename_users(value: &Value) -> Value {
    serde_json::from_str(&value.to_string().replace("u0", "zoe").replace("u1", "max").replace("u2", "abe")).unwrap()
}

/// Says whether that could be done, and any application is left.
pub fn leave_only_work_that_ends(scenario: &mut Value) -> bool {
    // Scaling down, spot notices and an operator's orders preempt under any policy.
    if items(scenario, "nodes").any(|group| group.get("autoscale").or(group.get("spot")).is_some()) {
        return false;
    }
    retain(scenario, "events", |event| event.get("drain").or(event.get("shrink")).is_none());
    remove(scenario, &["warmup"]);
    // A service's work is the time that it is up, which preemption shortens.
    retain(scenario, "apps", |app| app["kind"] != "service" && app["kind"] != "elastic");
    scenario["until"] = json!("30d");
    items(scenario, "apps").next().is_some()
}

pub fn add_idle_queue(scenario: &Value) -> Value {
    let mut scenario = scenario.clone();
    let sibling = scenario["queues"]["root.q0"].clone();
    scenario["queues"][IDLE_QUEUE] = match &sibling["capacity"] {
        _ if scenario["scheduler"]["kind"] == "fair" => json!({"weight": 0}),
        Value::String(_) => json!({"capacity": "0w"}),
        Value::Object(_) => json!({"capacity": {"memory": "0M", "vcores": 0}}),
        _ => json!({"capacity": 0}),
    };
    // Hadoop moves reservations for a queue's priority only where some priorities differ.
    if !sibling["priority"].is_null() {
        scenario["queues"][IDLE_QUEUE]["priority"] = sibling["priority"].clone();
    }
    scenario
}

/// Hadoop rounds guarantees, fair shares and the monitor's targets down to whole MB, so that twice the sizes can break
/// a tie the other way, or cost one more kill. A weight by size is a logarithm. Says whether all that could be avoided.
pub fn avoid_rounding(scenario: &mut Value) -> bool {
    scenario["preemption"] = json!({"policy": "none"});
    remove(scenario, &["size_based_weight", "enable_size_based_weight"]);
    if scenario["scheduler"]["kind"] == "fair" {
        // Under `drf` the rounded share in MB is compared with vcores, to decide whether an application may reserve.
        if scenario.to_string().contains("\"drf\"") {
            scenario["scheduler"]["reservation_threshold_increment_multiple"] = json!(1e6);
        }
        return true;
    }
    retain(scenario, "events", |event| event.get("set").is_none());
    remove(scenario, &["maximum_capacity"]);
    items(scenario, "nodes")
        .filter(|group| group["memory"] == "10000M")
        .for_each(|group| group["memory"] = json!("10G"));
    let Some(queues) = scenario.get_mut("queues").and_then(Value::as_object_mut) else { return true };
    let paths: Vec<String> = queues.keys().filter(|path| *path != "root").cloned().collect();
    let parent = |path: &str| path.rsplit_once('.').map(|(parent, _)| parent.to_string());
    for path in &paths {
        let siblings: Vec<&String> = paths.iter().filter(|other| parent(other) == parent(path)).collect();
        queues[path]["capacity"] = json!(if siblings[0] == path { 125 - 25 * siblings.len() } else { 25 });
    }
    !queues.values().any(|queue| queue.get("labels").or(queue.get("auto_create")).is_some())
}

/// Sizes that are left to their defaults are written out first.
pub fn double_memory(scenario: &mut Value) {
    let or_default = |size: &mut Value, memory: &str| {
        if *size != "unmanaged" && size["memory"].is_null() {
            size["memory"] = json!(memory);
        }
    };
    let scheduler = &mut scenario["scheduler"];
    or_default(&mut scheduler["minimum_allocation"], "1G");
    or_default(&mut scheduler["maximum_allocation"], "8G");
    if scheduler["kind"] == "fair" {
        or_default(&mut scheduler["increment"], "1G");
    }
    items(scenario, "nodes").for_each(|group| or_default(group, "8G"));
    for app in items(scenario, "apps") {
        let (kind, am) = (app["kind"].clone(), if app["kind"] == "mapreduce" { "1536M" } else { "1G" });
        or_default(&mut app["am"], am);
        if kind == "spark" {
            or_default(&mut app["spark"]["executor"], "4G");
        } else if kind == "elastic" {
            or_default(&mut app["elastic"]["unit"], "1G");
        }
        items(app, "stages").filter(|_| kind != "spark").for_each(|stage| or_default(stage, "1G"));
    }
    double_below(scenario);
}

fn double_below(value: &mut Value) {
    match value {
        Value::Object(table) => {
            for (key, value) in table {
                match (key.as_str(), &*value) {
                    ("memory" | "to", Value::Number(megabytes)) => *value = json!(2 * megabytes.as_u64().unwrap()),
                    ("memory" | "to", Value::String(size)) if !size.ends_with('%') => {
                        let (number, unit) = size.split_at(size.len() - 1);
                        *value = json!(format!("{}{unit}", 2 * number.parse::<u64>().unwrap()));
                    }
                    _ => double_below(value),
                }
            }
        }
        Value::Array(list) => list.iter_mut().for_each(double_below),
        _ => {}
    }
}

/// The name and text of a few jobs in SWIM's format or in the Standard Workload Format.
pub fn trace(seed: u64) -> (&'static str, String) {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let (is_swim, mut submit, mut text) = (random.random_bool(0.5), 0, String::new());
    for job in 1..=random.random_range(1..=5) {
        let gap = random.random_range(0..60);
        submit += gap;
        text += &if is_swim {
            let [input, shuffle, output] = [(); 3].map(|()| (1_u64 << random.random_range(0..30)) - 1);
            format!("job{job}\t{submit}\t{gap}\t{input}\t{shuffle}\t{output}\n")
        } else {
            let [seconds, cores, user] = [200, 6, 3].map(|most| random.random_range(1..=most));
            format!("{job} {submit} 0 {seconds} {cores} -1 -1 {cores} 600 -1 1 {user} 1 -1 1 -1 -1 -1\n")
        };
    }
    (if is_swim { "jobs.tsv" } else { "jobs.swf" }, text)
}
