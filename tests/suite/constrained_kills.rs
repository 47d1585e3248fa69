//! How many of a policy's victims stand when a waiting request has a hard constraint.

use itertools::Itertools;
use yarnsim::policy::{Policies, Round, Victim, VictimPolicy};
use yarnsim::{Simulation, Table};

/// Tasks of 1 GB fill four nodes. Two servers of 2 GB then ask for a node each, and the run ends after one round.
const SERVERS: &str = r#"
    until = "31s"
    nodes = [{ count = 4, memory = "4G", vcores = 4 }]
    queues = { borrower = { capacity = 25, user_limit_factor = 4 }, owner.capacity = 75 }
    preemption = { policy = "greedy", monitoring_interval = "30s", total_preemption_per_round = 1 }

    [[apps]]
    queue = "borrower"
    am = "unmanaged"
    stages = [{ tasks = 16, duration = "1h" }]

    [[apps]]
    queue = "owner"
    submit = "20s"
    am = "unmanaged"

    [[apps.stages]]
    tasks = 2
    memory = "2G"
    duration = "1h"
    tags = ["web"]
    constraints = [{ tag = "web", scope = "node", max = 1 }]
"#;

const THREE_PLAIN_TASKS: &str = r#"
    [[apps]]
    queue = "owner"
    submit = "20s"
    am = "unmanaged"
    stages = [{ tasks = 3, duration = "1h" }]
"#;

/// Chooses every container that it is shown, node by node.
#[derive(Clone)]
struct Greedy;

impl VictimPolicy for Greedy {
    fn choose(&mut self, round: &Round) -> yarnsim::Result<Vec<Victim>> {
        let apps = round.queues().iter().filter(|queue| queue.is_leaf).flat_map(|queue| round.apps(queue.id));
        let holdings = apps.flat_map(|app| round.holdings(app.id)).sorted_by_key(|holding| holding.node);
        Ok(holdings.map(|holding| Victim::new(holding.id, "greed")).collect())
    }
}

fn warned_by_node(scenario: &str) -> [usize; 4] {
    let (policies, mut nodes) = (Policies::default().with_plain("greedy", Greedy), Vec::new());
    let outcome = Simulation::from_text(scenario).run_with_rows(&policies, &[Table::Preemptions], |row| {
        nodes.push(row.text("node").unwrap().to_string());
        Ok(())
    });
    outcome.unwrap();
    [0, 1, 2, 3].map(|index| nodes.iter().filter(|&node| *node == format!("node-{index}")).count())
}

#[test]
fn room_is_made_for_each_constrained_container_and_for_no_more() {
    assert_eq!(warned_by_node(SERVERS), [2, 2, 0, 0]);
}

#[test]
fn requests_without_a_constraint_add_their_own_size_anywhere() {
    assert_eq!(warned_by_node(&format!("{SERVERS}{THREE_PLAIN_TASKS}")), [2 + 2, 2 + 1, 0, 0]);
}
