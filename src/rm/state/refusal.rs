//! What a scheduler says when it turns a node down. `skip` and `diagnostics` both read it.

use super::requests::KeyRequests;
use std::cmp::Reverse;

/// The rule by which a request turns a node down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// A queue's maximum, or an operator's cap.
    Limit,
    NoRoom,
    /// The request does not relax locality.
    Pinned,
    Constraint,
    LocalityDelay,
    /// The request waits for a node without a label before it borrows one with a label.
    LoanDelay,
}

/// The nodes whose offer could change anything, as things stand. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum UseFor {
    NoNode,
    /// At least this many MB.
    NodesWithRoom(Reverse<i64>),
    /// Even a node without room.
    AnyNode,
}

impl UseFor {
    pub const ANY_OPEN_NODE: UseFor = UseFor::NodesWithRoom(Reverse(0));
}

/// How the offer of a node ended.
pub enum Offered {
    /// Nothing is known of what another offer would do.
    Inconclusive,
    /// Every queue turned the node down.
    Refused(UseFor),
    /// The node's reservation does not fit. The scheduler will go on retrying it, to no other effect, for as long as
    /// the function is true of its request.
    ReservationWaits(fn(&KeyRequests) -> bool),
}
