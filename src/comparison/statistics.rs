//! Means and paired differences, with Student's 95% intervals.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Mean {
    /// How many seeds gave a value.
    pub count: usize,
    pub value: f64,
    /// There is none for a single value.
    pub interval: Option<[f64; 2]>,
}

impl Mean {
    pub fn of(values: &[f64]) -> Option<Mean> {
        let (count, &first) = (values.len(), values.first()?);
        // Adding equal values could round.
        let is_constant = values.iter().all(|&value| value == first);
        let value = if is_constant { first } else { values.iter().sum::<f64>() / count as f64 };
        let margin =
            || if is_constant { 0.0 } else { critical_t(count - 1) * values.std_dev() / (count as f64).sqrt() };
        Some(Mean { count, value, interval: (count > 1).then(margin).map(|margin| [value - margin, value + margin]) })
    }

    /// Equal differences of unequal figures can differ in their last bits, which is no width.
    pub fn has_width(&self) -> bool {
        self.interval.is_some_and(|[low, high]| high - low > 1e-9 * self.value.abs())
    }

    pub fn ends(&self) -> [f64; 2] {
        self.interval.unwrap_or([self.value; 2])
    }
}

/// Rounded, because `statrs` uses the platform's mathematics, whose last bits differ between machines.
fn critical_t(freedom: usize) -> f64 {
    let distribution = StudentsT::new(0.0, 1.0, freedom as f64).expect("there is a degree of freedom");
    (distribution.inverse_cdf(0.975) * 1e6).round() / 1e6
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Lower,
    Higher,
    /// The interval includes 0.
    Inconclusive,
    /// Equal in every seed.
    Identical,
    /// The two variants differ, but there is only one pair.
    Untested,
}

impl Finding {
    pub fn name(self) -> &'static str {
        ["lower", "higher", "inconclusive", "identical", "untested"][self as usize]
    }
}

/// A variant less the baseline, seed by seed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    pub mean: Mean,
    /// As a fraction of the baseline's mean over the same seeds, unless that is 0.
    pub relative: Option<f64>,
    pub finding: Finding,
}

impl Difference {
    /// Both have an entry for each seed. One that either lacks is left out.
    pub fn of(variant: &[Option<f64>], baseline: &[Option<f64>]) -> Option<Difference> {
        let pairs = variant.iter().zip(baseline).filter_map(|(own, base)| own.zip(*base));
        let (differences, bases): (Vec<f64>, Vec<f64>) = pairs.map(|(own, base)| (own - base, base)).unzip();
        let mean = Mean::of(&differences)?;
        let finding = match mean.interval {
            _ if differences.iter().all(|&difference| difference == 0.0) => Finding::Identical,
            None => Finding::Untested,
            Some([_, high]) if high < 0.0 => Finding::Lower,
            Some([low, _]) if low > 0.0 => Finding::Higher,
            Some(_) => Finding::Inconclusive,
        };
        let base = bases.iter().sum::<f64>() / bases.len() as f64;
        Some(Difference { mean, relative: (base != 0.0).then(|| mean.value / base), finding })
    }
}
