//! Spot nodes: when they are taken, and what that does.

use crate::harness::{Run, Sandbox, assert_near, run, run_shipped};

const WORK: &str = "apps = [{ am = 'unmanaged', stages = [{ tasks = 1, duration = '1000h' }] }]";

fn times_of(run: &Run, event: &str) -> Vec<f64> {
    run.rows_where("scaling", "event", event).iter().map(|row| row.number("time_s")).collect()
}

#[test]
fn nodes_live_for_their_mean_lifetime_and_the_group_is_paid_for_throughout() {
    let nodes = "nodes = [{ count = 50, price = 0.1, spot = { mean_lifetime = '4h', notice = 0, start_up = '1h' } }]";
    let run = run(&format!("until = '100h'\nstall_after = '100h'\n{nodes}\n{WORK}"), &[]);
    // Each number is in use for 4 hours and starting for 1. The standard deviation is about 25.
    assert_near(run.figure("nodes_reclaimed"), 50.0 * 100.0 / 5.0, 100.0);
    assert_eq!((run.figure("node_hours"), run.figure("nodes_peak")), (5000.0, 50.0));
}

#[test]
fn bad_luck_is_no_livelock_but_a_hopeless_task_is() {
    let verdict = |duration: &str, seed: u64| {
        let work = format!("apps = [{{ am = 'unmanaged', stages = [{{ duration = '{duration}' }}] }}]");
        run(&format!("seed = {seed}\nnodes = [{{ spot.mean_lifetime = '30m' }}]\n{work}"), &[]).summary["verdict"]
            .clone()
    };
    // A task of twice the mean lifetime gets through one try in seven.
    assert!((1..=10).all(|seed| verdict("1h", seed) == "finished"));
    assert_eq!(verdict("20h", 1), "livelock");
}

#[test]
fn a_group_that_goes_together_has_one_notice_for_all() {
    let run = run(
        &format!(
            "until = '20h'\nnodes = [{{ count = 5, spot = {{ mean_lifetime = '4h', together = true }} }}]\n{WORK}"
        ),
        &[],
    );
    let times = times_of(&run, "reclaimed");
    assert!(!times.is_empty() && times.chunk_by(|a, b| a == b).all(|notice| notice.len() == 5), "{times:?}");
}

#[test]
fn an_am_that_hears_the_notice_saves_its_work() {
    let scenario = "nodes = [{ spot = { reclaims = [{ at = '10m' }] } }]\n\
        apps = [{ am = 'unmanaged', on_preempt = 'checkpoint', stages = [{ tasks = 2, duration = '20m' }] }]";
    assert_eq!(run(scenario, &[]).figure("ledger/lost_progress"), 0.0);
    // Two tasks of 1 GB lose the 12 minutes up to the end of the notice, less their start.
    assert_near(run(scenario, &["apps.0.on_preempt=ignore"]).figure("ledger/lost_progress"), 1440.0, 10.0);
    assert_near(run(scenario, &["nodes.0.spot.by=waiting"]).figure("ledger/failure_loss"), 1440.0, 10.0);
}

#[test]
fn no_event_saves_a_node_that_has_had_its_notice() {
    let events = "events = [{ at = 70, recover = 'node-0' }, { at = 80, drain = 'node-0', timeout = -1 }]";
    let run =
        run(&format!("until = '1h'\nnodes = [{{ spot = {{ reclaims = [{{ at = 60 }}] }} }}]\n{events}\n{WORK}"), &[]);
    assert_eq!(times_of(&run, "left"), [180.0]);
}

fn with_times(file: &str, start: &str) -> Sandbox {
    let nodes = format!("nodes = [{{ count = 9, spot = {{ path = 'times.csv'{start} }} }}]");
    let sandbox = Sandbox::with("s.toml", format!("until = '2h'\n{nodes}\n{WORK}"));
    sandbox.write("times.csv", file);
    sandbox
}

