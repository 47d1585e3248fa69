//! Worked examples of the order in which the heuristics take parts and hosts.

use super::*;

fn running_on(hosts: &[usize], tag: &str) -> TagCounts {
    let (mut running, part) = (TagCounts::default(), tagged(replicas(0, 1, 1), &[tag], &[]));
    hosts.iter().for_each(|&host| running.add(&part.subject, spot(host), 1));
    running
}

#[test]
fn a_part_is_as_popular_as_its_most_mentioned_tag() {
    let mentions = ["a", "a", "a", "b", "b", "c"].map(|tag| on_node(tag, 0, Some(9), None));
    let parts = vec![
        tagged(replicas(0, 1, 4), &[], &mentions),
        tagged(replicas(1, 1, 4), &["b"], &[]),
        tagged(replicas(2, 1, 4), &["a", "c"], &[]),
    ];
    let layout = greedy::popular_tags(&in_one_rack(&[4], parts, &TagCounts::default())).unwrap();
    assert_eq!(layout.is_placed, [false, false, true]);
}

#[test]
fn fewer_fragments_count_before_spreading_or_packing() {
    // A host with 1 or 2 GB left is a fragment, so a container of 2 GB mends a host of 2 GB and spoils one of 4 GB.
    let running = TagCounts::default();
    for (order, free) in [(NodeOrder::Spread, [8, 2]), (NodeOrder::Pack, [4, 8])] {
        let mut problem = in_one_rack(&free, vec![replicas(0, 1, 2)], &running);
        problem.settings.node_order = order;
        assert_eq!(hosts_of(&greedy::popular_tags(&problem).unwrap()), [[1]], "{order:?}");
    }
}

#[test]
fn a_container_goes_to_the_emptiest_of_the_hosts_where_it_breaks_least() {
    for (noisy, host) in [(&[0][..], 1), (&[0, 1], 2), (&[0, 1, 2], 0)] {
        let shy = tagged(replicas(0, 1, 1), &[], &[on_node("noisy", 0, Some(0), Some(1.0))]);
        let layout = greedy::popular_tags(&in_one_rack(&[9, 8, 7], vec![shy], &running_on(noisy, "noisy"))).unwrap();
        assert_eq!(hosts_of(&layout), [[host]], "{noisy:?}");
    }
}

#[test]
fn a_unit_that_does_not_fit_takes_with_it_only_those_that_cannot_do_without_it() {
    let parts = vec![
        tagged(replicas(0, 1, 1), &["db"], &[]),
        tagged(replicas(1, 1, 1), &[], &[on_node("db", 1, None, None)]),
        tagged(replicas(2, 1, 1), &[], &[on_node("db", 1, None, Some(1.0))]),
        replicas(0, 2, 4),
    ];
    let layout = greedy::popular_tags(&in_one_rack(&[8], parts, &TagCounts::default())).unwrap();
    assert_eq!(layout.is_placed, [false, false, true]);
    assert_eq!(hosts_of(&layout), [vec![], vec![], vec![0], vec![]]);
}

#[test]
fn a_group_that_is_below_its_own_minimum_grows_where_it_has_begun() {
    let db = tagged(replicas(0, 1, 1), &["db"], &[on_node("db", 2, None, None)]);
    let layout = greedy::popular_tags(&in_one_rack(&[9, 8], vec![db], &running_on(&[1], "db"))).unwrap();
    assert_eq!(hosts_of(&layout), [[1]]);
}
