//! The victim policies that come with yarnsim. They use nothing that a policy in another crate could not.

mod baselines;
mod hadoop;
mod in_order;
mod least_waste;
mod natjam;
mod oracle;
mod registry;
mod shares;
mod user_balanced;
mod user_target;

use crate::model::autoscale::Autoscaler;
use crate::model::command::command_in;
use crate::model::duty::Duty;
use crate::model::error::{Error, Result};
use crate::model::fleet::{Algorithm, BUILT_IN_AUTOSCALERS};
use crate::model::own_policies::{AmAnswer, AppOrder, NodeChoice};
use crate::model::settings::{NO_POLICY, ORACLE, Setup};
use crate::policy::VictimPolicy;
use indexmap::IndexMap;
use natjam::{JobRule, Natjam, TaskRule};
pub(crate) use registry::Registry;

/// A policy's own settings: the scenario's `preemption.params`.
pub type Params = serde_json::Map<String, serde_json::Value>;

type Factory<T> = Box<dyn Fn(&Params) -> Result<Box<T>> + Send + Sync>;

/// The policies and the autoscalers that scenarios and the command line can name. The default holds the built-in ones.
pub struct Policies {
    victims: IndexMap<String, Entry>,
    autoscalers: IndexMap<String, Factory<dyn Autoscaler>>,
    pub(crate) app_orders: Registry<dyn AppOrder>,
    pub(crate) node_choices: Registry<dyn NodeChoice>,
    pub(crate) am_answers: Registry<dyn AmAnswer>,
    are_scripts: bool,
}

struct Entry {
    create: Factory<dyn VictimPolicy>,
    takes_settings: bool,
}

impl Default for Policies {
    fn default() -> Policies {
        let empty = Policies {
            victims: IndexMap::new(),
            autoscalers: IndexMap::new(),
            app_orders: Registry::new(Duty::AppOrder),
            node_choices: Registry::new(Duty::NodeChoice),
            am_answers: Registry::new(Duty::AmAnswer),
            are_scripts: false,
        };
        empty
            .with_plain("hadoop", hadoop::Newest { spares_ams: true })
            .with_plain("am-blind", hadoop::Newest { spares_ams: false })
            .with_plain("target-user-limit", user_target::UserTarget { heaviest_first: false })
            .with_plain("heaviest-user", user_target::UserTarget { heaviest_first: true })
            .with_plain("user-balanced", user_balanced::UserBalanced)
            .with("least-waste", least_waste::LeastWaste::new)
            .with_plain("youngest-first", baselines::YoungestFirst)
            .with_plain("random", baselines::Random(baselines::Lots::new(0)))
            .with_plain("natjam-mr-srt", Natjam::new(JobRule::MostResources, TaskRule::ShortestRemaining))
            .with_plain("natjam-mr-lrt", Natjam::new(JobRule::MostResources, TaskRule::LongestRemaining))
            .with_plain("natjam-lr-srt", Natjam::new(JobRule::LeastResources, TaskRule::ShortestRemaining))
            .with_plain("natjam-lr-lrt", Natjam::new(JobRule::LeastResources, TaskRule::LongestRemaining))
            .with_plain("natjam-pr-srt", Natjam::new(JobRule::Probabilistic, TaskRule::ShortestRemaining))
            .with_plain("natjam-pr-lrt", Natjam::new(JobRule::Probabilistic, TaskRule::LongestRemaining))
            .with(ORACLE, oracle::Oracle::new)
    }
}

