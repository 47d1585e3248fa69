//! Groups the waiting applications to which the scheduler gives one answer, so that a backlog costs one question.
//!
//! The CapacityScheduler holds back alike all of a user's applications that have the same leaf and the same AM.

use super::spell::{Spell, Wait};
use super::world::World;
use crate::model::ids::{AppId, PartitionId, QueueId};
use crate::model::resource::DIMENSIONS;
use crate::model::settings::{SchedulerKind, Setup};
use crate::rm::diagnostics::Obstacle;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Equal for the spells of one user that have the same AM limit as their reason, with the same numbers and settings.
#[derive(PartialEq, Eq, Hash)]
struct LineKey {
    user: Arc<str>,
    place: (QueueId, PartitionId),
    sum: [[i64; DIMENSIONS]; 3],
    whole: Option<[i64; DIMENSIONS]>,
    setup: *const Setup,
}

fn line_of(spell: &Spell) -> Option<(LineKey, &Obstacle)> {
    let Wait::Scheduler(obstacle) = &spell.wait else { return None };
    let (place, sum, whole) = match *obstacle {
        _ if spell.setup.scheduler.kind != SchedulerKind::Capacity => return None,
        Obstacle::AmLimit { queue, partition, sum, whole } => ((queue, partition), sum, Some(whole.0)),
        Obstacle::UserAmLimit { queue, partition, sum } => ((queue, partition), sum, None),
        _ => return None,
    };
    let (user, setup) = (Arc::clone(&spell.spec.user), Arc::as_ptr(&spell.setup));
    Some((LineKey { user, place, sum: [sum.used.0, sum.asked.0, sum.limit.0], whole, setup }, obstacle))
}

struct Line {
    obstacle: Obstacle,
    members: BTreeSet<AppId>,
}

#[derive(Default)]
pub struct Lines {
    lines: IndexMap<LineKey, Line, FxBuildHasher>,
    /// The waiting applications that have an answer of their own.
    others: BTreeSet<AppId>,
}

impl Lines {
    pub fn add(&mut self, spell: &Spell) {
        let members = match line_of(spell) {
            Some((key, obstacle)) => {
                let new = || Line { obstacle: obstacle.clone(), members: BTreeSet::new() };
                &mut self.lines.entry(key).or_insert_with(new).members
            }
            None => &mut self.others,
        };
        members.insert(spell.app);
    }

    pub fn remove(&mut self, spell: &Spell) {
        let Some((key, _)) = line_of(spell) else {
            self.others.remove(&spell.app);
            return;
        };
        let members = &mut self.lines[&key].members;
        members.remove(&spell.app);
        if members.is_empty() {
            self.lines.swap_remove(&key);
        }
    }

    /// How many questions it takes to ask about every waiting application.
    pub fn questions(&self) -> usize {
        self.lines.len() + self.others.len()
    }

    /// The applications whose reason may have changed, but for some that are touched and so will be asked anyway.
    /// A touched application cannot speak for its line, since it may just have been activated.
    pub fn in_doubt(&self, world: &mut World, is_touched: impl Fn(AppId) -> bool) -> Vec<AppId> {
        let mut in_doubt: Vec<AppId> = self.others.iter().copied().collect();
        for (key, Line { obstacle, members }) in &self.lines {
            let (is_current, is_audited) = (key.setup == Arc::as_ptr(&world.setup), world.is_audited);
            let mut untouched = members.iter().copied().filter(|&app| !is_touched(app));
            let mut is_still_held = |app| world.obstacle(app).as_ref() == Some(obstacle);
            if is_current && untouched.next().is_some_and(&mut is_still_held) {
                assert!(!is_audited || untouched.all(is_still_held), "the applications of one line are held alike");
            } else {
                in_doubt.extend(members);
            }
        }
        in_doubt
    }
}
