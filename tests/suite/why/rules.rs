//! The rules that no reported case shows.

use super::*;
use crate::harness::{assert_near, run};

fn biggest_cause(run: &Run, app: &str) -> Value {
    ask(run, &["--app", app])["causes"][0].take()
}

/// `rest` follows one node of 8 GB.
fn on_one_node(rest: &str, sets: &[&str]) -> Run {
    run(&format!("nodes = [{{ count = 1, memory = '8G', vcores = 8 }}]\n{rest}"), sets)
}

#[test]
fn limits_on_applications_make_some_wait_and_reject_others() {
    let run = shipped("application-limits");
    let cause = biggest_cause(&run, "job-2");
    assert_reason(&cause, "application-limit", &["2 running + 1 > 2 in root.default (max-parallel-apps = 2)"]);
    let answer = ask(&run, &["--app", "job-6"]);
    assert_eq!((&answer["state"], number(&answer["waited_s"])), (&"rejected".into(), 0.0));
    assert_reason(&answer["ended_by"], "application-limit", &["maximum-applications = 6"]);
    assert_eq!(follow_advice(&run, &answer["ended_by"])["apps_finished"], 10);
    assert_has(&printed(&run, &[]), &["Rejected without a wait: 4 applications", "--app job-6"]);
}

#[test]
fn the_fair_scheduler_limits_running_applications_by_queue_and_by_user() {
    let cause = biggest_cause(&shipped("fair-running-apps"), "job-2");
    assert_reason(&cause, "application-limit", &["2 running + 1 > 2 in root.batch (maxRunningApps = 2)"]);
    let run = variant("fair-running-apps", "one-for-each-user");
    let cause = biggest_cause(&run, "job-1");
    assert_reason(&cause, "application-limit", &["1 running + 1 > 1 for user ann (userMaxAppsDefault = 1)"]);
    // Two turns in place of four.
    assert!(number(&follow_advice(&run, &cause)["end_time_s"]) < 220.0);
}

#[test]
fn the_fair_scheduler_limits_ams_to_a_part_of_the_share() {
    let run = shipped("fair-am-share");
    let cause = biggest_cause(&run, "job-5");
    // Hadoop's 32-bit 0.1 is a little more than a tenth, and it rounds the limit up.
    assert_reason(&cause, "am-limit", &["10240 used + 2048 asked > 10241 MB (maxAMShare = 0.1)"]);
    assert!(number(&follow_advice(&run, &cause)["end_time_s"]) < 110.0);
}

const ENDLESS: &str = "until = '5m'\napps = [{ name = 'a', queue = 'q', am = 'unmanaged', stages = [{ tasks = 20, \
    memory = '1G', duration = '1d' }] }]\n";

#[test]
fn a_queues_maximum_binds_on_an_idle_cluster() {
    let queues = "queues = { q = { capacity = 25, maximum_capacity = 50, user_limit_factor = 4 }, r.capacity = 75 }";
    let run = on_one_node(&format!("{ENDLESS}{queues}"), &[]);
    let cause = biggest_cause(&run, "a");
    assert_reason(&cause, "queue-maximum", &["in root.q, 4096 used + 1024 asked > 4096 MB (maximum-capacity = 50)"]);
    assert_eq!(follow_advice(&run, &cause)["containers_allocated"], 8);

    // The child's 30% of 100 GB binds first, and then the parent's 50%.
    let run = shipped("fair-max-resources");
    let cause = biggest_cause(&run, "a");
    assert_reason(&cause, "queue-maximum", &["in root.team.batch, 30720 used + 1024 asked > 30720 MB"]);
    assert_eq!(follow_advice(&run, &cause)["containers_allocated"], 50);
    let cause = biggest_cause(&variant("fair-max-resources", "off"), "a");
    assert_reason(&cause, "queue-maximum", &["in root.team, 51200 used + 1024 asked > 51200 MB"]);
}

