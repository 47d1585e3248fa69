//! The worked examples of the vendors' documentation.

use super::rules::adjusted;
use super::{Dataproc, EmrManaged, Rules};
use crate::model::autoscale::{Autoscaler, GroupView, Metrics, Observation};
use crate::model::fleet::{
    AdjustmentType, CapacityUnit, Comparison, DataprocSettings, ManagedSettings, Rule, RuleMetric, Statistic,
};
use crate::model::resource::Resource;
use crate::model::time::{HOUR, MINUTE, Millis};

const GB: i64 = 1024;

fn group(size: u32, max: u32) -> GroupView {
    GroupView {
        is_own: true,
        is_primary: true,
        node: Resource::new(GB, 1),
        weight: 1,
        size,
        max,
        ..GroupView::default()
    }
}

fn load(allocated_gb: i64, available_gb: i64, pending_gb: i64) -> Metrics {
    let [allocated, available, pending] = [allocated_gb, available_gb, pending_gb].map(|gb| Resource::new(gb * GB, 0));
    Metrics { allocated, available, pending, pending_containers: pending_gb as u64, ..Metrics::default() }
}

/// Shows the autoscaler the cluster, and gives the groups the sizes that it decides on.
fn step(autoscaler: &mut dyn Autoscaler, now: Millis, metrics: Metrics, groups: &mut [GroupView]) -> Vec<u32> {
    groups.iter_mut().filter(|group| group.label.is_empty()).for_each(|group| group.metrics = metrics);
    let cluster = Observation { now, metrics, groups: groups.to_vec(), ..Observation::default() };
    for resize in autoscaler.decide(&cluster).unwrap() {
        groups[resize.group].size = resize.size;
    }
    groups.iter().map(|group| group.size).collect()
}

fn dataproc(factor: f64, fraction: f64) -> Dataproc {
    Dataproc::new(DataprocSettings { cooldown: 2 * MINUTE, factors: [factor; 2], min_worker_fractions: [fraction; 2] })
}

#[test]
fn dataproc_rounds_a_scale_up_up_and_a_scale_down_towards_zero() {
    let changes = [5.0, 0.8, -5.0, -0.8, -1.5].map(|excess| dataproc(0.5, 0.0).change(excess, 10));
    assert_eq!(changes, [3, 1, -2, 0, 0]);
}

#[test]
fn dataproc_makes_no_change_below_the_minimum_worker_fraction() {
    let change = |excess, fraction, current| dataproc(1.0, fraction).change(excess, current);
    assert_eq!(
        [change(5.0, 0.05, 100), change(5.0, 0.1, 100), change(-5.0, 0.05, 100), change(-4.0, 0.05, 100)],
        [5, 0, -5, 0]
    );
    assert_eq!([2.0, 1.0, -2.0, -1.0].map(|excess| change(excess, 0.1, 20)), [2, 0, -2, 0]);
    // 0.07 x 100 is a little over 7 in floating point.
    assert_eq!((change(7.0, 0.07, 100), dataproc(0.07, 0.0).change(100.0, 1)), (7, 7));
}

#[test]
fn dataproc_adds_its_factor_of_the_pending_memory() {
    let added = |factor| step(&mut dataproc(factor, 0.0), 2 * MINUTE, load(10, 0, 50), &mut [group(10, 100)])[0] - 10;
    assert_eq!([0.5, 0.1, 0.0].map(added), [25, 5, 0]);
}

#[test]
fn dataproc_averages_over_the_cooldown_and_counts_free_room_only_while_something_is_pending() {
    let (mut autoscaler, mut groups) = (dataproc(1.0, 0.0), [group(10, 100)]);
    assert_eq!(step(&mut autoscaler, MINUTE, load(6, 4, 8), &mut groups), [10]);
    // The mean of 6 + 4 + 8, and of 6.
    assert_eq!(step(&mut autoscaler, 2 * MINUTE, load(6, 4, 0), &mut groups), [12]);
}

#[test]
fn dataproc_divides_workers_by_weight_within_the_bounds() {
    let sizes = |weights: [u32; 2], maxima: [u32; 2]| {
        let mut groups =
            [0, 1].map(|index| GroupView { weight: weights[index], ..group(2 - 2 * index as u32, maxima[index]) });
        step(&mut dataproc(1.0, 0.0), 2 * MINUTE, load(2, 0, 28), &mut groups)
    };
    assert_eq!(sizes([2, 1], [100, 100]), [20, 10]);
    assert_eq!(sizes([1, 1], [10, 100]), [10, 20]);
    assert_eq!(sizes([1, 0], [100, 100]), [30, 0]);
    assert_eq!(sizes([1, 1], [100, 0]), [30, 0]);
}

#[test]
fn dataproc_cancels_a_scale_down_only_if_it_needs_all_the_leaving_workers() {
    let size = |pending_gb| {
        let mut groups = [GroupView { leaving: 3, is_resizing: true, ..group(5, 100) }];
        step(&mut dataproc(1.0, 0.0), 2 * MINUTE, load(5, 0, pending_gb), &mut groups)[0]
    };
    assert_eq!([2, 3, 40].map(size), [5, 8, 8]);
}

