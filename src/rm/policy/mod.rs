//! Victim policies: the view that they get of a preemption round, and the built-in ones.

pub mod built_in;
