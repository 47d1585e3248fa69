//! `--conf`, `scheduler.conf` and `init`, on files that are written here.

use crate::harness::{Sandbox, project_file};
use crate::random;
use serde_json::{Value, json};

/// Each line is `NAME=VALUE`, and becomes the line after its own number. `~` stands for the CapacityScheduler's prefix.
pub fn properties(lines: &str) -> String {
    let property = |line: &str| {
        let (name, value) = line.trim().split_once('=').unwrap();
        let name = name.replace('~', "yarn.scheduler.capacity.");
        format!("<property><name>{name}</name><value>{value}</value></property>\n")
    };
    format!("<configuration>\n{}</configuration>\n", lines.lines().map(property).collect::<String>())
}

const SCENARIO: &str = r#"
    nodes = [{ count = 10, memory = "10G" }]
    queues = { a.capacity = 90, b.capacity = 10 }
    preemption.max_wait_before_kill = "1s"
    apps = [{ queue = "a", am = "unmanaged", stages = [{ tasks = 200, duration = "10m" }] }]
    until = "5m"
"#;

fn with_folder() -> Sandbox {
    let sandbox = Sandbox::with("s.toml", SCENARIO);
    std::fs::create_dir(sandbox.path("etc")).unwrap();
    sandbox.write("etc/queues.xml", properties("~root.queues=a,c\n~root.a.capacity=30\n~root.c.capacity=70"));
    let site = "yarn.resourcemanager.scheduler.monitor.enable=true
                yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=7000";
    sandbox.write("etc/site.xml", properties(site));
    sandbox.write("etc/log4j.properties", "log4j.rootLogger=INFO");
    sandbox
}

#[test]
fn a_configuration_beats_the_scenario_and_a_set_beats_both() {
    // One user stops one container past the guarantee.
    for (options, containers, wait, policy) in [
        (&[][..], 91.0, "1s", None),
        (&["--conf", "etc"], 31.0, "7000ms", Some("hadoop")),
        (&["--conf", "etc/queues.xml"], 31.0, "1s", None),
        (&["--set", "scheduler.conf=etc", "--set", "preemption.max_wait_before_kill=2s"], 31.0, "2s", Some("hadoop")),
        (&["--set", "queues.a.user_limit_factor=2", "--conf", "etc", "--policy", "none"], 61.0, "7000ms", Some("none")),
    ] {
        let run = with_folder().run("s.toml", options);
        let preemption = &run.sandbox.manifest()["scenario"]["preemption"];
        assert_eq!(run.figure("containers_allocated"), containers, "{options:?}");
        assert_eq!((preemption["max_wait_before_kill"].as_str(), preemption["policy"].as_str()), (Some(wait), policy));
    }
}

#[test]
fn the_manifest_repeats_the_run_without_the_files() {
    let run = with_folder().run("s.toml", &["--conf", "etc"]);
    let manifest = run.sandbox.manifest();
    assert!(
        manifest["inputs"].to_string().contains("queues.xml") && manifest["inputs"].to_string().contains("site.xml")
    );
    assert_eq!(Sandbox::with("s.json", manifest["scenario"].to_string()).run("s.json", &[]).summary, run.summary);
}

#[test]
fn a_scenarios_configuration_is_found_from_its_folder() {
    let sandbox = with_folder();
    sandbox.write("etc/s.toml", format!("scheduler.conf = ['queues.xml']\n{SCENARIO}"));
    let ran = sandbox.yarnsim(&["run", "etc/s.toml", "--json"]);
    assert_eq!(ran.json()["containers_allocated"], 31);
    assert!(ran.stderr.contains("s.toml:4: `scheduler.conf` replaces this"), "{}", ran.stderr);
}

#[test]
fn an_exported_scenario_runs_the_same_from_its_files() {
    let families = [random::released, random::capacity::scenario, random::fair::scenario, random::placement::scenario];
    for (family, seed) in (0..families.len()).flat_map(|family| (0..25).map(move |seed| (family, seed))) {
        let mut scenario = families[family](seed);
        let sandbox = Sandbox::with("whole.json", scenario.to_string());
        assert_eq!(sandbox.yarnsim(&["export", "whole.json", "--out", "etc"]).status, 0);
        // All that is left is what Hadoop's files cannot say.
        scenario["scheduler"] = json!({"mixed_sizes": scenario["scheduler"]["mixed_sizes"]});
        (scenario["queues"], scenario["preemption"]) = (Value::Null, Value::Null);
        for user in scenario["users"].as_object_mut().into_iter().flat_map(|users| users.values_mut()) {
            *user = json!({"groups": user["groups"]});
        }
        sandbox.write("rest.json", scenario.to_string());
        let run = |arguments: &[&str]| sandbox.yarnsim(&[&["run", "--summary-only", "--json"], arguments].concat());
        let (whole, again) = (run(&["whole.json"]), run(&["rest.json", "--conf", "etc"]));
        assert_eq!(again.results(), whole.results(), "family {family}, seed {seed}");
        assert!(!again.stderr.contains("`yarn.") && !again.stderr.contains("this element"), "{}", again.stderr);
    }
}

