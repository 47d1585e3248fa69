//! The names of variants in the report and the pictures, which are for sending to others.

use crate::comparison::Comparison;
use crate::escape::without_folders;
use indexmap::{IndexMap, IndexSet};
use std::path::Path;

/// The comparison with each absolute path among its values cut down to its last name. Values that then read alike, as
/// `/today/conf` and `/next/conf` do, are numbered in the order in which they were given.
pub fn without_paths(comparison: &Comparison) -> Comparison {
    let mut shown = comparison.clone();
    for axis in 0..comparison.keys.len() {
        let mut namesakes = IndexMap::<String, IndexSet<&str>>::new();
        for variant in &comparison.variants {
            namesakes.entry(cut(&variant.values[axis])).or_default().insert(&variant.values[axis]);
        }
        for value in shown.variants.iter_mut().map(|variant| &mut variant.values[axis]) {
            let name = cut(value);
            *value = match namesakes[&name].get_index_of(value.as_str()) {
                Some(index) if namesakes[&name].len() > 1 => format!("{name} ({})", index + 1),
                _ => name,
            };
        }
    }
    for variant in &mut shown.variants {
        variant.label = variant.values.join(" / ");
    }
    shown
}

/// A value that is one path may have spaces, and its folders need not exist where shards are merged.
fn cut(value: &str) -> String {
    let path = Path::new(value);
    match path.file_name() {
        Some(name) if path.is_absolute() => name.to_string_lossy().into(),
        _ => without_folders(value),
    }
}
