//! Alibaba's 2018 `batch_task` table: a row for each stage, whose name says which others it waits for.

use super::cells::Row;
use super::table::{Table, whole_vcores};
use super::{Format, JobReader, Reading, Source, rows};
use crate::input::Place;
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::model::order::in_running_order;
use crate::model::time::Millis;
use crate::trace::job::{Am, NAME_BYTES, Size, Starts, TraceJob, TraceStage, Work};
use crate::trace::report::Report;
use crate::trace::serial_number;
use crate::trace::spill::{Groups, Record, Records, Sorter};
use serde::{Deserialize, Serialize};

pub const FORMAT: Format =
    Format { name: "alibaba-2018", layout: TABLE.layout, recognises, open, reading: Reading::Whole };

/// The trace gives memory as a percentage of a machine whose size is not published.
pub const MACHINE_MEMORY_MB: i64 = 512 * 1024;

const TABLE: Table = Table {
    layout: "a batch_task row is: task_name, instance_num, job_name, task_type, status, start_time, end_time, \
             plan_cpu, plan_mem",
    columns: &[
        &["task_name"],
        &["instance_num", "inst_num"],
        &["job_name"],
        &["task_type"],
        &["status"],
        &["start_time"],
        &["end_time"],
        &["plan_cpu"],
        &["plan_mem"],
    ],
    required: &["task_name", "instance_num", "job_name", "start_time", "end_time", "plan_cpu", "plan_mem"],
    width: Some(9),
    comment: None,
};

fn recognises(start: &str) -> bool {
    TABLE.any_first_line(start, |cells| match cells {
        _ if TABLE.has_columns(cells, &["task_name", "instance_num"]) => true,
        [_, _, job, _, status, start, _, _, _, rest @ ..] if rest.iter().all(String::is_empty) => {
            job.starts_with(['j', 'J']) && status.starts_with(char::is_alphabetic) && rows::looks_like_number(start)
        }
        _ => false,
    })
}

/// A job's rows that hold work.
#[derive(Serialize, Deserialize)]
struct Rows {
    /// Where the first is, and its number among all rows.
    first: Option<(Place, u64)>,
    first_start: Millis,
    stages: Vec<TraceStage>,
}

impl Rows {
    fn none() -> Rows {
        Rows { first: None, first_start: Millis::MAX, stages: Vec::with_capacity(1) }
    }

    fn join(&mut self, later: Rows) {
        self.first = self.first.take().or(later.first);
        self.first_start = self.first_start.min(later.first_start);
        self.stages.extend(later.stages);
    }
}

#[derive(Serialize, Deserialize)]
struct Job {
    name: String,
    place: Place,
    first_start: Millis,
    /// For jobs that start together: the number in the name, and then the number of the first row.
    rank: (Option<u64>, u64),
    stages: Vec<TraceStage>,
}

impl Record for Job {
    fn bytes(&self) -> usize {
        size_of::<Job>() + NAME_BYTES + self.stages.iter().map(TraceStage::bytes).sum::<usize>()
    }
}

