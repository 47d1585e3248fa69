//! Victim policies: the view that they get of a preemption round.

mod claim;
pub(super) mod leaf_order;
mod live;
mod mark;
mod openings;
mod review;
mod view;
pub mod wire;

pub use claim::Claim;
pub(super) use claim::pays;
pub(super) use mark::Mark;
pub(super) use openings::Openings;
pub use view::{AppView, Holding, HoldingId, NodeView, QueueView, RequestView, Round, Victim, VictimPolicy};
pub(super) use view::{FAIR_OWN_POLICY, Foreseeing, HoldingDetail, QueueDetail, RoundInput, Terms, Treatment};
