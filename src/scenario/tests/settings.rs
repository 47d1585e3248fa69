use super::*;
use crate::model::queue::Amount::Percent;
use crate::model::resource::Resource;
use serde_json::json;

#[test]
fn defaults_are_hadoops() {
    let setup = load("", &[]).setup;
    let (scheduler, queue) = (&setup.scheduler, &setup.queues[1]);
    assert_eq!(scheduler.minimum_allocation, Resource::new(1024, 1));
    assert_eq!(scheduler.maximum_allocation, Resource::new(8192, 4));
    assert_eq!((scheduler.node_locality_delay, scheduler.maximum_container_assignments), (40, Some(100)));
    assert_eq!(
        (&*queue.path, queue.unlabelled().capacity, queue.user_limit_factor),
        ("root.default", Percent(100.0), Some(1.0))
    );
    assert_eq!((setup.preemption.is_on(), setup.preemption.max_wait_before_kill), (false, 15_000));
}

#[test]
fn each_group_deals_its_nodes_to_racks() {
    let setup = load("nodes = [{ count = 3, racks = 2 }, { count = 2, racks = 2, memory = '1.5 GiB' }]", &[]).setup;
    assert_eq!(setup.nodes.iter().map(|node| node.rack.0).collect::<Vec<_>>(), [0, 1, 0, 0, 1]);
    assert_eq!(setup.nodes[4].capacity, Resource::new(1536, 8));
}

#[test]
fn a_queue_is_found_under_every_spelling() {
    let text = "[queues.'prod.night']\ncapacity = 40\n[queues.root.prod]\ndisable_preemption = true\n\
                [queues.prod.day]\ncapacity = 60\ndisable_preemption = false";
    let sets = [
        "queues.prod.night.capacity=25",
        "queues.root.prod.day.capacity=75",
        "queues.\"prod.day\".user_limit_factor=-1",
    ];
    let setup = load(text, &sets).setup;
    let queues: Vec<_> =
        setup.queues.iter().map(|q| (&*q.path, q.unlabelled().capacity, q.disable_preemption)).collect();
    let leaves = [("root.prod.night", Percent(25.0), true), ("root.prod.day", Percent(75.0), false)];
    assert_eq!(queues, [[("root", Percent(100.0), false), ("root.prod", Percent(100.0), true)], leaves].concat());
    assert_eq!(setup.queues[3].user_limit_factor, None);
}

#[test]
fn options_beat_sets() {
    let sets = vec!["preemption.policy=hadoop".into(), "seed=2".into(), "nodes.1={count=4}".into()];
    let overrides = Overrides { policy: Some("none".into()), seed: Some(u64::MAX), sets, ..Overrides::default() };
    let setup = Scenario::parse(Path::new("s.toml"), CLUSTER, &overrides, &["hadoop"]).unwrap().setup;
    assert_eq!((setup.preemption.is_on(), setup.seed, setup.nodes.len()), (false, u64::MAX, 5));
}

#[test]
fn milliseconds_copied_from_hadoop_get_a_warning() {
    let warnings = load("until = 86400\npreemption.max_wait_before_kill = 15000\ntiming.am_start = 120", &[]).warnings;
    assert!(warnings[0].starts_with("s.toml:2: ") && warnings[0].contains("4h10m") && warnings[0].contains("15000ms"));
    assert!(warnings[1].contains("no applications"));
}

#[test]
fn the_resolved_scenario_loads_again() {
    let text =
        format!("{QUEUES}apps = [{{ queue = 'prod', stages = [{{ duration = 5 }}] }}]\nexpect.verdict = 'finished'");
    let first = load(&text, &["nodes.0.resources.gpu=2", "preemption.params.depth=[1, 2.5]"]);
    let again = Scenario::parse(Path::new("s.json"), &first.resolved.to_string(), &Overrides::default(), &[]).unwrap();
    assert_eq!(format!("{:?}", (&again.setup, apps(&again))), format!("{:?}", (&first.setup, apps(&first))));
    assert_eq!((&again.resolved, &first.resolved["version"]), (&first.resolved, &json!(1)));
}

#[test]
fn a_file_from_windows_loads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("day.toml");
    let text = "\u{feff}[[nodes]]\r\nmemory = \"16gb\"\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>()] {
        std::fs::write(&path, bytes).unwrap();
        let scenario = Scenario::load(&path, &Overrides::default(), &[]).unwrap();
        assert_eq!((scenario.name.as_str(), scenario.setup.nodes[0].capacity.memory_mb()), ("day", 16_384));
    }
}

#[test]
fn expectations() {
    let summary =
        json!({"n": 50, "p50": null, "verdict": "finished", "queues": {"root": {}, "root.a": {"max_s": 2.5}}});
    let figures = crate::scenario::figures(&summary);
    let check = |line: &str| load(&format!("[expect]\n{line}"), &[]).expectations[0].broken_by(&figures);
    let kept = ["n = 50", "n = '1..50'", "n = '>=50'", "n = '!= 3'", "verdict = 'finished'", "verdict = '!= deadlock'"];
    for line in kept.into_iter().chain(["'queues.root.a.max_s' = '< 3'", "queues.a.max_s = 2.5", "p50 = 'null'"]) {
        assert_eq!(check(line).unwrap(), None, "{line}");
    }
    for line in ["n = 49", "n = '51..60'", "n = '> 50'", "p50 = '<= 1'", "verdict = 'deadlock'", "verdict = 0"] {
        assert!(check(line).unwrap().is_some(), "{line}");
    }
    assert_eq!(check("n = '< 50'").unwrap().unwrap(), 50);
    let unknown = check("verdic = 1").unwrap_err().to_string();
    assert_eq!(unknown, "s.toml:2: the summary has no figure `verdic`; did you mean `verdict`?");
}

#[test]
fn hadoop_files_carry_the_settings() {
    let text = "queues = { 'r&d' = { capacity = 87.5, user_limit_factor = -1 }, ops.capacity = 12.5 }
                scheduler = { calculator = 'dominant', maximum_allocation.resources.gpu = 2, maximum_am_resource_percent = 0.3 }
                preemption = { policy = 'hadoop', max_wait_before_kill = '5s' }";
    let files =
        load(text, &["timing.node_heartbeat=2s", "scheduler.maximum_offswitch_assignments=3"]).hadoop_files().unwrap();
    for (file, name, value) in [
        ("yarn-site.xml", "resourcemanager.scheduler.monitor.enable", "true"),
        ("yarn-site.xml", "resourcemanager.monitor.capacity.preemption.max_wait_before_kill", "5000"),
        ("yarn-site.xml", "resourcemanager.nodemanagers.heartbeat-interval-ms", "2000"),
        ("capacity-scheduler.xml", "scheduler.capacity.root.queues", "r&amp;d,ops"),
        ("capacity-scheduler.xml", "scheduler.capacity.root.r&amp;d.user-limit-factor", "-1"),
        ("capacity-scheduler.xml", "scheduler.capacity.root.ops.capacity", "12.5"),
        ("capacity-scheduler.xml", "scheduler.capacity.maximum-am-resource-percent", "0.3"),
        ("capacity-scheduler.xml", "scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments", "3"),
        ("resource-types.xml", "resource-types", "gpu"),
        ("resource-types.xml", "resource-types.gpu.maximum-allocation", "2"),
    ] {
        assert!(files[file].contains(&format!("<name>yarn.{name}</name>\n    <value>{value}</value>")), "{name}");
    }
}
