//! The output folder of a sweep. But for the report, its names differ from a run's, so that the two can share a folder.

use super::charts::{Chart, INTERVALS, PARETO, SLOWDOWNS};
use super::comparison::{tables, without_paths};
use super::report::{self, REPORT};
use super::staging::Staging;
use crate::comparison::{Comparison, Runs};
use crate::model::error::Result;
use serde_json::{Value, json};
use std::fs::File;
use std::io;
use std::path::Path;

/// Lists the tables, the charts and the report.
pub(super) const FINISHED: &str = "finished.json";
const RUNS_CSV: &str = "runs.csv";
const COMPARISON_CSV: &str = "comparison.csv";

type WriteData = fn(&Comparison, File) -> io::Result<()>;
const CHARTS: [(Chart<Comparison>, WriteData); 3] =
    [(INTERVALS, tables::headlines), (SLOWDOWNS, tables::slowdowns), (PARETO, tables::trade_offs)];

fn file_names(chart: &Chart<Comparison>) -> [String; 3] {
    [".svg", ".png", ".csv"].map(|ending| chart.file_name.replace(".svg", ending))
}

pub struct SweepFolder(Staging);

impl SweepFolder {
    /// Fails now, before time is spent on the runs, if the results could not be put in `dir`.
    pub fn create(dir: &Path) -> Result<SweepFolder> {
        let staging = Staging::new(dir, FINISHED)?;
        let charts: Vec<String> = CHARTS.iter().flat_map(|(chart, _)| file_names(chart)).collect();
        staging.check_free(
            [FINISHED, RUNS_CSV, COMPARISON_CSV, REPORT].into_iter().chain(charts.iter().map(String::as_str)),
        )?;
        Ok(SweepFolder(staging))
    }

    pub fn is_finished(dir: &Path) -> bool {
        dir.join(FINISHED).exists()
    }

    /// The file is there at once, whole or not at all.
    pub fn save(&self, name: &str, contents: &[u8]) -> Result<()> {
        self.0.add_at_once(name, contents)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.0.remove(name)
    }

    pub fn take_from(&self, other: &SweepFolder, name: &str) -> Result<()> {
        self.0.take_placed(&other.0, name)
    }

    pub fn remove_if_empty(self) {
        self.0.remove_folder_if_empty();
    }

    pub fn remove_results(&self) -> Result<()> {
        self.0.remove_earlier()
    }

    /// A shard has no comparison. `plan` is the contents of `sweep.json`.
    pub fn finish(&mut self, runs: &Runs, comparison: Option<&Comparison>, plan: &Value) -> Result<()> {
        self.add_table(RUNS_CSV, |file| tables::runs(runs, file))?;
        if let Some(comparison) = comparison {
            self.add_table(COMPARISON_CSV, |file| tables::all_metrics(comparison, file))?;
            let shown = &without_paths(comparison);
            self.0.add(REPORT, report::comparison::html(shown, plan).as_bytes())?;
            for (chart, write_data) in &CHARTS {
                let (names, svg) = (file_names(chart), chart.svg(shown)?);
                let [svg_name, .., csv_name] = &names;
                self.0.add(svg_name, svg.as_bytes())?;
                #[cfg(feature = "png")]
                self.0.add(&names[1], &super::charts::png::from_svg(&svg)?)?;
                self.add_table(csv_name, |file| write_data(comparison, file))?;
            }
        }
        self.0.publish_with(json!({}))
    }

    fn add_table(&mut self, name: &str, write: impl FnOnce(File) -> io::Result<()>) -> Result<()> {
        write(self.0.create(name)?).map_err(|error| self.0.write_failure(name, &error))
    }
}
