//! What an AM that gives containers back is allowed to give, under each contract.

use crate::harness::run;

/// The old task has the larger priority number, so Hadoop marks it, though the young one is cheaper to lose.
const SCENARIO: &str = r#"
    nodes = [{ count = 1, memory = "2G", vcores = 2 }]
    queues = { low = { capacity = 50, user_limit_factor = 2 }, high = { capacity = 50 } }
    preemption = { policy = "hadoop", total_preemption_per_round = 1.0, natural_termination_factor = 1.0 }
    [[apps]]
    name = "victim"
    queue = "low"
    am = "unmanaged"
    on_preempt = "release"
    stages = [
        { name = "old", duration = "10m", priority = 30 },
        { name = "first", duration = "50s", after = [] },
        { name = "young", duration = "10m", after = ["first"] },
    ]
    [[apps]]
    name = "claimant"
    queue = "high"
    submit = "1m"
    am = "unmanaged"
    stages = [{ duration = "1m" }]
"#;

/// The stage and the outcome of each container that did not finish.
fn losses(sets: &[&str]) -> Vec<String> {
    let containers = run(SCENARIO, sets).rows("containers");
    let lost = containers.iter().filter(|row| row.text("outcome") != "finished" && !row.text("stage").is_empty());
    lost.map(|row| format!("{} {}", row.text("stage"), row.text("outcome"))).collect()
}

#[test]
fn a_broad_request_is_met_with_the_cheapest_container() {
    assert_eq!(losses(&["preemption.contract=negotiable"]), ["young released"]);
    assert_eq!(losses(&["preemption.contract=additive"]), ["young released"]);
}

#[test]
fn a_strict_contract_takes_the_container_that_it_names() {
    assert_eq!(losses(&["preemption.contract=strict"]), ["old released"]);
}

#[test]
fn an_am_that_ignores_the_message_loses_the_marked_container_under_every_contract() {
    for contract in ["negotiable", "strict", "additive"] {
        let sets = [&format!("preemption.contract={contract}"), "apps.0.on_preempt=ignore"];
        assert_eq!(losses(&sets), ["old preempted"], "{contract}");
    }
}

#[test]
fn observe_only_takes_nothing() {
    assert_eq!(losses(&["preemption.observe_only=true"]), [""; 0]);
}
