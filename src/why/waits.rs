//! Follows applications, and cuts the time that each waits into spells with one reason.

use super::budget::{Budget, REHEARSAL, Ration};
use super::holds::{Need, need_of};
use super::lines::Lines;
use super::priorities::LastServed;
use super::spell::{Passing, Spell, Wait, grants_in};
use super::waiter::{Waiter, app_concerned};
use super::world::World;
use crate::model::fact::Fact;
use crate::model::ids::{AppId, QueueId};
use crate::model::protocol::Answer;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range};
use std::sync::Arc;

#[derive(Default)]
pub struct Waits {
    waiters: FxHashMap<AppId, Waiter>,
    /// The applications that have a spell.
    waiting: BTreeSet<AppId>,
    lines: Lines,
    /// The waiting applications that have some need, by leaf, and the greatest need first.
    by_need: BTreeSet<(QueueId, Reverse<Need>, AppId)>,
    /// The waiting applications that lack only room, and have not been passed over.
    next_in_line: BTreeSet<AppId>,
    /// The applications to which something has happened in this instant.
    touched: Vec<AppId>,
    /// How many have yet to be asked about since the ResourceManager's last message. They take turns.
    stale: usize,
    last_asked: Option<AppId>,
    last_served: LastServed,
    for_obstacles: Budget,
    for_passings: Budget,
    ration: Ration,
    /// Since the last rest.
    facts: i64,
    /// For the follower to take.
    pub ended: Vec<Spell>,
    /// The leaves in which a spell began at the last rest.
    pub begun_in: Vec<QueueId>,
}

impl Waits {
    pub fn follow(&mut self, world: &World, app: AppId, queue: QueueId) {
        self.waiters.insert(app, Waiter::new(world, app, queue));
        self.touched.push(app);
    }

    /// The spell of the first application among those of the leaf whose need is greatest, if any has a need.
    pub fn neediest(&self, leaf: QueueId) -> Option<&Spell> {
        let &(queue, _, app) = self.by_need.range((leaf, Reverse(Need::Room), AppId(0))..).next()?;
        if queue == leaf { self.waiters[&app].spell.as_ref() } else { None }
    }

    pub fn answered(&mut self, world: &mut World, answer: &Answer) {
        self.stale = usize::MAX;
        let grants = grants_in(answer);
        for (index, grant) in grants.iter().enumerate() {
            self.waiters.entry(grant.app).and_modify(|waiter| waiter.passing = None);
            if !self.for_passings.spend(REHEARSAL * self.next_in_line.len() as i64) {
                continue;
            }
            self.next_in_line.retain(|&app| {
                let waiter = self.waiters.get_mut(&app).expect("an application that waits");
                let Some(passing) = Passing::find(world, app, waiter.queue, &grants[index..]) else { return true };
                waiter.passing = Some(passing);
                self.touched.push(app);
                false
            });
        }
    }

    pub fn fact(&mut self, world: &World, fact: &Fact) {
        self.facts += 1;
        self.last_served.follow(world, fact);
        let app = match fact {
            Fact::NodeFailed(node) => {
                for grant in world.containers.values().filter(|grant| grant.node == *node) {
                    self.waiters.entry(grant.app).and_modify(|waiter| waiter.strand(grant));
                    self.touched.push(grant.app);
                }
                return self.stale = usize::MAX;
            }
            &Fact::AppEnded { app, .. } => {
                self.begin_spell(world, app, None);
                self.waiters.remove(&app);
                return;
            }
            _ => app_concerned(world, fact),
        };
        if let Some((app, waiter)) = app.and_then(|app| Some((app, self.waiters.get_mut(&app)?))) {
            waiter.learn(world, fact);
            self.touched.push(app);
        }
    }

    pub fn rest(&mut self, world: &mut World, time: &Range<Millis>) {
        self.begun_in.clear();
        if time.is_empty() {
            return self.waiting.clone().into_iter().for_each(|app| self.begin_spell(world, app, None));
        }
        let facts = std::mem::take(&mut self.facts);
        for budget in [&mut self.for_obstacles, &mut self.for_passings] {
            budget.earn(facts, time.end - time.start);
        }
        for (app, may_ask) in self.due_for_a_look(world, time.end - time.start) {
            if let Some(waiter) = self.waiters.get_mut(&app) {
                let wait = waiter.wait(world, app, may_ask);
                self.begin_spell(world, app, wait);
            }
        }
    }

