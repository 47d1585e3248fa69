//! The vocabulary that every other part shares. It imports nothing from them.

pub mod draw;
pub mod engine;
pub mod error;
pub mod fact;
pub mod ids;
pub mod job;
pub mod kind;
pub mod protocol;
pub mod resource;
pub mod script;
pub mod settings;
pub mod time;