/// `first` runs four waves of a minute.
const TWO_IN_LINE: &str = "apps = [
  { name = 'first', am = 'unmanaged', stages = [{ tasks = 4, memory = '8G', duration = '1m' }] },
  { name = 'second', am = 'unmanaged', submit = '10s', stages = [{ tasks = 1, memory = '8G', duration = '1m' }] },
]";

#[test]
fn an_application_waits_for_room_and_then_behind_the_one_that_takes_it() {
    let run = on_one_node(TWO_IN_LINE, &["scheduler.maximum_am_resource_percent=1"]);
    let answer = ask(&run, &["--app", "second"]);
    let [full, behind, ..] = list(&answer["intervals"]) else { panic!("{answer:#}") };
    assert_reason(full, "no-room", &["8192 asked > 0 MB free on node-0"]);
    assert_reason(behind, "applications-ahead", &["8192 MB on node-0 went to first", "ordering-policy = fifo"]);
    let allocated = |row: usize| run.rows("containers")[row].number("allocated_s");
    assert_eq!([&full["from_s"], &behind["from_s"], &behind["to_s"]].map(number), [10.0, allocated(1), allocated(4)]);
}

#[test]
fn an_unmanaged_am_counts_against_the_am_limit() {
    // A tenth of 8 GB is rounded up to 1 GB.
    let phrases = ["1024 used + 1024 asked > 1024 MB", "even an unmanaged AM counts"];
    assert_reason(&biggest_cause(&on_one_node(TWO_IN_LINE, &[]), "second"), "am-limit", &phrases);
}

#[test]
fn a_node_with_room_is_reserved_for_another() {
    let apps = "until = '5m'\napps = [
      { name = 'holder', am = 'unmanaged', stages = [{ tasks = 1, memory = '3G', duration = '1d' }] },
      { name = 'large', am = 'unmanaged', submit = '5s', stages = [{ tasks = 1, memory = '6G', duration = '1m' }] },
      { name = 'small', am = 'unmanaged', submit = '1m', stages = [{ tasks = 1, memory = '1G', duration = '1m' }] },
    ]";
    let run =
        on_one_node(apps, &["scheduler.kind=fair", "queues.default={}", "apps.0.queue=default", "apps.1.queue=b"]);
    let phrases = ["1024 asked <= 5120 MB free on node-0", "reserved for <6144 MB, 1 vcores> of large"];
    assert_reason(&biggest_cause(&run, "small"), "reserved-node", &phrases);
    assert_reason(&biggest_cause(&run, "large"), "own-reservation", &["6144 asked > 5120 MB free on node-0"]);
}

#[test]
fn a_request_lets_offers_pass_for_a_node_near_its_data() {
    let scenario = "nodes = [{ count = 10, racks = 1, memory = '8G', vcores = 8 }]
    scheduler = { node_locality_delay = 8, rack_locality_additional_delay = 0 }
    [[apps]]
    name = 'holder'
    am = 'unmanaged'
    stages = [{ tasks = 1, memory = '8G', duration = '5m', nodes = ['node-0'], relax_locality = false }]
    [[apps]]
    name = 'near'
    am = 'unmanaged'
    submit = '1m'
    stages = [{ tasks = 1, memory = '1G', duration = '1m', nodes = ['node-0'] }]";
    let answer = ask(&run(scenario, &[]), &["--app", "near"]);
    let cause = with_rule(&answer["causes"], "locality-delay");
    assert_reason(cause, "locality-delay", &["of 8 offers", "node-locality-delay = 8"]);
    // Ten nodes call in each second, and nine of them have room.
    assert_near(number(&cause["waited_s"]), 0.8, 0.2);

    let pinned = biggest_cause(&run(scenario, &["apps.1.stages.0.relax_locality=false"]), "near");
    assert_reason(&pinned, "strict-locality", &["1024 asked > 0 MB free on node-0", "node-1 had room"]);
}

#[test]
fn a_constraint_keeps_a_request_off_nodes_with_room() {
    let cause = ask(&shipped("yarn-4902-hbase-per-rack"), &[])["causes"][0].take();
    assert_reason(&cause, "constraint", &["4096 asked <=", "5", "hbase", "rack"]);
}

