use super::*;
use crate::model::ids::QueueId;
use crate::model::queue::{Amount, QueueSettings};
use crate::model::resource::Resource;
use crate::model::script::Action;
use crate::model::settings::{CalculatorKind, Setup};
use crate::queue_tree::{Applicant, Destination, Tree, destination};

fn queue<'a>(setup: &'a Setup, name: &str) -> &'a QueueSettings {
    &setup.queues[setup.placement.directory.find(&format!("root.{name}")).unwrap()]
}

fn submissions(users_and_queues: &[(&str, &str)]) -> String {
    let app = |(user, queue): &(&str, &str)| {
        format!("[[apps]]\nuser = '{user}'\nqueue = '{queue}'\nstages = [{{ duration = 1 }}]\n")
    };
    users_and_queues.iter().map(app).collect()
}

/// The path of the leaf, or the reason for the rejection, when every dynamic queue has been created.
fn placed(setup: &Setup, user: &str, queue: &str) -> String {
    let tree = Tree { queues: &setup.queues, directory: &setup.placement.directory, exists: &|_| true };
    match destination(setup, &tree, &Applicant::new(setup, user, "job", queue)) {
        Ok(Destination::Leaf(leaf)) => setup.queues[leaf].path.to_string(),
        Ok(Destination::New(text)) | Err(text) => text,
    }
}

#[test]
fn capacity_queues_inherit_what_hadoops_do() {
    let text = "scheduler.user_limit_factor = 3
        [queues.p]
        state = 'stopped'
        maximum_allocation.memory = '2G'
        user_weights = { ann = 0.5, bob = 0.5 }
        maximum_application_lifetime = '1h'
        accessible_node_labels = ['gpu']
        default_node_label_expression = 'gpu'
        a = { capacity = 50, maximum_allocation.vcores = 2, default_application_lifetime = '5m' }
        b = { capacity = 50, accessible_node_labels = [], maximum_application_lifetime = 0 }";
    let setup = load(text, &["queues.p.a.user_weights.bob=0.25"]).setup;
    let (a, b) = (queue(&setup, "p.a"), queue(&setup, "p.b"));
    assert_eq!(
        (a.is_stopped, a.maximum_allocation, a.user_limit_factor),
        (true, Some(Resource::new(2048, 2)), Some(3.0))
    );
    assert_eq!(a.user_weights.values().collect::<Vec<_>>(), [&0.5, &0.25]);
    assert_eq!((a.default_application_lifetime, a.maximum_application_lifetime), (Some(300_000), Some(3_600_000)));
    assert_eq!((b.default_application_lifetime, b.maximum_application_lifetime), (None, None));
    assert_eq!([a, b].map(|queue| (queue.default_partition.0, queue.shares[1].accessible)), [(1, true), (0, false)]);
}

#[test]
fn fair_queues_inherit_only_what_is_about_preemption() {
    let text = "[scheduler]
        kind = 'fair'
        minimum_allocation = { memory = 0, vcores = 0 }
        queue_max_apps_default = 7
        default_min_share_preemption_timeout = 30
        [queues.p]
        max_running_apps = 2
        allow_preemption_from = false
        fair_share_preemption_threshold = 0.9
        a = { allow_preemption_from = true }
        b = { min_share_preemption_timeout = 'never' }";
    let setup = load(text, &[]).setup;
    let (a, b) = (queue(&setup, "p.a"), queue(&setup, "p.b"));
    assert_eq!(
        (a.disable_preemption, a.fair.max_running_apps, a.fair.fair_share_preemption_threshold),
        (true, Some(7), 0.9)
    );
    assert_eq!([a, b].map(|queue| queue.fair.min_share_preemption_timeout), [Some(30_000), None]);
    assert_eq!(
        (setup.scheduler.calculator, setup.scheduler.increment),
        (CalculatorKind::Dominant, Resource::new(1024, 1))
    );
}

