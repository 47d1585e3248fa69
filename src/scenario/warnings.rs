//! What is doubtful about the input, gathered while a scenario is read.

use crate::model::error::Error;
use indexmap::IndexSet;
use std::cell::RefCell;

/// Each warning is kept once, in the order in which it was first given.
#[derive(Default)]
pub struct Warnings {
    all: RefCell<IndexSet<String>>,
    likely_typos: RefCell<IndexSet<String>>,
}

impl Warnings {
    pub fn add(&self, warning: String) {
        self.all.borrow_mut().insert(warning);
    }

    /// A line that Hadoop ignores because it is misspelt. Such a warning also fails `check`.
    pub fn add_likely_typo(&self, warning: String) {
        self.likely_typos.borrow_mut().insert(warning.clone());
        self.add(warning);
    }

    /// Adds the first likely typo to an error. An error hides the warnings, yet a misspelt line is often its cause.
    pub fn with_likely_cause(&self, error: Error) -> Error {
        match (error, self.likely_typos.borrow().first()) {
            (Error::Input(complaint), Some(typo)) => Error::Input(format!("{complaint}\nthe cause may be at {typo}")),
            (error, _) => error,
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.all.borrow().iter().cloned().collect()
    }

    pub fn likely_typos(&self) -> Vec<String> {
        self.likely_typos.borrow().iter().cloned().collect()
    }
}
