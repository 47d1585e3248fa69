//! The meter is fed facts by hand, and every expected figure is worked out beside its test.

mod apps;
mod demand;
mod fairness;
mod floors;
mod history;
mod incremental;
mod nodes;
mod partitions;
mod placement;
mod preemption;
mod rows;
pub mod script;
mod shares;
mod terms;
mod unmeasured;
mod validation;
mod warmup;
mod warnings;
mod waste;

#[track_caller]
fn assert_close(actual: Option<f64>, expected: f64) {
    assert!(actual.is_some_and(|actual| (actual - expected).abs() < 1e-6), "{actual:?} should be {expected}");
}
