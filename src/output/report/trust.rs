//! How far a page's figures can be trusted.

use super::page::Page;
use super::wording::{counted, duration};
use crate::meter::{Origins, Report};
use crate::model::settings::Setup;

const MODEL: &str = "This is a simulation. The scheduler follows Hadoop's rules, but the applications are synthetic, and \
    a task's time does not depend on the real network or disks. Trust a difference between two settings more than any \
    one time.";

pub fn add(page: &mut Page, sentences: impl IntoIterator<Item = String>, warnings: usize) {
    page.section("How far to trust it");
    let warnings =
        (warnings > 0).then(|| format!("The input drew {}, listed below.", counted(warnings as f64, "warning")));
    page.list(sentences.into_iter().chain([MODEL.into()]).chain(warnings));
}

/// The least certain first.
pub fn of_task_times(&Origins { stated, modelled, recorded, from_bytes, from_totals }: &Origins) -> Vec<String> {
    let origins = [
        (
            from_bytes,
            "were estimated from bytes, at assumed speeds, since the trace records no times. Job times and \
                      waits are therefore only a rough guide",
        ),
        (from_totals, "were estimated from each one's length and memory-seconds, since no tasks were recorded"),
        (modelled, "were drawn from a workload model, and not measured"),
        (stated, "are as the scenario states them, and no better than its author's knowledge"),
        (recorded, "are as a trace or a history recorded them"),
    ];
    let sentence = |&(count, how): &(u64, &str)| {
        format!("The task times of {} in the input {how}.", counted(count as f64, "application"))
    };
    origins.iter().filter(|origin| origin.0 > 0).map(sentence).collect()
}

pub fn of_run(report: &Report, setup: &Setup) -> Vec<String> {
    let mut sentences = Vec::from_iter(report.validation.iter().map(|validation| validation.verdict.clone()));
    sentences.extend(of_task_times(&report.origins));
    sentences.push(format!("These figures are of one seed, {}. Another may give others.", setup.seed));
    if setup.warmup > 0 {
        sentences.push(format!(
            "The figures leave out a warm-up of {}. The timelines, users and applications cover the whole run.",
            duration(setup.warmup)
        ));
    }
    sentences.push(match report.reasons {
        Some(_) => {
            "The length of each wait is exact, but its reasons are samples, and the suggested settings have not \
                    been tried. In the run's folder, “yarnsim why” gives the full reasons."
                .into()
        }
        None => "An outside engine made this run. It gives no reasons, so the findings have no causes.".into(),
    });
    sentences
}
