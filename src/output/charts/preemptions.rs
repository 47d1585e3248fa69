//! Warnings and kills over time, with the kills of AM containers marked.

use super::canvas::{self, DEEP_BLUE, Drawn, Heading, Mark, ORANGE, TimeAxis, VERMILION, ValueAxis};
use crate::meter::QueueTotals;
use crate::meter::history::{History, Point};
use crate::model::time::spell;
use itertools::Itertools;
use plotters::prelude::{Color, EmptyElement, Rectangle, TriangleMarker};

const TITLE: &str = "Preemptions";
const MAX_BINS: usize = 64;

/// How many of the history's intervals may make one bin.
const ROUND_STRIDES: [usize; 4] = [1, 2, 3, 6];

fn warned_and_killed(from: &Point, to: &Point) -> [u64; 2] {
    [to.totals.warned - from.totals.warned, to.totals.preempted - from.totals.preempted]
}

pub fn draw(history: &History) -> Drawn<String> {
    let end = history.last().time;
    let QueueTotals { warned, preempted: killed, am_preemptions: ams_killed, .. } = history.last().totals;
    if warned + killed == 0 || end == 0 {
        return canvas::draw_empty(TITLE, "No container was warned or preempted.");
    }
    let stride = ROUND_STRIDES.into_iter().find(|stride| history.points.len() <= stride * MAX_BINS).unwrap_or(12);
    let starts = history.points.iter().step_by(stride).filter(|point| point.time < end);
    let bins: Vec<(&Point, &Point)> = starts.chain([history.last()]).tuple_windows().collect();

    let label = format!("containers per {}", spell(bins[0].1.time));
    let subtitle = format!("{warned} warned and {killed} killed; AM containers among the killed: {ams_killed}.");
    let legend = [
        (Mark::Fill(ORANGE), "warned"),
        (Mark::Fill(DEEP_BLUE), "killed"),
        (Mark::Triangle(VERMILION), "an AM was killed"),
    ];
    canvas::draw(Heading { title: TITLE, subtitle: &subtitle, legend: &legend }, canvas::PLOT_HEIGHT, |area| {
        let most = bins.iter().flat_map(|(from, to)| warned_and_killed(from, to)).max();
        let (time, highest) = (TimeAxis::of(history), most.unwrap_or(0) as f64);
        let mut plot = canvas::plot(area, history, ValueAxis { label: &label, highest, is_count: true })?;
        for (from, to) in bins {
            let across = |fraction: f64| time.at(from.time) + fraction * time.at(to.time - from.time);
            let [warned, killed] = warned_and_killed(from, to).map(|count| count as f64);
            let bars = [(0.1, warned, ORANGE), (0.5, killed, DEEP_BLUE)].into_iter().filter(|bar| bar.1 > 0.0);
            plot.draw_series(bars.map(|(left, count, colour)| {
                Rectangle::new([(across(left), 0.0), (across(left + 0.4), count)], colour.filled())
            }))?;
            let marker = EmptyElement::at((across(0.7), killed)) + TriangleMarker::new((0, -8), 7, VERMILION.filled());
            if to.totals.am_preemptions > from.totals.am_preemptions {
                plot.draw_series([marker])?;
            }
        }
        Ok(())
    })
}