fn lacks_foresight(who: &str) -> Error {
    Error::Input(format!(
        "{who} needs to know when each task will end, which only a run can tell; use `run` or `compare`"
    ))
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
        registry::check_name(name, NO_POLICY);
        let create: Factory<dyn VictimPolicy> = Box::new(move |params| Ok(Box::new(create(params)?)));
        self.victims.insert(name.into(), Entry { create, takes_settings: true });
        self
    }

    /// Adds an autoscaler, for `autoscale.policy` to name. `create` is called once for each run, with `autoscale.params`.
    ///
    /// # Panics
    ///
    /// If a built-in autoscaler has the name.
    pub fn with_autoscaler<A: Autoscaler + 'static>(
        mut self,
        name: &str,
        create: impl Fn(&Params) -> Result<A> + Send + Sync + 'static,
    ) -> Policies {
        let name = name.trim().to_lowercase();
        assert!(!BUILT_IN_AUTOSCALERS.contains(&&*name), "an autoscaler cannot be named {name:?}");
        self.autoscalers.insert(name, Box::new(move |params| Ok(Box::new(create(params)?))));
        self
    }

    /// Adds an order of applications, for `app_order.policy` to name. `create` is called once for each run, with `app_order.params`.
    ///
    /// # Panics
    ///
    /// If the name is `default`, or is not one that [`Policies::with`] would take.
    pub fn with_app_order<P: AppOrder + 'static>(
        mut self,
        name: &str,
        create: impl Fn(&Params) -> Result<P> + Send + Sync + 'static,
    ) -> Policies {
        self.app_orders.add(name, Box::new(move |params| Ok(Box::new(create(params)?))));
        self
    }

    /// Adds a choice of node, for `node_choice.policy` to name. `create` is called once for each run, with `node_choice.params`.
    ///
    /// # Panics
    ///
    /// If the name is `default`, or is not one that [`Policies::with`] would take.
    pub fn with_node_choice<P: NodeChoice + 'static>(
        mut self,
        name: &str,
        create: impl Fn(&Params) -> Result<P> + Send + Sync + 'static,
    ) -> Policies {
        self.node_choices.add(name, Box::new(move |params| Ok(Box::new(create(params)?))));
        self
    }

    /// Adds an AM's answer, for `am_answer.policy` to name. `create` is called once for each run, with `am_answer.params`.
    ///
    /// # Panics
    ///
    /// If the name is `default`, or is not one that [`Policies::with`] would take.
    pub fn with_am_answer<P: AmAnswer + 'static>(
        mut self,
        name: &str,
        create: impl Fn(&Params) -> Result<P> + Send + Sync + 'static,
    ) -> Policies {
        self.am_answers.add(name, Box::new(move |params| Ok(Box::new(create(params)?))));
        self
    }

    /// Says that the added policies can change without a new build of this program, as scripts can. A sweep or a search
    /// then resumes their runs only under `--assume-unchanged`.
    pub fn as_scripts(self) -> Policies {
        Policies { are_scripts: true, ..self }
    }

    /// Whether a run's result depends on code that does not come with yarnsim.
    pub(crate) fn has_own_policy(Setup { preemption, own_policies, autoscalers, .. }: &Setup) -> bool {
        (preemption.is_on() && !Policies::default().victims.contains_key(&preemption.policy))
            || !own_policies.is_empty()
            || autoscalers.iter().any(|it| matches!(it.algorithm, Algorithm::Own { .. }))
    }

    /// Whether the same build of this program could give another result for a run. What a command or a script imports
    /// or reads is unknown.
    pub(crate) fn may_change(&self, setup: &Setup) -> bool {
        setup.runs_a_command() || (self.are_scripts && Policies::has_own_policy(setup))
    }

    /// An error is the advice for a name that no autoscaler has.
    pub(crate) fn autoscaler(&self, name: &str) -> std::result::Result<&Factory<dyn Autoscaler>, String> {
        self.autoscalers.get(&name.to_lowercase()).ok_or_else(|| {
            let names = BUILT_IN_AUTOSCALERS.into_iter().chain(self.autoscalers.keys().map(String::as_str));
            format!("choose one of {}, or exec:COMMAND", names.collect::<Vec<_>>().join(", "))
        })
    }

    /// Adds a victim policy that has no settings. Each run gets a clone.
    pub fn with_plain(self, name: &str, policy: impl VictimPolicy + Clone + Send + Sync + 'static) -> Policies {
        let title = format!("policy {name}");
        let mut policies = self.with(name, move |params| match params.keys().next() {
            Some(key) => Err(Error::Input(format!("{title} has no settings, so remove `{key}`"))),
            None => Ok(policy.clone()),
        });
        policies.victims[name].takes_settings = false;
        policies
    }

    /// Where policies are compared, `preemption.params` goes only to those that take settings.
    pub(crate) fn takes_settings(&self, name: &str) -> bool {
        let is_it = |(known, entry): (&String, &Entry)| known.eq_ignore_ascii_case(name.trim()) && entry.takes_settings;
        command_in(name).is_some() || self.victims.iter().any(is_it)
    }

    /// The names of the victim policies.
    pub fn names(&self) -> Vec<&str> {
        self.victims.keys().map(String::as_str).collect()
    }

    /// `None` if there is no policy of that name.
    pub(crate) fn create(&self, name: &str, params: &Params) -> Option<Result<Box<dyn VictimPolicy>>> {
        self.victims.get(name).map(|entry| (entry.create)(params))
    }
}
