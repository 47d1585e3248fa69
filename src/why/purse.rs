//! Keeps the work of watching in proportion to the run, by counting and not by the clock.

use crate::model::time::Millis;

/// The unit is one look at a node. A purse starts full, with more than a small run ever spends.
const FULL: i64 = 400_000_000;
const FOR_A_FACT: i64 = 100;
/// So that no reason outlasts a long rest unchecked.
const FOR_A_MILLISECOND: i64 = 20;
/// What a rehearsal costs before it looks at any node.
pub const REHEARSAL: i64 = 100;

pub struct Purse {
    left: i64,
    pub has_run_out: bool,
}

impl Default for Purse {
    fn default() -> Purse {
        Purse { left: FULL, has_run_out: false }
    }
}

impl Purse {
    pub fn earn(&mut self, facts: i64, time: Millis) {
        self.left = FULL.min(self.left + FOR_A_FACT * facts + FOR_A_MILLISECOND * time as i64);
    }

    /// Whether there was anything to pay with. It may go into debt.
    pub fn spend(&mut self, cost: i64) -> bool {
        let can_pay = self.left > 0;
        self.left -= if can_pay { cost } else { 0 };
        self.has_run_out |= !can_pay;
        can_pay
    }
}
