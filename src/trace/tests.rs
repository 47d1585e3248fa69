use super::*;
use crate::model::job::TaskDuration;
use crate::model::resource::Resource;
use crate::trace::formats::testing::{gzip, scan, with_file};

const CLEAN: &str = "job0\t5\t5\t100\t0\t7\njob1\t5\t0\t85090049531843\t20\t30\njob2\t9\t4\t0\t0\t0\n";

type Row = (String, Millis, u64, u64, u64);

fn read(bytes: impl AsRef<[u8]>) -> Result<(Vec<Row>, Vec<String>)> {
    let read = with_file("t.tsv", bytes, |path| scan(Source::new(vec![path])))?;
    let row = |job: TraceJob| match job.work {
        job::Work::Bytes { input, shuffle, output } => (job.name, job.submit, input, shuffle, output),
        _ => panic!("not read as SWIM"),
    };
    Ok((read.jobs.into_iter().map(row).collect(), read.trace.report.remarks))
}

fn clean_rows() -> Vec<Row> {
    let big = 85_090_049_531_843;
    vec![("job0".into(), 5000, 100, 0, 7), ("job1".into(), 5000, big, 20, 30), ("job2".into(), 9000, 0, 0, 0)]
}

#[test]
fn saved_forms_read_as_the_clean_one() {
    let quoted: String = CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace('\t', "\",\""))).collect();
    let separated = ["\t", ",", ";", " ", "   ", ", "].map(|separator| CLEAN.replace('\t', separator));
    let ended = ["\r\n", "\r", "\n\n", "\t\t\t\n", "\n\t\t\t\t\t\n"].map(|end| CLEAN.replace('\n', end));
    for text in separated.into_iter().chain(ended).chain([quoted, format!("\u{feff}{CLEAN}"), CLEAN.trim().into()]) {
        assert_eq!(read(&text).unwrap(), (clean_rows(), vec![]), "{text:?}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [gzip(CLEAN.as_bytes()), gzip(&utf16), utf16] {
        assert_eq!(read(bytes).unwrap().0, clean_rows());
    }
}

#[test]
fn headings_are_skipped_with_a_remark() {
    assert_eq!(read(format!("0\t1\t2\t3\t4\t5\n{CLEAN}")).unwrap().0, clean_rows());
    let (rows, remarks) =
        read(format!("Cluster 7, May 2009\n\nid\tsubmit\tgap\tinput\tshuffle\toutput\n{CLEAN}")).unwrap();
    assert_eq!(rows, clean_rows());
    assert_eq!(remarks, ["skipped 2 lines as headings or comments, from line 1"]);
}

#[test]
fn reversed_rows_get_their_order_back() {
    let (rows, remarks) = read(CLEAN.lines().rev().collect::<Vec<_>>().join("\n")).unwrap();
    assert_eq!(rows, clean_rows());
    assert!(remarks[0].contains("t.tsv:2 is out of order"));
}

#[test]
fn broken_rows_are_refused_with_their_line() {
    for (text, expected) in [
        (format!("job9\t1\t1\n{CLEAN}"), ":1: \"job9 1 1\" has 3 of 6 columns"),
        (format!("job9\tsoon\t1\t2\t3\t4\n{CLEAN}"), ":1: column 2 (submit seconds) is \"soon\""),
        (format!("{CLEAN}\r\njob3\t9\t0\t-1\t0\t0"), ":5: column 4 (input bytes) is \"-1\""),
        (format!("{CLEAN}job3\t9\t0\t1,024\t0\t0"), ":4: column 4"),
        (format!("{CLEAN}job3\t9\t0\t1\t0\t99999999999999999999"), ":4: column 6"),
        (format!("{CLEAN}job3\tNaN\t0\t1\t0\t0"), ":4: column 2"),
        (format!("{CLEAN}job3\t1700000000\t0\t1\t0\t0"), "ten years"),
        (format!("{CLEAN}Total"), ":4: \"Total\" has 1 of 6 columns"),
        (format!("id\tsubmit\tgap\tshuffle\tinput\toutput\n{CLEAN}"), ":1: column 4 is \"shuffle\"; reorder"),
        ("{\"jobs\": []}".into(), "not a trace that yarnsim reads"),
        (format!("{CLEAN}Total\t19\t9\t100\t20\t37"), ":4: \"Total\" looks like a row of totals"),
        (format!("\"job\n9\"\t1\t1\t0\t0\t0\n{CLEAN}"), ":1: a quote is not closed"),
        (String::new(), "found no jobs"),
    ] {
        let message = read(&text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text:?} gave {message}");
    }
    assert!(read(&gzip(CLEAN.as_bytes())[..30]).is_err());
}

#[test]
fn bytes_become_tasks() {
    const MB: u64 = 1 << 20;
    let model = TaskModel {
        slowdown: Default::default(),
        block_bytes: 64 * MB,
        map_bytes_per_second: 2 * MB,
        reduce_bytes_per_second: 4 * MB,
        bytes_per_reduce: 1024 * MB,
        max_reduces: 10,
        overhead: 2000,
        variation: 0.0,
        map_size: Resource::new(1024, 1),
        reduce_size: Resource::new(2048, 1),
        ..TaskModel::default()
    };
    let tasks = |[input, shuffle, output]: [u64; 3]| -> Vec<(u64, Millis)> {
        let place = input::Place { file: std::path::Path::new("t").into(), line: 1 };
        let job = TraceJob::new(place, "job0".into(), 0, job::Work::Bytes { input, shuffle, output });
        let fixed = |duration| if let TaskDuration::Fixed(millis) = duration { millis } else { panic!("no variation") };
        model.stages(&job).iter().map(|stage| (stage.tasks, fixed(stage.duration.clone()))).collect()
    };
    // Three maps of 50 MB at 2 MB/s, and two reduces of 1,200 MB at 4 MB/s, each plus 2 s.
    assert_eq!(tasks([150 * MB, 2000 * MB, 400 * MB]), [(3, 27_000), (2, 302_000)]);
    assert_eq!(tasks([128 * MB, 0, 5000 * MB]), [(2, 34_000)]);
    assert_eq!(tasks([0, 40_000 * MB, 0]), [(1, 2000), (10, 1_002_000)]);
}
