//! Hadoop's policy as it is played on paper.

use super::{GB, Scene, app, candidates, mb, owing, task, task_on};
use crate::policies::least_waste::candidates::Candidate;
use crate::policies::least_waste::shadow::Shadow;
use crate::policies::least_waste::{Exit, Forecast};
use crate::policy::QueueView;

struct Paper {
    shadow: Shadow,
    scene: Scene,
    queue: QueueView,
    tasks: Vec<Candidate>,
    /// The size of the container that waits first.
    wanted: i64,
}

impl Paper {
    /// The queue is 8 GB above its share.
    fn new(scene: Scene, target: i64) -> Paper {
        let (queue, tasks) = scene.look(|round| (owing(round, 8 * GB, target), candidates(round).tasks));
        Paper { shadow: Shadow::default(), scene, queue, tasks, wanted: GB }
    }

    /// Eight tasks of 1 GB that are 100 s old.
    fn alike(target: i64) -> Paper {
        Paper::new(Scene::of_tasks(vec![task(100); 8]), target)
    }

    /// The GB-seconds that are lost in a round at each of the times.
    fn play<const N: usize>(&mut self, times_s: [u64; N]) -> [f64; N] {
        let Paper { shadow, scene, queue, tasks, wanted } = self;
        times_s.map(|time| scene.after(time).look(|round| shadow.play(round, queue, tasks, *wanted)) / GB as f64)
    }
}

#[test]
fn a_round_marks_its_target_and_the_round_that_kills_marks_nothing_more() {
    let mut paper = Paper::alike(GB);
    assert_eq!(paper.play([0, 14, 15, 30, 45]), [0.0, 0.0, 115.0, 0.0, 145.0]);
    assert_eq!(paper.shadow.behind, 2 * GB);
}

#[test]
fn a_mark_lapses_after_two_grace_periods() {
    assert_eq!(Paper::alike(GB).play([0, 30]), [0.0, 130.0]);
    assert_eq!(Paper::alike(GB).play([0, 31, 46]), [0.0, 0.0, 146.0]);
}

#[test]
fn a_task_that_leaves_fills_the_target_until_it_has_gone_and_no_longer() {
    let mut paper = Paper::alike(GB);
    paper.tasks.iter_mut().for_each(|task| task.forecast = Forecast::new(Exit::Leave, 7.5, 5.0));
    // The second task is marked at 7 s and the third at 12 s.
    assert_eq!(paper.play([0, 2, 7, 12, 17]), [0.0, 0.0, 7.5, 7.5, 7.5]);
}

#[test]
fn a_kill_of_half_the_size_that_is_wanted_is_of_use_one_time_in_four() {
    let mut paper = Paper { wanted: 2 * GB, ..Paper::alike(7 * GB) };
    assert_eq!(paper.play([0, 15]), [0.0, 7.0 * 115.0]);
    assert_eq!((paper.shadow.behind, paper.shadow.next_loss), (GB, 0.0));
}

#[test]
fn a_task_whose_space_no_claimant_uses_starts_again_if_its_queue_has_demand() {
    let second_loss = |wanted, pending| {
        let mut paper = Paper { wanted, ..Paper::alike(GB) };
        paper.queue.pending = mb(pending);
        let [first, second] = [[0, 15], [18, 33]].map(|times| paper.play(times));
        assert_eq!((first, second[0]), ([0.0, 115.0], 0.0));
        second[1]
    };
    // The second victim is either the first one again, 18 s after its restart, or the next old task.
    assert_eq!([second_loss(2 * GB, GB), second_loss(2 * GB, 0), second_loss(GB, GB)], [18.0, 133.0, 133.0]);
}

#[test]
fn the_target_follows_what_hadoop_would_have_left_of_the_excess() {
    let kills = |behind| {
        let mut paper = Paper::alike(4 * GB);
        paper.shadow.behind = behind;
        paper.play([0, 15])[1] / 115.0
    };
    // Half of 8 - 2 GB, and half of 8 + 4 GB.
    assert_eq!([2 * GB, -4 * GB].map(kills), [3.0, 6.0]);
}

#[test]
fn the_budget_caps_the_target_if_the_debt_is_over_one_percent_larger() {
    let kills = |debt| {
        let mut paper = Paper::new(Scene::of_tasks(vec![task_on("n", 1000, 100); 8]), 2000);
        (paper.queue.excess, paper.queue.used, paper.wanted) = (mb(2000), paper.queue.ideal + mb(debt), 1000);
        paper.play([0, 15])[1] * GB as f64 / (1000.0 * 115.0)
    };
    assert_eq!([2020, 2021, 6000].map(kills), [3.0, 2.0, 2.0]);
}

#[test]
fn a_task_that_the_policy_has_killed_keeps_its_place_in_hadoops_order() {
    for taken in [0, 1] {
        let mut paper = Paper::new(Scene::new(vec![app(1, vec![task(40)]), app(2, vec![task(300)])], 8), GB / 2);
        paper.shadow.note_taken(&paper.tasks.remove(taken));
        assert_eq!(paper.shadow.behind, -GB);
        assert_eq!(paper.play([0, 15]), [0.0, 315.0]);
        assert_eq!((paper.shadow.behind, paper.shadow.next_loss), (0, 315.0));
    }
}

#[test]
fn a_warned_task_counts_as_taken_only_while_it_is_expected_to_leave() {
    let behind = |at_first, later| {
        let mut paper = Paper::alike(GB);
        paper.tasks[0].forecast = Forecast::new(at_first, 7.5, 5.0);
        paper.shadow.note_taken(&paper.tasks[0]);
        (paper.tasks[0].forecast.exit, paper.tasks[0].holding.warned) = (later, Some(0));
        paper.play([0]);
        paper.shadow.behind
    };
    let (leave, kill) = (Exit::Leave, Exit::Kill);
    assert_eq!([behind(leave, leave), behind(leave, kill), behind(kill, kill)], [-GB, 0, -GB]);
}