    /// The applications whose wait may have changed, each with whether the budget allows asking the scheduler again.
    fn due_for_a_look(&mut self, world: &mut World, rest: Millis) -> BTreeMap<AppId, bool> {
        let mut apps: BTreeMap<AppId, bool> = self.touched.drain(..).map(|app| (app, false)).collect();
        let cost = REHEARSAL + world.nodes_seen as i64;
        self.stale = self.stale.min(self.waiting.len());
        let asks_all =
            self.stale > 0 && self.stale == self.waiting.len() && self.for_obstacles.covers(self.stale, cost);
        let questions = if asks_all { self.lines.questions() } else { self.stale };
        let turns = self.ration.take(questions, rest);
        if asks_all && turns == questions {
            self.for_obstacles.spend(self.stale as i64 * cost);
            // Everyone has a turn, so the turns end where they began.
            let before_first = self.last_asked.and_then(|last| self.waiting.range(..=last).next_back());
            self.last_asked = before_first.or(self.waiting.last()).copied();
            self.stale = 0;
            for (app, may_ask) in &mut apps {
                *may_ask = self.waiting.contains(app);
            }
            let in_doubt = self.lines.in_doubt(world, |app| apps.contains_key(&app));
            apps.extend(in_doubt.into_iter().map(|app| (app, true)));
        }
        for _ in 0..turns.min(self.stale) {
            if !self.for_obstacles.spend(cost) {
                break;
            }
            let after = self.last_asked.map_or(Bound::Unbounded, Bound::Excluded);
            self.last_asked = self.waiting.range((after, Bound::Unbounded)).next().or(self.waiting.first()).copied();
            apps.extend(self.last_asked.map(|app| (app, true)));
            self.stale -= 1;
        }
        apps
    }

    /// Whether some reason stood for a while after it may have changed.
    pub fn is_sampled(&self) -> bool {
        self.for_obstacles.has_run_out || self.for_passings.has_run_out || self.ration.has_run_out
    }

    fn begin_spell(&mut self, world: &World, app: AppId, wait: Option<Wait>) {
        let Some(waiter) = self.waiters.get_mut(&app) else { return };
        let (now, setup) = (world.now, &world.setup);
        let goes_on = |spell: &Spell| Some(&spell.wait) == wait.as_ref() && Arc::ptr_eq(&spell.setup, setup);
        let (is_unchanged, mut containers) =
            (waiter.spell.as_ref().map_or(wait.is_none(), goes_on), std::mem::take(&mut waiter.granted));
        // A container that came without any wait for the scheduler counts in the next spell.
        if let Some(spell) = &mut waiter.spell
            && (is_unchanged
                || wait.is_none()
                || matches!(
                    spell.wait,
                    Wait::Scheduler(_) | Wait::Behind(_) | Wait::OwnReducers { .. } | Wait::NodesStarting(_)
                ))
        {
            spell.containers += std::mem::take(&mut containers);
        }
        if is_unchanged {
            return;
        }
        let _ = match &wait {
            Some(Wait::Scheduler(obstacle)) if obstacle.is_lack_of_room() => self.next_in_line.insert(app),
            _ => self.next_in_line.remove(&app),
        };
        let _ = if wait.is_some() { self.waiting.insert(app) } else { self.waiting.remove(&app) };
        let next = wait.map(|wait| Spell { containers, ..waiter.spell_of(world, app, wait) });
        let [old_need, need] = [&waiter.spell, &next].map(|spell| spell.as_ref().map_or(Need::None, need_of));
        if need != old_need {
            self.by_need.remove(&(waiter.queue, Reverse(old_need), app));
            if need != Need::None {
                self.by_need.insert((waiter.queue, Reverse(need), app));
            }
        }
        if let Some(old) = &waiter.spell {
            self.lines.remove(old);
        }
        if let Some(next) = &next {
            self.lines.add(next);
            self.begun_in.push(next.queue);
        }
        if let Some(mut ended) = std::mem::replace(&mut waiter.spell, next) {
            ended.time.end = now;
            ended.overtaking = self.last_served.overtaking(&waiter.spec, waiter.queue, ended.time.start, setup);
            if ended.wait == Wait::Asking {
                ended.wait = waiter.after_asking_for(now - ended.time.start, setup);
            }
            self.ended.push(ended);
        }
    }
}
