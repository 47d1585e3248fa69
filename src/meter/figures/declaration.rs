//! What is declared about a figure, and the macro that turns the declarations into a struct.

use serde::Serialize;

/// What a figure of the summary is.
///
/// ```
/// use yarnsim::{Figure, Unit};
///
/// let waste = Figure::named("wasted_work_gb_s").unwrap();
/// assert!(waste.is_less_better && waste.unit == Unit::GbSeconds);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    /// The key in `summary.json`.
    pub name: &'static str,
    /// What the figure means, in sentences of Markdown.
    pub description: &'static str,
    pub unit: Unit,
    /// The figure's name in the HTML report.
    pub label: &'static str,
    pub is_less_better: bool,
    pub(crate) needs: Needs,
    /// The figure shows whether a queue was used at all, so an idle queue has it too.
    pub(crate) shows_use: bool,
    /// The figure's place in each [`List`], from 1, or 0 if it is not in that list.
    pub(super) places: [u8; 4],
}

/// What a [`Figure`] is measured in.
// The report's script reads the serialized names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unit {
    Count,
    /// A number that has no unit, and is not a part of a whole.
    #[serde(rename = "count")]
    Number,
    Fraction,
    Seconds,
    Gb,
    GbSeconds,
    VcoreSeconds,
    /// A resource's own unit, multiplied by seconds.
    ResourceSeconds,
    /// Not a number.
    Word,
}

/// The short lists of figures that are shown or kept where there is no room for all of them.
#[derive(Clone, Copy)]
pub enum List {
    /// What a comparison prints and draws.
    Headlines,
    /// What a comparison judges a queue's gain or loss by.
    QueueHeadlines,
    /// What `check --baseline` keeps of the whole run. An older baseline is compared in the figures that it has, so
    /// this list and the next can grow.
    Baseline,
    /// What `check --baseline` keeps of each leaf.
    LeafBaseline,
}

/// What a run must have had for a figure to measure anything. An expectation fails on a figure that measured nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Needs {
    /// The figure describes the scenario.
    Nothing,
    /// Any application, even one in the warm-up.
    AnyApp,
    /// Use, demand or a backlog, after the warm-up. This is the default.
    Activity,
    /// An application submitted after the warm-up.
    Apps,
    /// The same, unless the expectation is exactly 0.
    AppsUnlessZero,
    /// An episode of starvation.
    Episode,
    /// The same, unless the expectation is exactly 0.
    EpisodeUnlessZero,
    Service,
    ElasticApp,
    MapReduceJob,
    Gang,
}

/// A figure of which neither more nor less is better in itself.
pub const fn neutral(unit: Unit, label: &'static str) -> Figure {
    let needs = Needs::Activity;
    Figure { name: "", description: "", unit, label, is_less_better: false, needs, shows_use: false, places: [0; 4] }
}

/// A figure of which less is better.
pub const fn cost(unit: Unit, label: &'static str) -> Figure {
    Figure { is_less_better: true, ..neutral(unit, label) }
}

impl Figure {
    pub(super) const fn needs(self, needs: Needs) -> Figure {
        Figure { needs, ..self }
    }

    pub(super) const fn shows_use(self) -> Figure {
        Figure { shows_use: true, ..self }
    }

    /// Puts the figure in a list, at a place counted from 1.
    pub(super) const fn at(mut self, list: List, place: u8) -> Figure {
        self.places[list as usize] = place;
        self
    }
}

/// Defines structs that serialize in the order of their fields, each with its [`Figure`]s in `FIGURES`. A field
/// without `=>` is no figure itself.
macro_rules! figures {
    ($($(#[$attribute:meta])* pub struct $group:ident {
        $($(#[doc = $doc:literal])* $(#[serde $serde:tt])? $name:ident: $type:ty $(=> $figure:expr)?,)*
    })*) => {$(
        #[derive(serde::Serialize)]
        $(#[$attribute])*
        pub struct $group {
            $($(#[doc = $doc])* $(#[serde $serde])? pub $name: $type,)*
        }

        impl $group {
            pub const FIGURES: &[Option<Figure>] = &[$(figures!(@one $name, concat!($($doc),*) $(, $figure)?),)*];
        }
    )*};
    (@one $name:ident, $description:expr) => { None };
    (@one $name:ident, $description:expr, $figure:expr) => {
        Some(Figure { name: stringify!($name), description: $description.trim_ascii(), ..$figure })
    };
}
pub(super) use figures;
