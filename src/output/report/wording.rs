//! Numbers and names as the report shows them.

use crate::comparison::{Mean, Variant};
use crate::escape::{markup, printable, without_folders};
use crate::model::time::{Millis, seconds};
use crate::output::round_number;
use crate::output::text::time;

const LONGEST_NAME: usize = 120;

/// Three digits or the whole number, with commas.
pub fn amount(value: f64) -> String {
    let mut text = round_number(value);
    let first_digit = usize::from(text.starts_with('-'));
    let mut end = text.find('.').unwrap_or(text.len());
    while end > first_digit + 3 {
        end -= 3;
        text.insert(end, ',');
    }
    text
}

/// A length of time, or a time since the start.
pub fn duration(length: Millis) -> String {
    time(seconds(length))
}

/// Words as HTML, without the folders of their paths.
pub fn text(words: &str) -> String {
    markup(&without_folders(words))
}

pub fn quoted(variant: &Variant) -> String {
    format!("“{}”", name(&variant.label))
}

/// `None` for a single seed. Seeds that all agree say nothing about chance, so they give no interval either.
pub fn interval_text(mean: Mean, signed: impl Fn(f64) -> String) -> Option<String> {
    let [low, high] = mean.interval?;
    Some(if mean.has_width() { format!("{} to {}", signed(low), signed(high)) } else { "same in every seed".into() })
}

pub fn gb_seconds(value: f64) -> String {
    amount(value) + " GB-s"
}

pub fn counted(count: f64, noun: &str) -> String {
    format!("{} {noun}{}", amount(count), if count == 1.0 { "" } else { "s" })
}

/// A path in a name loses its folders, and a long name loses its middle, so that it cannot swell the page.
pub fn name(text: &str) -> String {
    let text = &without_folders(text);
    let length = text.chars().count();
    if length <= LONGEST_NAME {
        return printable(text);
    }
    let (start, end) = (text.chars().take(LONGEST_NAME / 2), text.chars().skip(length - LONGEST_NAME / 2));
    printable(&start.chain(['…']).chain(end).collect::<String>())
}

/// As in "a, b and c", or "a, b and 5 more".
pub fn enumeration(mut items: Vec<String>, most: usize) -> String {
    if items.len() > most {
        let more = items.split_off(most - 1).len();
        items.push(format!("{more} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Keeps a chart's data short.
pub fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

#[test]
fn amounts_have_commas() {
    assert_eq!(
        [0.1234, 999.0, -100.0, 1000.0, -1_234_567.8].map(amount),
        ["0.123", "999", "-100", "1,000", "-1,234,568"]
    );
}
