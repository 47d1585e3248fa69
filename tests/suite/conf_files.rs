//! A property does what it would do on a cluster: in its own file, and with Hadoop's defaults beneath it.

use crate::conf::properties;
use crate::harness::{Row, Run, Sandbox};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const ONE_QUEUE: &str = "~root.queues=default\n~root.default.capacity=100";
const DOMINANT: &str = "~resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor.enable";

/// The scenario `s.toml`, and the folder `etc` with the properties of each file, whose `.xml` is left out.
fn cluster(scenario: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with("s.toml", scenario);
    std::fs::create_dir(sandbox.path("etc")).unwrap();
    for (name, lines) in files {
        sandbox.write(&format!("etc/{name}.xml"), properties(lines));
    }
    sandbox
}

fn run(scenario: &str, files: &[(&str, &str)]) -> Run {
    cluster(scenario, files).run("s.toml", &["--conf", "etc"])
}

fn resolved(run: &Run) -> Value {
    run.sandbox.manifest()["scenario"].clone()
}

/// Those about the files, which start with the file's name.
fn warnings(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.yarnsim(&["lint", "s.toml", "--conf", "etc", "--json"]).json();
    let all = report["warnings"].as_array().unwrap().iter().map(|warning| warning.as_str().unwrap());
    all.filter_map(|warning| Some(warning.strip_prefix("etc")?[1..].to_string())).collect()
}

/// The values that a column of `containers.csv` has for one stage, in order.
fn of_stage(run: &Run, stage: &str, column: &str) -> String {
    let rows = run.rows("containers");
    let is_in_stage = |row: &&Row| if stage == "am" { row.text("is_am") == "true" } else { row.text("stage") == stage };
    let values: BTreeSet<&str> = rows.iter().filter(is_in_stage).map(|row| row.text(column)).collect();
    Vec::from_iter(values).join(" ")
}

const LABELLED_NODES: &str = r#"nodes = [{ label = "CORE" }, { label = "TASK" }, { label = "FAST" }, {}]"#;

fn labelled_queue() -> String {
    let labels =
        ["CORE", "TASK", "FAST"].map(|label| format!("\n~root.default.accessible-node-labels.{label}.capacity=100"));
    ONE_QUEUE.to_string() + &labels.concat()
}

#[test]
fn an_am_goes_to_its_own_label_then_the_clusters_then_its_applications() {
    for name in ["yarn.node-labels", "yarn.resourcemanager.node-labels"] {
        let site = format!("yarn.node-labels.enabled=true\n{name}.am.default-node-label-expression=CORE");
        for (keys, am, tasks) in [
            ("", "node-0", "node-3"),
            ("label = 'TASK',", "node-0", "node-1"),
            ("am_label = '', label = 'TASK',", "node-0", "node-1"),
            ("am_label = 'FAST', label = 'TASK',", "node-2", "node-1"),
        ] {
            let scenario = format!("{LABELLED_NODES}\napps = [{{ {keys} stages = [{{ duration = 9 }}] }}]");
            let run = run(&scenario, &[("yarn-site", &site), ("capacity-scheduler", &labelled_queue())]);
            assert_eq!([of_stage(&run, "am", "node"), of_stage(&run, "stage-0", "node")], [am, tasks], "{name} {keys}");
            assert_eq!(warnings(&run.sandbox), [""; 0]);
        }
    }
}

#[test]
fn a_queue_with_no_access_to_the_label_for_ams_rejects_its_applications() {
    let site = "yarn.node-labels.enabled=true\nyarn.node-labels.am.default-node-label-expression=CORE";
    let queue = format!("{ONE_QUEUE}\n~root.default.accessible-node-labels=TASK");
    let scenario = format!("{LABELLED_NODES}\napps = [{{ stages = [{{ duration = 9 }}] }}]");
    let run = run(&scenario, &[("yarn-site", site), ("capacity-scheduler", &queue)]);
    assert_eq!(run.figure("apps_rejected"), 1.0);
    assert!(warnings(&run.sandbox)[0].ends_with("no access to this label: root.default"));
}

#[test]
fn with_labels_off_every_node_is_in_one_partition() {
    let scenario = "nodes = [{ label = 'CORE' }]\napps = [{ stages = [{ duration = 9 }] }]";
    let run = run(
        scenario,
        &[("yarn-site", "yarn.node-labels.enabled=false\nyarn.node-labels.am.default-node-label-expression=X")],
    );
    assert_eq!((run.figure("apps_finished"), warnings(&run.sandbox).len()), (1.0, 2));
    let site = "yarn.node-labels.enabled=false\nyarn.resourcemanager.node-labels.am.default-node-label-expression=CORE";
    let ran = cluster(scenario, &[("yarn-site", site)]).yarnsim(&["run", "s.toml", "--conf", "etc"]);
    ran.assert_fails(2, &["yarn-site.xml:3: ", "rejects every application"]);
}

