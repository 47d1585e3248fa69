//! The times at which the charts have a point.

use super::script::{Script, cluster, gb};
use crate::meter::history::{History, Point};
use crate::model::time::{HOUR, Millis, SECOND};

fn history(leaves: usize, end: Millis) -> History {
    let mut history = History::new(vec!["leaf".into(); leaves]);
    while history.next_time() <= end {
        history.push(Point { time: history.next_time(), ..Point::default() });
    }
    history.end_with(Point { time: end, ..Point::default() });
    history
}

fn interval(history: &History) -> Millis {
    history.points[1].time
}

#[test]
fn intervals_are_merged_on_reaching_a_number_that_falls_with_the_leaves() {
    // 40,000 points for all leaves, within 360 and 1,800 for each.
    for (leaves, most) in [(1, 1800), (40, 1000), (400, 360)] {
        let intervals = [most - 1, most].map(|tenths| interval(&history(leaves, tenths * 100)));
        assert_eq!(intervals, [100, 500], "{leaves} leaves");
    }
}

#[test]
fn a_picture_has_the_shortest_round_interval_that_gives_fewer_than_360() {
    assert_eq!(interval(&history(1, HOUR - 1).coarse()), 10 * SECOND);
    assert_eq!(interval(&history(1, HOUR).coarse()), 30 * SECOND);
}

#[test]
fn a_last_interval_of_less_than_half_the_length_joins_the_one_before() {
    let times = |end| history(1, end).points.iter().map(|point| point.time).collect::<Vec<_>>();
    assert_eq!(times(249), [0, 100, 249]);
    assert_eq!(times(250), [0, 100, 200, 250]);
    assert_eq!(times(30), [0, 30]);
}

#[test]
fn a_point_leaves_out_what_happens_at_its_own_time() {
    let mut script = Script::new(cluster(10, &[("a", 100.0)]));
    let app = script.start("a", "ann", 1, gb(1));
    script.at(1).run(app, 1, gb(1));
    let points = script.at(2).report().history.points;
    assert_eq!([10, 11].map(|index| (points[index].time, points[index].totals.allocated)), [(1000, 0), (1100, 1)]);
}
