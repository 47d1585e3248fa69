//! Amounts of resources, and their integral over time.

use super::time::Millis;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::array::from_fn;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

/// Memory, vcores and up to four named extras.
pub const DIMENSIONS: usize = 6;

/// An amount of each resource: memory in MB, vcores, then the scenario's extras by name.
///
/// Its order is only good for sorting; whether one amount fits in another is the calculator's business.
#[derive(Clone, Copy, Default, Eq, PartialOrd, Ord)]
pub struct Resource(pub(crate) [i64; DIMENSIONS]);

/// The derived comparison is a call to `memcmp`. Amounts that differ nearly always differ in memory.
impl PartialEq for Resource {
    #[inline]
    fn eq(&self, other: &Resource) -> bool {
        self.0[0] == other.0[0] && (1..DIMENSIONS).fold(0, |differences, i| differences | (self.0[i] ^ other.0[i])) == 0
    }
}

impl Hash for Resource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Resource {
    pub const ZERO: Resource = Resource([0; DIMENSIONS]);

    pub const fn new(memory_mb: i64, vcores: i64) -> Resource {
        let mut amounts = [0; DIMENSIONS];
        (amounts[0], amounts[1]) = (memory_mb, vcores);
        Resource(amounts)
    }

    pub fn memory_mb(&self) -> i64 {
        self.0[0]
    }

    pub fn vcores(&self) -> i64 {
        self.0[1]
    }

    /// Every amount, memory first.
    pub fn amounts(&self) -> &[i64] {
        &self.0
    }

    #[inline]
    pub(crate) fn map(self, f: impl Fn(i64) -> i64) -> Resource {
        Resource(from_fn(|i| f(self.0[i])))
    }

    #[inline]
    pub(crate) fn zip(self, other: Resource, f: impl Fn(i64, i64) -> i64) -> Resource {
        Resource(from_fn(|i| f(self.0[i], other.0[i])))
    }

    pub(crate) fn each_min(self, other: Resource) -> Resource {
        self.zip(other, i64::min)
    }

    pub(crate) fn each_max(self, other: Resource) -> Resource {
        self.zip(other, i64::max)
    }

    pub(crate) fn floored(self) -> Resource {
        self.each_max(Resource::ZERO)
    }

    /// Hadoop's subtraction that "stops at zero" does so for memory and vcores alone.
    pub(crate) fn partly_floored(self) -> Resource {
        Resource(from_fn(|i| if i < 2 { self.0[i].max(0) } else { self.0[i] }))
    }

    /// Truncates, as Hadoop does.
    pub(crate) fn times(self, factor: f64) -> Resource {
        self.map(|amount| (amount as f64 * factor) as i64)
    }

    #[inline]
    pub(crate) fn is_zero(&self) -> bool {
        *self == Resource::ZERO
    }

    /// Whether no amount is above the other's, whatever the calculator.
    pub(crate) fn within(&self, other: &Resource) -> bool {
        (0..DIMENSIONS).fold(true, |is_within, i| is_within & (self.0[i] <= other.0[i]))
    }

    /// The resource by which amounts like this one are added up: memory, unless it has none.
    pub(crate) fn leading_dimension(&self) -> usize {
        self.0.iter().position(|&amount| amount != 0).unwrap_or(0)
    }

    /// Memory, vcores, and the extras as far as the last that it has.
    pub(crate) fn dimensions(&self) -> usize {
        self.significant().len()
    }

    fn significant(&self) -> &[i64] {
        let length = self.0.iter().rposition(|&amount| amount != 0).map_or(0, |last| last + 1);
        &self.0[..length.max(2)]
    }
}

impl Add for Resource {
    type Output = Resource;
    #[inline]
    fn add(self, other: Resource) -> Resource {
        self.zip(other, |a, b| a + b)
    }
}

impl Sub for Resource {
    type Output = Resource;
    #[inline]
    fn sub(self, other: Resource) -> Resource {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul<i64> for Resource {
    type Output = Resource;
    #[inline]
    fn mul(self, count: i64) -> Resource {
        self.map(|amount| amount * count)
    }
}

impl AddAssign for Resource {
    #[inline]
    fn add_assign(&mut self, other: Resource) {
        *self = *self + other;
    }
}

impl SubAssign for Resource {
    #[inline]
    fn sub_assign(&mut self, other: Resource) {
        *self = *self - other;
    }
}

impl std::iter::Sum for Resource {
    fn sum<I: Iterator<Item = Resource>>(amounts: I) -> Resource {
        amounts.fold(Resource::ZERO, Add::add)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "<{} MB, {} vcores", self.memory_mb(), self.vcores())?;
        self.significant()[2..].iter().try_for_each(|extra| write!(f, ", {extra}"))?;
        write!(f, ">")
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.significant().serialize(serializer)
    }
}

/// The most that one JSON amount may be, so that sums of them cannot overflow.
const LARGEST_AMOUNT: u64 = 1 << 48;

impl Resource {
    /// Reads a difference of amounts, which may be negative.
    pub(crate) fn deserialize_signed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Resource, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a whole number of MB, or a list: [MB, vcores, ...]")]
        enum Written {
            Memory(i64),
            List(Vec<i64>),
        }
        let amounts = match Written::deserialize(deserializer)? {
            Written::Memory(memory) => vec![memory],
            Written::List(amounts) => amounts,
        };
        if amounts.len() > DIMENSIONS || amounts.iter().any(|amount| amount.unsigned_abs() > LARGEST_AMOUNT) {
            return Err(de::Error::custom(format!("a resource is at most {DIMENSIONS} amounts, none above 2^48")));
        }
        Ok(Resource(from_fn(|i| amounts.get(i).copied().unwrap_or(0))))
    }
}

impl<'de> Deserialize<'de> for Resource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Resource, D::Error> {
        let amount = Resource::deserialize_signed(deserializer)?;
        if Resource::ZERO.within(&amount) { Ok(amount) } else { Err(de::Error::custom("an amount cannot be negative")) }
    }
}

/// Each resource multiplied by time: MB x ms, vcore x ms and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourceTime(pub [i128; DIMENSIONS]);

impl ResourceTime {
    pub fn of(size: Resource, time: Millis) -> ResourceTime {
        ResourceTime(from_fn(|i| i128::from(size.0[i]) * i128::from(time)))
    }

    pub fn memory(&self) -> i128 {
        self.0[0]
    }
}

impl AddAssign for ResourceTime {
    fn add_assign(&mut self, other: ResourceTime) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }
}

impl SubAssign for ResourceTime {
    fn sub_assign(&mut self, other: ResourceTime) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own -= other);
    }
}

pub fn gigabytes(megabytes: i64) -> f64 {
    megabytes as f64 / 1024.0
}

pub fn gigabyte_seconds(megabyte_millis: i128) -> f64 {
    megabyte_millis as f64 / 1_024_000.0
}

/// A step of 0 leaves the amount alone.
pub fn round_up(amount: i64, step: i64) -> i64 {
    if step == 0 { amount } else { (amount + step - 1) / step * step }
}