#[test]
fn preemption_is_on_only_if_the_site_file_says_so_and_the_schedulers_file_lets_it() {
    let scenario = "nodes = [{ count = 4 }]
        apps = [{ queue = 'adhoc', stages = [{ tasks = 31, duration = '20m' }] },
                { queue = 'prod', submit = '1m', stages = [{ tasks = 10, duration = '5m' }] }]";
    let tree =
        "~root.queues=prod,adhoc\n~root.prod.capacity=50\n~root.adhoc.capacity=50\n~root.adhoc.user-limit-factor=2";
    let (on, off) = (format!("{MONITOR}=true"), format!("{MONITOR}=false"));
    for (site, own, preempts, remark) in [
        ("a=b", &*on, false, Some("it belongs in yarn-site.xml")),
        (&off, &on, false, Some("it belongs in yarn-site.xml")),
        (&on, &off, false, Some("protects every queue")),
        (&on, &on, true, None),
        (&on, "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=1000", true, None),
        (&on, "yarn.resourcemanager.monitor.capacity.preemption.observe_only=true", false, None),
    ] {
        let run = run(scenario, &[("yarn-site", site), ("capacity-scheduler", &format!("{tree}\n{own}"))]);
        assert_eq!(run.figure("containers_preempted") > 0.0, preempts, "{site} {own}");
        let told = warnings(&run.sandbox);
        assert_eq!(told.len(), usize::from(remark.is_some()), "{told:?}");
        assert!(
            told.iter().all(|told| told.starts_with("capacity-scheduler.xml:6: ") && told.contains(remark.unwrap()))
        );
    }
}

#[test]
fn a_property_counts_only_in_a_file_that_its_reader_sees() {
    let files = ["core-site", "yarn-site", "mapred-site", "node-resources", "capacity-scheduler"];
    for (line, key, value, seen_in, home) in [
        ("yarn.scheduler.minimum-allocation-mb=512", "/scheduler/minimum_allocation/memory", 512, "", "yarn-site"),
        ("yarn.cluster.max-application-priority=7", "/scheduler/max_application_priority", 7, "", "yarn-site"),
        ("yarn.scheduler.maximum-allocation-mb=9216", "/scheduler/maximum_allocation/memory", 9216, "", "yarn-site"),
        // The scheduler holds its queues to a lower one in its own file.
        (
            "yarn.scheduler.maximum-allocation-mb=4096",
            "/scheduler/maximum_allocation/memory",
            4096,
            files[4],
            "yarn-site",
        ),
        ("yarn.nodemanager.resource.memory-mb=4096", "/nodes/0/memory", 4096, files[3], "yarn-site"),
        ("mapreduce.map.memory.mb=3072", "/mapreduce/map/memory", 3072, files[2], "mapred-site"),
        ("~node-locality-delay=3", "/scheduler/node_locality_delay", 3, files[4], "capacity-scheduler"),
    ] {
        for file in files {
            let lines = if file == files[4] { format!("{line}\n{ONE_QUEUE}") } else { line.into() };
            let run = run("nodes = [{}]", &[("capacity-scheduler", ONE_QUEUE), (file, &lines)]);
            let counts = [files[0], files[1], seen_in].contains(&file);
            assert_eq!(resolved(&run).pointer(key), counts.then_some(&json!(value)), "{line} in {file}");
            let remark = format!("this has no effect in this file; it belongs in {home}.xml");
            let told = warnings(&run.sandbox);
            assert!(told.len() == usize::from(!counts) && told.iter().all(|told| told.ends_with(&remark)), "{told:?}");
        }
    }
}

const JOB: &str = "nodes = [{ count = 4, memory = '16G' }]
    apps = [{ kind = 'mapreduce', stages = [{ tasks = 2, duration = 9 }, { duration = 9 }] }]";

fn sizes(run: &Run) -> [String; 3] {
    ["am", "map", "reduce"].map(|stage| of_stage(run, stage, "memory_mb"))
}

