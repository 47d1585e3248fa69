//! The rows of `preemptions.csv`. A warning stands for its wait and one monitoring interval of 3 s.

use super::script::{Script, cluster, gb};
use crate::meter::Table;
use crate::model::fact::Outcome;
use crate::model::ids::ContainerId;
use crate::model::protocol::{Decision, KillCause};
use crate::model::time::SECOND;

/// The monitor's warning at 10 s, with a wait of 15 s, stands until 28 s.
fn warned() -> (Script, ContainerId) {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.start("a", "ann", 1, gb(1));
    let task = script.run(app, 1, gb(1))[0];
    script.at(10).warn(task);
    (script, task)
}

/// An operator's warning at the same time, with a wait of 5 s, stands until 18 s.
fn warned_twice() -> (Script, ContainerId) {
    let (mut script, container) = warned();
    script.decide(Decision::Warned { container, reason: Some("shrunk".into()), wait: Some(5 * SECOND) });
    (script, container)
}

#[test]
fn a_container_that_is_given_up_answers_the_warning_that_runs_out_first() {
    let (mut script, container) = warned_twice();
    script.at(12).exit(container, Outcome::Released, &[]);
    assert_eq!(script.rows().column(Table::Preemptions, "reason"), ["shrunk"]);
}

#[test]
fn a_task_that_finishes_after_its_warning_has_run_out_was_spared() {
    let outcome = |second| {
        let (mut script, task) = warned();
        script.at(second).exit(task, Outcome::Finished, &[]);
        script.rows().column(Table::Preemptions, "outcome").concat()
    };
    assert_eq!([outcome(28), outcome(29)], ["finished", "spared"]);
}

#[test]
fn a_warning_that_is_repeated_while_it_stands_has_one_row() {
    let warned_at = |second| {
        let (mut script, task) = warned();
        script.at(second).warn(task);
        script.rows().column(Table::Preemptions, "warned_s").join(" ")
    };
    assert_eq!([warned_at(28), warned_at(29)], ["10", "10 29"]);
}

#[test]
fn a_kill_is_put_down_to_the_monitor_or_else_to_the_standing_warning_that_runs_out_first() {
    let reason = |second, cause| {
        let (mut script, container) = warned_twice();
        script.at(second).kill(container, cause, &[]);
        script.rows().column(Table::Preemptions, "reason").concat()
    };
    assert_eq!(reason(18, KillCause::Preempted), "newest");
    assert_eq!([reason(18, KillCause::Evicted), reason(19, KillCause::Evicted)], ["shrunk", "newest"]);
}
