use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::trace::formats::testing::{scan, stages, with_file};
use crate::trace::job::Style;
use crate::trace::{Source, TraceJob};
use std::path::PathBuf;

const FLAT: &str = r#""mtasks_avg": 20, "mtasks_stddev": 4, "mtime_avg": 6000, "map_max_memory_avg": 100,
    "rtasks_avg": 3, "rtasks_stddev": 0.001, "rtime_avg": 500, "rtime_stddev": 0.001,
    "reduce_max_memory_avg": 2048, "reduce_max_memory_stddev": 0.001"#;

fn settings(class: &str) -> String {
    format!(
        r#"// Ours
        {{"num_jobs": 4000, "rand_seed": 7, "workloads": [{{"workload_weight": 0.5, "queue_name": "q",
        "time_distribution": [{{"time": 0, "weight": 1}}, {{"time": 30, "weight": 0}}, {{"time": 60, "weight": 3}},
                              {{"time": 90, "jobs": 0}},],
        "job_classes": [{{"class_name": "c", "user_name": "ann", "class_weight": 1, {class}}}]}}]}}"#
    )
}

fn draw_file(path: PathBuf, rate_factor: f64) -> Result<Vec<TraceJob>> {
    Ok(scan(Source { rate_factor, ..Source::new(vec![path]) })?.jobs)
}

fn draw(text: &str, rate_factor: f64) -> Result<Vec<TraceJob>> {
    with_file("s.json", text, |path| draw_file(path, rate_factor))
}

fn mean_and_sd(values: impl Iterator<Item = u64>) -> (f64, f64) {
    let values: Vec<f64> = values.map(|value| value as f64).collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

#[test]
fn the_flat_form_draws_mapreduce_jobs_in_its_buckets() {
    let jobs = draw(&settings(FLAT), 1.0).unwrap();
    let between = |from, to| jobs.iter().filter(|job| (from..to).contains(&(job.submit / 1000))).count();
    // The first bucket's count has a standard deviation of 27.
    assert!(between(0, 30).abs_diff(1000) < 110 && between(0, 30) + between(60, 90) == 4000);
    let (tasks, spread) = mean_and_sd(jobs.iter().map(|job| stages(job)[0].tasks));
    assert!((tasks - 20.0).abs() < 0.26 && (spread - 4.0).abs() < 0.25, "{tasks} {spread}");
    let times = jobs.iter().flat_map(|job| match &stages(job)[0].duration {
        TaskDuration::Listed(times) => times.to_vec(),
        other => panic!("{other:?}"),
    });
    // No deviation is given, which means a sixth of the mean.
    let (time, spread) = mean_and_sd(times);
    assert!((time - 6000.0).abs() < 15.0 && (spread - 1000.0).abs() < 15.0, "{time} {spread}");

    let (job, [map, reduce]) = (&jobs[0], stages(&jobs[0])) else { panic!("not two stages") };
    assert_eq!((job.style, job.user.as_deref(), job.queue.as_deref()), (Style::MapReduce, Some("ann"), Some("q")));
    assert_eq!((map.size.memory_mb, map.size.vcores, reduce.size.memory_mb), (Some(1024), Some(1), Some(2048)));
    assert_eq!((reduce.tasks, &reduce.duration, &reduce.after), (3, &TaskDuration::Fixed(500), &vec![0]));
    assert_eq!(draw(&settings(FLAT), 0.25).unwrap().len(), 1000);
}

const STREAM: &str = r#""type": "stream", "duration": {"val": 30}, "tasks": [{"type": "stream", "time": {"val": 5},
    "count": {"discrete": ["2", 6], "weights": [3, 1]}, "max_vcores": {"val": 4},
    "max_memory": {"val": 8000, "std": 100, "dist": "NORM"}}]"#;

#[test]
fn a_stream_is_a_service_for_the_duration_of_its_job() {
    let jobs = draw(&settings(STREAM), 1.0).unwrap();
    assert!(jobs.iter().all(|job| job.style == Style::Service && stages(job)[0].duration.mean() == 30_000.0));
    let (tasks, _) = mean_and_sd(jobs.iter().map(|job| stages(job)[0].tasks));
    let (memory, spread) = mean_and_sd(jobs.iter().map(|job| stages(job)[0].size.memory_mb.unwrap() as u64));
    assert!((tasks - 3.0).abs() < 0.11 && (memory - 8000.0).abs() < 7.0 && (spread - 100.0).abs() < 5.0);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    for (text, words) in [
        (settings(FLAT).replace("4000", "4000000000"), "s.json:2: this would make about 4000000000 jobs"),
        (settings(FLAT).replace(": 20", ": -20"), "s.json:5: `mtasks_avg` is \"-20\""),
        (settings(FLAT).replace(": 20,", ": 1e11,"), "s.json:5: a job drew"),
        (settings(FLAT).replace("0.5", "0"), "`workloads` needs an entry with a weight"),
        (settings(STREAM).replace("NORM", "ZIPF"), "s.json:7: `dist`"),
        (settings(STREAM).replace("[3, 1]", "[3]"), "s.json:6: `weights` needs a weight for each"),
        (settings(STREAM).repeat(2), "one JSON object"),
    ] {
        let error = draw(&text, 1.0).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
#[ignore = "needs outside data"]
fn hadoops_samples_draw_their_jobs() {
    let folder = PathBuf::from(std::env::var("YARNSIM_TEST_DATA").unwrap()).join("data/traces/sls");
    for (name, count, style, ends) in [
        ("syn.json", 10, Style::MapReduce, 60_000),
        ("syn_generic.json", 10, Style::MapReduce, 60_000),
        ("syn_stream.json", 5, Style::Service, 2000),
    ] {
        let jobs = draw_file(folder.join(name), 1.0).unwrap();
        assert_eq!(jobs.len(), count, "{name}");
        assert!(jobs.iter().all(|job| job.style == style && (1000..ends).contains(&job.submit)), "{name}");
    }
}
