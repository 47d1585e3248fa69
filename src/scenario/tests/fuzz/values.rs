//! The small languages inside a value.

use super::fuzz;
use super::mutation::one_mutated;
use crate::model::error::{Error, Result};
use crate::model::units::{parse_bytes, parse_time};
use crate::scenario::figures;
use crate::scenario::{Overrides, Scenario};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use serde_json::{Value, json};
use std::path::Path;

fn load(mut scenario: Value) -> Result<Scenario> {
    scenario["nodes"] = json!([{}]);
    Scenario::parse(Path::new("s.json"), &scenario.to_string(), &Overrides::default(), &[])
}

fn blank(rng: &mut impl Rng) -> &'static str {
    ["", " "].choose(rng).unwrap()
}

#[test]
fn times() {
    const TEN_YEARS: u64 = 3653 * 86_400_000;
    let good = ["250ms", "1h30m", "1 day 2 hours", "90", "1.5 min", "3650d"];
    let read = |text: &String| parse_time(text).map(|time| assert!(time <= TEN_YEARS)).map_err(Error::Input);
    fuzz("times", |rng| one_mutated(&good, rng), read);
}

#[test]
fn a_time_is_the_sum_of_its_terms() {
    let units = [("ms", 1), ("s", 1000), ("Sec", 1000), ("m", 60_000), ("H", 3_600_000), ("days", 86_400_000)];
    let draw = |rng: &mut rand_pcg::Pcg64Mcg| {
        (0..rng.random_range(1..4)).fold((String::new(), 0), |(text, sum), _| {
            let (number, (unit, millis)) = (rng.random_range(0..1000_u64), units.choose(rng).unwrap());
            (format!("{text}{}{number}{}{unit}", blank(rng), blank(rng)), sum + number * millis)
        })
    };
    fuzz("spelt times", draw, |(text, sum)| parse_time(text).map(|time| assert_eq!(time, *sum)).map_err(Error::Fault));
}

#[test]
fn sizes() {
    let good = ["512M", "4 GiB", "1024", "1.5t", "100B"];
    let is_in_range = |bytes| (0.0..=(1_u64 << 50) as f64).contains(&bytes);
    let read = |text: &String| parse_bytes(text).map(|bytes| assert!(is_in_range(bytes))).map_err(Error::Input);
    fuzz("sizes", |rng| one_mutated(&good, rng), read);
}

#[test]
fn a_size_is_its_number_times_a_power_of_1024() {
    let draw = |rng: &mut rand_pcg::Pcg64Mcg| {
        let (number, (unit, shift)) =
            (rng.random_range(0..1024_u64), [("K", 10), ("m", 20), ("G", 30), ("t", 40)].choose(rng).unwrap());
        (format!("{number}{}{unit}{}", blank(rng), ["", "b", "i", "iB"].choose(rng).unwrap()), number << shift)
    };
    fuzz("spelt sizes", draw, |(text, bytes)| {
        parse_bytes(text).map(|size| assert_eq!(size, *bytes as f64)).map_err(Error::Fault)
    });
}

#[test]
fn resource_strings() {
    let property = |name: &str, value: &str| {
        format!("<property><name>yarn.scheduler.capacity.root.{name}</name><value>{value}</value></property>")
    };
    let draw = |rng: &mut rand_pcg::Pcg64Mcg| {
        let (name, good): (_, &[&str]) = match rng.random_range(0..4) {
            0 => ("a.capacity", &["[memory=4Gi,vcores=4]", "[memory=100%,vcores=100%]", "2.5w", "100.0"]),
            1 => ("a.maximum-allocation", &["memory-mb=4096,vcores=2", "memory=4G, vcores=1"]),
            2 => ("minResources", &["2048 mb, 2 vcores", "vcores=2, memory-mb=1024"]),
            _ => ("maxResources", &["50%", "75% memory, 50% cpu", "memory-mb=10%, vcores=5%", "4096mb,4vcores"]),
        };
        let value = one_mutated(good, rng).replace('&', "&amp;").replace('<', "&lt;");
        if name.starts_with("a.") {
            format!("<configuration>{}{}</configuration>", property("queues", "a"), property(name, &value))
        } else {
            format!("<allocations><queue name='a'><{name}>{value}</{name}></queue></allocations>")
        }
    };
    let folder = tempfile::tempdir().unwrap();
    fuzz("resource strings", draw, |text| super::files::read_configuration(folder.path(), text));
}

#[test]
fn placement_specs() {
    let good = [
        "db(3),NOTIN,NODE,db:web(4),IN,RACK,db",
        "a=2,CARDINALITY,RACK,not-self/a,0,4",
        "a(1),AND(IN,RACK,app-tag/x/b:OR(NOTIN,NODE,c,d:cardinality,node,all/c,1,2))",
    ];
    let read = |spec: &String| {
        let scenario = load(json!({"apps": [{"placement_spec": spec, "stages": [{"duration": 1}]}]}))?;
        let app = scenario.apps()?.next().unwrap()?;
        assert!(app.stages.iter().all(|stage| stage.tasks > 0 && spec.contains(&*stage.name)));
        Ok(())
    };
    fuzz("placement specs", |rng| one_mutated(&good, rng), read);
}

#[test]
fn expectations() {
    let good = ["<= 0.02", "1..50", "!= deadlock", "-1.5e3..7", "12", "null", "5%"];
    let read = |text: &String| {
        let _ = load(json!({"tolerance": {"figure": text}}));
        let scenario = load(json!({"expect": {"figure": text}}))?;
        let check = |figure| scenario.expectations[0].broken_by(&figures(&json!({"figure": figure}))).map(drop);
        check(json!("finished")).or(check(json!(null))).or(check(json!(3)))
    };
    fuzz("expectations", |rng| one_mutated(&good, rng), read);
}

#[test]
fn an_expectation_compares_as_its_sign_says() {
    let draw = |rng: &mut rand_pcg::Pcg64Mcg| {
        let [figure, bound, width] = [-8..8, -8..8, 0..8].map(|range| f64::from(rng.random_range(range)) / 4.0);
        let signs = [("<", figure < bound), ("<=", figure <= bound), (">", figure > bound), (">=", figure >= bound)];
        let signs = [&signs[..], &[("", figure == bound), ("==", figure == bound), ("!=", figure != bound)]].concat();
        match signs.get(rng.random_range(0..9)) {
            Some((sign, holds)) => (format!("{sign}{}{bound}", blank(rng)), figure, *holds),
            None => (format!("{bound}..{}", bound + width), figure, bound <= figure && figure <= bound + width),
        }
    };
    fuzz("spelt expectations", draw, |(text, figure, holds)| {
        let scenario = load(json!({"expect": {"figure": text}})).unwrap();
        assert_eq!(scenario.expectations[0].broken_by(&figures(&json!({"figure": figure}))).unwrap().is_none(), *holds);
        Ok(())
    });
}

#[test]
fn assignments() {
    let good = ["nodes.0.count=50", "queues.a.b.capacity=100", "nodes.1={memory=\"2G\"}", "expect.x='<1'", "seed=null"];
    let read = |set: &String| crate::scenario::tests::try_load("", &[set]).map(drop);
    fuzz("--set", |rng| one_mutated(&good, rng), read);
}
