//! What a run's seed decided, so that a comparison can say what varied.

use crate::model::error::Result;
use crate::model::job::{AppSpec, Durations, TaskDuration};
use crate::model::kind::Kind;
use crate::model::timing::KindTiming;
use crate::policies::Policies;
use crate::scenario::Scenario;
use indexmap::IndexMap;
use sha2::{Digest, Sha256};

/// Whatever is random shows in the first applications and tasks, so the rest are not read.
const MAX_APPS: usize = 100_000;
const MAX_TASKS: u64 = 16;

const ASPECTS: [&str; 6] = [
    "which applications come",
    "arrival times",
    "the number and size of tasks",
    "task durations",
    "the applications' queues and users",
    "how each AM answers a warning",
];

/// The application's text for each of [`ASPECTS`].
fn describe(app: &AppSpec, seed: u64) -> [String; 6] {
    let sizes: Vec<_> = app.stages.iter().map(|stage| (stage.tasks, stage.size)).collect();
    let durations = app.stages.iter().flat_map(|stage| {
        let durations = Durations::new(seed, app, stage);
        (0..stage.tasks.min(MAX_TASKS)).map(move |task| durations.of(task))
    });
    [
        String::new(),
        app.submit.to_string(),
        format!("{sizes:?}"),
        format!("{:?}", durations.collect::<Vec<_>>()),
        format!("{}\0{}", app.queue, app.user),
        app.master.on_preempt.name().into(),
    ]
}

/// A digest of each aspect of the applications, and the names of whatever else is drawn.
pub fn survey(scenario: &Scenario) -> Result<(IndexMap<String, String>, Vec<String>)> {
    let setup = &scenario.setup;
    let mut sums = [0_u64; ASPECTS.len()];
    let [mut has_blocks, mut has_gangs, mut has_tez, mut has_drawn_times] = [false; 4];
    for app in scenario.apps()?.take(MAX_APPS) {
        let app = app?;
        has_blocks |= matches!(app.master.kind, Kind::MapReduce(_));
        has_tez |= matches!(app.master.kind, Kind::Tez(_));
        let KindTiming { launch, am_start, am_exit, .. } = &*app.master.timing;
        has_drawn_times |= [launch, am_start, am_exit].iter().any(|time| !matches!(time, TaskDuration::Fixed(_)));
        has_gangs |= app.has_gangs() && app.master.gang_timeout.is_some();
        for (sum, aspect) in sums.iter_mut().zip(describe(&app, setup.seed)) {
            // A sum, so that another order of arrival changes no other aspect.
            let hash = Sha256::digest(format!("{}\0{aspect}", app.name));
            *sum = sum.wrapping_add(u64::from_le_bytes(hash[..8].try_into().expect("eight bytes")));
        }
    }
    let drawn = [
        ("where blocks are stored", has_blocks && setup.nodes.len() > 1),
        ("gangs' waits after a timeout", has_gangs),
        ("start-up and exit times", has_drawn_times),
        ("how long Tez keeps an idle container", has_tez),
        ("node failures", setup.failures.node_uptime.is_some()),
        ("task failures", setup.failures.task_probability > 0.0),
        ("stragglers", setup.failures.straggler_probability > 0.0),
        ("any draws of the policy's own", Policies::has_own_policy(setup)),
        ("which spot nodes are reclaimed, and when", setup.groups.iter().any(|group| group.spot.is_some())),
        ("the order of the nodes' heartbeats", setup.nodes.len() > 1),
    ];
    let digests = ASPECTS.into_iter().zip(sums).map(|(aspect, sum)| (aspect.into(), format!("{sum:016x}"))).collect();
    Ok((digests, drawn.into_iter().filter(|&(_, is_drawn)| is_drawn).map(|(name, _)| name.into()).collect()))
}
