//! Whether a name that Hadoop ignores is a near miss of one that it reads.

use super::known;
use super::properties::{AM_PREEMPTION, CAPACITY_PREFIX, MAPREDUCE_CONTAINERS, NODE_RESOURCE_PREFIX, RESOURCE_TYPES};

/// The most edits to a whole property's name, however long it is.
const MAX_EDITS: usize = 2;

/// These include the dashes that a word processor puts for a hyphen.
const SEPARATORS: [char; 5] = ['.', '-', '_', '\u{2011}', '\u{2013}'];

/// The edit distance, ignoring letter case, or `None` if it is above `most`.
fn edits(word: &str, known: &str, most: usize) -> Option<usize> {
    if word.chars().count().abs_diff(known.chars().count()) > most {
        return None;
    }
    Some(strsim::osa_distance(&word.to_lowercase(), &known.to_lowercase())).filter(|&edits| edits <= most)
}

/// For a short name, such as a queue's, an element's or the end of a property's. A quarter of it may differ.
fn short_edits(word: &str, known: &str) -> Option<usize> {
    let length = word.len().max(known.len()).min(100);
    edits(word, known, (length / 4).max(usize::from(length == 3)))
}

pub fn is_near(word: &str, known: &str) -> bool {
    short_edits(word, known).is_some()
}

pub fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let near =
        known.into_iter().filter(|&known| known != word).filter_map(|known| Some((short_edits(word, known)?, known)));
    near.min_by_key(|&(edits, _)| edits).map(|(_, known)| known)
}

/// Whether `name` is `known` with other separators, or with one of its words left out.
pub fn is_reworded(name: &str, known: &str) -> bool {
    let (own, theirs): (Vec<&str>, Vec<&str>) = (name.split(SEPARATORS).collect(), known.split(SEPARATORS).collect());
    let alike = own.iter().zip(&theirs).take_while(|(own, theirs)| own == theirs).count();
    own.concat() == theirs.concat() || (own.len() + 1 == theirs.len() && own[alike..] == theirs[alike + 1..])
}

/// The name among `scheduling` that a whole name was meant to be, unless one of Hadoop's other names is nearer.
pub fn meant_property(name: &str, scheduling: &[String]) -> Option<String> {
    let near = scheduling.iter().filter_map(|known| Some((edits(name, known, MAX_EDITS)?, known))).min();
    match near {
        Some((0, meant)) => Some(meant.clone()),
        Some((count, _)) if known::names().any(|other| edits(name, other, count - 1).is_some()) => None,
        Some((_, meant)) => Some(meant.clone()),
        None => scheduling.iter().find(|known| is_reworded(name, known)).cloned().or_else(|| meant_prefix(name)),
    }
}

/// The same for a name that goes on with a queue or a resource, of which only the start can be known.
fn meant_prefix(name: &str) -> Option<String> {
    let fixed = [
        format!("{CAPACITY_PREFIX}root."),
        format!("{CAPACITY_PREFIX}user."),
        format!("{AM_PREEMPTION}."),
        format!("{RESOURCE_TYPES}."),
        NODE_RESOURCE_PREFIX.into(),
    ];
    fixed.into_iter().chain(MAPREDUCE_CONTAINERS.map(|(_, prefix)| prefix.into())).find_map(|prefix| {
        let (end, _) = name.match_indices('.').nth(prefix.matches('.').count() - 1)?;
        let (start, rest) = name.split_at(end + 1);
        (start != prefix && edits(start, &prefix, MAX_EDITS).is_some()).then(|| format!("{prefix}{rest}"))
    })
}
