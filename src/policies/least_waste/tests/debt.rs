//! The size and age of a debt, and the time that completions would take to pay it.

use super::{GB, Scene, candidates, mb, owing, task, task_on};
use crate::policies::least_waste::debt::{DebtHistory, excess};

/// Shows the history a queue that is `excess` above its share, and expected to shed 8 MB a second.
fn observe(history: &mut DebtHistory, after_s: u64, excess: i64) -> Option<f64> {
    Scene::of_tasks(vec![task(5)]).after(after_s).look(|round| history.observe(round, &owing(round, excess, 1), 8.0))
}

#[test]
fn the_excess_is_what_lies_above_both_shares_however_little_the_dampers_go_after() {
    Scene::of_tasks(vec![task(5)]).look(|round| {
        let mut queue = owing(round, 900, 180);
        assert_eq!((queue.debt(), excess(round, &queue)), (mb(180), 900));
        queue.ideal += mb(200);
        assert_eq!(excess(round, &queue), 700);
        queue.guaranteed += mb(300);
        assert_eq!(excess(round, &queue), 600);
    });
}

#[test]
fn a_debt_outlasts_a_break_of_one_grace_period_and_no_more() {
    let mut history = DebtHistory::default();
    let stood_for = [0, 0, 15, 31].map(|after_s| observe(&mut history, after_s, 900));
    assert_eq!(stood_for, [Some(0.0), None, Some(15.0), Some(0.0)]);
}

#[test]
fn the_rate_of_shedding_starts_from_a_guess_fades_with_time_and_leaves_kills_out() {
    let mut history = DebtHistory::default();
    observe(&mut history, 0, 900);
    assert_eq!(history.time_to_shed(400), 400.0 / 8.0);

    // The guess counts as 80 MB in 10 s, of which 30 / (30 + 10) is kept. Of the 340 MB that go, 200 were killed.
    history.note_kill(200);
    observe(&mut history, 10, 900 - 340);
    assert_eq!(history.time_to_shed(400), 400.0 * (7.5 + 10.0) / (60.0 + 140.0));
}

#[test]
fn a_queue_that_is_given_as_much_as_it_sheds_never_pays_by_itself() {
    let mut history = DebtHistory::default();
    observe(&mut history, 0, 900);
    // 60 MB are left of the guess.
    observe(&mut history, 10, 900 + 60);
    assert_eq!([0, 400].map(|weight| history.time_to_shed(weight)), [f64::INFINITY; 2]);
}

#[test]
fn with_true_ends_a_weight_is_shed_when_the_last_task_that_it_needs_ends() {
    let scene = Scene::of_tasks(vec![task_on("n", GB, 5), task_on("n", 2 * GB, 5), task_on("n", 4 * GB, 5)]);
    let mut tasks = scene.look(candidates).tasks;
    // Newest first: 4 GB end in 50 s, 2 GB in 20 s and 1 GB in 90 s.
    tasks.iter_mut().zip([50.0, 20.0, 90.0]).for_each(|(task, remaining)| task.forecast.remaining = remaining);
    let mut history = DebtHistory::default();
    history.foresee(&tasks);
    let times = [1, 2, 3, 6, 7, 8].map(|gb| history.time_to_shed(gb * GB));
    assert_eq!(times, [20.0, 20.0, 50.0, 50.0, 90.0, f64::INFINITY]);
}

#[test]
fn the_likely_wait_is_capped_at_the_age_of_the_debt_or_two_grace_periods() {
    let mut history = DebtHistory::default();
    observe(&mut history, 0, 900);
    let wait = |after_s, weight| {
        Scene::of_tasks(vec![task(5)]).after(after_s).look(|round| history.likely_wait(round, weight))
    };
    assert_eq!([wait(0, 96), wait(0, 800), wait(45, 800), wait(200, 800)], [12.0, 30.0, 45.0, 100.0]);
}
