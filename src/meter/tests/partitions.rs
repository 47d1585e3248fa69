//! 100 GB without a label, shared 50/50, and 20 GB of `gpu` nodes that are all b's.

use super::script::{Script, cluster, gb, parse};
use crate::meter::Table;
use crate::model::fact::{AppState, Fact};
use crate::model::fleet::NodeSpec;
use crate::model::ids::{NodeId, PartitionId};
use crate::model::job::TaskDuration;
use crate::model::queue::PartitionShare;
use crate::model::resource::Resource;
use crate::model::settings::{Partition, Setup};
use std::sync::Arc;

const GPU: PartitionId = PartitionId(1);

fn labelled(exclusive: bool) -> Setup {
    let mut setup = cluster(100, &[("a", 50.0), ("b", 50.0)]);
    setup.partitions.push(Partition { label: "gpu".into(), exclusive });
    setup.nodes.push(NodeSpec { partition: GPU, capacity: Resource::new(20 * 1024, 100), ..setup.nodes[0] });
    for queue in &mut setup.queues {
        queue.shares.push(PartitionShare::percent(100.0));
    }
    setup.queues[1].shares[GPU] = PartitionShare { accessible: false, ..PartitionShare::percent(0.0) };
    setup
}

#[test]
fn an_idle_exclusive_partition_is_owed_to_nobody() {
    let mut script = Script::new(labelled(true));
    let app = script.start("a", "ann", 200, gb(1));
    script.run(app, 100, gb(1));
    let summary = script.at(10).report().summary;
    assert_eq!((summary.cluster.fairness_deviation, summary.cluster.entitled_gb_s), (Some(0.0), 1000.0));
    assert_eq!((summary.queues["root.a"].guarantee_gb, summary.queues["root.b"].guarantee_gb), (50.0, 70.0));
}

#[test]
fn plenty_in_one_partition_does_not_make_up_for_want_in_another() {
    let mut setup = labelled(true);
    setup.queues[2].default_partition = GPU;
    let mut script = Script::new(setup);
    let plain = script.start_in(Some(PartitionId::UNLABELLED), "b", "bob", 100, gb(1));
    script.run(plain, 100, gb(1));
    script.start("b", "bob", 30, gb(1));
    // Only an unlabelled node is large enough for this one.
    script.start("b", "cy", 1, gb(21));
    let report = script.at(10).report();
    // The queue has none of its 20 GB of gpu nodes, out of 120 GB in all.
    assert_eq!(report.summary.cluster.fairness_deviation, Some(20.0 / 120.0));
    assert_eq!(report.summary.cluster.reclaim_max_s, 10.0);
    assert!(report.notes[0].starts_with("root.b on gpu nodes was starved for 10s"), "{:?}", report.notes);
    assert_eq!(report.history.leaves, ["root.a", "root.b", "root.b on gpu nodes"].map(Into::into));
    assert_eq!(script.rows().of(Table::Queues).last(), Some(&"10,root.b,102400,122880,122880"));
}

#[test]
fn a_borrowed_partition_is_the_borrowers_until_its_owner_wants_it() {
    let mut script = Script::new(labelled(false));
    let a = script.start("a", "ann", 120, gb(1));
    script.run(a, 100, gb(1));
    script.node = NodeId(1);
    let borrowed = script.run(a, 20, gb(1));
    let b = script.at(50).start_in(Some(GPU), "b", "bob", 15, gb(1));
    script.at(65).preempt(&borrowed[4..]);
    script.at(66).run(b, 15, gb(1));
    let summary = script.at(100).report().summary;
    let (a, b) = (&summary.queues["root.a"].figures, &summary.queues["root.b"].figures);
    // b waits 16 s of its 50. a is entitled to 120 GB for 50 s, to 105 GB until the kills, and then to its 104.
    assert_eq!((b.fairness_deviation, b.reclaim_max_s), (Some(0.32), 16.0));
    assert_eq!(a.entitled_gb_s, 120.0 * 50.0 + 105.0 * 15.0 + 104.0 * 35.0);
    assert_eq!(a.over_preemption_gb, 1.0);
}

#[test]
fn time_alone_counts_only_the_nodes_that_a_stage_can_use() {
    let slowdown = |exclusive, partition| {
        let text = "nodes = [{}]\napps = [{ stages = [{ tasks = 600, memory = '1G', duration = '10s' }] }]";
        let stages = parse(text).apps().unwrap().next().unwrap().unwrap().stages;
        let mut script = Script::new(labelled(exclusive));
        let app = script.submit("b", "bob", |spec| {
            (spec.stages, spec.partition) = (stages, partition);
            Arc::make_mut(&mut spec.master.timing).launch = TaskDuration::Fixed(0);
        });
        script.at(600).end(app, AppState::Finished);
        script.report().summary.slowdown_max
    };
    // 6,000 GB-s take 300 s on 20 GB, 60 s on 100 GB, and 50 s on both.
    assert_eq!([slowdown(true, Some(GPU)), slowdown(true, None), slowdown(false, None)], [2.0, 10.0, 12.0].map(Some));
}

#[test]
fn a_request_that_fits_only_another_partitions_nodes_is_no_demand() {
    let mut script = Script::new(labelled(true));
    script.start_in(Some(GPU), "b", "bob", 1, gb(21));
    script.start_in(Some(GPU), "b", "bob", 1, gb(7));
    assert_eq!(script.entitlement("b"), 7.0);
}

#[test]
fn a_container_on_a_lent_node_answers_a_labelled_request_if_one_waits_and_else_a_plain_one() {
    for (labelled_tasks, plain_tasks) in [(3, 0), (0, 3)] {
        let mut script = Script::new(labelled(false));
        let app = script.start_in(Some(GPU), "b", "bob", labelled_tasks, gb(2));
        script.tell(Fact::Ready { app, request: 1, request_id: 2, size: gb(2), partition: None, change: plain_tasks });
        script.node = NodeId(1);
        script.allocate(app, gb(2), false);
        // The AM has yet to collect the container, which stands for one of the three tasks.
        assert_eq!(script.entitlement("b"), 3.0 * 2.0, "{labelled_tasks} labelled");
    }
}
