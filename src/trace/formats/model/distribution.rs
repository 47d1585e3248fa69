//! A quantity in a model: one value, or a distribution of them.

use crate::model::draw::Draws;
use crate::model::units;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::marker::PhantomData;

/// A number in the unit that `U` reads.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value", bound = "U: Unit")]
pub struct Amount<U>(pub f64, PhantomData<U>);

pub trait Unit {
    fn parse(text: &str) -> Result<f64, String>;
}

pub struct Number;
/// Read as milliseconds.
pub struct Time;
pub struct Bytes;

impl Unit for Number {
    fn parse(text: &str) -> Result<f64, String> {
        let number = text.trim().parse().ok().filter(|number| (0.0..=1e9).contains(number));
        number.ok_or_else(|| "expected a number from 0 to 1000000000".into())
    }
}

impl Unit for Time {
    fn parse(text: &str) -> Result<f64, String> {
        units::parse_time(text).map(|millis| millis as f64)
    }
}

impl Unit for Bytes {
    fn parse(text: &str) -> Result<f64, String> {
        units::parse_bytes(text)
    }
}

impl<U: Unit> TryFrom<toml::Value> for Amount<U> {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        U::parse(&text).map(|amount| Amount(amount, PhantomData))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields, bound = "U: Unit")]
enum Family<U> {
    Exponential(Amount<U>),
    Lognormal { mean: Amount<U>, sd: Amount<U> },
    Uniform(Vec<Amount<U>>),
    Pareto { least: Amount<U>, most: Amount<U>, shape: Amount<Number> },
    OneOf(Vec<Amount<U>>),
}

pub struct Distribution<U>(Family<U>);

impl<U> Family<U> {
    fn check(&self) -> Result<(), &'static str> {
        match self {
            Family::Lognormal { mean, sd } if mean.0 == 0.0 || sd.0 > 1e6 * mean.0 => {
                Err("a lognormal's `mean` must be above 0, and its `sd` at most a million times that")
            }
            Family::Uniform(bounds) if bounds.len() != 2 || bounds[0].0 > bounds[1].0 => {
                Err("`uniform` takes two values, the smaller first")
            }
            Family::Pareto { least, most, shape } if least.0 == 0.0 || least.0 > most.0 || shape.0 < 0.01 => {
                Err("`pareto` needs a `least` above 0, a `most` that is no smaller, and a `shape` of at least 0.01")
            }
            Family::OneOf(values) if values.is_empty() => Err("`one_of` needs at least one value"),
            _ => Ok(()),
        }
    }
}

impl<U> Distribution<U> {
    pub fn draw(&self, draws: &mut Draws) -> f64 {
        match &self.0 {
            Family::Exponential(mean) => draws.exponential(mean.0),
            Family::Lognormal { mean, sd } => draws.lognormal(mean.0, sd.0),
            Family::Uniform(bounds) => bounds[0].0 + draws.fraction() * (bounds[1].0 - bounds[0].0),
            Family::Pareto { least, most, shape } => draws.bounded_pareto(least.0, most.0, shape.0),
            Family::OneOf(values) => values[draws.below(values.len() as u64) as usize].0,
        }
    }

    pub fn draw_whole(&self, draws: &mut Draws) -> u64 {
        self.draw(draws).round() as u64
    }
}

struct DistributionVisitor<U>(PhantomData<U>);

impl<U: Unit> DistributionVisitor<U> {
    fn fixed<'de, E: Error>(value: impl IntoDeserializer<'de, E>) -> Result<Distribution<U>, E> {
        Ok(Distribution(Family::OneOf(vec![Amount::deserialize(value.into_deserializer())?])))
    }
}

impl<'de, U: Unit> Visitor<'de> for DistributionVisitor<U> {
    type Value = Distribution<U>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a value, or a distribution such as { exponential = 10 }")
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Distribution<U>, E> {
        Self::fixed(number)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Distribution<U>, E> {
        Self::fixed(number)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Distribution<U>, E> {
        Self::fixed(text)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Distribution<U>, A::Error> {
        let shape = Family::deserialize(MapAccessDeserializer::new(&mut map))?;
        if let Some(other) = map.next_key::<String>()? {
            return Err(Error::custom(format!("give one distribution and nothing else; remove {other:?}")));
        }
        shape.check().map_err(Error::custom)?;
        Ok(Distribution(shape))
    }
}

impl<'de, U: Unit> Deserialize<'de> for Distribution<U> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DistributionVisitor(PhantomData))
    }
}