#[test]
fn mapred_site_sizes_a_jobs_containers() {
    for (lines, expected) in [
        // Hadoop's AM has 1536 MB, which is rounded up.
        ("mapreduce.framework.name=yarn", ["2048", "1024", "1024"]),
        (
            "yarn.app.mapreduce.am.resource.mb=4096\nmapreduce.map.memory.mb=3072\nmapred.job.reduce.memory.mb=5120",
            ["4096", "3072", "5120"],
        ),
        (
            "mapreduce.map.memory.mb=3072\nmapreduce.map.resource.memory-mb=2Gi\nyarn.app.mapreduce.am.resource.memory=3Gi",
            ["3072", "2048", "1024"],
        ),
        // A heap is 0.8 of its container.
        (
            "mapreduce.map.memory.mb=-1\nmapred.child.java.opts=-Xmx1g -Xmx2400m\nmapreduce.reduce.java.opts=-server -Xmx4G",
            ["2048", "3072", "5120"],
        ),
        (
            "mapreduce.job.heap.memory-mb.ratio=0.5\nmapred.child.java.opts=-Xmx2g\nmapreduce.reduce.memory.mb=2048",
            ["2048", "4096", "2048"],
        ),
        ("mapreduce.map.memory.mb=${yarn.scheduler.maximum-allocation-mb}", ["2048", "8192", "1024"]),
    ] {
        let run = run(JOB, &[("mapred-site", lines)]);
        assert_eq!(sizes(&run), expected, "{lines}");
        assert_eq!(warnings(&run.sandbox), [""; 0]);
    }
}

#[test]
fn a_jobs_own_sizes_win_and_other_kinds_keep_theirs() {
    let site = [("mapred-site", "yarn.app.mapreduce.am.resource.mb=4096\nmapreduce.map.memory.mb=3072")];
    let own = ["--conf", "etc", "--set", "apps.0.am.memory=1G", "--set", "apps.0.stages.0.memory=2G"];
    assert_eq!(sizes(&cluster(JOB, &site).run("s.toml", &own)), ["1024", "2048", "1024"]);
    let batch = cluster(JOB, &site).run("s.toml", &["--conf", "etc", "--set", "apps.0.kind=batch"]);
    assert_eq!(["am", "stage-0"].map(|stage| of_stage(&batch, stage, "memory_mb")), ["1024", "1024"]);
}

#[test]
fn a_workloads_jobs_take_from_mapred_site_what_their_trace_does_not_record() {
    let site = "yarn.app.mapreduce.am.resource.mb=4096\nmapreduce.map.memory.mb=3072\nmapreduce.reduce.memory.mb=5120
        mapreduce.job.queuename=etl";
    let tree =
        "~root.queues=default,etl\n~root.default.capacity=90\n~root.etl.capacity=10\n~root.etl.user-limit-factor=9";
    let bare = "app,submit,stage,duration\na,0,map,9\na,0,reduce,9\n";
    let recorded = "app,submit,stage,duration,memory,queue\na,0,map,9,2G,default\na,0,reduce,9,,default\n";
    for (trace, keys, expected, queue) in [
        ("job0\t0\t0\t1000\t1000\t1000\n", "", ["4096", "3072", "5120"], "root.etl"),
        (bare, "kind = 'mapreduce'", ["4096", "3072", "5120"], "root.etl"),
        (recorded, "kind = 'mapreduce'", ["4096", "2048", "5120"], "root.default"),
        (bare, "kind = 'mapreduce'\ntask.memory = '2G'\nqueues.default = 1", ["4096", "2048", "2048"], "root.default"),
        (bare, "queues.default = 1", ["1024", "1024", "1024"], "root.default"),
    ] {
        let scenario = format!("nodes = [{{ count = 8, memory = '16G' }}]\n[[workloads]]\npath = 'trace'\n{keys}");
        let sandbox = cluster(&scenario, &[("mapred-site", site), ("capacity-scheduler", tree)]);
        sandbox.write("trace", trace);
        let run = sandbox.run("s.toml", &["--conf", "etc"]);
        assert_eq!(sizes(&run), expected, "{trace}{keys}");
        assert_eq!(run.rows("apps")[0].text("queue"), queue, "{trace}{keys}");
    }
}

#[test]
fn a_slow_start_of_1_holds_the_reduce_back_until_every_map_is_done() {
    // One node runs the AM and seven tasks, so the ten maps take two waves.
    let scenario = "nodes = [{}]\nmapreduce.am.memory = '1G'
        apps = [{ kind = 'mapreduce', stages = [{ tasks = 10, duration = '100s' }, { duration = 9 }] }]";
    let start =
        |lines| of_stage(&run(scenario, &[("mapred-site", lines)]), "reduce", "allocated_s").parse::<f64>().unwrap();
    assert!((100.0..150.0).contains(&start("a=b")));
    assert!((200.0..250.0).contains(&start("mapreduce.job.reduce.slowstart.completedmaps=1.0")));
}

