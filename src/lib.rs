//! A discrete-event simulator of Hadoop YARN scheduling and preemption.
//!
//! The library's purpose is to let another crate add a victim policy: implement [`policy::VictimPolicy`],
//! register it in [`policy::Policies`], and call [`main`] for the whole command line.

mod am;
mod cli;
mod comparison;
mod escape;
mod experiment;
mod external;
mod meter;
mod model;
mod nm;
mod output;
mod rm;
mod scenario;
mod sim;
mod trace;

pub use cli::main;
pub use model::error::{Error, Result};
pub use model::ids::{AppId, ContainerId, NodeId, QueueId, RackId};
pub use model::resource::Resource;
pub use model::time::Millis;

/// Choosing whom to preempt.
pub mod policy {
    pub use crate::rm::preemption::claim::Claim;
    pub use crate::rm::preemption::history::History;
    pub use crate::rm::preemption::policies::{Params, Policies};
    pub use crate::rm::preemption::view::{
        AppView, Holding, HoldingId, NodeView, QueueView, RequestView, Round, Victim, VictimPolicy,
    };
}
