//! Which of the three smaller decisions a scenario hands to a policy of the user's own.

use super::command::PolicyCommand;

/// The name under which a decision is left to the scheduler or the AM.
pub const DEFAULT_POLICY: &str = "default";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    AppOrder,
    NodeChoice,
    AmAnswer,
}

impl Duty {
    pub const ALL: [Duty; 3] = [Duty::AppOrder, Duty::NodeChoice, Duty::AmAnswer];

    /// The scenario's table.
    pub fn table(self) -> &'static str {
        match self {
            Duty::AppOrder => "app_order",
            Duty::NodeChoice => "node_choice",
            Duty::AmAnswer => "am_answer",
        }
    }
}

#[derive(Clone, Debug)]
pub struct OwnPolicySettings {
    pub duty: Duty,
    pub name: String,
    pub params: serde_json::Map<String, serde_json::Value>,
    pub command: Option<PolicyCommand>,
    /// Where the name was written, for a message.
    pub origin: String,
}
