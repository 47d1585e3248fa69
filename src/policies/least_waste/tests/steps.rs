//! When a group of tasks is warned, killed or left alone.

use super::{GB, START_S, Scene, app, candidates, numbers, settings, task};
use crate::policies::least_waste::accounts::Accounts;
use crate::policies::least_waste::candidates::Candidate;
use crate::policies::least_waste::debt::DebtHistory;
use crate::policies::least_waste::steps::{Scales, Steps, Unpaid};
use crate::policies::least_waste::{Exit, Forecast};
use serde_json::json;

const NOW: u64 = START_S * 1000;
const PLENTY: f64 = 1e9;
/// While nothing finishes, a new debt is likely to last for 30 s, which is worth a loss of 1.5 x 30 s.
const CHEAP: f64 = 45.0;
const DEAR: f64 = 46.0;

/// A group of 1 GB tasks in a debt that has just begun.
#[derive(Clone, Copy)]
struct Case {
    /// When each task of the group can be killed, if it is marked.
    dues: &'static [Option<u64>],
    exit: Exit,
    loss: f64,
    ignores_warnings: bool,
    /// What the youngest tasks of other applications, which have never been warned, would lose.
    probes: &'static [f64],
    debt: i64,
    excess: i64,
    behind: i64,
    /// In MB a second.
    turnover: f64,
    /// If the truth is known: one task of 1 GB will end, in this many seconds.
    only_end: Option<f64>,
    hadoops_next_loss: f64,
    credit: i64,
    savings: f64,
    longest_hold: &'static str,
}

const UNMARKED: Case = Case {
    dues: &[None],
    exit: Exit::Kill,
    loss: DEAR,
    ignores_warnings: false,
    probes: &[],
    debt: 4 * GB,
    excess: 4 * GB,
    behind: 0,
    turnover: 0.0,
    only_end: None,
    hadoops_next_loss: 0.0,
    credit: 0,
    savings: 0.0,
    longest_hold: "15m",
};
const DUE: Case = Case { dues: &[Some(NOW)], ..UNMARKED };
const PAIR_DUE: Case = Case { dues: &[Some(NOW); 2], ..UNMARKED };

impl Case {
    /// The numbers of the tasks that are chosen, and the MB-seconds that are counted as lost. The group is from 0 on.
    fn outcome(self) -> (Vec<u64>, f64) {
        let others = (2..).zip(self.probes).map(|(id, _)| app(id, vec![task(5)]));
        let apps = [app(1, vec![task(5); self.dues.len()])].into_iter().chain(others).collect();
        Scene::new(apps, 8).look(|round| {
            let mut tasks = candidates(round).tasks;
            tasks.reverse();
            let (group, probes) = tasks.split_at_mut(self.dues.len());
            let forecast = Forecast::new(self.exit, self.loss, 15.0);
            for (task, &due) in group.iter_mut().zip(self.dues) {
                (task.due, task.forecast) = (due, Forecast { ignores_warnings: self.ignores_warnings, ..forecast });
            }
            probes.iter_mut().zip(self.probes).for_each(|(probe, &loss)| probe.forecast.loss = loss);

            let (mut history, mut accounts) = (DebtHistory::default(), Accounts::default());
            history.observe(round, &round.queues()[1], self.turnover);
            history.foresee(self.only_end.map(|remaining| ending(tasks[0], remaining)).as_slice());
            history.shadow.next_loss = self.hadoops_next_loss;
            accounts.accrue(0, -self.credit, 0.0, 1.0);
            accounts.save(self.savings);
            let settings = &settings(json!({"longest_hold": self.longest_hold}));

            let mut lost = 0.0;
            let victims = round.claim_each_queue(|claim| {
                let (mut steps, group) = (Steps::default(), tasks[..self.dues.len()].iter().collect());
                let unpaid = Unpaid { debt: self.debt, excess: self.excess, behind: self.behind };
                steps.weigh(&mut Scales { round, settings, history: &history, accounts }, group, unpaid);
                lost = steps.take(claim, &tasks, &mut history, false);
            });
            (numbers(&victims), lost)
        })
    }

    /// Choosing warns a task that is unmarked, and kills one that is due.
    fn is_chosen(self) -> bool {
        !self.outcome().0.is_empty()
    }
}

fn ending(mut task: Candidate, remaining: f64) -> Candidate {
    task.forecast.remaining = remaining;
    task
}

#[test]
fn a_task_is_cheap_up_to_the_urgency_times_the_wait_and_is_killed_only_for_a_debt() {
    let saved = Case { savings: PLENTY, ..DUE };
    assert_eq!([CHEAP, DEAR].map(|loss| Case { loss, ..saved }.is_chosen()), [true, false]);
    assert!(!Case { loss: CHEAP, debt: 0, ..saved }.is_chosen());
}

