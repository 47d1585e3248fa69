use super::write;
use crate::model::time::{DAY, HOUR, MINUTE, Millis};
use crate::trace::TaskModel;
use crate::trace::formats::testing::*;
use crate::trace::job::{TraceJob, Work};

const CLEAN: &str = "\
app,submit,user,queue,stage,tasks,memory,vcores,duration,after
etl,0,ann,prod,scan,40,2G,1,5m,
etl,0,ann,prod,join,10,4096,2,90.5,scan
query,1m30s,bob,,,,,,20s,
";
const JOBS: [&str; 2] = [
    "etl@0 ann prod; scan 40*300000 2048/1/0; join 10*90500 4096/2/0 <scan",
    "query@90000 bob ?; stage-0 1*20000 ?/?/0",
];

fn written(jobs: &[TraceJob]) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes, jobs.iter().cloned().map(Ok), &TaskModel::default()).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn saved_forms_read_as_the_clean_one() {
    assert_eq!(read(CLEAN).lines(), JOBS);
    assert_saved_forms_agree(CLEAN);
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let mirrored: Vec<String> = CLEAN.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",")).collect();
    let reversed: Vec<&str> = [header].into_iter().chain(rows.lines().rev()).collect();
    for text in [
        format!("{}\n{rows}", header.to_uppercase()),
        rows.into(),
        format!("Jobs of 1 March 2024\n{}", rows.replace(',', ";")),
        mirrored.join("\n"),
        reversed.join("\n"),
        CLEAN.replace("etl,0,ann,prod,join", ",,,,join"),
        CLEAN.replace("query,", &format!("{header}\nquery,")),
        CLEAN.replace("after", "after,notes"),
    ] {
        assert_eq!(read(&text).lines(), JOBS, "{text}");
    }
    let (first, second) = CLEAN.split_at(CLEAN.find("etl,0,ann,prod,join").unwrap());
    for second in [second.into(), format!("{header}\n{second}")] {
        assert_eq!(read_with(&[first, &second], |_| ()).unwrap().lines(), JOBS);
    }
}

#[test]
fn rows_of_an_application_may_be_anywhere() {
    for rows in ["a,0,1\nb,9,2\na,0,3", "a,0,1\nb,9,2\na,,3", "b,9,2\na,0,1\na,0,3"] {
        let expected =
            ["a@0 ? ?; stage-0 1*1000 ?/?/0; stage-1 1*3000 ?/?/0 <stage-0", "b@9000 ? ?; stage-0 1*2000 ?/?/0"];
        assert_eq!(read(&format!("app,submit,duration\n{rows}")).lines(), expected, "{rows}");
    }
    assert_eq!(read("app,submit,duration\nnightly,0,1\nnightly,1d,1").jobs.len(), 2);
}

#[test]
fn after_makes_a_graph() {
    let graph = |cells: [&str; 3]| {
        let rows = format!("x,0,1,a,{}\nx,0,1,b,{}\nx,0,1,c,{}", cells[0], cells[1], cells[2]);
        read(&format!("app,submit,duration,stage,after\n{rows}")).lines()[0].replace(" 1*1000 ?/?/0", "")
    };
    assert_eq!(graph(["", "", ""]), "x@0 ? ?; a; b <a; c <b");
    for both in ["a b", "\"a, b\"", "a;b", "A|B", "\"[\"\"a\"\", \"\"b\"\"]\""] {
        for nothing in ["none", "-", "[]"] {
            assert_eq!(graph(["", nothing, both]), "x@0 ? ?; a; b; c <a <b");
        }
    }
    assert_eq!(graph(["b c", "", ""]), "x@0 ? ?; b; c; a <b <c");
}

