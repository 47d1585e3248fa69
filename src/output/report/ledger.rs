//! Where the cluster's memory-time went, as a bar with a table for its key.

use super::page::Page;
use super::table::{Entry, Table};
use super::wording::amount;
use crate::output::text::percent;
use serde_json::json;

/// The key in the summary, the label, and what it holds.
const CLASSES: [[&str; 3]; 11] = [
    ["useful", "Useful", "Progress that was kept"],
    ["lost_progress", "Lost progress", "Wasted: what preempted tasks had not saved"],
    ["redone", "Redone", "Wasted: finished work that was lost with an AM, an executor or a drain"],
    ["checkpoint", "Checkpoints", "Wasted: saves and restores that a warning caused"],
    ["repeated_startup", "Repeated start-up", "Wasted: launches that preemption made worthless"],
    ["overhead", "Overhead", "AMs, launches, slow running, and ends yet to be reported"],
    ["held_idle", "Held idle", "Allocated, with nothing running in it"],
    ["failure_loss", "Lost to failures", "Work lost for a reason other than preemption"],
    ["reserved_idle", "Reserved idle", "Unallocated, under a reservation"],
    ["free", "Free", "Unallocated"],
    ["unresolved", "Unresolved", "Progress that could still have been lost at the end"],
];

pub struct Bar {
    name: String,
    gb_seconds: [f64; CLASSES.len()],
}

impl Bar {
    pub fn new(name: String, class: impl Fn(&str) -> Option<f64>) -> Bar {
        Bar { name, gb_seconds: CLASSES.map(|[key, ..]| class(key).unwrap_or(0.0)) }
    }
}

/// The table has the first bar's figures.
pub fn add(page: &mut Page, bars: &[Bar]) {
    let used = Vec::from_iter((0..CLASSES.len()).filter(|&class| bars.iter().any(|bar| bar.gb_seconds[class] > 0.0)));
    if used.is_empty() {
        return page.hint("No time passed, so there is nothing to account for.");
    }
    let series = used.iter().map(|&class| {
        let ([key, label, _], values) = (CLASSES[class], Vec::from_iter(bars.iter().map(|bar| bar.gb_seconds[class])));
        json!({"key": key, "label": label, "values": values})
    });
    let names = Vec::from_iter(bars.iter().map(|bar| &bar.name));
    page.chart("ledger", &json!({"names": names, "classes": Vec::from_iter(series)}));

    let total: f64 = bars[0].gb_seconds.iter().sum();
    let rows = used.iter().map(|&class| {
        let ([key, label, meaning], value) = (CLASSES[class], bars[0].gb_seconds[class]);
        let share = Entry::number((total > 0.0).then(|| value / total), percent);
        vec![Entry::Key(key, label), Entry::Text(meaning.into()), Entry::number(value, amount), share]
    });
    let amounts = if bars.len() == 1 { "GB-s" } else { "GB-s in the baseline" };
    page.table(&Table::new(&["Class", "Holds", amounts, "Share"], rows));
}

#[test]
fn the_bar_has_every_class_of_the_summary() {
    let ledger = json!(crate::meter::tests::script::reclaim_half(|_| {}).report().summary.ledger);
    assert_eq!(Vec::from_iter(ledger.as_object().unwrap().keys()), CLASSES.map(|[key, ..]| key));
}
