//! Replaces the names in a scenario's document, so that it can be shown to a stranger.
//!
//! Every word of a key that holds free text is replaced, unless it is a word of the format. A name that is missed here
//! would leak, whereas a keyword that is replaced only makes a scenario that does not load.

use super::keys::{Keys, ROOT, Shape};
use itertools::Itertools;
use serde_json::Value;
use std::collections::BTreeMap;

/// The words of queue mappings, constraints and default names.
const KEYWORDS: &str = "root default user map reduce node rack all self not-self app-id app-tag u g primary_group \
    secondary_group application specified in notin cardinality and or unmanaged";
/// Their text is yarnsim's, a command's or a vendor's.
const KEYS_WITHOUT_NAMES: [&str; 5] = ["policy", "params", "command_folder", "resources", "start"];
/// Where several kinds of thing share a name, the first of these gives the new one.
const ROLES: [&str; 7] = ["queue", "user", "label", "app", "stage", "tag", "name"];

/// What a piece of text is. The role is an index into [`ROLES`].
#[derive(Clone, Copy)]
enum Text {
    /// The name of one application or user, which may hold any character.
    Whole(usize),
    Words(usize),
    /// Keys of the format, with names among them.
    Mixed,
}

pub fn replace_names(document: &mut Value) {
    let (mut wholes, mut roles) = (BTreeMap::new(), BTreeMap::<String, usize>::new());
    visit(document, &[Shape::Table(&ROOT)], ["", ""], &mut |text, kind| {
        if let Text::Whole(role) = kind
            && !is_keyword(text)
        {
            wholes.insert(text.to_string(), role);
        }
        text.into()
    });
    visit(document, &[Shape::Table(&ROOT)], ["", ""], &mut |text, kind| {
        if let Text::Whole(role) | Text::Words(role) = kind {
            for name in pieces(text, &wholes).into_iter().filter(|piece| is_name(piece) || wholes.contains_key(*piece))
            {
                roles.entry(name.into()).and_modify(|known| *known = role.min(*known)).or_insert(role);
            }
        }
        text.into()
    });
    // Hadoop breaks some ties by name, so the new names sort as the old ones did.
    let mut new_names = BTreeMap::new();
    for (role, names) in roles.iter().into_group_map_by(|&(_, &role)| role) {
        let width = names.len().to_string().len();
        new_names
            .extend((1..).zip(names).map(|(number, (name, _))| (name, format!("{}{number:0width$}", ROLES[role]))));
    }
    visit(document, &[Shape::Table(&ROOT)], ["", ""], &mut |text, _| {
        pieces(text, &wholes)
            .into_iter()
            .map(|piece| new_names.get(&piece.to_string()).map_or(piece, String::as_str))
            .collect()
    });
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c) || !c.is_ascii()
}

fn is_keyword(word: &str) -> bool {
    let is_numbered = |prefix: &str| word.strip_prefix(prefix).is_some_and(|rest| rest.parse::<u32>().is_ok());
    word.is_empty()
        || KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
        || ["node-", "rack-", "stage-", "app-"].into_iter().any(is_numbered)
}

fn is_name(piece: &str) -> bool {
    piece.starts_with(is_in_word) && !is_keyword(piece) && piece.parse::<i64>().is_err()
}

/// The text as whole names, other words, and the single characters between them.
fn pieces<'a>(text: &'a str, wholes: &BTreeMap<String, usize>) -> Vec<&'a str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let ends_here =
            |name: &&String| rest.strip_prefix(&***name).is_some_and(|after| !after.starts_with(is_in_word));
        let word = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        let (piece, after) = rest.split_at(wholes.keys().filter(ends_here).map(String::len).max().unwrap_or(word));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

fn kind_of([parent, key]: [&str; 2]) -> Text {
    let role = |name: &str| ROLES.iter().position(|&role| role == name).unwrap_or(ROLES.len() - 1);
    match (parent, key) {
        ("apps", "name") => Text::Whole(role("app")),
        (_, "user" | "users" | "user_weights") => Text::Whole(role("user")),
        ("stages", "name") => Text::Words(role("stage")),
        (_, "queue" | "queues") => Text::Words(role("queue")),
        (_, "label" | "labels") => Text::Words(role("label")),
        (_, "tags" | "tag") => Text::Words(role("tag")),
        (_, "set" | "expect") => Text::Mixed,
        _ => Text::Words(role("name")),
    }
}

/// Rewrites each text that may hold a name. `place` has the keys of the value's table and of the value.
fn visit(value: &mut Value, shapes: &[Shape], place: [&str; 2], rewrite: &mut dyn FnMut(&str, Text) -> String) {
    let kind = kind_of(place);
    let is_free = |shape: &Shape| matches!((shape, kind), (Shape::Name, _) | (Shape::Anything, Text::Mixed));
    match value {
        _ if KEYS_WITHOUT_NAMES.contains(&place[1]) => {}
        // An expectation's value is a bound or a verdict.
        Value::String(text) if shapes.iter().any(is_free) && place[1] != "expect" => *text = rewrite(text, kind),
        // A name that is all digits may be written as a number.
        Value::Number(number) if matches!(shapes, [Shape::Name]) => *value = rewrite(&number.to_string(), kind).into(),
        Value::Array(items) => {
            let inner =
                shapes.iter().find_map(|shape| if let Shape::List(inner) = shape { Some(&inner[..]) } else { None });
            items.iter_mut().for_each(|item| visit(item, inner.unwrap_or(shapes), place, rewrite));
        }
        Value::Object(table) => {
            let (declared, named): (Option<&'static dyn Keys>, Option<Vec<Shape>>) = shapes
                .iter()
                .find_map(|shape| match shape {
                    Shape::Table(keys) => Some((Some(*keys), None)),
                    Shape::ByName(keys) => Some((None, Some(vec![Shape::Table(*keys)]))),
                    Shape::Map(inner) => Some((None, Some(inner.clone()))),
                    Shape::Anything => Some((None, Some(vec![Shape::Anything]))),
                    _ => None,
                })
                .unwrap_or_default();
            for (key, mut item) in std::mem::take(table) {
                let declaration = declared.and_then(|keys| keys.declarations().into_iter().find(|it| it.name == key));
                match (declaration, &named) {
                    (Some(declaration), _) => visit(&mut item, &declaration.shapes, [place[1], &key], rewrite),
                    (None, Some(inner)) => visit(&mut item, inner, place, rewrite),
                    (None, None) => {}
                }
                table.insert(if named.is_some() { rewrite(&key, kind) } else { key }, item);
            }
        }
        _ => {}
    }
}
