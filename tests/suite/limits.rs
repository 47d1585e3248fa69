//! Past a limit, the refusal names it. The caps on memory and CPU turn a slow refusal into a failure.

use crate::harness::{Sandbox, project_file};

const CAPS: &str = "ulimit -v 1000000 -t 30";
const SCENARIO: &str = "nodes = [{}]\napps = [{ stages = [{ duration = 5 }] }]\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    std::fs::copy(project_file("workloads/small-day.tsv"), sandbox.path("day.tsv")).unwrap();
    sandbox
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &str, limit: &str) {
    let ran = sandbox.shell(&format!("{CAPS}; yarnsim {command}; exit $?"));
    assert!(ran.status == 2 && ran.stderr.contains(limit), "{command:.200} gave {}: {}", ran.status, ran.stderr);
    assert!(ran.stderr.len() < 1000 && !sandbox.path("out").exists(), "{command:.200}: {:.2000}", ran.stderr);
}

#[test]
fn settings() {
    let sandbox = sandbox();
    for (set, limit) in [
        ("nodes.0.count=4000000000", "to 1000000"),
        ("nodes=[{count=600000},{count=600000}]", "at most 1000000 nodes"),
        ("events=[{at=1,join={count=1000000}}]", "at most 1000000 nodes"),
        ("nodes.0.racks=4000000000", "to 1000000"),
        ("apps.0.count=4000000000", "to 1000000000"),
        ("apps.0.stages.0.tasks=4000000000", "to 1000000000"),
        ("apps=[{count=1000000,stages=[{tasks=1001,duration=5}]}]", "at most 1000000000 tasks"),
        ("apps=[{kind=\"spark\",stages=[{tasks=10000001,duration=5}]}]", "to 10000000"),
        ("timing.node_heartbeat=0", "at least 1ms"),
        ("timing.am_heartbeat=0", "at least 1ms"),
        ("timing.task_heartbeat=0s", "at least 1ms"),
        ("preemption.monitoring_interval=0", "at least 1ms"),
        ("output.sample_interval=0", "at least 1ms"),
        ("until=nan", "write a time"),
        ("nodes.0.memory=nan", "write a size"),
        ("nodes.0.count=nan", "whole number"),
        ("queues.a.capacity=nan", "from 0 to 100"),
        ("failures.task_probability=nan", "from 0 to 1"),
        ("until=inf", "ten years"),
        ("apps.0.submit=3654d", "ten years"),
        ("apps.0.stages.0.duration=1e300", "ten years"),
        ("nodes.0.memory=99999999999999999999G", "at most 1024T"),
        ("apps.0.stages.0.vcores=9223372036854775808", "to 1073741824"),
        (&format!("queues{}.capacity=100", ".q".repeat(65)), "64 deep"),
    ] {
        assert_refused(&sandbox, &format!("run s.toml --set '{set}'"), limit);
    }
}

#[test]
fn files() {
    let sandbox = sandbox();
    let queues: String = (0..10_001).map(|queue| format!("queues.q{queue}.capacity = '1w'\n")).collect();
    let nested = |open: &str| open.repeat(100_000);
    for (name, text, command, limit) in [
        ("queues.toml", format!("{SCENARIO}{queues}"), "run", "at most 10000 queues"),
        ("deep.toml", format!("seed = {}", nested("[")), "run", "recurs"),
        ("deep.json", format!("{{\"seed\": {}", nested("[")), "run", "depth"),
        ("deep.xml", format!("<allocations>{}", nested("<queue name='q'>")), "lint --conf", "100"),
        ("deep-trace.json", format!("{{\"job.start.ms\": 0, \"job.tasks\": {}", nested("[")), "trace info", "64"),
        ("deep-snapshot.json", format!("{{\"queues\": {}", nested("[")), "decide", "deep-snapshot.json"),
        ("tasks.csv", "app,submit,duration,tasks\na,0,5,4000000000".into(), "trace info", "to 1000000000"),
        ("all.csv", "app,submit,duration,tasks\na,0,5,1000000000".into(), "run s.toml --trace", "1000000000 tasks"),
        (
            "model.toml",
            "model = 1\nlength = '3000d'\narrivals.per_hour = 1e6\nclasses = [{ stages = [{ duration = 1 }] }]".into(),
            "trace generate",
            "10000000",
        ),
    ] {
        sandbox.write(name, text);
        assert_refused(&sandbox, &format!("{command} {name}"), limit);
    }
}

#[test]
fn a_trace_repeated_for_ever() {
    let sandbox = sandbox();
    let repeated = |times| format!("run s.toml --trace day.tsv --set workloads.0.repeat={times}");
    assert_refused(&sandbox, &repeated(1_000_000), "at most 1000000000 tasks");
    assert_refused(&sandbox, &repeated(5_000), "ten years");
}

#[test]
fn an_endless_line() {
    let sandbox = sandbox();
    let endless = "<(yes 1 | tr -d '\\n')";
    for (command, limit) in [
        ("run", "under 64 MB"),
        ("lint --conf", "under 64 MB"),
        ("check s.toml --baseline", "under 64 MB"),
        ("trace info", "not a pipe"),
    ] {
        assert_refused(&sandbox, &format!("{command} {endless}"), limit);
    }
    assert_refused(&sandbox, "decide <(printf '{\"'; yes 1 | tr -d '\\n')", "under 256 MB");
    // A gigabyte on one line, in a megabyte of gzip.
    sandbox.shell(
        "yes 1 | tr -d '\\n' | head -c 1M | gzip > part; for i in {1..1024}; do echo part; done | xargs cat > line.gz",
    );
    assert_refused(&sandbox, "trace info line.gz", "over 16 MB");
    sandbox.shell("cp line.gz line.jsonl.gz");
    assert_refused(&sandbox, "lockstep line.jsonl.gz", "over 16 MB");
}

#[test]
fn sweeps() {
    let sandbox = sandbox();
    let thousand = (1..=1000).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    let axes =
        ["nodes.0.count", "nodes.0.vcores", "nodes.0.racks", "until"].map(|key| format!("--vary {key}={thousand}"));
    assert_refused(&sandbox, &format!("sweep s.toml --jobs 1 {}", axes.join(" ")), "the 10000 variants");
    assert_refused(&sandbox, "sweep s.toml --jobs 1 --vary until=1,2 --seeds 500000000000", "1 to 100000");
}

#[test]
fn a_reducers_state() {
    let sandbox = sandbox();
    let attempt = r#"{"startTime": 5, "finishTime": 9, "result": "SUCCESS", "reduceShuffleBytes": 1e18}"#;
    let tasks = format!(r#"[{{"attempts": [{attempt}]}}]"#);
    sandbox
        .write("r.json", format!(r#"{{"jobID": "j", "submitTime": 1, "mapTasks": {tasks}, "reduceTasks": {tasks}}}"#));
    assert_refused(&sandbox, "run s.toml --trace r.json", "over 1024T");
}