#[test]
fn mapred_site_gives_a_job_its_queue_its_priority_and_its_labels() {
    let scenario = JOB.replace("nodes = [{ count = 4, memory = '16G' }]", LABELLED_NODES);
    let lines = "mapreduce.job.node-label-expression=TASK\nmapreduce.job.am.node-label-expression=CORE
        mapreduce.reduce.node-label-expression=FAST";
    let labelled = run(&scenario, &[("mapred-site", lines), ("capacity-scheduler", &labelled_queue())]);
    assert_eq!(["am", "map", "reduce"].map(|stage| of_stage(&labelled, stage, "node")), ["node-0", "node-1", "node-2"]);

    let tree = "~root.queues=default,etl\n~root.default.capacity=50\n~root.etl.capacity=50";
    let queued = run(
        JOB,
        &[("mapred-site", "mapreduce.job.queuename=etl\nmapreduce.job.priority=HIGH"), ("capacity-scheduler", tree)],
    );
    assert_eq!(queued.rows("apps")[0].text("queue"), "root.etl");
    assert_eq!(resolved(&queued)["mapreduce"]["priority"], 4);
}

#[test]
fn a_map_is_tried_as_often_as_mapred_site_says() {
    let scenario =
        "nodes = [{}]\nfailures.task_probability = 1\napps = [{ kind = 'mapreduce', stages = [{ duration = 9 }] }]";
    let sandbox = cluster(scenario, &[("mapred-site", "mapreduce.map.maxattempts=7")]);
    sandbox.yarnsim(&["run", "s.toml", "--conf", "etc", "--out", "out"]);
    assert_eq!(Run { sandbox, summary: Value::Null }.rows_where("containers", "stage", "map").len(), 7);
}

#[test]
fn what_is_not_used_is_named() {
    let lines = "mapreduce.job.running.map.limit=5\nmapreduce.job.ubertask.enable=true\nmapreduce.job.preemption=false
        mapreduce.map.resource.fpga=1\nmapreduce.task.io.sort.mb=200";
    let told = warnings(&cluster(JOB, &[("mapred-site", lines)]));
    let names: Vec<&str> = told.iter().map(|warning| warning.split('`').nth(1).unwrap()).collect();
    assert_eq!(
        names,
        ["mapreduce.job.running.map.limit", "mapreduce.job.ubertask.enable", "mapreduce.map.resource.fpga"]
    );
}

fn with_gpus(scenario: &str) -> Sandbox {
    let files = [
        ("resource-types", "yarn.resource-types=yarn.io/gpu,scratch\nyarn.resource-types.scratch.units=Gi"),
        ("yarn-site", "yarn.nodemanager.resource.memory-mb=1024\nyarn.resourcemanager.am.max-attempts=3"),
        (
            "node-resources",
            "yarn.nodemanager.resource-type.yarn.io/gpu=4\nyarn.nodemanager.resource-type.scratch=2Ti
            yarn.nodemanager.resource-type.memory-mb=32Gi",
        ),
        (
            "mapred-site",
            "mapreduce.map.resource.yarn.io/gpu=2\nmapreduce.job.reducer.unconditional-preempt.delay.sec=-1",
        ),
        ("capacity-scheduler", &format!("{ONE_QUEUE}\n{DOMINANT}")),
    ];
    cluster(scenario, &files)
}

#[test]
fn node_resources_are_the_default_for_listed_and_joining_nodes() {
    let scenario = "nodes = [{}, { resources.'yarn.io/gpu' = 0 }]\nevents = [{ at = 1, join = {} }]";
    let scenario = resolved(&with_gpus(scenario).run("s.toml", &["--conf", "etc"]));
    let node = |gpus| json!({"memory": 32768, "resources": {"yarn.io/gpu": gpus, "scratch": 2048}});
    assert_eq!((&scenario["nodes"], &scenario["events"][0]["join"]), (&json!([node(4), node(0)]), &node(4)));

    let files = [("yarn-site", "a=b"), ("node-resources", "yarn.nodemanager.resource-type.fpga=1")];
    cluster(JOB, &files)
        .yarnsim(&["run", "s.toml", "--conf", "etc"])
        .assert_fails(2, &["node-resources.xml:2: ", "yarn.resource-types"]);
}

