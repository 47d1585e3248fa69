//! Notices Unix times that a spreadsheet has saved with too few digits.

use crate::model::time::{LONGEST_RUN, SECOND};

pub const ADVICE: &str = "a spreadsheet has rounded this Unix time; export the column again, as whole numbers";

/// Whether a number such as `1.70929E+12` is a date whose last digit stands for over a second.
/// `unit` is in milliseconds.
pub fn has_rounded_a_date(text: &str, unit: f64) -> bool {
    let Some((digits, exponent)) = text.split_once(['e', 'E']) else { return false };
    let (Ok(number), Ok(exponent)) = (text.parse::<f64>(), exponent.parse::<f64>()) else { return false };
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    number * unit > LONGEST_RUN as f64 && libm::pow(10.0, exponent - decimals as f64) * unit > SECOND as f64
}
