//! The command line: arguments, progress and printing.

mod check;
mod compare;
mod decide;
mod diverge;
mod export;
mod help;
mod init;
mod lint;
mod lockstep;
mod merge;
mod run;
mod sweep;
mod trace;
mod why;

use crate::escape::{self, printable_lines};
use crate::experiment;
use crate::interrupt;
use crate::model::error::{Error, Result};
use crate::rm::preemption::policies::Policies;
use crate::scenario::{Overrides, Scenario};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

/// A discrete-event simulator of Hadoop YARN scheduling and preemption.
#[derive(Parser)]
#[command(name = "yarnsim", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a scenario, and write CSV files, charts and a report
    Run(run::Arguments),
    /// Explain a run's waits, an application's, a container's end, or why a queue starved
    Why(why::Arguments),
    /// Run files or folders of scenarios against their [expect] and a baseline
    Check(check::Arguments),
    /// Show the first round at which two policies differ
    Diverge(diverge::Arguments),
    /// Run policies or configurations on the same work, and compare them with the first
    Compare(compare::Arguments),
    /// Run every combination of some keys' values, and compare them with the first
    Sweep(sweep::Arguments),
    /// Join the shards of a sweep
    Merge(merge::Arguments),
    /// Print each queue's limits, and warn about settings that are legal but surprising
    Lint(lint::Arguments),
    /// Run one preemption round on a snapshot, and print who is left with what
    Decide(decide::Arguments),
    /// Look into, convert or generate a trace
    #[command(subcommand)]
    Trace(trace::Command),
    /// Print a commented scenario to start from
    Init(init::Arguments),
    /// Write a scenario's scheduler settings as Hadoop XML
    Export(export::Arguments),
    /// Give the built-in engine and another the same messages, and show their first difference
    Lockstep(lockstep::Arguments),
    /// Print the JSON Schema of scenarios, for an editor
    Schema,
    /// Print a script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

/// Changes to a scenario.
#[derive(Args)]
struct ScenarioOptions {
    /// The victim policy
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// The seed of every random draw
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Run one of the scenario's [variants]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// A Hadoop configuration file, or a folder of them; its queues replace the scenario's
    #[arg(long = "conf", value_name = "PATH")]
    confs: Vec<PathBuf>,
    /// Set any scenario key, such as nodes.0.count=50
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// Replay this trace in place of the scenario's own; give a folder, or the option again, for shards
    #[arg(long = "trace", value_name = "FILE")]
    traces: Vec<PathBuf>,
    /// Count a trace's malformed rows and go on, rather than stop at the first
    #[arg(long)]
    skip_bad_rows: bool,
    /// Let a scenario or a manifest name a command to run, as in policy = "exec:..."
    #[arg(long)]
    allow_exec: bool,
}

impl ScenarioOptions {
    fn overrides(&self) -> Overrides {
        Overrides {
            policy: self.policy.clone(),
            seed: self.seed,
            variant: self.variant.clone(),
            confs: self.confs.clone(),
            sets: self.sets.clone(),
            traces: self.traces.clone(),
            skip_bad_rows: self.skip_bad_rows,
            allow_exec: self.allow_exec,
        }
    }

    fn load(&self, path: &Path, policies: &Policies) -> Result<Scenario> {
        let scenario = experiment::load(path, &self.overrides(), policies)?;
        scenario.warnings.iter().for_each(|warning| tell("warning", warning));
        Ok(scenario)
    }
}

#[derive(Args)]
struct EngineOptions {
    /// A ResourceManager in another process, such as scripts/hadoop/engine
    #[arg(long, value_name = "COMMAND")]
    engine: Option<String>,
    /// How long the engine may stay silent
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = crate::scenario::parse_time)]
    engine_timeout: u64,
}

impl EngineOptions {
    fn spawn(&self) -> Result<Option<crate::external::ExternalEngine>> {
        let timeout = Duration::from_millis(self.engine_timeout);
        self.engine.as_deref().map(|command| crate::external::ExternalEngine::spawn(command, timeout)).transpose()
    }
}

/// Whether everything that the command checked was as expected.
type AsExpected = bool;

/// Prints a result. A reader that has gone away is no error.
fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", printable_lines(text.trim_end())) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Input(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}

/// Unlike [`print`], it loses no character of a name.
fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&escape::json_without(&serde_json::to_string_pretty(value).expect("every key is text"), escape::is_unfit))
}

fn tell(level: &str, text: &str) {
    let _ = writeln!(std::io::stderr(), "{level}: {}", printable_lines(text));
}

/// Without `jobs`, a thread for each core.
fn thread_pool(jobs: Option<u16>) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0).into()).stack_size(experiment::STACK_SIZE);
    pool.build().map_err(|error| Error::Input(format!("cannot start the threads: {error}; lower --jobs")))
}

fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|error| Error::Input(format!("cannot create {}: {error}", path.display())))
}

fn command(policies: &Policies) -> clap::Command {
    help::with_examples(help::with_policy_names(Cli::command(), policies))
}

fn parse_arguments(policies: &Policies) -> Command {
    let matches = command(policies).try_get_matches().unwrap_or_else(|error| {
        // The complaint quotes the arguments, so it is made about a copy that is fit to show.
        let shown = std::env::args_os().map(|word| escape::printable(&word.to_string_lossy()));
        command(policies).try_get_matches_from(shown).err().unwrap_or(error).exit()
    });
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
}

/// The whole `yarnsim` command line, with these victim policies to choose from.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     yarnsim::main(&yarnsim::policy::Policies::default())
/// }
/// ```
pub fn main(policies: &Policies) -> ExitCode {
    let result = experiment::without_panic(|| match parse_arguments(policies) {
        Command::Check(arguments) => check::execute(&arguments, policies),
        Command::Diverge(arguments) => diverge::execute(&arguments, policies),
        Command::Run(arguments) => run::execute(&arguments, policies),
        Command::Why(arguments) => why::execute(&arguments, policies),
        Command::Compare(arguments) => compare::execute(&arguments, policies),
        Command::Sweep(arguments) => sweep::execute(&arguments, policies),
        Command::Merge(arguments) => merge::execute(&arguments),
        Command::Lint(arguments) => lint::execute(&arguments, policies),
        Command::Decide(arguments) => decide::execute(&arguments, policies),
        Command::Trace(command) => trace::execute(&command),
        Command::Init(arguments) => init::execute(&arguments),
        Command::Export(arguments) => export::execute(&arguments, policies),
        Command::Lockstep(arguments) => lockstep::execute(&arguments, policies),
        Command::Schema => print(crate::scenario::SCHEMA).map(|()| true),
        Command::Completions { shell } => print(&help::completions(shell, command(policies))).map(|()| true),
    });
    match result {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) if interrupt::is_requested() => {
            // A fault came of the stop, as when a policy was not given the time to answer.
            let error = if matches!(error, Error::Fault(_)) { interrupt::nothing_kept() } else { error };
            tell("interrupted", &error.to_string());
            interrupt::pass_on();
            ExitCode::from(130)
        }
        Err(error) => {
            tell("error", &error.to_string());
            ExitCode::from(if matches!(error, Error::Input(_)) { 2 } else { 3 })
        }
    }
}
