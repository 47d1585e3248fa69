//! A round of the FairScheduler, to and from a snapshot. The round is for one starved application.

use super::capture;
use super::format::{App, FORMAT_VERSION, FairRound, Queue, Snapshot};
use super::frozen::FrozenInput;
use crate::model::error::{Error, Result};
use crate::model::ids::{AppId, ContainerId};
use crate::model::protocol::Location;
use crate::model::settings::Setup;
use crate::rm::capacity::preemption::input::MonitorInput;
use crate::rm::policy::{
    AppView, FAIR_OWN_POLICY, HoldingId, QueueView, Round, RoundInput, Terms, Victim, VictimPolicy,
};

impl Snapshot {
    /// `own_choice` has the victims that the FairScheduler would take, and `starved` is the round's application.
    pub fn of_fair_round(round: &Round, own_choice: &[Victim], starved: &AppView, setup: &Setup) -> Snapshot {
        let app = |view: &AppView| App {
            held: Some(view.held),
            fair_share: view.fair_share,
            waiting: view.id == starved.id,
            pending: view.pending,
            requests: capture::requests(
                round.books.waiting(view.id).iter().filter(|ask| ask.location == Location::Any),
            ),
            history: round.history(view.id).to_vec(),
            ..App::holding(view.id, round.books.holdings(view.id)).described_by(view)
        };
        let queue = |view: &QueueView| Queue {
            apps: round
                .apps(view.id)
                .iter()
                .chain([starved].into_iter().filter(|it| it.queue == view.path))
                .map(app)
                .collect(),
            ..Queue::of(view)
        };
        let in_use = || round.queues().iter().filter(|queue| !queue.path.is_empty());
        let nodes = round.nodes();
        let leaves = round.leaves.iter().map(|&leaf| &round.queues[leaf]);
        Snapshot {
            format_version: Some(FORMAT_VERSION),
            time_ms: round.now(),
            settings: capture::settings(setup),
            cluster_total: round.books.calculator().total(),
            minimum_allocation: Some(round.minimum_allocation()),
            nodes: nodes.iter().map(|node| (node.id.to_string(), node.capacity)).collect(),
            queues: in_use().map(queue).collect(),
            fair_round: Some(FairRound {
                starved: starved.id.0,
                own_choice: own_choice.iter().filter_map(|victim| Some(victim.holding.container()?.0)).collect(),
                reason: own_choice.first().map(|victim| victim.reason.clone()).unwrap_or_default(),
                fair_shares: leaves.chain(in_use()).map(|queue| (queue.path.to_string(), queue.ideal)).collect(),
                free: nodes.iter().map(|node| (node.id.to_string(), node.free)).collect(),
            }),
            ..Snapshot::default()
        }
    }
}

impl FairRound {
    /// The victims, and the queues as the round saw them.
    pub(super) fn decide(
        &self,
        snapshot: &Snapshot,
        books: &FrozenInput,
        (name, policy): (&str, &mut dyn VictimPolicy),
    ) -> Result<(Vec<Victim>, Vec<QueueView>)> {
        let mut queues = books.partitions().swap_remove(0).queues;
        let mut own_choice = Vec::new();
        for &number in &self.own_choice {
            let unknown = || Error::Input(format!("fair_round.own_choice: no container has the id {number}"));
            let holding = books.holding(HoldingId::Container(ContainerId(number))).ok_or_else(unknown)?;
            queues[holding.queue].target += holding.size;
            own_choice.push(Victim::new(holding.id, &self.reason));
        }
        for queue in &mut queues {
            queue.ideal = self.fair_shares.get(&*queue.path).copied().unwrap_or_default();
        }
        if name == FAIR_OWN_POLICY {
            return Ok((own_choice, queues));
        }
        let mut leaves: Vec<&QueueView> = queues.iter().filter(|queue| queue.is_leaf).collect();
        leaves.sort_by_key(|queue| self.fair_shares.get_index_of(&*queue.path));
        let leaves = leaves.into_iter().map(|queue| queue.id).collect();
        let mut round = Round::new(snapshot.time_ms, books, queues, leaves, snapshot.cluster_total);
        let (grace, starved) = (snapshot.settings.max_wait_before_kill_ms, Some(AppId(self.starved)));
        round.terms = Terms { grace, starved, ..Terms::default() };
        let victims = round.check(name, policy.choose(&round)?)?;
        Ok((victims.into_iter().map(|(victim, _)| victim).collect(), round.queues))
    }
}
