//! Wasted work against fairness deviation, with the variants that no other beats in both.

use super::canvas::{self, Axis, DEEP_BLUE, Drawn, GREY, Heading, INK, Line, Mark, Plot};
use crate::comparison::{Comparison, Variant};
use crate::output::significant;
use plotters::prelude::*;
use std::ops::Range;

const TITLE: &str = "Wasted work against fairness deviation";
const MOST_NAMED: usize = 18;

fn colour(variant: &Variant) -> RGBColor {
    if variant.is_on_front { DEEP_BLUE } else { GREY }
}

fn position(variant: &Variant) -> Option<(f64, f64)> {
    variant.trade_off().map(|(deviation, waste)| (deviation.value, waste.value))
}

pub fn draw(comparison: &Comparison) -> Drawn<String> {
    let points: Vec<_> = comparison.variants.iter().filter_map(|one| Some((one, one.trade_off()?))).collect();
    if points.is_empty() {
        return canvas::draw_empty(TITLE, "No variant has a fairness deviation, so there is nothing to show.");
    }
    let named = comparison.leading(MOST_NAMED);
    let entry =
        |(one, number): (&&Variant, u32)| (colour(one), format!("{number}  {}", canvas::ending(&one.label, 36)));
    let names: Vec<_> = named.iter().zip(1..).map(entry).collect();
    let subtitle = match comparison.seeds {
        1 => "One seed, so no intervals. Lower and further left is better.".into(),
        seeds => format!("Means of {seeds} seeds, each with its own 95% interval. Lower and further left is better."),
    };
    let legend = [(Mark::Stroke(DEEP_BLUE), "Pareto front of the means")];
    canvas::draw(Heading { title: TITLE, subtitle: &subtitle, legend: &legend }, canvas::PLOT_HEIGHT + 100, |area| {
        let area = canvas::side_legend(area, &names)?;
        let across = never_negative(canvas::around(points.iter().flat_map(|(_, (deviation, _))| deviation.ends())));
        let up = never_negative(canvas::around(points.iter().flat_map(|(_, (_, waste))| waste.ends())));
        let percent = |fraction| significant(100.0 * fraction, 5);
        let mut plot = canvas::plane(
            &area,
            Axis { label: "fairness deviation (%)", range: across, most_ticks: 8, tick: percent },
            Axis { label: "wasted work (GB-s)", range: up, most_ticks: 8, tick: |waste| significant(waste, 5) },
        )?;
        for (_, (deviation, waste)) in &points {
            let pale = RGBColor(190, 190, 190);
            canvas::stroke(&mut plot, deviation.ends().map(|x| (x.max(0.0), waste.value)).into(), pale, 1)?;
            canvas::stroke(&mut plot, waste.ends().map(|y| (deviation.value, y.max(0.0))).into(), pale, 1)?;
        }
        let mut front: Line = comparison.variants.iter().filter(|one| one.is_on_front).filter_map(position).collect();
        front.sort_by(|a, b| a.0.total_cmp(&b.0));
        canvas::stroke(&mut plot, front, DEEP_BLUE, 2)?;
        plot.draw_series(points.iter().map(|(one, (x, y))| Circle::new((x.value, y.value), 5, colour(one).filled())))?;
        number_points(&mut plot, &named)
    })
}

/// Leaves a little room below 0, for a point that lies on it, but not enough for a tick.
fn never_negative(range: Range<f64>) -> Range<f64> {
    range.start.max(-0.03 * range.end)..range.end
}

/// Points that are too close to tell apart share a label.
fn number_points(plot: &mut Plot, named: &[&Variant]) -> Drawn {
    let mut labels: Vec<((f64, f64), String)> = Vec::new();
    for (point, number) in named.iter().zip(1..).filter_map(|(one, number)| Some((position(one)?, number))) {
        let (x, y) = plot.backend_coord(&point);
        let is_near = |(other_x, other_y): (i32, i32)| (x - other_x).abs() < 12 && (y - other_y).abs() < 12;
        match labels.iter_mut().find(|(other, _)| is_near(plot.backend_coord(other))) {
            Some((_, text)) => *text += &format!(", {number}"),
            None => labels.push((point, format!("{number}"))),
        }
    }
    let label = |(point, text)| EmptyElement::at(point) + Text::new(text, (7, -16), canvas::text_style(15, INK));
    plot.draw_series(labels.into_iter().map(label)).map(drop)
}
