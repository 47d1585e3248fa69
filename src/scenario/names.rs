//! Keeps application names unique, since random draws and output rows are keyed by them.

use crate::trace::serial_number;
use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};

#[derive(Default)]
pub struct AppNames {
    single: NameSet,
    /// For each stem, the count of its series, whose members are not spelled out.
    series: FxHashMap<String, u64>,
    /// For each stem, the lowest number among single names that look like members of its series.
    lowest_single: FxHashMap<String, u64>,
    /// Digests of what comes before the final number of each single name.
    stems: FxHashSet<u128>,
    /// By stem.
    sequences: FxHashMap<String, NameSequence>,
    /// For each name that came again, how often it has come.
    repeats: FxHashMap<String, u64>,
}

/// A trace may bring millions of names, so only digests are kept. Names that differ only in a last digit share an entry,
/// which has a bit for each.
#[derive(Default)]
struct NameSet(FxHashMap<[u8; 12], u16>);

impl NameSet {
    fn entry_and_bit(name: &str) -> ([u8; 12], u16) {
        let (start, bit) = match name.as_bytes() {
            [start @ .., digit @ b'0'..=b'9'] => (start, digit - b'0'),
            whole => (whole, 10),
        };
        (Sha256::digest(start)[..12].try_into().expect("twelve bytes"), 1 << bit)
    }

    /// False if the name was there already.
    fn insert(&mut self, name: &str) -> bool {
        let (entry, bit) = NameSet::entry_and_bit(name);
        let bits = self.0.entry(entry).or_default();
        std::mem::replace(bits, *bits | bit) & bit == 0
    }

    fn contains(&self, name: &str) -> bool {
        let (entry, bit) = NameSet::entry_and_bit(name);
        self.0.get(&entry).is_some_and(|bits| bits & bit != 0)
    }
}

/// Names with one stem and rising numbers, as most traces have. Such names cannot repeat, so only the ends are kept.
#[derive(Default)]
pub struct NameSequence {
    stem: String,
    numbers: Option<(u64, u64)>,
}

impl NameSequence {
    /// `None` if the name breaks the sequence.
    pub fn followed_by(self, name: &str) -> Option<NameSequence> {
        let (stem, number) = (stem_of(name), serial_number(name)?);
        match self.numbers {
            None => Some(NameSequence { stem: stem.into(), numbers: Some((number, number)) }),
            Some((first, last)) => {
                (stem == self.stem && number > last).then_some(NameSequence { numbers: Some((first, number)), ..self })
            }
        }
    }

    /// `name` has the sequence's stem.
    fn may_hold(&self, name: &str) -> bool {
        let numbers = self.numbers.zip(serial_number(name));
        numbers.is_some_and(|((first, last), number)| (first..=last).contains(&number))
    }
}

fn stem_of(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}

impl AppNames {
    /// False if another name has the sequence's stem, and so might be in it.
    pub fn claim_sequence(&mut self, sequence: NameSequence) -> bool {
        let meets_series = sequence.stem.strip_suffix('-').is_some_and(|stem| self.series.contains_key(stem));
        let is_free = !meets_series && self.stems.insert(digest(&sequence.stem));
        if is_free {
            self.sequences.insert(sequence.stem.clone(), sequence);
        }
        is_free
    }

    /// False if the name is taken.
    pub fn claim(&mut self, name: &str) -> bool {
        if self.is_in_a_series(name) {
            return false;
        }
        if let Some((stem, number)) = stem_and_number(name) {
            let lowest = self.lowest_single.entry(stem.into()).or_insert(number);
            *lowest = number.min(*lowest);
        }
        self.stems.insert(digest(stem_of(name)));
        self.single.insert(name)
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.is_in_a_series(name) || self.single.contains(name)
    }

    fn is_in_a_series(&self, name: &str) -> bool {
        self.sequences.get(stem_of(name)).is_some_and(|sequence| sequence.may_hold(name))
            || stem_and_number(name)
                .is_some_and(|(stem, number)| self.series.get(stem).is_some_and(|&count| number < count))
    }

    /// Claims `stem-0`, `stem-1` and so on. False if any is taken.
    pub fn claim_series(&mut self, stem: &str, count: u64) -> bool {
        let meets_single = self.lowest_single.get(stem).is_some_and(|&lowest| lowest < count);
        count == 0 || (!meets_single && self.series.insert(stem.into(), count).is_none())
    }

    /// Claims `name~2`, or the next of that form that is free.
    pub fn claim_variant(&mut self, name: &str) -> String {
        loop {
            let repeats = self.repeats.entry(name.into()).or_insert(1);
            *repeats += 1;
            let variant = format!("{name}~{repeats}");
            if self.claim(&variant) {
                return variant;
            }
        }
    }
}

fn digest(name: &str) -> u128 {
    u128::from_le_bytes(Sha256::digest(name)[..16].try_into().expect("sixteen bytes"))
}

fn stem_and_number(name: &str) -> Option<(&str, u64)> {
    let (stem, digits) = name.rsplit_once('-')?;
    digits.parse().ok().filter(|number: &u64| number.to_string() == digits).map(|number| (stem, number))
}

#[test]
fn names_that_share_an_entry_stay_apart() {
    let (mut set, names) = (NameSet::default(), ["j_1", "j_10", "j_11", "j_19", "j_", "j_01", "7", "é"]);
    for name in names {
        assert!(!set.contains(name) && set.insert(name), "{name}");
    }
    assert!(names.iter().all(|name| set.contains(name) && !set.insert(name)));
}
