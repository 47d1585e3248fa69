//! Nodes against time, on a grid of bounded size: how full they were, and where warnings and kills fell.

use crate::meter::history::{FINEST_INTERVAL, MAX_FINE_INTERVALS, longer_interval};
use crate::model::ids::NodeId;
use crate::model::settings::Setup;
use crate::model::time::{Millis, seconds};
use serde::Serialize;

const MAX_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub enum Mark {
    Warning,
    Kill,
    AmKill,
}

/// The changes of an amount within one square.
#[derive(Clone, Copy, Default, derive_more::AddAssign)]
struct Change {
    /// How much more there is at the square's end than at its start.
    rise_mb: i64,
    /// The MB x ms that those changes add within the square.
    area: f64,
}

impl Change {
    /// The same, in a square that goes on for `rest` longer.
    fn prolonged(self, rest: Millis) -> Change {
        Change { area: self.area + self.rise_mb as f64 * rest as f64, ..self }
    }
}

/// A container touches only the squares in which it starts and ends, however long it lives.
#[derive(Clone, Copy, Default)]
struct Square {
    held: Change,
    /// The capacity of the nodes that come and go.
    present: Change,
    marks: [u32; 3],
}

impl Square {
    fn add(&mut self, other: Square) {
        self.held += other.held;
        self.present += other.present;
        for (own, other) in self.marks.iter_mut().zip(other.marks) {
            *own += other;
        }
    }
}

pub struct NodeMap {
    /// The nodes that are shown: those that start the run, and any others up to the last that has held something.
    nodes: usize,
    nodes_per_row: usize,
    /// The rows that each column has room for.
    height: usize,
    /// Of each node.
    capacities_mb: Vec<i64>,
    /// For each node of an autoscaled or spot group, whether it is in the cluster now.
    is_present: Vec<Option<bool>>,
    interval: Millis,
    /// Column after column.
    squares: Vec<Square>,
}

#[derive(Serialize)]
pub struct Drawing {
    edges: Vec<f64>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    first: usize,
    last: usize,
    /// The percentage of memory, in each column.
    held: Vec<u16>,
    /// The percentage of memory that was in the cluster, or nothing if no node of the row comes and goes.
    present: Vec<u16>,
    /// For each kind of mark, a count in each column, or nothing if it has none.
    marks: [Vec<u32>; 3],
}

impl NodeMap {
    pub fn new(Setup { nodes, groups, .. }: &Setup) -> NodeMap {
        let shown = nodes.iter().rposition(|node| !node.joins_late).unwrap_or(0) + 1;
        NodeMap {
            nodes: shown,
            nodes_per_row: shown.div_ceil(MAX_ROWS),
            height: nodes.len().min(MAX_ROWS),
            capacities_mb: nodes.iter().map(|node| node.capacity.memory_mb()).collect(),
            is_present: nodes.iter().map(|node| groups[node.group as usize].is_elastic().then_some(false)).collect(),
            interval: FINEST_INTERVAL,
            squares: Vec::new(),
        }
    }

    /// From `time` on, the node holds that much more.
    pub fn change(&mut self, node: NodeId, time: Millis, memory_mb: i64) {
        let index = self.index(node, time);
        self.squares[index].held +=
            Change { rise_mb: memory_mb, area: 0.0 }.prolonged(self.interval - time % self.interval);
    }

    pub fn set_present(&mut self, node: NodeId, time: Millis, is_present: bool) {
        if self.is_present[node].replace(is_present) != Some(is_present) {
            let (index, rise_mb) = (self.index(node, time), if is_present { 1 } else { -1 } * self.capacities_mb[node]);
            self.squares[index].present +=
                Change { rise_mb, area: 0.0 }.prolonged(self.interval - time % self.interval);
        }
    }

    pub fn mark(&mut self, node: NodeId, time: Millis, mark: Mark) {
        let index = self.index(node, time);
        self.squares[index].marks[mark as usize] += 1;
    }

    fn index(&mut self, node: NodeId, time: Millis) -> usize {
        self.nodes = self.nodes.max(node.0 as usize + 1);
        while self.nodes > self.nodes_per_row * self.height {
            self.merge_rows();
        }
        self.reach(time) * self.height + node.0 as usize / self.nodes_per_row
    }

    /// Returns the column of `time`, which it makes room for.
    fn reach(&mut self, time: Millis) -> usize {
        while time >= self.interval * MAX_FINE_INTERVALS as Millis {
            self.merge_columns();
        }
        let column = (time / self.interval) as usize;
        let needed = (column + 1) * self.height;
        if self.squares.len() < needed {
            self.squares.resize(needed, Square::default());
        }
        column
    }

    fn merge_rows(&mut self) {
        for column in self.squares.chunks_mut(self.height) {
            for row in 1..column.len() {
                let square = std::mem::take(&mut column[row]);
                column[row / 2].add(square);
            }
        }
        self.nodes_per_row *= 2;
    }

    fn merge_columns(&mut self) {
        let (rows, longer) = (self.height, longer_interval(self.interval));
        let factor = (longer / self.interval) as usize;
        for index in 0..self.squares.len() {
            let (square, column) = (std::mem::take(&mut self.squares[index]), index / rows);
            let merged = &mut self.squares[column / factor * rows + index % rows];
            let rest = (factor - 1 - column % factor) as Millis * self.interval;
            merged.add(Square { held: square.held.prolonged(rest), present: square.present.prolonged(rest), ..square });
        }
        self.interval = longer;
    }