#[test]
fn savings_pay_for_what_a_cheap_kill_loses_beyond_what_hadoop_has_yet_to_lose() {
    let held = Case { loss: 40.0, hadoops_next_loss: 30.0, credit: 1 << 30, ..DUE };
    // As far as the policy is behind, Hadoop has had its loss already.
    for (behind, yet_to_lose) in [(-512, GB), (256, GB - 256), (2 * GB, 0)] {
        let extra = (GB * 40 - yet_to_lose * 30) as f64;
        let killed = [extra, extra - 1.0].map(|savings| Case { behind, savings, ..held }.is_chosen());
        assert_eq!(killed, [true, false], "{behind}");
    }
}

#[test]
fn a_dear_kill_is_held_back_while_the_credit_covers_being_behind() {
    // 225 s is half of 15 times the wait, so half of the credit may be spread over those 30 s.
    let held = Case { loss: 225.0, credit: 60_000, ..DUE };
    assert_eq!([1000, 1001].map(|behind| Case { behind, ..held }.is_chosen()), [false, true]);
}

#[test]
fn holding_a_kill_back_costs_at_least_a_second_of_credit() {
    // Completions would pay the 4 GB in half a second.
    let held = Case { turnover: 8192.0, credit: 1000, ..DUE };
    assert_eq!([1000, 1001].map(|behind| Case { behind, ..held }.is_chosen()), [false, true]);
}

#[test]
fn from_longest_hold_on_the_policy_catches_up_and_clears_nodes_but_does_not_run_ahead() {
    let killed = |case| ["1s", "0s"].map(|longest_hold| Case { longest_hold, credit: 1 << 30, ..case }.is_chosen());
    assert_eq!(killed(Case { behind: 1, ..DUE }), [false, true]);
    assert_eq!(killed(PAIR_DUE), [false, true]);
    assert_eq!(killed(DUE), [false, false]);
}

#[test]
fn dear_tasks_that_clear_a_node_count_as_cheap_if_completions_will_never_pay_the_excess() {
    let pair = Case { savings: PLENTY, only_end: Some(100.0), ..PAIR_DUE };
    assert_eq!([GB, GB + 1].map(|excess| Case { excess, debt: GB, ..pair }.is_chosen()), [false, true]);
}

#[test]
fn nobody_is_warned_for_an_excess_that_completions_pay_in_less_than_the_grace_period() {
    let warned = |excess| Case { excess, debt: excess, turnover: 64.0, ..UNMARKED }.is_chosen();
    assert_eq!([15 * 64 - 1, 15 * 64].map(warned), [false, true]);
}

#[test]
fn who_is_warned_depends_on_what_a_warning_costs() {
    let warned = |case| [Exit::Kill, Exit::Leave, Exit::Release].map(|exit| Case { exit, ..case }.is_chosen());
    // A release costs as much as a kill, so it waits until a kill would be made.
    assert_eq!(warned(UNMARKED), [true, true, false]);
    assert_eq!(warned(Case { behind: 1, ..UNMARKED }), [true, true, true]);

    let ahead = Case { debt: 0, ..UNMARKED };
    assert_eq!(warned(ahead), [false, false, false]);
    assert_eq!(warned(Case { loss: CHEAP, ..ahead }), [true, true, false]);
    assert_eq!(warned(Case { loss: CHEAP, excess: 0, ..ahead }), [false, false, false]);
    assert_eq!(warned(Case { ignores_warnings: true, ..ahead }), [true, false, false]);

    let paid_in_four_seconds = Case { turnover: 1024.0, ..UNMARKED };
    assert_eq!(warned(Case { loss: 1.0, savings: PLENTY, ..paid_in_four_seconds }), [false, false, false]);
    assert_eq!(warned(Case { ignores_warnings: true, ..paid_in_four_seconds }), [true, true, false]);
}

#[test]
fn a_task_is_not_warned_if_a_mark_in_its_group_would_lapse_before_it_is_due() {
    assert_eq!(Case { dues: &[Some(NOW), None], ..UNMARKED }.outcome().0, [1]);
    assert!(!Case { dues: &[Some(NOW - 1), None], ..UNMARKED }.is_chosen());
}

#[test]
fn work_counts_as_lost_at_the_kill_or_at_the_warning_of_a_task_that_will_leave() {
    assert_eq!(Case { behind: 1, ..PAIR_DUE }.outcome(), (vec![0, 1], 2048.0 * DEAR));
    assert_eq!(Case { exit: Exit::Leave, ..UNMARKED }.outcome(), (vec![0], 1024.0 * DEAR));
    assert_eq!(UNMARKED.outcome(), (vec![0], 0.0));
}

#[test]
fn each_probe_uses_up_half_its_own_loss_of_what_the_kills_stand_to_lose() {
    let chosen = |probes| Case { loss: 100.0, probes, ..UNMARKED }.outcome().0;
    assert_eq!(chosen(&[201.0, 200.0]), [0, 2]);
    assert_eq!(chosen(&[120.0, 90.0, 70.0]), [0, 1, 3]);
}
