//! The victim policies that come with yarnsim. They use nothing that a policy in another crate could not.

mod hadoop;
mod least_waste;
mod shares;
mod user_balanced;
mod user_target;

use crate::model::error::{Error, Result};
use crate::model::settings::{NO_POLICY, command_in};
use crate::policy::VictimPolicy;
use indexmap::IndexMap;

/// A policy's own settings: the scenario's `preemption.params`.
pub type Params = serde_json::Map<String, serde_json::Value>;

type Factory = Box<dyn Fn(&Params) -> Result<Box<dyn VictimPolicy>> + Send + Sync>;

/// The victim policies that scenarios and `--policy` can name. The default holds the built-in ones.
pub struct Policies(IndexMap<String, Entry>);

struct Entry {
    create: Factory,
    takes_settings: bool,
}

impl Default for Policies {
    fn default() -> Policies {
        Policies(IndexMap::new())
            .with_plain("hadoop", hadoop::Newest { spares_ams: true })
            .with_plain("am-blind", hadoop::Newest { spares_ams: false })
            .with_plain("target-user-limit", user_target::UserTarget { heaviest_first: false })
            .with_plain("heaviest-user", user_target::UserTarget { heaviest_first: true })
            .with_plain("user-balanced", user_balanced::UserBalanced)
            .with("least-waste", least_waste::LeastWaste::new)
    }
}

impl Policies {
    /// Adds a policy. `create` is called once for each run, and refuses bad settings with [`Error::Input`].
    ///
    /// # Panics
    ///
    /// If the name is `none`, or is not made of letters, digits, `-`, `_` and `.`: no command line could choose it.
    pub fn with<P: VictimPolicy + 'static>(
        mut self,
        name: &str,
        create: impl Fn(&Params) -> Result<P> + Send + Sync + 'static,
    ) -> Policies {
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        assert!(is_word && !name.eq_ignore_ascii_case(NO_POLICY), "a policy cannot be named {name:?}");
        let create: Factory = Box::new(move |params| Ok(Box::new(create(params)?)));
        self.0.insert(name.into(), Entry { create, takes_settings: true });
        self
    }

    fn with_plain(self, name: &'static str, policy: impl VictimPolicy + Copy + Send + Sync + 'static) -> Policies {
        let mut policies = self.with(name, move |params| match params.keys().next() {
            Some(key) => Err(Error::Input(format!("policy {name} has no settings, so remove `{key}`"))),
            None => Ok(policy),
        });
        policies.0[name].takes_settings = false;
        policies
    }

    /// Where policies are compared, `preemption.params` goes only to those that take settings.
    pub(crate) fn takes_settings(&self, name: &str) -> bool {
        let is_it = |(known, entry): (&String, &Entry)| known.eq_ignore_ascii_case(name.trim()) && entry.takes_settings;
        command_in(name).is_some() || self.0.iter().any(is_it)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// `None` if there is no policy of that name.
    pub(crate) fn create(&self, name: &str, params: &Params) -> Option<Result<Box<dyn VictimPolicy>>> {
        self.0.get(name).map(|entry| (entry.create)(params))
    }
}
