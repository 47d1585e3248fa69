//! The product as its users meet it: files and arguments in, files, text and an exit status out.

mod admission;
mod apps_answers;
mod autoscaling;
mod backlog;
mod bad_input;
mod baselines;
#[cfg(unix)]
mod browser;
mod check;
mod cluster;
mod compare;
mod conf;
mod conf_files;
mod conf_mistakes;
mod conf_vendors;
mod constrained_kills;
mod constraints;
mod contracts;
mod decide;
mod decisions;
mod determinism;
mod drift;
mod engines;
mod fair;
#[cfg(target_os = "linux")]
mod faults;
mod findings;
mod gangs;
mod harness;
mod heartbeats;
mod imports;
mod least_waste;
mod library;
#[cfg(target_os = "linux")]
mod limits;
mod lint;
mod live_rounds;
mod manifests;
mod masters;
mod models;
mod names;
mod node_lists;
mod obstacles;
mod orders;
mod own_files;
mod paper_tables;
mod policies;
mod python_policies;
mod queueing;
mod random;
mod rare_keys;
mod real_data;
mod recorded_jobs;
mod referee;
#[cfg(unix)]
mod released;
mod releases;
mod replay;
mod report;
mod requests;
mod rounds;
mod scenarios;
#[cfg(unix)]
mod sent_reports;
#[cfg(unix)]
mod simplify;
mod slurm;
mod snapshots;
mod spot;
mod sweeps;
mod tables;
mod terminal;
mod traces;
mod tune;
mod unmeasured;
mod verdicts;
mod warmup;
mod wasted_work;
mod why;
mod work;
