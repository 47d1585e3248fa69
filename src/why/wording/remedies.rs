//! What a report suggests where a reason names no setting.

use super::Setting;
use crate::meter::Summary;
use crate::meter::reasons::Remedy;
use crate::model::ids::QueueId;
use crate::model::queue::{Amount, PartitionShare};
use crate::model::settings::Setup;
use crate::model::time::{SECOND, spell};
use crate::rm::diagnostics::Obstacle;
use crate::why::holds::{Need, need_of};
use crate::why::spell::{Spell, Wait};

pub fn advice_on(spell: &Spell) -> Option<Remedy> {
    let advice = match &spell.wait {
        Wait::Scheduler(Obstacle::Pinned { .. }) => "Let the request run on other nodes, with relax_locality.".into(),
        Wait::Scheduler(Obstacle::Constraint { .. }) => "Loosen the constraint, or add nodes that meet it.".into(),
        Wait::Scheduler(Obstacle::NoNodes(_)) => "Keep a node in service that the request may use.".into(),
        Wait::Scheduler(Obstacle::OperatorCap(_)) => "Raise the cap of the shrink event.".into(),
        _ if need_of(spell) != Need::Room => return None,
        _ if has_every_guarantee(&spell.setup, spell.queue) => "Add nodes, or ask for smaller containers.".into(),
        _ => format!("Add nodes, or give {} a larger guarantee.", spell.setup.queues[spell.queue].path),
    };
    Some(Remedy::Advice(advice))
}

/// No other leaf has a guarantee that the queue could be given.
fn has_every_guarantee(setup: &Setup, queue: QueueId) -> bool {
    let is_nothing = |share: &PartitionShare| matches!(share.capacity, Amount::Percent(0.0) | Amount::Weight(0.0));
    let has_none = |leaf| setup.up_from(leaf).any(|above| setup.queues[above].shares.iter().all(is_nothing));
    setup.leaves().all(|leaf| leaf == queue || has_none(leaf))
}

/// A longer grace period lets more tasks finish. It cannot help if the victims are the wrong ones, or give up
/// at once. `has_rounds` says that the scheduler warned containers of its own accord.
pub fn against_waste(summary: &Summary, setup: &Setup, has_rounds: bool) -> Remedy {
    let (settings, wasted, cluster) = (&setup.preemption, summary.wasted_by_cause_gb_s, &summary.cluster);
    if !has_rounds {
        return Remedy::Advice(match summary.fleet.nodes_reclaimed {
            0 if settings.points.are_on() => "See whether jobs are as fast without move_to_data and relieve_io.".into(),
            0 => "Give the drain or the shrink event that warned the containers a longer timeout.".into(),
            _ => "Keep long tasks and AMs off the spot nodes, with a node label.".into(),
        });
    }
    if wasted.release > wasted.kill.max(wasted.cascade) && 2 * cluster.returned_kills <= cluster.containers_preempted {
        return Remedy::Advice(
            "Have the AMs that give up warned tasks save their work first, with a checkpoint.".into(),
        );
    }
    let has_wrong_victims =
        wasted.cascade + wasted.release > wasted.kill || 2 * cluster.returned_kills > cluster.containers_preempted;
    if has_wrong_victims && settings.policy != "least-waste" {
        return Setting::own("preemption.policy", &settings.policy).trying("least-waste").into_remedy();
    }
    let wait = settings.max_wait_before_kill;
    let longer = spell((4 * wait).max(15 * SECOND));
    Setting::new(setup, "preemption.max_wait_before_kill", spell(wait)).trying(longer).into_remedy()
}
