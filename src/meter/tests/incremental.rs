//! The shortcuts that make the meter fast, against slow and obvious sums over random changes.

use super::script::cluster;
use crate::meter::balance::{Position, UserBalance};
use crate::meter::entitlement::Entitlements;
use crate::meter::share::Scale;
use crate::meter::terms::TermsByQueue;
use crate::model::draw::DrawKey;
use crate::model::ids::{PartitionId, QueueId};
use crate::model::resource::Resource;
use crate::model::settings::CalculatorKind;

#[test]
fn user_balance_agrees_with_trying_every_level() {
    for weights in [&[1.0][..], &[1.0, 0.5, 0.25, 0.0]] {
        let mut draws = DrawKey::new(1, &["users"]).item(0);
        let (mut balance, mut users) = (UserBalance::default(), [Position::default(); 7]);
        for _ in 0..5000 {
            let weight = weights[draws.below(weights.len() as u64) as usize];
            let position = Position { held: draws.below(20) as i64, demand: draws.below(40) as i64, weight };
            balance.replace(std::mem::replace(&mut users[draws.below(7) as usize], position), position);
            let held: i64 = users.iter().map(|user| user.held).sum();
            let due = |level: i64| users.iter().map(move |user| user.demand.min((level as f64 * user.weight) as i64));
            let level = (0..=160).rev().find(|&level| due(level).sum::<i64>() <= held).unwrap();
            let missing: i64 = due(level).zip(&users).map(|(due, user)| (due - user.held).max(0)).sum();
            assert_eq!(balance.settle(), missing);
        }
    }
}

#[test]
fn entitlements_do_not_depend_on_how_the_demands_came_about() {
    let tree = [("a", 50.0), ("a.x", 70.0), ("a.y", 30.0), ("a.z", 0.0), ("b", 35.0), ("c", 15.0), ("c.x", 100.0)];
    for calculator in [CalculatorKind::Memory, CalculatorKind::Dominant] {
        let mut setup = cluster(1, &tree);
        (setup.scheduler.calculator, setup.queues[1].shares[0].maximum_capacity) =
            (calculator, crate::model::queue::Amount::Percent(70.0));
        let scale = Scale { cluster: setup.nodes[0].capacity, dimensions: setup.scheduled_dimensions() };
        let mut terms = TermsByQueue::new(setup.clone().into(), PartitionId::UNLABELLED, scale);
        let fresh = || Entitlements::new(&setup);
        let leaves: Vec<QueueId> = setup.leaves().collect();
        let (mut kept, mut demands) = (fresh(), vec![Resource::ZERO; leaves.len()]);
        let mut draws = DrawKey::new(1, &["queues"]).item(0);
        for _ in 0..5000 {
            for _ in 0..=draws.below(2) {
                let leaf = draws.below(leaves.len() as u64) as usize;
                let size = Resource::new(draws.below(300) as i64, draws.below(300) as i64);
                demands[leaf] = scale.share(size * draws.below(4) as i64);
                kept.set_demand(leaves[leaf], demands[leaf], &mut terms);
            }
            kept.refresh(&mut |_, _| {});
            let mut anew = fresh();
            for (&leaf, &demand) in leaves.iter().zip(&demands) {
                anew.set_demand(leaf, demand, &mut terms);
            }
            anew.refresh(&mut |_, _| {});
            for &leaf in &leaves {
                assert_eq!(kept.of(leaf).entitled, anew.of(leaf).entitled, "{leaf} with {demands:?}");
            }
            assert!(
                leaves.iter().map(|&leaf| kept.of(leaf).entitled).sum::<Resource>().within(&scale.share(scale.cluster))
            );
        }
    }
}
