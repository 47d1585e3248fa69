//! Saved answers of the ResourceManager's `/ws/v1/cluster/apps`, which have totals but no containers.

use super::{Format, JobReader, Reading, Source, reader_of};
use crate::input::Place;
use crate::model::error::Result;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::history::demand::totals;
use crate::trace::history::record::{Outcome, ResourceSeconds, Summary};
use crate::trace::job::{DEFAULT_PARTITION, NAME_BYTES};
use crate::trace::json::{self, Fault, Objects, Value};
use crate::trace::report::Report;
use crate::trace::spill::{Record, Records, Sorter, Spool};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const FORMAT: Format = Format {
    name: "yarn-apps",
    layout: "an answer of /ws/v1/cluster/apps lists each `app` with `id`, `startedTime` and `memorySeconds`",
    recognises: |start| {
        json::has_key(start, &["apps", "memorySeconds", "startedTime"])
            || json::has_tag(start, &["apps", "startedTime"])
    },
    open,
    // The ResourceManager lists applications in no order. Hadoop: `ClientRMService#getApplications`.
    reading: Reading::Whole,
};

/// The defaults of `yarn.resourcemanager.max-completed-applications`, today and in earlier releases.
/// Hadoop: `RMAppManager#checkAppNumCompletedLimit`.
const COMPLETED_LIMITS: [u64; 2] = [1000, 10_000];

/// An application's id, where it is listed, and what the listing says.
#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub id: String,
    pub place: Place,
    pub summary: Summary,
}

/// A listing, with what sorting by id would lose.
#[derive(Serialize, Deserialize)]
struct Numbered {
    listing: Box<Listing>,
    row: u64,
    /// How many reasons for skipping the report had when the row was read.
    earlier_reasons: usize,
}

impl Record for Numbered {
    fn bytes(&self) -> usize {
        let name = self.listing.summary.name.as_ref().map_or(0, String::len);
        size_of::<Numbered>() + size_of::<Listing>() + name + 5 * NAME_BYTES
    }
}

fn is_completed(summary: &Summary) -> bool {
    summary.finished.is_some() || summary.outcome.is_some()
}

/// The totals only grow, so an earlier listing is a part of a later one.
/// Hadoop: `RMAppAttemptMetrics#getAggregateAppResourceUsage`.
fn progress(Listing { summary, .. }: &Listing) -> (bool, Millis, u64) {
    (is_completed(summary), summary.elapsed.unwrap_or(0), summary.usage.as_ref().map_or(0, |usage| usage.memory_mb))
}

/// The newest listing of each application, in the order in which the applications were first listed.
pub fn summaries(paths: &[PathBuf], budget_bytes: usize, report: &mut Report) -> Result<Records<Listing>> {
    let mut by_id = listings_by_id(paths, budget_bytes, report)?.peekable();
    let mut by_row = Sorter::new(|a: &Numbered, b| a.row.cmp(&b.row), budget_bytes);
    let (mut repeats, mut first_repeat) = (0, None::<Numbered>);
    while let Some(mut newest) = by_id.next().transpose()? {
        while let Some(next) = by_id.next_if(|next| next.as_ref().is_ok_and(|it| it.listing.id == newest.listing.id)) {
            let mut repeat = next?;
            if progress(&repeat.listing) > progress(&newest.listing) {
                std::mem::swap(&mut newest.listing, &mut repeat.listing);
            }
            repeats += 1;
            first_repeat = first_repeat.filter(|first| first.row < repeat.row).or(Some(repeat));
        }
        by_row.push(newest)?;
    }
    if let Some(Numbered { listing, earlier_reasons, .. }) = first_repeat {
        let reason = "listed again, and the newest listing counts";
        report.skip_in_hindsight(reason, repeats, &listing.place, earlier_reasons);
    }
    Ok(Box::new(by_row.sorted()?.map_ok(|newest| *newest.listing)))
}

fn listings_by_id(paths: &[PathBuf], budget_bytes: usize, report: &mut Report) -> Result<Records<Numbered>> {
    let mut objects = Objects::open(paths, &["apps", "app"])?;
    report.count_from_first_date();
    let mut by_id = Sorter::new(|a: &Numbered, b| a.listing.id.cmp(&b.listing.id), budget_bytes);
    let mut completed: IndexMap<Arc<Path>, u64> = IndexMap::new();
    while let Some(listing) = objects.next(report, listing)? {
        *completed.entry(Arc::clone(&listing.place.file)).or_default() += u64::from(is_completed(&listing.summary));
        let (row, earlier_reasons) = (report.rows_read, report.skipped.len());
        by_id.push(Numbered { listing: Box::new(listing), row, earlier_reasons })?;
    }
    if let Some((file, count)) = completed.iter().find(|(_, count)| COMPLETED_LIMITS.contains(count)) {
        let doubt = "so earlier ones are probably missing; see yarn.resourcemanager.max-completed-applications";
        report.remarks.push(format!("{} has exactly {count} completed applications, {doubt}", file.display()));
    }
    by_id.sorted()
}