#[test]
fn a_rules_adjustment_follows_application_auto_scaling() {
    use AdjustmentType::{Change, Exact, Percent};
    assert_eq!([adjusted(3, 5, Change), adjusted(3, 5, Exact)], [8, 5]);
    let chain = [10, 30, -10, -30].iter().scan(10, |size, &percent| {
        *size = adjusted(*size as u32, percent, Percent);
        Some(*size)
    });
    assert_eq!(chain.collect::<Vec<_>>(), [11, 14, 13, 10]);
    // 12.7 nodes are 12, 0.67 is 1, -0.58 is -1, and -6.67 is -6.
    let changes = [(127, 10), (67, 1), (58, -1), (667, -1)]
        .map(|(size, percent)| adjusted(size, percent, Percent) - i64::from(size));
    assert_eq!(changes, [12, 1, -1, -6]);
}

/// The limits are the minimum, the maximum, and the most on-demand and core units.
fn managed([minimum, maximum, maximum_on_demand, maximum_core]: [u64; 4]) -> EmrManaged {
    let (unit, scale_down_delay) = (CapacityUnit::Instances, 5 * MINUTE);
    EmrManaged::new(ManagedSettings { unit, minimum, maximum, maximum_on_demand, maximum_core, scale_down_delay })
}

/// Core on-demand, core spot, task on-demand and task spot. A size of 0 stands for a group that does not exist.
fn emr_groups(sizes: [u32; 4]) -> Vec<GroupView> {
    let view = |(index, size): (usize, u32)| GroupView {
        is_primary: index < 2,
        is_spot: index % 2 == 1,
        ..group(size, 1000 * size)
    };
    sizes.into_iter().enumerate().map(view).collect()
}

fn under_endless_demand(sizes: [u32; 4], limits: [u64; 4]) -> Vec<u32> {
    step(&mut managed(limits), MINUTE, load(0, 0, 1000), &mut emr_groups(sizes))
}

#[test]
fn managed_scaling_meets_amazons_first_five_scenarios() {
    assert_eq!(under_endless_demand([1, 0, 1, 1], [1, 20, 20, 20]), [18, 0, 1, 1]);
    assert_eq!(under_endless_demand([2, 0, 0, 1], [2, 20, 20, 2]), [2, 0, 0, 18]);
    assert_eq!(under_endless_demand([1, 0, 1, 0], [1, 20, 20, 12]), [12, 0, 8, 0]);
    assert_eq!(under_endless_demand([0, 1, 0, 1], [1, 20, 0, 20]), [0, 19, 0, 1]);
    assert_eq!(under_endless_demand([1, 0, 1, 1], [1, 20, 7, 7]), [6, 0, 1, 13]);
}

#[test]
fn managed_scaling_splits_at_the_on_demand_and_core_maxima() {
    assert_eq!(under_endless_demand([1, 0, 0, 1], [2, 100, 10, 100]), [10, 0, 0, 90]);
    assert_eq!(under_endless_demand([1, 0, 1, 0], [2, 100, 100, 17]), [17, 0, 83, 0]);
}

/// Amazon's sixth scenario, in which AMs run on core nodes.
#[test]
fn managed_scaling_follows_each_labels_own_demand() {
    let mut groups = emr_groups([1, 0, 1, 1]);
    (groups[0].label, groups[0].metrics) = ("CORE".into(), load(1, 0, 3));
    assert_eq!(step(&mut managed([1, 20, 10, 20]), MINUTE, load(2, 0, 1000), &mut groups), [4, 0, 6, 10]);
}

#[test]
fn managed_scaling_removes_task_before_core_and_spot_before_on_demand_down_to_the_minimum() {
    let left = |allocated_gb| {
        step(&mut managed([3, 20, 20, 20]), HOUR, load(allocated_gb, 0, 0), &mut emr_groups([5, 0, 5, 5]))
    };
    assert_eq!([12, 7, 0].map(left), [[5, 0, 5, 2], [5, 0, 2, 0], [3, 0, 0, 0]]);
}

/// EMR's `ContainerPendingRatio` is the pending containers over the allocated ones, or the pending ones if there are none.
#[test]
fn a_rule_compares_the_ratio_of_pending_containers_with_its_threshold() {
    let fires = |comparison, pending_containers, allocated_containers| {
        let rule = Rule {
            name: "grow".into(),
            metric: RuleMetric::ContainerPendingRatio,
            statistic: Statistic::Average,
            comparison,
            threshold: 2.0,
            period: MINUTE,
            evaluation_periods: 1,
            adjustment: 1,
            adjustment_type: AdjustmentType::Change,
            cooldown: 0,
        };
        let metrics = Metrics { pending_containers, allocated_containers, ..Metrics::default() };
        step(&mut Rules::new(&[rule]), MINUTE, metrics, &mut [group(1, 9)]) == [2]
    };
    for (comparison, expected) in [
        (Comparison::Below, [true, false, false]),
        (Comparison::AtMost, [true, true, false]),
        (Comparison::AtLeast, [false, true, true]),
        (Comparison::Above, [false, false, true]),
    ] {
        assert_eq!([7, 8, 9].map(|pending| fires(comparison, pending, 4)), expected);
        assert_eq!([1, 2, 3].map(|pending| fires(comparison, pending, 0)), expected);
    }
}
