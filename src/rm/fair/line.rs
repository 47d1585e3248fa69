//! The attempts of a leaf that are offered nodes, kept in order so that an offer's cost does not grow with them.
//!
//! They are the runnable ones that ask for something, and whose usage differs from the last update's demand. So one
//! that has just begun to ask waits for the next update.

use super::FairScheduler;
use super::order::SortKey;
use crate::model::ids::{AppId, QueueId};
use crate::model::resource::Resource;
use crate::rm::state::Cluster;
use std::collections::{BTreeMap, BTreeSet};

/// Attempts that wait for their AM's container are apart, since the AM limit may hold back thousands at once.
#[derive(Default)]
pub struct Line {
    pub started: Group,
    pub awaiting_am: Group,
    /// Members with a ratio of 0 / 0, which has no place in an order.
    unordered: u32,
}

#[derive(Default)]
pub struct Group {
    members: BTreeSet<(SortKey, AppId)>,
    /// How many listings have each size.
    sizes: BTreeMap<Resource, u32>,
}

impl Group {
    pub fn sizes(&self) -> impl Iterator<Item = Resource> {
        self.sizes.keys().copied()
    }

    pub fn members(&self) -> impl Iterator<Item = AppId> {
        self.members.iter().map(|&(_, app)| app)
    }
}

/// What an attempt has put into its leaf's line.
#[derive(PartialEq)]
pub struct Listing {
    key: SortKey,
    is_unordered: bool,
    awaits_am: bool,
    sizes: Vec<Resource>,
}

impl Line {
    fn group_of(&mut self, listing: &Listing) -> &mut Group {
        if listing.awaits_am { &mut self.awaiting_am } else { &mut self.started }
    }

    fn add(&mut self, app: AppId, listing: &Listing) {
        self.unordered += u32::from(listing.is_unordered);
        let group = self.group_of(listing);
        group.members.insert((listing.key, app));
        listing.sizes.iter().for_each(|&size| *group.sizes.entry(size).or_default() += 1);
    }

    fn remove(&mut self, app: AppId, listing: &Listing) {
        self.unordered -= u32::from(listing.is_unordered);
        let group = self.group_of(listing);
        group.members.remove(&(listing.key, app));
        for size in &listing.sizes {
            if let Some(listings @ 2..) = group.sizes.get_mut(size) {
                *listings -= 1;
            } else {
                group.sizes.remove(size);
            }
        }
    }
}

impl FairScheduler {
    /// Takes note that an attempt's place in line may have changed.
    pub(super) fn misplace(&mut self, app: AppId) {
        if !std::mem::replace(&mut self.attempts[app].is_misplaced, true) {
            self.stale.places.push(app);
            self.note_leaf_changed(self.attempts[app].queue);
        }
    }

    pub(super) fn refresh_lines(&mut self, cluster: &Cluster) {
        while let Some(app) = self.stale.places.pop() {
            if let Some(attempt) = self.attempts.get_mut(app) {
                attempt.is_misplaced = false;
                self.relist(app, self.listing(cluster, app));
            }
        }
    }

    /// Hadoop: `FSLeafQueue#fetchAppsWithDemand`.
    pub(super) fn listing(&self, cluster: &Cluster, app: AppId) -> Option<Listing> {
        let (attempt, record) = (&self.attempts[app], &cluster.apps[app]);
        if attempt.runnable_turn.is_none() || attempt.demand == record.used {
            return None;
        }
        let sizes: Vec<Resource> = record.requests.sizes().collect();
        let rank = self.rank_of_attempt(cluster, app);
        let (key, is_unordered, awaits_am) = (rank.sort_key(), rank.is_undefined(), record.awaits_am_container);
        (!sizes.is_empty()).then_some(Listing { key, is_unordered, awaits_am, sizes })
    }

    pub(super) fn relist(&mut self, app: AppId, listing: Option<Listing>) {
        let attempt = &mut self.attempts[app];
        let (queue, before) = (attempt.queue, std::mem::replace(&mut attempt.listing, listing));
        if before == attempt.listing {
            return;
        }
        if let Some(listing) = &before {
            self.queues[queue].line.remove(app, listing);
        }
        if let Some(listing) = &attempt.listing {
            self.queues[queue].line.add(app, listing);
        }
        match (before.is_some(), attempt.listing.is_some()) {
            (false, true) => self.up_from(queue, |queue| queue.in_line += 1),
            (true, false) => self.up_from(queue, |queue| queue.in_line -= 1),
            _ => return,
        }
        self.note_moved(queue);
    }

    /// The leaf's attempts in the order of offers. A group whose flag is false may be left out.
    pub(super) fn walk<'a>(
        &self,
        cluster: &Cluster,
        leaf: QueueId,
        line: &'a Line,
        [with_started, with_awaiting]: [bool; 2],
    ) -> Box<dyn Iterator<Item = AppId> + 'a> {
        if line.unordered > 0 {
            let mut apps: Vec<AppId> = self.queues[leaf].running.values().copied().collect();
            apps.retain(|&app| self.attempts[app].demand != cluster.apps[app].used);
            self.line_up_attempts(cluster, &mut apps);
            return Box::new(apps.into_iter());
        }
        let members = |group: &'a Group, is_wanted| if is_wanted { group.members.iter() } else { Default::default() };
        let mut started = members(&line.started, with_started).peekable();
        let mut awaiting = members(&line.awaiting_am, with_awaiting).peekable();
        Box::new(std::iter::from_fn(move || {
            let next = awaiting.next_if(|next| started.peek().is_none_or(|other| next < other));
            next.or_else(|| started.next()).map(|&(_, app)| app)
        }))
    }
}
