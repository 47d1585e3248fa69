//! Ctrl-C and SIGTERM. They end the process at once, until a command that has something to keep or to tidy
//! calls [`catch`]. From then on, whatever can take long calls [`check`], which also heeds the [`Cancellation`] of the
//! run on its thread.

use crate::model::error::{Error, Result};
#[cfg(feature = "cli")]
use signal_hook::{consts::SIGINT, consts::SIGTERM, flag, low_level};
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

/// The signal that has come, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

thread_local! {
    static CANCELLATION: RefCell<Option<Cancellation>> = const { RefCell::new(None) };
}

/// Stops the runs that were given it by `Simulation::cancelled_by`, and no others.
///
/// Clones share their state, so any thread can hold one. No signal handler is involved.
///
/// ```
/// use yarnsim::{Cancellation, Error, Simulation, policy::Policies};
///
/// let cancellation = Cancellation::new();
/// let ten_years = Simulation::from_text(r#"
///     nodes = [{ memory = "1G" }]
///     apps = [{ am = "unmanaged", stages = [{ tasks = 1_000_000, duration = "1m" }] }]
/// "#).cancelled_by(&cancellation);
///
/// let worker = std::thread::spawn(move || ten_years.run(&Policies::default()));
/// cancellation.cancel();
/// assert!(matches!(worker.join().unwrap(), Err(Error::Interrupted(_))));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn new() -> Cancellation {
        Cancellation::default()
    }

    /// Each of its runs returns [`Error::Interrupted`] at its next event, and so does any that starts later.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn heed_from_now_on(&self) {
        CANCELLATION.set(Some(self.clone()));
    }

    /// Does `work` with [`check`] on this thread heeding the cancellation.
    pub(crate) fn heeded_by<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _restore = scopeguard::guard(CANCELLATION.replace(Some(self.clone())), |outer| CANCELLATION.set(outer));
        match check().and_then(|()| work()) {
            // The stop may have surfaced as another error, as when a policy's process was given no time to answer.
            Err(Error::Input(_) | Error::Fault(_)) if self.is_cancelled() => Err(nothing_kept()),
            result => result,
        }
    }

    /// The same for a single run, which keeps nothing.
    pub(crate) fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.heeded_by(work).map_err(|error| match error {
            Error::Interrupted(_) if self.is_cancelled() => Error::Interrupted("the run was cancelled".into()),
            other => other,
        })
    }
}

/// From now on a signal only asks for a stop. A second Ctrl-C still ends the process at once.
/// A command that has a [`Cancellation`] runs inside another program, and leaves the signals to that.
#[cfg(feature = "cli")]
pub fn catch() -> Result<()> {
    if CANCELLATION.with_borrow(Option::is_some) {
        return Ok(());
    }
    let register = || {
        let is_second = Arc::default();
        flag::register_conditional_default(SIGINT, Arc::clone(&is_second))?;
        flag::register(SIGINT, is_second)?;
        flag::register_usize(SIGINT, Arc::clone(&CAUGHT), SIGINT as usize)?;
        flag::register_usize(SIGTERM, Arc::clone(&CAUGHT), SIGTERM as usize)
    };
    register().map(drop).map_err(|error| Error::Fault(format!("cannot catch Ctrl-C: {error}")))
}

pub fn is_requested() -> bool {
    CAUGHT.load(Ordering::Relaxed) != 0
        || CANCELLATION.with_borrow(|own| own.as_ref().is_some_and(Cancellation::is_cancelled))
}

pub fn check() -> Result<()> {
    if is_requested() { Err(nothing_kept()) } else { Ok(()) }
}

pub fn nothing_kept() -> Error {
    Error::Interrupted("the command was stopped before its end".into())
}

/// Ends the process by the signal that was caught, if any, so that a shell's loop around it stops too.
#[cfg(feature = "cli")]
pub fn pass_on() {
    if is_requested() {
        let _ = low_level::emulate_default_handler(CAUGHT.load(Ordering::Relaxed) as i32);
    }
}
