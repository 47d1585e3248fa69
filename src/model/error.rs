//! The ways in which a command fails.

/// Why a command could not do its job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad input or usage, which the user can correct: exit status 2.
    #[error("{0}")]
    Input(String),
    /// A fault in the tool, a policy or an outside engine: exit status 3.
    #[error("{0}")]
    Fault(String),
    /// Ctrl-C, SIGTERM or a `Cancellation` stopped the work. The message says what was kept.
    #[error("{0}")]
    Interrupted(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error::Fault`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::model::error::Error::Fault(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
