//! Rumen traces: an object for each MapReduce job, drawn from its history file, with every attempt of every task.

use super::{Format, JobReader, Reading, Source};
use crate::model::error::Result;
use crate::model::time::{LONGEST_RUN, Millis};
use crate::trace::job::{Am, JOB_PRIORITIES, MAPREDUCE_KEYS, Size, Starts, Style, TraceJob, TraceStage, Work};
use crate::trace::json::{self, Fault, Objects, Value};
use crate::trace::report::Report;

pub const FORMAT: Format = Format {
    name: "rumen",
    layout: "a Rumen job is a JSON object with `jobID`, `submitTime` and `mapTasks`",
    recognises: |start| json::has_key(start, &["mapTasks", "jobProperties", "computonsPerMapInputByte"]),
    open,
    reading: Reading::Streamed,
};

/// Each stage's name and list, and the properties for its size.
const PHASES: [(&str, &str, [&str; 2]); 2] = [
    ("map", "mapTasks", ["mapreduce.map.memory.mb", "mapreduce.map.cpu.vcores"]),
    ("reduce", "reduceTasks", ["mapreduce.reduce.memory.mb", "mapreduce.reduce.cpu.vcores"]),
];
const AM_SIZE: [&str; 2] = ["yarn.app.mapreduce.am.resource.mb", "yarn.app.mapreduce.am.resource.cpu-vcores"];

/// For each of [`MAPREDUCE_KEYS`]. Hadoop: `RMContainerAllocator#serviceInit`.
const REDUCE_PROPERTIES: [&str; MAPREDUCE_KEYS.len()] = [
    "mapreduce.job.reduce.slowstart.completedmaps",
    "yarn.app.mapreduce.am.job.reduce.rampup.limit",
    "yarn.app.mapreduce.am.job.reduce.preemption.limit",
];
/// Properties, and their deprecated names. Hadoop: `ConfigUtil#addDeprecatedKeys`.
const OLD_NAMES: [(&str, &str); 3] = [
    (REDUCE_PROPERTIES[0], "mapred.reduce.slowstart.completed.maps"),
    (PHASES[0].2[0], "mapred.job.map.memory.mb"),
    (PHASES[1].2[0], "mapred.job.reduce.memory.mb"),
];

fn open(source: &Source, report: &mut Report) -> Result<JobReader> {
    report.count_from_first_date();
    let mut objects = Objects::open(&source.paths, &[])?;
    Ok(Box::new(move |report| objects.next(report, job)))
}

fn job(object: Value, report: &mut Report) -> Result<Option<TraceJob>, Fault> {
    let (id, submit, properties) = (object.get("jobID"), object.get("submitTime"), object.get("jobProperties"));
    let name = id.text()?.ok_or_else(|| id.missing())?;
    if !submit.is_given() {
        return Err(submit.missing());
    }
    let Some(submit) = submit.unix_millis()? else {
        report.skip("no submit time", 1, object.place());
        return Ok(None);
    };
    let (mut stages, mut maps_end) = (Vec::new(), 0);
    for (name, list, size_keys) in PHASES {
        let (mut durations, mut starts, mut shuffled) = (Vec::new(), Vec::new(), 0u64);
        for task in object.get(list).objects()? {
            let Some((millis, attempt)) = replayed_attempt(task, report)? else { continue };
            let mut start = attempt.get("startTime").unix_millis()?.unwrap_or(0);
            let end = start + millis;
            if name == "map" {
                maps_end = maps_end.max(end);
            } else if (start + 1..end).contains(&maps_end) {
                // The simulated reduce waits for the simulated maps, so the recorded wait would count twice.
                report.assume("a reduce that started before the last map ended works only from then");
                start = maps_end;
            }
            durations.push(end - start);
            starts.push(start.saturating_sub(submit));
            shuffled = shuffled.saturating_add(attempt.get("reduceShuffleBytes").known(u64::MAX)?.unwrap_or(0));
        }
        let Some(state_bytes) = shuffled.checked_div(durations.len() as u64) else { continue };
        let (size, after) = (size(properties, size_keys), (0..stages.len()).collect());
        if size.memory_mb.is_none() {
            report.assume("a stage whose memory is not in `jobProperties` has the workload's usual size");
        }
        let starts = Starts::Each(starts.into());
        stages.push(TraceStage { size, after, state_bytes, starts, ..TraceStage::listed(name, durations) });
    }
    if stages.is_empty() {
        report.skip("no task that ran", 1, object.place());
        return Ok(None);
    }
    for _ in object.get("otherTasks").objects()? {
        report.assume("a setup or cleanup task is left out");
    }
    let priority = object.get("priority").text()?;
    let priority = priority.and_then(|word| JOB_PRIORITIES.iter().position(|known| known.eq_ignore_ascii_case(word)));
    Ok(Some(TraceJob {
        user: object.get("user").text()?.map(Into::into),
        queue: object.get("queue").text()?.map(Into::into),
        priority: priority.map(|priority| priority as i32),
        style: Style::MapReduce,
        am: Am::Container(size(properties, AM_SIZE)),
        label: properties.get("mapreduce.job.node-label-expression").text()?.map(Into::into),
        am_label: properties.get("mapreduce.job.am.node-label-expression").text()?.map(Into::into),
        mapreduce: REDUCE_PROPERTIES
            .map(|key| property(properties, key).number(0.0..=f64::MAX).ok().flatten().map(|part| part.min(1.0))),
        ..TraceJob::new(object.place(), name.into(), submit, Work::Stages(stages))
    }))
}

