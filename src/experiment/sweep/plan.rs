//! Which runs a sweep is made of. This is `sweep.json`.

use super::axis::{Axis, unquoted};
use crate::experiment::manifest::InputFile;
use crate::model::error::{Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::str::FromStr;

/// The version of `sweep.json` and of the runs' files.
pub const FORMAT_VERSION: u32 = 1;

const MAX_VARIANTS: u128 = 10_000;
const MAX_RUNS: u128 = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepPlan {
    pub format_version: u32,
    pub yarnsim_version: String,
    pub command: Command,
    pub name: String,
    pub axes: Vec<Axis>,
    /// The options that apply to every run, except those that name files.
    pub options: Vec<String>,
    /// Known by their contents alone, since shards may run where the paths differ.
    pub inputs: Vec<InputFile>,
    pub first_seed: u64,
    pub seeds: u64,
    pub shard: Option<Shard>,
    /// The warnings about the input, for the report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Compare,
    Sweep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{index}/{count}")]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let numbers = text.split_once('/').and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
        let (index, count) = numbers.ok_or("write I/N, such as 0/4")?;
        if !(1..=MAX_RUNS).contains(&u128::from(count)) {
            return Err(format!("N is from 1 to {MAX_RUNS}"));
        }
        if index >= count {
            return Err(format!("shards count from 0, so the last is {}/{count}", count - 1));
        }
        Ok(Shard { index, count })
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Shard, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        shard.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunId {
    pub variant: usize,
    pub seed: u64,
}

impl SweepPlan {
    /// This check has to pass before variants or runs are counted, since the counts could overflow.
    pub fn check_size(&self) -> Result<()> {
        let variants = self.axes.iter().fold(1_u128, |product, axis| product.saturating_mul(axis.values.len() as u128));
        let runs = variants.saturating_mul(self.seeds.into());
        let refusal = if variants > MAX_VARIANTS {
            let lengths = self.axes.iter().map(|axis| axis.values.len()).join(" x ");
            format!("{lengths} values make more than the {MAX_VARIANTS} variants that a sweep may have")
        } else if !(1..=MAX_RUNS).contains(&runs) {
            format!("{variants} variants x {} seeds make {runs} runs, and a sweep has 1 to {MAX_RUNS}", self.seeds)
        } else if self.first_seed.checked_add(self.seeds - 1).is_none() {
            format!("{} seeds from {} pass the largest seed; choose a smaller --seed", self.seeds, self.first_seed)
        } else {
            return Ok(());
        };
        Err(Error::Input(refusal))
    }

    pub fn variant_count(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// Which value each axis has. The last axis turns fastest.
    pub fn choices(&self, mut variant: usize) -> Vec<usize> {
        let mut choices = vec![0; self.axes.len()];
        for (choice, axis) in choices.iter_mut().zip(&self.axes).rev() {
            *choice = variant % axis.values.len();
            variant /= axis.values.len();
        }
        choices
    }

    pub fn settings(&self, variant: usize) -> impl Iterator<Item = (&Axis, &str)> {
        self.axes.iter().zip(self.choices(variant)).map(|(axis, choice)| (axis, axis.values[choice].as_str()))
    }

    pub fn values(&self, variant: usize) -> Vec<String> {
        self.settings(variant).map(|(_, value)| unquoted(value)).collect()
    }

    pub fn describe(&self, variant: usize) -> String {
        self.settings(variant).map(|(axis, value)| format!("{}={value}", axis.key)).join(" ")
    }

    /// A whole sweep is the only shard of one.
    pub fn part(&self) -> Shard {
        self.shard.unwrap_or(Shard { index: 0, count: 1 })
    }

    /// The shard's runs, by variant and then by seed. Runs are dealt out in turn, so slow variants are shared.
    pub fn runs(&self) -> Vec<RunId> {
        let Shard { index, count } = self.part();
        let of_variant = |variant| (0..self.seeds).map(move |offset| RunId { variant, seed: self.first_seed + offset });
        (0..self.variant_count()).flat_map(of_variant).skip(index as usize).step_by(count as usize).collect()
    }

    /// Stands for all that decides the result of a given variant and seed.
    pub fn digest(&self) -> String {
        let hashes = self.inputs.iter().map(|input| &input.sha256).collect_vec();
        format!("{:x}", Sha256::digest(json!([self.yarnsim_version, self.axes, self.options, hashes]).to_string()))
    }

    /// Why `other`, which the sentence calls "it", is not the same sweep. The number of seeds and the shard may differ.
    pub fn mismatch(&self, other: &SweepPlan) -> Option<String> {
        let varied =
            |plan: &SweepPlan| plan.axes.iter().map(|axis| format!("{}={}", axis.key, axis.values.join(","))).join(" ");
        let options = |plan: &SweepPlan| if plan.options.is_empty() { "none".into() } else { plan.options.join(" ") };
        let mut inputs = self.inputs.iter().zip(&other.inputs);
        if self.yarnsim_version != other.yarnsim_version {
            Some(format!("it was run by yarnsim {}, not {}", other.yarnsim_version, self.yarnsim_version))
        } else if self.axes != other.axes {
            Some(format!("it varies {}, not {}", varied(other), varied(self)))
        } else if self.options != other.options {
            Some(format!("its options are {}, not {}", options(other), options(self)))
        } else if let Some((own, its)) = inputs.find(|(own, its)| own.sha256 != its.sha256) {
            Some(if own.path == its.path {
                format!("{} has changed between the two", own.path)
            } else {
                format!("it read {}, which differs from {}", its.path, own.path)
            })
        } else if self.inputs.len() != other.inputs.len() {
            Some(format!("it read {} files, not {}", other.inputs.len(), self.inputs.len()))
        } else {
            let seeds = format!("its first seed is {}, not {}", other.first_seed, self.first_seed);
            (self.first_seed != other.first_seed).then_some(seeds)
        }
    }
}
