//! The JSON Schema of scenarios. A test makes it by watching the parser, and fails if the stored copy differs.

#[cfg(test)]
mod tests;
#[cfg(test)]
mod watch;

#[cfg(test)]
pub use watch::note;

pub const SCHEMA: &str = include_str!("scenario.schema.json");

/// One of the ways in which a key's value can be written.
#[derive(Clone, Copy)]
#[cfg_attr(not(test), expect(dead_code, reason = "only the test that makes the schema looks inside"))]
pub enum Form<'a> {
    Flag,
    Name,
    Word(&'a str),
    Exactly(i64),
    Whole(i128, i128),
    Number(f64, f64),
    Time,
    Date,
    Bytes,
    /// A number with this sign after it, as in `2w` or `50%`.
    Marked(char),
    /// With no other keys than these.
    Table(&'a [&'a str]),
    /// A table whose keys are the user's own, and may be nested at their dots.
    DottedKeys,
    List,
    /// A list, or one of its entries alone.
    OneOfTheList,
    /// Those of another key, which is read in its place.
    Like(&'a str),
    Anything,
}

#[cfg(not(test))]
pub fn note(_key: &str, _form: Form) {}
