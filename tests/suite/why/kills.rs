//! Why was my container killed? The cases that operators have reported.

use super::*;
use crate::harness::assert_near;

/// The answer for each container that was warned, once.
fn about_the_warned(run: &Run) -> Vec<Value> {
    run.rows("preemptions").iter().map(|row| ask(run, &["--container", row.text("container")])).collect()
}

#[track_caller]
fn time_of(answer: &Value, event: &str) -> f64 {
    let found = list(&answer["events"]).iter().find(|it| it["event"] == event);
    number(&found.unwrap_or_else(|| panic!("no {event} in {answer:#}"))["at_s"])
}

#[track_caller]
fn assert_finds(answer: &Value, rule: &str, phrases: &[&str]) {
    assert_reason(with_rule(&answer["findings"], rule), rule, phrases);
}

#[test]
fn a_kill_is_told_from_the_warning_to_the_heir() {
    let run = shipped("yarn-2022");
    // The newest task of the newest application.
    let answer = ask(&run, &["--container", "30"]);
    let [warned, heard, killed, freed] = ["warned", "heard", "killed", "freed"].map(|event| time_of(&answer, event));
    // The demand comes at 120 s. Rounds are 3 s apart, heartbeats 1 s, and the grace period is 15 s.
    assert!((120.0..=123.0).contains(&warned) && (warned..=warned + 1.0).contains(&heard));
    assert_eq!(killed, warned + 15.0);
    assert_eq!(freed, run.rows_where("containers", "container", "30")[0].number("ended_s"));
    // 30 GB against 60% of 30, and the other queue wants 10.
    let queue = ["root.busy held 30720 MB of a guaranteed 18432 MB", "owed 10240 MB", "root.owed", "wanted 10240 MB"];
    assert_finds(&answer, "queue", &queue);
    assert_finds(&answer, "container", &["policy hadoop", "pick 1 of the round's 10", "2 applications and 0 AMs"]);
    assert_finds(&answer, "space", &["1024 MB went to", "of urgent, in root.owed"]);
    // 1 GB, from its start until the kill, and a second's launch.
    let started = run.rows_where("containers", "container", "30")[0].number("started_s");
    assert_near(number(&answer["wasted_gb_s"]), killed - started + 1.0, 0.01);
    assert_finds(&answer, "loss", &["of unsaved progress + 1 of start-up to repeat", "on_preempt = ignore"]);
}

#[test]
fn an_am_dies_under_the_policy_that_is_blind_to_them() {
    let run = variant("yarn-2022", "am-blind");
    // Each application has ten containers, the first of them its AM.
    let answer = ask(&run, &["--container", "21"]);
    assert_eq!((&answer["is_am"], &answer["outcome"]), (&true.into(), &"preempted".into()));
    assert_finds(&answer, "container", &["policy am-blind", "of the round's 10", "1 application and 1 AM"]);
    assert_eq!(follow_advice(&run, with_rule(&answer["findings"], "loss"))["am_preemptions"], 0);
    assert_finds(&ask(&shipped("yarn-2022"), &["--container", "21"]), "others-first", &["did not choose this AM"]);
}

#[test]
fn demand_that_the_user_limit_blocks_kills_nothing() {
    let run = shipped("yarn-3769");
    // 11 GB against 0.2 x 50.
    let phrases = ["held 11264 > 10240 MB", "user-limit-factor = 0.2"];
    assert_reason(&ask(&run, &["--app", "limited"])["causes"][0], "user-limit", &phrases);
    assert_reason(&ask(&run, &["--queue", "short"])["not_starved"][0], "user-limit", &["no kill would lift"]);
}

#[test]
fn demand_that_the_am_limit_blocks_kills_nothing() {
    let run = shipped("yarn-10617");
    // The user's limit is 0.02 x the guarantee of 50 GB. The queue's own grows with what the queue could reach.
    let cause = &ask(&run, &["--app", "job-1"])["causes"][0];
    assert_reason(cause, "user-am-limit", &["1024 used + 1024 asked > 1024 MB", "percent = 0.02"]);
    let hold = &ask(&run, &["--queue", "short"])["not_starved"][0];
    assert_reason(hold, "user-am-limit", &["no kill would lift"]);
    assert_eq!(hold["time_s"], 180.0);
    assert_eq!(follow_advice(&run, cause)["containers_preempted"], 2);
}

