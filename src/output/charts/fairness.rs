//! The three deviations over time.

use super::canvas::{self, DEEP_BLUE, Drawn, Heading, Mark, SKY_BLUE, VERMILION, ValueAxis};
use super::{averaging, intervals, time_axis};
use crate::meter::history::{Fraction, History, LeafPoint, Point};

const TITLE: &str = "Fairness deviation";

pub fn draw(history: &History) -> Drawn<String> {
    if history.last().leaves.iter().all(|leaf| leaf.fairness.due == 0) {
        return canvas::draw_empty(TITLE, "No queue was entitled to anything, so there is no deviation to show.");
    }
    let time = time_axis(history);
    let percent = |fraction: fn(&LeafPoint) -> Fraction| {
        let sums = |point: &Point| {
            point.leaves.iter().map(fraction).fold((0, 0), |sums, leaf| (sums.0 + leaf.missing, sums.1 + leaf.due))
        };
        time.steps(intervals(&history.points).map(|(from, to)| {
            let (before, after) = (sums(from), sums(to));
            (from.time, to.time, 100.0 * (after.0 - before.0) as f64 / (after.1 - before.1).max(1) as f64)
        }))
    };
    let (queues, guarantees) = (percent(|leaf| leaf.fairness), percent(|leaf| leaf.guarantee));
    let users = percent(|leaf| leaf.users);
    let legend = [
        (Mark::Fill(SKY_BLUE), "between queues"),
        (Mark::Stroke(DEEP_BLUE), "guarantee shortfall"),
        (Mark::Stroke(VERMILION), "between users"),
    ];
    let subtitle = format!("The part of what was due that was not delivered; 0 is fair. {}", averaging(history));
    canvas::draw(Heading { title: TITLE, subtitle: &subtitle, legend: &legend }, canvas::PLOT_HEIGHT, |area| {
        let highest = canvas::highest([&queues, &guarantees, &users]);
        let mut plot = canvas::plot(area, time, ValueAxis { label: "not delivered (%)", highest, is_count: false })?;
        canvas::fill(&mut plot, queues, SKY_BLUE)?;
        canvas::stroke(&mut plot, guarantees, DEEP_BLUE, 2)?;
        canvas::stroke(&mut plot, users, VERMILION, 2)
    })
}
