use super::{Overrides, Path, Scenario, load, project_path};
use crate::file_cache::FileCache;
use crate::scenario::document::Origin;
use std::sync::Arc;

#[test]
fn a_scenario_and_its_configuration_are_parsed_once() {
    let text = "nodes = [{}]\nscheduler.conf = 'examples/hadoop-conf'";
    let path = project_path("s.toml");
    // Each parse makes one copy of the file's name, which all the values from it share.
    let file_names = |cache| {
        let scenario = FileCache::during(cache, || Scenario::parse(&path, text, &Overrides::default(), &["hadoop"]));
        let sections = scenario.unwrap().settings.entries().unwrap().clone();
        ["nodes", "queues"].map(|key| match &sections[key].origin {
            Origin::Line { file, .. } => Arc::clone(file),
            Origin::Argument(_) => panic!("{key} is from no file"),
        })
    };
    let cache = FileCache::default();
    let [first, again, uncached] = [Some(&cache), Some(&cache), None].map(file_names);
    assert!(first[1].ends_with("capacity-scheduler.xml"));
    for file in 0..2 {
        assert!(Arc::ptr_eq(&first[file], &again[file]) && !Arc::ptr_eq(&first[file], &uncached[file]));
    }
}

#[test]
fn a_numeral_that_one_load_reads_as_a_name_is_a_number_to_the_next() {
    let text = "nodes = [{}]\nusers.ann.groups = 1.10";
    FileCache::during(Some(&FileCache::default()), || {
        assert_eq!(load(text, &[]).resolved["users"]["ann"]["groups"], "1.10");
        let unread = crate::scenario::syntax::parse_file(Path::new("s.toml"), text).unwrap();
        let json = crate::scenario::Field::root(&unread, &Default::default()).json().unwrap();
        assert_eq!(json["users"]["ann"]["groups"], 1.1);
    });
}
