use super::*;
use crate::model::job::OnPreempt;
use std::collections::BTreeSet;

fn replay(traces: &[&Path], sets: &[&str]) -> Scenario {
    let (traces, sets) = (traces.iter().map(PathBuf::from).collect(), sets.iter().map(|&set| set.into()).collect());
    let overrides = Overrides { traces, sets, ..Overrides::default() };
    Scenario::parse(Path::new("elsewhere/s.toml"), &format!("{QUEUES}{CLUSTER}"), &overrides, &[]).unwrap()
}

fn maps(apps: &[AppSpec]) -> u64 {
    apps.iter().map(|app| app.stages[0].tasks).sum()
}

#[test]
fn applications_arrive_by_time_then_as_written() {
    let text = "apps = [{ name = 'late', submit = 20, stages = [{ duration = 1 }] },
                        { name = 'copy', count = 3, every = '10s', submit = 10, stages = [{ duration = 1 }] }]";
    let arrivals: Vec<_> = apps(&load(text, &[])).iter().map(|app| format!("{} {}", app.name, app.submit)).collect();
    assert_eq!(arrivals, ["copy-0 10000", "late 20000", "copy-1 20000", "copy-2 30000"]);
}

#[test]
fn poisson_gaps_are_exponential_and_drawn_lazily() {
    let text = "apps = [{ count = 1000000000, every.exponential = '100ms', stages = [{ duration = 1 }] }]";
    let times: Vec<_> = load(text, &[]).apps().unwrap().take(10_001).map(|app| app.unwrap().submit).collect();
    // The sum has a standard deviation of 10 s, and 1/e of the gaps are above the mean.
    assert!((960_000..1_040_000).contains(&times[10_000]));
    assert!((3450..3900).contains(&times.windows(2).filter(|pair| pair[1] - pair[0] > 100).count()));
}

#[test]
fn stages_follow_those_that_they_wait_for() {
    let text = "[[apps]]\nstages = [{ name = 'join', after = ['left', 'right'], duration = 1 },
                { name = 'left', after = [], duration = 1 }, { name = 'right', duration = 1 }]";
    let app = &apps(&load(text, &[]))[0];
    let stages: Vec<_> = app.stages.iter().map(|stage| (&*stage.name, &stage.after[..])).collect();
    assert_eq!(stages, [("left", &[][..]), ("right", &[0]), ("join", &[0, 1])]);
}

#[test]
fn what_the_resource_manager_rejects_still_loads() {
    let text = "queues.prod.night = {}\napps = [{ queue = 'prod', stages = [{ memory = '1T', duration = 1 }] },
                { queue = 'night', am = 'unmanaged', stages = [{ duration = 1 }] }]";
    let apps = apps(&load(text, &[]));
    assert_eq!((&*apps[0].queue, apps[0].stages[0].size.memory_mb()), ("root.prod", 1_048_576));
    assert_eq!((&*apps[1].queue, apps[1].master.container), ("root.prod.night", None));
}

#[test]
fn a_trace_is_dealt_to_queues_users_and_answers() {
    let sets = ["workloads.0.users=3", "workloads.0.on_preempt={ ignore = 4, release = 1 }"];
    let apps = apps(&replay(&[&project_path("workloads/small-day.tsv")], &sets));
    assert_eq!((apps.len(), maps(&apps)), (1500, 98_834));
    // 70% and 20% of the jobs, within four standard deviations.
    assert!((979..=1121).contains(&apps.iter().filter(|app| &*app.queue == "root.prod").count()));
    assert!((238..=362).contains(&apps.iter().filter(|app| app.master.on_preempt == OnPreempt::Release).count()));
    let users: BTreeSet<&str> = apps.iter().map(|app| &*app.user).collect();
    assert_eq!(users, BTreeSet::from(["user-0", "user-1", "user-2"]));
}

#[test]
fn a_trace_replayed_twice_keeps_names_unique() {
    let path = project_path("workloads/small-day.tsv");
    let second = format!("workloads.1.path={}", path.display());
    let scenario = replay(&[&path], &["workloads.0.max_jobs=1", &second, "workloads.1.max_jobs=2"]);
    let names: Vec<_> = apps(&scenario).iter().map(|app| app.name.to_string()).collect();
    assert_eq!(names, ["job0", "job0~2", "job1"]);
    let renamings = scenario.warnings.iter().filter(|warning| warning.contains("got new ones (1 in all)"));
    assert_eq!((scenario.app_count, scenario.inputs.len(), renamings.count()), (3, 3, 1));
}

#[test]
#[ignore = "needs SWIM's traces under $YARNSIM_TEST_DATA"]
fn facebook_2009() {
    let data = std::env::var_os("YARNSIM_TEST_DATA").map_or_else(|| project_path("../shared"), PathBuf::from);
    let apps = apps(&replay(&[&data.join("data/traces/swim/FB-2009_samples_24_times_1hr_0.tsv")], &[]));
    assert_eq!((apps.len(), maps(&apps)), (5894, 406_005));
}

#[test]
fn a_memory_that_looks_like_gigabytes_gets_a_warning() {
    let warnings = |set| load("apps = [{ stages = [{ duration = 5 }] }]", &[set]).warnings.concat();
    assert!(warnings("apps.0.stages.0.memory=4").ends_with("a number means MB; for GB, write \"4G\""));
    assert!(warnings("apps.0.am.memory=2").ends_with("write \"2G\""));
    assert_eq!(warnings("apps.0.stages.0.memory=4M") + &warnings("apps.0.stages.0.memory=512"), "");
}