fn open(source: &Source, report: &mut Report) -> Result<JobReader> {
    let mut jobs = Spool::new(source.budget_bytes);
    for listing in summaries(&source.paths, source.budget_bytes, report)? {
        let Listing { id, place, summary } = listing?;
        match totals::job(&summary, id, place.clone()) {
            Ok(job) => {
                totals::note_assumptions(&summary, report);
                jobs.push(job)?;
            }
            Err(reason) => report.skip(reason, 1, &place),
        }
    }
    if jobs.count() > 0 {
        report.assume(totals::NO_CONTAINERS);
    }
    Ok(reader_of(jobs.into_records()))
}

/// Reads the fields that Hadoop writes in the ResourceManager's `AppInfo#AppInfo`.
fn listing(app: Value, report: &mut Report) -> Result<Option<Listing>, Fault> {
    // Some versions answer `{"apps": {}}` when there are none.
    if app.keys().next().is_none() {
        report.skip("empty", 1, app.place());
        return Ok(None);
    }
    let id = app.get("id").text()?.ok_or_else(|| app.get("id").missing())?;
    let (started, memory) = (app.get("startedTime"), app.get("memorySeconds"));
    let submit = started.unix_millis()?.or(started.is_given().then_some(0)).ok_or_else(|| started.missing())?;
    memory.whole(-1..=i64::MAX)?.ok_or_else(|| memory.missing())?;
    let usage = resource_seconds(app, ["memorySeconds", "vcoreSeconds", "resourceSecondsMap"])?;
    let preempted =
        resource_seconds(app, ["preemptedMemorySeconds", "preemptedVcoreSeconds", "preemptedResourceSecondsMap"])?;
    let finished = app.get("finishedTime").unix_millis()?.filter(|&time| time > 0);
    let lifetime = finished.and_then(|time| time.checked_sub(submit));
    let elapsed = app.get("elapsedTime").known(LONGEST_RUN)?.filter(|&millis| millis > 0).or(lifetime);
    if submit > 0 && usage.memory_mb > preempted.memory_mb && elapsed.is_none_or(|elapsed| elapsed > LONGEST_RUN) {
        return Err(app.get("elapsedTime").expected("milliseconds, or a `finishedTime` within ten years"));
    }
    let [label, am_label] = labels(app)?;
    let summary = Summary {
        name: app.get("name").text().ok().flatten().map(Into::into),
        user: app.get("user").text()?.map(Into::into),
        queue: app.get("queue").text()?.map(Into::into),
        application_type: app.get("applicationType").text()?.map(Into::into),
        priority: app.get("priority").whole(i32::MIN.into()..=i32::MAX.into())?.map(|priority| priority as i32),
        label,
        am_label,
        is_unmanaged: app.get("unmanagedApplication").flag()? == Some(true),
        // `startedTime` is when the ResourceManager took the application, and `launchTime` when its AM began.
        // Hadoop: `RMAppImpl.AttemptLaunchedTransition#transition`.
        submitted: Some(submit).filter(|&time| time > 0),
        launched: app.get("launchTime").unix_millis()?.filter(|&time| time >= submit),
        finished,
        elapsed,
        outcome: outcome(app)?,
        usage: Some(usage),
        preempted,
        containers_allocated: None,
    };
    Ok(Some(Listing { id: id.into(), place: app.place(), summary }))
}

fn outcome(app: Value) -> Result<Option<Outcome>, Fault> {
    let words = [app.get("state").text()?, app.get("finalStatus").text()?];
    let outcomes = [("FAILED", Outcome::Failed), ("KILLED", Outcome::Killed), ("FINISHED", Outcome::Succeeded)];
    let is_said = |word: &str| words.iter().flatten().any(|said| said.eq_ignore_ascii_case(word));
    Ok(outcomes.into_iter().find(|(word, _)| is_said(word)).map(|(_, outcome)| outcome))
}

/// The labels of its tasks and of its AM.
fn labels(app: Value) -> Result<[Option<Arc<str>>; 2], Fault> {
    let label_in = |key| Ok(app.get(key).text()?.filter(|label| !["<Not set>", DEFAULT_PARTITION].contains(label)));
    let (label, mut am_label) = (label_in("appNodeLabelExpression")?, label_in("amNodeLabelExpression")?);
    // An AM's empty label is worth keeping only where it sets the AM apart from its tasks.
    let of_am = app.get("amNodeLabelExpression");
    if label.is_some() && of_am.is_given() && of_am.text()?.is_none_or(|text| text == DEFAULT_PARTITION) {
        am_label = Some(DEFAULT_PARTITION);
    }
    Ok([label, am_label].map(|label| label.map(Into::into)))
}

