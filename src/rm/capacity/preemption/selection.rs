//! One round's selectors, in Hadoop's order: queue priority, reservations, ordinary, balancing, in-queue.

use super::ideal::{Assignment, Goal, OfferOrder};
use super::input::MonitorInput;
use super::picks::Picks;
use super::selectors::{intra_queue, queue_priority, reservation};
use super::views::QueueViews;
use crate::model::error::Result;
use crate::model::ids::{NodeId, PartitionId, QueueId};
use crate::model::protocol::{Damper, HashOrder, follow};
use crate::model::settings::PreemptionSettings;
use crate::model::time::Millis;
use crate::rm::policy::{Holding, Openings, QueueView, Round, Terms, Treatment, Victim, VictimPolicy};
use crate::rm::state::java_order;

pub struct Selection<'a> {
    now: Millis,
    books: &'a dyn MonitorInput,
    settings: &'a PreemptionSettings,
    order: &'a HashOrder,
    offers: OfferOrder,
    views: &'a mut QueueViews,
    partitions: Vec<Assignment>,
    /// The order of Hadoop's set of labels.
    partition_order: Vec<PartitionId>,
    selectors_run: usize,
    pub(super) terms: Terms<'a>,
    pub picks: Picks,
    /// Reservations, from where and to where.
    pub moves: Vec<(NodeId, NodeId)>,
    /// The leaves whose all-users limit was read.
    pub consulted: Vec<(PartitionId, QueueId)>,
    /// Whether the next round could pick something even if the books do not change.
    pub is_busy: bool,
    /// Why the ordinary selector took nothing.
    pub damper: Option<Damper>,
}

impl<'a> Selection<'a> {
    pub fn new(
        now: Millis,
        books: &'a dyn MonitorInput,
        settings: &'a PreemptionSettings,
        order: &'a HashOrder,
        views: &'a mut QueueViews,
    ) -> Self {
        let (calculator, sizes) = (books.calculator(), books.labels());
        views.follow(books);
        let mut queues = std::mem::take(&mut views.partitions);
        let selectors = &settings.selectors;
        let looks_at_nodes = selectors.queue_priority.is_some() || selectors.select_based_on_reserved_containers;
        if queues.len() > 1 || looks_at_nodes || books.wants_queues_back() || !order.offers.is_empty() {
            views.complete(books, queues.iter_mut());
        }
        let mut labels: Vec<(PartitionId, &str)> = (0..).map(PartitionId).zip(sizes.iter().map(|it| it.0)).collect();
        labels.rotate_left(1);
        java_order::as_hash_set(&mut labels, |&(_, label)| label);
        let by_guarantee_alone = settings.selectors.offers_by_guarantee_alone;
        let assignment = |(queues, &(_, total))| {
            Assignment::new(queues, &views.occupied, calculator.within(total), by_guarantee_alone)
        };
        Selection {
            partition_order: labels.into_iter().map(|(partition, _)| partition).collect(),
            offers: OfferOrder::new(&order.offers, &queues[0]),
            partitions: queues.into_iter().zip(&sizes).map(assignment).collect(),
            views,
            picks: Picks::new(settings.dampers.budget(calculator.total())),
            now,
            books,
            settings,
            order,
            selectors_run: 0,
            terms: Terms::default(),
            moves: Vec::new(),
            consulted: Vec::new(),
            is_busy: false,
            damper: None,
        }
    }

    /// `promised` are earlier victims that the ordinary selector takes first.
    /// Hadoop: `ProportionalCapacityPreemptionPolicy#updateConfigIfNeeded`.
    pub fn run(&mut self, policy: &mut dyn VictimPolicy, promised: &[Holding]) -> Result<()> {
        let (selectors, calculator) = (self.settings.selectors, self.books.calculator());
        let looks_at_nodes = selectors.queue_priority.is_some() || selectors.select_based_on_reserved_containers;
        let mut nodes = if looks_at_nodes { self.books.occupied_nodes() } else { Vec::new() };
        follow(&self.order.nodes, &mut nodes, |node| node.id);

        if let Some(settings) = selectors.queue_priority {
            self.next_selector();
            let selector = queue_priority::Selector { settings, calculator, partitions: &self.partitions };
            self.moves = selector.select(self.now, &mut nodes, &mut self.picks);
            let comes_of_age =
                |holding: Holding| self.now.saturating_sub(holding.since) < settings.reserved_container_delay;
            self.is_busy |= nodes.iter().filter_map(|node| node.reservation).any(comes_of_age);
        }
        if selectors.select_based_on_reserved_containers {
            self.next_selector();
            self.assign(Goal { is_gross: true, balances: false });
            reservation::select(calculator, &nodes, &self.partitions, &mut self.picks);
        }

        self.set_targets(Goal {
            is_gross: selectors.additional_res_balance_based_on_reserved_containers,
            balances: false,
        });
        self.keep_promises(promised);
        self.ask(policy, None)?;

        if let Some(wait) = selectors.balancing {
            self.set_targets(Goal { is_gross: false, balances: true });
            self.ask(policy, Some(wait))?;
        }
        if let Some(settings) = selectors.intra_queue {
            let (earlier, selector) =
                (self.next_selector(), intra_queue::Selector { settings, calculator, books: self.books });
            self.consulted = selector.select(&self.underserved_leaves(), &self.partitions, &earlier, &mut self.picks);
        }
        Ok(())
    }

    /// Returns what the earlier selectors have picked.
    fn next_selector(&mut self) -> Vec<Holding> {
        self.selectors_run += 1;
        self.picks.in_order(self.order.picked.get(self.selectors_run - 1))
    }

