//! A table is read as it was meant, or refused with the cause.

use crate::harness::{Ran, Sandbox};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

const DAY: f64 = 86_400.0;

fn info(text: &str) -> Ran {
    Sandbox::with("t.csv", text).yarnsim(&["trace", "info", "t.csv", "--json"])
}

fn with_submits(submits: &[&str]) -> Ran {
    let rows: String = submits.iter().enumerate().map(|(job, submit)| format!("j{job};{submit};1m\n")).collect();
    info(&format!("app;submit;duration\n{rows}"))
}

#[test]
fn a_short_year_is_read_only_where_its_place_is_clear() {
    for submits in [
        ["24-03-01", "24-03-02"],
        ["24/03/01 9:00", "24/03/02 9:00"],
        ["24.03.31", "24.04.01"],
        ["24-03-01", "25-03-01"],
    ] {
        with_submits(&submits).assert_fails(2, &["t.csv:2", "whether the year comes first or last"]);
    }
    for submits in
        [["99-03-01", "99-03-02"], ["13/03/24", "14/03/24"], ["03-13-24", "03-14-24"], ["1-Mar-24", "2-Mar-24"]]
    {
        assert_eq!(with_submits(&submits).json()["span_s"], DAY, "{submits:?}");
    }
}

#[test]
fn rounded_unix_times_are_refused_in_every_format() {
    for submit in ["1.70929E+12", "1,70929E+12", "1.71e+09"] {
        with_submits(&[submit, submit]).assert_fails(2, &["t.csv:2", "rounded", "whole numbers"]);
    }
    assert_eq!(with_submits(&["1.709285400E+09", "1.709285460E+09"]).json()["span_s"], 60.0);
    assert_eq!(with_submits(&["0", "1.2E+03"]).json()["span_s"], 1200.0);
    info("1 1.357E+09 0 100 4 -1 -1 4 -1 -1 1 1 1 -1 1 -1 -1 -1\n").assert_fails(2, &["t.csv:1", "rounded"]);
    info(r#"{"job.start.ms": 1.70929E+12, "job.tasks": [{"duration.ms": 5}]}"#).assert_fails(2, &["rounded"]);
}

#[test]
fn a_spreadsheets_days_are_not_taken_for_seconds() {
    for submits in [["45352.25", "45352.75"], ["45352,25", "45900,5"], ["45352", "45353"], ["0.375", "0.381944444"]] {
        with_submits(&submits).assert_fails(2, &["t.csv:2", "a spreadsheet's days", "submit_s"]);
    }
    info("app,submit,duration\na,0,0.006944444\n").assert_fails(2, &["a spreadsheet's days", "duration_s"]);
    for (submits, span) in [(["43200", "43260"], 60.0), (["40001", "50001"], 1e4), (["0", "45352.25"], 45_352.25)] {
        assert_eq!(with_submits(&submits).json()["span_s"], span);
    }
    let sandbox = Sandbox::with("t.csv", "app,submit_s,duration\na,45352.25,1\nb,45352.75,1\n");
    let converted = sandbox.yarnsim(&["trace", "convert", "t.csv"]).stdout;
    assert_eq!(info(&converted).json()["span_s"], 0.5);
}

#[test]
fn a_row_of_sums_is_not_a_stage() {
    let rows = "app,submit,tasks,memory,duration,stage\nfirst,0,10,1G,60\nsecond,30,20,2G,2m\n";
    for totals in [",,30,,180", ",30,30,3G,0:03:00", ",,,,180", ",,30,1.5G,180,Total"] {
        info(&format!("{rows}{totals}")).assert_fails(2, &["t.csv:4", "row of totals"]);
    }
    info(&format!("{rows},,5,,10\n,,25,,130\nthird,40,1,,1")).assert_fails(2, &["t.csv:5", "row of totals"]);
    for (stage, task_seconds) in [(",,30,,100", 6000.0), (",,20,2G,120", 5400.0), (",,30,,180,merge", 8400.0)] {
        assert_eq!(info(&format!("{rows}{stage}")).json()["task_seconds"], task_seconds, "{stage}");
    }
}

#[test]
fn rows_that_differ_in_a_column_that_is_not_read_are_not_merged() {
    let rows = ",app,submit,duration\nMonday,report,0,10m\nTuesday,report,0,10m\n";
    info(&format!("run{rows}")).assert_fails(2, &["t.csv:3", "\"run\"", "`instance`"]);
    assert_eq!(info(&format!("instance{rows}")).json()["jobs"], 2);
    let staged = info(&format!("stage{rows}")).json();
    assert_eq!([&staged["jobs"], &staged["tasks"]], [1, 2]);
    assert_eq!(info("team,app,submit,duration\nx,a,0,1\nx,a,0,2\ny,,,4\n").json()["tasks"], 3);
    info("date,app,submit,duration\n2024-03-04,a,06:00,1\n2024-03-05,b,06:00,1\n")
        .assert_fails(2, &["t.csv:3", "\"date\""]);
}

#[test]
fn a_trace_that_is_given_twice_is_read_once() {
    let text = "app,submit,duration\na,0,1m\nb,5,1m\n";
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("copies")).unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(text.as_bytes()).unwrap();
    sandbox.write("copies/jobs.csv", text);
    sandbox.write("copies/jobs.csv.gz", gzip.finish().unwrap());
    sandbox.write("copies/jobs.csv.bak", format!("\u{feff}{}", text.trim().replace('\n', "\r\n")));
    for files in [&["copies"][..], &["copies/jobs.csv", "copies/jobs.csv"], &["copies/jobs.csv.gz", "copies"]] {
        let info = sandbox.yarnsim(&[&["trace", "info", "--json"], files].concat()).json();
        assert_eq!(info["tasks"], 2, "{files:?}");
        assert!(info["remarks"][0].as_str().unwrap().contains("a copy of"), "{info}");
    }
    sandbox.write("s.toml", "nodes = [{}]\nworkloads = [{ path = ['copies/jobs.csv', 'copies/jobs.csv.gz'] }]");
    sandbox.yarnsim(&["run", "s.toml"]).assert_fails(0, &["a copy of"]);
    sandbox
        .write("s.toml", "nodes = [{}]\nworkloads = [{ path = 'copies/jobs.csv' }, { path = 'copies/jobs.csv.gz' }]");
    sandbox.yarnsim(&["run", "s.toml"]).assert_fails(2, &["every job would run twice"]);
    sandbox.yarnsim(&["run", "s.toml", "--set", "workloads.1.start=0"]).assert_fails(0, &["got new ones"]);
    info("app,submit,duration\na,0,1m\nb,5,1m\na,0,1m\nb,5,1m\n").assert_fails(2, &["t.csv:4", "repeats t.csv:2"]);
}

