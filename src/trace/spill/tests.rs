use super::sorter::MAX_MERGED_RUNS;
use super::*;
use crate::trace::formats::testing::{assert_spilling_changes_nothing, read_with};
use itertools::Itertools;
use std::sync::Arc;

/// A key, and the place in the input.
type Pair = (u64, u64);

impl Record for Pair {
    fn bytes(&self) -> usize {
        1
    }
}

/// Enough for two passes of merging if each is a run, and for several blocks if few are.
const COUNT: u64 = (2 * MAX_MERGED_RUNS * MAX_MERGED_RUNS) as u64;
const BUDGETS: [usize; 4] = [0, 50, 7000, usize::MAX];

fn scattered(index: u64, range: u64) -> u64 {
    index.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(20) % range
}

fn pairs() -> impl Iterator<Item = Pair> {
    (0..COUNT).map(|index| (scattered(index, 100), index))
}

fn all<T>(records: Records<T>) -> Vec<T> {
    records.collect::<Result<_>>().unwrap()
}

#[test]
fn a_sort_is_stable_under_any_budget() {
    for budget in BUDGETS {
        let mut sorter = Sorter::new(|a: &Pair, b| a.0.cmp(&b.0), budget);
        pairs().for_each(|pair| sorter.push(pair).unwrap());
        assert_eq!(all(sorter.sorted().unwrap()), pairs().sorted().collect_vec());
    }
}

#[test]
fn readers_of_one_spool_keep_their_own_places() {
    for budget in BUDGETS {
        let spool = Arc::new(Spool::of(pairs().map(Ok), budget).unwrap());
        let both = Arc::clone(&spool).records().zip_eq(spool.records()).map(|(a, b)| (a.unwrap(), b.unwrap()));
        assert!(both.eq(pairs().zip(pairs())));
    }
}

#[test]
fn the_parts_of_a_group_join_in_order() {
    for budget in BUDGETS {
        let mut groups = Groups::new(budget);
        pairs().for_each(|(key, index)| groups.part(key, 1, Vec::new).unwrap().push(index));
        let joined = all(groups.joined(|earlier, later| earlier.extend(later)).unwrap());
        assert_eq!(joined, pairs().into_group_map().into_iter().sorted().collect_vec());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_says_what_to_do() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let message = scratch::Scratch::in_file(full).append(pairs().map(Ok)).unwrap_err().to_string();
    assert!(message.contains("No space left") && message.contains("set TMPDIR"), "{message}");
}

/// Makes three shards that overlap. Each row draws its cells with the function that it is given.
fn assert_shards_agree(format: &str, row: impl Fn(&dyn Fn(u64) -> u64) -> String) {
    let draws = std::cell::Cell::new(0);
    let draw = |range| scattered(scattered(draws.replace(draws.get() + 1), u64::MAX), range);
    let rows = (0..400).map(|_| row(&draw) + "\n").collect_vec();
    let shards = [&rows[..150], &rows[140..300], &rows[300..]].map(<[String]>::concat);
    let shards = shards.each_ref().map(String::as_str);
    let found = read_with(&shards, |source| source.skip_bad_rows = true).unwrap();
    assert_eq!(found.trace.format.name, format);
    assert!(found.jobs.len() > 20 && !found.skipped().is_empty());
    assert_spilling_changes_nothing(&shards, |source| source.skip_bad_rows = true);
}

#[test]
fn scattered_rows_give_the_same_trace_from_disk() {
    assert_shards_agree("alibaba-2018", |draw| {
        let (task, parent, job, start) = (draw(9), draw(20), draw(90), draw(8));
        format!("M{task}_{parent},{},j_{job},1,Terminated,{start},{},50,0.5", draw(9), 6 + draw(9))
    });
    assert_shards_agree("alibaba-gpu", |draw| {
        format!("pod-{},{}500,900,1,460,,BE,Running,{},90,{}", draw(200), draw(4), draw(9), 60 + draw(40))
    });
    assert_shards_agree("google-2011", |draw| {
        let (time, job, task, kind) = (700 + draw(50), draw(50), draw(3), draw(9));
        format!("{time}000000,,{job},{task},5,{kind},user{},0,{},0.0{},0.01,0,0", draw(3), draw(12), draw(9))
    });
    assert_shards_agree("yarn-apps", |draw| {
        let times = format!(r#""startedTime": 15000000{}0000, "elapsedTime": {}000"#, draw(9), 1 + draw(9));
        format!(r#"{{"id": "application_1_{}", {times}, "memorySeconds": {}}}"#, draw(200), draw(5) * 9000)
    });
}

#[test]
fn a_second_listing_is_reported_in_its_place_among_the_other_skips() {
    let app = |id: &str, elapsed: u64| {
        format!(r#"{{"id": "{id}", "startedTime": 1500000000000, "elapsedTime": {elapsed}, "memorySeconds": 9000}}"#)
    };
    let text = [app("z", 1000), app("a", 1000), "{}".into(), app("z", 2000), r#"{"id": "b"}"#.into(), app("a", 500)];
    let found = read_with(&[&text.join("\n")], |source| source.skip_bad_rows = true).unwrap();
    let again = "listed again, and the newest listing counts";
    assert_eq!(found.skipped(), [("empty", 1), (again, 2), ("malformed", 1)]);
    assert!(found.trace.report.skipped[again].first.ends_with(":1"));
    assert_eq!(found.jobs.iter().map(|job| &job.name).collect_vec(), ["z", "a"]);
}
