//! A first look through a CSV trace, for what no single row can show: the order of its rows and of its dates, and
//! times that a spreadsheet has left as days.

use super::TABLE;
use super::days::{self, Numbers};
use super::times::{self, DateOrder, DateOrders};
use crate::model::error::{Error, Result};
use crate::trace::formats::Source;
use crate::trace::formats::cells::Row;

#[derive(Default)]
pub struct Survey {
    pub date_order: Option<DateOrder>,
    /// Whether the rows are in order of time. If so, an application is complete once a later one starts. If not, its
    /// rows may be anywhere.
    pub is_sorted: bool,
}

pub fn survey(source: &Source) -> Result<Survey> {
    let mut orders = DateOrders::default();
    let [mut submits, mut durations] = ["submit", "duration"].map(|column| Times { column, ..Times::default() });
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
    if submits.numbers.look_like_dates() || submits.numbers.look_like_parts_of_a_day() {
        submits.refuse_unless_seconds()?;
    }
    if durations.numbers.look_like_parts_of_a_day() {
        durations.refuse_unless_seconds()?;
    }
    let date_order = orders.settled();
    Ok(Survey { date_order, is_sorted: is_sorted && date_order == orders.shown })
}

#[derive(Default)]
struct Times {
    column: &'static str,
    /// The error to give if the numbers are days. It points at the first of them.
    refusal: Option<Error>,
    /// A unit or a heading shows that the numbers are seconds.
    are_seconds: bool,
    numbers: Numbers,
}

impl Times {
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
            let cause = format!("{}; {advice}", days::CAUSE);
            self.refusal = Some(row.place.error(row.complain(self.column, cause)));
        }
        self.numbers.add(number, row.text(self.column));
    }

    fn refuse_unless_seconds(self) -> Result<()> {
        self.refusal.filter(|_| !self.are_seconds).map_or(Ok(()), Err)
    }
}
