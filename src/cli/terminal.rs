//! Results go to standard output, and everything else to standard error.

use super::embedded::Host;
use crate::escape::{self, printable_lines};
use crate::model::error::{Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{ErrorKind, Write};

/// Prints a result. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    if let Some(host) = Host::current() {
        host.keep(|printed| printed.output.extend([&printable_lines(text.trim_end()), "\n"]));
        return Ok(());
    }
    match writeln!(std::io::stdout(), "{}", printable_lines(text.trim_end())) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Input(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}

/// Unlike [`print`], this loses no character of a name.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&escape::json_without(&serde_json::to_string_pretty(value).expect("every key is text"), escape::is_unfit))
}

/// The bar goes away when it is dropped.
pub fn progress_bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("a valid template");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn tell(level: &str, text: &str) {
    match Host::current() {
        Some(host) => host.keep(|printed| printed.messages.push((level.into(), printable_lines(text)))),
        None => _ = writeln!(std::io::stderr(), "{level}: {}", printable_lines(text)),
    }
}

pub fn warn(warnings: impl IntoIterator<Item = impl AsRef<str>>) {
    for warning in warnings {
        tell("warning", warning.as_ref());
    }
}
