//! Orders that Hadoop gets from Java's collections, and that are the same in every JVM.

use std::cmp::Ordering;

/// What a `HashMap` makes of a string.
fn java_hash(text: &str) -> u32 {
    let hash = text.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash ^ (hash >> 16)
}

/// Puts names, given in order of insertion, in the order of a `HashSet`.
pub fn as_hash_set<'a, T>(items: &mut [T], name: impl Fn(&T) -> &'a str) {
    let buckets = (items.len() * 4).div_ceil(3).next_power_of_two().max(16) as u32;
    items.sort_by_cached_key(|item| java_hash(name(item)) % buckets);
}

/// A stable sort that puts up with a comparison that is not transitive, as some of Hadoop's are not. Even then it
/// gives Java's result, for fewer than 32 items: the opening run is kept, and the rest are inserted by halving.
pub fn sort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let mut falls = items.windows(2).map(|pair| compare(&pair[1], &pair[0]).is_lt());
    let Some(is_falling) = falls.next() else { return };
    let run = 2 + falls.take_while(|&falls| falls == is_falling).count();
    if is_falling {
        items[..run].reverse();
    }
    for next in run..items.len() {
        let mut place = 0..next;
        while !place.is_empty() {
            let middle = place.start.midpoint(place.end);
            if compare(&items[next], &items[middle]).is_lt() { place.end = middle } else { place.start = middle + 1 }
        }
        items[place.start..=next].rotate_right(1);
    }
}
