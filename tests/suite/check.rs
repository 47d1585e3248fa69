//! `yarnsim check`: expectations, baselines and reports.

use crate::harness::{Ran, Sandbox};

/// One task of 100 s, which allocates one container and finishes one application.
pub const JOB: &str = r#"
nodes = [{ memory = "4G" }]
apps = [{ name = "job", am = "unmanaged", stages = [{ duration = "100s" }] }]
"#;

/// The AM leaves no room for its task.
const STUCK: &str = "nodes = [{ memory = '8G' }]\napps = [{ am.memory = '8G', stages = [{ duration = '1m' }] }]\n";

pub fn with_files(files: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, scenario, more) in files {
        std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        sandbox.write(name, format!("{scenario}{more}"));
    }
    sandbox
}

fn check(scenario: &str, more: &str) -> Ran {
    with_files(&[("s.toml", scenario, more)]).yarnsim(&["check", "s.toml"])
}

#[track_caller]
pub fn assert_says(ran: &Ran, status: i32, words: &[&str]) {
    assert_eq!(ran.status, status, "{}{}", ran.stdout, ran.stderr);
    for word in words {
        assert!(ran.stdout.contains(word), "{word:?} is missing from: {}", ran.stdout);
    }
}

pub fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

#[test]
fn every_file_and_variant_is_checked_and_a_broken_one_hides_nothing() {
    let variant = "expect.apps_finished = 1\nvariants.two = { set = 'apps.0.count=2', expect.apps_finished = 3 }";
    let sandbox = with_files(&[
        ("all/a.toml", "nodes = [", ""),
        ("all/b.TOML", JOB, variant),
        (
            "all/deeper/c.json",
            r#"{"nodes": [{}], "apps": [{"stages": [{"duration": 9}]}], "expect": {"verdict": "finished"}}"#,
            "",
        ),
        ("all/.hidden/d.toml", "not a scenario", ""),
        ("all/notes.md", "not a scenario", ""),
    ]);
    assert_eq!(sandbox.yarnsim(&["run", "all/b.TOML", "--out", "all/out"]).status, 0);
    let reports = |jobs: &str| {
        let ran = sandbox.yarnsim(&[
            "check",
            "all",
            "./all/b.TOML",
            "--jobs",
            jobs,
            "--junit",
            "r/j.xml",
            "--markdown",
            "m.md",
        ]);
        let broken = "all/b.TOML:5: apps_finished is 2, expected 3";
        assert_says(&ran, 2, &["ERROR   all/a.toml", broken, "2 passed, 1 failed, 1 could not be checked"]);
        (ran.stdout, read(&sandbox, "r/j.xml"), read(&sandbox, "m.md"))
    };
    let (printed, junit, markdown) = reports("1");
    assert!(markdown.contains("| `all/b.TOML --variant two` | `apps_finished` | `2` | `3` |"), "{markdown}");
    let document = roxmltree::Document::parse(&junit).unwrap();
    let count = |tag: &str| document.descendants().filter(|node| node.has_tag_name(tag)).count().to_string();
    let suite = document.root_element().first_element_child().unwrap();
    assert_eq!(["testcase", "failure", "error"].map(count), ["4", "1", "1"]);
    assert_eq!(["tests", "failures", "errors"].map(|name| suite.attribute(name).unwrap()), ["4", "1", "1"]);
    assert_eq!((printed, junit.clone(), markdown), reports("2"));
    assert_says(
        &sandbox.yarnsim(&["check", "all/b.TOML", "all/deeper", "--variant", "two"]),
        2,
        &["1 failed", "deeper: no"],
    );
}

#[test]
fn a_workload_model_beside_its_scenario_is_not_taken_for_one() {
    let model = std::fs::read_to_string(crate::harness::project_file("workloads/gangs.toml")).unwrap();
    let scenario =
        "until = '30m'\nnodes = [{ count = 50 }]\nworkloads = [{ path = 'model.toml' }]\nexpect.apps_failed = 0";
    let sandbox = with_files(&[("model.toml", &model, ""), ("s.toml", scenario, "")]);
    assert_says(&sandbox.yarnsim(&["check", "."]), 0, &["1 passed, 0 failed"]);
}

