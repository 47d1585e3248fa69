//! What the declarations are made of: the `keys!` macro, and a constructor for each type of value.

use crate::model::error::Result;
use crate::model::resource::Resource;
use crate::model::settings::SchedulerKind;
use crate::model::time::{Millis, SECOND, seconds, spell};
use crate::scenario::document::{Content, Item, Origin};
use crate::scenario::field::Field;
use crate::scenario::hadoop::forms::Form;
use crate::scenario::hadoop::properties::{Group, Property};
use crate::scenario::warnings::Warnings;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Hadoop reads its counts as Java's `int`.
pub const MAX_COUNT: u32 = i32::MAX as u32;

/// Declares tables of keys. `TIMING: TimingKeys { ... }` makes a static with a [`Key`] for each line in the braces.
/// `for Fair` keeps its keys to one scheduler, and `+ OTHER` lets the same table hold the keys of `OTHER` too.
macro_rules! keys {
    ($($(#[doc = $intro:literal])* $table:ident: $type:ident $(for $scheduler:ident)? $(+ $part:ident)* {
        $($(#[doc = $meaning:literal])+ $name:ident $(: $value:ty)? = $key:expr;)*
    })*) => {$(
        pub struct $type {
            $(pub $name: Key<$($value)?>,)*
        }

        $(#[doc = $intro])*
        pub static $table: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| {
            let _scheduler: &[SchedulerKind] = &[$(SchedulerKind::$scheduler)?];
            $type { $($name: $key.named(stringify!($name), concat!($($meaning),+), _scheduler.first()),)* }
        });

        impl Keys for std::sync::LazyLock<$type> {
            fn parts(&'static self) -> Vec<Part> {
                let (name, intro) = (stringify!($table), concat!($($intro),*));
                let own = Part { name, intro, keys: vec![$(&self.$name.declaration),*] };
                [vec![own] $(, $part.parts())*].into_iter().flatten().collect()
            }
        }
    )*};
}
pub(super) use keys;

/// The keys that one table of a scenario may hold.
pub trait Keys: Sync {
    fn parts(&'static self) -> Vec<Part>;

    fn declarations(&'static self) -> Vec<&'static Declaration> {
        self.parts().into_iter().flat_map(|part| part.keys).collect()
    }

    fn names(&'static self) -> Vec<&'static str> {
        self.declarations().iter().map(|key| key.name).collect()
    }

    /// Checks that `table` has no other keys.
    fn allow(&'static self, table: &Field) -> Result<()> {
        if table.is_given() { table.allow(&self.names()) } else { Ok(()) }
    }
}

/// The keys between one pair of braces in `keys!`.
#[cfg_attr(not(test), expect(dead_code, reason = "a test writes the schema and the reference from this"))]
pub struct Part {
    pub name: &'static str,
    pub intro: &'static str,
    pub keys: Vec<&'static Declaration>,
}

/// One of the ways in which a value can be written.
#[derive(Clone)]
#[cfg_attr(not(test), expect(dead_code, reason = "a test writes the schema and the reference from this"))]
pub enum Shape {
    Flag,
    Name,
    Words(Vec<&'static str>),
    /// The name of a built-in preemption policy.
    Policy,
    Exactly(i64),
    Whole(i128, i128),
    Number(f64, f64),
    Time,
    Bytes,
    /// What the text is called, and its regular expression.
    Pattern(&'static str, &'static str),
    Table(&'static dyn Keys),
    List(Vec<Shape>),
    /// A table whose keys are the user's own names.
    ByName(&'static dyn Keys),
    /// The same for plain values, whose keys may be nested at their dots.
    Map(Vec<Shape>),
    Anything,
}

/// All that is known of a key, apart from its Rust type.
#[derive(Clone, Default)]
pub struct Declaration {
    pub name: &'static str,
    pub meaning: &'static str,
    pub shapes: Vec<Shape>,
    /// As the reference shows it.
    pub default: String,
    pub scheduler: Option<SchedulerKind>,
    /// The Hadoop properties that set the key, each with its group and its place there. A property's own key is
    /// empty, or the part of a size, such as `.memory`.
    pub properties: Vec<(&'static Group, u32, Property)>,
}

type Parser<T> = Arc<dyn Fn(&Field) -> Result<Option<T>> + Send + Sync>;

/// A key whose value is read as `T`. One without a `T` has a structure, which the code that uses it takes apart.
#[derive(Clone)]
pub struct Key<T = ()> {
    pub declaration: Declaration,
    parse: Parser<T>,
    default: Option<T>,
}

/// The `T` of a key that holds a size. Reading a size takes the names of the cluster's resources.
pub struct Size(Resource);

impl<T: 'static> Key<T> {
    pub fn new(shape: Shape, parse: impl Fn(&Field) -> Result<Option<T>> + Send + Sync + 'static) -> Key<T> {
        let declaration = Declaration { shapes: vec![shape], ..Declaration::default() };
        Key { declaration, parse: Arc::new(parse), default: None }
    }

    pub fn named(mut self, name: &'static str, meaning: &'static str, scheduler: Option<&SchedulerKind>) -> Key<T> {
        self.declaration.name = name.trim_start_matches("r#");
        self.declaration.meaning = meaning.trim();
        self.declaration.scheduler = self.declaration.scheduler.or(scheduler.copied());
        self
    }

    /// Sets the default, which is written as in a scenario.
    pub fn or(mut self, default: impl Display) -> Key<T> {
        let item = Item::new(Content::Text(default.to_string()), &Origin::Argument("a default".into()));
        self.default = (self.parse)(&Field::root(&item, &Warnings::default())).expect("a default is a valid value");
        self.otherwise(&format!("`{default}`"))
    }

    /// Describes a default that the code works out.
    pub fn otherwise(mut self, description: &str) -> Key<T> {
        self.declaration.default = description.into();
        self
    }

    /// Takes -1 for none, which is also the default.
    pub fn or_none(self) -> Key<Option<T>> {
        let Key { declaration, parse, .. } = self.also(Shape::Exactly(-1));
        let parse = move |field: &Field| Ok(Some(if field.bare_number() == Some(-1.0) { None } else { parse(field)? }));
        Key { declaration, parse: Arc::new(parse), default: None }.or(-1)
    }

    /// Has `check` refuse a value, or warn of it, once it is parsed.
    fn checked(self, check: impl Fn(&Field, &T) -> Result<()> + Send + Sync + 'static) -> Key<T> {
        let parse = move |field: &Field| (self.parse)(field)?.map(|it| check(field, &it).map(|()| it)).transpose();
        Key { parse: Arc::new(parse), ..self }
    }

    /// Adds a way to write the value, which the code that uses the key handles.
    pub fn also(mut self, shape: Shape) -> Key<T> {
        self.declaration.shapes.push(shape);
        self
    }

    pub fn only(mut self, scheduler: SchedulerKind) -> Key<T> {
        self.declaration.scheduler = Some(scheduler);
        self
    }

    /// Ties the key to a Hadoop property. A group's properties are read and written in order of `place`.
    pub fn hadoop(mut self, group: &'static Group, place: u32, name: &'static str, form: Form) -> Key<T> {
        self.declaration.properties.push((group, place, (name, "", form)));
        self
    }

    /// The same for a size, whose memory and vcores have a property each.
    pub fn hadoop_size(mut self, group: &'static Group, place: u32, [memory, vcores]: [&'static str; 2]) -> Key<T> {
        self.declaration.properties.push((group, place, (memory, ".memory", Form::Megabytes)));
        self.declaration.properties.push((group, place, (vcores, ".vcores", Form::Vcores)));
        self
    }

    /// The key's value in `table`, unread.
    pub fn at<'a>(&self, table: &Field<'a>) -> Field<'a> {
        table.get(self.declaration.name)
    }

    /// The table that this key holds, once it is checked for unknown keys.
    pub fn open<'a>(&self, table: &Field<'a>) -> Result<Field<'a>> {
        let inner = self.at(table);
        for shape in &self.declaration.shapes {
            if let Shape::Table(keys) = shape {
                keys.allow(&inner)?;
            }
        }
        Ok(inner)
    }
}

impl<T: Clone + 'static> Key<T> {
    /// Another key with this one's type, range and default.
    pub fn alike(&self) -> Key<T> {
        let declaration = Declaration { scheduler: None, properties: Vec::new(), ..self.declaration.clone() };
        Key { declaration, ..self.clone() }
    }

    pub fn default(&self) -> T {
        self.default.clone().unwrap_or_else(|| panic!("`{}` is declared without a default", self.declaration.name))
    }

    /// The value of `field`, which may be another key that stands in for this one.
    pub fn given_in(&self, field: &Field) -> Result<Option<T>> {
        if field.is_given() { (self.parse)(field) } else { Ok(None) }
    }

    pub fn given(&self, table: &Field) -> Result<Option<T>> {
        self.given_in(&self.at(table))
    }

    pub fn read_in(&self, field: &Field) -> Result<T> {
        Ok(self.given_in(field)?.unwrap_or_else(|| self.default()))
    }

    /// The value that `table` gives, or else that of a key elsewhere which is the default for this one.
    pub fn read_else<'a>(&self, table: &Field<'a>, other: Field<'a>) -> Result<T> {
        self.read_in(&self.at(table).or(other))
    }

    /// The value that `table` gives, or else the default.
    pub fn read(&self, table: &Field) -> Result<T> {
        self.read_in(&self.at(table))
    }

    pub fn read_or(&self, table: &Field, inherited: T) -> Result<T> {
        Ok(self.given(table)?.unwrap_or(inherited))
    }

    pub fn require(&self, table: &Field, example: &str) -> Result<T> {
        self.given(table)?.ok_or_else(|| self.at(table).missing(example))
    }
}

impl Key<Size> {
    pub fn default_size(&self) -> Resource {
        self.default.as_ref().map_or(Resource::ZERO, |size| size.0)
    }

    pub fn or_size(mut self, size: Resource) -> Key<Size> {
        self.default = Some(Size(size));
        self.otherwise(&format!(
            "`{{ memory = \"{}G\", vcores = {} }}`",
            size.memory_mb() as f64 / 1024.0,
            size.vcores()
        ))
    }
}

/// A key that has no parser of its own.
pub fn shaped<T: 'static>(shape: Shape) -> Key<T> {
    Key::new(shape, |_| Ok(None))
}

