//! Runs the binary in a scratch folder, and reads what it leaves.

use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tempfile::TempDir;

pub const POLICIES: [&str; 6] =
    ["hadoop", "am-blind", "target-user-limit", "heaviest-user", "user-balanced", "least-waste"];

pub const YARNSIM: &str = env!("CARGO_BIN_EXE_yarnsim");

pub fn project_file(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The files below a folder, in order.
pub fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() { files.extend(files_in(path)) } else { files.push(path) }
    }
    files.sort();
    files
}

pub struct Sandbox(TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(TempDir::new().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// That of the run in `out`.
    pub fn manifest(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("out/manifest.json")).unwrap()).unwrap()
    }

    pub fn yarnsim(&self, arguments: &[&str]) -> Ran {
        Ran::from(self.command(YARNSIM).args(arguments).output().unwrap())
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0);
        command
    }

    /// A script in which `yarnsim` is the binary under test.
    pub fn shell(&self, script: &str) -> Ran {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = Path::new(YARNSIM).parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
        let mut bash = self.command("bash");
        Ran::from(bash.args(["-c", script]).env("PATH", std::env::join_paths(folders).unwrap()).output().unwrap())
    }

    /// An audited run into `out`, which has to succeed.
    pub fn run(self, scenario: &str, options: &[&str]) -> Run {
        let summary = self.yarnsim(&[&["run", scenario, "--out", "out", "--audit", "--json"], options].concat()).json();
        Run { sandbox: self, summary }
    }

    /// Each file's name and bytes.
    pub fn contents(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let folder = self.path(folder);
        let read = |file: PathBuf| (file.strip_prefix(&folder).unwrap().to_owned(), std::fs::read(&file).unwrap());
        files_in(&folder).into_iter().map(read).collect()
    }
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Ran {
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: status.code().unwrap_or_else(|| panic!("{status}: {stderr}")), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 0, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// A run's summary without its warnings, which name the files that it read.
    #[track_caller]
    pub fn results(&self) -> Value {
        let mut summary = self.json();
        summary.as_object_mut().unwrap().shift_remove("warnings").unwrap();
        summary
    }

    #[track_caller]
    pub fn assert_fails(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "{word:?} is missing from: {}", self.stderr);
        }
    }
}

pub struct Run {
    pub sandbox: Sandbox,
    pub summary: Value,
}

/// Runs a scenario that is given as TOML, with `--set` changes.
pub fn run(scenario: &str, sets: &[&str]) -> Run {
    let options: Vec<&str> = sets.iter().flat_map(|set| ["--set", set]).collect();
    Sandbox::with("test.toml", scenario).run("test.toml", &options)
}

pub fn run_shipped(name: &str, options: &[&str]) -> Run {
    Sandbox::new().run(&project_file(&format!("scenarios/{name}.toml")), options)
}

#[derive(Debug)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap()
    }
}

impl Run {
    /// A figure of the summary, by a path such as `ledger/useful`.
    #[track_caller]
    pub fn figure(&self, path: &str) -> f64 {
        let figure = self.summary.pointer(&format!("/{path}")).and_then(Value::as_f64);
        figure.unwrap_or_else(|| panic!("no {path} in {:#}", self.summary))
    }

    pub fn rows(&self, table: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.sandbox.path(&format!("out/{table}.csv"))).unwrap();
        reader.deserialize().map(|row| Row(row.unwrap())).collect()
    }

    pub fn rows_where(&self, table: &str, column: &str, value: &str) -> Vec<Row> {
        self.rows(table).into_iter().filter(|row| row.text(column) == value).collect()
    }
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