#[test]
fn only_the_reservation_selector_kills_for_a_reserved_request() {
    let run = variant("yarn-4390", "off");
    // 20 - 17 - 1 GB are free.
    assert_reason(&ask(&run, &["--app", "large"])["causes"][0], "own-reservation", &["6144 asked > 2048 MB free"]);
    let damper = &ask(&run, &["--queue", "c"])["dampers"][0];
    assert_reason(damper, "reserved", &["6144 MB", "select_based_on_reserved_containers = false"]);
    assert_eq!(follow_advice(&run, damper)["containers_preempted"], 4);

    let victims = about_the_warned(&shipped("yarn-4390"));
    assert_eq!(victims.len(), 4);
    for victim in &victims {
        assert_eq!(victim["node"], victims[0]["node"]);
        assert_finds(victim, "container", &["reserv", "of the round's 4"]);
        assert_finds(victim, "space", &["1024 MB went to", "of large, in root.c"]);
    }
}

#[test]
fn nothing_is_killed_on_an_idle_cluster() {
    let run = shipped("yarn-11073");
    assert_finds(&ask(&run, &["--container", "41"]), "never-warned", &["preemption had no need of it"]);
    let answer = ask(&run, &["--queue", "low"]);
    assert_eq!((&answer["warned"], &answer["killed"]), (&0.into(), &0.into()));
}

#[test]
fn the_victim_takes_the_space_back() {
    let run = shipped("returned-kills");
    let answer = ask(&run, &["--container", "1"]);
    assert_finds(&answer, "space-returned", &["8192 MB went to container 2", "the very application that lost it"]);
    let cause = &ask(&run, &["--app", "pinned"])["causes"][0];
    assert_reason(cause, "strict-locality", &["8192 asked > 4096 MB free on node-0"]);
    assert_reason(&ask(&run, &["--queue", "starved"])["dampers"][0], "in-vain", &[]);
}

#[test]
fn scattered_kills_leave_the_request_reserved() {
    let run = shipped("scattered-kills");
    let victims = about_the_warned(&run);
    let nodes: std::collections::BTreeSet<_> = victims.iter().map(|victim| victim["node"].as_str()).collect();
    assert_eq!((victims.len(), nodes.len()), (8, 8));
    let says = |victim: &Value, text| list(&victim["findings"]).iter().any(|it| it.to_string().contains(text));
    assert!(victims.iter().all(|victim| says(victim, "owed 8192 MB") && !says(victim, "of large, in")));
    assert_eq!(victims.iter().filter(|victim| says(victim, "reserved for 8192 MB of large")).count(), 1);
    assert_reason(&ask(&run, &["--app", "large"])["causes"][0], "own-reservation", &["8192 asked > 1024 MB free"]);
    let damper = &ask(&run, &["--queue", "owed"])["dampers"][0];
    assert_eq!(follow_advice(&run, damper)["apps_finished"], 1);
}

#[test]
fn a_warning_is_not_a_kill() {
    let answer = ask(&shipped("yarn-45-spared"), &["--container", "20"]);
    assert!(time_of(&answer, "warned") < time_of(&answer, "unwanted"));
    // The grace period and one round.
    assert_eq!(time_of(&answer, "spared"), time_of(&answer, "warned") + 18.0);
    assert_eq!((&answer["outcome"], number(&answer["wasted_gb_s"])), (&"finished".into(), 0.0));
    assert_finds(&answer, "loss", &["nothing"]);

    // An AM that saves at once pays 5 s of 1 GB for that, and 1 s to launch again.
    let answer = ask(&variant("yarn-45-spared", "checkpoint"), &["--container", "20"]);
    // The task hears in its own heartbeat, 3 s after the AM.
    assert_near(time_of(&answer, "given-up"), time_of(&answer, "heard") + 3.0 + 5.0, 0.01);
    assert_finds(&answer, "loss", &["6 GB-s: 5 of saving and restoring + 1 of start-up", "on_preempt = checkpoint"]);
}

#[test]
fn a_container_that_holds_none_of_what_is_needed_is_not_picked() {
    let run = shipped("yarn-6863");
    assert_finds(&ask(&run, &["--container", "6"]), "holds-nothing-owed", &["4096 MB", "<0 MB, 2 vcores> owed"]);
    assert_eq!(ask(&run, &["--container", "4"])["outcome"], "preempted");
}
