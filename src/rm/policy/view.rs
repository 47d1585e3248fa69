//! What a victim policy sees, and what it returns.

use super::Mark;
use super::openings::Openings;
use crate::model::calculator::Calculator;
use crate::model::engine::Ams;
use crate::model::error::Result;
use crate::model::foresight::Foresight;
use crate::model::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId, RackId};
use crate::model::protocol::{Ask, Location};
use crate::model::resource::Resource;
use crate::model::time::Millis;
pub use crate::model::views::{AppView, NodeView};
use crate::rm::state::{Cluster, History};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The name under which the FairScheduler makes its own choice of victims, and asks no policy.
pub(in crate::rm) const FAIR_OWN_POLICY: &str = "hadoop";

/// Chooses who pays in a preemption round.
///
/// Most policies only choose inside one queue, for which there is [`Round::claim_each_queue`].
pub trait VictimPolicy {
    /// Called once in each round in which some queue has a target.
    ///
    /// A container is warned when it is first chosen, and killed if it is chosen again once its wait is over.
    /// Choosing something twice, something that does not exist, or from a protected queue ends the run.
    fn choose(&mut self, round: &Round) -> Result<Vec<Victim>>;

    /// Called in place of `choose` wherever the applications run, which they do not in a snapshot. A policy that
    /// reads `foresight` knows more than a ResourceManager could.
    fn choose_with_foresight(&mut self, round: &Round, _foresight: &dyn Foresight) -> Result<Vec<Victim>> {
        self.choose(round)
    }

    /// Called once before the first round, with the run's seed. A policy that draws at random starts from it.
    fn seed(&mut self, _seed: u64) {}
}

/// Hands a policy the applications, so that the schedulers need not know of them.
pub struct Foreseeing<'a> {
    pub policy: &'a mut dyn VictimPolicy,
    pub ams: Ams<'a>,
}

impl VictimPolicy for Foreseeing<'_> {
    fn choose(&mut self, round: &Round) -> Result<Vec<Victim>> {
        match self.ams {
            Some(foresight) => self.policy.choose_with_foresight(round, foresight),
            None => self.policy.choose(round),
        }
    }
}

/// A container to preempt, or a reservation to cancel at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Victim {
    pub holding: HoldingId,
    /// A few words for `preemptions.csv`.
    pub reason: String,
    /// The grace period, if not `max_wait_before_kill`.
    pub wait: Option<Millis>,
    pub(crate) treatment: Treatment,
}

/// Hadoop's ways with a reservation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Treatment {
    Usual,
    /// The reservation is cancelled, but pays nothing of what is owed.
    Uncounted,
    /// The reservation is marked first, as a container is.
    Delayed,
}

impl Victim {
    pub fn new(holding: HoldingId, reason: impl Into<String>) -> Victim {
        Victim { holding, reason: reason.into(), wait: None, treatment: Treatment::Usual }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
pub enum HoldingId {
    #[display("container-{}", _0.0)]
    Container(ContainerId),
    /// The number means nothing outside the round.
    #[display("reservation-{_0}")]
    Reservation(u32),
}

impl HoldingId {
    /// `None` for a reservation.
    pub fn container(self) -> Option<ContainerId> {
        match self {
            HoldingId::Container(container) => Some(container),
            HoldingId::Reservation(_) => None,
        }
    }
}

/// A container or a reservation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Holding {
    pub id: HoldingId,
    pub app: AppId,
    pub queue: QueueId,
    /// A snapshot may not say.
    pub node: Option<NodeId>,
    pub size: Resource,
    pub is_am: bool,
    /// The priority of its request; a lower number is served first.
    pub priority: i32,
    /// When it was allocated or reserved.
    pub since: Millis,
    /// When a round first warned it. That mark may have lapsed since; see [`Round::due`].
    pub warned: Option<Millis>,
    pub(crate) detail: HoldingDetail,
}

/// What only the CapacityScheduler's own selectors read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HoldingDetail {
    pub partition: PartitionId,
    /// The partition of its request.
    pub asked: PartitionId,
    pub request_id: u32,
    /// Its place among its application's holdings, by age.
    pub sequence: u64,
    pub is_killable: bool,
    /// The container has been killed, and its node has yet to say so.
    pub is_dead: bool,
    /// A reservation that would do on another node.
    pub may_move: bool,
}

impl Holding {
    pub(crate) fn is_reservation(&self) -> bool {
        matches!(self.id, HoldingId::Reservation(_))
    }
}

