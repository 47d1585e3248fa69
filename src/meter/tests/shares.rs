//! The arithmetic of shares, in memory and vcores.

use crate::meter::filling::{Claim, Stake, divide};
use crate::meter::share::{Scale, fitted, scaled};
use crate::model::ids::QueueId;
use crate::model::resource::Resource;

const EVEN: Stake = Stake { weight: 1.0, minimum: 0, by_memory: false };

fn share([memory, vcores]: [i64; 2]) -> Resource {
    Resource::new(memory, vcores)
}

/// What each demand is granted, in the order given.
fn granted(supply: [i64; 2], demands: &[([i64; 2], Stake)]) -> Vec<[i64; 2]> {
    let claim = |(index, &(demand, stake))| Claim::new(QueueId(index), share(demand), stake);
    let mut claims: Vec<Claim> = (0..).zip(demands).map(claim).collect();
    claims.sort_by(Claim::order);
    divide(share(supply), 2, &mut claims);
    claims.sort_by_key(|claim| claim.queue);
    claims.iter().map(|claim| [claim.granted.memory_mb(), claim.granted.vcores()]).collect()
}

#[test]
fn a_share_shrinks_until_its_tightest_resource_fits() {
    assert_eq!(fitted(share([80, 40]), share([20, 30])), share([20, 10]));
    assert_eq!(fitted(share([40, 80]), share([30, 20])), share([10, 20]));
}

#[test]
fn scaling_is_exact_where_the_product_passes_64_bits() {
    assert_eq!(scaled(share([1 << 40, 8]), 3 << 30, 4 << 30), share([3 << 38, 6]));
}

#[test]
fn any_amount_is_no_part_of_a_resource_that_the_cluster_lacks() {
    let scale = Scale { cluster: share([200, 0]), dimensions: 2 };
    assert_eq!(scale.fractions(share([50, 3]))[..3], [0.25, 0.0, 0.0]);
}

#[test]
fn a_claim_grows_on_after_a_resource_that_it_does_not_need_runs_out() {
    let demands = [([90, 0], EVEN), ([0, 95], EVEN), ([80, 0], EVEN)];
    assert_eq!(granted([100, 100], &demands), [[50, 0], [0, 95], [50, 0]]);
}

#[test]
fn claims_without_memory_are_compared_by_their_dominant_shares() {
    let by_memory = Stake { by_memory: true, ..EVEN };
    assert_eq!(granted([100, 100], &[([0, 80], by_memory), ([0, 70], by_memory)]), [[0, 50], [0, 50]]);
}

#[test]
fn a_minimum_that_is_just_met_changes_nothing() {
    let demands = [([90, 0], Stake { minimum: 50, ..EVEN }), ([90, 0], EVEN)];
    // Half of 101, rounded down.
    assert_eq!(granted([101, 0], &demands), [[50, 0], [50, 0]]);
}
