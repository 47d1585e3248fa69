//! Zero dimensions (YARN-789), and two sizes at one priority (YARN-314).

use crate::harness::{Sandbox, project_file, run, run_shipped};
use std::collections::BTreeSet;

#[test]
fn a_node_enforces_its_floor_on_a_zero_dimension() {
    let limits = |options: &[&str]| -> BTreeSet<[u32; 4]> {
        let columns = ["memory_mb", "vcores", "enforced_memory_mb", "cpu_shares"];
        let rows = run_shipped("yarn-789", options).rows("containers");
        rows.iter().map(|row| columns.map(|column| row.number(column) as u32)).collect()
    };
    assert_eq!(limits(&[]), [[0, 1, 2, 1024], [1024, 0, 1024, 10]].into());
    assert_eq!(limits(&["--variant", "off"]), [[1024, 1, 1024, 1024]].into());
}

#[test]
fn the_summary_says_that_a_request_was_overwritten() {
    let ran = Sandbox::new().yarnsim(&["run", &project_file("scenarios/yarn-314.toml")]);
    assert!(ran.stdout.contains("mixed_sizes"), "{}", ran.stdout);
}

#[test]
fn fit_first_does_not_starve_the_larger_request() {
    // Small tasks end one at a time, so no hole of 3 GB ever opens by itself while any are left.
    let scenario = r#"
        nodes = [{ memory = "4G" }]
        scheduler.mixed_sizes = "fit-first"
        [[apps]]
        am = "unmanaged"
        stages = [
            { name = "gate", duration = "30s" },
            { name = "large", memory = "3G", duration = "10s" },
            { name = "small", tasks = 400, duration = { uniform = ["40s", "60s"] }, after = [] },
        ]
    "#;
    let run = run(scenario, &[]);
    let large = run.rows_where("containers", "stage", "large")[0].number("allocated_s");
    let small = run.rows_where("containers", "stage", "small");
    // The first four, the ten bypasses that are allowed, and no more than a few that fitted beside the reservation.
    let ahead = small.iter().filter(|row| row.number("allocated_s") < large).count();
    assert!((10..=20).contains(&ahead), "{ahead} small tasks went first");
}

/// Two nodes have two GPUs each, so eight tasks of ten minutes with one GPU each take two waves.
#[test]
fn by_default_no_gpu_is_handed_out_that_does_not_exist() {
    let scenario = r#"
        nodes = [{ count = 2, memory = "64G", vcores = 16, resources = { gpu = 2 } }]
        apps = [{ stages = [{ tasks = 8, resources = { gpu = 1 }, duration = "10m" }] }]
    "#;
    assert!((1200.0..1230.0).contains(&run(scenario, &[]).figure("job_time_max_s")));
}
