//! Smaller versions of a scenario's document. A place in it is a JSON pointer.

use crate::model::time::{HOUR, MINUTE, Millis, SECOND, spell};
use crate::model::units::parse_time;
use itertools::Itertools;
use serde_json::{Map, Value};
use std::ops::Range;

/// Changing one of these would change what a symptom means, such as how long a livelock has to last.
const FIXED: [&str; 5] = ["/version", "/seed", "/expect", "/stall_after", "/warmup"];
const COUNTS: [&str; 6] = ["count", "tasks", "racks", "executors", "max_executors", "max"];
const TIMES: [&str; 8] = ["submit", "at", "duration", "until", "every", "deadline", "lifetime", "think_time"];
const ROUND_TIMES: [Millis; 5] = [HOUR, 10 * MINUTE, MINUTE, 10 * SECOND, SECOND];

/// Removes what does not bear on a run, and the nulls that TOML cannot write.
pub fn tidy(document: &mut Value) {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(table) => {
                table.retain(|_, value| !value.is_null());
                table.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    (document["variants"], document["tolerance"], document["output"]) = (Value::Null, Value::Null, Value::Null);
    drop_nulls(document);
}

fn child(at: &str, key: &str) -> String {
    format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn open_keys<'a>(table: &'a Map<String, Value>, at: &'a str) -> impl Iterator<Item = &'a String> {
    table.keys().filter(move |key| !FIXED.contains(&&*child(at, key)))
}

/// The places inside `at` that can be edited. A list of task times is edited only as a whole.
pub fn children(document: &Value, at: &str) -> Vec<String> {
    match document.pointer(at) {
        Some(Value::Object(table)) => open_keys(table, at).map(|key| child(at, key)).collect(),
        Some(Value::Array(items)) if !at.ends_with("/duration") => {
            (0..items.len()).map(|i| format!("{at}/{i}")).collect()
        }
        _ => Vec::new(),
    }
}

/// How many members [`without`] can choose from.
pub fn droppable(document: &Value, at: &str) -> usize {
    match document.pointer(at) {
        Some(Value::Array(items)) => items.len(),
        _ => children(document, at).len(),
    }
}

pub fn without(document: &Value, at: &str, members: Range<usize>) -> Value {
    let mut smaller = document.clone();
    match smaller.pointer_mut(at) {
        Some(Value::Array(items)) => drop(items.drain(members.start..members.end.min(items.len()))),
        Some(Value::Object(table)) => {
            let keys = open_keys(table, at).skip(members.start).take(members.len()).cloned().collect_vec();
            for key in keys {
                let dropped = table.shift_remove(&key);
                if let Some(queue) = dropped.filter(|_| at == "/queues") {
                    close_gap(table, &key, &queue, &document["apps"]);
                }
            }
        }
        _ => {}
    }
    follow_edit(&mut smaller, at);
    smaller
}

pub fn with(document: &Value, at: &str, value: Value) -> Value {
    let mut changed = document.clone();
    if let Some(place) = changed.pointer_mut(at) {
        *place = value;
    }
    follow_edit(&mut changed, at);
    changed
}

/// Brings in step what depends on the place that was edited.
fn follow_edit(document: &mut Value, at: &str) {
    let (parent, key) = at.rsplit_once('/').unwrap_or_default();
    let Some(table) = document.pointer_mut(parent).filter(|table| table.is_object()) else { return };
    match (key, table.get(key)) {
        ("duration", Some(Value::Array(times))) => table["tasks"] = times.len().into(),
        ("tasks", Some(tasks)) => {
            let tasks = tasks.as_u64().unwrap_or(u64::MAX) as usize;
            table.get_mut("duration").and_then(Value::as_array_mut).into_iter().for_each(|times| times.truncate(tasks));
        }
        ("stages" | "apps", Some(Value::Array(members))) => {
            let names = members.iter().filter_map(|member| member["name"].as_str().map(String::from)).collect_vec();
            // A copy of a series is named after the series.
            let is_left =
                |name: &Value| names.iter().any(|left| name.as_str().is_some_and(|name| name.starts_with(left)));
            let lists =
                table[key].as_array_mut().into_iter().flatten().filter_map(|it| it.get_mut("after")?.as_array_mut());
            lists.for_each(|after| after.retain(is_left));
        }
        _ => {}
    }
}

fn percent(queue: &Value) -> Option<f64> {
    queue["capacity"].as_f64().or_else(|| queue["capacity"].as_str()?.trim_end_matches('%').trim().parse().ok())
}

/// Removes a dropped queue's children, and gives its percent to a sibling, so that the rest still add up. A sibling
/// without applications comes first, since that leaves the others' guarantees as they were.
fn close_gap(queues: &mut Map<String, Value>, path: &str, dropped: &Value, apps: &Value) {
    queues.retain(|other, _| !other.starts_with(&format!("{path}.")) || path == "root");
    let parent = |path: &str| path.rsplit_once('.').map(|(parent, _)| parent.to_string());
    let asked = apps.as_array().into_iter().flatten().filter_map(|app| app["queue"].as_str()).unique().collect_vec();
    let is_busy =
        |path: &str| asked.iter().any(|asked| asked.starts_with(path) || path.ends_with(&format!(".{asked}")));
    let siblings = queues.iter_mut().filter(|(other, queue)| parent(other) == parent(path) && percent(queue).is_some());
    if let Some((_, heir)) = siblings.max_by_key(|(other, _)| !is_busy(other))
        && let Some((own, inherited)) = percent(heir).zip(percent(dropped))
    {
        let sum = ((own + inherited) * 1e6).round() / 1e6;
        heir["capacity"] = if sum.fract() == 0.0 { (sum as u64).into() } else { sum.into() };
    }
}

fn time_of(value: &Value) -> Option<Millis> {
    parse_time(&value.as_str().map_or_else(|| value.to_string(), String::from)).ok()
}

/// Values to try in place of the one at `at`, the simplest first. Each is simpler than that one, so trying them ends.
pub fn simpler_values(document: &Value, at: &str) -> Vec<Value> {
    let (key, Some(value)) = (at.rsplit('/').next().unwrap_or_default(), document.pointer(at)) else {
        return Vec::new();
    };
    match value {
        Value::Array(times) if key == "duration" => {
            let sorted = times.iter().filter_map(time_of).sorted().collect_vec();
            let typical = [sorted.get(sorted.len() / 2), sorted.last(), sorted.first()];
            typical.into_iter().flatten().unique().map(|&time| spell(time).into()).collect()
        }
        _ if COUNTS.contains(&key) => {
            let count = value.as_u64().unwrap_or(0);
            let fewer = [1, count / 8, count / 2, count - count / 8, count.saturating_sub(1)].into_iter();
            fewer.filter(|fewer| (1..count).contains(fewer)).unique().map(Value::from).collect()
        }
        _ if TIMES.contains(&key) => {
            let Some(time) = time_of(value) else { return Vec::new() };
            let units = ROUND_TIMES.into_iter().take_while(|unit| time % unit != 0);
            let rounded = units.map(|unit| (time + unit / 2) / unit * unit).filter(|&rounded| rounded > 0);
            rounded.unique().map(|time| spell(time).into()).collect()
        }
        _ => Vec::new(),
    }
}

/// The document with the idle time before its first application or event cut out.
pub fn earlier(document: &Value) -> Option<Value> {
    let times = |list: &'static str, key: &'static str| {
        children(document, list).into_iter().map(move |member| format!("{member}/{key}"))
    };
    let places = times("/apps", "submit").chain(times("/events", "at")).collect_vec();
    let time_at = |place: &str| document.pointer(place).and_then(time_of);
    let first = places.iter().map(|place| time_at(place).unwrap_or(0)).min().filter(|&first| first > 0)?;
    let mut shifted = document.clone();
    for place in places.iter().map(String::as_str).chain(["/until"]) {
        if let Some((value, time)) = shifted.pointer_mut(place).zip(time_at(place)) {
            *value = spell(time.saturating_sub(first)).into();
        }
    }
    Some(shifted)
}
