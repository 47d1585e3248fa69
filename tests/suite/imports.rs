//! Imports go one way, as the code map in `docs/internals/architecture.md` says.

use crate::harness::{files_in, project_file};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// A row may name only rows above it, so the map has no cycle.
fn allowed() -> Imports {
    let page = std::fs::read_to_string(project_file("docs/internals/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let mut allowed = Imports::new();
    for row in section.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<&str> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let names: BTreeSet<String> = match cells[3] {
            "nothing" => BTreeSet::new(),
            "all of the above" => allowed.keys().cloned().collect(),
            list => list.split(", ").map(String::from).collect(),
        };
        assert!(names.iter().all(|name| allowed.contains_key(name)), "{} names a row that is not above it", cells[1]);
        allowed.insert(cells[1].into(), names);
    }
    allowed
}

/// Each file below `src`, with its text up to its tests. Tests may import anything.
fn sources() -> Vec<(String, String)> {
    let root = project_file("src");
    let source = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        let name = name.strip_suffix(".rs")?;
        let is_test = name.split('/').any(|part| ["tests", "testing", "vectors"].contains(&part));
        let text = std::fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        (!is_test && !["lib", "main"].contains(&name)).then(|| (name.into(), code.into()))
    };
    files_in(&root).iter().filter_map(|path| source(path)).collect()
}

#[test]
fn each_module_imports_only_what_the_code_map_allows() {
    let allowed = allowed();
    let mut modules = BTreeSet::new();
    for (file, code) in sources() {
        let module = file.split('/').next().unwrap();
        let may_import = allowed.get(module).unwrap_or_else(|| panic!("the code map has no row for {module}"));
        for rest in code.split("crate::").skip(1) {
            let imported = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            let is_public_view = imported == "policy" && file.starts_with("rm/policy/built_in/");
            assert!(
                imported == module || may_import.contains(imported) || is_public_view,
                "{file} imports {imported:?}"
            );
        }
        modules.insert(module.to_string());
    }
    assert!(modules.iter().eq(allowed.keys()), "the code map has a row for a module that is gone");
}

#[test]
fn the_engine_has_no_clock_files_threads_or_randomness() {
    for (file, code) in sources().into_iter().filter(|(file, _)| file.starts_with("rm/")) {
        for path in ["std::time", "std::fs", "std::io", "std::env", "std::process", "std::thread", "rand::", "draw::"] {
            assert!(!code.contains(path), "{file} uses {path}");
        }
    }
}
