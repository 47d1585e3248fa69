//! What the summary leaves out of a run with a warm-up.

use super::script::{Script, cluster, gb};
use crate::meter::Class;
use crate::model::fact::{AppState, Cause, Effort, Fact, Outcome, Unserved};
use crate::model::ids::AppId;
use crate::model::protocol::{Decision, KillCause};
use crate::model::resource::{Resource, ResourceTime};
use crate::model::time::{DAY, Millis, SECOND};

fn with_warm_up(length: Millis) -> Script {
    let mut setup = cluster(1000, &[("a", 100.0)]);
    setup.warmup = length;
    Script::new(setup)
}

/// A task runs from the start, and ends at `second` with this much provisional work, in all and in the warm-up.
fn work(script: &mut Script, share: Resource, second: u64, [time, early]: [Millis; 2]) -> AppId {
    let app = script.start("a", "ann", 1, share);
    let (container, on) = (script.run(app, 1, share)[0], Effort::Provisional);
    script.at(second).tell(Fact::Spent { container, share, time, on });
    script.tell(Fact::SpentInWarmup { container, share, time: early, on });
    script.exit(container, Outcome::Finished, &[]);
    app
}

#[test]
fn what_happens_at_the_very_end_of_the_warm_up_is_measured() {
    let summary = |length| {
        let mut script = with_warm_up(length);
        let app = script.start("a", "ann", 3, gb(1));
        script.at(29).run(app, 1, gb(1));
        script.at(30).run(app, 2, gb(1));
        let summary = script.at(40).report().summary;
        (summary.cluster.containers_allocated, summary.apps_in_warmup)
    };
    assert_eq!([summary(30 * SECOND), summary(0)], [(2, Some(1)), (3, None)]);
}

#[test]
fn a_partial_loss_falls_on_the_warm_up_in_proportion() {
    let mut script = with_warm_up(30 * SECOND);
    let app = work(&mut script, gb(1), 100, [100 * SECOND, 30 * SECOND]);
    let amount = Box::new(ResourceTime::of(gb(1), 25 * SECOND));
    script.tell(Fact::WorkLost { app, amount, cause: Cause::Kill });
    script.end(app, AppState::Finished);
    let ledger = script.report().summary.ledger;
    // A quarter is lost of the 70 GB-s after the warm-up too.
    assert_eq!([ledger[&Class::Redone], ledger[&Class::Useful]], [17.5, 52.5]);
}

#[test]
fn work_that_lay_wholly_in_the_warm_up_is_lost_there_to_the_last_digit() {
    let mut script = with_warm_up(200 * DAY);
    // The work is an odd number of MB x ms above 2^53, which no float can hold.
    let app = work(&mut script, Resource::new(1_023_999, 1), 200 * DAY / SECOND, [200 * DAY - 1; 2]);
    script.tell(Fact::OutputLost { app, cause: Cause::Kill });
    assert_eq!(script.report().summary.ledger[&Class::Redone], 0.0);
}

#[test]
fn the_start_of_a_preempted_ams_successor_counts_from_the_end_of_the_warm_up() {
    let mut script = with_warm_up(45 * SECOND);
    let app = script.submit("a", "ann", |spec| spec.master.container = Some(gb(2)));
    script.decide(Decision::Activated { app });
    let am = script.allocate(app, gb(2), true);
    script.at(41).kill(am, KillCause::Preempted, &[]);
    script.allocate(app, gb(2), true);
    script.at(52).tell(Fact::AmRegistered(app));
    let ledger = script.at(60).report().summary.ledger;
    assert_eq!([ledger[&Class::RepeatedStartup], ledger[&Class::Overhead]], [2.0 * 7.0, 2.0 * 8.0]);
}

#[test]
fn downtime_in_the_warm_up_is_left_out() {
    let mut script = with_warm_up(30 * SECOND);
    let app = script.start("a", "ann", 0, gb(1));
    let down = |seconds: u128| Box::new(Unserved { replica_time: seconds * 1000, ..Unserved::default() });
    script.at(60).tell(Fact::Unserved { app, total: down(47), in_warmup: down(19) });
    assert_eq!(script.report().summary.downtime_s, 47.0 - 19.0);
}
