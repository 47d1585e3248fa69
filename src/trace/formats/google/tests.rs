use crate::trace::formats::testing::*;

/// Each is seconds, job, task and event type.
fn events(events: &[(u64, u64, u64, u64)]) -> String {
    let row = |&(seconds, job, task, kind): &(u64, u64, u64, u64)| {
        let (time, machine) = (seconds.saturating_mul(1_000_000), if kind == 0 { "" } else { "5" });
        format!("{time},,{job},{task},{machine},{kind},a/b+c=,0,9,0.02,7.8125e-03,0.0001,0\n")
    };
    events.iter().map(row).collect()
}

/// Of one task with these times and event types, in files that run from 1,000 s to 2,000 s.
fn seconds_of_work(life: &[(u64, u64)]) -> f64 {
    let life: Vec<_> = life.iter().map(|&(seconds, kind)| (seconds, 1, 0, kind)).collect();
    read(&(events(&[(1000, 2, 0, 0), (2000, 3, 0, 0)]) + &events(&life))).totals().task_millis / 1000.0
}

#[test]
fn events_become_durations() {
    for (life, expected) in [
        (&[(1100, 0), (1150, 1), (1160, 8), (1200, 4)][..], 50.0),
        // Evicted, and then finished or killed.
        (&[(1100, 0), (1100, 1), (1130, 2), (1130, 0), (1200, 1), (1300, 4)], 100.0),
        (&[(1100, 0), (1100, 1), (1130, 2), (1130, 0), (1200, 1), (1300, 5)], 130.0),
        // Failed, and then killed while it waited.
        (&[(1100, 0), (1100, 1), (1110, 3), (1110, 0), (1500, 5)], 10.0),
        // Cut off by the files, or by the trace, which starts at 600 s.
        (&[(1400, 4)], 400.0),
        (&[(1100, 0), (1700, 1)], 300.0),
        (&[(1100, 0), (1700, 1), (u64::MAX, 5)], 300.0),
        (&[(0, 0), (0, 1), (1400, 4)], 800.0),
    ] {
        assert_eq!(seconds_of_work(life), expected, "{life:?}");
    }
}

#[test]
fn shards_and_saved_forms_give_the_same_jobs() {
    const JOB: u64 = 6_251_812_952;
    let first = events(&[(700, JOB, 0, 0), (700, JOB, 1, 0), (700, JOB, 2, 0), (710, JOB, 0, 1), (710, JOB, 1, 1)]);
    let second = events(&[(720, 7, 0, 0), (720, 7, 0, 1), (730, JOB, 0, 4), (750, JOB, 1, 4)])
        + &events(&[(720, 7, 1, 0), (740, 7, 1, 1)]).replace("0.02,7.8125e-03", ",");
    let jobs = [
        "job6251812952@0 a/b+c= production; size-0 2*Listed([20000, 40000]) 2048/2/0",
        "job7@20000 a/b+c= production; size-0 1*30000 2048/2/0; size-1 1*10000 ?/?/0",
    ];
    for shards in [[&*first, &*second], [&*second, &*first]] {
        let found = read_with(&shards, |_| ()).unwrap();
        assert_eq!(found.lines(), jobs);
        assert_eq!((found.skipped(), found.jobs[0].priority), (vec![("its task never ran", 1)], Some(9)));
    }
    let whole = first + &second;
    assert_saved_forms_agree(&whole);
    let header =
        "timestamp,missing_info,job_id,task_index,machine_id,event_type,user,class,priority,cpu,ram,disk,other";
    assert_eq!(read(&format!("{header}\n{whole}")).lines(), jobs);
    assert_refused(&whole.replacen("6251812952", "6.25E+09", 1), ":1: column 3 (job ID) is \"6.25E+09\"");
    assert_refused(&(whole.clone() + &events(&[(800, 7, 0, 9)])), ":12: column 6 (event type) is \"9\"");
    assert_refused(&whole[..whole.len() - 20], "of 13 columns");
}

#[test]
#[ignore = "needs the trace under $YARNSIM_TEST_DATA"]
fn real_shards() {
    for (name, events, jobs, tasks) in [
        ("task_events/part-00000-of-00500.csv.gz", 450_146, 4895, 190_926),
        ("task_events/part-00001-of-00500.csv.gz", 77_776, 1324, 25_006),
        ("task_events/part-00002-of-00500.csv.gz", 160_642, 1524, 51_442),
        ("task_events_part-00001_first20000.csv", 20_000, 474, 6914),
    ] {
        let found = real(&format!("google/2011/{name}"));
        let (idle_tasks, idle_jobs) = (tasks - found.totals().tasks, jobs - found.jobs.len());
        let remark =
            format!("{idle_tasks} of {tasks} tasks never ran, which leaves nothing of {idle_jobs} of {jobs} jobs");
        assert_eq!((found.trace.report.rows_read, found.trace.report.remarks), (events, vec![remark]));
    }
}