#[test]
fn a_stall_or_a_rejection_fails_unless_it_is_expected() {
    assert_says(&check(STUCK, "expect.am_preemptions = 0"), 1, &["verdict is deadlock"]);
    assert_says(&check(STUCK, "expect.verdict = '!= livelock'"), 1, &["verdict is deadlock"]);
    assert_says(&check(STUCK, "expect.verdict = 'deadlock'"), 0, &[]);
    let livelock = crate::harness::project_file("scenarios/returned-kills.toml");
    let ran = Sandbox::new().yarnsim(&["check", &livelock, "--set", "expect={apps_failed=0}"]);
    assert_says(&ran, 1, &["verdict is livelock"]);

    let stopped = "queues.default = { capacity = 100, state = 'stopped' }\n";
    for warmup in ["", "warmup = '1m'\n"] {
        let ran = check(JOB, &format!("{stopped}{warmup}expect.verdict = 'finished'"));
        assert_says(&ran, 1, &["apps_rejected is 1 (the first: job: "]);
    }
    assert_says(&check(JOB, &format!("{stopped}expect.apps_rejected = '<= 1'")), 0, &[]);
}

#[test]
fn only_the_files_that_yarnsim_wrote_are_left_out_of_a_folder() {
    let (passes, fails) = ("expect.apps_finished = 1", "expect.apps_finished = 2");
    let sandbox = with_files(&[
        ("all/a.toml", JOB, passes),
        ("all/run/b.toml", JOB, fails),
        ("all/run/charts/c.toml", JOB, fails),
        ("all/sweep/runs/d.json", r#"{"nodes": [{}], "expect": {"verdict": "deadlock"}}"#, ""),
        ("all/sweep/e.toml", JOB, fails),
        ("all/.old/f.toml", JOB, fails),
    ]);
    let wrote = sandbox.shell(
        "yarnsim run all/a.toml --snapshot-at 5s --out all/run && yarnsim run all/a.toml --out all &&
         yarnsim sweep all/a.toml --vary until=1h,2h --out all/sweep",
    );
    assert_eq!(wrote.status, 0, "{}", wrote.stderr);
    let ran = sandbox.yarnsim(&["check", "all"]);
    assert_says(&ran, 1, &["b.toml", "c.toml", "d.json", "e.toml", "1 passed, 4 failed\n"]);
    assert!(ran.stderr.contains("all/.old is hidden"), "{}", ran.stderr);
    assert_says(&sandbox.yarnsim(&["check", "all/run"]), 1, &["0 passed, 2 failed\n"]);
    assert_says(&sandbox.yarnsim(&["check", "all/.old"]), 1, &["0 passed, 1 failed\n"]);
}

#[test]
fn a_failed_application_fails_unless_it_is_expected() {
    let job = "nodes = [{}]\napps = [{ name = 'job', max_attempts = 1, stages = [{ duration = '10m' }] }]\n";
    let drain = "events = [{ at = '1m', drain = 'node-0', timeout = '10s' }]\n";
    for cause in [drain, &format!("{drain}warmup = '5s'\n"), "failures.task_probability = 1\n"] {
        let ran = check(job, &format!("{cause}expect.verdict = 'finished'"));
        assert_says(&ran, 1, &["apps_failed is 1 (the first: job: "]);
    }
    assert_says(&check(job, &format!("{drain}expect.apps_failed = 1")), 0, &[]);
    assert_says(&check(job, &format!("{drain}expect.apps_rejected = 0")), 1, &["apps_failed is 1"]);
}

#[test]
fn a_misspelt_hadoop_property_fails_and_an_unrelated_one_does_not() {
    let property =
        |name: &str, value: &str| format!("<property><name>{name}</name><value>{value}</value></property>\n");
    let queues = property("yarn.scheduler.capacity.root.queues", "default")
        + &property("yarn.scheduler.capacity.root.default.capacity", "100");
    for (name, status, words) in [
        ("yarn.scheduler.capacity.root.default.user-limit-facter", 1, "misspelt (capacity-scheduler.xml:4"),
        ("yarn.scheduler.capacity.root.default.user-limit-factor", 0, "1 passed"),
        ("dfs.replication", 0, "1 passed"),
    ] {
        let xml = format!("<configuration>\n{queues}{}</configuration>", property(name, "2"));
        let sandbox = with_files(&[("s.toml", JOB, "expect.apps_finished = 1"), ("capacity-scheduler.xml", &xml, "")]);
        assert_says(&sandbox.yarnsim(&["check", "s.toml", "--conf", "capacity-scheduler.xml"]), status, &[words]);
    }
}

#[test]
fn every_seed_has_to_pass() {
    let scenario = JOB.replace("\"100s\"", "{ uniform = ['10s', '200s'] }");
    let sandbox = with_files(&[("s.toml", &scenario, "expect.end_time_s = '<= 100'")]);
    let with_seeds = |first: u64, count: u64| {
        sandbox.yarnsim(&["check", "s.toml", &format!("--seed={first}"), &format!("--seeds={count}")])
    };
    let passes = |seed: &u64| with_seeds(*seed, 1).status == 0;
    let first = (1..).find(passes).unwrap();
    let failing: Vec<String> = (first..first + 8).filter(|seed| !passes(seed)).map(|seed| seed.to_string()).collect();
    let listed = format!("seeds that fail is {} (seed {})", failing.len(), failing.join(", "));
    assert_says(&with_seeds(first, 8), 1, &[&listed, "end_time_s is", &format!("run s.toml --seed {}", failing[0])]);
    assert_says(&with_seeds(u64::MAX, 2), 2, &["smaller --seed"]);

    let lax = ["check", "s.toml", "--set", "expect.end_time_s=<= 210", "--baseline", "base.txt"];
    assert_says(&sandbox.yarnsim(&[&lax[..], &["--update-baseline"]].concat()), 0, &[]);
    let ran = sandbox.yarnsim(&[&lax[..], &["--seeds", "8"]].concat());
    assert_says(&ran, 0, &["1 expectation with each of 8 seeds, 31 baseline figures with the first"]);
}

#[test]
fn what_cannot_be_checked_never_passes() {
    for (more, status, reason) in [
        ("", 2, "nothing to check"),
        ("[expect]", 2, "nothing to check"),
        ("expect.apps_finished = 1\nvariants.v.set = 'seed=2'", 2, "--variant v: there is nothing to check"),
        ("expect.apps_finishd = 1", 2, "did you mean `apps_finished`?"),
        ("expect.queues.defalt.apps_finished = 1", 2, "no figure `queues.defalt.apps_finished`"),
        ("expect.verdict = '!= dedlock'", 2, "did you mean `deadlock`?"),
        ("expect.am_preemptions = '!= many'", 2, "a number"),
        ("expect.apps_finished = 1\ntolerance.utilisation = '1%'", 2, "did you mean `utilization`?"),
        ("expect.apps_finished = 1\ntolerance.utilization = -1", 2, "a number from 0"),
        ("expect.reclaim_p50_s = '<= 10'", 1, "reclaim_p50_s is null (nothing to measure), expected <= 10"),
        ("expect.reclaim_p50_s = '!= 10'", 1, "reclaim_p50_s is null"),
    ] {
        assert_says(&check(JOB, more), status, &[reason]);
    }
    let sandbox = with_files(&[("empty/notes.md", "", ""), ("s.toml", JOB, "expect.apps_finished = 1")]);
    assert_says(&sandbox.yarnsim(&["check", "s.toml", "empty"]), 2, &["empty: no scenario was found", "1 passed"]);
    assert_says(&sandbox.yarnsim(&["check", "s.toml", "missing"]), 2, &["ERROR   missing", "1 passed"]);
    sandbox.yarnsim(&["check", ".", "--junit", "s.toml"]).assert_fails(2, &["a file of its own"]);
}

#[test]
#[cfg(unix)]
fn the_printed_command_repeats_the_failure_whatever_the_names() {
    let (name, conf) = ("-it's $HOME `x` <b>&|\u{1b}.toml", "my conf/capacity-scheduler.xml");
    let property = |name, value| {
        format!("<property><name>yarn.scheduler.capacity.root.{name}</name><value>{value}</value></property>")
    };
    let xml =
        format!("<configuration>{}{}</configuration>", property("queues", "only"), property("only.capacity", "100"));
    let variant = "expect.verdict = 'finished'\nvariants.'-a \"b\"'.expect.queues.only.apps_finished = 1";
    let sandbox = with_files(&[(name, JOB, variant), (conf, &xml, "")]);
    let options = ["--conf", "my conf", "--set", "apps.0.count = 3", "--junit", "j.xml", "--markdown", "m.md"];
    let ran = sandbox.yarnsim(&[&["check"], &options[..], &["--", name]].concat());
    let broken = "queues.only.apps_finished is 3, expected 1";
    assert_says(&ran, 1, &[broken]);

    let command = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("repeat: ")).unwrap();
    let again =
        std::process::Command::new("bash").args(["-c", command]).current_dir(sandbox.path("")).output().unwrap();
    assert!(again.status.code() == Some(1) && String::from_utf8_lossy(&again.stderr).contains(broken), "{again:?}");

    // The reports call the program by its name alone.
    let command = &command.replace(crate::harness::YARNSIM, "yarnsim");
    let (junit, markdown) = (read(&sandbox, "j.xml"), read(&sandbox, "m.md"));
    let document = roxmltree::Document::parse(&junit).unwrap();
    assert!(document.descendants().any(|node| node.text().is_some_and(|text| text.ends_with(command))));
    assert!(
        markdown.contains("| `` -it's $HOME `x` <b>&\\|\u{fffd}.toml `` |") && markdown.contains(command),
        "{markdown}"
    );
}