/// The last attempt that succeeded, or else the longest, with its duration. A task's own times include waiting.
/// SLS takes the last attempt, whatever became of it. Hadoop: `AMDefinitionRumen#getTaskContainers`.
fn replayed_attempt<'a>(task: Value<'a>, report: &mut Report) -> Result<Option<(Millis, Value<'a>)>, Fault> {
    let (mut success, mut longest, mut timed) = (None, None::<(Millis, Value)>, 0);
    for attempt in task.get("attempts").objects()? {
        // An attempt that never got a container has 0 or -1 for a time.
        let time = |key| Ok(attempt.get(key).unix_millis()?.filter(|&time| time > 0));
        let (Some(start), Some(finish)) = (time("startTime")?, time("finishTime")?) else { continue };
        let Some(millis) = finish.checked_sub(start).filter(|&millis| millis <= LONGEST_RUN) else {
            report.assume("an attempt that ends before its start, or ten years after, is left out");
            continue;
        };
        timed += 1;
        if attempt.get("result").text()?.is_some_and(|result| result.eq_ignore_ascii_case("SUCCESS")) {
            success = Some((millis, attempt));
        }
        longest = longest.filter(|&(most, _)| most > millis).or(Some((millis, attempt)));
    }
    for _ in 1..timed {
        report.assume("a failed, killed or speculative attempt is left out: a task runs once");
    }
    match (success, longest) {
        (None, None) => report.assume("a task with no attempt that ran is left out"),
        (None, Some(_)) => report.assume("a task that never succeeded lasts as long as its longest attempt"),
        _ => {}
    }
    Ok(success.or(longest))
}

fn property<'a>(properties: Value<'a>, key: &'a str) -> Value<'a> {
    match OLD_NAMES.iter().find(|(name, _)| *name == key) {
        Some((_, old_name)) => properties.get(key).or(properties.get(old_name)),
        None => properties.get(key),
    }
}

/// `jobMapMB` and `jobReduceMB` are heaps, not containers. A property may be -1, or a `${reference}`.
fn size(properties: Value, keys: [&str; 2]) -> Size {
    let [memory_mb, vcores] = keys.map(|key| property(properties, key).whole(1..=i64::MAX).ok().flatten());
    Size { memory_mb, vcores, gpus: 0 }
}

#[cfg(test)]
mod tests {
    use crate::trace::formats::testing::{durations, jobs, real_profile, stages};

    const TRACE: &str = r#"
    {"jobID": "job_1", "user": "ann", "queue": "q", "priority": "HIGH", "submitTime": 1400000001000, "jobMapMB": 200,
     "jobProperties": {"mapreduce.map.memory.mb": "-1", "mapreduce.reduce.memory.mb": "4096"},
     "mapTasks": [
       {"startTime": 1, "attempts": [{"startTime": 10, "finishTime": 90, "result": "FAILED"},
                                     {"startTime": 100, "finishTime": 130, "result": "SUCCESS"},
                                     {"startTime": 110, "finishTime": 131, "result": "KILLED"}]},
       {"attempts": [{"startTime": 10, "finishTime": 60, "result": "FAILED"}, {"startTime": 70, "finishTime": 75}]},
       {"attempts": [{"startTime": -1, "finishTime": 200, "result": null}]}],
     "reduceTasks": [{"attempts": [{"startTime": 5, "finishTime": 305, "result": "SUCCESS", "reduceShuffleBytes": 77}]}]}
    {"jobID": "job_2", "submitTime": 1400000002000, "mapTasks": []}
    {"jobID": "job_3", "submitTime": -1, "mapTasks": []}"#;

    #[test]
    fn each_task_runs_once() {
        let (jobs, report) = jobs(TRACE).unwrap();
        let [map, reduce] = stages(&jobs[0]) else { panic!("two stages") };
        assert_eq!((jobs.len(), jobs[0].submit, jobs[0].priority), (1, 0, Some(4)));
        assert_eq!((durations(map), map.size.memory_mb), (vec![30, 50], None));
        // It ran from 5 to 305, and the last map ended at 130.
        assert_eq!((durations(reduce), reduce.size.memory_mb, reduce.state_bytes), (vec![175], Some(4096), 77));
        assert_eq!(reduce.after, [0]);
        for finding in ["3 times: a failed", "never succeeded", "no attempt that", "no task that ran", "no submit time"]
        {
            assert!(report.contains(finding), "{report}");
        }
    }

    #[test]
    fn a_broken_attempt_is_refused_with_line_and_key() {
        let message = jobs(&TRACE.replace("130", "\"late\"")).unwrap_err().to_string();
        assert!(message.contains(":6: `finishTime` is \"late\""), "{message}");
        let message = jobs(&TRACE.replace("1400000001000", "1400000001")).unwrap_err().to_string();
        assert!(message.contains(":2: `submitTime`") && message.contains("not seconds"), "{message}");
    }

    #[test]
    #[ignore = "needs outside data"]
    fn public_traces_have_their_counted_totals() {
        for (name, expected) in [
            ("rumen/2jobs2min-rumen-jh.json", (2, 192, 3_986_286.0)),
            ("rumen/cs838-job-trace.json", (1, 26, 567_450.0)),
        ] {
            let totals = real_profile(name).totals;
            assert_eq!((totals.jobs, totals.tasks, totals.task_millis.round()), expected, "{name}");
        }
    }
}