#[test]
fn a_file_of_times_gives_the_same_notices_however_it_is_typed() {
    for file in [
        "time,nodes\n600,2\n1h,1\n",
        "600\n600\n3600",
        "10m 2\n1h\n",
        "\u{feff}Interruptions, by time\r\n\r\nNodes;Time\r\n1;1:00:00\r\n;\r\n2;0:10:00\r\n",
        "instance\ttimestamp\ni-0\t2024-02-28 23:00:00\ni-1\t2024-03-01T09:10:00Z\ni-2\t2024-03-01T09:10:00Z\ni-3\t2024-03-01T11:00:00+01:00\n",
        "time\n2024-03-01 09:10\n2024-03-01 09:10\n2024-03-01 10:00\n",
        "2024-03-01 09:10\n2024-03-01 09:10\n2024-03-01 10:00\n",
        "Date,Time,Node count\n2024-03-01,09:10:00,2\n2024-03-01,10:00:00,1\n",
        "1709284200,2\n1709287200,1\n",
    ] {
        let has_dates = file.contains("2024") || file.starts_with("17");
        let run = with_times(file, if has_dates { ", start = '2024-03-01 09:00'" } else { "" }).run("s.toml", &[]);
        assert_eq!(times_of(&run, "reclaimed"), [600.0, 600.0, 3600.0], "{file}");
    }
}

#[test]
fn a_heading_or_a_unit_settles_that_numbers_are_seconds() {
    for file in ["time_s\n1.5\n3.03125\n", "Time (seconds)\n1.5\n3.03125\n", "time\n1.5s\n3.03125\n"] {
        assert_eq!(times_of(&with_times(file, "").run("s.toml", &[]), "reclaimed"), [1.5, 3.031], "{file}");
    }
    // As days, these are 36:00:00 and 72:45:00.
    with_times("time\n1.5\n3.03125\n", "").yarnsim(&["run", "s.toml"]).assert_fails(2, &["spreadsheet's days"]);
}

#[test]
fn a_file_that_is_unclear_is_refused_with_its_line() {
    for (file, words) in [
        ("time\n2024-03-01 09:10\n", &["times.csv:2", "`spot.start`"][..]),
        ("time\n10m\nsoon\n", &["times.csv:3", "soon"]),
        ("time\n1:30\n", &["times.csv:2", "hours and minutes"]),
        ("time,nodes\n10m,two\n", &["times.csv:2", "number of nodes"]),
        ("time_min,nodes\n10,1\n", &["times.csv:1", "units go in the cells"]),
        ("Time (min)\n10\n", &["times.csv:1", "units go in the cells"]),
        ("id;timestamp\ni-1;45352,3819444444\ni-2;45352,3923611111\n", &["times.csv:2", "spreadsheet's days"]),
        ("Times\n0.006944444\n0.041666667\n", &["times.csv:2", "spreadsheet's days", "time_s"]),
        ("", &["no times"]),
    ] {
        with_times(file, "").yarnsim(&["run", "s.toml"]).assert_fails(2, words);
    }
    let day_number = with_times("time\n45352.38\n", ", start = '2024-03-01'");
    day_number.yarnsim(&["run", "s.toml"]).assert_fails(2, &["times.csv:2", "no date"]);
}

#[test]
fn why_says_that_a_container_died_with_its_node() {
    let finding = |scenario: &str, container: &str| {
        let answer =
            run_shipped(scenario, &[]).sandbox.yarnsim(&["why", "out", "--container", container, "--json"]).json();
        answer["findings"][0].clone()
    };
    let of_driver = finding("spot-driver", "1");
    assert!(of_driver["detail"].as_str().unwrap().starts_with("it died with a spot node"), "{of_driver}");
    let lost = run_shipped("autoscale-held-up", &[]).rows_where("containers", "outcome", "lost");
    assert_eq!(finding("autoscale-held-up", lost[0].text("container"))["rule"], "scale-down");
}
