//! A command that runs inside another program, which gets what it would have printed.

use super::{Cli, command, execute};
use crate::experiment::sweep::PROGRAM;
use crate::interrupt::Cancellation;
use crate::model::error::{Error, Result};
use crate::policies::Policies;
use clap::FromArgMatches;
use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// What a command printed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Printed {
    /// The results, which go to standard output on the command line.
    pub output: String,
    /// The other lines, each with its level, such as `warning` or `note`.
    pub messages: Vec<(String, String)>,
}

/// The program that a thread's command runs for.
#[derive(Clone)]
pub(super) struct Host {
    printed: Arc<Mutex<Printed>>,
    cancellation: Cancellation,
}

thread_local! {
    static HOST: RefCell<Option<Host>> = const { RefCell::new(None) };
}

impl Host {
    pub fn current() -> Option<Host> {
        HOST.with_borrow(Option::clone)
    }

    /// For a thread that the command has started.
    pub fn adopt_thread(&self) {
        self.cancellation.heed_from_now_on();
        HOST.set(Some(self.clone()));
    }

    pub fn keep(&self, add: impl FnOnce(&mut Printed)) {
        add(&mut self.printed.lock().expect("no holder panics"));
    }
}

/// Runs one command as `main` would, but prints no result, handles no signal and does not exit.
///
/// The result says whether all that the command checks was as expected, which is exit status 0 and not 1.
///
/// ```
/// use yarnsim::{Cancellation, policy::Policies};
///
/// let arguments = ["lint", "scenarios/two-queues.toml"];
/// let (result, printed) = yarnsim::call(arguments, &Policies::default(), &Cancellation::new());
/// assert!(result.is_ok() && printed.output.contains("20 nodes"));
/// ```
pub fn call(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    policies: &Policies,
    cancellation: &Cancellation,
) -> (Result<bool>, Printed) {
    let host = Host { printed: Arc::default(), cancellation: cancellation.clone() };
    let _restore = scopeguard::guard(HOST.replace(Some(host.clone())), |outer| HOST.set(outer));
    let arguments = std::iter::once("yarnsim".into()).chain(arguments.into_iter().map(Into::<OsString>::into));
    let parsed = command(policies).try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches));
    let result = parsed.map_err(complaint).and_then(|cli| cancellation.heeded_by(|| execute(cli.command, policies)));
    let printed = std::mem::take(&mut *host.printed.lock().expect("no holder panics"));
    (result, printed)
}

/// Without the usage lines, which are about a command line that the caller's user never typed.
fn complaint(error: clap::Error) -> Error {
    let text = error.to_string();
    Error::Input(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into())
}

/// Names the file that holds yarnsim's code, where that is a library and not the executable.
///
/// A sweep keeps the runs in its folder only while that file is unchanged. Call this before any command.
pub fn set_program(path: impl Into<PathBuf>) {
    let _ = PROGRAM.set(path.into());
}