pub fn table(keys: &'static dyn Keys) -> Key {
    shaped(Shape::Table(keys))
}

pub fn size() -> Key<Size> {
    shaped(Shape::Table(&super::SIZE))
}

pub fn list<T>(entry: Key<T>) -> Key {
    shaped(Shape::List(entry.declaration.shapes))
}

/// A list, or one of its entries alone.
pub fn one_or_list<T>(entry: Key<T>) -> Key {
    entry.declaration.shapes.clone().into_iter().fold(list(entry), Key::also)
}

pub fn map<T>(value: Key<T>) -> Key {
    shaped(Shape::Map(value.declaration.shapes))
}

pub fn anything() -> Key {
    shaped(Shape::Anything)
}

pub fn flag() -> Key<bool> {
    Key::new(Shape::Flag, |field| field.flag())
}

pub fn name() -> Key<String> {
    Key::new(Shape::Name, |field| field.name())
}

pub fn words<T>(choices: &[(&'static str, T)]) -> Shape {
    Shape::Words(choices.iter().map(|(word, _)| *word).collect())
}

pub fn choice<T: Clone + Send + Sync + 'static>(choices: &[(&'static str, T)]) -> Key<T> {
    let choices = choices.to_vec();
    Key::new(words(&choices), move |field| field.choice(&choices))
}

