//! What a trace records of a job reaches the run: its queue, its sizes, its settings, and when it ran.

use crate::harness::{Run, Sandbox, assert_near};
use serde_json::{Value, json};

const NODES: &str = "nodes = [{ count = 10, memory = '16G' }]\nworkloads = [{ path = 'trace' }]\n";

fn sandbox(trace: &str, scenario: &str) -> Sandbox {
    let sandbox = Sandbox::with("trace", trace);
    sandbox.write("s.toml", format!("{NODES}{scenario}"));
    sandbox
}

#[test]
fn a_queue_that_the_scenario_lacks_goes_where_hadoop_sends_it_or_is_refused() {
    let csv = "app,submit,user,queue,duration\na,0,ann,root.retired,5\n";
    let sls = r#"{"job.user": "ann", "job.queue.name": "root.retired", "job.tasks": [{"duration.ms": 5}]}"#;
    let queues = "queues = { prod.capacity = '1w', adhoc.capacity = '1w' }\n";
    let mapped = format!("{queues}scheduler.queue_mappings = ['u:ann:adhoc']\n");
    for trace in [csv, sls] {
        for scenario in [queues, &mapped] {
            sandbox(trace, scenario)
                .yarnsim(&["run", "s.toml"])
                .assert_fails(2, &["trace:", "\"root.retired\"", "queue_map"]);
        }
        for (scenario, set, queue) in [
            (queues, "workloads.0.queue_map={ 'root.retired' = 'prod' }", "root.prod"),
            (queues, "workloads.0.queues={ adhoc = 1 }", "root.adhoc"),
            (queues, "queues.root.auto_create=flexible", "root.retired"),
            (&mapped, "scheduler.queue_mappings_override=true", "root.adhoc"),
            ("", "scheduler.kind=fair", "root.retired"),
        ] {
            let run = sandbox(trace, scenario).run("s.toml", &["--set", set]);
            assert_eq!(run.rows("apps")[0].text("queue"), queue, "{set}");
        }
    }
}

#[test]
fn init_writes_a_scenario_to_edit_when_the_configuration_lacks_a_queue() {
    let sandbox = Sandbox::with("t.csv", "app,submit,queue,duration\na,0,retired,5\n");
    let conf = crate::harness::project_file("examples/hadoop-conf");
    let written = sandbox.yarnsim(&["init", "--trace", "t.csv", "--conf", &conf]);
    written.assert_fails(0, &["needs an edit", "\"retired\""]);
    sandbox
        .write("s.toml", written.stdout.replace("# queue_map = { RECORDED = \"LEAF\" }", "queue_map.retired = 'prod'"));
    assert_eq!(sandbox.run("s.toml", &[]).figure("queues/root.prod/apps_finished"), 1.0);
}

#[test]
fn sls_is_read_and_written_under_its_old_keys_and_its_new_ones() {
    let trace = r#"{"am.memory": 2048, "job.tasks": [{"count": 8, "container.duration.ms": 600000, "container.memory": 8192}]}"#;
    let run = sandbox(trace, "").run("s.toml", &[]);
    assert_eq!(run.figure("ledger/useful"), 38_400.0);
    assert_eq!(run.rows_where("containers", "stage", "")[0].number("memory_mb"), 2048.0);

    let stream = r#"{"yarn.sls.am.type": "stream", "job.end.ms": 600000, "job.tasks": [{"duration.ms": 5}]}"#;
    let written = sandbox(stream, "").yarnsim(&["trace", "convert", "trace", "--to", "sls"]).json();
    assert_eq!([&written["yarn.sls.am.type"], &written["am.type"]], ["stream"; 2]);
}

/// Maps that ran from 10 s to 40 s and to 610 s, and a reduce from 612 s to 672 s.
fn rumen(properties: Value) -> String {
    let submit = 1_709_632_800_000u64;
    let task = |from: u64, to: u64| json!({"attempts": [{"result": "SUCCESS", "startTime": submit + from * 1000, "finishTime": submit + to * 1000}]});
    let job = json!({
        "jobID": "job_1", "submitTime": submit, "jobProperties": properties,
        "mapTasks": [task(10, 40), task(10, 610)], "reduceTasks": [task(612, 672)],
    });
    job.to_string()
}

#[test]
fn a_rumen_jobs_slow_start_applies_unless_the_workload_has_its_own() {
    let reduce_allocated = |run: Run| run.rows_where("containers", "stage", "reduce")[0].number("allocated_s");
    for key in ["mapreduce.job.reduce.slowstart.completedmaps", "mapred.reduce.slowstart.completed.maps"] {
        let sandbox = || sandbox(&rumen(json!({key: "1.0"})), "");
        assert_near(reduce_allocated(sandbox().run("s.toml", &[])), 610.0, 5.0);
        assert_near(
            reduce_allocated(sandbox().run("s.toml", &["--set=workloads.0.mapreduce.slow_start=0.5"])),
            40.0,
            5.0,
        );
        let sandbox = sandbox();
        sandbox.write("trace", sandbox.yarnsim(&["trace", "convert", "trace"]).stdout);
        assert_near(reduce_allocated(sandbox.run("s.toml", &[])), 610.0, 5.0);
    }
}

#[test]
fn a_window_has_the_rest_of_the_tasks_whose_times_are_recorded() {
    let useful = |trace: &str, from: &str| {
        sandbox(trace, "queues.queue1 = {}")
            .run("s.toml", &["--set", &format!("workloads.0.from={from}")])
            .figure("ledger/useful")
    };
    assert_eq!(useful(&rumen(json!({})), "110s"), 500.0 + 60.0);
    // Four processors from 50 s to 150 s, and a job that has ended.
    let swf = "; Version: 2.2\n; UnixStartTime: 1709632800
        1 0 50 100 4 -1 -1 4 -1 -1 1 1 1 -1 1 -1 -1 -1\n2 5 0 9 1 -1 -1 1 -1 -1 1 1 1 -1 1 -1 -1 -1\n";
    assert_eq!([useful(swf, "20s"), useful(swf, "2m"), useful(swf, "2024-03-05T10:02:00Z")], [400.0, 120.0, 120.0]);
}

#[test]
fn an_swf_job_counts_once_whether_or_not_a_row_sums_up_its_parts() {
    let row = |job, submit, run, processors, status| {
        format!("{job} {submit} 0 {run} {processors} -1 -1 -1 -1 -1 {status} 1 1 -1 1 -1 -1 -1\n")
    };
    let (other, first, last, whole) =
        (row(1, 10, 100, 4, 1), row(2, 10, 300, 8, 2), row(2, -1, 200, 8, 3), row(2, 10, 500, 8, 1));
    let narrower = row(2, -1, 400, 4, 4);
    for rows in [
        &[&other, &first, &last][..],
        &[&first, &other, &narrower],
        &[&other, &whole, &first, &last],
        &[&first, &last, &other, &whole],
    ] {
        let trace: String = rows.iter().map(|row| row.as_str()).collect();
        let info = sandbox(&trace, "").yarnsim(&["trace", "info", "trace", "--json"]).json();
        assert_eq!((&info["jobs"], &info["task_seconds"]), (&json!(2), &json!(4400.0)), "{trace}");
    }
}
