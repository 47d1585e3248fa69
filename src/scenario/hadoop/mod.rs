//! Hadoop's configuration files, translated to and from the keys of a scenario.
//!
//! A translated value keeps its file and line, and is then checked like any other in the document.

mod allocations;
mod capacity;
pub mod export;
mod forms;
pub mod import;
mod leftovers;
pub mod naming;
mod properties;
mod queue;
mod sizes;
pub mod sources;
mod store;
mod templates;
mod translation;
mod unmodelled;
mod values;
pub mod xml;

#[cfg(test)]
mod tests;
