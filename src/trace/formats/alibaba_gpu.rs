//! Alibaba's 2023 GPU trace: a row for each Kubernetes pod.

use super::cells::Row;
use super::table::{Table, whole_vcores};
use super::{Format, JobReader, Reading, Source, rows};
use crate::model::error::Result;
use crate::model::job::TaskDuration;
use crate::trace::job::{Am, Size, Starts, TraceJob, TraceStage, Work};
use crate::trace::report::Report;

pub const FORMAT: Format =
    Format { name: "alibaba-gpu", layout: TABLE.layout, recognises, open, reading: Reading::Streamed };

const TABLE: Table = Table {
    layout: "a list of pods needs name, cpu_milli, memory_mib, num_gpu, creation_time, deletion_time and \
             scheduled_time, as in openb_pod_list_default.csv",
    columns: &[
        &["name"],
        &["cpu_milli"],
        &["memory_mib"],
        &["num_gpu"],
        &["gpu_milli"],
        &["gpu_spec"],
        &["qos"],
        &["pod_phase"],
        &["creation_time"],
        &["deletion_time"],
        &["scheduled_time"],
    ],
    required: &["name", "cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time", "scheduled_time"],
    width: Some(11),
    comment: None,
};

const PHASES: [&str; 4] = ["pending", "running", "succeeded", "failed"];
/// So that a class is one queue in any letter case.
const CLASSES: [&str; 4] = ["LS", "BE", "Burstable", "Guaranteed"];

fn recognises(start: &str) -> bool {
    TABLE.any_first_line(start, |cells| match cells {
        _ if TABLE.has_columns(cells, &["cpu_milli", "num_gpu"]) => true,
        [_, cpu, _, _, _, _, _, phase, _, _, _, ..] => {
            rows::looks_like_number(cpu) && PHASES.iter().any(|known| phase.eq_ignore_ascii_case(known))
        }
        _ => false,
    })
}

fn open(source: &Source, report: &mut Report) -> Result<JobReader> {
    report.starts_at_first_job = true;
    let mut table = TABLE.read(&source.paths)?;
    Ok(Box::new(move |report| {
        let job = table.next(report, job)?;
        if job.is_none() {
            report.assume("a pod is a job of one task with no AM, and its QoS class is its queue");
        }
        Ok(job)
    }))
}

fn job(row: &Row, report: &mut Report) -> Result<Option<TraceJob>, String> {
    let (name, created) = (row.need("name", Row::name)?, row.need("creation_time", Row::whole_seconds)?);
    let (scheduled, deleted) = (row.whole_seconds("scheduled_time")?, row.whole_seconds("deletion_time")?);
    let (cpu_milli, memory_mb) = (row.fine_amount("cpu_milli")?, row.fine_amount("memory_mib")?);
    let (gpus, gpu_milli) = (row.whole("num_gpu")?.unwrap_or(0), row.amount("gpu_milli")?);
    rows::refuse_totals(name)?;
    let class = row.name("qos")?;
    let Some((scheduled, deleted)) = scheduled.zip(deleted) else {
        report.skip(if scheduled.is_none() { "never scheduled" } else { "never deleted" }, 1, &row.place);
        return Ok(None);
    };
    let duration = deleted.checked_sub(scheduled);
    let duration = duration.ok_or_else(|| row.complain("deletion_time", "that is before its scheduled_time"))?;
    let is_unfinished = ["running", "failed"].iter().any(|phase| row.text("pod_phase").eq_ignore_ascii_case(phase));
    report.assume_those_that_apply(&[
        (is_unfinished, "a pod marked Running or Failed is work, up to its deletion time"),
        (gpus > 0 && gpu_milli.is_some_and(|milli| milli < 1000.0), "a share of a GPU is rounded up to a whole one"),
        (!["", "nan"].contains(&row.text("gpu_spec")), "a pod that names models of GPU can use any"),
        (cpu_milli.is_none() || memory_mb.is_none(), "a pod with no recorded size has the usual one, `task`"),
    ]);
    let size = Size {
        memory_mb: memory_mb.map(|memory_mb| memory_mb.ceil() as i64),
        vcores: cpu_milli.map(|milli| whole_vcores(milli / 1000.0, report)),
        gpus: i64::try_from(gpus).unwrap_or(i64::MAX),
    };
    let starts = Starts::Together(scheduled.saturating_sub(created));
    let stage = TraceStage { size, starts, ..TraceStage::new("pod", 1, TaskDuration::Fixed(duration)) };
    let queue = class.map(|class| CLASSES.into_iter().find(|known| known.eq_ignore_ascii_case(class)).unwrap_or(class));
    let job = TraceJob::new(row.place.clone(), name.into(), created, Work::Stages(vec![stage]));
    Ok(Some(TraceJob { queue: queue.map(Into::into), am: Am::Unmanaged, ..job }))
}

#[cfg(test)]
mod tests {
    use crate::trace::formats::testing::*;

    const PODS: &str = "\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
a,3152,5600,1,460,,BE,Running,0,100,30
b,4000,0,0,0,,ls,Succeeded,10.0,20.0,10.0
c,4000,1024,8,1000,nan,LS,Pending,15,20,nan
";

    #[test]
    fn thousands_with_a_point_are_refused_and_an_exponent_is_read() {
        assert_refused(&PODS.replace("3152", "3.152"), "could group thousands");
        assert_refused(&PODS.replace("5600", "5.600"), "could group thousands");
        assert_eq!(read(&PODS.replace("5600", "5.600E+03")).lines(), read(PODS).lines());
    }

    #[test]
    fn a_pod_is_one_task() {
        let jobs = ["a@0 ? BE; pod 1*70000 5600/4/1", "b@10000 ? LS; pod 1*10000 0/4/0"];
        let found = read(PODS);
        assert_eq!(found.lines(), jobs);
        assert_eq!((found.skipped(), found.assumed("share of a GPU")), (vec![("never scheduled", 1)], 1));
        assert_eq!(read(PODS.split_once('\n').unwrap().1).lines(), jobs);
        assert_saved_forms_agree(PODS);
    }

    #[test]
    fn broken_lists_are_refused() {
        assert_refused(&PODS.replace("0,100,30", "0,20,30"), ":2: column 10 (deletion_time) is \"20\"");
        assert_refused(&format!("{PODS}Total,9,9,9,9,,,,25,140,40"), "row of totals");
        assert_refused("name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1,1,1,1", "no column `creation_time`");
    }

    #[test]
    #[ignore = "needs the trace under $YARNSIM_TEST_DATA"]
    fn real_trace() {
        let found = real("alibaba/gpu-v2023/openb_pod_list_default.csv");
        assert_eq!((found.jobs.len(), found.skipped()), (8152 - 897, vec![("never scheduled", 897)]));
        assert_eq!(found.trace.last_submit, 12_901_761_000);
    }
}
