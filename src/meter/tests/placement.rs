//! How long a service's containers wait, and what is said of those that never come.

use super::assert_close;
use super::script::{Script, gb, parse};
use crate::meter::Table;
use crate::model::fact::Fact;
use crate::model::ids::{AppId, ContainerId, NodeId};
use crate::model::protocol::{Decision, RequestKey};

/// Replicas of 2 GB, on two nodes of 8 GB and one that is too small for them.
const SERVICE: &str = "until = '1h'
nodes = [{ count = 2, memory = '8G' }, { count = 1, memory = '1G' }]
[[apps]]
kind = 'service'
am = 'unmanaged'
stages = [
  { name = 'db', memory = '2G', tags = ['db'], constraints = [{ tag = 'db', scope = 'node', max = 1 }] },
  { name = 'web', memory = '2G', tags = ['web'] },
  { name = 'shy', memory = '2G', constraints = [
    { tag = 'db', scope = 'node', max = 0 },
    { tag = 'web', scope = 'node', max = 0 },
  ] },
]";

const APP: AppId = AppId(1);
const DB: u32 = 1;
const WEB: u32 = 2;
const SHY: u32 = 3;

fn service() -> Script {
    let scenario = parse(SERVICE);
    let service = scenario.apps().unwrap().next().unwrap().unwrap();
    let mut script = Script::new(scenario.setup.as_ref().clone());
    script.submit("default", "ann", |spec| (spec.master, spec.stages) = (service.master, service.stages));
    script.decide(Decision::Activated { app: APP });
    script
}

fn running_service() -> Script {
    let mut script = service();
    script.tell(Fact::AmRegistered(APP));
    script
}

fn want(script: &mut Script, request_id: u32, change: i64) {
    let request = request_id as usize - 1;
    script.tell(Fact::Ready { app: APP, request, request_id, size: gb(2), partition: None, change });
}

fn place(script: &mut Script, request_id: u32, node: u32) -> ContainerId {
    script.node = NodeId(node);
    script.grant(APP, gb(2), RequestKey { priority: 1, request_id }, false)
}

#[test]
fn a_latency_runs_from_when_the_container_was_wanted_and_the_am_was_up() {
    let mut script = service();
    want(&mut script, WEB, 3);
    script.at(4).tell(Fact::AmRegistered(APP));
    for second in [10, 10, 13] {
        place(script.at(second), WEB, 0);
    }
    // Nobody has waited for a surplus container.
    let container = place(script.at(14), WEB, 1);
    script.at(15).tell(Fact::Acquired { container, stage: None });
    want(script.at(20), WEB, 1);
    place(script.at(22), WEB, 1);
    let figures = script.report().summary.placement;
    assert_close(figures.placement_latency_mean_s, (6.0 + 6.0 + 9.0 + 2.0) / 4.0);
    assert_eq!(figures.placement_latency_max_s, Some(9.0));
}

#[test]
fn a_container_is_unplaced_if_it_has_waited_when_its_stage_or_the_run_ends() {
    let mut script = running_service();
    want(&mut script, WEB, 3);
    want(&mut script, DB, 2);
    want(script.at(30), WEB, 4);
    want(&mut script, WEB, -7);
    want(script.at(60), DB, 9);
    assert_eq!(script.report().summary.placement.containers_unplaced, 3 + 2);
}

#[test]
fn a_constraint_is_blamed_only_if_a_container_waited_on_it() {
    let row = |replicas| {
        let mut script = running_service();
        want(&mut script, DB, replicas);
        for node in [0, 1] {
            place(&mut script, DB, node);
        }
        script.at(60).rows().of(Table::Apps).concat()
    };
    let (all_placed, three_left) = (row(2), row(5));
    assert!(!all_placed.contains("waited"), "{all_placed}");
    assert!(three_left.contains("3 of its containers waited on the constraint"), "{three_left}");
    assert!(three_left.contains("which ruled out every node,"), "{three_left}");
}

#[test]
fn of_constraints_that_rule_out_as_many_nodes_the_first_is_named() {
    let mut script = running_service();
    for (request_id, node) in [(DB, 1), (WEB, 0)] {
        want(&mut script, request_id, 1);
        place(&mut script, request_id, node);
    }
    want(&mut script, SHY, 1);
    let row = script.at(60).rows().of(Table::Apps).concat();
    assert!(row.contains("db") && !row.contains("web"), "{row}");
    assert!(row.contains("which with its other constraints ruled out every node,"), "{row}");
}