#[test]
fn what_hadoop_allows_but_nobody_means_gets_a_warning() {
    for (set, remark) in [
        ("queues.prod.maximum_capacity=50", "below the queue's guarantee"),
        ("queues.prod.maximum_am_resource_percent=10", "fraction"),
        ("scheduler.kind=fair", "keys are left out: capacity"),
        ("preemption.intra_queue.minimum_threshold=0.1", "`enabled = true`"),
    ] {
        assert!(load(QUEUES, &[set]).warnings[0].contains(remark), "{set}");
    }
}

#[test]
fn mappings_lead_to_dynamic_queues_up_to_their_limit() {
    let head = "scheduler.queue_mappings = ['g:ops:ops', 'u:%user:users.%user']
        users.eve.groups = ['staff', 'ops']
        queues.ops.capacity = 50
        queues.users = { capacity = 50, auto_create = 'managed', max_queues = 2, leaf_template.capacity = 25 }
        events = [{ at = 5, set = 'queues.users.leaf_template.capacity=40' }]\n";
    let text =
        format!("{head}{}", submissions(&[("a.b", "default"), ("eve", "default"), ("c", "default"), ("d", "default")]));
    let setup = load(&text, &[]).setup;
    let dynamic: Vec<_> = setup.queues.iter().filter(|queue| queue.is_dynamic).map(|queue| &*queue.path).collect();
    assert_eq!(dynamic, ["root.users.a_dot_b", "root.users.c"]);
    assert_eq!([placed(&setup, "eve", "default"), placed(&setup, "c", "root.ops")], ["root.ops"; 2]);
    assert!(placed(&setup, "d", "default").contains("limit of 2 queues"));
    assert!(placed(&setup, "c", "root.users.c").contains("only a queue mapping"));
    let Action::SetQueues(later) = &setup.events[0].action else { panic!() };
    assert_eq!([&setup.queues[4], &later[4]].map(|leaf| leaf.unlabelled().capacity), [25.0, 40.0].map(Amount::Percent));
}

#[test]
fn the_first_application_decides_whether_an_undeclared_queue_is_a_leaf() {
    let apps = submissions(&[("ann", "red.x"), ("ann", "red"), ("ann", "default"), ("bob", "ann.y")]);
    let setup = load(&format!("scheduler.kind = 'fair'\nqueues.root.max_child_resources = '10%'\n{apps}"), &[]).setup;
    let children: Vec<_> = setup.queues[QueueId::ROOT].children.iter().map(|&id| &setup.queues[id]).collect();
    let children: Vec<_> = children.iter().map(|child| (&*child.path, child.is_leaf())).collect();
    assert_eq!(children, [("root.default", true), ("root.red", false), ("root.ann", true)]);
    assert_ne!(queue(&setup, "red").fair.max_resources, queue(&setup, "red.x").fair.max_resources);
    assert!(
        placed(&setup, "ann", "red").contains("not a leaf") && placed(&setup, "bob", "ann.y").contains("is a leaf")
    );
}

#[test]
fn a_typo_is_an_error_unless_the_scheduler_would_create_the_queue() {
    let text = format!("scheduler.kind = 'fair'\nqueues.adhoc = {{}}\n{}", submissions(&[("ann", "adhok")]));
    assert!(load(&text, &[]).warnings[0].contains("did you mean `root.adhoc`?"));
    let error = try_load(&text, &["scheduler.allow_undeclared_pools=false"]).unwrap_err().to_string();
    assert!(error.starts_with("s.toml:5: ") && error.contains("did you mean `root.adhoc`?"), "{error}");
}

#[test]
fn the_first_mapping_that_matches_wins_whatever_it_matches_by() {
    let text = "scheduler.queue_mappings = ['g:ops:a', 'u:eve:b', 'u:bo:b', 'u:%user:c', 'u:cy:a']
        users = { eve.groups = ['staff', 'ops'], bo.groups = ['staff'] }
        queues = { a.capacity = 30, b.capacity = 30, c.capacity = 40 }\n";
    let setup = load(text, &[]).setup;
    assert_eq!(["eve", "bo", "cy"].map(|user| placed(&setup, user, "default")), ["root.a", "root.b", "root.c"]);
}
