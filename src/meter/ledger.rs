//! Where the cluster's resource-time went. Each unit is in one class, and the classes add up to the capacity.

use crate::model::error::{Result, ensure};
use crate::model::fact::{Cause, Waste};
use crate::model::resource::ResourceTime;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Useful,
    LostProgress,
    Redone,
    Checkpoint,
    RepeatedStartup,
    Overhead,
    HeldIdle,
    FailureLoss,
    ReservedIdle,
    Free,
    Unresolved,
}

impl Class {
    pub const ALL: [Class; 11] = [
        Class::Useful,
        Class::LostProgress,
        Class::Redone,
        Class::Checkpoint,
        Class::RepeatedStartup,
        Class::Overhead,
        Class::HeldIdle,
        Class::FailureLoss,
        Class::ReservedIdle,
        Class::Free,
        Class::Unresolved,
    ];

    pub fn is_wasted(self) -> bool {
        matches!(self, Class::LostProgress | Class::Redone | Class::Checkpoint | Class::RepeatedStartup)
    }

    pub fn is_allocated(self) -> bool {
        !matches!(self, Class::ReservedIdle | Class::Free)
    }
}

/// Wasted memory-time, by what brought it about.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ByCause<T> {
    pub kill: T,
    pub release: T,
    pub cascade: T,
}

impl<T> ByCause<T> {
    pub fn map<U>(self, f: impl Fn(T) -> U) -> ByCause<U> {
        ByCause { kill: f(self.kill), release: f(self.release), cascade: f(self.cascade) }
    }
}

#[derive(Default)]
pub struct Ledger {
    classes: [ResourceTime; Class::ALL.len()],
    pub wasted_by: ByCause<i128>,
}

impl Ledger {
    pub fn add(&mut self, class: Class, amount: ResourceTime) {
        self.classes[class as usize] += amount;
    }

    /// Books a loss, and returns the memory-time of it that counts as wasted.
    pub fn lose(&mut self, waste: Waste, cause: Cause, amount: ResourceTime) -> i128 {
        let by_cause = match cause {
            Cause::Kill => &mut self.wasted_by.kill,
            Cause::Release => &mut self.wasted_by.release,
            Cause::Cascade => &mut self.wasted_by.cascade,
            Cause::Failure => {
                self.add(Class::FailureLoss, amount);
                return 0;
            }
        };
        *by_cause += amount.memory();
        let class = match waste {
            Waste::LostProgress => Class::LostProgress,
            Waste::Redone => Class::Redone,
            Waste::Checkpoint => Class::Checkpoint,
            Waste::RepeatedStartup => Class::RepeatedStartup,
        };
        self.add(class, amount);
        amount.memory()
    }

    pub fn leave_out(&mut self, part: &Ledger) {
        self.classes.iter_mut().zip(part.classes).for_each(|(own, part)| *own -= part);
        self.wasted_by.kill -= part.wasted_by.kill;
        self.wasted_by.release -= part.wasted_by.release;
        self.wasted_by.cascade -= part.wasted_by.cascade;
    }

    pub fn sum(&self, include: impl Fn(Class) -> bool) -> ResourceTime {
        let mut sum = ResourceTime::default();
        Class::ALL.into_iter().filter(|&class| include(class)).for_each(|class| sum += self.classes[class as usize]);
        sum
    }

    pub fn check_balance(&self, capacity: ResourceTime) -> Result<()> {
        let booked = self.sum(|_| true);
        ensure!(booked == capacity, "the ledger does not balance: it holds {:?} of {:?}", booked.0, capacity.0);
        Ok(())
    }
}