/// Runs what `init` prints, and returns the summary.
pub fn run_starter(sandbox: &Sandbox, options: &[&str]) -> Value {
    let printed = sandbox.yarnsim(&[&["init"], options].concat());
    assert_eq!(printed.status, 0, "{}", printed.stderr);
    Sandbox::with("s.toml", printed.stdout).yarnsim(&["run", "s.toml", "--summary-only", "--json"]).json()
}

#[test]
fn the_starter_scenarios_run() {
    let plain = run_starter(&Sandbox::new(), &[]);
    assert!(plain["verdict"] == "finished" && plain["containers_preempted"].as_u64() > Some(0));
    let traced = run_starter(&with_folder(), &["--trace", &project_file("workloads/small-day.tsv"), "--conf", "etc"]);
    assert_eq!(traced["apps_finished"], 1500);
}

#[test]
fn a_starter_scenario_reaches_every_leaf_that_the_rules_allow() {
    let capacity = "~root.queues=plain,mapped,users,teams
        ~root.plain.capacity=25\n~root.mapped.capacity=25\n~root.users.capacity=25\n~root.teams.capacity=25
        ~root.plain.accessible-node-labels.gpu.capacity=100
        ~root.users.auto-create-child-queue.enabled=true\n~root.users.leaf-queue-template.capacity=50
        ~root.teams.auto-queue-creation-v2.enabled=true
        ~queue-mappings=u:bob:plain,g:ops:mapped,u:ann:users.%user\n~queue-mappings-override.enable=true";
    let fair = r#"<allocations><queue name="eng"/><queue name="ops"><queue name="bob"/></queue><queuePlacementPolicy>
        <rule name="nestedUserQueue" create="false"><rule name="primaryGroup"/></rule>
        <rule name="primaryGroup" create="false"/><rule name="reject"/></queuePlacementPolicy></allocations>"#;
    for (file, apps, leaves) in [
        (properties(capacity), 5, &["plain", "mapped", "users.ann", "teams.new"][..]),
        (fair.into(), 2, &["eng", "ops.bob"]),
    ] {
        let summary = run_starter(&Sandbox::with("file", file), &["--conf", "file"]);
        assert_eq!((&summary["apps_submitted"], &summary["apps_finished"]), (&json!(apps), &json!(apps)));
        for leaf in leaves {
            assert!(
                summary["queues"][format!("root.{leaf}")]["apps_finished"].as_u64() > Some(0),
                "{leaf}: {summary:#}"
            );
        }
    }
}

#[test]
fn broken_files_are_refused_with_their_line() {
    let entity = "<?xml version='1.0'?>\n<!DOCTYPE c [\n<!ENTITY a 'aaaa'><!ENTITY b '&a;&a;'>]>\n<configuration>&b;</configuration>";
    let include = |target| {
        format!(
            "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\n<xi:include href='{target}'/></configuration>"
        )
    };
    for (file, words) in [
        ("<configuration>\n<property>\n</configuration>".into(), ["bad:3: ", "well-formed"]),
        ("<configuration>\n<property>\n\n".into(), ["bad:2: ", "well-formed"]),
        ("<?xml version='1.0'?>\n<!DOCTYPE allocations>\n<allocations/>".into(), ["bad:2: ", "Hadoop 3.4 refuses"]),
        (entity.into(), ["bad:3: ", "entity"]),
        (include("scheme://not-a-host.invalid/x.xml"), ["bad:2: ", "nothing is ever fetched"]),
        (include("bad"), ["bad:2: ", "includes itself"]),
        (include("absent.xml"), ["bad:2: ", "no such file"]),
        (format!("<allocations>\n{}", "<queue name='/>'>".repeat(100_000)), ["bad:2: ", "100 deep"]),
        (properties("~root.queues=a\n~root.a.capacity=100%"), ["bad:3: ", "a percent such as"]),
        (properties("yarn.scheduler.minimum-allocation-mb=1G"), ["bad:2: ", "whole number"]),
        (properties("yarn.scheduler.minimum-allocation-mb=${size}"), ["bad:2: ", "no property defines"]),
        (properties("yarn.scheduler.minimum-allocation-mb=${a}\na=${a}${a}"), ["bad:2: ", "refer to themselves"]),
        (properties("yarn.resourcemanager.scheduler.class=x.FifoScheduler"), ["bad:2: ", "not modelled"]),
        ("{\"property\": [\n{\"name\": }]}".into(), ["bad:2: ", "JSON"]),
        ("<project/>".into(), ["bad:1: ", "not a Hadoop configuration"]),
    ] {
        let sandbox = Sandbox::with("s.toml", SCENARIO);
        sandbox.write("bad", file);
        sandbox.yarnsim(&["run", "s.toml", "--conf", "bad"]).assert_fails(2, &words);
    }
}
