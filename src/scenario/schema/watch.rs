//! Gathers the forms that the parser is ready to read for each key, and writes them as a schema.

use super::Form;
use indexmap::IndexSet;
use serde_json::{Map, Value, json};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// In a pattern these stand for a list's index, and for a name of the user's own.
const ENTRY: &str = "#";
const OWN_NAME: &str = "*";

/// The keys at which a definition is met, in the order in which they are tried.
const DEFINITIONS: [(&str, &str); 18] = [
    ("queues.*", "queue"),
    ("queue.*", "queue"),
    ("queue.leaf_template", "queue"),
    ("queue.parent_template", "queue"),
    ("constraints.#", "constraint"),
    ("apps.#.constraints.#", "constraint"),
    ("apps.#.stages.#.constraints.#", "constraint"),
    ("workloads.#.constraints.#", "constraint"),
    ("constraint.and.#", "constraint"),
    ("constraint.or.#", "constraint"),
    ("scheduler.placement_rules.#", "placement_rule"),
    ("placement_rule.parent", "placement_rule"),
    ("apps.#.elastic", "elastic"),
    ("workloads.#.elastic", "elastic"),
    ("apps.#.spark", "spark"),
    ("workloads.#.spark", "spark"),
    ("apps.#.mapreduce", "mapreduce"),
    ("workloads.#.mapreduce", "mapreduce"),
];

#[derive(Default)]
struct Shape {
    simple: IndexSet<Value>,
    words: IndexSet<String>,
    keys: IndexSet<String>,
    has_dotted_keys: bool,
    is_list: bool,
    takes_one_entry: bool,
    is_anything: bool,
    like: Option<String>,
}

impl Shape {
    fn is_bare(&self) -> bool {
        self.simple.is_empty() && self.words.is_empty() && self.keys.is_empty()
    }
}

/// By pattern. Those below a definition start with `$` and its name.
#[derive(Default)]
pub struct Shapes(BTreeMap<String, Shape>);

thread_local! {
    static WATCHED: RefCell<Option<Shapes>> = const { RefCell::new(None) };
}

fn child(pattern: &str, name: &str) -> String {
    let pattern = if pattern.is_empty() { name.into() } else { format!("{pattern}.{name}") };
    let definition = DEFINITIONS.iter().find(|(at, _)| *at == pattern.trim_start_matches('$'));
    definition.map_or(pattern, |(_, name)| format!("${name}"))
}

/// In the watched scenarios, every name of the user's own but `root` starts with `my`.
fn pattern(key: &str) -> String {
    key.split('.').fold(String::new(), |pattern, part| match part {
        _ if part.parse::<usize>().is_ok() => child(&pattern, ENTRY),
        _ if part == "root" || part.starts_with("my") || (part == "default" && pattern == "$queue") => {
            child(&pattern, OWN_NAME)
        }
        _ => child(&pattern, part),
    })
}

