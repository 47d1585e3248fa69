//! A policy or an autoscaler that is another process.

use super::time::Millis;

#[derive(Clone, Debug)]
pub struct PolicyCommand {
    pub line: String,
    /// The command's working directory.
    pub folder: std::path::PathBuf,
    /// How long it may stay silent, by the wall clock.
    pub timeout: Millis,
}

/// The command of a policy that is named `exec:COMMAND`.
pub fn command_in(policy: &str) -> Option<&str> {
    let (scheme, command) = policy.split_once(':')?;
    scheme.trim().eq_ignore_ascii_case("exec").then(|| command.trim())
}
