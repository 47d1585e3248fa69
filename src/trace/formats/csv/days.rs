//! Tells seconds from the days that a spreadsheet saves when a date or a time is formatted as a number.

/// A spreadsheet's numbers for the days from 2000 to 2050.
const DAY_NUMBERS: std::ops::Range<f64> = 36_526.0..55_000.0;
const SECONDS_IN_A_DAY: f64 = 86_400.0;

pub const CAUSE: &str = "these look like a spreadsheet's days";

/// The plain numbers in a column of times.
#[derive(Default)]
pub struct Numbers {
    least: Option<f64>,
    most: f64,
    most_decimals: usize,
    has_part_of_a_minute: bool,
    /// Taken as days, one of them is no whole number of seconds.
    is_inexact_as_days: bool,
}

impl Numbers {
    /// `text` is the number as it is written.
    pub fn add(&mut self, number: f64, text: &str) {
        let decimals = text.split_once(['.', ',']).map_or("", |(_, decimals)| decimals);
        self.most_decimals = self.most_decimals.max(decimals.trim_end_matches('0').len());
        self.least = Some(self.least.map_or(number, |least| least.min(number)));
        self.most = self.most.max(number);
        self.has_part_of_a_minute |= number % 60.0 != 0.0;
        let seconds = number * SECONDS_IN_A_DAY;
        self.is_inexact_as_days |= !seconds.is_finite() || (seconds - seconds.round()).abs() >= 0.05;
    }

    /// Whole numbers that span over a year of days, or that are all whole minutes, are likelier to be seconds.
    pub fn look_like_dates(&self) -> bool {
        let Some(least) = self.least else { return false };
        let could_be_seconds = self.most_decimals == 0 && (!self.has_part_of_a_minute || self.most - least > 366.0);
        DAY_NUMBERS.contains(&least) && DAY_NUMBERS.contains(&self.most) && !could_be_seconds
    }

    /// As 0.006944444 is ten minutes. Nobody would write so many decimals of a second.
    pub fn look_like_parts_of_a_day(&self) -> bool {
        self.most < 7.0 && self.most_decimals > 4 && !self.is_inexact_as_days
    }
}
