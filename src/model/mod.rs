//! The vocabulary that every other part shares. It imports nothing from them.

pub mod calculator;
pub mod constraints;
pub mod container_map;
pub mod defaults;
pub mod draw;
pub mod engine;
pub mod error;
pub mod fact;
pub mod fair;
pub mod ids;
pub mod job;
pub mod kind;
pub mod limits;
pub mod node_clock;
pub mod order;
pub mod protocol;
pub mod queue;
pub mod queue_mapping;
pub mod request;
pub mod resource;
pub mod script;
pub mod selectors;
pub mod settings;
pub mod tagging;
pub mod time;
pub mod units;
