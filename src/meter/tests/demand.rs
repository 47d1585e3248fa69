//! What counts as demand. With room for everything, a queue is entitled to exactly its demand.

use super::script::{Script, cluster, gb};
use crate::meter::Table;
use crate::model::fact::Fact;
use crate::model::resource::Resource;

#[test]
fn a_request_above_the_maximum_allocation_is_no_demand() {
    let mut setup = cluster(100, &[("a", 100.0)]);
    setup.largest_container = gb(4);
    let mut script = Script::new(setup);
    let app = script.start("a", "ann", 3, gb(4));
    script.change_ready(app, gb(5), 1);
    assert_eq!(script.entitlement("a"), 3.0 * 4.0);
}

#[test]
fn an_operators_cap_leaves_the_whole_requests_that_fit_under_it() {
    let mut script = Script::new(cluster(100, &[("a", 100.0)]));
    let app = script.start("a", "ann", 4, gb(2));
    script.run(app, 1, gb(2));
    script.change_ready(app, gb(3), 5);
    script.change_ready(app, Resource::new(0, 1), 7);
    script.tell(Fact::Capped { app, memory_mb: 12 * 1024 });
    // Beside the running task the other three of 2 GB fit, and the last 4 GB hold one of 3 GB.
    assert_eq!(script.entitlement("a"), 2.0 + 3.0 * 2.0 + 3.0);
    script.tell(Fact::Capped { app, memory_mb: 0 });
    assert_eq!(script.entitlement("a"), 2.0);
}

#[test]
fn the_clusters_timeline_shows_demand_that_no_queue_counts() {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.start("a", "ann", 0, gb(1));
    script.at(30).change_ready(app, gb(11), 1);
    let rows = script.at(90).rows();
    assert_eq!(rows.column(Table::Nodes, "time_s"), ["0", "20", "30", "90"]);
    assert_eq!(rows.column(Table::Nodes, "demand_mb"), ["0", "0", "11264", "11264"]);
}
