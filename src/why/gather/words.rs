//! Puts what was kept into the sentences that `why` uses.

use super::keeper::{EndedApp, Episode, Kept, WorstHit, worst_by_each_measure};
use super::story::UNSAMPLED;
use crate::meter::Summary;
use crate::meter::reasons::{AppWaits, Cause, Reasons, SharedCause, Starvation, WaitAccount};
use crate::model::time::Millis;
use crate::scenario::Scenario;
use crate::why::holds::Hold;
use crate::why::spell::Spell;
use crate::why::wording::{self, name_and_title};
use crate::why::world::World;
use itertools::Itertools;
use std::cmp::Reverse;
use std::sync::Arc;

/// By each measure of the worst applications.
const ACCOUNTS: usize = 3;
/// More than one, since leaves can tie.
const STARVATIONS: usize = 20;

const UNSAMPLED_TITLE: &str = "for reasons that were not sampled";

pub fn reasons(
    kept: Kept,
    warnings: Vec<(Millis, String)>,
    summary: &Summary,
    world: &World,
    scenario: &Scenario,
) -> Reasons {
    let writer = Writer { world, scenario };
    let with_accounts = worst_by_each_measure(&kept.apps, ACCOUNTS);
    let causes = kept.by_rule.longest_first().into_iter().map(|(rule, total)| {
        let WorstHit { spell, waited, stretch } = &total.example;
        SharedCause {
            cause: Cause { time: total.time, ..writer.of_wait(spell, *waited) },
            apps: kept.apps_by_rule[rule],
            app: Arc::clone(&spell.spec.name),
            queue: Arc::clone(&spell.setup.queues[spell.queue].path),
            stretch: stretch.clone(),
        }
    });
    let episodes = kept.episodes.values().sorted_by_key(|episode| Reverse(episode.time.end - episode.time.start));
    let against_ending = |(app, reason): &(Arc<str>, String)| {
        Some((Arc::clone(app), wording::of_ending(reason, &world.setup).setting?.into_remedy()))
    };
    Reasons {
        apps: kept
            .apps
            .iter()
            .zip(0..)
            .map(|(app, place)| writer.of_app(app, with_accounts.contains(&place)))
            .collect(),
        causes: causes.collect(),
        starvations: episodes.take(STARVATIONS).map(|episode| writer.of_episode(episode)).collect(),
        against_waste: wording::against_waste(summary, &world.setup, !warnings.is_empty()),
        warnings,
        against_endings: kept.endings.values().filter_map(against_ending).collect(),
    }
}

struct Writer<'a> {
    world: &'a World,
    scenario: &'a Scenario,
}

impl Writer<'_> {
    fn of_wait(&self, spell: &Spell, time: Millis) -> Cause {
        let spell = &Spell { time: spell.time.start..spell.time.start + time, ..spell.clone() };
        let mut cause = wording::of_wait(spell, self.world, self.scenario).into_cause(time);
        cause.remedy = cause.remedy.or_else(|| wording::advice_on(spell));
        cause
    }

    fn of_app(&self, &EndedApp { ref story, has_ended, slowdown }: &EndedApp, has_account: bool) -> AppWaits {
        let totals = story.by_rule.longest_first();
        let causes = totals.iter().map(|(_, total)| match &total.example {
            Some(spell) => self.of_wait(spell, total.time),
            None => {
                Cause { rule: UNSAMPLED, time: total.time, title: UNSAMPLED_TITLE, detail: String::new(), remedy: None }
            }
        });
        let title =
            |spell: &Option<Arc<Spell>>| spell.as_ref().map_or(UNSAMPLED_TITLE, |it| name_and_title(&it.wait).1);
        AppWaits {
            name: Arc::clone(&story.spec.name),
            queue: Arc::clone(&self.world.setup.queues[story.queue].path),
            life: story.life.clone(),
            has_ended,
            slowdown,
            waited: story.waited,
            mostly: totals.first().map_or("", |(_, total)| title(&total.example)),
            account: (has_account && story.waited > 0)
                .then(|| WaitAccount { causes: causes.collect(), stretches: story.stretches.clone() }),
        }
    }

    fn of_episode(&self, &Episode { ref time, ref hold, ref spell, held_for }: &Episode) -> Starvation {
        let of_wait = self.of_wait(spell, held_for);
        // Where preemption has no part to play, the applications' own reason says more.
        let has_rivals = spell.setup.leaves().nth(1).is_some();
        let is_about_preemption = has_rivals && !matches!(hold, Hold::Unneeded | Hold::Limited(_));
        let cause = if is_about_preemption {
            let of_hold = wording::of_hold(hold, spell.queue, &spell.setup).into_cause(held_for);
            Cause { remedy: of_hold.remedy.or(of_wait.remedy), ..of_hold }
        } else {
            of_wait
        };
        let queue = Arc::clone(&spell.setup.queues[spell.queue].path);
        Starvation { queue, time: time.clone(), is_about_preemption, cause }
    }
}