#[test]
fn the_defaults_survive_in_the_manifest_in_an_export_and_in_a_starter() {
    // Four GPUs run two maps at a time, so six take three waves.
    let run = with_gpus("nodes = [{}]\napps = [{ kind = 'mapreduce', stages = [{ tasks = 6, duration = '100s' }] }]")
        .run("s.toml", &["--conf", "etc"]);
    assert!((300.0..340.0).contains(&run.figure("end_time_s")), "{}", run.summary);
    let inputs = run.sandbox.manifest()["inputs"].to_string();
    assert!(inputs.contains("mapred-site.xml") && inputs.contains("node-resources.xml"));
    assert_eq!(Sandbox::with("s.json", resolved(&run).to_string()).run("s.json", &[]).summary, run.summary);

    let starter = Sandbox::with("s.toml", run.sandbox.yarnsim(&["init", "--conf", "etc"]).stdout).run("s.toml", &[]);
    assert_eq!(resolved(&starter)["nodes"][0]["resources"], resolved(&run)["nodes"][0]["resources"]);
    assert_eq!(resolved(&starter)["mapreduce"], resolved(&run)["mapreduce"]);

    assert_eq!(run.sandbox.yarnsim(&["export", "s.toml", "--conf", "etc", "--out", "copy"]).status, 0);
    let (first, summary) = (resolved(&run), run.summary);
    let again = run.sandbox.run("s.toml", &["--conf", "copy"]);
    assert_eq!(again.summary, summary);
    for key in ["/nodes", "/mapreduce", "/scheduler/am_max_attempts"] {
        assert_eq!(resolved(&again).pointer(key), first.pointer(key));
    }
}

#[test]
fn a_proposed_site_file_leaves_the_scenarios_other_files_in_place() {
    let sandbox = cluster(
        &format!("scheduler.conf = 'etc'\n{JOB}"),
        &[("mapred-site", "mapreduce.map.memory.mb=3072"), ("yarn-site", "a=b")],
    );
    sandbox.write("proposed.xml", properties("yarn.scheduler.minimum-allocation-mb=2048"));
    assert_eq!(sizes(&sandbox.run("s.toml", &["--conf", "proposed.xml"])), ["2048", "4096", "2048"]);
}

#[test]
fn a_variable_has_hadoops_default_unless_a_file_that_its_reader_sees_defines_it() {
    let queue = |variable: &str| format!("{ONE_QUEUE}\n~root.default.maximum-allocation-mb=${{{variable}}}");
    for (site, expected) in [("a=b", 8192), ("yarn.scheduler.maximum-allocation-mb=6144", 6144)] {
        let run = run(
            "nodes = [{}]",
            &[("yarn-site", site), ("capacity-scheduler", &queue("yarn.scheduler.maximum-allocation-mb"))],
        );
        assert_eq!(resolved(&run)["queues"]["root.default"]["maximum_allocation"]["memory"], expected);
    }
    for variable in ["size", "yarn.app.mapreduce.am.resource.mb", "yarn.scheduler.capacity.maximum-applications"] {
        let sandbox = cluster("", &[("mapred-site", "size=2048"), ("capacity-scheduler", &queue(variable))]);
        sandbox
            .yarnsim(&["lint", "--conf", "etc"])
            .assert_fails(2, &["capacity-scheduler.xml:4: ", "no property defines"]);
    }
}

#[test]
fn a_drain_waits_as_long_as_the_site_says() {
    let scenario = "nodes = [{}]\nuntil = '10m'\nevents = [{ at = 100, drain = 'node-0' }]
        apps = [{ am = 'unmanaged', stages = [{ duration = '1h' }] }]";
    let run = run(scenario, &[("yarn-site", "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs=60")]);
    assert!((160.0..165.0).contains(&run.rows("containers")[0].number("ended_s")));
}

#[test]
fn a_rule_that_is_never_reached_is_allowed_if_the_check_is_off() {
    let sandbox = cluster("", &[("yarn-site", "yarn.scheduler.fair.no-terminal-rule.check=true")]);
    let rules = "<allocations><queuePlacementPolicy>\n<rule name='user'/>\n<rule name='reject'/></queuePlacementPolicy></allocations>";
    sandbox.write("etc/fair-scheduler.xml", rules);
    assert_eq!(warnings(&sandbox), [""; 0]);
    let alone = sandbox.yarnsim(&["lint", "--conf", "etc/fair-scheduler.xml"]);
    alone.assert_fails(
        2,
        &["fair-scheduler.xml:3: ", "fair-scheduler.xml:2 settles", "Hadoop 3.4 refuses", "older release"],
    );
}
