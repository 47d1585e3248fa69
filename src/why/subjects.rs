//! Finds what the user has named, or says which names come nearest.

use crate::input::quote;
use crate::model::error::{Error, Result};
use crate::model::ids::{ContainerId, QueueId};
use crate::model::job::AppSpec;
use crate::model::queue_mapping::full_path;
use crate::model::settings::Setup;
use crate::scenario::{Scenario, likeness};
use std::sync::Arc;

const MAX_SUGGESTED: usize = 5;

/// The names most like a word, the best first.
struct Nearest<'a> {
    word: &'a str,
    names: Vec<(f64, Arc<str>)>,
}

impl Nearest<'_> {
    fn consider(&mut self, name: &Arc<str>, score: f64) {
        self.names.insert(self.names.partition_point(|known| known.0 >= score), (score, Arc::clone(name)));
        self.names.truncate(MAX_SUGGESTED);
    }

    fn refusal(self, what: &str) -> Error {
        let names: Vec<&str> = self.names.iter().map(|(_, name)| &**name).collect();
        let advice = if names.is_empty() { "it has none".into() } else { format!("the nearest: {}", names.join(", ")) };
        Error::Input(format!("the run has no {what} {}; {advice}", quote(self.word)))
    }
}

pub fn app(scenario: &Scenario, word: &str) -> Result<AppSpec> {
    let mut nearest = Nearest { word, names: Vec::new() };
    for app in scenario.apps()? {
        let app = app?;
        if *app.name == *word {
            return Ok(app);
        }
        nearest.consider(&app.name, likeness(word, &app.name));
    }
    Err(nearest.refusal("application"))
}

/// By its path, with or without `root.`, or by its own name if no other queue has that.
pub fn queue(setup: &Setup, word: &str) -> Result<QueueId> {
    let path = |id: QueueId| &setup.queues[id].path;
    let own_name = |id: QueueId| path(id).rsplit('.').next().unwrap_or_default();
    let namesakes: Vec<QueueId> = setup.queue_ids().filter(|&id| own_name(id) == word).collect();
    match (setup.queue_ids().find(|&id| **path(id) == *full_path(word)), &namesakes[..]) {
        (Some(id), _) | (None, &[id]) => Ok(id),
        _ => {
            let mut nearest = Nearest { word, names: Vec::new() };
            for id in setup.queue_ids() {
                nearest.consider(path(id), likeness(word, path(id)).max(likeness(word, own_name(id))));
            }
            Err(nearest.refusal(if namesakes.is_empty() { "queue" } else { "single queue" }))
        }
    }
}

/// Its number, alone or as in `container-12`.
pub fn container(word: &str) -> Option<ContainerId> {
    let number = word.strip_prefix("container").map_or(word, |rest| rest.trim_start_matches(['-', '_', ' ']));
    number.parse().ok().map(ContainerId)
}
