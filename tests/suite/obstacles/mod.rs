//! What `yarnsim why` names as the obstacle at one moment, in clusters that are small enough to work out by hand.

mod blocks;
mod fair;
mod limits;
mod nodes;

use crate::harness::Sandbox;
use serde_json::Value;

const FAIR: &str = "scheduler.kind=fair";
const GLOBAL: &str = "scheduler.placement=global";
const NODE_CENTRIC: &str = "scheduler.placement=node-centric";
const NO_RESERVATIONS: &str = "scheduler.reservation_threshold_increment_multiple=100";

/// The second half of a run, by when its cluster has filled.
const LATE: [f64; 2] = [30.0, 60.0];

/// An unmanaged application whose tasks outlast the run. `keys` and each stage are the insides of TOML tables.
fn app(name: &str, submit_s: u64, keys: &str, stages: &[&str]) -> String {
    let stages: String = stages.iter().map(|stage| format!("{{ duration = '1h', after = [], {stage} }},")).collect();
    format!("[[apps]]\nname = '{name}'\nam = 'unmanaged'\nsubmit = {submit_s}\n{keys}\nstages = [{stages}]\n")
}

/// Holds this many GB on one node.
fn holder(node: u32, memory_gb: u32) -> String {
    let stage = format!("memory = '{memory_gb}G', nodes = ['node-{node}'], relax_locality = false");
    app(&format!("holder-{node}"), 0, "", &[&stage])
}

/// A run of a minute.
struct Case(Sandbox);

impl Case {
    #[track_caller]
    fn new(cluster: &str, apps: &[String], sets: &[&str]) -> Case {
        let scenario = format!("until = '1m'\nscheduler.maximum_am_resource_percent = 1\n{cluster}\n{}", apps.concat());
        let sets = sets.iter().flat_map(|set| ["--set", set]);
        let options: Vec<&str> = sets.chain(["--summary-only"]).collect();
        Case(Sandbox::with("test.toml", scenario).run("test.toml", &options).sandbox)
    }

    #[track_caller]
    fn why(&self, subject: &str, name: &str) -> Value {
        let answer = self.0.yarnsim(&["why", "out", "--json", "--audit", subject, name]).json();
        assert_eq!(answer["repeats_the_run"], true);
        answer
    }

    #[track_caller]
    fn waits(&self, app: &str) -> Waits {
        Waits(self.why("--app", app)["intervals"].as_array().unwrap().clone())
    }
}

/// An application's intervals.
struct Waits(Vec<Value>);

impl Waits {
    /// Checks that one interval with this rule covers the seconds from `from` to `to`.
    #[track_caller]
    fn assert(&self, [from, to]: [f64; 2], rule: &str, phrases: &[&str]) {
        let covers = |it: &&Value| it["from_s"].as_f64() <= Some(from) && Some(to) <= it["to_s"].as_f64();
        let detail = self.0.iter().find(covers).filter(|it| it["rule"] == rule).and_then(|it| it["detail"].as_str());
        let is_borne_out = detail.is_some_and(|detail| phrases.iter().all(|phrase| detail.contains(phrase)));
        assert!(is_borne_out, "no {rule} with {phrases:?} from {from} s to {to} s in:\n{}", self.lines());
    }

    /// The details of the intervals with this rule.
    fn details(&self, rule: &str) -> String {
        self.0.iter().filter(|it| it["rule"] == rule).map(|it| it["detail"].to_string()).collect()
    }

    #[track_caller]
    fn assert_some(&self, rule: &str, phrase: &str) {
        assert!(self.details(rule).contains(phrase), "no {rule} with {phrase:?} in:\n{}", self.lines());
    }

    #[track_caller]
    fn assert_never(&self, rule: &str) {
        assert!(self.details(rule).is_empty(), "{rule} in:\n{}", self.lines());
    }

    fn lines(&self) -> String {
        self.0.iter().map(|it| format!("{} {} {} {}\n", it["from_s"], it["to_s"], it["rule"], it["detail"])).collect()
    }
}
