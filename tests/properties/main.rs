//! What holds of every scenario, tried on seeded random ones. A failure is shrunk to a small scenario file.

mod changes;
mod checks;
#[allow(dead_code, reason = "the other families are the suite's")]
#[path = "../suite/random/mod.rs"]
mod random;
mod shrink;

use checks::{Breach, IS_ACCEPTED, SKIPPING_TURN, TURNS, Trial};
use serde_json::Value;
use std::collections::BTreeMap;

#[cfg(all(feature = "mimalloc", target_os = "linux"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn draw(seed: u64) -> Value {
    if seed % 101 == 100 { random::placement::scenario(seed) } else { random::together::scenario(seed) }
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

#[test]
fn every_property_holds_in_random_scenarios() {
    let (first, count) = (setting("YARNSIM_FIRST_SEED", 0), setting("YARNSIM_RANDOM_SCENARIOS", 2000));
    let (mut trial, mut failures) = (Trial::default(), BTreeMap::<_, Vec<u64>>::new());
    for seed in first..first + count {
        let Err(Breach { property, detail }) = trial.check(&draw(seed), seed) else { continue };
        eprintln!("seed {seed} breaks \"{property}\": {detail:.300}");
        let seeds = failures.entry(property).or_default();
        seeds.push(seed);
        // Shrinking takes hundreds of runs, so it is done for the first few that break a property.
        if seeds.len() <= 3 && property != IS_ACCEPTED && std::env::var_os("YARNSIM_NO_SHRINKING").is_none() {
            let fails = |smaller: &Value| {
                Trial::default().check(smaller, seed).is_err_and(|breach| breach.property == property)
            };
            let path = format!("{}/shrunk-{seed}.json", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, format!("{:#}\n", shrink::shrink(draw(seed), fails))).unwrap();
            eprintln!("so does {path}");
        }
    }
    println!("{count} scenarios; checks made: {:#?}", trial.made);
    assert!(failures.is_empty(), "broken, by seed: {failures:?}");
    assert!(count < 2000 || (trial.made.len() == 9 && trial.made.values().all(|&made| made >= count / 1000)));
}

/// Each was shrunk from a random scenario that broke a property.
#[test]
fn every_property_holds_where_one_was_once_broken() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/properties/found")).unwrap();
    let mut trial = Trial::default();
    for file in folder.map(|entry| entry.unwrap().path()) {
        let scenario = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        for turn in TURNS {
            if let Err(Breach { property, detail }) = trial.check(&scenario, turn) {
                panic!("{} breaks \"{property}\": {detail}", file.display());
            }
        }
    }
    assert!(!trial.made.is_empty());
}

/// In each of these, a heartbeat may not be skipped for a reason that few scenarios have.
#[test]
fn skipping_changes_nothing_in_rare_cases() {
    let fair_under = |release, seed| random::releases::under(release, random::fair::scenario(seed)).unwrap();
    let scenarios = [
        &[2163, 2449].map(random::released)[..],
        &[2024, 2351, 2379, 2477, 2556].map(random::fair::scenario),
        &[("3.3", 8046), ("3.3", 8119), ("3.3", 8122), ("3.5", 8061)].map(|(release, seed)| fair_under(release, seed)),
        &[2001, 2046, 2207].map(random::elastic::released),
        &[3055, 3306].map(random::releases::asynchronous),
        &[4365, 4443].map(random::together::scenario),
    ];
    for scenario in scenarios.concat() {
        if let Err(Breach { property, detail }) = Trial::default().check(&scenario, SKIPPING_TURN) {
            panic!("seed {} breaks \"{property}\": {detail}", scenario["seed"]);
        }
    }
}
