use super::{SCHEMA, watch};
use crate::rm::policy::built_in::Policies;
use crate::scenario::{Overrides, Scenario};
use std::path::Path;

/// The parser looks for each of a table's keys, given or not. So these need only one of each table and list, and each
/// form that the parser has to see before it looks further.
const SCENARIOS: [&str; 3] = ["capacity.toml", "percents.toml", "fair.toml"];

const FILES: [(&str, &str); 3] = [
    ("jobs.csv", "app,submit,duration\na,0,1\n"),
    ("nodes.json", r#"{"rack": "r", "nodes": [{"node": "n"}]}"#),
    ("yarn-site.xml", "<configuration></configuration>"),
];

#[test]
fn the_stored_schema_is_what_the_parser_reads() {
    let (folder, policies) = (tempfile::tempdir().unwrap(), Policies::default());
    FILES.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/scenario/schema");
    let parse = |name| {
        let text = std::fs::read_to_string(here.join(name)).unwrap();
        Scenario::parse(&folder.path().join(name), &text, &Overrides::default(), &policies.names())
    };
    let shapes = watch::watch(|| SCENARIOS.into_iter().for_each(|name| drop(parse(name).unwrap())));
    let schema = shapes.schema().unwrap_or_else(|keys| panic!("use these in a scenario beside this file: {keys:#?}"));
    let schema = format!("{schema:#}\n");
    if std::env::var_os("YARNSIM_UPDATE_SCHEMA").is_some() {
        return std::fs::write(here.join("scenario.schema.json"), schema).unwrap();
    }
    assert!(schema == SCHEMA, "the parser has changed; run `YARNSIM_UPDATE_SCHEMA=1 cargo test --lib schema`");
}
