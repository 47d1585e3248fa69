//! Wasted work against fairness deviation, with the variants that no other beats in both.

use super::canvas::{self, Axis, DEEP_BLUE, Drawn, GREY, Grid, Heading, INK, Line, Mark};
use crate::comparison::{Comparison, Variant};
use crate::output::significant;
use plotters::prelude::*;
use std::ops::Range;

const TITLE: &str = "Wasted work against fairness deviation";
const MAX_NAMED: usize = 18;

fn colour(variant: &Variant) -> RGBColor {
    if variant.is_on_front { DEEP_BLUE } else { GREY }
}

pub fn draw(comparison: &Comparison) -> Drawn<String> {
    let points: Vec<_> = comparison.variants.iter().filter_map(|one| Some((one, one.trade_off()?))).collect();
    if points.is_empty() {
        return canvas::draw_empty(TITLE, "No variant has a fairness deviation, so there is nothing to show.");
    }
    let across = never_negative(canvas::around(points.iter().flat_map(|(_, (deviation, _))| deviation.ends())));
    let up = never_negative(canvas::around(points.iter().flat_map(|(_, (_, waste))| waste.ends())));
    // Points that are too close to tell apart share a number.
    let is_near = |a: (f64, f64), b: (f64, f64)| {
        (a.0 - b.0).abs() < 0.02 * (across.end - across.start) && (a.1 - b.1).abs() < 0.03 * (up.end - up.start)
    };
    let (mut numbered, mut names) = (Line::new(), Vec::new());
    for (variant, point) in comparison.leading(MAX_NAMED).into_iter().filter_map(|one| Some((one, one.position()?))) {
        let index = numbered.iter().position(|&other| is_near(other, point)).unwrap_or(numbered.len());
        if index == numbered.len() {
            numbered.push(point);
        }
        names.push((colour(variant), format!("{}: {}", index + 1, canvas::short_label(variant))));
    }
    let subtitle: String = match comparison.seeds {
        1 => "One seed, so no intervals. Lower and further left is better.".into(),
        seeds => format!("Means of {seeds} seeds, each with its own 95% interval. Lower and further left is better."),
    };
    let sharing = if numbered.len() < names.len() { " Close points share a number." } else { "" };
    let subtitle = subtitle + sharing;
    let legend = [(Mark::Stroke(DEEP_BLUE), "Pareto front of the means")];
    canvas::draw(Heading { title: TITLE, subtitle: &subtitle, legend: &legend }, canvas::PLOT_HEIGHT + 100, |area| {
        let area = canvas::side_legend(area, &names)?;
        let percent = |fraction| significant(100.0 * fraction, 5);
        let x = Axis { label: "fairness deviation (%)", range: across, most_ticks: 8, tick: percent };
        let y = Axis { label: "wasted work (GB-s)", range: up, most_ticks: 8, tick: |waste| significant(waste, 5) };
        let mut plot = canvas::plane(&area, x, y, Grid::Both)?;
        for (_, (deviation, waste)) in &points {
            let pale = RGBColor(190, 190, 190);
            canvas::stroke(&mut plot, deviation.ends().map(|x| (x.max(0.0), waste.value)).into(), pale, 1)?;
            canvas::stroke(&mut plot, waste.ends().map(|y| (deviation.value, y.max(0.0))).into(), pale, 1)?;
        }
        let mut front: Line =
            comparison.variants.iter().filter(|one| one.is_on_front).filter_map(Variant::position).collect();
        front.sort_by(|a, b| a.0.total_cmp(&b.0));
        canvas::stroke(&mut plot, front, DEEP_BLUE, 2)?;
        plot.draw_series(points.iter().map(|(one, (x, y))| Circle::new((x.value, y.value), 5, colour(one).filled())))?;
        let number = |(point, number): (_, u32)| {
            EmptyElement::at(point) + Text::new(number.to_string(), (7, -16), canvas::text_style(15, INK))
        };
        plot.draw_series(numbered.into_iter().zip(1..).map(number)).map(drop)
    })
}

/// Leaves a little room below 0, for a point that lies on it, but not enough for a tick.
fn never_negative(range: Range<f64>) -> Range<f64> {
    range.start.max(-0.03 * range.end)..range.end
}
