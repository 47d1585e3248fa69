//! What a policy in Rust is shown of a round.

use crate::decide::{snapshot, tasks};
use crate::harness::{Sandbox, assert_near};
use serde_json::{Value, json};
use std::sync::mpsc;
use yarnsim::policy::{Policies, Round, Victim, VictimPolicy};
use yarnsim::{AppId, Cancellation, Resource};

const GB: i64 = 1024;

struct Onlooker<T>(fn(&Round) -> T, mpsc::Sender<T>);

impl<T> VictimPolicy for Onlooker<T> {
    fn choose(&mut self, round: &Round) -> yarnsim::Result<Vec<Victim>> {
        self.1.send(self.0(round)).unwrap();
        Ok(Vec::new())
    }
}

fn seen<T: Send + 'static>(state: &Value, look: fn(&Round) -> T) -> T {
    let (sender, seen) = mpsc::channel();
    let policies = Policies::default().with("onlooker", move |_| Ok(Onlooker(look, sender.clone())));
    let sandbox = Sandbox::with("s.json", state.to_string());
    let path = sandbox.path("s.json").display().to_string();
    yarnsim::call(["decide", &path, "--policy", "onlooker"], &policies, &Cancellation::new()).0.unwrap();
    seen.try_recv().expect("some queue has a target")
}

/// Two applications of queue `a` hold 8 GB each, and queue `b` is owed half of that.
fn half_owed() -> Value {
    snapshot(&[("ann", tasks(8, GB)), ("bob", tasks(8, GB))], 8 * GB, 0.25)
}

/// Hadoop's ideal shares can be a few MB out.
#[track_caller]
fn assert_gb(amount: Resource, expected_gb: f64) {
    assert_near(amount.memory_mb() as f64, expected_gb * GB as f64, 4.0);
}

#[test]
fn the_debt_is_the_target_without_the_rounds_budget() {
    let mut state = half_owed();
    state["settings"]["total_preemption_per_round"] = json!(0.125);
    state["settings"]["natural_termination_factor"] = json!(0.5);
    state["queues"][1]["killable"] = json!(2 * GB);
    // Of the 8 GB above the share, 2 are as good as gone. The budget is a quarter of the 8.
    let queue = seen(&state, |round| round.queues()[1].clone());
    assert_gb(queue.target, 6.0 * 0.25 * 0.5);
    assert_gb(queue.debt(), 6.0 * 0.5);
}

#[test]
fn a_weight_is_the_memory_that_is_as_large_a_share_as_the_dominant_resource() {
    let weights = |calculator: &str, vcores: i64| {
        let mut state = half_owed();
        (state["settings"]["calculator"], state["cluster_total"]) = (json!(calculator), json!([16 * GB, vcores]));
        seen(&state, |round| [(GB, 3), (5 * GB, 1)].map(|(mb, vcores)| round.weight(Resource::new(mb, vcores))))
    };
    assert_eq!(weights("dominant", 8), [16 * GB * 3 / 8, 5 * GB]);
    assert_eq!([weights("dominant", 0), weights("memory", 8)], [[GB, 5 * GB]; 2]);
}

#[test]
fn a_label_adds_to_a_queues_guarantee_but_not_to_the_share_of_its_ams() {
    let mut state = half_owed();
    let queues = [("root", 6), ("root.a", 4), ("root.b", 2)];
    let queues = queues.map(|(path, gb)| json!({"path": path, "guaranteed": gb * GB, "used": 0}));
    state["labels"] = json!({"gpu": {"total": 6 * GB, "queues": queues}});
    state["cluster_total"] = json!(22 * GB);
    let queue = seen(&state, |round| round.queues()[1].clone());
    let amounts = [queue.guaranteed, queue.maximum, queue.am_floor()];
    assert_eq!(amounts.map(|amount| amount.memory_mb()), [(8 + 4) * GB, (16 + 6) * GB, 8 * GB / 4]);
}

#[test]
fn what_an_earlier_selector_has_picked_no_longer_counts_as_held() {
    let on = |node: &str, count| json!(vec![json!({"size": GB, "node": node}); count]);
    let mut state = half_owed();
    state["settings"]["select_based_on_reserved_containers"] = json!(true);
    state["nodes"] = json!({"m": 8 * GB, "n": 8 * GB});
    let borrower = &mut state["queues"][1];
    (borrower["apps"][0]["containers"], borrower["apps"][1]["containers"]) = (on("m", 8), on("n", 7));
    borrower["killed"] = json!([[2, {"size": GB, "node": "n"}]]);
    let reservations = json!([{"count": 1, "size": 3 * GB, "node": "n"}]);
    state["queues"][2]["apps"] = json!([{"id": 3, "user": "cy", "containers": 0, "reservations": reservations}]);
    // The reservation takes two live containers, and the killed one, which had stopped counting already.
    let held = seen(&state, |round| Vec::from_iter(round.apps(round.queues()[1].id).iter().map(|app| app.held)));
    assert_eq!(held, [8, 7 - 2].map(|gb| Resource::new(gb * GB, 0)));
}

#[test]
fn a_snapshots_applications_are_sorted_by_id_unless_it_says_that_they_are_in_order() {
    let order = |in_order: bool| {
        let mut state = half_owed();
        state["queues"][1]["apps"].as_array_mut().unwrap().reverse();
        state["queues"][1]["in_order"] = json!(in_order);
        seen(&state, |round| Vec::from_iter(round.apps(round.queues()[1].id).iter().map(|app| app.id.0)))
    };
    assert_eq!([false, true].map(order), [[1, 2], [2, 1]]);
}

#[test]
fn of_a_count_of_containers_only_the_oldest_can_be_the_am() {
    let are_ams = |first_is_am: bool| {
        let mut state = half_owed();
        state["queues"][1]["apps"][0] =
            json!({"id": 1, "user": "ann", "containers": 3, "container_size": GB, "first_is_am": first_is_am});
        seen(&state, |round| Vec::from_iter(round.holdings(AppId(1)).iter().map(|holding| holding.is_am)))
    };
    assert_eq!([true, false].map(are_ams), [[false, false, true], [false; 3]]);
}
