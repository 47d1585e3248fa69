//! Ctrl-C and SIGTERM. They end the process at once, until a command that has something to keep or to tidy
//! calls [`catch`]. From then on, whatever can take long calls [`check`].

use crate::model::error::{Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

/// The signal that has come, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on a signal only asks for a stop. A second Ctrl-C still ends the process at once.
pub fn catch() -> Result<()> {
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
}

pub fn check() -> Result<()> {
    if is_requested() { Err(nothing_kept()) } else { Ok(()) }
}

pub fn nothing_kept() -> Error {
    Error::Interrupted("the command was stopped before its end".into())
}

/// Ends the process by the signal that was caught, if any, so that a shell's loop around it stops too.
pub fn pass_on() {
    if is_requested() {
        let _ = low_level::emulate_default_handler(CAUGHT.load(Ordering::Relaxed) as i32);
    }
}
