//! The errors of a replay.

use crate::meter::validation::{ComparedApp, Validation};
use indexmap::IndexMap;

/// Each application took 100 s and held nothing by its record, and this many seconds in the replay.
fn replayed(seconds: &[u64]) -> Validation {
    let compared = |&seconds: &u64| ComparedApp {
        id: "job".into(),
        name: None,
        queue: "root.a".into(),
        wait: [None; 2],
        time: [Some(100_000), Some(seconds * 1000)],
        gb_s: [Some(0.0), Some(5.0)],
    };
    let apps = seconds.iter().map(compared).collect();
    Validation { apps, step: 1000, use_gb: IndexMap::new(), range: IndexMap::new(), verdict: String::new() }
}

#[test]
fn percentiles_of_errors_take_the_nearest_rank_whatever_the_sign() {
    let validation = replayed(&[170, 98, 111, 60, 105]);
    let figures = validation.figures();
    // The third and the fifth of 2%, 5%, 11%, 40% and 70%.
    assert_eq!((figures.job_time_error_p50, figures.job_time_error_p90), (Some(0.11), Some(0.7)));
}

#[test]
fn a_record_without_memory_gives_no_error_in_memory() {
    assert_eq!(replayed(&[100]).figures().memory_seconds_error, None);
}
