//! Keeping the RM's count for one request in step with what the AM wants.

use crate::model::job::StageSpec;
use crate::model::protocol::{Ask, Location, RequestKey};
use crate::model::resource::Resource;
use crate::model::settings::Setup;
use std::collections::BTreeMap;

pub struct Request {
    pub key: RequestKey,
    size: Resource,
    /// With whether each relaxes locality.
    locations: Vec<(Location, bool)>,
    /// The RM's count, as far as the AM can tell.
    outstanding: u64,
    /// Grants lower only the entries that they match, so the others have to be cleared.
    has_leftovers: bool,
    /// Sent in the call that is being answered.
    just_sent: bool,
}

impl Request {
    pub fn new(key: RequestKey, stage: &StageSpec, setup: &Setup) -> Request {
        let (locality, relax) = (&stage.locality, !stage.locality.strict);
        let mut locations = BTreeMap::new();
        for &node in &locality.nodes {
            locations.insert(Location::Node(node), true);
            locations.insert(Location::Rack(setup.nodes[node].rack), relax);
        }
        locations.extend(locality.racks.iter().map(|&rack| (Location::Rack(rack), true)));
        locations.insert(Location::Any, relax || locations.is_empty());
        let locations = locations.into_iter().collect();
        Request { key, size: stage.size, locations, outstanding: 0, has_leftovers: false, just_sent: false }
    }

    pub fn is_out_of_date(&self, wanted: u64) -> bool {
        wanted != self.outstanding || (wanted == 0 && self.has_leftovers)
    }

    pub fn send(&mut self, wanted: u64, asks: &mut Vec<Ask>) {
        self.just_sent = self.is_out_of_date(wanted);
        if self.just_sent {
            let ask = |&(location, relax_locality)| Ask {
                key: self.key,
                location,
                size: self.size,
                count: wanted,
                relax_locality,
            };
            asks.extend(self.locations.iter().map(ask));
            self.outstanding = wanted;
            self.has_leftovers = wanted > 0 && self.locations.len() > 1;
        }
    }

    /// A count that was just sent has overwritten this grant's decrement, and will bring a surplus.
    pub fn granted(&mut self) {
        if !self.just_sent {
            self.outstanding = self.outstanding.saturating_sub(1);
        }
    }

    /// A new attempt starts with no requests.
    pub fn forget(&mut self) {
        (self.outstanding, self.has_leftovers) = (0, false);
    }
}