const BASELINE: [&str; 4] = ["check", "all", "--baseline", "all/base.txt"];

fn against_baseline(sandbox: &Sandbox, options: &[&str]) -> Ran {
    sandbox.yarnsim(&[&BASELINE[..], options].concat())
}

#[test]
fn a_baseline_is_exact_unless_the_scenario_has_a_tolerance() {
    let sandbox = with_files(&[("all/s.toml", &JOB.replace("duration", "tasks = 10, duration"), "")]);
    against_baseline(&sandbox, &[]).assert_fails(2, &["--update-baseline"]);
    assert_says(&against_baseline(&sandbox, &["--update-baseline"]), 0, &[]);
    assert_says(&against_baseline(&sandbox, &[]), 0, &["31 baseline figures"]);

    // Eleven containers are one more than ten, and 10% more.
    let with_eleven = |tolerance: &str| {
        let tolerance = format!("tolerance={{ default = 'any', {tolerance} }}");
        against_baseline(&sandbox, &["--set", "apps.0.stages.0.tasks=11", "--set", &tolerance])
    };
    for (margin, status) in [("0", 1), ("0.9", 1), ("1", 0), ("'9.5%'", 1), ("'10%'", 0)] {
        assert_says(&with_eleven(&format!("containers_allocated = {margin}")), status, &[]);
    }
    assert_says(&with_eleven("containers_allocated = '5%'"), 1, &["containers_allocated is 11, expected 10 +/- 5%"]);
    assert_says(&with_eleven("'ledger.useful' = 1"), 1, &["ledger.useful is 1100.0, expected an entry"]);
    assert_says(&with_eleven(""), 2, &["nothing to check"]);
    let slower = ["--set", "apps.0.stages.0.duration=101s", "--set"];
    let ran =
        against_baseline(&sandbox, &[&slower[..], &["tolerance={ default = '5%', queues.default = 0 }"]].concat());
    assert_says(&ran, 1, &["queues.root.default.job_time_mean_s is"]);
    assert!(!ran.stdout.contains("end_time_s"), "{}", ran.stdout);
    let ran = against_baseline(&sandbox, &["--set", "until=1", "--set", "tolerance.default=1e9"]);
    assert_says(&ran, 1, &["job_time_mean_s is null", "verdict is time_limit, expected finished"]);
}

