//! A saved answer of the ResourceManager's `/ws/v1/cluster/apps`, which has each application's totals but no containers.

use super::{Format, JobReader, Reading};
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::job::{Am, Size, TraceJob, TraceStage, Work};
use crate::trace::json::{self, Fault, Objects, Value};
use crate::trace::report::Report;
use rustc_hash::FxHashSet;

pub const FORMAT: Format = Format {
    name: "yarn-apps",
    layout: "an answer of /ws/v1/cluster/apps is {\"apps\": {\"app\": [...]}}, each with `id`, `startedTime` and \
             `memorySeconds`",
    recognises: |start| json::has_key(start, &["apps", "memorySeconds", "startedTime"]),
    open: |source| {
        let objects = Objects::open(&source.paths, &["apps", "app"])?;
        Ok(Box::new(AppsReader { objects, ids: FxHashSet::default() }))
    },
    // The ResourceManager lists them in no order.
    reading: Reading::Whole,
};

/// Hadoop's default minimum allocation. The scheduler would round any other size up, and so add work.
const STEP_MB: f64 = 1024.0;

const APPROXIMATION: &str = "the ResourceManager records no containers, so shapes are approximated from \
    memory-seconds: an application holds the same containers for its whole run, its AM's share among them";

struct AppsReader {
    objects: Objects,
    /// Answers that were saved one after another overlap.
    ids: FxHashSet<String>,
}

impl JobReader for AppsReader {
    fn next_job(&mut self, report: &mut Report) -> Result<Option<TraceJob>> {
        report.starts_at_first_job = true;
        let job = self.objects.next(report, |app, report| match job(app, report)? {
            Some(job) if !self.ids.insert(job.name.clone()) => {
                report.skip("listed before", 1, &job.place);
                Ok(None)
            }
            job => Ok(job),
        })?;
        if job.is_none() && !self.ids.is_empty() {
            report.assume(APPROXIMATION);
        }
        Ok(job)
    }
}

/// From 2001 to 2096. As milliseconds they would all be in early 1970.
const UNIX_SECONDS: std::ops::Range<i64> = 1_000_000_000..4_000_000_000;

fn job(app: Value, report: &mut Report) -> Result<Option<TraceJob>, Fault> {
    // Some versions answer `{"apps": {}}` when there are none.
    if app.keys().next().is_none() {
        report.skip("empty", 1, &app.place());
        return Ok(None);
    }
    let known = |key| app.get(key).known(u64::MAX);
    let needed = |key| app.get(key).whole(-1..=i64::MAX)?.ok_or_else(|| app.get(key).missing());
    let name = app.get("id").text()?.ok_or_else(|| app.get("id").missing())?;
    let (submit, memory_seconds) = (needed("startedTime")?, needed("memorySeconds")?);
    if submit <= 0 || memory_seconds <= 0 {
        report.skip(if submit <= 0 { "no submit time" } else { "no memory-seconds" }, 1, &app.place());
        return Ok(None);
    }
    if UNIX_SECONDS.contains(&submit) {
        return Err(app.get("startedTime").expected("milliseconds, as the ResourceManager gives them, not seconds"));
    }
    // `startedTime` is when the ResourceManager took the application, and `launchTime` when its AM began.
    let since_submit = |key| Ok(known(key)?.and_then(|time| time.checked_sub(submit as Millis)));
    let (lifetime, wait) = (since_submit("finishedTime")?, since_submit("launchTime")?.unwrap_or(0));
    let elapsed = app.get("elapsedTime").known(LONGEST_RUN)?.filter(|&millis| millis > 0).or(lifetime);
    let elapsed =
        elapsed.ok_or_else(|| app.get("elapsedTime").expected("milliseconds, as there is no `finishedTime`"))?;
    if lifetime.is_none() {
        report.assume("an application that was still running does only the work that it had done so far");
    }
    let vcore_seconds = known("vcoreSeconds")?.unwrap_or(0);
    let stages = stages(memory_seconds as f64, vcore_seconds as f64, elapsed.saturating_sub(wait).max(1000));
    Ok(Some(TraceJob {
        user: app.get("user").text()?.map(Into::into),
        queue: app.get("queue").text()?.map(Into::into),
        priority: app.get("priority").whole(i32::MIN.into()..=i32::MAX.into())?.map(|priority| priority as i32),
        // Its memory-seconds are already in the total.
        am: Am::Unmanaged,
        ..TraceJob::new(app.place(), name.into(), submit as Millis, Work::Stages(stages))
    }))
}

