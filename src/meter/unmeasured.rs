//! Tells a figure that is 0 because nothing went wrong from one that is 0 because there was nothing to measure.

use super::Report;
use super::summary::Figures;
use crate::model::job::AppSpec;
use crate::model::kind::Kind;

/// The kinds of application that a run has had, where some figure is about one kind alone.
#[derive(Clone, Copy, Default)]
pub struct KindsSeen {
    service: bool,
    elastic: bool,
    mapreduce: bool,
    gang: bool,
}

impl KindsSeen {
    pub fn add(&mut self, app: &AppSpec) {
        self.service |= matches!(app.master.kind, Kind::Service);
        self.elastic |= matches!(app.master.kind, Kind::Elastic(_));
        self.mapreduce |= matches!(app.master.kind, Kind::MapReduce(_));
        self.gang |= app.has_gangs();
    }

    /// The kind that a figure is about, if the run has had none.
    fn lacking_for(self, figure: &str) -> Option<&'static str> {
        let (is_seen, kind) = match figure {
            "downtime_s" => (self.service, "service"),
            "unmet_load_gb_s" | "unmet_load_vcore_s" => (self.elastic, "elastic application"),
            "reducers_given_up" => (self.mapreduce, "MapReduce job"),
            "gang_timeouts" => (self.gang, "gang"),
            _ => return None,
        };
        (!is_seen).then_some(kind)
    }
}

/// These describe the scenario, and need no application.
const SETTINGS: [&str; 4] = ["format_version", "warmup_s", "leaf", "guarantee_gb"];

/// These say whether a queue was used at all, so they are as telling for an idle queue as for a busy one.
const SIGNS_OF_USE: [&str; 5] =
    ["apps_submitted", "apps_finished", "containers_allocated", "used_gb_s", "entitled_gb_s"];

impl Report {
    /// Why a figure, given by its full dotted key, had nothing to measure. `is_zero_asked` says that the expectation is
    /// exactly 0, which is how a user states that there are no applications, or no episodes of starvation.
    pub fn why_unmeasured(&self, key: &str, is_zero_asked: bool) -> Option<String> {
        let summary = &self.summary;
        let (queue, figure) = match key.strip_prefix("queues.").and_then(|rest| rest.rsplit_once('.')) {
            Some((path, figure)) => (Some(path), figure),
            None => (None, key),
        };
        if SETTINGS.contains(&figure) || (figure == "apps_submitted" && is_zero_asked) {
            return None;
        }
        if summary.cluster.apps_submitted + summary.apps_in_warmup.unwrap_or(0) == 0 {
            return Some("no application was submitted before the run ended".into());
        }
        if ["verdict", "end_time_s", "apps_in_warmup"].contains(&figure) {
            return None;
        }
        if summary.warmup_s.is_some_and(|warmup| summary.end_time_s <= warmup) {
            return Some("the run ended within its warm-up".into());
        }
        if let Some(kind) = self.kinds_seen.lacking_for(figure) {
            return Some(format!("the run had no {kind}"));
        }
        let figures = match queue {
            Some(_) if SIGNS_OF_USE.contains(&figure) => return None,
            Some(path) => &summary.queues.get(path)?.figures,
            None => &summary.cluster,
        };
        let lack = what_is_lacking(figures, figure, is_zero_asked)?;
        let when = if summary.warmup_s.is_some() { " after the warm-up" } else { "" };
        Some(format!("{} had no {lack}{when}", queue.unwrap_or("the run")))
    }
}

fn what_is_lacking(figures: &Figures, figure: &str, is_zero_asked: bool) -> Option<&'static str> {
    let is_about_apps = figure.starts_with("apps_") || ["held_back_max_s", "deadlines_missed"].contains(&figure);
    let is_about_episodes = figure.starts_with("episodes_") || (figure == "reclaim_max_s" && !is_zero_asked);
    let was_idle = figures.used_gb_s == 0.0 && figures.entitled_gb_s == 0.0 && figures.backlog_max == 0;
    if figures.apps_submitted == 0 && (was_idle || is_about_apps) {
        Some("application")
    } else if is_about_episodes && figures.reclaim_max_s == 0.0 && figures.episodes_never == 0 {
        Some("episode of starvation, which needs a request that fits the guarantee")
    } else {
        None
    }
}