#[test]
fn a_baseline_notices_runs_that_come_and_go_and_an_update_loses_no_others() {
    let sandbox = with_files(&[("all/a.toml", JOB, "variants.v.set = 'seed=2'"), ("all/b.toml", JOB, "")]);
    against_baseline(&sandbox, &["--update-baseline"]);
    let stored = read(&sandbox, "all/base.txt");
    assert!(stored.contains("[\"a.toml --variant v\"]\nverdict = \"finished\"\n"), "{stored}");
    let one = sandbox.path("all/b.toml");
    let ran = sandbox.yarnsim(&["check", one.to_str().unwrap(), "--baseline", "all/base.txt", "--update-baseline"]);
    assert_says(&ran, 0, &["1 passed"]);
    sandbox.write("all/a.toml", "nodes = [");
    assert_says(&against_baseline(&sandbox, &["--update-baseline"]), 2, &["1 passed"]);
    assert_eq!(read(&sandbox, "all/base.txt"), stored);

    sandbox.write("all/base.txt", format!("\u{feff}{}", stored.replace('\n', "\r\n")));
    sandbox.write("all/a.toml", JOB);
    sandbox.write("all/c.toml", JOB);
    let ran = against_baseline(&sandbox, &[]);
    assert_says(
        &ran,
        1,
        &["2 passed, 2 failed", "this run is new", "FAILED  all/a.toml --variant v", "this run is gone"],
    );
    against_baseline(&sandbox, &["--update-baseline"]);
    assert_says(&against_baseline(&sandbox, &[]), 0, &["3 passed"]);
}

