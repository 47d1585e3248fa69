//! One command, running on a thread of its own.

use crate::link::Link;
use crate::session::{Session, receive};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::ffi::OsString;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use yarnsim::policy::Policies;
use yarnsim::{Cancellation, Error};

/// As much as the command has on a main thread.
const STACK_SIZE: usize = 8 << 20;

#[derive(IntoPyObject)]
pub enum Event {
    /// A run has its first question for a policy.
    Opened(Session),
    Ended(Ending),
}

#[pyclass(frozen, get_all, module = "yarnsim._native")]
pub struct Ending {
    /// The exit status that the command line would have.
    status: u8,
    error: String,
    output: String,
    messages: Vec<(String, String)>,
}

#[pyclass(frozen, module = "yarnsim._native")]
pub struct Command {
    events: Mutex<Receiver<Event>>,
    cancellation: Cancellation,
}

#[pymethods]
impl Command {
    /// Each of `policies` is a scenario's table, a name, and whether the policy takes settings.
    #[new]
    fn start(arguments: Vec<OsString>, policies: Vec<(String, String, bool)>) -> PyResult<Command> {
        let ((sender, events), cancellation) = (channel(), Cancellation::new());
        let mut known = Policies::default().as_scripts();
        for (index, (table, name, takes_settings)) in policies.into_iter().enumerate() {
            let link = Link::new(index, format!("{table} policy `{name}`"), sender.clone(), cancellation.clone());
            known = match &*table {
                "preemption" if !takes_settings => known.with_plain(&name, link),
                "preemption" => known.with(&name, move |params| Ok(link.with(params))),
                "app_order" => known.with_app_order(&name, move |params| Ok(link.with(params))),
                "node_choice" => known.with_node_choice(&name, move |params| Ok(link.with(params))),
                "am_answer" => known.with_am_answer(&name, move |params| Ok(link.with(params))),
                _ => return Err(PyValueError::new_err(format!("no policy belongs to the table {table}"))),
            };
        }
        let own = cancellation.clone();
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let (result, printed) = yarnsim::call(arguments, &known, &own);
            let (status, error) = match result {
                Ok(is_as_expected) => (u8::from(!is_as_expected), String::new()),
                Err(Error::Input(error)) => (2, error),
                Err(Error::Interrupted(error)) => (130, error),
                Err(fault) => (3, fault.to_string()),
            };
            let _ =
                sender.send(Event::Ended(Ending { status, error, output: printed.output, messages: printed.messages }));
        })?;
        Ok(Command { events: Mutex::new(events), cancellation })
    }

    /// The next event, or `None` if none comes within a moment.
    fn poll(&self, py: Python) -> Option<Event> {
        receive(py, &self.events).ok()
    }

    fn cancel(&self) {
        self.cancellation.cancel();
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}
