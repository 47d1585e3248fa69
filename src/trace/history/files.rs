//! Tells the files of a history apart, and hands each to its reader.

use super::ids::ApplicationId;
use super::record::{History, NodeStay, Session};
use super::{jhist, rm_log, spark_events, stored};
use crate::input;
use crate::model::error::{Error, Result};
use crate::trace::formats::node_lists::{self, NodeList};
use crate::trace::formats::yarn_apps::{self, Listing};
use crate::trace::json;
use crate::trace::report::Report;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub const LAYOUT: &str = "a history is the ResourceManager's log, Spark's event logs, MapReduce's .jhist files or the \
    ResourceManager's answer for apps, as files or in a folder";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Stored,
    RmLog,
    SparkEvents,
    Jhist,
    Apps,
    Nodes,
    Scheduler,
}

const EMPTY_ANSWER_BYTES: usize = 100;

impl Kind {
    /// The kind of a file, given its start.
    pub fn of(start: &str) -> Option<Kind> {
        let is_scheduler = json::has_key(start, &["schedulerInfo"]) || json::has_tag(start, &["schedulerInfo"]);
        // A summary or a scenario in JSON has a key `apps` too.
        let own_keys = ["finalStatus", "startedTime", "memorySeconds"];
        let lists_apps = json::has_key(start, &own_keys) || json::has_tag(start, &own_keys);
        let is_apps = (yarn_apps::FORMAT.recognises)(start) && (lists_apps || start.len() < EMPTY_ANSWER_BYTES);
        let tests = [
            (stored::recognises(start), Kind::Stored),
            (jhist::recognises(start), Kind::Jhist),
            (spark_events::recognises(start), Kind::SparkEvents),
            (is_scheduler, Kind::Scheduler),
            (node_lists::Kind::of(start).is_some(), Kind::Nodes),
            (is_apps, Kind::Apps),
            (rm_log::recognises(start), Kind::RmLog),
        ];
        tests.into_iter().find(|(is_it, _)| *is_it).map(|(_, kind)| kind)
    }

    pub fn of_file(path: &Path) -> Option<Kind> {
        Kind::of(&input::start_of(path).ok()?)
    }

    /// Whether the file is of no use but as a part of a history.
    pub fn makes_a_history(self) -> bool {
        !matches!(self, Kind::Apps | Kind::Nodes)
    }
}

/// Reads what it recognises, and remarks on the rest. `taken_as` is the kind of any file that it does not recognise.
pub fn read(paths: &[PathBuf], taken_as: Option<Kind>, report: &mut Report) -> Result<History> {
    let kinds = paths.iter().map(|path| Ok((Kind::of(&input::start_of(path)?), path.clone())));
    let mut files = kinds.collect::<Result<Vec<_>>>()?.into_iter().into_group_map();
    let mut others = files.remove(&None).unwrap_or_default();
    others.retain(|path| !jhist::is_conf(path) && !input::is_blank(path).unwrap_or(false));
    if taken_as.is_some() {
        files.entry(taken_as).or_default().append(&mut others);
    }
    let of_kind = |kind| files.get(&Some(kind)).map(Vec::as_slice).filter(|paths| !paths.is_empty());
    if [Kind::Stored, Kind::RmLog, Kind::SparkEvents, Kind::Jhist, Kind::Apps]
        .into_iter()
        .all(|kind| of_kind(kind).is_none())
    {
        return Err(no_applications(paths, &others));
    }
    if let Some(first) = others.first() {
        let count = input::count(others.len() as u64, "file");
        let advice = if others.iter().any(|path| path.ends_with("yarn-site.xml")) {
            "; give a configuration with --conf"
        } else {
            ""
        };
        report.remarks.push(format!(
            "passed over {count} that yarnsim does not read as history, such as {}{advice}",
            first.display()
        ));
    }

    let mut history = History::default();
    type Reader = fn(&[PathBuf], &mut History, &mut Report) -> Result<()>;
    let readers: [(Kind, Reader); 6] = [
        (Kind::RmLog, rm_log::read),
        (Kind::Jhist, jhist::read),
        (Kind::SparkEvents, spark_events::read),
        (Kind::Stored, stored::read),
        (Kind::Apps, add_apps),
        (Kind::Nodes, add_nodes),
    ];
    for (kind, read) in readers {
        of_kind(kind).map_or(Ok(()), |paths| read(paths, &mut history, report))?;
    }
    Ok(history)
}

fn no_applications(paths: &[PathBuf], others: &[PathBuf]) -> Error {
    let (path, finding) = match (paths, others) {
        ([only], []) if input::is_blank(only).unwrap_or(false) => (only, "the file is empty".into()),
        ([only], _) => (only, "this file holds no history of applications".into()),
        _ => (
            others.first().unwrap_or(&paths[0]),
            format!(
                "neither this nor the {} with it holds a history of applications",
                input::count(paths.len() as u64 - 1, "other file")
            ),
        ),
    };
    input::error_in(path, format!("{finding}; {LAYOUT}"))
}

fn add_apps(paths: &[PathBuf], history: &mut History, report: &mut Report) -> Result<()> {
    // A history is held in memory whole, so a temporary file would save nothing.
    for listing in yarn_apps::summaries(paths, usize::MAX, report)? {
        let Listing { id, place, summary } = listing?;
        match ApplicationId::of(&id) {
            Some(id) => history.app(id, &place).summary.complete_from(&summary),
            None => report.skip("its `id` is not that of an application", 1, &place),
        }
    }
    Ok(())
}

/// The answer for nodes counts if the log shows fewer, as one that begins after the nodes registered does.
fn add_nodes(paths: &[PathBuf], history: &mut History, report: &mut Report) -> Result<()> {
    let (list, own_report) = NodeList::read(&paths[0], None, report.skips_bad_rows)?;
    report.remarks.extend(own_report.sentences().iter().map(|sentence| format!("{}: {sentence}", paths[0].display())));
    if let Some(second) = paths.get(1) {
        report.remarks.push(format!("passed over {}, since {} lists the nodes", second.display(), paths[0].display()));
    }
    let hosts = |session: &Session| session.nodes.iter().map(|node| &node.host).collect::<BTreeSet<_>>().len();
    let has_labels = list.nodes.iter().any(|node| node.label.is_some());
    if has_labels || history.sessions.iter().map(hosts).max().unwrap_or(0) < list.nodes.len() {
        set_nodes(history, &list);
    }
    Ok(())
}

/// Makes these the nodes of the whole history.
pub fn set_nodes(history: &mut History, list: &NodeList) {
    let stay = |(index, node): (usize, &node_lists::Node)| NodeStay {
        host: format!("node-{index}").into(),
        size: node.size,
        rack: node.rack.map(|rack| list.racks[rack].as_str().into()),
        label: node.label.as_deref().map(Into::into),
        added: None,
        removed: None,
    };
    if history.sessions.is_empty() {
        history.sessions.push(Session::default());
    }
    for session in &mut history.sessions {
        session.nodes = list.nodes.iter().enumerate().map(stay).collect();
    }
}
