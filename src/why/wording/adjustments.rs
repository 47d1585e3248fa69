//! What the scheduler changed about a request or a priority, where that made an application wait.

use super::{Amounts, Setting};
use crate::model::protocol::RequestKey;
use crate::model::resource::{Resource, round_up};
use crate::model::settings::SchedulerKind;
use crate::rm::diagnostics::{Fit, Obstacle, Sum};
use crate::why::spell::{Spell, Wait};
use crate::why::world::World;

/// A smaller step is suggested with which rounding adds no more than this part of the request.
const TOLERABLE_ROUNDING: f64 = 0.05;

pub struct Adjustment {
    pub remark: String,
    pub setting: Setting,
}

pub fn cut_priority(spell: &Spell, world: &World) -> Option<Adjustment> {
    let is_about_order = match &spell.wait {
        Wait::Behind(_) => true,
        Wait::Scheduler(obstacle) => space_wanted(obstacle).is_some(),
        _ => false,
    };
    let overtaking = spell.overtaking.filter(|_| is_about_order)?;
    let (max, own) = (spell.setup.scheduler.max_application_priority, overtaking.own_priority);
    let other = &world.app(overtaking.by).name;
    Some(Adjustment {
        remark: format!(
            "its priority was cut from {own} to {max}, so it did not go before {other}, which asked for {}",
            overtaking.other_priority
        ),
        setting: Setting::new(&spell.setup, "scheduler.max_application_priority", max).trying(own),
    })
}

/// What an obstacle lacks.
struct Shortage {
    /// An amount, and the limit that it passes.
    amounts: [Resource; 2],
    /// The size of the container that waits, if the obstacle names it.
    container: Option<Resource>,
    is_for_am: bool,
}

/// `None` unless space is what the application lacks.
fn space_wanted(obstacle: &Obstacle) -> Option<Shortage> {
    let of_sum = |Sum { used, asked, limit }, is_for_am| Shortage {
        amounts: [used + asked, limit],
        container: Some(asked),
        is_for_am,
    };
    Some(match *obstacle {
        Obstacle::NoRoom { fit: Fit { key, asked, free, .. }, .. }
        | Obstacle::OwnReservation(Fit { key, asked, free, .. }) => {
            Shortage { amounts: [asked, free], container: Some(asked), is_for_am: key == RequestKey::AM }
        }
        Obstacle::QueueMaximum { sum, .. } | Obstacle::Booked { sum, .. } | Obstacle::OperatorCap(sum) => {
            of_sum(sum, false)
        }
        Obstacle::AmLimit { sum, .. } | Obstacle::UserAmLimit { sum, .. } => of_sum(sum, true),
        Obstacle::UserLimit { used, limit, .. } => {
            Shortage { amounts: [used, limit], container: None, is_for_am: false }
        }
        _ => return None,
    })
}

/// Hadoop: `ResourceCalculator#normalize`. The FairScheduler has a step of its own, and the CapacityScheduler steps by
/// the minimum allocation.
pub fn rounding(spell: &Spell) -> Option<Adjustment> {
    let (Wait::Scheduler(obstacle), setup) = (&spell.wait, &*spell.setup) else { return None };
    let Shortage { amounts: [amount, limit], container, is_for_am } = space_wanted(obstacle)?;
    let mut sizes = spell.sizes_asked.iter().filter(|_| !(is_for_am && spell.spec.master.container.is_none()));
    let asked = *sizes.find(|&&size| container.is_none_or(|container| setup.container_size(size) == container))?;
    let resource = Amounts(setup).exceeding(amount, limit);
    let name = ["memory", "vcores"].get(resource)?;
    let [wanted, granted] = [asked, setup.container_size(asked)].map(|size| size.0[resource]);
    if granted <= wanted || wanted == 0 {
        return None;
    }

    let [minimum, step] = [setup.scheduler.minimum_allocation, setup.scheduler.increment].map(|it| it.0[resource]);
    let is_tolerable = |step: i64| round_up(wanted, step) as f64 <= wanted as f64 * (1.0 + TOLERABLE_ROUNDING);
    let mut smaller = (step / 2).max(1);
    while !is_tolerable(smaller) {
        smaller /= 2;
    }
    let [minimum_key, step_key] = ["minimum_allocation", "increment"].map(|key| format!("scheduler.{key}.{name}"));
    let has_own_step = setup.scheduler.kind == SchedulerKind::Fair || step != minimum;
    let (how, setting) = if !has_own_step {
        ("a multiple of the minimum allocation", Setting::new(setup, &minimum_key, minimum).trying(smaller))
    } else if wanted < minimum {
        let setting = Setting::new(setup, &minimum_key, minimum).trying(smaller);
        ("the minimum allocation", setting.with(&format!("{step_key}={smaller}")))
    } else {
        ("a multiple of the increment", Setting::new(setup, &step_key, step).trying(smaller))
    };
    let wanted = Amounts(setup).one(asked, resource);
    Some(Adjustment { remark: format!("its request for {wanted} was rounded up to {granted}, {how}"), setting })
}
