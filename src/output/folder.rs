//! The output folder of one run.

use super::charts::CHARTS;
use super::report::{self, Digest, REPORT};
use super::staging::Staging;
use super::tables::{self, TableWriter};
use crate::meter::{Cell, FORMAT_VERSION, Records, Report, Table};
use crate::model::error::Result;
use crate::model::settings::Setup;
use serde_json::{Value, json};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

pub const MANIFEST: &str = "manifest.json";
const SUMMARY_JSON: &str = "summary.json";
const SUMMARY_CSV: &str = "summary.csv";

pub struct RunFolder {
    /// In the order of [`Table::ALL`], or none if only the summary is wanted.
    tables: Vec<TableWriter<File>>,
    digest: Option<Digest>,
    staging: Staging,
}

fn file_name(table: Table) -> &'static str {
    match table {
        Table::Apps => "apps.csv",
        Table::Containers => "containers.csv",
        Table::Preemptions => "preemptions.csv",
        Table::Queues => "queues.csv",
        Table::Users => "users.csv",
    }
}

impl RunFolder {
    /// Fails now, before time is spent on the run, if the results could not be put in `dir`.
    pub fn create(dir: &Path, setup: &Arc<Setup>, summary_only: bool) -> Result<RunFolder> {
        let mut folder = RunFolder { tables: Vec::new(), digest: None, staging: Staging::new(dir, MANIFEST)? };
        folder.staging.check_free([MANIFEST, SUMMARY_JSON, SUMMARY_CSV])?;
        if !summary_only {
            let pictures = CHARTS.map(|chart| chart.file_name).into_iter().chain([REPORT]);
            folder.staging.check_free(Table::ALL.map(file_name).into_iter().chain(pictures))?;
            for table in Table::ALL {
                folder.tables.push(TableWriter::new(folder.staging.create(file_name(table))?));
                folder.write(table, &table.header().split(',').map(Cell::Text).collect::<Vec<_>>())?;
            }
            folder.digest = Some(Digest::new(setup));
        }
        Ok(folder)
    }

    pub fn add(&mut self, name: &str, contents: &[u8]) -> Result<()> {
        self.staging.add(name, contents)
    }

    /// `manifest` is a JSON object.
    pub fn finish(mut self, report: &Report, mut manifest: Value) -> Result<()> {
        if let Some(digest) = self.digest.take() {
            let history = report.history.coarse();
            CHARTS.iter().try_for_each(|chart| self.add(chart.file_name, chart.svg(&history)?.as_bytes()))?;
            self.add(REPORT, report::run::html(report, digest, &manifest).as_bytes())?;
        }
        for (table, mut writer) in Table::ALL.into_iter().zip(self.tables.drain(..)) {
            writer.flush().map_err(|error| self.staging.write_failure(file_name(table), &error))?;
        }
        self.add(SUMMARY_JSON, super::summary_json(report).as_bytes())?;
        tables::write_summary(&report.summary, self.staging.create(SUMMARY_CSV)?)
            .map_err(|error| self.staging.write_failure(SUMMARY_CSV, &error))?;

        manifest["format_version"] = json!(FORMAT_VERSION);
        manifest["files"] = self.staging.names().iter().map(String::as_str).chain([MANIFEST]).collect();
        self.add(MANIFEST, format!("{manifest:#}\n").as_bytes())?;
        self.staging.publish()
    }
}

impl Records for RunFolder {
    fn write(&mut self, table: Table, row: &[Cell]) -> Result<()> {
        let Some(writer) = self.tables.get_mut(table as usize) else { return Ok(()) };
        if let Some(digest) = &mut self.digest {
            digest.take(table, row);
        }
        writer.write(row.iter().copied()).map_err(|error| self.staging.write_failure(file_name(table), &error))
    }

    fn wants_timelines(&self) -> bool {
        !self.tables.is_empty()
    }
}