    fn assign(&mut self, goal: Goal) {
        for &partition in &self.partition_order {
            self.partitions[partition].divide(goal, self.picks.budget, &mut self.offers);
            self.partitions[partition].set_targets(goal, self.books.calculator(), &self.settings.dampers);
        }
    }

    /// A pick is taken off its leaf's target only if it leaves some of it.
    /// Hadoop: `CapacitySchedulerPreemptionUtils#deductPreemptableResourcesBasedSelectedCandidates`.
    fn set_targets(&mut self, goal: Goal) {
        self.assign(goal);
        for holding in self.next_selector() {
            let Assignment { calculator, queues, .. } = &mut self.partitions[holding.detail.partition];
            if calculator.above(queues[holding.queue].target, holding.size) {
                queues[holding.queue].target -= holding.size;
            }
        }
    }

    fn keep_promises(&mut self, promised: &[Holding]) {
        let calculator = self.books.calculator();
        for &holding in promised {
            let target = &mut self.partitions[holding.detail.partition].queues[holding.queue].target;
            if !self.picks.has(&holding)
                && calculator.overlap(*target, holding.size)
                && calculator.fits(holding.size, self.picks.budget)
            {
                *target = (*target - holding.size).floored();
                self.picks.budget -= holding.size;
                self.picks.add(holding, Victim::new(holding.id, ""), None);
            }
        }
    }

    /// Lets the policy choose for the targets as they stand. The ordinary selector has no `wait` of its own.
    fn ask(&mut self, policy: &mut dyn VictimPolicy, wait: Option<Millis>) -> Result<()> {
        let calculator = self.books.calculator();
        if self.partitions.iter().any(Assignment::has_targets) {
            self.views.complete(self.books, self.partitions.iter_mut().map(|partition| &mut partition.queues));
        }
        let queues = self.take_queues();
        let leaves = self.views.owing(&queues);
        let mut round = Round::new(self.now, self.books, queues, leaves, self.picks.budget);
        round.standing = self.picks.holdings.clone();
        round.conservative_drf = self.settings.selectors.conservative_drf;
        round.terms = Terms { selectors_wait: wait, ..self.terms };
        if round.leaves.iter().any(|&leaf| calculator.any_positive(round.queues[leaf].target)) {
            self.is_busy = true;
            let gaining = round.queues.iter().filter(|queue| queue.is_leaf && !queue.ideal.within(&queue.used));
            let apps = |leaf: QueueId| self.books.apps(leaf).iter().map(|app| app.id).collect();
            let takers = gaining.map(|leaf| (apps(leaf.id), leaf.ideal - leaf.used));
            round.openings = self.books.tagged_cluster().and_then(|cluster| Openings::new(cluster, takers));
            for (mut victim, holding) in round.check(&self.settings.policy, policy.choose(&round)?)? {
                if victim.treatment != Treatment::Uncounted {
                    self.picks.budget -= holding.size;
                }
                if wait.is_some() {
                    victim.reason.insert_str(0, "to balance the queues; ");
                }
                self.picks.add(holding, victim, wait);
            }
        }
        if wait.is_none() && self.picks.victims.is_empty() {
            self.damper = Some(round.explain(&self.views.occupied, &self.settings.dampers));
        }
        if let [only] = &mut self.partitions[..] {
            only.queues = round.queues;
        }
        Ok(())
    }

    /// Puts the views back for the next round. Returns the queues, if the input wants them.
    pub fn finish(&mut self) -> Vec<QueueView> {
        let queues = if self.books.wants_queues_back() { self.sum_of_partitions() } else { Vec::new() };
        self.views.partitions = self.partitions.drain(..).map(|partition| partition.queues).collect();
        queues
    }

    /// The queues, with the partitions added up. If there is one partition, they are moved out of it,
    /// since a copy is costly.
    fn take_queues(&mut self) -> Vec<QueueView> {
        if let [only] = &mut self.partitions[..] { std::mem::take(&mut only.queues) } else { self.sum_of_partitions() }
    }

    fn sum_of_partitions(&self) -> Vec<QueueView> {
        let mut queues = self.partitions[PartitionId::UNLABELLED].queues.clone();
        for labelled in &self.partitions[1..] {
            for (sum, part) in queues.iter_mut().zip(&labelled.queues) {
                if sum.detail.target_by_partition.is_empty() {
                    sum.detail.target_by_partition.push(sum.target);
                }
                sum.detail.target_by_partition.push(part.target);
                sum.detail.guaranteed_on_labels += part.guaranteed;
                let sums = [&mut sum.guaranteed, &mut sum.maximum, &mut sum.used, &mut sum.pending, &mut sum.ideal];
                let parts = [part.guaranteed, part.maximum, part.used, part.pending, part.ideal];
                sums.into_iter().zip(parts).for_each(|(sum, part)| *sum += part);
                sum.excess += part.excess;
                sum.target = sum.target.floored() + part.target.floored();
            }
        }
        queues
    }

    fn underserved_leaves(&self) -> Vec<(PartitionId, QueueId)> {
        let leaves = |&partition: &PartitionId| {
            let Assignment { underserved, queues, .. } = &self.partitions[partition];
            let mut leaves: Vec<QueueId> = underserved.iter().copied().filter(|&id| queues[id].is_leaf).collect();
            follow(self.order.underserved.get(partition.0 as usize).map_or(&[], Vec::as_slice), &mut leaves, |&id| id);
            leaves.into_iter().map(move |leaf| (partition, leaf))
        };
        self.partition_order.iter().flat_map(leaves).collect()
    }
}
