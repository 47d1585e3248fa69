//! Hadoop's samples for its Scheduler Load Simulator, as they are shipped.

use super::data_file;
use crate::harness::Sandbox;

#[test]
#[ignore = "needs outside data"]
fn the_samples_run_with_the_sample_configuration_and_topologies() {
    let conf = |kind: &str| data_file(&format!("data/configs/{kind}/hadoop-sls-sample.xml"));
    let trace = |name: &str| data_file(&format!("data/traces/{name}.json"));
    let (site, fair, capacity) = (conf("yarn-site"), conf("fair"), conf("capacity"));
    // The sample yarn-site.xml chooses the FairScheduler, and has the other in a comment.
    let schedulers = [
        vec!["--conf", &site, "--conf", &fair],
        vec!["--conf", &site, "--conf", &capacity, "--set", "scheduler.kind=capacity"],
    ];
    for (jobs, count) in [
        ("sls/inputsls", 2),
        ("sls/sls_dag", 2),
        ("rumen/2jobs2min-rumen-jh", 2),
        ("sls/syn", 10),
        ("sls/syn_generic", 10),
        ("sls/syn_stream", 5),
    ] {
        for nodes in ["sls/nodes", "sls/nodes-with-resources"] {
            for scheduler in &schedulers {
                let files = ["--trace", &trace(jobs), "--trace", &trace(nodes)];
                let run = Sandbox::with("s.toml", "").run("s.toml", &[&files[..], scheduler].concat());
                let outcome = (run.summary["verdict"].as_str(), run.figure("apps_finished"));
                assert_eq!(outcome, (Some("finished"), f64::from(count)), "{jobs} on {nodes} with {scheduler:?}");
            }
        }
    }
}
