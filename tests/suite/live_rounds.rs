//! What a victim policy is shown in a round, and what becomes of its earlier choices.

use std::sync::{Arc, Mutex};
use yarnsim::policy::{Holding, Policies, Round, Victim, VictimPolicy};
use yarnsim::{Outcome, Simulation};

/// From 60 s `low` holds all 8 GB, and owes `high` 4 GB, of which a round may take 2.
const OWING: &str = r#"
    until = "4m"
    nodes = [{ memory = "8G" }]
    timing.node_heartbeat_jitter = 0
    queues = { low = { capacity = 50, user_limit_factor = 2 }, high = { capacity = 50 } }
    preemption = { total_preemption_per_round = 0.25, natural_termination_factor = 1 }
    apps = [
        { queue = "low", am = "unmanaged", stages = [{ tasks = 8, duration = "1h" }] },
        { queue = "high", submit = "59s", am = "unmanaged", stages = [{ tasks = 4, duration = "1h" }] },
    ]
"#;

struct Choosing<F>(F);

impl<F: FnMut(&Round) -> Vec<Victim>> VictimPolicy for Choosing<F> {
    fn choose(&mut self, round: &Round) -> yarnsim::Result<Vec<Victim>> {
        Ok(self.0(round))
    }
}

fn run_under(
    simulation: Simulation,
    choose: impl FnMut(&Round) -> Vec<Victim> + Clone + Send + Sync + 'static,
) -> Outcome {
    let policies = Policies::default().with("own", move |_| Ok(Choosing(choose.clone())));
    simulation.policy("own").audit().run(&policies).unwrap()
}

/// Begins one holding further on with every 3 s.
fn fickle(round: &Round) -> Vec<Victim> {
    round.claim_each_queue(|claim| {
        let holdings = round.apps(claim.queue().id).into_iter().flat_map(|app| round.holdings(app.id));
        let mut holdings: Vec<Holding> = holdings.collect();
        let start = (round.now() / 3000) as usize % holdings.len();
        holdings.rotate_left(start);
        for holding in &holdings {
            claim.take(holding, "its turn");
        }
    })
}

/// What `look` sees in each round of the fickle policy.
fn seen<T: Send + 'static>(simulation: Simulation, look: fn(&Round) -> T) -> Vec<T> {
    let sights = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&sights);
    run_under(simulation, move |round| {
        kept.lock().unwrap().push(look(round));
        fickle(round)
    });
    std::mem::take(&mut sights.lock().unwrap())
}

fn warned_and_killed(simulation: Simulation) -> [f64; 2] {
    let outcome = run_under(simulation, fickle);
    ["containers_warned", "containers_preempted"].map(|figure| outcome.figure(figure).unwrap())
}

#[test]
fn a_strict_contract_keeps_to_its_first_victims_while_their_queue_owes() {
    let under = |contract| Simulation::from_text(OWING).set("preemption.contract", contract);
    assert_eq!(warned_and_killed(under("strict")), [4.0, 4.0]);
    assert!(warned_and_killed(under("negotiable"))[0] > 4.0);
    // The claimant is gone before the first two are due.
    assert_eq!(warned_and_killed(under("strict").set("apps.1.lifetime", "10s")), [2.0, 0.0]);
}

#[test]
fn what_a_strict_contract_has_promised_comes_off_the_budget() {
    let strict = Simulation::from_text(OWING).set("preemption.contract", "strict");
    let budgets = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&budgets);
    run_under(strict, move |round| {
        kept.lock().unwrap().push(round.budget().memory_mb());
        fickle(round).into_iter().take(1).collect()
    });
    assert_eq!(budgets.lock().unwrap()[..2], [2048, 2048 - 1024]);
}

#[test]
fn a_queues_partitions_are_added_up() {
    let labelled = r#"
        until = "70s"
        nodes = [{ memory = "8G" }, { memory = "4G", label = "gpu" }]
        queues.root.labels.gpu.capacity = 100
        queues.low = { capacity = 50, user_limit_factor = 4, labels.gpu.capacity = 25 }
        queues.high = { capacity = 50, labels.gpu.capacity = 75 }
        preemption = { total_preemption_per_round = 1, natural_termination_factor = 1 }
        [[apps]]
        queue = "low"
        am = "unmanaged"
        stages = [{ tasks = 8, duration = "1h" }, { tasks = 4, label = "gpu", duration = "1h", after = [] }]
        [[apps]]
        queue = "high"
        submit = "1m"
        am = "unmanaged"
        stages = [{ tasks = 4, duration = "1h" }, { tasks = 3, label = "gpu", duration = "1h", after = [] }]
    "#;
    let rounds = seen(Simulation::from_text(labelled), |round| {
        let low = round.queues().iter().find(|queue| &*queue.path == "root.low").unwrap();
        [low.guaranteed, low.used, low.ideal, low.target, low.debt()].map(|amount| amount.memory_mb() / 1024)
    });
    assert_eq!(rounds.last().unwrap(), &[4 + 1, 8 + 4, 4 + 1, 4 + 3, 4 + 3]);
}

#[test]
fn an_applications_history_has_the_ages_of_its_finished_tasks() {
    let first = "[{ tasks = 2, duration = '10s', priority = 20 }, { tasks = 8, duration = '1h', priority = 30 }]";
    let rounds = seen(Simulation::from_text(OWING).set("apps.0.stages", first).set("timing.launch", 0), |round| {
        let low = round.queues().iter().find(|queue| &*queue.path == "root.low").unwrap();
        round.history(round.apps(low.id)[0].id).to_vec()
    });
    let finished = &rounds[0][0];
    // A task waits up to a heartbeat of its AM before it starts.
    assert!(finished.finished == 2 && (2 * 10_000..=2 * 11_010).contains(&finished.finished_age_ms), "{finished:?}");
}

/// `late` is starved from 60 s, with a fair share of 4 GB.
const FAIR: &str = r#"
    until = "2m"
    nodes = [{ memory = "8G" }]
    scheduler = { kind = "fair", wait_time_before_next_starvation_check = 0 }
    preemption.max_wait_before_kill = "1h"
    queues.early = {}
    queues.late = { fair_share_preemption_timeout = "1s", fair_share_preemption_threshold = 1 }
    apps = [
        { queue = "early", stages = [{ tasks = 7, duration = "1h" }] },
        { queue = "late", submit = "1m", am = "unmanaged", stages = [{ tasks = 2, duration = "1h" }] },
        { queue = "late", submit = "90s", am = "unmanaged", stages = [{ duration = "1h" }] },
    ]
"#;

#[test]
fn the_fair_scheduler_shows_neither_what_it_has_marked_nor_a_protected_am() {
    let look = |round: &Round| {
        let early = round.queues().iter().find(|queue| &*queue.path == "root.early").unwrap();
        let app = &round.apps(early.id)[0];
        (app.held.memory_mb() / 1024, round.holdings(app.id).len())
    };
    let rounds = seen(Simulation::from_text(FAIR), look);
    assert_eq!([rounds[0], *rounds.last().unwrap()], [(8, 8), (8 - 2, 8 - 2)]);
    assert_eq!(seen(Simulation::from_text(FAIR).set("queues.early.am_preemption", false), look)[0], (8, 7));
}
