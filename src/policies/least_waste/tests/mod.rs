//! The rules of `docs/guide/preemption.md`, each on a round that is small enough to work out by hand.

mod accounts;
mod debt;
mod needs;
mod oracle;
mod planner;
mod prices;
mod selection;
mod shadow;
mod steps;

use super::candidates::{Candidate, Candidates};
use super::response::FromHistory;
use super::settings::Settings;
use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::policy::{Params, QueueView, Round, Victim, VictimPolicy};
use crate::rm::snapshot::decide;
use serde_json::{Value, json};

const GB: i64 = 1024;
/// The time of a scene, unless it is moved.
const START_S: u64 = 1000;

/// A task of 1 GB on node `n`.
fn task(age_s: u64) -> Value {
    task_on("n", GB, age_s)
}

fn task_on(node: &str, size: i64, age_s: u64) -> Value {
    json!({"size": size, "node": node, "since_ms": (START_S - age_s) * 1000})
}

fn app(id: u32, tasks: Vec<Value>) -> Value {
    json!({"id": id, "user": "ann", "containers": tasks})
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn params(params: Value) -> Params {
    serde_json::from_value(params).unwrap()
}

fn settings(changes: Value) -> Settings {
    Settings::read("least-waste", &params(changes)).unwrap()
}

/// A snapshot in which queue `a` holds all 16 GB, the grace period is 15 s, and no damper is at work.
#[derive(Clone)]
struct Scene(Value);

impl Scene {
    /// Queue `b` waits for `owed_gb` containers of 1 GB. Unless that is 8, rounding leaves the debt a few MB short.
    fn new(apps: Vec<Value>, owed_gb: i64) -> Scene {
        let (total, owed) = (16 * GB, owed_gb * GB);
        let claimant = with(app(9, Vec::new()), "requests", json!([{"count": owed_gb, "size": GB}]));
        Scene(json!({
            "time_ms": START_S * 1000,
            "settings": {
                "total_preemption_per_round": 1, "natural_termination_factor": 1, "max_ignored_over_capacity": 0,
            },
            "cluster_total": total,
            "queues": [
                {"path": "root", "guaranteed": total, "used": total},
                {"path": "root.a", "guaranteed": total - owed, "used": total, "apps": apps},
                {"path": "root.b", "guaranteed": owed, "used": 0, "pending": owed, "apps": [claimant]},
            ],
        }))
    }

    fn of_tasks(tasks: Vec<Value>) -> Scene {
        Scene::new(vec![app(1, tasks)], 8)
    }

    fn set(mut self, pointer: &str, value: Value) -> Scene {
        *self.0.pointer_mut(pointer).unwrap() = value;
        self
    }

    fn after(&self, seconds: u64) -> Scene {
        self.clone().set("/time_ms", json!((START_S + seconds) * 1000))
    }

    /// A round of the FairScheduler, in which a choice is final. The target is the size of the first container.
    fn fair(self) -> Scene {
        Scene(with(self.0, "fair_round", json!({"starved": 9, "own_choice": [0]})))
    }

    fn look<T>(&self, look: impl FnOnce(&Round) -> T) -> T {
        let mut onlooker = Onlooker { look: Some(look), seen: None };
        decide(&serde_json::from_value(self.0.clone()).unwrap(), "onlooker", &mut onlooker).unwrap();
        onlooker.seen.expect("some queue has a target")
    }
}

struct Onlooker<F, T> {
    look: Option<F>,
    seen: Option<T>,
}

impl<F: FnOnce(&Round) -> T, T> VictimPolicy for Onlooker<F, T> {
    fn choose(&mut self, round: &Round) -> Result<Vec<Victim>> {
        self.seen = self.look.take().map(|look| look(round));
        Ok(Vec::new())
    }
}

/// What queue `a` could give, under the default settings.
fn candidates(round: &Round) -> Candidates {
    let mut found = None;
    round.claim_each_queue(|claim| found = Some(Candidates::of(round, claim, &settings(json!({})), &FromHistory)));
    found.unwrap()
}

/// A container's number is its place in the scene.
fn number(task: &Candidate) -> u64 {
    task.holding.id.container().unwrap().0
}

fn numbers(victims: &[Victim]) -> Vec<u64> {
    victims.iter().filter_map(|victim| Some(victim.holding.container()?.0)).collect()
}

fn mb(amount: i64) -> Resource {
    Resource::new(amount, 0)
}

/// Queue `a` with `excess` above its share, of which the termination factor leaves `target`.
fn owing(round: &Round, excess: i64, target: i64) -> QueueView {
    let (share, queue) = (mb(4 * GB), round.queues()[1].clone());
    QueueView {
        guaranteed: share,
        ideal: share,
        used: share + mb(excess),
        excess: mb(excess),
        target: mb(target),
        ..queue
    }
}