#[test]
fn a_figure_that_an_upgrade_adds_to_a_group_fails_no_baseline() {
    let sandbox = with_files(&[("all/s.toml", JOB, "tolerance.ledger = 1")]);
    against_baseline(&sandbox, &["--update-baseline"]);
    sandbox.shell("sed -i /ledger.useful/d all/base.txt");
    assert_says(&against_baseline(&sandbox, &[]), 1, &["ledger.useful is 100.0, expected an entry"]);
    sandbox.shell("sed -i /yarnsim_version/d all/base.txt");
    assert_says(&against_baseline(&sandbox, &[]), 0, &[]);
    let named = against_baseline(&sandbox, &["--set", "tolerance={ 'ledger.useful' = 1 }"]);
    assert_says(&named, 1, &["ledger.useful is 100.0, expected an entry"]);
}

#[test]
fn a_file_that_is_no_baseline_is_refused_and_left_alone() {
    for (text, reason) in [
        ("baseline_version = 2", "version 1, not 2"),
        (JOB, "not a baseline"),
        ("baseline_version = 1\n<<<<<<< HEAD", "base.txt:2"),
        ("baseline_version = 1\n['s.toml']\nutilization = nan", "`utilization` of s.toml"),
    ] {
        let sandbox = with_files(&[("all/s.toml", JOB, ""), ("all/base.txt", text, "")]);
        against_baseline(&sandbox, &["--update-baseline"]).assert_fails(2, &[reason]);
        assert_eq!(read(&sandbox, "all/base.txt"), text);
    }
}

#[test]
#[cfg(unix)]
fn a_policy_that_fails_is_exit_status_3_and_the_rest_is_still_checked() {
    let preempting = crate::harness::project_file("scenarios/yarn-2069.toml");
    let sandbox = with_files(&[("s.toml", JOB, "expect.apps_finished = 1")]);
    let ran = sandbox.yarnsim(&["check", &preempting, "s.toml", "--policy", "exec:false"]);
    assert_says(&ran, 3, &["ok      s.toml", "policy `exec:false` ended"]);
}

#[test]
fn a_malformed_variant_keeps_every_case_of_its_file_from_loading() {
    let variants = "variants.good = { set = 'seed=2', expect.apps_finished = 1 }\nvariants.bad.sett = 'seed=3'";
    let ran = check(JOB, &format!("expect.apps_finished = 1\n{variants}"));
    assert_says(&ran, 2, &["3 could not be checked"]);
    assert_eq!(ran.stdout.matches("unknown key `variants.bad.sett`").count(), 3);
}