fn open(source: &Source, report: &mut Report) -> Result<JobReader> {
    let mut jobs = read_rows(source, report)?;
    Ok(Box::new(move |report| {
        while let Some(Job { name, place, first_start, mut stages, .. }) = jobs.next().transpose()? {
            for stage in &mut stages {
                if let Starts::Together(start) = &mut stage.starts {
                    *start -= first_start;
                }
            }
            let rows = stages.len();
            let Some(stages) = linked(stages, report) else {
                report.skip("its job's tasks wait for each other in a cycle", rows as u64, &place);
                continue;
            };
            let job = TraceJob { am: Am::Unmanaged, ..TraceJob::new(place, name, first_start, Work::Stages(stages)) };
            if report.admits(&job, rows)? {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }))
}

/// Nothing marks a job's last row, so all are read first. The jobs come in order of time.
fn read_rows(source: &Source, report: &mut Report) -> Result<Records<Job>> {
    let machine_memory_mb = source.machine.memory_mb.unwrap_or(MACHINE_MEMORY_MB);
    report.starts_at_first_job = true;
    report.assume("no submit time is recorded, so a job arrives when its first task started, and has no AM");
    report.assume("every instance of a task runs from the task's start to its end, which overstates the work");
    report.assume(&format!("a machine has {machine_memory_mb} MB; `machine.memory` changes that"));
    let (mut table, mut by_name) = (TABLE.read(&source.paths)?, Groups::new(source.budget_bytes));
    let mut skipped_instances = None::<u64>;
    let mut read = |row: &Row, report: &mut Report| {
        let name = row.need("job_name", Row::name)?.to_string();
        let outcome = stage(row, machine_memory_mb, report)?;
        if let Err(reason) = outcome {
            report.skip(reason, 1, &row.place);
            let instances = row.whole("instance_num")?.unwrap_or(0);
            skipped_instances = Some(skipped_instances.unwrap_or(0).saturating_add(instances));
        }
        Ok(Some((name, row.place.clone(), outcome.ok())))
    };
    while let Some((name, place, work)) = table.next(report, &mut read)? {
        let rows = by_name.part(name, work.as_ref().map_or(0, |(_, stage)| stage.bytes()), Rows::none)?;
        if let Some((start, stage)) = work {
            rows.first.get_or_insert((place, report.rows_read));
            rows.first_start = rows.first_start.min(start);
            rows.stages.push(stage);
        }
    }

    let order = |a: &Job, b: &Job| (a.first_start, a.rank).cmp(&(b.first_start, b.rank));
    let (mut by_start, mut lost) = (Sorter::new(order, source.budget_bytes), 0);
    for job in by_name.joined(Rows::join)? {
        let (name, Rows { first, first_start, stages }) = job?;
        match first {
            Some((place, row)) => {
                by_start.push(Job { rank: (serial_number(&name), row), name, place, first_start, stages })?
            }
            None => lost += 1,
        }
    }
    if let Some(instances) = skipped_instances {
        report.remarks.push(format!("the skipped rows hold {instances} instances; {lost} jobs have no other row"));
    }
    by_start.sorted()
}

/// The stage and when it started, or why the row holds no work.
type Outcome = Result<(Millis, TraceStage), &'static str>;

fn stage(row: &Row, machine_memory_mb: i64, report: &mut Report) -> Result<Outcome, String> {
    let (name, instances) = (row.need("task_name", Row::name)?, row.whole("instance_num")?);
    // A time of 0 lies outside the trace, and a size out of range is the trace's mark for a bad reading.
    let time = |column| Ok::<_, String>(row.whole_seconds(column)?.filter(|&time| time > 0));
    let (start, end) = (time("start_time")?, time("end_time")?);
    let cpu = row.number("plan_cpu")?.filter(|&cpu| cpu >= 0.0);
    let memory = row.number("plan_mem")?.filter(|memory| (0.0..=100.0).contains(memory));
    let Some(start) = start else { return Ok(Err("no start within the trace")) };
    let Some(end) = end else { return Ok(Err("no end within the trace")) };
    let Some(duration) = end.checked_sub(start) else { return Ok(Err("ends before it starts")) };
    let Some(instances) = instances.filter(|&count| count > 0) else { return Ok(Err("no instances")) };
    if !["", "terminated"].iter().any(|status| row.text("status").eq_ignore_ascii_case(status)) {
        report.assume("a task that failed or was still running is work, up to its recorded end");
    }
    if cpu.is_none() || memory.is_none() {
        report.assume("a task with no planned size has the usual one, `task`");
    }
    let size = Size {
        memory_mb: memory.map(|percent| (percent * machine_memory_mb as f64 / 100.0).ceil() as i64),
        vcores: cpu.map(|percent| whole_vcores(percent / 100.0, report)),
        gpus: 0,
    };
    let stage = TraceStage::new(name, instances, TaskDuration::Fixed(duration));
    Ok(Ok((start, TraceStage { size, starts: Starts::Together(start), ..stage })))
}

/// `M5_3_4` is task 5, which waits for 3 and 4. `task_...` and `MergeTask` have no number, and `_Stg8` is no parent.
fn numbers(name: &str) -> Option<(u64, impl Iterator<Item = u64>)> {
    let mut parts = name.split('_');
    let own = parts.next()?.trim_start_matches(char::is_alphabetic).parse().ok()?;
    Some((own, parts.filter_map(|part| part.parse().ok())))
}

/// The stages with their parents, in running order, whatever the order of the rows. `None` if they form a cycle.
fn linked(mut stages: Vec<TraceStage>, report: &mut Report) -> Option<Vec<TraceStage>> {
    let number = |stage: &TraceStage| numbers(&stage.name).map(|(own, _)| own);
    stages.sort_by_cached_key(|stage| (number(stage), stage.name.clone()));
    let own_numbers: Vec<Option<u64>> = stages.iter().map(number).collect();
    for (index, stage) in stages.iter_mut().enumerate() {
        for parent in numbers(&stage.name).into_iter().flat_map(|(_, parents)| parents).map(Some) {
            let found =
                own_numbers.partition_point(|&own| own < parent)..own_numbers.partition_point(|&own| own <= parent);
            if found.is_empty() || found.contains(&index) {
                report.assume("a task does not wait for a parent that is absent, skipped or itself");
            } else {
                stage.after.extend(found);
            }
        }
        stage.after.sort_unstable();
        stage.after.dedup();
    }
    in_running_order(stages, |stage| &mut stage.after).ok()
}

#[cfg(test)]
mod tests {
    use crate::trace::formats::testing::*;

    const HEADER: &str = "task_name,instance_num,job_name,task_type,status,start_time,end_time,plan_cpu,plan_mem\n";
    const ROWS: &str = "\
J10_2_1_Stg3,2,j_2,1,Terminated,130,140,150,0.25
task_Nz==,1,j_1,1,Failed,105,105,,
M1,5,j_2,1,Terminated,100,120,50,0.5
R2_1_7_,1,j_2,1,Terminated,120,130,100,0.5
M3,9,j_2,1,Running,100,0,100,0.5
MergeTask,,j_3,1,Waiting,0,0,,
";
    const JOBS: [&str; 2] = [
        "j_2@0 ? ?; M1 5*20000 2622/1/0; R2_1_7_ 1*10000 2622/1/0 <M1; J10_2_1_Stg3 2*10000 1311/2/0 <M1 <R2_1_7_",
        "j_1@5000 ? ?; task_Nz== 1*0 ?/?/0",
    ];

    #[test]
    fn names_make_the_graph() {
        let found = read(ROWS);
        assert_eq!(found.lines(), JOBS);
        assert_eq!(found.skipped(), [("no end within the trace", 1), ("no start within the trace", 1)]);
        assert_eq!((found.assumed("absent"), found.assumed("rounded up")), (1, 2));
        let smaller = read_with(&[ROWS], |source| source.machine.memory_mb = Some(1000)).unwrap();
        assert!(smaller.lines()[0].contains("M1 5*20000 5/1/0"));
        let cycle = read(&format!("{ROWS}M1_2,1,j_4,1,Terminated,1,2,1,1\nM2_1,1,j_4,1,Terminated,1,2,1,1"));
        assert_eq!((cycle.jobs.len(), cycle.skipped()[2].1), (2, 2));
    }

    #[test]
    fn saved_forms_read_as_the_clean_one() {
        let headed = format!("{HEADER}{ROWS}");
        let mirrored: Vec<String> = headed.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",")).collect();
        for text in [&headed, &mirrored.join("\n"), &ROWS.lines().rev().collect::<Vec<_>>().join("\n")] {
            assert_eq!(read(text).lines(), JOBS);
        }
        assert_saved_forms_agree(ROWS);
        assert_saved_forms_agree(&headed);
        assert_refused(&ROWS.replace(",130,140", ",1.130,1.140"), "could group thousands");
        assert_refused(&ROWS.replace("M1,5", "M1,five"), ":3: column 2 (instance_num) is \"five\"");
    }

    #[test]
    #[ignore = "needs the trace under $YARNSIM_TEST_DATA"]
    fn real_trace() {
        let found = real("alibaba/v2018/batch_task_first50000.csv");
        assert_eq!((found.trace.report.rows_read, found.trace.report.rows_kept()), (50_000, 50_000 - 235));
        let (instances, jobs) = (5_547_318 - found.totals().tasks, 14_407 - found.jobs.len());
        let remark = format!("the skipped rows hold {instances} instances; {jobs} jobs have no other row");
        assert_eq!(found.trace.report.remarks, [remark]);
    }
}
