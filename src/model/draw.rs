//! Random draws, keyed by the seed and by what they are for, so that two policies meet the same work.

use rand::{RngExt, SeedableRng};
use rand_distr::Open01;
use rand_pcg::Pcg64Mcg;
use sha2::{Digest, Sha256};
use std::f64::consts::TAU;

/// The source of the draws for one purpose.
#[derive(Clone, Copy, Debug)]
pub struct DrawKey(u64);

impl DrawKey {
    pub fn new(seed: u64, purpose: &[&str]) -> DrawKey {
        let mut hash = Sha256::new_with_prefix(seed.to_le_bytes());
        for word in purpose {
            hash.update((word.len() as u64).to_le_bytes());
            hash.update(word);
        }
        DrawKey(u64::from_le_bytes(hash.finalize()[..8].try_into().expect("eight bytes")))
    }

    /// The draws for the `index`-th item, whichever other items are drawn.
    pub fn item(self, index: u64) -> Draws {
        Draws(Pcg64Mcg::seed_from_u64(self.0.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15))))
    }
}

/// Distributions are built on uniform draws and `libm`, whose results are the same on every machine.
pub struct Draws(Pcg64Mcg);

impl Draws {
    /// Strictly between 0 and 1.
    pub fn fraction(&mut self) -> f64 {
        self.0.sample(Open01)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.0.random_range(0..bound)
    }

    pub fn exponential(&mut self, mean: f64) -> f64 {
        -mean * libm::log(self.fraction())
    }

    /// `mean` and `sd` are those of the result, not of its logarithm.
    pub fn lognormal(&mut self, mean: f64, sd: f64) -> f64 {
        let variance = libm::log1p((sd / mean) * (sd / mean));
        mean * libm::exp(variance.sqrt() * self.normal() - variance / 2.0)
    }

    /// With a mean of 0 and a standard deviation of 1.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * libm::log(self.fraction())).sqrt() * libm::cos(TAU * self.fraction())
    }

    /// The chance of exceeding a value falls as its power `-shape`, among the values up to `most`.
    pub fn bounded_pareto(&mut self, least: f64, most: f64, shape: f64) -> f64 {
        let kept = 1.0 - libm::pow(least / most, shape);
        (least * libm::pow(1.0 - kept * self.fraction(), -1.0 / shape)).min(most)
    }

    /// At least 1, as `mean` must be.
    pub fn geometric(&mut self, mean: f64) -> u64 {
        1 + (libm::log(self.fraction()) / libm::log1p(-1.0 / mean)) as u64
    }

    /// One of the choices, in proportion to its weight. The weights add up to more than 0.
    pub fn weighted<'a, T>(&mut self, choices: &'a [(T, f64)]) -> &'a T {
        let mut point = self.fraction() * choices.iter().map(|(_, weight)| weight).sum::<f64>();
        let hit = choices.iter().find(|(_, weight)| {
            point -= weight;
            point < 0.0
        });
        &hit.unwrap_or(&choices[choices.len() - 1]).0
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        rand::seq::SliceRandom::shuffle(items, &mut self.0);
    }
}
