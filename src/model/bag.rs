//! How many times each of a few distinct values occurs.

/// In order of value. A list is faster than a tree at the sizes that occur.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bag<T>(Vec<(T, i64)>);

impl<T: Ord> Bag<T> {
    /// Returns by how much the number of distinct values has changed.
    pub fn change(&mut self, value: T, change: i64) -> isize {
        match self.0.binary_search_by(|(other, _)| other.cmp(&value)) {
            Ok(index) if self.0[index].1 + change == 0 => {
                self.0.remove(index);
                -1
            }
            Ok(index) => {
                self.0[index].1 += change;
                0
            }
            Err(index) => {
                self.0.insert(index, (value, change));
                1
            }
        }
    }

    /// Each value with its count.
    pub fn counts(&self) -> &[(T, i64)] {
        &self.0
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(value, _)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