#[test]
fn a_last_row_of_sums_or_means_is_refused_under_any_name() {
    let rows = "app,submit,tasks,duration\na,0,10,60\nb,30,20,120\nc,60,6,30\n";
    for last in [",,36,70", "Summe,90,36,210", "All jobs,90,36,210", "Average,30,12,70"] {
        info(&format!("{rows}{last}")).assert_fails(2, &["t.csv:5", "row of totals"]);
    }
    for (more, tasks) in [("d,90,36,100", 72), ("d,90,36,210\ne,91,1,1", 73), (",,20,120", 56)] {
        assert_eq!(info(&format!("{rows}{more}")).json()["tasks"], tasks, "{more}");
    }
}

#[test]
fn files_that_overlap_do_not_repeat_their_jobs() {
    let text = "app,submit,duration\na,0,1m\nb,5,1m\n";
    info(&text.repeat(2)).assert_fails(2, &["t.csv:5", "repeats t.csv:2"]);
    let sandbox = Sandbox::with("old.tsv", "job0\t5\t5\t1\t1\t1\njob1\t9\t4\t1\t1\t1\n");
    sandbox.write("new.tsv", "job0\t5\t5\t1\t1\t1\njob1\t9\t4\t1\t1\t1\njob2\t9\t0\t1\t1\t1\n");
    assert_eq!(sandbox.yarnsim(&["trace", "info", "--json", "old.tsv", "new.tsv"]).json()["jobs"], 3);
}

