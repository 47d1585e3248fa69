//! What users stored with an earlier release still opens, and what its manual showed still runs.

mod manual;
mod stored;

const RELEASE: &str = "tests/released/0.1.0";
