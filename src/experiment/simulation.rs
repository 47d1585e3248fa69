//! A run for another crate, with no command line and no output folder.

use super::{built_in_engine, run};
use crate::meter::NoRecords;
use crate::model::error::Result;
use crate::rm::policy::built_in::Policies;
use crate::scenario::{self, Figures, Overrides, Scenario};
use crate::sim::Mode;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// A scenario and changes to it. It writes no file, and refuses a scenario whose text names a command.
///
/// Eight tasks of a minute take two waves on a node that holds four, and one wave on two nodes:
///
/// ```
/// use yarnsim::{Simulation, policy::Policies};
///
/// let one_node = Simulation::from_text(r#"
///     nodes = [{ memory = "4G" }]
///     apps = [{ am = "unmanaged", stages = [{ tasks = 8, memory = "1G", duration = "1m" }] }]
/// "#);
/// let two_nodes = one_node.clone().set("nodes.0.count", 2);
///
/// for (simulation, waves) in [(one_node, 2.0), (two_nodes, 1.0)] {
///     let outcome = simulation.run(&Policies::default())?;
///     assert_eq!(outcome.summary()["verdict"], "finished");
///     assert_eq!((outcome.figure("job_time_mean_s").unwrap() / 60.0).floor(), waves);
/// }
/// # Ok::<(), yarnsim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulation {
    source: Source,
    overrides: Overrides,
}

#[derive(Clone, Debug)]
enum Source {
    File(PathBuf),
    Text(String),
}

impl Simulation {
    /// A TOML or JSON file, which each run reads anew.
    pub fn from_file(path: impl Into<PathBuf>) -> Simulation {
        Simulation { source: Source::File(path.into()), overrides: Overrides::default() }
    }

    /// TOML or JSON. Paths in it start from the working directory.
    pub fn from_text(text: impl Into<String>) -> Simulation {
        Simulation { source: Source::Text(text.into()), overrides: Overrides::default() }
    }

    /// Sets any key, as `--set KEY=VALUE` does.
    #[must_use]
    pub fn set(mut self, key: &str, value: impl std::fmt::Display) -> Simulation {
        self.overrides.sets.push(format!("{key}={value}"));
        self
    }

    /// Chooses one of the scenario's `[variants]`.
    ///
    /// ```
    /// use yarnsim::{Simulation, policy::Policies};
    ///
    /// let outcome = Simulation::from_file("scenarios/yarn-314.toml").variant("separate").run(&Policies::default())?;
    /// assert!(outcome.broken_expectations().is_empty());
    /// # Ok::<(), yarnsim::Error>(())
    /// ```
    #[must_use]
    pub fn variant(mut self, name: &str) -> Simulation {
        self.overrides.variant = Some(name.into());
        self
    }

    /// Runs to the end on this thread. A broken expectation is no error.
    ///
    /// ```
    /// use yarnsim::{Error, Simulation, policy::Policies};
    ///
    /// let result = Simulation::from_text("sead = 3").run(&Policies::default());
    /// assert!(matches!(result, Err(Error::Input(message)) if message.contains("did you mean `seed`?")));
    /// ```
    pub fn run(&self, policies: &Policies) -> Result<Outcome> {
        let scenario = match &self.source {
            Source::File(path) => super::load(path, &self.overrides, policies)?,
            Source::Text(text) => Scenario::parse(Path::new("scenario"), text, &self.overrides, &policies.names())?,
        };
        run::check_expectation_keys(&scenario)?;
        let mut engine = built_in_engine(&scenario.setup, policies)?;
        let report =
            run::run(&scenario, &mut engine, Mode::default(), run::Metering::InTurn, &mut NoRecords, |_| {})?.report;
        let (summary, broken_expectations) = (json!(report.summary), run::broken_expectations(&scenario, &report)?);
        let remarks = [scenario.warnings, report.notes].concat();
        Ok(Outcome { figures: scenario::figures(&summary), summary, broken_expectations, remarks })
    }
}

/// What a [`Simulation`] came to.
#[derive(Clone, Debug)]
pub struct Outcome {
    summary: Value,
    figures: Figures,
    broken_expectations: Vec<String>,
    remarks: Vec<String>,
}

impl Outcome {
    /// A number by its column in `summary.csv`, such as `queues.root.prod.reclaim_max_s`. `None` if there is no such
    /// figure, or it is null.
    pub fn figure(&self, key: &str) -> Option<f64> {
        self.figures.get(key)?.as_f64()
    }

    /// Every figure, as in `summary.json`.
    pub fn summary(&self) -> &Value {
        &self.summary
    }

    /// A line for each condition of `[expect]` that does not hold.
    pub fn broken_expectations(&self) -> &[String] {
        &self.broken_expectations
    }

    /// The warnings about the scenario, then the notes on the run.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }
}
