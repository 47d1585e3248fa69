//! The seam between the simulation and whatever plays the ResourceManager.

use super::error::Result;
use super::ids::{AppId, NodeId};
use super::protocol::{Answer, Message};
use super::resource::Resource;
use super::time::Millis;

pub trait Engine {
    /// Fills `answer`, which arrives empty.
    fn handle(&mut self, now: Millis, message: &Message, answer: &mut Answer) -> Result<()>;

    /// Which heartbeats can change anything. An engine that does not say gets them all.
    fn hints(&mut self) -> Option<&mut Hints> {
        None
    }

    /// Recounts the engine's books, and compares them with what is allocated on each node.
    fn audit(&self, _allocated: &[Resource]) -> Result<()> {
        Ok(())
    }

    /// Adds what the engine knows about its last answer to a complaint about it.
    fn blame(&mut self, complaint: String) -> String {
        complaint
    }

    /// The state that a preemption round would see now, in the form that `yarnsim decide` reads.
    fn snapshot(&self, _now: Millis) -> Option<serde_json::Value> {
        None
    }
}

/// Whether a node's heartbeat matters when the node itself has nothing to report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeInterest {
    #[default]
    Never,
    /// While [`Hints::offers_matter`].
    Open,
    Always,
}

/// The simulation empties the lists after each message.
#[derive(Debug, Default)]
pub struct Hints {
    pub offers_matter: bool,
    /// Even those of nodes that have no room.
    pub all_offers_matter: bool,
    pub monitor_matters: bool,
    /// Nodes whose interest has changed.
    pub nodes: Vec<(NodeId, NodeInterest)>,
    /// Applications whose next heartbeat matters.
    pub apps: Vec<AppId>,
}