#[test]
fn times_as_spreadsheets_write_them() {
    let submits = |cells: [&str; 2]| -> Vec<Millis> {
        let jobs = read(&format!("app;submit;duration\na;{};1\nb;{};1", cells[0], cells[1])).jobs;
        jobs.iter().map(|job| job.submit).collect()
    };
    assert_eq!(submits(["9:30", "1:05:00 PM"]), [9 * HOUR + 30 * MINUTE, 13 * HOUR + 5 * MINUTE]);
    assert_eq!(submits(["12:00 AM", "1 day, 2:00:00"]), [0, DAY + 2 * HOUR]);
    assert_eq!(submits(["01:30.5", "1h 30m 5s"]), [90_500, 5_405_000]);
    assert_refused("app,submit,duration\na,45352.396,1", "format them as dates");
    // 2024 is a leap year.
    for cells in [
        ["2024-02-28", "2024-03-01 09:30"],
        ["2024-02-28T00:00:00Z", "2024-03-01T11:00:00+01:30"],
        ["2/28/2024", "3/1/24 9:30 AM"],
        ["28/02/2024 0:00", "01/03/2024 09:30:00"],
        ["01.03.2024", "03.03.2024 09:30"],
        ["28-Feb-24", "March 1, 2024 9:30"],
        ["1709078400", "1709285400"],
        ["1709078400000", "1709285400000"],
    ] {
        assert_eq!(submits(cells), [0, 2 * DAY + 9 * HOUR + 30 * MINUTE], "{cells:?}");
    }
}

#[test]
fn durations_have_shapes() {
    for (cell, expected) in [
        ("0:05:30", "1*330000"),
        ("list(1 2m 0.5)", "3*Listed([1000, 120000, 500])"),
        ("\"List(1h 30m, 1s)\"", "2*Listed([5400000, 1000])"),
        ("exponential(1m)", "1*Exponential { mean: 60000 }"),
        ("lognormal(1m 30s)", "1*Lognormal { mean: 60000, sd: 30000 }"),
        ("uniform(1m; 2m)", "1*Uniform { least: 60000, most: 120000 }"),
    ] {
        let lines = read(&format!("app,submit,duration\na,0,{cell}")).lines();
        assert_eq!(lines, [format!("a@0 ? ?; stage-0 {expected} ?/?/0")]);
    }
}

#[test]
fn mistakes_are_refused_with_their_line_and_column() {
    for (rest, expected) in [
        ("\na,soon,1", ":2: column 2 (submit) is \"soon\""),
        ("\na,,1", ":2: column 2 (submit) is \"\"; the first row of \"a\" needs a time"),
        ("\na,0,1\n,5,1", ":3: column 1 (app)"),
        ("\na,0", ":2: column 3 (duration) is \"\"; it needs a value"),
        ("\na,0,1,5", ":2: \"5\" lies beyond the last of 3 columns"),
        ("\na,0,5:30", "hours and minutes, or minutes and seconds"),
        ("\na,0,\"1,500\"", "could group thousands"),
        ("\na,0,uniform(2 1)", "uniform(LEAST MOST)"),
        ("\na,01/02/2024,1", ":2: column 2 (submit) is \"01/02/2024\"; no date in the file shows whether the day"),
        ("\na,13/02/2024,1\nb,02/14/2024,1", ":3: column 2 (submit) is \"02/14/2024\"; another row"),
        ("\na,2023-02-29,1", "no such date"),
        ("\na,2024-02-28,1\nb,5m,1", "use one kind"),
        ("\na,0,1\nTotal,0,1", "row of totals"),
        (",memroy\na,0,1,2G", ":1: there is no column \"memroy\"; did you mean `memory`?"),
        (",memory (GB)\na,0,1,2", "did you mean `memory`?"),
        (",Submit\na,0,1,2", "two columns for `submit`"),
        (",tasks\na,0,1,1.000", "could group thousands"),
        (",tasks\na,0,list(1 2),3", "`duration` lists 2"),
        (",user\na,0,1,ann\na,0,1,bob", ":3: column 4 (user) is \"bob\"; an earlier row"),
        (",stage\na,0,1,x\na,0,1,x", ":3: \"a\" has two stages called \"x\""),
        (",stage,after\na,0,1,x\na,0,1,y,z", ":3: `after` names \"z\""),
        (",stage,after\na,0,1,x,y\na,0,1,y,x", "a cycle in `after` keeps these stages from starting: \"x, y\""),
        (",version\na,0,1,2", "reads version 1"),
    ] {
        assert_refused(&format!("app,submit,duration{rest}"), expected);
    }
    assert_refused("app,submit,tasks\na,0,1", ":1: the header has no column `duration`");
}

#[test]
fn every_row_of_a_bad_application_is_counted() {
    let text = "app,submit,duration,stage,after\na,0,1,x\na,0,?,y\na,0,1,z,y\nb,1,1";
    let found = read_with(&[text], |source| source.skip_bad_rows = true).unwrap();
    assert_eq!(found.skipped(), [("malformed", 2), ("part of a malformed job", 1)]);
    assert_eq!((found.trace.report.rows_kept(), found.jobs.len()), (1, 1));
}

