//! Keeps the cost of asking the scheduler in proportion to the run. Work is counted and never timed, so answers repeat.

use crate::model::time::Millis;

/// The unit is one look at a node. A budget starts full, with more than a small run ever spends.
const FULL: i64 = 400_000_000;
const FOR_A_FACT: i64 = 100;
/// Idle time earns too, so that a reason is checked again after a long rest.
const FOR_A_MILLISECOND: i64 = 20;
/// What a rehearsal costs before it looks at any node.
pub const REHEARSAL: i64 = 100;

pub struct Budget {
    left: i64,
    pub has_run_out: bool,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget { left: FULL, has_run_out: false }
    }
}

impl Budget {
    pub fn earn(&mut self, facts: i64, time: Millis) {
        self.left = FULL.min(self.left + FOR_A_FACT * facts + FOR_A_MILLISECOND * time as i64);
    }

    /// Returns whether anything was left to pay with. The last payment may overdraw the budget.
    pub fn spend(&mut self, cost: i64) -> bool {
        let can_pay = self.left > 0;
        self.left -= if can_pay { cost } else { 0 };
        self.has_run_out |= !can_pay;
        can_pay
    }

    /// Like `count` calls of [`Budget::spend`] if all of them would succeed. Otherwise nothing is spent.
    pub fn spend_on_all(&mut self, count: usize, cost: i64) -> bool {
        let can_pay = self.left > (count as i64 - 1) * cost;
        self.left -= if can_pay { count as i64 * cost } else { 0 };
        can_pay
    }
}
