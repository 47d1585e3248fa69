//! Which applications and requests a scheduler turns away.

use crate::harness::run;

fn states(scenario: &str, sets: &[&str]) -> Vec<String> {
    let mut apps = run(scenario, sets).rows("apps");
    apps.sort_by(|a, b| a.number("submit_s").total_cmp(&b.number("submit_s")));
    apps.iter().map(|app| app.text("state").into()).collect()
}

/// Three users, each with a managed leaf of its own that has half of the parent. Ann submits twice.
const MANAGED: &str = r#"
    nodes = [{ memory = "16G" }]
    scheduler.queue_mappings = ["u:%user:users.%user"]
    queues.default.capacity = 0
    queues.users = { capacity = 100, auto_create = "managed", leaf_template.capacity = 50 }
    apps = [
        { user = "ann", submit = 1, am = "unmanaged", stages = [{ duration = "1m" }] },
        { user = "ann", submit = 2, am = "unmanaged", stages = [{ duration = "1m" }] },
        { user = "bob", submit = 3, am = "unmanaged", stages = [{ duration = "1m" }] },
        { user = "cy", submit = 4, am = "unmanaged", stages = [{ duration = "1m" }] },
    ]
"#;

#[test]
fn the_cluster_holds_no_more_than_its_maximum_of_applications() {
    let sets = ["scheduler.maximum_applications=2", "scheduler.global_queue_max_application=9"];
    assert_eq!(states(MANAGED, &sets), ["finished", "finished", "rejected", "rejected"]);
}

/// Hadoop: `ManagedParentQueue#addChildQueue`.
#[test]
fn a_leaf_is_refused_only_if_it_would_take_its_parent_past_its_capacity() {
    let strict = "queues.users.fail_on_exceeding_parent_capacity=true";
    assert_eq!(states(MANAGED, &[strict]), ["finished", "finished", "finished", "rejected"]);
    let limit = "scheduler.global_queue_max_application=9";
    for nothing in
        [&["queues.users.leaf_template.capacity=0"][..], &["queues.users.capacity=0", "queues.default.capacity=100"]]
    {
        assert!(
            !states(MANAGED, &[&[strict, limit, "until=1m"], nothing].concat()).contains(&"rejected".into()),
            "{nothing:?}"
        );
    }
}

#[test]
fn a_fair_queue_with_a_maximum_of_none_refuses_only_requests_for_that_resource() {
    let scenario = r#"
        nodes = [{ resources.gpu = 2 }]
        scheduler.kind = "fair"
        queues.plain.max_resources = { memory = "4G", vcores = 4, resources.gpu = 0 }
        apps = [
            { queue = "plain", submit = 1, am = "unmanaged", stages = [{ duration = "1m" }] },
            { queue = "plain", submit = 2, am = "unmanaged", stages = [{ resources.gpu = 1, duration = "1m" }] },
        ]
    "#;
    assert_eq!(states(scenario, &[]), ["finished", "rejected"]);
}
