//! Answers of the ResourceManager's `/ws/v1/cluster/apps` replay as they were recorded.

use crate::harness::{Run, Sandbox, assert_near};
use serde_json::{Value, json};

/// 2024-03-05 10:00 UTC.
const START: u64 = 1_709_632_800_000;
const CLUSTER: &str = "nodes = [{ count = 10, memory = '16G', vcores = 16 }]\n";
const WORKLOAD: &str = "workloads = [{ path = 'apps.json' }]\n";

/// An application that was submitted `at` seconds after `START`, and held so much on average.
fn app(number: usize, at: u64, seconds: u64, gigabytes: f64, vcores: f64) -> Value {
    json!({
        "id": format!("application_1_{number}"), "user": "ann", "queue": "default", "state": "FINISHED",
        "startedTime": START + at * 1000, "finishedTime": START + (at + seconds) * 1000, "elapsedTime": seconds * 1000,
        "memorySeconds": (gigabytes * 1024.0 * seconds as f64) as u64, "vcoreSeconds": (vcores * seconds as f64) as u64,
    })
}

fn with(mut app: Value, keys: Value) -> Value {
    app.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    app
}

/// The same application after it has waited so long for its AM.
fn after_a_wait(app: Value, seconds: u64) -> Value {
    let later = |key: &str| app[key].as_u64().unwrap() + seconds * 1000;
    let times = json!({"launchTime": later("startedTime"), "finishedTime": later("finishedTime"), "elapsedTime": later("elapsedTime")});
    with(app, times)
}

fn answer(apps: &[Value]) -> String {
    json!({"apps": {"app": apps}}).to_string()
}

fn sandbox(scenario: &str, answer: &str) -> Sandbox {
    let sandbox = Sandbox::with("apps.json", answer);
    sandbox.write("s.toml", format!("{WORKLOAD}{scenario}"));
    sandbox
}

fn replay(scenario: &str, apps: &[Value], sets: &[&str]) -> Run {
    let options: Vec<&str> = sets.iter().flat_map(|set| ["--set", set]).collect();
    sandbox(scenario, &answer(apps)).run("s.toml", &options)
}

/// Each application's seconds from submission to end, and its containers' GB-seconds.
fn outcomes(run: &Run) -> Vec<(f64, f64)> {
    let mut apps = run.rows("apps");
    apps.sort_by(|a, b| a.number("submit_s").total_cmp(&b.number("submit_s")));
    let containers = run.rows("containers");
    let outcome = |app: &crate::harness::Row| {
        assert_eq!(app.text("state"), "finished", "{app:?}");
        let own = containers.iter().filter(|row| row.text("app") == app.text("app"));
        let held =
            own.map(|row| row.number("memory_mb") / 1024.0 * (row.number("ended_s") - row.number("allocated_s")));
        (app.number("finish_s") - app.number("submit_s"), held.sum())
    };
    apps.iter().map(outcome).collect()
}

#[track_caller]
fn assert_within_5_percent(actual: f64, expected: f64) {
    assert_near(actual, expected, 0.05 * expected);
}