/// For a word that is passed on to Hadoop, which minds its letter case.
pub fn exact_choice<T: Clone + Send + Sync + 'static>(choices: &[(&'static str, T)]) -> Key<T> {
    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
    choice(choices).checked(move |field, _| match words.iter().find(|word| field.is_word(word)) {
        Some(word) if field.text() != *word => Err(field.error(format!("write it exactly as `{word}`"))),
        _ => Ok(()),
    })
}

pub fn whole<T: TryFrom<i128> + Into<i128> + Copy + Send + Sync + 'static>(range: RangeInclusive<T>) -> Key<T> {
    Key::new(Shape::Whole((*range.start()).into(), (*range.end()).into()), move |field| field.whole(range.clone()))
}

pub fn count() -> Key<u32> {
    whole(0..=MAX_COUNT)
}

pub fn priority() -> Key<i32> {
    whole(i32::MIN..=i32::MAX)
}

pub fn number(range: RangeInclusive<f64>) -> Key<f64> {
    Key::new(Shape::Number(*range.start(), *range.end()), move |field| field.number(range.clone()))
}

pub fn fraction() -> Key<f64> {
    number(0.0..=1.0)
}

/// A fraction that Hadoop does not hold to 1, so that a percent in its place would pass unnoticed.
pub fn unbounded_fraction() -> Key<f64> {
    number(0.0..=1e6).checked(|field, &number| {
        if number > 1.0 {
            field.warn(format!("this is a fraction from 0 to 1; for {number}%, write {}", number / 100.0));
        }
        Ok(())
    })
}

pub fn time() -> Key<Millis> {
    Key::new(Shape::Time, |field| field.time())
}

pub fn positive_time() -> Key<Millis> {
    time().checked(|field, &time| if time == 0 { Err(field.error("it must be at least 1ms")) } else { Ok(()) })
}

pub fn whole_seconds() -> Key<Millis> {
    let complaint = "Hadoop counts this in whole seconds";
    time().checked(move |field, &time| if time % SECOND == 0 { Ok(()) } else { Err(field.error(complaint)) })
}

/// A time that gets a warning if it looks like a number of milliseconds, copied from Hadoop's files.
pub fn delay(default: impl Display) -> Key<Millis> {
    warning_of_milliseconds(time().or(default))
}

/// A delay that cannot be 0.
pub fn period(default: impl Display) -> Key<Millis> {
    warning_of_milliseconds(positive_time().or(default))
}

fn warning_of_milliseconds(key: Key<Millis>) -> Key<Millis> {
    let suspicious = (60.0 * seconds(key.default())).max(100.0);
    key.checked(move |field, &time| {
        if let Some(number) = field.bare_number().filter(|&number| number >= suspicious) {
            let spelt = spell(time);
            field.warn(format!("a number means seconds, so this is {spelt}; for milliseconds, write \"{number}ms\""));
        }
        Ok(())
    })
}

pub fn bytes() -> Key<f64> {
    Key::new(Shape::Bytes, |field| field.bytes())
}

pub fn positive_bytes() -> Key<u64> {
    Key::new(Shape::Bytes, |field| match field.bytes()? {
        Some(bytes) if bytes < 1.0 => Err(field.error("it must be at least one byte")),
        bytes => Ok(bytes.map(|bytes| bytes.round() as u64)),
    })
}

pub fn megabytes() -> Key<i64> {
    Key::new(Shape::Bytes, |field| field.megabytes())
}
