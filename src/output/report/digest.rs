//! What the report keeps of a run's rows as they pass. Its size is bounded, however long the run.

use super::node_map::{Mark, NodeMap};
use super::wording::name;
use crate::meter::{Cell, Table};
use crate::model::settings::Setup;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::sync::Arc;

/// How many applications are kept for their slowdown. As many again are kept for their job time.
pub const SLOWEST_APPS: usize = 100;
/// Any users who come later are counted together.
const MAX_USERS: usize = 10_000;

pub struct Digest {
    pub(super) setup: Arc<Setup>,
    pub(super) nodes: NodeMap,
    pub(super) users: FxHashMap<Box<str>, User>,
    pub(super) other_users: Option<User>,
    pub(super) apps: Vec<App>,
    app_columns: [usize; 9],
    container_columns: [usize; 5],
    preemption_columns: [usize; 6],
}

#[derive(Default)]
pub struct User {
    pub apps: u64,
    pub finished: u64,
    pub job_time: u128,
    pub worst_slowdown: Option<f64>,
    pub containers: u64,
    pub warnings: u64,
    pub killed: u64,
    /// In MB x ms, as if the containers that are still running had ended at time 0.
    held: i128,
    running_mb: i64,
}

impl User {
    pub fn held_until(&self, end: Millis) -> i128 {
        self.held + i128::from(self.running_mb) * i128::from(end)
    }
}

pub struct App {
    /// The application's name, user, queue and state.
    pub words: [String; 4],
    pub submitted: Millis,
    pub am_started: Option<Millis>,
    pub ended: Option<Millis>,
    pub attempts: i64,
    pub slowdown: Option<f64>,
}

fn columns<const N: usize>(table: Table, names: [&str; N]) -> [usize; N] {
    names.map(|name| table.columns().position(|column| column == name).expect("the table has the column"))
}

fn time(cell: Cell) -> Option<Millis> {
    if let Cell::Time(time) = cell { Some(time) } else { None }
}

impl Digest {
    pub fn new(setup: &Arc<Setup>) -> Digest {
        let app = ["app", "user", "queue", "state", "submit_s", "am_start_s", "finish_s", "attempts", "slowdown"];
        Digest {
            setup: Arc::clone(setup),
            nodes: NodeMap::new(&setup.nodes),
            users: FxHashMap::default(),
            other_users: None,
            apps: Vec::new(),
            app_columns: columns(Table::Apps, app),
            container_columns: columns(Table::Containers, ["user", "node", "memory_mb", "allocated_s", "ended_s"]),
            preemption_columns: columns(
                Table::Preemptions,
                ["user", "node", "is_am", "warned_s", "ended_s", "outcome"],
            ),
        }
    }

    pub fn take(&mut self, table: Table, row: &[Cell]) {
        match table {
            Table::Apps => self.take_app(self.app_columns.map(|column| row[column])),
            Table::Containers => self.take_container(self.container_columns.map(|column| row[column])),
            Table::Preemptions => self.take_preemption(self.preemption_columns.map(|column| row[column])),
            Table::Queues | Table::Users => {}
        }
    }

    fn change_user(&mut self, name: &str, change: impl FnOnce(&mut User)) {
        if let Some(user) = self.users.get_mut(name) {
            change(user);
        } else if self.users.len() < MAX_USERS {
            change(self.users.entry(name.into()).or_default());
        } else {
            change(self.other_users.get_or_insert_default());
        }
    }

    fn take_app(&mut self, cells: [Cell; 9]) {
        use Cell::{Text, Time, Whole};
        let [
            Text(app),
            Text(user),
            Text(queue),
            Text(state),
            Time(submitted),
            am_started,
            ended,
            Whole(attempts),
            slowdown,
        ] = cells
        else {
            unreachable!("an application's row has these cells")
        };
        let (am_started, ended) = (time(am_started), time(ended));
        let slowdown = if let Cell::Real(slowdown) = slowdown { Some(slowdown) } else { None };
        self.change_user(user, |user| {
            user.apps += 1;
            if let Some(ended) = ended.filter(|_| state == "finished") {
                user.finished += 1;
                user.job_time += u128::from(ended - submitted);
            }
            if slowdown > user.worst_slowdown {
                user.worst_slowdown = slowdown;
            }
        });
        let words = [app, user, queue, state].map(name);
        self.apps.push(App { words, submitted, am_started, ended, attempts, slowdown });
        if self.apps.len() >= 10 * SLOWEST_APPS {
            self.keep_slowest_apps();
        }
    }

    /// Leaves them in order of slowdown, after any that never ended.
    pub(super) fn keep_slowest_apps(&mut self) {
        let by_slowdown = |a: &App, b: &App| b.slowdown.unwrap_or(0.0).total_cmp(&a.slowdown.unwrap_or(0.0));
        let took = |app: &App| app.ended.unwrap_or(Millis::MAX) - app.submitted;
        self.apps.sort_by_key(|app| Reverse(took(app)));
        let longest = self.apps.iter().take(SLOWEST_APPS).count();
        self.apps[longest..].sort_by(by_slowdown);
        self.apps.truncate(2 * SLOWEST_APPS);
        self.apps.sort_by(|a, b| a.ended.is_some().cmp(&b.ended.is_some()).then(by_slowdown(a, b)));
    }

    fn take_container(&mut self, cells: [Cell; 5]) {
        let [Cell::Text(user), Cell::Node(node), Cell::Whole(memory_mb), Cell::Time(allocated), ended] = cells else {
            unreachable!("a container's row has these cells")
        };
        let ended = time(ended);
        self.nodes.change(node, allocated, memory_mb);
        if let Some(ended) = ended {
            self.nodes.change(node, ended, -memory_mb);
        }
        self.change_user(user, |user| {
            user.containers += 1;
            user.held += i128::from(memory_mb) * (i128::from(ended.unwrap_or(0)) - i128::from(allocated));
            user.running_mb += if ended.is_none() { memory_mb } else { 0 };
        });
    }

    fn take_preemption(&mut self, cells: [Cell; 6]) {
        let [Cell::Text(user), Cell::Node(node), Cell::Flag(is_am), warned, ended, Cell::Text(outcome)] = cells else {
            unreachable!("a preemption's row has these cells")
        };
        let (warned, killed) = (time(warned), time(ended).filter(|_| outcome == "killed"));
        if let Some(warned) = warned {
            self.nodes.mark(node, warned, Mark::Warning);
        }
        if let Some(killed) = killed {
            self.nodes.mark(node, killed, if is_am { Mark::AmKill } else { Mark::Kill });
        }
        self.change_user(user, |user| {
            user.warnings += u64::from(warned.is_some());
            user.killed += u64::from(killed.is_some());
        });
    }
}
