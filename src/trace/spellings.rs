//! Notices a user or a queue that a trace spells in two ways, which would count as two.

use super::report::Report;
use crate::input::{Place, quote};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// So that memory does not grow with the trace.
const MAX_NAMES: usize = 10_000;

#[derive(Default)]
pub struct Spellings {
    seen: FxHashSet<Arc<str>>,
    by_lowercase: FxHashMap<String, Arc<str>>,
    has_remarked: bool,
}

impl Spellings {
    /// Remarks on the first name that differs from an earlier one only in letter case.
    pub fn note(&mut self, what: &str, name: Option<&Arc<str>>, place: &Place, report: &mut Report) {
        let Some(name) = name.filter(|name| !self.has_remarked && !self.seen.contains(*name)) else { return };
        let lowercase = name.to_lowercase();
        if let Some(earlier) = self.by_lowercase.get(&lowercase) {
            self.has_remarked = true;
            let (name, earlier) = (quote(name), quote(earlier));
            let remark = format!("the {what} {name} is not the same as {earlier}, since letter case counts");
            report.remarks.push(format!("{place}: {remark}"));
        } else if self.seen.len() < MAX_NAMES {
            self.seen.insert(Arc::clone(name));
            self.by_lowercase.insert(lowercase, Arc::clone(name));
        }
    }
}
