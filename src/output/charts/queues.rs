//! A panel for each leaf queue: what it held against what it was entitled to.

use super::averaging;
use super::canvas::{self, Area, Drawn, Heading, INK, Mark, SKY_BLUE, ValueAxis};
use crate::meter::history::History;
use crate::output::series;
use itertools::Itertools;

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
        panels.iter().zip(&areas).try_for_each(|(panel, area)| draw_panel(area, panel, history))
    })
}

/// The busy leaves. If there are too many, those that missed most of their entitlement, and then the rest as one.
fn panels(history: &History) -> Vec<Panel> {
    let own_panel = |leaf: usize| Panel { caption: history.leaves[leaf].to_string(), leaves: vec![leaf] };
    let mut busy = series::busy_leaves(history);
    if busy.len() <= MAX_PANELS {
        return busy.into_iter().sorted().map(own_panel).collect();
    }
    let rest = busy.split_off(MAX_PANELS - 1);
    let rest = Panel { caption: format!("{} others, which missed less", rest.len()), leaves: rest };
    busy.into_iter().map(own_panel).chain([rest]).collect()
}

fn draw_panel(area: &Area, panel: &Panel, history: &History) -> Drawn {
    let [used, entitled] = series::used_and_entitled_gb(history, &panel.leaves).map(|gb| canvas::steps(history, gb));
    let area = canvas::caption(area, &panel.caption)?;
    let values = ValueAxis { label: "GB", highest: canvas::highest([&used, &entitled]), is_count: false };
    let mut plot = canvas::plot(&area, history, values)?;
    canvas::fill(&mut plot, used, SKY_BLUE)?;
    canvas::stroke(&mut plot, entitled, INK, 2)
}
