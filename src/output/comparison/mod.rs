//! A comparison as text and as tables.

pub mod tables;
mod text;

pub use text::{caveats, change, comparison_text, fortune_name, method, reading};
