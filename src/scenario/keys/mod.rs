//! Every key of a scenario, declared once. The parser, the check for unknown keys, the JSON Schema, the import and
//! export of Hadoop's files, `why`'s names for settings and the reference tables all follow from these declarations.
//!
//! To add a key:
//!
//! 1. Add a line to its table in this folder. The doc comment is its description, in whole sentences. After the name
//!    come its Rust type, a constructor from [`declare`] with its range, `.or(DEFAULT)`, and `.hadoop(...)` if a
//!    Hadoop property sets it. The number there is the property's place in the exported file, and a tie is harmless.
//! 2. Read it where the table is read, as in `TIMING.latency.read(table)?`, and test what it does.
//! 3. Run `YARNSIM_UPDATE_DOCS=1 cargo test --lib generated`, which rewrites the schema and the reference.

mod apps;
mod cluster;
mod declare;
mod fleet;
#[cfg(test)]
mod generated;
mod preemption;
mod queues;
mod scheduler;
mod schedulers;
mod workloads;

pub use apps::*;
pub use cluster::*;
pub use declare::{Key, Keys, Shape};
pub use fleet::*;
pub use preemption::*;
pub use queues::*;
pub use scheduler::*;
pub use schedulers::{allow_for, class_name, remove_foreign};
pub use workloads::*;

use crate::model::duty::DEFAULT_POLICY;
use crate::model::release::Release;
use crate::model::settings::SchedulerKind;
use crate::model::time::{Millis, spell};
use crate::scenario::hadoop::forms::Form::*;
use crate::scenario::hadoop::properties as group;
use declare::*;

pub const SCHEMA: &str = include_str!("scenario.schema.json");
pub const FORMAT_VERSION: u32 = 1;

keys! {
    ROOT: RootKeys {
        /// The version of the scenario format.
        version = shaped(Shape::Exactly(FORMAT_VERSION.into())).otherwise("`1`");
        /// The [release of Hadoop](../guide/releases.md) whose defaults and rules apply: `"3.3"`, `"3.4"` or `"3.5"`.
        /// A whole version such as `"3.3.6"` is taken too.
        hadoop: Release = Key::new(Shape::Pattern("version", "^3\\.[345]"), super::release::parse)
            .also(Shape::Number(3.3, 3.5)).or("3.4");
        /// The seed of every random draw.
        seed: u64 = whole(0..=u64::MAX).or(1);
        /// When the run stops. Without it, the run lasts until there is a verdict.
        until: Millis = time();
        /// How much of the start of the run the summary leaves out.
        warmup: Millis = time().or(0);
        /// How long a run may go without progress before it is stopped.
        stall_after: Millis = period("1h");
        /// The cluster, as groups of like nodes. They are named `node-0`, `node-1` and so on across the groups.
        nodes = list(table(&NODE_LIST)).otherwise("required");
        /// The intervals of heartbeats, and the delays of messages and containers.
        timing = table(&TIMING);
        /// The settings of the ResourceManager (RM) and its scheduler.
        scheduler = table(&SCHEDULER);
        /// The queues, by path. With none, there is `root.default`.
        queues = shaped(Shape::ByName(&QUEUE));
        /// The settings of each node label's partition.
        labels = shaped(Shape::ByName(&LABEL));
        /// The groups and limits of each user.
        users = shaped(Shape::ByName(&USER));
        /// The preemption policy and its settings.
        preemption = table(&PREEMPTION);
        /// A [policy of your own](../guide/decisions.md) for the order of the applications in each queue.
        app_order = table(&OWN_POLICY);
        /// A policy of your own for the node that each container goes to. It turns on global scheduling.
        node_choice = table(&OWN_POLICY);
        /// A policy of your own for what every AM does when it is warned.
        am_answer = table(&OWN_POLICY);
        /// The scenario's `mapred-site.xml`. It gives every application of the kind `mapreduce`, in `[[apps]]` or in a
        /// workload, whatever neither its own keys nor its trace say.
        mapreduce = table(&MAPREDUCE_SITE);
        /// The applications. An entry is one application, or a series of copies.
        apps = list(table(&APP));
        /// The traces to replay, and the workload models to draw from.
        workloads = list(table(&WORKLOAD));
        /// The settings of the run's output files.
        output = table(&OUTPUT);
        /// Conditions on the summary. Each key names a figure, and its value is a number, a word, a bound such as
        /// `"<= 0.02"` or an inclusive range such as `"1..50"`. A broken expectation makes the exit status 1.
        expect = map(anything());
        /// How far `yarnsim check` lets a figure move from the baseline. Each key is `default`, a figure or the start
        /// of several, and its value is a number in the figure's unit, a percentage such as `"5%"`, or `"any"`.
        tolerance = map(anything()).otherwise("exact");
        /// Named sets of changes, each run with `--variant NAME`.
        variants = shaped(Shape::ByName(&VARIANT));
        /// What happens to the cluster during the run. An entry has `at`, and exactly one of `drain`, `fail`,
        /// `recover`, `join`, `shrink` and `set`.
        events = list(table(&EVENT));
        /// Random failures of nodes and tasks, and stragglers.
        failures = table(&FAILURES);
        /// The operator's placement constraints, which bind every application. Each needs a `subject`.
        constraints = one_or_list(constraint());
    }

    OWN_POLICY: OwnPolicyKeys {
        /// The name under which a program has registered the policy, or `exec:COMMAND` for one in another process.
        /// With `default`, the scheduler or the AM decides as usual.
        policy: String = name().or(DEFAULT_POLICY);
        /// The policy's own settings.
        params = map(anything());
        /// The folder in which its command runs.
        command_folder: String = PREEMPTION.command_folder.alike();
        /// How long its command may take to answer, in real time.
        command_timeout: Millis = PREEMPTION.command_timeout.alike();
    }

    OUTPUT: OutputKeys {
        /// The step of the timelines.
        sample_interval: Millis = period("10s");
    }

    VARIANT: VariantKeys {
        /// The changes: `"KEY=VALUE"` as for `--set`, a table of keys and values, or a list of either.
        set = anything();
        /// Replaces the whole of `[expect]`. Without it the variant expects nothing, which `yarnsim check` refuses
        /// unless it has a baseline.
        expect = map(anything());
    }
}