#[test]
fn an_unknown_table_is_called_unknown() {
    for text in [
        "id,start,minutes,owner\nfirst,09:00,5,etl\nsecond,09:10,7,etl\n",
        "id,start,minutes,nodes,cpu_hours,gb\nrun1,0,5,2,30,64\nrun2,600,7,1,10,32\n",
        "<configuration></configuration>\n",
    ] {
        info(text).assert_fails(2, &["t.csv", "unknown", "`app`, `submit` and `duration`"]);
    }
    assert_eq!(info("a,b,c,d,e,f\nx,5,5,1,1,1\ny,9,4,1,1,1\n").json()["format"], "swim");
}

/// The submit times of Monday's job at 9:00 and of Tuesday's at 9:00 and 10:00, with more keys for each workload.
fn submits_of_two_days(tuesday: &str, keys: [&str; 2]) -> Vec<f64> {
    let sandbox = Sandbox::with("monday.csv", "app,submit,duration\nmonday,2024-03-04 09:00,1m\n");
    sandbox.write("tuesday", tuesday);
    let workloads =
        format!("[[workloads]]\npath = 'tuesday'\n{}\n[[workloads]]\npath = 'monday.csv'\n{}", keys[1], keys[0]);
    sandbox.write("s.toml", format!("nodes = [{{}}]\n{workloads}"));
    let mut apps = sandbox.run("s.toml", &[]).rows("apps");
    apps.sort_by(|a, b| a.text("app").cmp(b.text("app")));
    apps.iter().map(|row| row.number("submit_s")).collect()
}

#[test]
fn dated_workloads_share_one_clock() {
    let dates = "app,submit,duration\nt1,2024-03-05 09:00,1m\nt2,2024-03-05T11:00+01:00,1m\n";
    let unix = "app,submit,duration\nt1,1709629200,1m\nt2,1709632800,1m\n";
    let sls =
        |id, time: u64| format!(r#"{{"job.id": "{id}", "job.start.ms": {time}, "job.tasks": [{{"duration.ms": 5}}]}}"#);
    for tuesday in [dates, unix, &(sls("t1", 1_709_629_200_000) + &sls("t2", 1_709_632_800_000))] {
        assert_eq!(submits_of_two_days(tuesday, ["", ""]), [0.0, DAY, DAY + 3600.0], "{tuesday}");
    }
    assert_eq!(submits_of_two_days(dates, ["", "start = 60"]), [0.0, 60.0, 3660.0]);
    assert_eq!(submits_of_two_days(dates, ["", "from = 2024-03-05T09:30:00"]), [0.0, DAY + 3600.0]);
    assert_eq!(submits_of_two_days(dates, ["from = 2024-03-04", "to = '25h'"]), [9.0 * 3600.0, DAY + 9.0 * 3600.0]);
    assert_eq!(submits_of_two_days(dates, ["from = '12h'", "from = '12h'"]), [DAY / 2.0, DAY / 2.0 + 3600.0]);
    assert_eq!(submits_of_two_days("app,submit,duration\nt1,5,1m\n", ["", ""]), [0.0, 5.0]);
}

#[test]
fn a_date_needs_a_trace_that_records_dates() {
    let sandbox = Sandbox::with("t.csv", "app,submit,duration\na,5,1m\n");
    sandbox.write("s.toml", "nodes = [{}]\nworkloads = [{ path = 't.csv', from = 2024-03-04 }]");
    sandbox.yarnsim(&["run", "s.toml"]).assert_fails(2, &["s.toml:2", "records no dates"]);
}
