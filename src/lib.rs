//! A discrete-event simulator of Hadoop YARN scheduling and preemption.
//!
//! | To | Use |
//! |---|---|
//! | run a scenario and read its figures | [`Simulation`] |
//! | run one scenario many times, with changes | [`Simulation::load`] |
//! | receive a run's rows | [`Simulation::run_with_rows`] |
//! | stop a run from another thread | [`Cancellation`] |
//! | learn what a figure means | [`Figure`] |
//! | add a policy for victims, the order of applications, the choice of node or an AM's answer | [`policy`] |
//! | add an autoscaler | [`scaling`] |
//! | have the whole command line, with your policies in it | `main`, under the default feature `cli` |
//! | run one command from your program, and read what it prints | `call`, under the same feature |

// The modules that a run needs also hold parts that only the command line calls.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod am;
mod autoscale;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod comparison;
mod escape;
mod experiment;
mod external;
mod file_cache;
mod input;
mod interrupt;
#[cfg(feature = "cli")]
mod lint;
mod meter;
mod model;
mod nm;
#[cfg(feature = "cli")]
mod output;
mod policies;
mod queue_tree;
mod rm;
mod scenario;
mod sim;
#[cfg(feature = "cli")]
mod simplify;
mod trace;
#[cfg(feature = "cli")]
mod tune;
#[cfg(feature = "cli")]
mod why;

#[cfg(feature = "cli")]
pub use cli::{Printed, call, main, main_with, set_program};
#[cfg(feature = "cli")]
pub use experiment::copy::copy_results;
pub use experiment::simulation::{Outcome, Simulation};
pub use interrupt::Cancellation;
pub use meter::{Cell, Figure, Row, Table, Unit};
pub use model::error::{Error, Result};
pub use model::ids::{AppId, ContainerId, NodeId, QueueId, RackId};
pub use model::resource::Resource;
pub use model::time::Millis;

/// Choosing whom to preempt, and three smaller decisions: [`AppOrder`](policy::AppOrder),
/// [`NodeChoice`](policy::NodeChoice) and [`AmAnswer`](policy::AmAnswer).
///
/// Implement [`VictimPolicy`](policy::VictimPolicy), and register it in [`Policies`](policy::Policies). Here `prod`
/// asks for 2 GB of a full node, and the policy takes the two oldest tasks:
///
/// ```
/// use yarnsim::Simulation;
/// use yarnsim::policy::{Holding, Policies, Round, Victim, VictimPolicy};
///
/// struct OldestFirst;
///
/// impl VictimPolicy for OldestFirst {
///     fn choose(&mut self, round: &Round) -> yarnsim::Result<Vec<Victim>> {
///         Ok(round.claim_each_queue(|claim| {
///             let holdings = round.apps(claim.queue().id).into_iter().flat_map(|app| round.holdings(app.id));
///             let mut tasks: Vec<Holding> = holdings.filter(|holding| !holding.is_am).collect();
///             tasks.sort_by_key(|task| task.since);
///             for task in &tasks {
///                 claim.take(task, "the oldest task");
///             }
///         }))
///     }
/// }
///
/// let scenario = r#"
///     nodes = [{ memory = "8G" }]
///     queues = { prod.capacity = 50, adhoc = { capacity = 50, user_limit_factor = 2 } }
///     preemption = { natural_termination_factor = 1, total_preemption_per_round = 1 }
///     apps = [
///         { queue = "adhoc", am = "unmanaged", stages = [{ tasks = 8, duration = "1h" }] },
///         { queue = "prod", am = "unmanaged", submit = "1m", stages = [{ tasks = 2, duration = "5m" }] },
///     ]
/// "#;
/// let policies = Policies::default().with("oldest-first", |_| Ok(OldestFirst));
/// let outcome = Simulation::from_text(scenario).set("preemption.policy", "oldest-first").run(&policies)?;
/// assert_eq!(outcome.figure("containers_preempted"), Some(2.0));
/// # Ok::<(), yarnsim::Error>(())
/// ```
pub mod policy {
    pub use crate::model::foresight::{Foresight, Prospect, WhenWarned};
    pub use crate::model::job::OnPreempt;
    pub use crate::model::own_policies::{
        AmAnswer, AppOrder, GiveUp, HeldContainer, NodeChoice, NodeOption, Placing, Warning,
    };
    pub use crate::policies::{Params, Policies};
    pub use crate::rm::History;
    pub use crate::rm::policy::{
        AppView, Claim, Holding, HoldingId, NodeView, QueueView, RequestView, Round, Victim, VictimPolicy,
    };
}

/// Choosing how many nodes to have.
///
/// Implement [`Autoscaler`](scaling::Autoscaler), and register it in [`Policies`](policy::Policies). This one takes all
/// the nodes that it may have as soon as anything waits:
///
/// ```
/// use yarnsim::Simulation;
/// use yarnsim::policy::Policies;
/// use yarnsim::scaling::{Autoscaler, Observation, Resize};
///
/// struct AllAtOnce;
///
/// impl Autoscaler for AllAtOnce {
///     fn decide(&mut self, cluster: &Observation) -> yarnsim::Result<Vec<Resize>> {
///         let waiting = cluster.own_groups().filter(|(_, group)| group.metrics.pending_containers > 0);
///         Ok(waiting.map(|(index, group)| Resize::new(index, group.max, "something waits")).collect())
///     }
/// }
///
/// let scenario = r#"
///     nodes = [{ count = 0, autoscale = { policy = "all-at-once", max = 5 } }]
///     apps = [{ stages = [{ tasks = 30, duration = "10m" }] }]
/// "#;
/// let policies = Policies::default().with_autoscaler("all-at-once", |_| Ok(AllAtOnce));
/// assert_eq!(Simulation::from_text(scenario).run(&policies)?.figure("nodes_peak"), Some(5.0));
/// # Ok::<(), yarnsim::Error>(())
/// ```
pub mod scaling {
    pub use crate::model::autoscale::{Autoscaler, GroupView, Metrics, Observation, Resize};
}
