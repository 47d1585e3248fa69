//! The rows that the meter hands out as the run goes, so that it need not keep them.

use crate::model::error::Result;
use crate::model::ids::{NodeId, RackId};
use crate::model::time::{Millis, seconds};
use std::fmt;

pub trait Records {
    /// `row` has a cell for each of the table's columns.
    fn write(&mut self, table: Table, row: &[Cell]) -> Result<()>;

    /// Whether it is worth the meter's time to sample queues and users, and to keep a history.
    fn wants_timelines(&self) -> bool {
        true
    }
}

/// For a run of which only the summary matters.
pub struct NoRecords;

impl Records for NoRecords {
    fn write(&mut self, _: Table, _: &[Cell]) -> Result<()> {
        Ok(())
    }

    fn wants_timelines(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Apps,
    Containers,
    Preemptions,
    Queues,
    Users,
}

impl Table {
    pub const ALL: [Table; 5] = [Table::Apps, Table::Containers, Table::Preemptions, Table::Queues, Table::Users];

    /// The names of the columns, with commas between them.
    pub fn header(self) -> &'static str {
        match self {
            Table::Apps => {
                "app,user,queue,state,submit_s,am_start_s,finish_s,attempts,slowdown,reason,\
                 kind,on_preempt,downtime_s,unmet_load_gb_s,unmet_load_vcore_s"
            }
            Table::Containers => {
                "container,app,user,queue,stage,is_am,node,rack,memory_mb,vcores,allocated_s,started_s,ended_s,outcome,\
                 cpu_shares,enforced_memory_mb,tags"
            }
            Table::Preemptions => "container,app,user,queue,node,is_am,reason,warned_s,ended_s,outcome,wasted_gb_s",
            Table::Queues => "time_s,queue,used_mb,demand_mb,entitled_mb",
            Table::Users => "time_s,user,queue,used_mb,demand_mb,entitled_mb",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Empty,
    Text(&'a str),
    Flag(bool),
    Whole(i64),
    Real(f64),
    Time(Millis),
    Node(NodeId),
    Rack(RackId),
}

impl<'a> Cell<'a> {
    pub fn or_empty<T>(value: Option<T>, cell: impl FnOnce(T) -> Cell<'a>) -> Cell<'a> {
        value.map_or(Cell::Empty, cell)
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cell::Empty => Ok(()),
            Cell::Text(text) => text.fmt(f),
            Cell::Flag(flag) => flag.fmt(f),
            Cell::Whole(number) => number.fmt(f),
            Cell::Real(number) => number.fmt(f),
            Cell::Time(time) => seconds(*time).fmt(f),
            Cell::Node(node) => node.fmt(f),
            Cell::Rack(rack) => rack.fmt(f),
        }
    }
}
