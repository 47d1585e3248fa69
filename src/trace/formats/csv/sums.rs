//! Tells a spreadsheet's row of totals, which has no name, from a further stage of the application above it.

use super::times;
use crate::model::units::parse_bytes;
use crate::trace::formats::cells::Row;

const COLUMNS: [&str; 5] = ["duration", "tasks", "memory", "vcores", "gpus"];

/// The amounts of one row, in the order of `COLUMNS`.
#[derive(Clone, Copy)]
pub struct Amounts([Option<f64>; COLUMNS.len()]);

impl Amounts {
    pub fn of(row: &Row) -> Amounts {
        Amounts(COLUMNS.map(|column| {
            let amount = match column {
                "duration" => row.parse(column, |text| times::duration(text).map(|duration| duration.mean())),
                "memory" => row.parse(column, parse_bytes),
                _ => row.number(column),
            };
            amount.ok().flatten()
        }))
    }
}

#[derive(Default)]
pub struct Sums {
    rows: u64,
    totals: [f64; COLUMNS.len()],
}

impl Sums {
    pub fn add(&mut self, Amounts(amounts): Amounts) {
        self.rows += 1;
        for (total, amount) in self.totals.iter_mut().zip(amounts) {
            *total += amount.unwrap_or(0.0);
        }
    }

    /// Whether all of a row's amounts are these sums, or two are, as when other columns hold a mean or a maximum.
    pub fn are_in(&self, Amounts(amounts): Amounts) -> bool {
        let pairs = amounts.into_iter().zip(self.totals).filter_map(|(amount, total)| Some((amount?, total)));
        let is_sum: Vec<bool> = pairs
            .filter(|&(amount, _)| amount > 0.0)
            .map(|(amount, total)| (amount / total - 1.0).abs() < 1e-3)
            .collect();
        let sums = is_sum.iter().filter(|&&is_sum| is_sum).count();
        self.rows >= 2 && sums >= is_sum.len().clamp(1, 2)
    }
}
