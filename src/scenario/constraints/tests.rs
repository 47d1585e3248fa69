use super::spec;
use crate::model::constraints::{Spot, TagCounts};
use crate::model::error::Result;
use crate::model::ids::{AppId, NodeId, RackId};
use crate::model::tagging::Tagging;
use crate::scenario::{Overrides, Scenario};
use serde_json::{Value, json};
use std::path::Path;

fn load(name: &str, text: &str) -> Result<Scenario> {
    Scenario::parse(Path::new(name), text, &Overrides::default(), &[])
}

fn with_constraint(constraint: &str) -> Result<Scenario> {
    load(
        "s.toml",
        &format!("nodes = [{{}}]\n[[apps]]\nstages = [{{ duration = 1, tags = 'db' }}]\nconstraints = [{constraint}]"),
    )
}

#[test]
fn specs_are_read_in_any_case_and_spacing() {
    let read = |text| spec::rule(text).unwrap().to_string();
    assert_eq!(read("NOTIN,NODE,db"), "no db of its own already on the node");
    assert_eq!(read(" cardinality , Rack , all/db , 1 , 3 "), "1 to 3 db already in the rack");
    assert_eq!(
        read("or(IN,RACK,app-id/hbase/db:AND(NOTIN,NODE,not-self/a,app-tag/prod/b))"),
        "at least 1 db of hbase already in the rack or ((no a of other applications already on the node and no b of \
         applications tagged prod already on the node))"
    );
    for text in ["db(3),NOTIN,NODE,db:web(4)", "db=3,NOTIN,NODE,db:web=4"] {
        let items = spec::items(text).unwrap();
        let items: Vec<_> = items.iter().map(|item| (&*item.tag, item.count, item.rule.is_some())).collect();
        assert_eq!(items, [("db", 3, true), ("web", 4, false)]);
    }
}