/// A queue as the round sees it, with the cluster's partitions added up.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct QueueView {
    pub id: QueueId,
    pub path: Arc<str>,
    pub parent: Option<QueueId>,
    pub is_leaf: bool,
    pub guaranteed: Resource,
    pub maximum: Resource,
    /// Reservations included.
    pub used: Resource,
    /// What its activated applications want, within their users' limits.
    pub pending: Resource,
    pub preemption_disabled: bool,
    /// What the scheduler would like it to hold.
    pub ideal: Resource,
    /// What the scheduler proposes to take from this leaf in this round.
    pub target: Resource,
    pub(crate) pending_unreserved: Resource,
    pub(crate) absolute_capacity: f32,
    pub(crate) max_am_percent: f32,
    /// The target before the dead zone and the termination factor.
    pub(crate) excess: Resource,
    pub(crate) detail: QueueDetail,
}

/// What only the CapacityScheduler's own selectors read.
#[derive(Clone, Debug, Default)]
pub(crate) struct QueueDetail {
    pub reserved: Resource,
    pub killable: Resource,
    /// 0 unless its parent orders by priority.
    pub priority: i32,
    /// Its place among the dynamic queues, or 0.
    pub created: u32,
    pub intra_queue_preemption_disabled: bool,
    /// What the queue holds above its guarantee and cannot lose, and what its children hold so and can.
    pub locked: Resource,
    pub loose_below: Resource,
    /// These two are filled in where several partitions are added up.
    pub target_by_partition: Vec<Resource>,
    pub guaranteed_on_labels: Resource,
}

impl QueueView {
    /// What the target would be if a round could take any amount.
    pub fn debt(&self) -> Resource {
        let mut debt = (self.used - self.detail.killable - self.ideal.each_max(self.guaranteed)).floored();
        for ((debt, target), excess) in debt.0.iter_mut().zip(self.target.0).zip(self.excess.0) {
            let uncapped = (i128::from(*debt) * i128::from(target.min(excess))).checked_div(excess.into());
            *debt = target.max(uncapped.unwrap_or(0) as i64);
        }
        debt
    }

    /// Hadoop spares a queue's AMs once they hold no more than this. Hadoop: `FifoCandidatesSelector#preemptAMContainers`.
    pub fn am_floor(&self) -> Resource {
        (self.guaranteed - self.detail.guaranteed_on_labels).times(self.max_am_percent.into())
    }
}

/// Containers of one size that an application waits for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RequestView {
    pub priority: i32,
    pub size: Resource,
    pub count: u64,
    /// Where they would like to run.
    pub nodes: Vec<NodeId>,
    pub racks: Vec<RackId>,
    /// Whether they may run outside those nodes and racks.
    pub anywhere: bool,
}

/// What a round reads from: a scheduler, or a snapshot of one.
pub trait RoundInput {
    fn calculator(&self) -> Calculator;
    fn minimum_allocation(&self) -> Resource;
    fn apps(&self, queue: QueueId) -> Vec<AppView>;
    fn holdings(&self, app: AppId) -> Box<dyn Iterator<Item = Holding> + '_>;
    fn holding(&self, id: HoldingId) -> Option<Holding>;
    fn waiting(&self, app: AppId) -> Vec<Ask>;
    fn history(&self, app: AppId) -> &[History];
    fn nodes(&self) -> Vec<NodeView>;
    /// The live cluster, if constraints may be at work in it.
    fn tagged_cluster(&self) -> Option<&Cluster> {
        None
    }
}

/// What follows from choosing a container.
#[derive(Clone, Copy, Default)]
pub(in crate::rm) struct Terms<'a> {
    pub grace: Millis,
    pub interval: Millis,
    /// The selector's own grace period, which overrides the usual one.
    pub selectors_wait: Option<Millis>,
    /// `None` if one choice is enough for a kill.
    pub marks: Option<&'a BTreeMap<ContainerId, Mark>>,
    pub starved: Option<AppId>,
}

/// One preemption round, read-only. It holds nothing that a real ResourceManager could not know.
pub struct Round<'a> {
    pub(in crate::rm) now: Millis,
    pub(in crate::rm) books: &'a dyn RoundInput,
    pub(in crate::rm) queues: Vec<QueueView>,
    /// At least those with a target, in the order in which they are claimed from.
    pub(in crate::rm) leaves: Vec<QueueId>,
    pub(in crate::rm) budget: Resource,
    /// Victims that the round had before the policy was asked. It does not see them.
    pub(in crate::rm) standing: Vec<Holding>,
    pub(in crate::rm) conservative_drf: bool,
    pub(in crate::rm) terms: Terms<'a>,
    /// If a waiting request has a hard constraint.
    pub(in crate::rm) openings: Option<Openings<'a>>,
}

impl<'a> Round<'a> {
    pub(in crate::rm) fn new(
        now: Millis,
        books: &'a dyn RoundInput,
        queues: Vec<QueueView>,
        leaves: Vec<QueueId>,
        budget: Resource,
    ) -> Self {
        Round {
            now,
            books,
            queues,
            leaves,
            budget,
            standing: Vec::new(),
            conservative_drf: false,
            terms: Terms::default(),
            openings: None,
        }
    }

