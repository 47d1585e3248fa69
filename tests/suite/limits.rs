//! Past a limit, the refusal names it. The caps on memory and CPU turn a slow refusal into a failure.

use crate::harness::{Sandbox, project_file};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

/// The promise of 5 s is for a release build.
const CAPS: &str = if cfg!(debug_assertions) { "ulimit -v 1000000 -t 30" } else { "ulimit -v 1000000 -t 5" };
const SCENARIO: &str = "nodes = [{}]\napps = [{ stages = [{ duration = 5 }] }]\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    std::fs::copy(project_file("workloads/small-day.tsv"), sandbox.path("day.tsv")).unwrap();
    sandbox
}

/// `start`, and then `unit` over and over, for so many megabytes. Streams of gzip may be joined end to end.
fn expanding(start: &[u8], unit: &[u8], megabytes: usize) -> Vec<u8> {
    [gzip(start), gzip(&unit.repeat((1 << 20) / unit.len())).repeat(megabytes)].concat()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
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
    let aliases: String = (0..40).map(|level| format!("a: &a{} [*a{level}, *a{level}]\n", level + 1)).collect();
    for (name, text, command, limit) in [
        ("queues.toml", format!("{SCENARIO}{queues}"), "run", "at most 10000 queues"),
        ("deep.toml", format!("seed = {}", nested("[")), "run", "recurs"),
        ("deep.json", format!("{{\"seed\": {}", nested("[")), "run", "depth"),
        ("deep.xml", format!("<allocations>{}", nested("<queue name='q'>")), "lint --conf", "100"),
        ("deep-trace.json", format!("{{\"job.start.ms\": 0, \"job.tasks\": {}", nested("[")), "trace info", "64"),
        ("deep-snapshot.json", format!("{{\"queues\": {}", nested("[")), "decide", "deep-snapshot.json"),
        ("deep-apps.xml", format!("<apps><app><startedTime>1</startedTime>{}", nested("<a>")), "trace info", "64 deep"),
        ("deep.yaml", format!("Classification:\n{}a", nested("- ")), "lint --conf", "220 deep"),
        ("deep-emr.json", format!("{{\"Classification\": {}", nested("[")), "lint --conf", "depth"),
        ("deep-baseline", format!("a = {}", nested("[")), "check s.toml --baseline", "recurs"),
        ("manifest.json", format!("{{\"format_version\": {}", nested("[")), "run", "recurs"),
        ("deep.jsonl.gz", format!("{{\"scenario\": {}", nested("[")), "lockstep", "recurs"),
        ("aliases.yaml", format!("Classification: &a0 [x]\n{aliases}"), "lint --conf", "64 MB"),
        ("key.json", format!("{{\"{}\": [{}1]}}", nested("key"), nested("1,")), "lint --conf", "4096 bytes"),
        (
            "key.yaml",
            format!("Classification:\n  ? {}\n  : [{}1]", nested("key"), nested("1,")),
            "lint --conf",
            "4096 bytes",
        ),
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
fn a_billion_copies_of_a_job() {
    let sandbox = sandbox();
    let job = |tasks| {
        let tasks = format!(r#"[{{"count": {tasks}, "container.duration.ms": 1000}}]"#);
        format!(r#"{{"job.start.ms": 0, "job.count": 1000000, "job.tasks": {tasks}}}"#) + "\n"
    };
    // The line on which the sum first passes 10^9.
    for (trace, line) in [(job(1).repeat(2000), 1001), (job(400).repeat(5), 3)] {
        sandbox.write("sls.json", trace);
        assert_refused(&sandbox, "trace info sls.json", &format!("sls.json:{line}:"));
        assert_refused(&sandbox, "run s.toml --trace sls.json", "at most 1000000000 tasks");
    }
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

/// Each file has a few megabytes, and expands to more than the cap on memory.
#[test]
fn compressed_traces_and_lists() {
    let sandbox = sandbox();
    let history = r#"{"format":"yarnsim-history","format_version":1,"sessions":["#;
    let app = "<apps><app><startedTime>1</startedTime>";
    let (trace, nodes) = ("trace info f.gz", "run s.toml --set nodes.0.path=f.gz");
    for (start, unit, command, limit) in [
        (r#"{"job.start.ms": 0, "job.id": ""#, "a", trace, "under 256 MB"),
        (app, "a", trace, "under 16 MB"),
        (app, "<name>a name that is some forty letters long</name>", trace, "under 16 MB"),
        (history, "1,", trace, "under 256 MB"),
        ("model = 1\nlength = '1h'\n[[classes]]\n", "#", trace, "at most 1 MB"),
        ("", r#"{"rack": "a", "nodes": [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}]}"#, nodes, "at most 1000000 nodes"),
        ("time\n", "1\n", "run s.toml --set nodes.0.spot.path=f.gz", "at most 100000 times"),
    ] {
        sandbox.write("f.gz", expanding(start.as_bytes(), unit.as_bytes(), 1100));
        assert_refused(&sandbox, command, limit);
    }
    for cell in [",", ",\"\""] {
        sandbox.write("f.gz", expanding(b"app,submit,duration\na,0,5", cell.as_bytes(), 15));
        assert_refused(&sandbox, trace, "at most 16384 cells");
    }
}

/// A history passes over what is too large, so each of these is refused for having nothing else.
#[test]
fn compressed_histories() {
    let sandbox = sandbox();
    let avro = |fields: &str, data: &[u8]| {
        let fields = format!(r#"{{"name": "type", "type": "string"}}, {fields}"#);
        [format!("Avro-Binary\n{{\"type\": \"record\", \"fields\": [{fields}]}}\n").as_bytes(), data].concat()
    };
    let event = r#"{"name": "event", "type": {"type": "record", "fields": []}}"#;
    let nulls = format!(r#"{event}, {{"name": "nulls", "type": {{"type": "array", "items": "null"}}}}"#);
    for (start, unit, limit) in [
        (b"{\"Event\":\"SparkListenerJobStart\",\"x\":\"".into(), &b"a"[..], "over 128 MB"),
        (b"Avro-Json\n{}\n{\"type\":\"".into(), b"a", "over 128 MB"),
        (b"Avro-Binary\n".into(), b"a", "first two lines"),
        // A text of 2^48 bytes, and then events of five bytes that each hold 250,000 nulls.
        (avro(event, b"\x80\x80\x80\x80\x80\x80\x80\x01"), b"a", "cut short or damaged"),
        (avro(&nulls, b""), b"\0\xa0\xc2\x1e\0", "cut short or damaged"),
    ] {
        sandbox.write("f.gz", expanding(&start, unit, 130));
        assert_refused(&sandbox, "replay f.gz", limit);
    }

    sandbox.shell(&format!("cp {}/*.jhist .", project_file("tests/samples/history")));
    sandbox.write("job_1798695449633_0004_conf.xml.gz", expanding(b"<configuration>", b"a", 1100));
    let ran = sandbox.shell(&format!("{CAPS}; yarnsim trace info *.jhist 2>&1"));
    assert!(ran.status == 0 && ran.stdout.contains("must be under 64 MB"), "{}", ran.stdout);
}

#[test]
fn every_compression() {
    let sandbox = sandbox();
    // A zstd frame with a window of 128 KB, and one block that repeats a byte so many times.
    let zstd = b"\x28\xb5\x2f\xfd\0\x38\x03\0\x101".repeat(10_000);
    let block = snap::raw::Encoder::new().compress_vec(&[b'1'; 1 << 20]).unwrap();
    let snappy = [b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01", &(block.len() as u32).to_be_bytes()[..], &block].concat();
    let lz4 = b"LZ4Block\x20\x01\0\0\0\xff\xff\xff\x7f\0\0\0\0\0";
    for (bytes, limit) in [(zstd, "over 16 MB"), (snappy.repeat(20), "over 16 MB"), (lz4.into(), "over 32 MB")] {
        sandbox.write("f", bytes);
        assert_refused(&sandbox, "trace info f", limit);
    }
}

#[test]
fn stored_files() {
    let sandbox = sandbox();
    // Files of zeros that take no room on the disk.
    sandbox.shell("mkdir old && truncate -s 2G old/{manifest,sweep}.json policy.json");
    assert_refused(&sandbox, "why old", "under 256 MB");
    assert_refused(&sandbox, "merge old --out out", "under 256 MB");
    assert_refused(&sandbox, "run s.toml --out old", "not from an earlier run");
    assert_refused(&sandbox, "run s.toml --set nodes.0.autoscale.path=policy.json", "under 64 MB");
}

#[test]
fn a_recordings_numbers() {
    let sandbox = sandbox();
    let recording = project_file("tests/recordings/yarn-45-spared.jsonl.gz");
    for edit in [r#"s/"submit","app":2/&147483647/"#, r#"s/"count":[1-9]/&000000000000000000/"#] {
        sandbox.shell(&format!("zcat {recording} | sed '2,${edit}' > r.jsonl.gz"));
        assert_refused(&sandbox, "lockstep r.jsonl.gz", "past the limits of a run");
    }
}

#[test]
fn an_endless_answer() {
    let sandbox = Sandbox::with("policy", r#"printf '{"victims": ['; yes '{"id": "a"},' | tr -d '\n'"#);
    let snapshot = project_file("tests/released/0.1.0/study/out/run/snapshot.json");
    let ran = sandbox.shell(&format!("{CAPS}; yarnsim decide {snapshot} --policy 'exec:sh policy'"));
    ran.assert_fails(3, &["not under 64 MB"]);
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
