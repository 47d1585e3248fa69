//! The properties.

use crate::changes;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;
use yarnsim::policy::Policies;
use yarnsim::{Error, Simulation};

pub const IS_ACCEPTED: &str = "the scenario is accepted";
/// Between them, these seeds have a turn at every property.
pub const TURNS: RangeInclusive<u64> = 0..=6;
pub const SKIPPING_TURN: u64 = 0;

pub struct Breach {
    pub property: &'static str,
    pub detail: String,
}

fn require(holds: bool, property: &'static str, detail: impl FnOnce() -> String) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err(Breach { property, detail: detail() }) }
}

fn summary(scenario: &Value, mode: fn(Simulation) -> Simulation) -> Result<Value, Breach> {
    let run = || mode(Simulation::from_text(scenario.to_string())).run(&Policies::default());
    let summary = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
        Ok(Ok(outcome)) => outcome.summary().clone(),
        Ok(Err(Error::Input(detail))) => return Err(Breach { property: IS_ACCEPTED, detail }),
        Ok(Err(error)) => return Err(Breach { property: "the audit holds", detail: error.to_string() }),
        Err(_) => return Err(Breach { property: "nothing panics", detail: String::new() }),
    };
    let booked: f64 = summary["ledger"].as_object().unwrap().values().map(|part| part.as_f64().unwrap()).sum();
    let capacity = summary["capacity_gb_s"].as_f64().unwrap();
    require((booked - capacity).abs() <= 1e-9 * capacity, "the ledger balances", || format!("{booked} of {capacity}"))?;
    Ok(summary)
}

fn audited(scenario: &Value) -> Result<Value, Breach> {
    summary(scenario, Simulation::audit)
}

/// What the program prints, which has to succeed for `property` to hold.
fn yarnsim(folder: &Path, arguments: &[&str], property: &'static str) -> Result<Vec<u8>, Breach> {
    let ran = Command::new(env!("CARGO_BIN_EXE_yarnsim")).current_dir(folder).args(arguments).output().unwrap();
    require(ran.status.success(), property, || String::from_utf8_lossy(&ran.stderr).into())?;
    Ok(ran.stdout)
}

/// The first figure that differs.
fn difference(one: &Value, other: &Value) -> String {
    match one.as_object().and_then(|table| table.iter().find(|(key, value)| other[key] != **value)) {
        Some((key, value)) => format!("{key}: {}", difference(value, &other[key])),
        None => format!("{one} against {other}"),
    }
}

#[derive(Default)]
pub struct Trial {
    /// How often each property that is not checked in every scenario was checked.
    pub made: BTreeMap<&'static str, u64>,
}

impl Trial {
    /// The properties that need further runs take turns by the seed.
    pub fn check(&mut self, scenario: &Value, seed: u64) -> Result<(), Breach> {
        let own = audited(scenario)?;
        *self.made.entry("the audit holds").or_default() += 1;
        match (seed % 10, seed % 40) {
            (SKIPPING_TURN, _) => {
                self.compare("skipping changes nothing", &own, &summary(scenario, Simulation::every_heartbeat)?)
            }
            (1, _) => self.check_reasons(scenario),
            (_, 2) => self.check_to_the_end(scenario.clone()),
            (_, 3) => self.check_renamed(scenario, &own),
            (_, 4) => self.check_doubled(scenario.clone()),
            (_, 5) => self.check_idle_queue(scenario, &own),
            (_, 6) => self.check_converted(scenario.clone(), &own),
            _ => Ok(()),
        }
    }

    fn compare(&mut self, property: &'static str, one: &Value, other: &Value) -> Result<(), Breach> {
        *self.made.entry(property).or_default() += 1;
        require(one == other, property, || difference(one, other))
    }

    fn check_reasons(&mut self, scenario: &Value) -> Result<(), Breach> {
        let (folder, property) = (tempfile::tempdir().unwrap(), "each reason is what the scheduler does next");
        std::fs::write(folder.path().join("s.json"), scenario.to_string()).unwrap();
        yarnsim(folder.path(), &["run", "s.json", "--out", "out", "--summary-only"], property)?;
        let answer = yarnsim(folder.path(), &["why", "out", "--audit", "--json"], property)?;
        self.compare(property, &serde_json::from_slice::<Value>(&answer).unwrap()["repeats_the_run"], &json!(true))
    }

