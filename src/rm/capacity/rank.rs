//! An application's place in its leaf's line.

use crate::model::ids::AppId;
use crate::model::queue::OrderingPolicy;
use crate::model::time::Millis;
use crate::rm::state::App;

/// The lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// From the user's `app_order`, or else 0.
    own: i64,
    /// Minus the priority under FIFO, the memory used under fair ordering.
    first: i64,
    attempt_started: Millis,
    wants_nothing: bool,
    pub app: AppId,
}

/// What fair ordering last saw of an application.
/// Hadoop: `AbstractComparatorOrderingPolicy#updateSchedulingResourceUsage`.
#[derive(Clone, Copy, Default)]
pub struct Measure {
    used_mb: i64,
    demand_mb: i64,
}

impl Measure {
    pub fn of(record: &App) -> Measure {
        let used_mb = record.used.memory_mb();
        Measure { used_mb, demand_mb: used_mb + record.pending().memory_mb() }
    }
}

impl Rank {
    /// Behind every application.
    pub const LAST: Rank = Rank {
        own: i64::MAX,
        first: i64::MAX,
        attempt_started: Millis::MAX,
        wants_nothing: true,
        app: AppId(u32::MAX),
    };

    /// Hadoop: `PriorityComparator#compare`.
    pub fn by_priority(record: &App) -> Rank {
        let (app, priority) = (record.submission.app, record.submission.priority.unwrap_or(0));
        Rank { own: record.own_rank, first: -i64::from(priority), attempt_started: 0, wants_nothing: false, app }
    }

    /// Under fair ordering, before anything that it holds or wants has been looked at.
    pub fn unmeasured(self, attempt_started: Millis) -> Rank {
        Rank { first: 0, attempt_started, wants_nothing: true, ..self }
    }

    pub fn with_own(self, own: i64) -> Rank {
        Rank { own, ..self }
    }

    /// Hadoop: `FairOrderingPolicy#getMagnitude`.
    pub fn of(app: AppId, record: &App, measure: Measure, attempt_started: Millis, ordering: OrderingPolicy) -> Rank {
        let Measure { used_mb: used, demand_mb: demand } = measure;
        let first = match ordering {
            OrderingPolicy::Fifo => return Rank::by_priority(record),
            // Positive floats sort as their bits do.
            OrderingPolicy::FairBySize if used > 0 => {
                (used as f64 / (libm::log1p(demand as f64) / std::f64::consts::LN_2)).to_bits() as i64
            }
            OrderingPolicy::Fair | OrderingPolicy::FairBySize => used,
        };
        Rank { own: record.own_rank, first, attempt_started, wants_nothing: demand == 0, app }
    }
}
