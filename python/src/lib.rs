//! The native part of the Python package. It runs the real command line on a thread, and passes each question for a
//! Python policy through a channel. No Rust thread ever runs Python, so a policy that hangs cannot hang a run.

mod command;
mod link;
mod rounds;
mod session;

use pyo3::prelude::*;
use std::ffi::OsString;
use std::path::PathBuf;
use yarnsim::policy::Policies;

/// The `yarnsim` command. Returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| yarnsim::main_with(arguments, &Policies::default()))
}

#[pyfunction]
fn set_program(path: PathBuf) {
    yarnsim::set_program(path);
}

#[pyfunction]
fn built_in_policies() -> Vec<String> {
    Policies::default().names().into_iter().map(String::from).collect()
}

/// Returns the complaint, if the copy fails.
#[pyfunction]
fn copy_results(py: Python, source: PathBuf, to: PathBuf) -> Option<String> {
    py.detach(|| yarnsim::copy_results(&source, &to).err().map(|error| error.to_string()))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{built_in_policies, copy_results, main, set_program};
    #[pymodule_export]
    use crate::command::{Command, Ending};
    #[pymodule_export]
    use crate::rounds::Container;
    #[pymodule_export]
    use crate::session::Session;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