    fn check_renamed(&mut self, scenario: &Value, own: &Value) -> Result<(), Breach> {
        // Hadoop breaks ties between queues by their names, and a queue may be named after a user.
        let names_a_queue = own["queues"].as_object().unwrap().keys().any(|path| path.contains(".u"));
        let renamed = changes::rename_users(scenario);
        if names_a_queue || renamed == *scenario {
            return Ok(());
        }
        self.compare("renaming users changes no total", &changes::rename_users(own), &audited(&renamed)?)
    }

    fn check_doubled(&mut self, mut scenario: Value) -> Result<(), Breach> {
        if !changes::avoid_rounding(&mut scenario) {
            return Ok(());
        }
        let mut doubled = scenario.clone();
        changes::double_memory(&mut doubled);
        let times = |scenario| {
            let Value::Object(figures) = audited(scenario)? else { panic!("a summary is a table") };
            let is_time = |key: &str| key.ends_with("_s") && !key.ends_with("_gb_s") || key.starts_with("containers_");
            Ok(figures.into_iter().filter(|(key, _)| is_time(key)).collect())
        };
        self.compare("doubling every size changes no time", &times(&scenario)?, &times(&doubled)?)
    }

    fn check_idle_queue(&mut self, scenario: &Value, own: &Value) -> Result<(), Breach> {
        // Under `drf` a weight of 0 gives ratios that are not numbers, which upset Hadoop's order of the other queues.
        // An application that names no queue goes to the default or the only one, which another queue would change.
        let leaves_it_open = scenario["apps"].as_array().into_iter().flatten().any(|app| app["queue"].is_null());
        if scenario.to_string().contains("\"drf\"") || leaves_it_open {
            return Ok(());
        }
        let mut other = audited(&changes::add_idle_queue(scenario))?;
        for table in other.as_object_mut().unwrap().values_mut().filter_map(Value::as_object_mut) {
            table.shift_remove(changes::IDLE_QUEUE);
        }
        self.compare("an idle queue with no capacity changes nothing", own, &other)
    }

    fn check_converted(&mut self, mut scenario: Value, own: &Value) -> Result<(), Breach> {
        let (folder, property) = (tempfile::tempdir().unwrap(), "a converted trace gives the same run");
        let (name, text) = changes::trace(scenario["seed"].as_u64().unwrap_or(0));
        std::fs::write(folder.path().join(name), text).unwrap();
        yarnsim(folder.path(), &["trace", "convert", name, "--out", "converted.csv"], property)?;
        let leaf = own["queues"].as_object().unwrap().iter().find(|(_, queue)| queue["leaf"] == true);
        let queue = scenario["apps"][0]["queue"].as_str().or(leaf.map(|leaf| leaf.0.as_str())).unwrap().to_string();
        let mut run = |name| {
            scenario["workloads"] =
                json!([{"path": folder.path().join(name), "ignore": "queue", "queues": {&queue: 1}}]);
            audited(&scenario)
        };
        self.compare(property, &run(name)?, &run("converted.csv")?)
    }

    fn check_to_the_end(&mut self, mut scenario: Value) -> Result<(), Breach> {
        if !changes::leave_only_work_that_ends(&mut scenario) {
            return Ok(());
        }
        let with = audited(&scenario)?;
        scenario["preemption"] = json!({"policy": "none"});
        let without = audited(&scenario)?;
        for summary in [&with, &without] {
            let has_ended = ["finished", "deadlock", "livelock"].iter().any(|&verdict| summary["verdict"] == verdict);
            require(has_ended, "the run ends with a verdict", || summary["verdict"].to_string())?;
        }
        self.compare("no preemption means no wasted work", &without["wasted_work_gb_s"], &json!(0.0))?;
        let all_finish = [&with, &without].iter().all(|summary| summary["apps_finished"] == summary["apps_submitted"]);
        if all_finish && with["containers_warned"] != 0 {
            self.compare("work is conserved", &with["ledger"]["useful"], &without["ledger"]["useful"])?;
        }
        Ok(())
    }
}
