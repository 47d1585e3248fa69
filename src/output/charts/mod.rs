//! SVG charts of a run's history.

mod canvas;
mod fairness;
mod preemptions;
mod queues;
mod wasted_work;

use crate::meter::history::History;
use crate::model::error::{Error, Result};
use crate::model::time::spell;
use canvas::{Drawn, TimeAxis};

pub struct Chart {
    pub file_name: &'static str,
    draw: fn(&History) -> Drawn<String>,
}

pub const CHARTS: [Chart; 4] = [
    Chart { file_name: "charts/queues.svg", draw: queues::draw },
    Chart { file_name: "charts/fairness.svg", draw: fairness::draw },
    Chart { file_name: "charts/wasted-work.svg", draw: wasted_work::draw },
    Chart { file_name: "charts/preemptions.svg", draw: preemptions::draw },
];

impl Chart {
    pub fn svg(&self, history: &History) -> Result<String> {
        (self.draw)(history).map_err(|error| Error::Fault(format!("cannot draw {}: {error}", self.file_name)))
    }
}

fn intervals<T>(points: &[T]) -> impl Iterator<Item = (&T, &T)> {
    points.windows(2).map(|pair| (&pair[0], &pair[1]))
}

fn time_axis(history: &History) -> TimeAxis {
    TimeAxis::until(history.last().time)
}

fn averaging(history: &History) -> String {
    format!("Means over {}.", spell(history.points[1].time))
}
