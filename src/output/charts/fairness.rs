//! The three deviations over time.

use super::averaging;
use super::canvas::{self, DEEP_BLUE, Drawn, Heading, Mark, SKY_BLUE, VERMILION, ValueAxis};
use crate::meter::Gauge;
use crate::meter::history::History;
use crate::output::series;

const TITLE: &str = "Fairness deviation";

pub fn draw(history: &History) -> Drawn<String> {
    if history.last().leaves.iter().all(|leaf| leaf[Gauge::Entitled] == 0) {
        return canvas::draw_empty(TITLE, "No queue was entitled to anything, so there is no deviation to show.");
    }
    let [queues, guarantees, users] =
        series::DEVIATIONS.map(|gauges| canvas::steps(history, series::percent_missing(history, gauges)));
    let legend = [
        (Mark::Fill(SKY_BLUE), "between queues"),
        (Mark::Stroke(DEEP_BLUE), "guarantee shortfall"),
        (Mark::Stroke(VERMILION), "between users"),
    ];
    let subtitle = format!("The part of what was due that was not delivered; 0 is fair. {}", averaging(history));
    canvas::draw(Heading { title: TITLE, subtitle: &subtitle, legend: &legend }, canvas::PLOT_HEIGHT, |area| {
        let highest = canvas::highest([&queues, &guarantees, &users]);
        let mut plot = canvas::plot(area, history, ValueAxis { label: "not delivered (%)", highest, is_count: false })?;
        canvas::fill(&mut plot, queues, SKY_BLUE)?;
        canvas::stroke(&mut plot, guarantees, DEEP_BLUE, 2)?;
        canvas::stroke(&mut plot, users, VERMILION, 2)
    })
}
