//! Where the cluster's resource-time went. Each unit is in one class, and the classes add up to the capacity.

use crate::model::error::{Result, ensure};
use crate::model::fact::{Cause, Waste};
use crate::model::resource::ResourceTime;
use serde::Serialize;

/// How a [`Class`] is named and explained.
pub struct ClassEntry {
    /// The key in the summary's `ledger`.
    pub name: &'static str,
    /// The label and the gist are for the HTML report.
    pub label: &'static str,
    pub gist: &'static str,
    /// The class's doc comment, for the page of figures.
    #[cfg(test)]
    pub description: &'static str,
}

macro_rules! classes {
    ($($(#[doc = $doc:literal])* $class:ident = $name:literal, $label:literal, $gist:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub enum Class {
            $($(#[doc = $doc])* #[serde(rename = $name)] $class,)*
        }

        impl Class {
            pub const ALL: &[Class] = &[$(Class::$class),*];

            pub fn entry(self) -> ClassEntry {
                match self {$(Class::$class => ClassEntry {
                    name: $name, label: $label, gist: $gist, #[cfg(test)] description: concat!($($doc),*)
                },)*}
            }
        }
    };
}

classes! {
    /// Progress that was kept.
    Useful = "useful", "Useful", "Progress that was kept";
    /// The unsaved progress of a preempted task, up to the moment that it stopped.
    LostProgress = "lost_progress", "Lost progress", "Wasted: what preempted tasks had not saved";
    /// Finished or saved work that was lost with a preempted AM or executor, or to a drain that warned.
    Redone = "redone", "Redone", "Wasted: finished work that was lost with an AM, an executor or a drain";
    /// The saves, restores, commits and hand-overs that a warning caused, whether or not they were needed.
    Checkpoint = "checkpoint", "Checkpoints", "Wasted: saves and restores that a warning caused";
    /// The launch of an attempt that preemption cut short, and the start of a preempted AM's successor.
    RepeatedStartup = "repeated_startup", "Repeated start-up", "Wasted: launches that preemption made worthless";
    /// Other launches, AMs, what a slowdown added to progress that was kept, and the time from a container's end until
    /// its node reports it.
    Overhead = "overhead", "Overhead", "AMs, launches, slow running, and ends yet to be reported";
    /// Allocated space in which nothing ran, such as a container that its AM had yet to collect, a reducer waiting for
    /// maps, a gang's container waiting for the rest, or an executor's empty slot.
    HeldIdle = "held_idle", "Held idle", "Allocated, with nothing running in it";
    /// Work lost to a failed node, task or application, to a node that left without a warning, or to a lifetime that
    /// ran out.
    FailureLoss = "failure_loss", "Lost to failures", "Work lost with a node, a task or an application that failed";
    /// The work of reducers that their own AM stopped to make room for its maps.
    GivenUp = "given_up", "Reducers given up", "Work that an AM threw away to make room for its own maps";
    /// Unallocated space under a reservation.
    ReservedIdle = "reserved_idle", "Reserved idle", "Unallocated, under a reservation";
    /// Other unallocated space, less what a lazy kill gave away before its victim had gone.
    Free = "free", "Free", "Unallocated";
    /// Progress that could still have been lost when the run ended.
    Unresolved = "unresolved", "Unresolved", "Progress that could still have been lost at the end";
}

impl Class {
    pub fn is_wasted(self) -> bool {
        matches!(self, Class::LostProgress | Class::Redone | Class::Checkpoint | Class::RepeatedStartup)
    }

    pub fn is_allocated(self) -> bool {
        !matches!(self, Class::ReservedIdle | Class::Free)
    }
}

/// Wasted memory-time, by what brought it about.
#[derive(Clone, Copy, Debug, Default, Serialize, derive_more::SubAssign)]
pub struct ByCause<T> {
    pub kill: T,
    pub release: T,
    pub cascade: T,
}

impl<T> ByCause<T> {
    pub fn map<U>(self, f: impl Fn(T) -> U) -> ByCause<U> {
        ByCause { kill: f(self.kill), release: f(self.release), cascade: f(self.cascade) }
    }

    pub fn into_array(self) -> [T; 3] {
        [self.kill, self.release, self.cascade]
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
            Cause::Failure | Cause::GivenUp => {
                self.add(if cause == Cause::Failure { Class::FailureLoss } else { Class::GivenUp }, amount);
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
        for (own, part) in self.classes.iter_mut().zip(part.classes) {
            *own -= part;
        }
        self.wasted_by -= part.wasted_by;
    }

    pub fn sum(&self, include: impl Fn(Class) -> bool) -> ResourceTime {
        let mut sum = ResourceTime::default();
        for &class in Class::ALL.iter().filter(|&&class| include(class)) {
            sum += self.classes[class as usize];
        }
        sum
    }

    pub fn check_balance(&self, capacity: ResourceTime) -> Result<()> {
        let booked = self.sum(|_| true);
        ensure!(booked == capacity, "the ledger does not balance: it holds {:?} of {:?}", booked.0, capacity.0);
        Ok(())
    }
}
