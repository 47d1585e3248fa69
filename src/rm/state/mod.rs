//! What the ResourceManager knows under either scheduler: nodes, applications, containers and requests.

mod app;
mod changes;
mod cluster;
mod constraints;
mod held;
mod history;
pub mod java_order;
mod live;
mod node;
mod open_nodes;
mod orders;
mod own_policies;
mod queues;
mod refusal;
mod requests;
mod reserved_nodes;
mod unprompted;

pub use app::{App, Container, EndedAm, News};
pub use changes::Changes;
pub use cluster::{Cluster, Placement};
pub use constraints::holds_out;
pub use held::{HeldAttempts, Owner};
pub use history::{History, note_end};
pub use node::{DrainKind, Node, Reservation};
pub use open_nodes::OpenNodes;
pub use orders::{Order, Purpose};
pub use own_policies::OwnPolicies;
pub use queues::QueueConfiguration;
pub use refusal::{Offered, Rule, UseFor};
pub use requests::{Counters, Entry, KeyRequests, Level, RequestTable};
pub use unprompted::Unprompted;
