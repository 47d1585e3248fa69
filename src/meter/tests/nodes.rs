//! Nodes that drain.

use super::script::{Script, gb, parse};
use crate::model::fact::Fact;
use crate::model::ids::NodeId;

/// Two nodes of 10 GB each hold a task of 3 GB, and many more tasks wait. The nodes drain from 10 s and from 25 s.
fn draining() -> Script {
    let mut script = Script::new(parse("nodes = [{ count = 2, memory = '10G' }]").setup.as_ref().clone());
    let app = script.start("default", "ann", 50, gb(3));
    for node in [0, 1] {
        script.node = NodeId(node);
        script.run(app, 1, gb(3));
    }
    script.at(10).tell(Fact::NodeDraining(NodeId(0)));
    script.at(25).tell(Fact::NodeDraining(NodeId(1)));
    script.at(41);
    script
}

#[test]
fn a_draining_node_adds_only_what_it_holds_to_the_entitlements() {
    assert_eq!(draining().report().summary.cluster.entitled_gb_s, 20.0 * 10.0 + 13.0 * 15.0 + 6.0 * 16.0);
}

#[test]
fn the_longest_drain_may_be_one_that_the_run_cuts_short() {
    assert_eq!(draining().report().summary.drain_max_s, Some(41.0 - 10.0));
}
