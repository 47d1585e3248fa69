//! What is doubtful about the input, gathered while a scenario is read.

use crate::model::error::Error;
use indexmap::IndexMap;
use std::cell::RefCell;

/// Each warning is kept once, in the order in which it was first given.
#[derive(Default)]
pub struct Warnings {
    /// Whether each is about a likely typo.
    is_typo: RefCell<IndexMap<String, bool>>,
}

impl Warnings {
    pub fn add(&self, warning: String) {
        self.is_typo.borrow_mut().entry(warning).or_default();
    }

    /// A line that Hadoop ignores because it is misspelt. Such a warning also fails `check`.
    pub fn add_likely_typo(&self, warning: String) {
        self.is_typo.borrow_mut().insert(warning, true);
    }

    /// Adds the first likely typo to an error. An error hides the warnings, yet a misspelt line is often its cause.
    pub fn with_likely_cause(&self, error: Error) -> Error {
        match (error, self.likely_typos().first()) {
            (Error::Input(complaint), Some(typo)) => Error::Input(format!("{complaint}\nthe cause may be at {typo}")),
            (error, _) => error,
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.is_typo.borrow().keys().cloned().collect()
    }

    pub fn likely_typos(&self) -> Vec<String> {
        self.is_typo.borrow().iter().filter(|(_, is_typo)| **is_typo).map(|(warning, _)| warning.clone()).collect()
    }
}