/// Containers of one vcore, in the mix of the two nearest sizes that gives both totals.
fn stages(memory_seconds: f64, vcore_seconds: f64, run: Millis) -> Vec<TraceStage> {
    let step_seconds = memory_seconds / STEP_MB;
    // Each has a size in steps, its vcores, and the seconds that its containers add up to.
    let parts = if vcore_seconds > 0.0 && step_seconds >= vcore_seconds {
        let steps = (step_seconds / vcore_seconds).floor();
        let larger = step_seconds - steps * vcore_seconds;
        vec![(steps, 1.0, vcore_seconds - larger), (steps + 1.0, 1.0, larger)]
    } else {
        vec![(1.0, (vcore_seconds / step_seconds).round().max(1.0), step_seconds)]
    };
    let stage = |(steps, vcores, seconds): (f64, f64, f64)| {
        // Rounded up, so that no task outlasts the application.
        let tasks = (1000.0 * seconds / run as f64).ceil().max(1.0);
        let duration = TaskDuration::Fixed((1000.0 * seconds / tasks).round() as Millis);
        let size = Size { memory_mb: Some((steps * STEP_MB) as i64), vcores: Some(vcores as i64), gpus: 0 };
        TraceStage { size, ..TraceStage::new(&format!("{steps}G"), tasks as u64, duration) }
    };
    parts.into_iter().filter(|&(_, _, seconds)| seconds > 0.0).map(stage).collect()
}

#[cfg(test)]
mod tests {
    use crate::trace::json::tests::{durations, jobs, real_profile, stages};

    const APPS: &str = r#"{"apps": {"app": [
      {"id": "b", "user": "bo", "queue": "q", "startedTime": 1500000009000, "finishedTime": 0, "elapsedTime": 10000,
       "memorySeconds": 20480, "vcoreSeconds": 80},
      {"id": "a", "startedTime": 1500000000000, "launchTime": 1500000050000, "finishedTime": 1500000150000,
       "memorySeconds": 1228800, "vcoreSeconds": 500, "priority": 2},
      {"id": "c", "startedTime": 1500000001000, "finishedTime": 0, "elapsedTime": 5, "memorySeconds": 0}]}}"#;

    #[test]
    fn shapes_add_up_to_the_recorded_totals() {
        let (jobs, report) = jobs(&APPS.repeat(2)).unwrap();
        let shapes = |index: usize| -> Vec<_> {
            let stages = stages(&jobs[index]).iter();
            stages.map(|stage| (stage.size.memory_mb.unwrap(), stage.size.vcores.unwrap(), durations(stage))).collect()
        };
        // 1,200 GB-s and 500 vcore-seconds in 100 s are three containers of 2 GB and two of 3 GB.
        assert_eq!(shapes(0), [(2048, 1, vec![100_000; 3]), (3072, 1, vec![100_000; 2])]);
        assert_eq!(shapes(1), [(1024, 4, vec![10_000; 2])]);
        assert_eq!((jobs.len(), jobs[0].priority, jobs[1].submit), (2, Some(2), 9000));
        for finding in ["approximated", "still running", "2 of 6 rows: no memory-seconds", "2 of 6 rows: listed before"]
        {
            assert!(report.contains(finding), "{report}");
        }
    }

    #[test]
    fn empty_and_broken_answers_are_refused() {
        for (text, expected) in [
            ("{\"apps\": null}", "found no jobs, reading it as yarn-apps"),
            ("{\"apps\": {}}", "found no jobs, reading it as yarn-apps"),
            (&APPS.replace("\"memorySeconds\": 20480,", ""), ":2: `memorySeconds` is missing"),
            (&APPS.replace("1500000009000", "1500000009"), "not seconds"),
            (&APPS[..APPS.len() - 3], "cut short"),
        ] {
            let message = jobs(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    #[ignore = "needs outside data"]
    fn public_answers_keep_their_memory_seconds_and_vcore_seconds() {
        for (name, recorded) in [
            ("mrcompleteapp", [151_730.0 + 640_064.0, 103.0 + 442.0]),
            ("mrrunningapp", [41_051_800.0 + 4_940_802.0, 26_728.0 + 1483.0]),
            ("sparkcompleteapp", [1_060_342_141.0 + 587_928_280_103.0, 443_798.0 + 36_318_925.0]),
        ] {
            let totals = real_profile(&format!("yarn-rest/apps-eagle-{name}.json")).totals;
            assert_eq!(totals.jobs, 2);
            (0..2).for_each(|at| assert!((totals.work[at] / 1000.0 / recorded[at] - 1.0).abs() < 2e-5, "{name}"));
        }
    }
}
