//! A panel for each leaf queue: what it held against what it was entitled to.

use super::canvas::{self, Area, Drawn, Heading, INK, Mark, SKY_BLUE, TimeAxis, ValueAxis};
use super::{averaging, intervals, time_axis};
use crate::meter::history::{History, LeafPoint, Point};
use crate::model::resource::gigabyte_seconds;
use crate::model::time::seconds;
use std::cmp::Reverse;

const TITLE: &str = "Memory used and entitlement, by queue";
const MAX_PANELS: usize = 12;
const PANEL_HEIGHT: u32 = 200;

struct Panel {
    caption: String,
    leaves: Vec<usize>,
}

pub fn draw(history: &History) -> Drawn<String> {
    let panels = panels(history);
    if panels.is_empty() {
        return canvas::draw_empty(TITLE, "No queue held or wanted anything.");
    }
    let columns = match panels.len() {
        ..=3 => 1,
        4..=8 => 2,
        _ => 3,
    };
    let rows = panels.len().div_ceil(columns);
    let choice = match history.leaves.len() - panels.iter().map(|panel| panel.leaves.len()).sum::<usize>() {
        0 => String::new(),
        idle => format!(" Idle queues left out: {idle}."),
    };
    let subtitle = format!("{} Each panel has its own scale.{choice}", averaging(history));
    let legend = [(Mark::Fill(SKY_BLUE), "used"), (Mark::Stroke(INK), "entitled")];
    let height = (rows as u32 * PANEL_HEIGHT).max(canvas::PLOT_HEIGHT);
    canvas::draw(Heading { title: TITLE, subtitle: &subtitle, legend: &legend }, height, |area| {
        let areas = area.split_evenly((rows, columns));
        panels.iter().zip(&areas).try_for_each(|(panel, area)| draw_panel(area, panel, history, time_axis(history)))
    })
}

/// The busy leaves. If there are too many, those that missed most of their entitlement, and then the rest as one.
fn panels(history: &History) -> Vec<Panel> {
    let totals = &history.last().leaves;
    let mut busy: Vec<usize> =
        (0..totals.len()).filter(|&leaf| totals[leaf].used + totals[leaf].entitled > 0).collect();
    let mut rest = Vec::new();
    if busy.len() > MAX_PANELS {
        busy.sort_by_key(|&leaf| Reverse((totals[leaf].fairness.missing, totals[leaf].used)));
        rest = busy.split_off(MAX_PANELS - 1);
    }
    let rest = (!rest.is_empty())
        .then(|| Panel { caption: format!("{} others, which missed less", rest.len()), leaves: rest });
    let own = busy.into_iter().map(|leaf| Panel { caption: history.leaves[leaf].to_string(), leaves: vec![leaf] });
    own.chain(rest).collect()
}

fn draw_panel(area: &Area, panel: &Panel, history: &History, time: TimeAxis) -> Drawn {
    let mean_gb = |integral: fn(&LeafPoint) -> i128| {
        let sum = |point: &Point| panel.leaves.iter().map(|&leaf| integral(&point.leaves[leaf])).sum::<i128>();
        time.steps(intervals(&history.points).map(|(from, to)| {
            (from.time, to.time, gigabyte_seconds(sum(to) - sum(from)) / seconds(to.time - from.time))
        }))
    };
    let (used, entitled) = (mean_gb(|leaf| leaf.used), mean_gb(|leaf| leaf.entitled));
    let area = canvas::caption(area, &panel.caption)?;
    let values = ValueAxis { label: "GB", highest: canvas::highest([&used, &entitled]), is_count: false };
    let mut plot = canvas::plot(&area, time, values)?;
    canvas::fill(&mut plot, used, SKY_BLUE)?;
    canvas::stroke(&mut plot, entitled, INK, 2)
}
