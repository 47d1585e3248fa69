//! Hadoop's configuration files, translated to and from the keys of a scenario.

pub mod export;
mod forms;
mod properties;
