//! Tells a spreadsheet's row of totals or means from a row of work.

use super::times;
use crate::model::units::parse_bytes;
use crate::trace::formats::cells::Row;

const COLUMNS: [&str; 6] = ["submit", "duration", "tasks", "memory", "vcores", "gpus"];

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
    largest: [f64; COLUMNS.len()],
}

/// How one amount of a row stands to the amounts above it.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Sum,
    /// Of amounts that are not all alike.
    Mean,
    /// Of amounts that are all alike, or the largest of them. A row of work often has such an amount.
    Largest,
    None,
}

impl Sums {
    pub fn add(&mut self, Amounts(amounts): Amounts) {
        self.rows += 1;
        for (column, amount) in amounts.into_iter().enumerate() {
            self.totals[column] += amount.unwrap_or(0.0);
            self.largest[column] = self.largest[column].max(amount.unwrap_or(0.0));
        }
    }

    /// For each amount above 0, from the column `first` on. Empty until there are two rows to add up.
    fn likenesses(&self, Amounts(amounts): Amounts, first: usize) -> Vec<Likeness> {
        let likeness = |column: usize| {
            let amount = amounts[column].filter(|&amount| amount > 0.0 && self.rows >= 2)?;
            let is = |other: f64| (amount / other - 1.0).abs() < 1e-3;
            Some(if is(self.totals[column]) {
                Likeness::Sum
            } else if is(self.largest[column]) {
                Likeness::Largest
            } else if is(self.totals[column] / self.rows as f64) {
                Likeness::Mean
            } else {
                Likeness::None
            })
        };
        (first..COLUMNS.len()).filter_map(likeness).collect()
    }

    /// For a row without a name, which could be a further stage: all of its amounts are sums, or two are sums, or one
    /// is a sum and one a mean.
    pub fn are_in(&self, amounts: Amounts) -> bool {
        let found = self.likenesses(amounts, 1);
        let sums = found.iter().filter(|&&likeness| likeness == Likeness::Sum).count();
        sums >= found.len().clamp(1, 2) || (sums == 1 && found.contains(&Likeness::Mean))
    }

    /// For a row with a name, which may say "total" in any language: its time and at least two more amounts are all
    /// sums, or all means.
    pub fn are_all_in(&self, amounts: Amounts) -> bool {
        let found = self.likenesses(amounts, 0);
        let has_time = found.len() > self.likenesses(amounts, 1).len();
        let are_all = |likeness| found.iter().all(|&found| found == likeness);
        has_time && found.len() >= 3 && (are_all(Likeness::Sum) || are_all(Likeness::Mean))
    }
}
