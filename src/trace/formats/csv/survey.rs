//! A first look through a CSV trace, for what no single row can show: the order of its rows and of its dates, and
//! times that a spreadsheet has left as days.

use super::TABLE;
use super::times::{self, DateOrder, DateOrders};
use crate::model::error::{Error, Result};
use crate::trace::formats::Source;
use crate::trace::formats::cells::Row;

/// A spreadsheet's numbers for the days from 2000 to 2050.
const DAY_NUMBERS: std::ops::Range<f64> = 36_526.0..55_000.0;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

#[derive(Default)]
pub struct Survey {
    pub date_order: Option<DateOrder>,
    /// Whether the rows are in order of time. If so, an application is complete once a later one starts. If not, its
    /// rows may be anywhere.
    pub is_sorted: bool,
}

pub fn survey(source: &Source) -> Result<Survey> {
    let mut orders = DateOrders::default();
    let numbers = |column| Numbers { column, least: f64::MAX, ..Numbers::default() };
    let (mut submits, mut durations) = (numbers("submit"), numbers("duration"));
    let (mut is_sorted, mut last_app, mut last_submit) = (true, String::new(), 0);
    TABLE.preview(&source.paths, |row| {
        orders.add(row.text("submit"));
        submits.add(row);
        durations.add(row);
        let app = row.text("app");
        match row.parse("submit", |text| times::submit(text, orders.shown)) {
            Ok(Some((submit, _))) => is_sorted &= std::mem::replace(&mut last_submit, submit) <= submit,
            Ok(None) => is_sorted &= app.is_empty() || app == last_app,
            Err(_) => is_sorted = false,
        }
        if !app.is_empty() {
            app.clone_into(&mut last_app);
        }
        Ok(())
    })?;
    if submits.look_like_dates() || submits.look_like_parts_of_a_day() {
        submits.refuse_unless_seconds()?;
    }
    if durations.look_like_parts_of_a_day() {
        durations.refuse_unless_seconds()?;
    }
    let date_order = orders.settled();
    Ok(Survey { date_order, is_sorted: is_sorted && date_order == orders.shown })
}

/// The plain numbers in a column of times.
#[derive(Default)]
struct Numbers {
    column: &'static str,
    /// The error to give if the numbers are days. It points at the first of them.
    refusal: Option<Error>,
    /// A unit or a heading shows that the numbers are seconds.
    are_seconds: bool,
    least: f64,
    most: f64,
    most_decimals: usize,
    has_part_of_a_minute: bool,
    /// Taken as days, one of them is no whole number of seconds.
    is_inexact_as_days: bool,
}

impl Numbers {
    fn add(&mut self, row: &Row) {
        if self.are_seconds {
            return;
        }
        let Ok(number) = row.number(self.column) else {
            self.are_seconds = row.text(self.column).ends_with('s');
            return;
        };
        let Some(number) = number else { return };
        if self.refusal.is_none() {
            // Only `trace convert` writes all of these columns, and it writes seconds.
            let is_converted = ["am_gpus", "off_rack_slowdown", "instance"].iter().all(|column| row.has_column(column));
            self.are_seconds = is_converted || row.heading(self.column).to_lowercase().ends_with("_s");
            let advice = format!("format them as dates or times, or for seconds call the column {}_s", self.column);
            let cause = format!("these look like a spreadsheet's days; {advice}");
            self.refusal = Some(row.place.error(row.complain(self.column, cause)));
        }
        let decimals = row.text(self.column).split_once(['.', ',']).map_or("", |(_, decimals)| decimals);
        self.most_decimals = self.most_decimals.max(decimals.trim_end_matches('0').len());
        self.least = self.least.min(number);
        self.most = self.most.max(number);
        self.has_part_of_a_minute |= number % 60.0 != 0.0;
        let seconds = number * SECONDS_IN_A_DAY;
        self.is_inexact_as_days |= !seconds.is_finite() || (seconds - seconds.round()).abs() >= 0.05;
    }

    /// Whole numbers that span over a year of days, or that are all whole minutes, are likelier to be seconds.
    fn look_like_dates(&self) -> bool {
        let could_be_seconds =
            self.most_decimals == 0 && (!self.has_part_of_a_minute || self.most - self.least > 366.0);
        DAY_NUMBERS.contains(&self.least) && DAY_NUMBERS.contains(&self.most) && !could_be_seconds
    }

    /// As 0.006944444 is ten minutes. Nobody would write so many decimals of a second.
    fn look_like_parts_of_a_day(&self) -> bool {
        self.most < 7.0 && self.most_decimals > 4 && !self.is_inexact_as_days
    }

    fn refuse_unless_seconds(self) -> Result<()> {
        self.refusal.filter(|_| !self.are_seconds).map_or(Ok(()), Err)
    }
}
