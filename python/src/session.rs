//! Python's end of the talk between one run and one policy.

use crate::rounds::{Choice, Container, Offer};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use yarnsim::Millis;

/// How long either side waits before it looks for Ctrl-C.
pub const MOMENT: Duration = Duration::from_millis(50);

#[derive(IntoPyObject)]
pub enum Subject {
    /// What a victim policy may take.
    Containers(Vec<Container>),
    /// Any other question, or a detail of a round.
    Json(String),
}

pub type Question = (Millis, Subject);

pub enum Reply {
    Victims(Vec<Choice>),
    Json(String),
    /// A part of the round that was not sent with it, and the application that it is about.
    WantsDetail(String, u32),
    Failed(String),
}

/// Waits for a moment, without the interpreter's lock.
pub fn receive<T: Send>(py: Python, from: &Mutex<Receiver<T>>) -> Result<T, RecvTimeoutError> {
    py.detach(|| from.lock().expect("no holder panics").recv_timeout(MOMENT))
}

#[pyclass(frozen, module = "yarnsim._native")]
pub struct Session {
    /// The policy's place in the command's list.
    #[pyo3(get)]
    pub policy: usize,
    #[pyo3(get)]
    pub seed: u64,
    /// As JSON.
    #[pyo3(get)]
    pub params: String,
    pub questions: Mutex<Receiver<Question>>,
    pub replies: Sender<Reply>,
    /// The round that awaits its answer.
    pub offer: Mutex<Offer>,
}

impl Session {
    /// A run that has ended no longer listens, which `next` reports.
    fn reply(&self, reply: Reply) {
        let _ = self.replies.send(reply);
    }
}

#[pymethods]
impl Session {
    /// The next question with its time, or `None` once the run is over.
    fn next(&self, py: Python) -> PyResult<Option<Question>> {
        loop {
            match receive(py, &self.questions) {
                Ok(question) => {
                    if let (_, Subject::Containers(containers)) = &question {
                        *self.offer.lock().expect("no holder panics") = Offer::of(containers);
                    }
                    return Ok(Some(question));
                }
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
            }
        }
    }

    fn detail(&self, py: Python, part: String, app: u32) -> PyResult<String> {
        self.reply(Reply::WantsDetail(part, app));
        match self.next(py)? {
            Some((_, Subject::Json(detail))) => Ok(detail),
            _ => Err(PyRuntimeError::new_err("the round is over")),
        }
    }

    /// Raises `TypeError` or `ValueError` unless `chosen` has only containers of this round, each at most once.
    fn choose(&self, chosen: &Bound<PyAny>) -> PyResult<()> {
        // A generator may still ask for details, so no lock is held while it runs.
        let offer = *self.offer.lock().expect("no holder panics");
        self.reply(Reply::Victims(offer.read(chosen)?));
        Ok(())
    }

    fn answer(&self, json: String) {
        self.reply(Reply::Json(json));
    }

    /// Ends the run with a fault.
    fn fail(&self, what: String) {
        self.reply(Reply::Failed(what));
    }
}