    pub fn drawing(&mut self, end: Millis) -> Drawing {
        let last_column = self.reach(end);
        let columns = end.div_ceil(self.interval).max(1) as usize;
        let edge = |column: usize| (column as Millis * self.interval).min(end);
        let row = |row: usize| {
            let nodes = row * self.nodes_per_row..((row + 1) * self.nodes_per_row).min(self.nodes);
            let square = |column: usize| &self.squares[column * self.height + row];
            let capacity_mb: i64 = self.capacities_mb[nodes.clone()].iter().sum();
            let percents = |mut level_mb: i64, amount: fn(&Square) -> Change| {
                let percent = |column: usize| {
                    let (Change { rise_mb, area }, length) = (amount(square(column)), edge(column + 1) - edge(column));
                    let past_the_end = (level_mb + rise_mb) as f64 * (self.interval - length) as f64;
                    let area = level_mb as f64 * self.interval as f64 + area - past_the_end;
                    level_mb += rise_mb;
                    (100.0 * area / (capacity_mb as f64 * length as f64).max(1.0)).round() as u16
                };
                (0..columns).map(percent).collect()
            };
            let counts = |mark: usize| {
                let mut counts = vec![0; columns];
                // What happens at the very end has no column of its own.
                (0..=last_column).for_each(|column| counts[column.min(columns - 1)] += square(column).marks[mark]);
                if counts.iter().any(|&count| count > 0) { counts } else { Vec::new() }
            };
            let fixed = nodes.clone().filter(|&node| self.is_present[node].is_none());
            let fixed_mb: i64 = fixed.map(|node| self.capacities_mb[node]).sum();
            Row {
                first: nodes.start,
                last: nodes.end - 1,
                held: percents(0, |square| square.held),
                present: if fixed_mb < capacity_mb { percents(fixed_mb, |square| square.present) } else { Vec::new() },
                marks: [0, 1, 2].map(counts),
            }
        };
        let rows = (0..self.nodes.div_ceil(self.nodes_per_row)).map(row).collect();
        Drawing { edges: (0..=columns).map(|column| seconds(edge(column))).collect(), rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meter::tests::script::parse;
    use crate::model::time::{DAY, MINUTE, SECOND};

    fn map(nodes: usize) -> NodeMap {
        NodeMap::new(&parse(&format!("[[nodes]]\ncount = {nodes}\nmemory = '10G'\nvcores = 1")).setup)
    }

    #[test]
    fn a_square_has_the_mean_of_its_time_however_often_columns_were_merged() {
        let mut map = map(2);
        map.change(NodeId(1), 15 * SECOND, 4096);
        map.mark(NodeId(1), 61 * SECOND, Mark::Warning);
        map.change(NodeId(1), 150 * SECOND, -4096);
        map.change(NodeId(0), DAY + 10 * SECOND, 10240);
        let Drawing { edges, rows } = map.drawing(DAY + 20 * SECOND);
        assert_eq!((edges[1], edges.len()), (60.0, 1442));
        // 40% of the node, for 45, 60, 30 and 0 seconds of each minute.
        assert_eq!((&rows[1].held[..4], &rows[1].marks[0][..3]), (&[30, 40, 20, 0][..], &[0, 1, 0][..]));
        assert_eq!(rows[0].held[1439..], [0, 50]);
    }

    #[test]
    fn an_autoscaled_group_shows_only_the_nodes_that_it_came_to_have() {
        let text = "nodes = [{ count = 2, memory = '10G', autoscale = { policy = 'dataproc', max = 5000 } }]";
        let mut map = NodeMap::new(&parse(text).setup);
        map.change(NodeId(1), 0, 10240);
        map.change(NodeId(99), 0, 2048);
        let rows = map.drawing(SECOND).rows;
        // 100 nodes are 50 rows of two.
        assert_eq!((rows.len(), rows[0].held[0], rows[49].held[0], rows[49].last), (50, 50, 10, 99));
    }

    #[test]
    fn a_node_that_comes_and_goes_is_present_in_between() {
        let text = "nodes = [{ count = 1, memory = '10G', autoscale = { policy = 'dataproc', max = 2 } }]";
        let mut map = NodeMap::new(&parse(text).setup);
        // An order that is cancelled leaves without having joined.
        map.set_present(NodeId(1), 100, false);
        map.set_present(NodeId(1), 150, true);
        map.set_present(NodeId(1), 320, false);
        assert_eq!(map.drawing(500).rows[1].present, [0, 50, 100, 20, 0]);
    }

    #[test]
    fn the_grid_does_not_grow_with_the_nodes_or_the_time() {
        let mut map = map(1000);
        for step in 0..100_000 {
            map.mark(NodeId(step % 1000), Millis::from(step + 1) * MINUTE, Mark::Kill);
        }
        assert!(map.squares.len() <= MAX_ROWS * MAX_FINE_INTERVALS);
        let rows = map.drawing(100_000 * MINUTE).rows;
        assert_eq!(rows.iter().flat_map(|row| &row.marks[1]).sum::<u32>(), 100_000);
        assert_eq!(rows.last().map(|row| (row.first, row.last)), Some((992, 999)));
    }
}
