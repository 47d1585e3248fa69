//! The victim policies that come with yarnsim. They use nothing that another crate's could not.

mod hadoop;
mod shares;
mod user_balanced;
mod user_target;

use super::view::VictimPolicy;
use crate::model::error::{Error, Result};
use indexmap::IndexMap;

/// A policy's own settings: the scenario's `preemption.params`.
pub type Params = serde_json::Map<String, serde_json::Value>;

type Factory = Box<dyn Fn(&Params) -> Result<Box<dyn VictimPolicy>> + Send + Sync>;

/// The victim policies that scenarios and `--policy` can name. The default holds the built-in ones.
pub struct Policies(IndexMap<String, Factory>);

impl Default for Policies {
    fn default() -> Policies {
        Policies(IndexMap::new())
            .with_plain("hadoop", hadoop::Newest { spares_ams: true })
            .with_plain("am-blind", hadoop::Newest { spares_ams: false })
            .with_plain("target-user-limit", user_target::UserTarget { heaviest_first: false })
            .with_plain("heaviest-user", user_target::UserTarget { heaviest_first: true })
            .with_plain("user-balanced", user_balanced::UserBalanced)
    }
}

impl Policies {
    /// Adds a policy. `create` is called once for each run, and refuses bad settings with [`Error::Input`].
    pub fn with<P: VictimPolicy + 'static>(
        mut self,
        name: &str,
        create: impl Fn(&Params) -> Result<P> + Send + Sync + 'static,
    ) -> Policies {
        self.0.insert(name.into(), Box::new(move |params| Ok(Box::new(create(params)?))));
        self
    }

    fn with_plain(self, name: &'static str, policy: impl VictimPolicy + Copy + Send + Sync + 'static) -> Policies {
        self.with(name, move |params| match params.keys().next() {
            Some(key) => Err(Error::Input(format!("policy {name} has no settings, so remove `{key}`"))),
            None => Ok(policy),
        })
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// `None` if there is no policy of that name.
    pub(crate) fn create(&self, name: &str, params: &Params) -> Option<Result<Box<dyn VictimPolicy>>> {
        self.0.get(name).map(|create| create(params))
    }
}
