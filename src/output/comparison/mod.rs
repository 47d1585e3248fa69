//! A comparison as text and as tables.

pub mod tables;
mod text;

pub use text::comparison_text;
