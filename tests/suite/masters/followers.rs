use super::of_app;
use crate::harness::{Run, Sandbox, assert_near, run, run_shipped};

const TWO_STEPS: &str = r#"
nodes = [{ memory = "64G" }]
[[apps]]
name = "second"
after = "first"
submit = "7s"
stages = [{ duration = "10s" }]
[[apps]]
name = "first"
submit = "1m"
stages = [{ duration = "20s" }]
"#;

fn gap(run: &Run, earlier: &str, later: &str) -> f64 {
    of_app(run, later, "submit_s") - of_app(run, earlier, "finish_s")
}

fn why(run: &Run, app: &str) -> String {
    let ran = run.sandbox.yarnsim(&["why", "out", "--audit", "--app", app]);
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    ran.stdout
}

#[test]
fn submit_is_a_delay_after_the_end_of_what_is_followed() {
    assert_near(gap(&run(TWO_STEPS, &[]), "first", "second"), 7.0, 1e-6);
}

#[test]
fn copies_follow_their_own_number_or_else_the_whole_series() {
    let series = ["apps.1.count=3", "apps.1.every=5m"];
    let paired = run(TWO_STEPS, &[&series[..], &["apps.0.count=3"]].concat());
    (0..3).for_each(|copy| assert_near(gap(&paired, &format!("first-{copy}"), &format!("second-{copy}")), 7.0, 1e-6));
    assert_near(gap(&run(TWO_STEPS, &series), "first-2", "second"), 7.0, 1e-6);
    assert_near(
        gap(&run(TWO_STEPS, &[&series[..], &["apps.0.after=first-1"]].concat()), "first-1", "second"),
        7.0,
        1e-6,
    );
}

#[test]
fn what_follows_a_failure_is_rejected() {
    let run = run(TWO_STEPS, &["apps.1.lifetime=10s"]);
    let second = run.rows_where("apps", "app", "second").remove(0);
    assert_eq!([second.text("state"), second.text("reason")], ["rejected", "it follows first, which did not finish"]);
    assert!(why(&run, "second").contains("it follows first"));
}

#[test]
fn a_launcher_holds_its_task_until_its_child_has_ended() {
    let sets = ["apps.0.after=[]", "apps.0.launched_by=first", "apps.0.stages.0.duration=10m"];
    let run = run(TWO_STEPS, &sets);
    let task =
        run.rows_where("containers", "app", "first").into_iter().find(|row| row.text("is_am") == "false").unwrap();
    assert_near(of_app(&run, "second", "submit_s") - task.number("started_s"), 7.0, 1e-6);
    assert_near(task.number("ended_s"), of_app(&run, "second", "finish_s"), 0.01);
}

#[test]
fn links_that_cannot_work_are_refused() {
    let cases: [(&[&str], &str); 6] = [
        (&["apps.0.after=frist"], "did you mean `first`"),
        (&["apps.1.after=second"], "a cycle keeps these applications from being submitted: second, first"),
        (&["apps.0.launched_by=first"], "a cycle"),
        (&["apps.0.after=[]", "apps.0.launched_by=first", "apps.1.kind=spark"], "a launcher is a `batch`"),
        (&["apps.0.after=[]", "apps.0.launched_by=first", "apps.1.count=2"], "name one copy, such as first-0"),
        (&["apps.0.count=2000", "apps.1.count=2001"], "at most 1000000 pairs"),
    ];
    for (sets, complaint) in cases {
        let arguments: Vec<&str> =
            ["run", "test.toml"].into_iter().chain(sets.iter().flat_map(|set| ["--set", set])).collect();
        Sandbox::with("test.toml", TWO_STEPS).yarnsim(&arguments).assert_fails(2, &[complaint]);
    }
}

#[test]
fn why_leads_from_a_launcher_to_the_limit_that_holds_its_child() {
    let run = run_shipped("launcher-deadlock", &[]);
    assert!(why(&run, "workflow-0").contains("while it waited for job-0: yarnsim why out --app job-0"));
    let child = why(&run, "job-0");
    assert!(child.contains("maximum-am-resource-percent") && child.contains("Its launcher is workflow-0"), "{child}");
}

#[test]
fn why_names_what_an_application_followed_and_a_sessions_idle_time() {
    assert!(why(&run_shipped("pipeline", &[]), "load").contains("It follows extract"));
    assert!(why(&run(TWO_STEPS, &["until=30s"]), "second").contains("was still waiting to be submitted"));
    assert!(why(&run_shipped("tez-session", &[]), "session").contains("through 5m of think_time"));
}

#[test]
fn a_launcher_that_has_ended_submits_nothing() {
    let run =
        run(TWO_STEPS, &["apps.0.after=[]", "apps.0.launched_by=first", "apps.0.submit=5m", "apps.1.lifetime=1m"]);
    assert_eq!(run.rows_where("apps", "app", "second")[0].text("state"), "rejected");
}

#[test]
fn a_misspelt_launched_by_is_named() {
    let scenario = "nodes = [{}]\napps = [{ name = 'flow' }, { lanched_by = 'flow', stages = [{ duration = 9 }] }]";
    Sandbox::with("test.toml", scenario)
        .yarnsim(&["run", "test.toml"])
        .assert_fails(2, &["did you mean `launched_by`"]);
}