fn resource_seconds<'a>(app: Value<'a>, [memory, vcores, map]: [&'a str; 3]) -> Result<ResourceSeconds, Fault> {
    let seconds = |key| Ok(app.get(key).known(u64::MAX)?.unwrap_or(0));
    let extras = seconds_by_resource(app.get(map))?
        .into_iter()
        .filter(|(name, _)| !["memory-mb", "memory", "vcores"].contains(name));
    let extras = extras.map(|(name, seconds)| (name.into(), seconds)).collect();
    Ok(ResourceSeconds { memory_mb: seconds(memory)?, vcores: seconds(vcores)?, extras })
}

/// The ResourceManager repeats the key `entry` for each resource. Other writers give a list of entries, or a plain map.
fn seconds_by_resource(map: Value<'_>) -> Result<IndexMap<&str, u64>, Fault> {
    let mut seconds = IndexMap::new();
    for (key, value) in map.entries() {
        if !key.eq_ignore_ascii_case("entry") {
            seconds.insert(key, value.known(u64::MAX)?.unwrap_or(0));
            continue;
        }
        for entry in value.objects().unwrap_or_else(|_| vec![value]) {
            let name = entry.get("key").text()?.ok_or_else(|| entry.get("key").missing())?;
            seconds.insert(name, entry.get("value").known(u64::MAX)?.unwrap_or(0));
        }
    }
    Ok(seconds)
}

#[cfg(test)]
mod tests {
    use crate::trace::formats::testing::{jobs, real_profile};
    use crate::trace::job::{TraceJob, Work};

    const APPS: &str = r#"{"apps": {"app": [
      {"id": "b", "user": "bo", "queue": "q", "startedTime": 1500000009000, "finishedTime": 0, "elapsedTime": 10000,
       "memorySeconds": 20480, "vcoreSeconds": 80},
      {"id": "a", "startedTime": 1500000000000, "launchTime": 1500000050000, "finishedTime": 1500000150000,
       "memorySeconds": 1228800, "vcoreSeconds": 500, "priority": 2},
      {"id": "c", "startedTime": 1500000001000, "finishedTime": 0, "elapsedTime": 5, "memorySeconds": 0}]}}"#;

    #[test]
    fn each_application_is_read_once_with_its_wait_and_its_totals() {
        let (jobs, report) = jobs(&APPS.repeat(2)).unwrap();
        let usage = |job: &TraceJob| match &job.work {
            Work::Usage(usage) => (usage.wait, usage.run, usage.mb_millis, usage.vcore_millis),
            other => panic!("{other:?}"),
        };
        assert_eq!(usage(&jobs[0]), (50_000, 100_000, 1_228_800_000.0, 500_000.0));
        assert_eq!(usage(&jobs[1]), (0, 10_000, 20_480_000.0, 80_000.0));
        assert_eq!((jobs.len(), jobs[0].priority, jobs[1].submit), (2, Some(2), 9000));
        for finding in ["approximated", "still running", "1 of 6 rows: no memory-seconds", "3 of 6 rows: listed again"]
        {
            assert!(report.contains(finding), "{report}");
        }
    }

    #[test]
    fn empty_and_broken_answers_are_refused() {
        for (text, expected) in [
            ("{\"apps\": null}", "found no jobs, reading it as yarn-apps"),
            ("{\"apps\": {}}", "found no jobs, reading it as yarn-apps"),
            ("<apps/>", "found no jobs, reading it as yarn-apps"),
            (&APPS.replace("\"memorySeconds\": 20480,", ""), ":2: `memorySeconds` is missing"),
            (&APPS.replace("1500000009000", "1500000009"), "not seconds"),
            (&APPS.replace("1500000009000", "1.50001E+12"), "rounded"),
            (&APPS.replace("1228800", "9000000000000000000"), "over 1024T"),
            (&APPS[..APPS.len() - 3], "cut short"),
            (
                "<apps>\n<app>\n<id>a</id>\n<startedTime>soon</startedTime></app></apps>",
                ":4: `startedTime` is \"soon\"",
            ),
            ("<apps>\r<app>\r<id>a</id>\r<startedTime>soon</startedTime></app></apps>", ":4: `startedTime`"),
            ("<apps>\r\n<app>\r<id>a</app>", ":3: this is not well-formed XML"),
            ("<apps>\n<app><id>a</id>", ":2: the file is cut short"),
            ("<apps>\n<app><id>a</app>", ":2: this is not well-formed XML"),
            (&format!("<apps><app>{}", "<a>".repeat(100_000)), "nested over 64 deep"),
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
