//! The product as its users meet it: files and arguments in, files, text and an exit status out.

mod bad_input;
mod check;
mod conf;
mod contracts;
mod decide;
mod determinism;
mod engines;
mod fair;
mod gangs;
mod harness;
mod heartbeats;
mod lint;
mod models;
mod node_lists;
mod orders;
mod policies;
mod queueing;
mod random;
mod real_data;
mod referee;
mod requests;
mod scenarios;
mod traces;
mod verdicts;
mod warmup;
mod wasted_work;