#[test]
fn an_application_alone_takes_its_recorded_time_and_memory_seconds() {
    let fair = "scheduler.kind=fair";
    let cases: [(f64, &[&str]); 14] = [
        (1.0, &[]),
        (1.0, &["workloads.0.am={memory='2G'}"]),
        (1.0, &["workloads.0.am=unmanaged"]),
        (0.25, &["scheduler.minimum_allocation.memory=256M"]),
        (1.5, &["scheduler.minimum_allocation.memory=1536M"]),
        (4.0, &["scheduler.minimum_allocation.memory=4G"]),
        (1.0, &["scheduler.maximum_allocation.memory=2G", "nodes.0.count=40"]),
        (1.0, &["scheduler.calculator=dominant", "nodes.0.vcores=32"]),
        (1.0, &["scheduler.maximum_offswitch_assignments=100"]),
        (1.0, &["nodes.0.count=2", "nodes.0.memory=128G"]),
        (1.0, &["nodes.0.count=24", "nodes.0.memory=8G"]),
        (1.0, &["timing.am_start=8s", "timing.launch=2s"]),
        (1.0, &[fair]),
        (3.0, &[fair, "scheduler.minimum_allocation.memory=3G", "workloads.0.am={memory='3G'}"]),
    ];
    let mut misses = Vec::new();
    for (minimum_gb, sets) in cases {
        let (mut apps, mut recorded) = (Vec::new(), Vec::new());
        for seconds in [30, 75, 600, 20_000] {
            for gigabytes in [0.25, 1.0, 1.3, 2.0, 2.4, 4.0, 6.5, 17.0, 40.0, 90.0] {
                for gb_per_vcore in [1.0, 2.5, 5.0, 16.0] {
                    if gigabytes < minimum_gb || (seconds == 30 && gigabytes > 40.0) {
                        continue;
                    }
                    let number = apps.len();
                    let mut app =
                        app(number, 30_000 * number as u64, seconds, gigabytes, (gigabytes / gb_per_vcore).max(1.0));
                    match number % 5 {
                        1 => app = with(app, json!({"applicationType": "MAPREDUCE"})),
                        2 => app = after_a_wait(app, 500),
                        3 => app = with(app, json!({"unmanagedApplication": true})),
                        _ => {}
                    }
                    apps.push(app);
                    recorded.push((seconds as f64, gigabytes * seconds as f64));
                }
            }
        }
        let run = replay(CLUSTER, &apps, &[sets, &["output.sample_interval=1d"]].concat());
        for ((app, (seconds, gb_seconds)), replayed) in apps.iter().zip(recorded).zip(outcomes(&run)) {
            if (replayed.0 / seconds - 1.0).abs() > 0.05 || (replayed.1 / gb_seconds - 1.0).abs() > 0.05 {
                misses.push(format!(
                    "{sets:?}: {:?} became {replayed:?}, with {} vcore-s",
                    (seconds, gb_seconds),
                    app["vcoreSeconds"]
                ));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn an_application_that_fills_the_cluster_needs_no_second_wave() {
    for (gigabytes, vcores) in [(160.0, 160.0), (159.0, 53.0), (150.0, 30.0)] {
        let (seconds, gb_seconds) = outcomes(&replay(CLUSTER, &[app(1, 0, 1000, gigabytes, vcores)], &[]))[0];
        assert_within_5_percent(seconds, 1000.0);
        assert_within_5_percent(gb_seconds, 1000.0 * gigabytes);
    }
}

#[test]
fn a_short_application_that_fills_the_cluster_is_late_by_its_start_alone() {
    for recorded in [40, 60] {
        let (seconds, gb_seconds) = outcomes(&replay(CLUSTER, &[app(1, 0, recorded, 150.0, 150.0)], &[]))[0];
        // The AM and the tasks take under ten seconds to start. A second wave would add half of the time.
        assert!(seconds < recorded as f64 + 10.0, "{seconds} for {recorded}");
        assert_within_5_percent(gb_seconds, recorded as f64 * 150.0);
    }
}

#[test]
fn a_record_that_no_cluster_could_keep_to_gets_a_warning() {
    let apps = [app(1, 0, 600, 0.5, 1.0), app(2, 1000, 2, 1.0, 1.0)];
    let ran = sandbox(CLUSTER, &answer(&apps)).yarnsim(&["run", "s.toml"]);
    ran.assert_fails(0, &["1 of its jobs held less than the minimum allocation", "1 of its jobs ran for less than"]);
}

#[test]
fn a_wait_that_only_the_vcore_seconds_show_is_not_replayed() {
    // An AM of 1 GB for 60 s, after 3,540 s in the queue of a release that has no `launchTime`.
    let record = with(app(1, 0, 3600, 0.0, 0.0), json!({"memorySeconds": 60 * 1024, "vcoreSeconds": 60}));
    let (seconds, gb_seconds) = outcomes(&replay(CLUSTER, &[record], &[]))[0];
    assert_within_5_percent(seconds, 60.0);
    assert_within_5_percent(gb_seconds, 60.0);
}

#[test]
fn the_am_limit_holds_and_each_am_counts_once() {
    let mapreduce = |number| with(app(number, 0, 600, 10.0, 5.0), json!({"applicationType": "MAPREDUCE"}));
    let apps: Vec<Value> = (0..4).map(|number| after_a_wait(mapreduce(number), 600 * number as u64)).collect();
    // The limit of 2 GB holds one MapReduce AM of 1536 MB.
    let limit = ["scheduler.minimum_allocation.memory=512M", "scheduler.maximum_am_resource_percent=0.0125"];
    for am in [&[][..], &["workloads.0.am={memory='2G'}"]] {
        let outcomes = outcomes(&replay(CLUSTER, &apps, &[&limit, am].concat()));
        assert_near(outcomes.iter().map(|outcome| outcome.0).fold(0.0, f64::max), 2400.0, 15.0);
        assert_near(outcomes.iter().map(|outcome| outcome.1).sum(), 24_000.0, 240.0);
    }
    let of_the_site = replay(CLUSTER, &[mapreduce(0)], &["mapreduce.am.memory=3G"]);
    assert_eq!(of_the_site.rows_where("containers", "stage", "")[0].number("memory_mb"), 3072.0);
    let unmanaged = replay(CLUSTER, &[with(mapreduce(0), json!({"unmanagedApplication": true}))], &[]);
    assert!(unmanaged.rows("containers").iter().all(|row| !row.text("stage").is_empty()));
}

#[test]
fn vcore_seconds_are_kept_and_a_workloads_kind_still_applies() {
    let record = [app(1, 0, 1000, 51.0, 21.0)];
    let run = replay(CLUSTER, &record, &["scheduler.calculator=dominant"]);
    let held = |row: &crate::harness::Row| row.number("vcores") * (row.number("ended_s") - row.number("allocated_s"));
    assert_within_5_percent(run.rows("containers").iter().map(held).sum(), 21_000.0);
    let run = replay(CLUSTER, &record, &["workloads.0.kind=mapreduce"]);
    assert_eq!(run.rows("apps")[0].text("kind"), "mapreduce");
    assert_within_5_percent(outcomes(&run)[0].1, 51_000.0);
}

#[test]
fn preempted_work_is_left_out() {
    let preempted = json!({"preemptedMemorySeconds": 9600 * 1024, "preemptedVcoreSeconds": 4800});
    let (seconds, gb_seconds) = outcomes(&replay(CLUSTER, &[with(app(1, 0, 600, 40.0, 20.0), preempted)], &[]))[0];
    assert_near(seconds, 600.0, 3.0);
    assert_near(gb_seconds, 14_400.0, 144.0);
}

const GPU_CLUSTER: &str = "scheduler.calculator = 'dominant'
    nodes = [{ count = 4, memory = '16G' }, { count = 2, memory = '16G', label = 'gpu', resources = { gpu = 2 } }]
    queues.default = { capacity = 100, labels.gpu.capacity = 100 }";

/// It held three GPUs for 600 s. `map` is its `resourceSecondsMap`.
fn gpu_answer(map: &str, am_label: &str) -> String {
    let keys = json!({"appNodeLabelExpression": "gpu", "amNodeLabelExpression": am_label, "resourceSecondsMap": "MAP"});
    answer(&[with(app(1, 0, 600, 16.0, 4.0), keys)]).replace("\"MAP\"", map)
}

#[test]
fn gpus_and_labels_survive_in_every_form_of_the_map() {
    let (gpu, vcores) = (r#"{"key": "yarn.io/gpu", "value": "1800"}"#, r#"{"key": "vcores", "value": "2400"}"#);
    let maps = [
        format!(r#"{{"entry": {gpu}, "entry": {vcores}}}"#),
        format!(r#"{{"entry": [{vcores}, {gpu}]}}"#),
        r#"{"yarn.io/gpu": 1800}"#.into(),
    ];
    for (map, am_label) in maps.iter().zip(["gpu", "", "gpu"]) {
        let run = sandbox(GPU_CLUSTER, &gpu_answer(map, am_label)).run("s.toml", &[]);
        for row in run.rows("containers") {
            let is_labelled = ["node-4", "node-5"].contains(&row.text("node"));
            assert_eq!(is_labelled, am_label == "gpu" || !row.text("stage").is_empty(), "{row:?}");
        }
        assert_within_5_percent(outcomes(&run)[0].0, 600.0);
        // With one GPU on each node, its three tasks need two waves.
        let run = run.sandbox.run("s.toml", &["--set", "nodes.1.resources.gpu=1"]);
        assert_within_5_percent(outcomes(&run)[0].0, 1200.0);
    }
}

#[test]
fn a_label_or_a_resource_that_the_scenario_lacks_is_named() {
    let sandbox = sandbox(CLUSTER, &gpu_answer(r#"{"yarn.io/gpu": 1800, "fpga": 600}"#, "gpu"));
    let run = |ignore: &str| sandbox.yarnsim(&["run", "s.toml", "--set", &format!("workloads.0.ignore=[{ignore}]")]);
    run("").assert_fails(2, &["apps.json:1", "no node has the label \"gpu\""]);
    run("'label'").assert_fails(2, &["apps.json:1", "no node has the resource \"yarn.io/gpu\""]);
    assert_eq!(run("'label', 'resources'").status, 0);

    sandbox.write("init.toml", sandbox.yarnsim(&["init", "--trace", "apps.json"]).stdout);
    let (seconds, gb_seconds) = outcomes(&sandbox.run("init.toml", &[]))[0];
    assert_within_5_percent(seconds, 600.0);
    assert_within_5_percent(gb_seconds, 9600.0);
}

#[test]
fn a_window_has_what_was_left_of_each_application_at_its_start() {
    let apps = [
        app(1, 0, 7200, 100.0, 50.0),
        app(2, 600, 600, 8.0, 4.0),
        after_a_wait(app(3, 3000, 900, 8.0, 4.0), 1000),
        app(4, 5400, 600, 8.0, 4.0),
        app(5, 6000, 600, 8.0, 4.0),
    ];
    for window in [["from=1h", "to=100m"], ["from=2024-03-05T11:00:00Z", "to='2024-03-05 12:40+01:00'"]] {
        let sets = window.map(|key| format!("workloads.0.{key}"));
        let run = replay(CLUSTER, &apps, &[&sets[0], &sets[1]]);
        let apps = run.rows("apps");
        assert_eq!(apps.len(), 3);
        for (number, submit, seconds) in [(1, 0.0, 3600.0), (3, 0.0, 900.0), (4, 1800.0, 600.0)] {
            let row = apps.iter().find(|row| row.text("app") == format!("application_1_{number}")).unwrap();
            assert_eq!(row.number("submit_s"), submit);
            assert_within_5_percent(row.number("finish_s") - submit, seconds);
        }
        assert_within_5_percent(outcomes(&run).iter().map(|outcome| outcome.1).sum(), 360_000.0 + 7200.0 + 4800.0);
    }
}

#[test]
fn the_newest_listing_counts_in_any_order_of_the_files() {
    let running = |seconds| with(app(1, 0, seconds, 8.0, 4.0), json!({"state": "RUNNING", "finishedTime": 0}));
    let sandbox = Sandbox::with("early.json", answer(&[running(1000)]));
    sandbox.write("later.json", answer(&[running(3000)]));
    sandbox.write("last.json", answer(&[app(1, 0, 6000, 8.0, 4.0)]));
    for (files, gb_seconds) in [
        (&["early.json", "later.json"][..], 24_000.0),
        (&["later.json", "early.json"], 24_000.0),
        (&["early.json", "last.json", "later.json"], 48_000.0),
    ] {
        let info = sandbox.yarnsim(&[&["trace", "info", "--json"], files].concat()).json();
        assert_eq!((&info["jobs"], &info["gb_seconds"]), (&json!(1), &json!(gb_seconds)), "{files:?}");
    }
}

#[test]
fn an_answer_at_the_resource_managers_limit_gets_a_warning() {
    let warns = |finished: usize| {
        let mut apps: Vec<Value> = (0..finished).map(|number| app(number, number as u64, 60, 4.0, 2.0)).collect();
        apps.push(with(app(5000, 9, 1, 0.0, 0.0), json!({"state": "KILLED"})));
        apps.push(with(app(5001, 9, 60, 4.0, 2.0), json!({"state": "RUNNING", "finishedTime": 0})));
        let info = Sandbox::with("apps.json", answer(&apps)).yarnsim(&["trace", "info", "apps.json"]);
        info.stdout.contains("max-completed-applications")
    };
    assert_eq!([998, 999, 1000].map(warns), [false, true, false]);
}

#[test]
fn xml_and_a_conversion_give_the_same_job_as_json() {
    let xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\r\n<apps><app><id>application_1_1</id>
         <user>&#97;nn</user><queue><![CDATA[default]]></queue><state>FINISHED</state><diagnostics/><!-- <app> -->
         <startedTime>{START}</startedTime><finishedTime>{}</finishedTime><elapsedTime>600000</elapsedTime>
         <memorySeconds>9830400</memorySeconds><vcoreSeconds>2400</vcoreSeconds>
         <unmanagedApplication>false</unmanagedApplication>
         <resourceSecondsMap><entry><key>yarn.io/gpu</key><value>1800</value></entry>
           <entry><key>vcores</key><value>2400</value></entry></resourceSecondsMap><preemptedResourceSecondsMap/>
         <appNodeLabelExpression>gpu</appNodeLabelExpression><amNodeLabelExpression></amNodeLabelExpression></app></apps>",
        START + 600_000
    );
    let sandbox = sandbox(GPU_CLUSTER, &gpu_answer(r#"{"yarn.io/gpu": 1800}"#, ""));
    sandbox.write("apps.xml", xml);
    let converted = |file: &str| sandbox.yarnsim(&["trace", "convert", file]).stdout;
    assert_eq!(converted("apps.xml"), converted("apps.json"));
    assert_eq!(sandbox.yarnsim(&["trace", "info", "apps.xml", "--json"]).json()["gb_seconds"], 9600.0);

    sandbox.write("apps.csv", converted("apps.json"));
    let run = sandbox.run("s.toml", &["--trace", "apps.csv"]);
    assert_within_5_percent(outcomes(&run)[0].1, 9600.0);
    assert_eq!(
        run.rows_where("containers", "node", "node-4").len() + run.rows_where("containers", "node", "node-5").len() + 1,
        run.rows("containers").len()
    );
}

#[test]
fn an_application_with_only_an_am_can_be_converted() {
    let sandbox = sandbox(CLUSTER, &answer(&[app(1, 0, 900, 2.0, 1.0)]));
    assert_eq!(sandbox.yarnsim(&["trace", "convert", "apps.json", "--out", "apps.csv"]).status, 0);
    sandbox.yarnsim(&["trace", "convert", "apps.json", "--to", "sls"]).assert_fails(0, &["only an AM"]);
    let run = sandbox.run("s.toml", &["--trace", "apps.csv"]);
    assert_eq!(run.rows("containers").len(), 1);
    assert_near(outcomes(&run)[0].1, 1800.0, 4.0);
}
