//! How MapReduce shares what it can get between maps and reduces, as pure formulas.

use crate::model::kind::MapReduceSpec;
use crate::model::resource::Resource;

/// A job as its AM sees it at one heartbeat.
pub struct JobState {
    pub settings: MapReduceSpec,
    /// How many resources count: memory, or vcores too.
    pub dimensions: usize,
    pub map: Resource,
    pub reduce: Resource,
    pub headroom: Resource,
    pub completed_share: f64,
    pub waiting_maps: i64,
    pub running_maps: i64,
    pub asked_reduces: i64,
    pub running_reduces: i64,
}

impl JobState {
    /// The quotient in each resource that `size` has.
    fn quotients(&self, amount: Resource, size: Resource) -> impl Iterator<Item = f64> {
        (0..self.dimensions).filter(move |&i| size.0[i] > 0).map(move |i| amount.0[i] as f64 / size.0[i] as f64)
    }

    /// Hadoop: `ResourceCalculatorUtils#computeAvailableContainers`.
    fn how_many_fit(&self, room: Resource, size: Resource) -> i64 {
        self.quotients(room, size).fold(f64::from(i32::MAX), f64::min) as i64
    }

    /// Hadoop: `ResourceCalculatorUtils#divideAndCeilContainers`.
    fn reduces_to_cover(&self, amount: Resource) -> i64 {
        self.quotients(amount, self.reduce).fold(0.0, f64::max).ceil() as i64
    }

    /// What the job holds and what it could still get. Hadoop: `RMContainerAllocator#getResourceLimit`.
    fn limit(&self) -> Resource {
        self.headroom + self.map * self.running_maps + self.reduce * self.running_reduces
    }

    /// How many more reduces to ask for while maps wait, or if negative, how many asks to withdraw.
    /// Hadoop: `RMContainerAllocator#scheduleReduces`.
    pub fn ramp(&self) -> i64 {
        let (limit, maps) = (self.limit(), self.waiting_maps + self.running_maps);
        let mut for_reduces = limit.times(self.completed_share.min(self.settings.ramp_up_limit));
        if self.how_many_fit(limit - for_reduces, self.map) >= maps {
            for_reduces = limit - self.map * maps;
        }
        self.how_many_fit(for_reduces - self.reduce * (self.asked_reduces + self.running_reduces), self.reduce)
    }

    /// Hadoop: `RMContainerAllocator#preemptReducesIfNeeded`.
    pub fn has_room_for_a_map(&self) -> bool {
        self.how_many_fit(self.headroom - self.reduce * self.asked_reduces, self.map) > 0
    }

    /// Enough for the starved maps, up to `preemption_limit` of the job, but always enough for one map.
    /// Hadoop: `RMContainerAllocator#preemptReducer`.
    pub fn reducers_to_give_up(&self, starved_maps: i64) -> i64 {
        let at_the_limit = self.reduces_to_cover(self.limit().times(self.settings.preemption_limit));
        at_the_limit.max(self.reduces_to_cover(self.map)).min(self.reduces_to_cover(self.map * starved_maps))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 1 GB maps and 2 GB reduces, with 20 maps running and 80 GB of headroom: 100 GB in all.
    fn job(completed_share: f64, waiting_maps: i64) -> JobState {
        JobState {
            settings: MapReduceSpec::default(),
            dimensions: 1,
            map: Resource::new(1024, 1),
            reduce: Resource::new(2048, 1),
            headroom: Resource::new(80 * 1024, 0),
            completed_share,
            waiting_maps,
            running_maps: 20,
            asked_reduces: 0,
            running_reduces: 0,
        }
    }

    #[test]
    fn reduces_get_the_completed_share_up_to_the_limit() {
        assert_eq!(job(0.25, 1000).ramp(), 12);
        assert_eq!(job(0.9, 1000).ramp(), 25);
        assert_eq!(JobState { asked_reduces: 15, ..job(0.25, 1000) }.ramp(), -2);
    }

    #[test]
    fn reduces_get_whatever_the_remaining_maps_leave() {
        assert_eq!(job(0.25, 10).ramp(), 35);
    }

    #[test]
    fn reduces_that_have_been_asked_for_take_a_maps_room() {
        let has_room = |asked_reduces| JobState { asked_reduces, ..job(0.5, 100) }.has_room_for_a_map();
        assert_eq!([39, 40].map(has_room), [true, false]);
    }

    #[test]
    fn starved_maps_take_what_they_need_up_to_half_of_the_job() {
        let full = JobState { headroom: Resource::ZERO, running_maps: 0, running_reduces: 10, ..job(0.5, 100) };
        assert!(!full.has_room_for_a_map());
        assert_eq!([1, 3, 100].map(|maps| full.reducers_to_give_up(maps)), [1, 2, 5]);
    }
}