#[test]
fn what_is_written_reads_back() {
    let mut jobs = read(
        "app;submit;duration;stage;after;tasks;gpus;gang;kind;priority;am;am_memory;am_vcores;am_gpus;stage_priority;\
         state_size;rack_local_slowdown;off_rack_slowdown;instance\n\
         a;0.001;list(1.234 2);load, clean;;;2;yes;;-3;unmanaged;;;;5;1025B;1.1;1.7\n\
         a;;uniform(1 2);none;[]\n\
         a;;exponential(3);=x;none;4\n\
         a;0.001;lognormal(3 1);;;;;;mapreduce;;;2G;2;1;;;;;again\n\
         b;1;1;p\nb;1;1;q;none\nb;1;1;r;p q",
    )
    .jobs;
    assert_eq!(jobs.len(), 3);
    for name in ["=1+1", "+1", "-x", "@a", "'q", "#1", " padded ", "\"q\"", "a,b;c", "Total", "app", "nan", "\u{feff}x"]
    {
        jobs.push(TraceJob { name: name.into(), user: Some(name.into()), queue: Some(name.into()), ..jobs[2].clone() });
    }
    let text = written(&jobs);
    assert!(text.contains("\n'=1+1,1,'=1+1,'=1+1,p,"), "{text}");
    let again = read(&text).jobs;
    assert_eq!(again.len(), jobs.len());
    for (again, job) in again.into_iter().zip(jobs) {
        assert_eq!(TraceJob { place: job.place.clone(), ..again }, job);
    }
}

#[test]
fn bytes_are_written_as_the_stages_that_they_become() {
    let jobs = read("job0\t5\t5\t200000000\t3000000001\t7\njob1\t5\t0\t0\t0\t0\n").jobs;
    assert!(matches!(jobs[0].work, Work::Bytes { .. }));
    let run = |jobs: &[TraceJob]| -> Vec<String> {
        let stages = |job| TaskModel::default().stages(job);
        jobs.iter().map(|job| format!("{:?}", (&job.name, job.submit, job.style, job.am, stages(job)))).collect()
    };
    assert_eq!(run(&read(&written(&jobs)).jobs), run(&jobs));
}

#[test]
fn a_date_without_marks_is_not_taken_for_seconds() {
    let trace = |submit: &str| format!("app,submit,duration\na,{submit},5\n");
    for submit in ["20240301", "202403010930", "20240301093000"] {
        assert_refused(&trace(submit), ":2: column 2 (submit)");
        assert_refused(&trace(submit), "write a date as 2024-03-01");
    }
    assert_eq!(read(&trace("20241301")).jobs[0].submit, 20_241_301_000);
    assert_eq!(read(&(trace("0") + "b,20240301,5")).jobs[1].submit, 20_240_301_000);
    assert_eq!(read(&written(&read(&trace("20240301s")).jobs)).jobs[0].submit, 20_240_301_000);
}

#[test]
fn a_memory_that_could_be_gigabytes_needs_its_unit() {
    let trace = |heading: &str, memory: &str| format!("app,submit,duration,{heading}\na,0,5,{memory}\n");
    for memory in ["4", "0.5"] {
        assert_refused(&trace("memory", memory), "could be MB or GB");
    }
    for (heading, memory, megabytes) in
        [("memory", "4M", 4), ("memory", "4G", 4096), ("mem", "512", 512), ("memory_mb", "4", 4)]
    {
        let again = read(&written(&read(&trace(heading, memory)).jobs));
        assert_eq!(again.lines(), [format!("a@0 ? ?; stage-0 1*5000 {megabytes}/?/0")]);
    }
}

#[test]
fn an_empty_file_is_called_empty() {
    ["", "\u{feff}\r\n"].into_iter().for_each(|text| assert_refused(text, "the file is empty"));
}

#[test]
fn a_spreadsheets_exponent_is_read() {
    for tasks in ["1.200E+03", "1,200E+03"] {
        assert_eq!(read(&format!("app;submit;duration;tasks\na;0;5;{tasks}\n")).totals().tasks, 1200);
    }
}