    pub fn now(&self) -> Millis {
        self.now
    }

    /// What the whole round may take.
    pub fn budget(&self) -> Resource {
        self.budget
    }

    /// The time from a warning to the earliest kill, for a victim that is given no other.
    pub fn grace(&self) -> Millis {
        self.terms.selectors_wait.unwrap_or(self.terms.grace)
    }

    /// The time between rounds while something is owed. It is 0 for a snapshot and for the FairScheduler.
    pub fn interval(&self) -> Millis {
        self.terms.interval
    }

    /// Whether a warned container lives unless it is chosen again. Not so under a strict contract.
    pub fn can_spare(&self) -> bool {
        self.terms.marks.is_some()
    }

    /// For a marked container, the time from which choosing it again kills it. It need not be chosen in between.
    pub fn due(&self, holding: HoldingId) -> Option<Millis> {
        let HoldingId::Container(container) = holding else { return None };
        let mark = self.terms.marks?.get(&container)?;
        Some(mark.due(self.terms.selectors_wait))
    }

    /// The application that a round of the FairScheduler is for.
    pub fn starved(&self) -> Option<AppId> {
        self.terms.starved
    }

    /// An amount as one number: its memory in MB, or the memory that is as large a share as its dominant resource.
    pub fn weight(&self, amount: Resource) -> i64 {
        let calculator = self.books.calculator();
        let total = calculator.total();
        let in_mb = |i: usize| (amount.0[i] as f64 * total.memory_mb() as f64 / total.0[i] as f64).ceil() as i64;
        (1..calculator.dimensions()).filter(|&i| total.0[i] > 0).map(in_mb).fold(amount.memory_mb(), i64::max)
    }

    pub fn minimum_allocation(&self) -> Resource {
        self.books.minimum_allocation()
    }

    /// Whether the scheduler's calculator finds room for `size` in `room`.
    pub fn fits(&self, size: Resource, room: Resource) -> bool {
        self.books.calculator().fits(size, room)
    }

    /// Compares two amounts as the scheduler's calculator does.
    pub fn compare(&self, a: Resource, b: Resource) -> std::cmp::Ordering {
        self.books.calculator().compare(a, b)
    }

    /// Every queue that is known so far, parents before their children. A queue's id is its index, and an id that is
    /// not in use has an empty path.
    pub fn queues(&self) -> &[QueueView] {
        &self.queues
    }

    /// A leaf's applications, the next to be served first.
    pub fn apps(&self, queue: QueueId) -> Vec<AppView> {
        let mut apps = self.books.apps(queue);
        for holding in self.standing.iter().filter(|holding| holding.queue == queue && !holding.detail.is_dead) {
            if let Some(app) = apps.iter_mut().find(|app| app.id == holding.app) {
                app.held -= holding.size;
            }
        }
        apps
    }

    /// In Hadoop's order for victims: reservations, then the largest priority number, then the newest.
    /// Hadoop: `PreemptionCandidatesSelector#sortContainers`.
    ///
    /// What lies where constraints let no waiting request go is left out.
    pub fn holdings(&self, app: AppId) -> Vec<Holding> {
        self.each_holding(app).collect()
    }

    pub(crate) fn each_holding(&self, app: AppId) -> impl Iterator<Item = Holding> {
        let is_of_use = |holding: &Holding| self.openings.as_ref().is_none_or(|openings| openings.could_use(holding));
        self.unpicked(app).filter(move |holding| !holding.detail.is_killable && is_of_use(holding))
    }

    pub(super) fn unpicked(&self, app: AppId) -> impl Iterator<Item = Holding> {
        let standing: FxHashSet<HoldingId> = self.standing.iter().filter(|h| h.app == app).map(|h| h.id).collect();
        self.books.holdings(app).filter(move |holding| !standing.contains(&holding.id))
    }

    /// An application's outstanding requests, the next to be served first.
    pub fn waiting(&self, app: AppId) -> Vec<RequestView> {
        let asks = self.books.waiting(app);
        let view = |entries: &[Ask]| {
            let total = entries.last()?;
            let mut view = RequestView {
                priority: total.key.priority,
                size: total.size,
                count: total.count,
                nodes: Vec::new(),
                racks: Vec::new(),
                anywhere: total.relax_locality,
            };
            for entry in entries {
                match entry.location {
                    Location::Node(node) => view.nodes.push(node),
                    Location::Rack(rack) if entry.relax_locality => view.racks.push(rack),
                    _ => {}
                }
            }
            Some(view)
        };
        asks.chunk_by(|a, b| a.key == b.key).filter_map(view).collect()
    }

    /// How an application's earlier tasks ended, by request priority.
    pub fn history(&self, app: AppId) -> &[History] {
        self.books.history(app)
    }

    pub fn nodes(&self) -> Vec<NodeView> {
        self.books.nodes()
    }
}