#[test]
fn a_malformed_spec_is_refused_with_its_position() {
    let deep = format!("db(1),{}", "AND(".repeat(100_000));
    for (text, complaint) in [
        ("", "character 1: expected `(`"),
        ("db(0)", "character 4: expected a count"),
        ("db(3", "character 5: expected `)`"),
        ("dé(3),NOTIN,HOST,db", "character 13: unknown scope"),
        ("db(3),NEAR,NODE,db", "character 7: expected IN"),
        ("db(3),NOTIN,NODE", "character 17: it ends too soon"),
        ("db(3),NOTIN,NODE,db,", "character 21: expected a tag"),
        ("db(3),NOTIN,NODE,mine/db", "character 18: unknown namespace"),
        ("db(3),CARDINALITY,NODE,db,3,2", "character 27: the min of 3 is above the max of 2"),
        ("db(3),CARDINALITY,NODE,db,0,-1", "character 29: expected a whole number"),
        ("db(3),AND(IN,NODE,a:IN,NODE,b", "character 30: expected `)`"),
        ("db(3),IN,NODE,a)", "character 16: expected the end"),
        ("db(3),java=1.8", "character 7: node attributes"),
        (&deep, "character 71: AND and OR may nest at most 16"),
    ] {
        let error = spec::items(text).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_bad_constraint_is_refused_with_its_line_and_key() {
    for (constraint, complaint) in [
        ("{ tag = 'db', scope = 'rack', min = 3, max = 2 }", "above the max of 2"),
        ("{ tag = 'db', scope = 'row', max = 2 }", "unknown scope"),
        ("{ tag = 'db', scope = 'node' }", "would hold everywhere"),
        ("{ tag = 'db', max = 1 }", "scope"),
        ("{ tag = 'a b', scope = 'node', max = 1 }", "without blanks"),
        ("{ or = [] }", "at least one"),
        ("{ or = ['IN,NODE,db'], max = 1 }", "beside `or`"),
        ("{ or = [{ spec = 'IN,NODE,db', weight = 1 }] }", "unknown key `apps.0.constraints.0.or.0.weight`"),
        ("{ spec = 'IN,NODE,db', subject = 'db' }", "unknown key `apps.0.constraints.0.subject`"),
        ("{ spec = 'IN,NODE,db', soft = false, weight = 2 }", "only a soft"),
        ("'db(3),IN,NODE,db'", "`placement_spec`"),
    ] {
        let error = with_constraint(constraint).unwrap_err().to_string();
        assert!(error.starts_with("s.toml:4: ") && error.contains(complaint), "{error}");
    }
}

#[test]
fn a_tag_that_nothing_carries_gets_a_warning() {
    assert!(with_constraint("'NOTIN,NODE,db'").unwrap().warnings.is_empty());
    let warnings = with_constraint("'NOTIN,NODE,app-id/nobody/dbs'").unwrap().warnings.join("\n");
    assert!(warnings.contains("the tag `dbs`") && warnings.contains("no application `nobody`"), "{warnings}");
}

fn as_spec(rule: &Value) -> String {
    for operator in ["and", "or"] {
        if let Some(rules) = rule[operator].as_array() {
            return format!("{operator}({})", rules.iter().map(as_spec).collect::<Vec<_>>().join(":"));
        }
    }
    let namespace = rule["namespace"].as_str().map_or(String::new(), |namespace| format!("{namespace}/"));
    let tags = rule["tags"].as_array().unwrap().iter().map(|tag| format!("{namespace}{}", tag.as_str().unwrap()));
    let (min, max) = (rule["min"].as_i64().unwrap_or(0), rule["max"].as_i64().unwrap_or(i32::MAX.into()));
    format!("cardinality,{},{},{min},{max}", rule["scope"].as_str().unwrap(), tags.collect::<Vec<_>>().join(","))
}

#[test]
#[ignore = "needs outside data"]
fn hadoops_constraint_cases() {
    let folder = std::env::var("YARNSIM_TEST_DATA").unwrap_or_else(|_| "../shared".into());
    let text = std::fs::read_to_string(format!("{folder}/yarn/fair-vectors.json")).unwrap();
    let vectors: Value = serde_json::from_str(&text).unwrap();
    let cases: Vec<&Value> =
        vectors["cases"].as_array().unwrap().iter().filter(|it| it["kind"] == "constraint").collect();
    assert_eq!(cases.len(), 15);
    for case in cases {
        // Each application has the request as its first stage, and a stage for each entry of `containers`.
        let held = case["containers"].as_array().unwrap();
        let request = json!({"duration": 1, "constraints": [as_spec(&case["constraint"])]});
        let stages: Vec<Value> =
            [request].into_iter().chain(held.iter().map(|it| json!({"duration": 1, "tags": [it["tag"]]}))).collect();
        let apps = ["app1", "app2", "app3"].map(|name| json!({"name": name, "stages": stages}));
        let scenario = match load("s.json", &json!({"nodes": [{}], "apps": apps}).to_string()) {
            Ok(scenario) => scenario,
            Err(error) => {
                assert!(error.to_string().contains(case["expect"]["error"].as_str().unwrap()), "{error}");
                continue;
            }
        };
        let number = |name: &str| name[name.len() - 1..].parse::<u32>().unwrap();
        let spot = |node: &str| Spot {
            node: NodeId(number(node)),
            rack: RackId(number(case["rack_of"][node].as_str().unwrap())),
        };
        let subject = |app: &Value, request_id: u32| {
            let id = number(app.as_str().unwrap());
            let spec = scenario.apps().unwrap().nth(id as usize - 1).unwrap().unwrap();
            Tagging::of(AppId(id), &spec, &scenario.setup).unwrap().subject(request_id).unwrap().clone()
        };
        let mut counts = TagCounts::default();
        for (id, entry) in (2..).zip(held) {
            let (node, count) = (entry["node"].as_str().unwrap(), entry["count"].as_i64().unwrap());
            counts.add(&subject(&entry["app"], id), spot(node), count);
        }
        for (node, is_allowed) in case["expect"]["allowed"].as_object().unwrap() {
            assert_eq!(
                subject(&case["requesting_app"], 1).may_go(&[&counts], spot(node)),
                *is_allowed,
                "{node} of {case}"
            );
        }
    }
}
