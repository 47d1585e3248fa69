use super::*;
use crate::model::job::Durations;
use crate::trace::TaskModel;
use crate::trace::formats::testing::{durations, jobs, real_profile, stages};

const TRACE: &str = r#"
{"num.nodes": 3, "num.racks": 1}
{
  "job.start.ms": 500, "job.queue.name": "q", "job.id": "a", "job.user": "ann", "am.memory-mb": 3072, // a comment
  "job.tasks": [
    {"container.type": "reduce", "container.duration.ms": 9, "container.memory-mb": 2048, "container.vcores": 2},
    {"count": 2, "container.start.ms": 100, "container.end.ms": 130, "container.priority": 3},
    {"duration.ms": "40", "container.host": "/r/n"},
  ]
}
{"am.type": "dag", "job.start.ms": 700, "job.count": 2, "job.tasks": [
  {"container.duration.ms": 5, "container.priority": 1, "container.request.delay": 10},
  {"container.duration.ms": 6, "container.type": "reduce", "container.yarn.io/gpu": 1}]}
{"am.type": "stream", "job.start.ms": 800, "job.end.ms": 2800, "job.tasks": [{"count": 3, "duration.ms": 5}]}
"#;

fn outline(job: &TraceJob) -> Vec<(&str, Vec<Millis>, &[usize])> {
    stages(job).iter().map(|stage| (&*stage.name, durations(stage), &stage.after[..])).collect()
}

fn written(jobs: &[TraceJob], seed: u64) -> (String, String) {
    let (mut bytes, jobs) = (Vec::new(), Box::new(Vec::from(jobs).into_iter().map(Ok)));
    let remarks = write(&mut bytes, jobs, &TaskModel::default(), seed).unwrap();
    (String::from_utf8(bytes).unwrap(), remarks.join("\n"))
}

#[test]
fn each_type_of_job_is_read() {
    let (jobs, report) = jobs(TRACE).unwrap();
    let heads: Vec<_> = jobs.iter().map(|job| (job.name.as_str(), job.submit, job.style)).collect();
    assert_eq!(heads[..2], [("a", 500, Style::MapReduce), ("job_1-1", 700, Style::Batch)]);
    assert_eq!(heads[2..], [("job_1-2", 700, Style::Batch), ("job_2", 800, Style::Service)]);
    assert_eq!(outline(&jobs[0]), [("map", vec![30, 30, 40], &[][..]), ("reduce", vec![9], &[0])]);
    assert_eq!(stages(&jobs[0])[1].size, Size { memory_mb: Some(2048), vcores: Some(2), gpus: 0 });
    assert_eq!(jobs[0].am, Am::Container(Size { memory_mb: Some(3072), ..Size::default() }));
    assert_eq!(outline(&jobs[1]), [("tasks", vec![5], &[][..]), ("tasks-2", vec![6], &[])]);
    assert_eq!((stages(&jobs[1])[0].priority, stages(&jobs[1])[1].size.gpus), (Some(1), 1));
    assert_eq!(durations(&stages(&jobs[3])[0]), [2000; 3]);
    assert!(report.contains("skipped 1 of 4 rows") && report.contains("\"container.request.delay\" is ignored"));
}

#[test]
fn broken_jobs_are_refused_with_line_and_key() {
    for (from, to, expected) in [
        ("130", "90", ":7: `container.end.ms` is \"90\"; expected a time within"),
        ("\"duration.ms\": \"40\"", "\"time\": 40", ":8: `container.duration.ms` is missing"),
        ("500", "\"soon\"", ":4: `job.start.ms` is \"soon\""),
        ("\"count\": 2", "\"count\": 900000000", "`job.tasks` has over 10000000 containers"),
        ("2800", "0", ":14: `job.end.ms` is \"0\""),
    ] {
        let message = jobs(&TRACE.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn what_is_written_reads_back_and_losses_are_told() {
    let mut original = jobs(TRACE).unwrap().0;
    let stage = |name, after: &[usize], millis| TraceStage {
        after: after.into(),
        is_gang: true,
        ..TraceStage::new(name, 2, TaskDuration::Fixed(millis))
    };
    original[2].work = Work::Stages(vec![stage("a", &[], 0), stage("b", &[0], 7), stage("c", &[1], 8)]);
    let (text, remarks) = written(&original, 1);
    assert_eq!(serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>().flatten().count(), 4);
    let again = jobs(&text).unwrap().0;
    for index in [0, 3] {
        let whole = |job: &TraceJob| (job.name.clone(), job.submit, job.user.clone(), job.style, job.am);
        assert_eq!(
            (whole(&again[index]), outline(&again[index])),
            (whole(&original[index]), outline(&original[index]))
        );
    }
    assert_eq!(stages(&again[1])[1].size.gpus, 1);
    assert_eq!(outline(&again[2]), [("map", vec![1, 1], &[][..]), ("reduce", vec![7, 7, 8, 8], &[0])]);
    for loss in ["no DAGs", "no gangs", "yarn.io/gpu (1 job)", "last 1 ms (1 job)", "`default` (3 jobs)"] {
        assert!(remarks.contains(loss), "{remarks}");
    }
}

#[test]
fn modelled_durations_follow_the_seed() {
    let swim = jobs("job0\t5\t5\t300000000\t0\t0\n").unwrap().0;
    let drawn = |seed| durations(&stages(&jobs(&written(&swim, seed).0).unwrap().0[0])[0]);
    let in_a_run = Durations::named(7, "job0", &TaskModel::default().stages(&swim[0])[0]);
    assert_eq!(drawn(7), (0..5).map(|task| in_a_run.of(task)).collect::<Vec<_>>());
    assert_ne!(drawn(7), drawn(8));
}

#[test]
#[ignore = "needs outside data"]
fn public_traces_have_their_counted_totals() {
    for (name, jobs, tasks, users, millis) in [
        ("sls/inputsls.json", 2, 5, 1, 91_566),
        ("sls/sls_dag.json", 2, 5, 1, 91_566),
        ("sls/lgasyou-sls-jobs2.json", 25, 564, 20, 46_577_400),
        ("sls/lgasyou-sls-jobs5.json", 23, 118, 20, 121_165_180),
    ] {
        let profile = real_profile(name);
        let found =
            (profile.totals.jobs, profile.totals.tasks, profile.users.len(), profile.totals.task_millis.round());
        assert_eq!(found, (jobs, tasks, users, f64::from(millis)), "{name}");
    }
}
