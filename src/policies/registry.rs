//! The policies for one duty, by name.

use super::Factory;
use crate::model::duty::{DEFAULT_POLICY, Duty, OwnPolicySettings};
use crate::model::error::{Error, Result};
use indexmap::IndexMap;
use itertools::Itertools;

pub(crate) struct Registry<P: ?Sized> {
    pub duty: Duty,
    factories: IndexMap<String, Factory<P>>,
}

/// Panics at a name that no command line could choose.
pub(super) fn check_name(name: &str, reserved: &str) {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    assert!(is_word && !name.eq_ignore_ascii_case(reserved), "a policy cannot be named {name:?}");
}

impl<P: ?Sized> Registry<P> {
    pub(super) fn new(duty: Duty) -> Registry<P> {
        Registry { duty, factories: IndexMap::new() }
    }

    pub(super) fn add(&mut self, name: &str, create: Factory<P>) {
        check_name(name, DEFAULT_POLICY);
        self.factories.insert(name.to_lowercase(), create);
    }

    pub fn create(&self, OwnPolicySettings { name, params, origin, .. }: &OwnPolicySettings) -> Result<Box<P>> {
        let Some(create) = self.factories.get(&name.to_lowercase()) else {
            let names = std::iter::once(DEFAULT_POLICY).chain(self.factories.keys().map(String::as_str)).join(", ");
            return Err(Error::Input(format!("{origin}: there is no policy {name:?}; choose {names} or exec:COMMAND")));
        };
        create(params)
    }
}