#[test]
fn a_gang_that_gives_up_waits_out_its_back_off() {
    let run = shipped("gang-deadlock");
    let answer = ask(&run, &["--app", "left"]);
    let back_off = with_rule(&answer["intervals"], "gang-back-off");
    assert_reason(back_off, "gang-back-off", &["no container had come for 1m", "gang_timeout = 1m"]);
    // The ResourceManager hears of the release in the AM's next heartbeat, and the first back-off is a timeout at most.
    let released = run.rows_where("containers", "app", "left")[0].number("ended_s");
    let [from, to] = ["from_s", "to_s"].map(|key| number(&back_off[key]));
    assert!((released - 1.0..=released).contains(&from) && to - from <= 60.0, "{from} to {to}");
}

#[test]
fn heartbeats_hand_out_one_container_each() {
    let run = on_one_node(&format!("{ENDLESS}queues.q.capacity = 100"), &["apps.0.stages.0.tasks=8"]);
    let answer = ask(&run, &["--app", "a"]);
    assert_reason(&answer["causes"][0], "node-heartbeat", &["a heartbeat gives 1 container", "assignments = 1"]);
    // The whole wait ends when the AM collects the eighth, a second before that starts.
    assert_near(number(&answer["waited_s"]), run.rows("containers")[7].number("started_s") - 1.0, 0.002);
    assert_near(number(&answer["causes"][0]["waited_s"]), 7.5, 0.5);
}

#[test]
fn a_task_on_a_failed_node_waits_until_the_node_is_given_up() {
    let cause = ask(&shipped("node-failure"), &[])["causes"][0].take();
    assert_reason(&cause, "failed-node", &["node-1", "= 10m"]);
    // From 2 minutes until 800 s.
    assert_near(number(&cause["waited_s"]), 680.0, 2.0);
}

#[test]
fn the_fair_scheduler_waits_out_its_timeout_and_stops_at_its_threshold() {
    let run = shipped("fair-share-preemption");
    let dampers = &ask(&run, &["--queue", "adhoc"])["dampers"];
    let timeout = with_rule(dampers, "timeout");
    assert_reason(timeout, "timeout", &["held 0 MB of a fair share of 51200 MB", "fairSharePreemptionTimeout = 30s"]);
    assert_near(number(&timeout["time_s"]), 30.0, 1.0);
    assert_reason(&dampers[0], "share-threshold", &["held 25600 MB of a fair share of 51200 MB", "Threshold = 0.5"]);
    assert_eq!(follow_advice(&run, &dampers[0])["containers_preempted"], 50);
}

#[test]
fn undamped_preemption_goes_at_the_pace_of_the_budget_or_of_the_grace_period() {
    let undamped = ["--set", "preemption.natural_termination_factor=1", "--set", "expect=null"];
    let damper = ask(&run_shipped("default-damping", &undamped), &["--queue", "second"])["dampers"][0].take();
    assert_reason(&damper, "under-way", &["after 102400 MB", "0.1 x 1024000 MB", "total_preemption_per_round = 0.1"]);
    let damper = ask(&shipped("yarn-2022"), &["--queue", "owed"])["dampers"][0].take();
    assert_reason(&damper, "under-way", &["after 10240 MB in root.busy", "wanted 10240 MB", "before_kill = 15s"]);
}

#[test]
fn preemption_that_is_off_or_only_observes_is_named() {
    for (set, rule) in [("preemption.policy=none", "preemption-off"), ("seed=1", "observe-only")] {
        let is_observing = format!("preemption.observe_only={}", rule == "observe-only");
        let run = run_shipped("observe-only", &["--set", set, "--set", &is_observing]);
        let damper = &ask(&run, &["--queue", "owed"])["dampers"][0];
        assert_reason(damper, rule, &[]);
        assert_eq!(follow_advice(&run, damper)["containers_preempted"], 30);
    }
}