pub fn note(key: &str, form: Form) {
    WATCHED.with_borrow_mut(|shapes| {
        let Some(Shapes(shapes)) = shapes else { return };
        let shape = shapes.entry(pattern(key)).or_default();
        let simple = match form {
            Form::Flag => json!({"type": "boolean"}),
            Form::Name => json!({"type": ["string", "number"]}),
            Form::Exactly(number) => json!({"const": number}),
            Form::Whole(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
            Form::Number(least, f64::INFINITY) => json!({"type": "number", "minimum": least}),
            Form::Number(least, most) => json!({"type": "number", "minimum": least, "maximum": most}),
            Form::Time => reference("time"),
            Form::Date => json!({"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}"}),
            Form::Bytes => reference("bytes"),
            Form::Marked(sign) => json!({"type": "string", "pattern": format!("^[0-9.]+ *{sign}$")}),
            Form::Word(word) => return shape.words.extend([word.into()]),
            Form::Table(keys) => return shape.keys.extend(keys.iter().map(|&key| key.into())),
            Form::DottedKeys => return shape.has_dotted_keys = true,
            Form::List => return shape.is_list = true,
            Form::OneOfTheList => return (shape.is_list, shape.takes_one_entry) = (true, true),
            Form::Like(other) => return shape.like = Some(pattern(other)),
            Form::Anything => return shape.is_anything = true,
        };
        shape.simple.insert(simple);
    });
}

pub fn watch(parse: impl FnOnce()) -> Shapes {
    WATCHED.set(Some(Shapes::default()));
    parse();
    WATCHED.take().unwrap()
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

/// A schema that is being written, and the keys for which no form was seen.
struct Writer<'a> {
    shapes: &'a BTreeMap<String, Shape>,
    unseen: Vec<String>,
}

impl Writer<'_> {
    fn has(&self, pattern: &str) -> bool {
        self.shapes
            .keys()
            .any(|seen| seen.strip_prefix(pattern).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    }

    fn below(&mut self, pattern: &str, name: &str) -> Value {
        let child = child(pattern, name);
        match child.strip_prefix('$').filter(|name| !name.contains('.')) {
            Some(definition) => reference(definition),
            None => self.of(&child),
        }
    }

    fn of(&mut self, pattern: &str) -> Value {
        let blank = Shape::default();
        let shape = self.shapes.get(pattern).unwrap_or(&blank);
        if shape.is_anything {
            return json!({});
        }
        let mut forms = Vec::from_iter((!shape.words.is_empty()).then(|| json!({"enum": shape.words})));
        forms.extend(shape.simple.iter().cloned());
        if shape.is_list {
            let entry = self.below(pattern, ENTRY);
            forms.push(json!({"type": "array", "items": entry}));
            forms.extend(shape.takes_one_entry.then_some(entry));
        }
        let own = self.has(&child(pattern, OWN_NAME)).then(|| self.below(pattern, OWN_NAME));
        match own {
            _ if !shape.keys.is_empty() => {
                let keys: Map<_, _> = shape.keys.iter().map(|key| (key.clone(), self.below(pattern, key))).collect();
                forms.push(
                    json!({"type": "object", "properties": keys, "additionalProperties": own.unwrap_or(false.into())}),
                );
            }
            Some(own) if shape.has_dotted_keys => {
                forms.push(json!({"type": "object", "additionalProperties": {"anyOf": [own, {"type": "object"}]}}));
            }
            Some(own) => forms.push(json!({"type": "object", "additionalProperties": own})),
            None => forms.extend(shape.has_dotted_keys.then(|| json!({"type": "object"}))),
        }
        // Only one of such a pair is read, so the other has nothing but the link.
        if let Some(other) = shape.like.as_ref().filter(|&other| forms.is_empty() && !self.shapes[other].is_bare()) {
            return self.of(other);
        }
        self.unseen.extend(forms.is_empty().then(|| pattern.into()));
        if forms.len() == 1 { forms.remove(0) } else { json!({"anyOf": forms}) }
    }
}

impl Shapes {
    /// Fails with the keys that the parser allows, but did not read.
    pub fn schema(&self) -> Result<Value, Vec<String>> {
        let mut writer = Writer { shapes: &self.0, unseen: Vec::new() };
        let mut schema =
            json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A yarnsim scenario"});
        schema.as_object_mut().unwrap().append(writer.of("").as_object_mut().unwrap());
        let amount = |description, pattern| json!({"description": description, "type": ["string", "number"], "minimum": 0, "pattern": pattern});
        schema["$defs"] = json!({
            "time": amount("Such as \"250ms\" or \"1h30m\", or a number of seconds", "^[0-9.][0-9.A-Za-z ]*$"),
            "bytes": amount("Such as \"512M\" or \"4G\", or a number of MB", "^[0-9.]+ *([KMGTPkmgtp][Ii]?)?[Bb]?$"),
        });
        for name in IndexSet::<&str>::from_iter(DEFINITIONS.map(|(_, name)| name)) {
            schema["$defs"][name] = writer.of(&format!("${name}"));
        }
        if writer.unseen.is_empty() { Ok(schema) } else { Err(writer.unseen) }
    }
}
