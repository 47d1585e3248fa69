//! Tags and constraints: an application's, a stage's and the operator's.

mod spec;
#[cfg(test)]
mod tests;

use super::document::Content;
use super::field::{Field, choose};
use crate::model::constraints::{AppTags, Cardinality, Constraint, Namespace, Rule, Scope, Tag, Tagged};
use crate::model::error::Result;
use crate::model::job::StageSpec;
use crate::model::kind::Kind;
use crate::model::limits::MAX_REMEMBERED_TASKS;
use crate::scenario::keys::{APP_GOALS, CONSTRAINT, Keys};
use std::sync::Arc;

const MAX_NESTING_DEPTH: usize = 16;
const COMPOUND_KEYS: [&str; 3] = ["and", "or", "spec"];
/// The keys that only a whole constraint may have, and no member of `and` or `or`.
const OUTER_KEYS: [&str; 3] = ["subject", "weight", "soft"];
const NAMESPACES: [(&str, Namespace); 5] = [
    ("all", Namespace::All),
    ("self", Namespace::Own),
    ("not-self", Namespace::Others),
    ("user", Namespace::User),
    ("group", Namespace::Group),
];

fn tag(text: &str) -> Result<Tag, String> {
    let is_sign = |c: char| c.is_whitespace() || c.is_control() || ",:()/=".contains(c);
    if text.is_empty() || text.contains(is_sign) {
        return Err("expected a tag: a word without blanks or any of , : ( ) / =".into());
    }
    Ok(text.into())
}

fn scope(text: &str) -> Result<Scope, String> {
    choose(text, &[("node", Scope::Node), ("rack", Scope::Rack)]).map_err(|advice| format!("unknown scope; {advice}"))
}

fn namespace(text: &str) -> Result<Namespace, String> {
    match text.trim().split_once('/') {
        Some((kind, name)) if kind.eq_ignore_ascii_case("app-id") && !name.is_empty() => {
            Ok(Namespace::App(name.into()))
        }
        Some((kind, name)) if kind.eq_ignore_ascii_case("app-tag") => tag(name).map(Namespace::AppTag),
        _ => choose(text, &NAMESPACES).map_err(|why| format!("unknown namespace; {why}, app-id/NAME or app-tag/TAG")),
    }
}

fn check_bounds(min: u32, max: Option<u32>) -> Result<(), String> {
    max.filter(|&max| min > max).map_or(Ok(()), |max| Err(format!("the min of {min} is above the max of {max}")))
}

fn text<T>(field: &Field, convert: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
    field.name()?.map(|text| convert(text.trim()).map_err(|complaint| field.error(complaint))).transpose()
}

fn spec_text<T>(field: &Field, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
    if let Some(Content::Text(text)) = field.content() {
        return parse(text).map_err(|complaint| field.error(complaint));
    }
    Err(field.error("expected a table such as { tag = \"db\", scope = \"node\", max = 1 }, or a spec in quotes"))
}

fn tags(list: &Field) -> Result<Vec<Tag>> {
    list.one_or_list()?.iter().filter_map(|field| text(field, tag).transpose()).collect()
}

/// `outer_keys` are those that the table may have beside the rule's own.
fn rule(field: &Field, outer_keys: &[&str], depth: usize) -> Result<Rule> {
    if !field.is_table() {
        return spec_text(field, spec::rule);
    }
    let mut allowed = CONSTRAINT.names();
    allowed.retain(|key| outer_keys.contains(key) || !OUTER_KEYS.contains(key));
    field.allow(&allowed)?;
    let Some(form) = COMPOUND_KEYS.into_iter().find(|key| field.get(key).is_given()) else {
        return cardinality(field).map(Rule::Count);
    };
    if let Some((_, other)) = field.entries()?.into_iter().find(|(key, _)| *key != form && !outer_keys.contains(key)) {
        return Err(other.error(format!("this cannot stand beside `{form}`; make it a constraint of its own")));
    }
    let inner = field.get(form);
    if form == "spec" {
        return spec_text(&inner, spec::rule);
    } else if depth == MAX_NESTING_DEPTH {
        return Err(inner.error(format!("`and` and `or` may nest at most {MAX_NESTING_DEPTH} deep")));
    }
    let rules = inner.list()?.iter().map(|member| rule(member, &[], depth + 1)).collect::<Result<Vec<Rule>>>()?;
    match form {
        _ if rules.is_empty() => Err(inner.error("it needs at least one constraint")),
        "and" => Ok(Rule::And(rules)),
        _ => Ok(Rule::Or(rules)),
    }
}

fn cardinality(table: &Field) -> Result<Cardinality> {
    let (min, max) = (CONSTRAINT.min.read(table)?, CONSTRAINT.max.given(table)?);
    let cardinality = Cardinality {
        tag: text(&table.get("tag"), tag)?.ok_or_else(|| table.get("tag").missing("\"db\""))?,
        scope: text(&table.get("scope"), scope)?.ok_or_else(|| table.get("scope").missing("\"node\" or \"rack\""))?,
        namespace: text(&table.get("namespace"), namespace)?.unwrap_or(Namespace::All),
        counts_as_hadoop: false,
        min,
        max,
    };
    check_bounds(min, max).map_err(|complaint| table.get("min").error(complaint))?;
    if min == 0 && max.is_none() {
        return Err(table.error("it would hold everywhere; give a `max`, or a `min` of at least 1"));
    }
    Ok(cardinality)
}

fn constraint(field: &Field, is_operators: bool) -> Result<Arc<Constraint>> {
    let rule = rule(field, if is_operators { &OUTER_KEYS } else { &OUTER_KEYS[1..] }, 0)?;
    let weight = match (CONSTRAINT.soft.given(field)?, CONSTRAINT.weight.given(field)?) {
        (Some(false), Some(_)) => return Err(field.get("weight").error("only a soft constraint has a weight")),
        (Some(true), None) => Some(1.0),
        (_, weight) => weight,
    };
    let subject = text(&field.get("subject"), tag)?;
    if is_operators && subject.is_none() {
        return Err(field.get("subject").missing("\"db\", the tag of the containers that it binds"));
    }
    Ok(Arc::new(Constraint { rule, weight, subject }))
}

/// The top-level `[[constraints]]`.
pub fn operators(list: &Field) -> Result<Vec<Arc<Constraint>>> {
    list.one_or_list()?.iter().map(|field| constraint(field, true)).collect()
}

/// `None` if the table has neither `tags` nor `constraints`.
pub fn tagged(table: &Field) -> Result<Option<Tagged>> {
    let listed = table.get("constraints").one_or_list()?;
    let constraints = listed.iter().map(|field| constraint(field, false)).collect::<Result<_>>()?;
    Ok(Some(Tagged { tags: tags(&table.get("tags"))?, constraints }).filter(|tagged| *tagged != Tagged::default()))
}

pub fn of_app(table: &Field) -> Result<Option<Arc<AppTags>>> {
    let app_tags = AppTags {
        containers: tagged(table)?.unwrap_or_default(),
        application_tags: tags(&table.get("application_tags"))?,
        group: APP_GOALS.group.given(table)?.map(Arc::from),
    };
    Ok((app_tags != AppTags::default()).then(|| Arc::new(app_tags)))
}

/// Gives each item of the application's `placement_spec` to the stage of its name, or to a copy of the only stage.
pub fn apply_spec(app: &Field, kind: &Kind, mut stages: Vec<StageSpec>) -> Result<Vec<StageSpec>> {
    let field = app.get("placement_spec");
    if !field.is_given() {
        return Ok(stages);
    } else if !matches!(kind, Kind::Batch | Kind::Service) {
        return Err(field.error("only a batch application or a service can have one; use `tags` and `constraints`"));
    }
    let items = spec_text(&field, spec::items)?;
    if let [template] = &stages[..] {
        stages = items.iter().map(|item| StageSpec { name: Arc::clone(&item.tag), ..template.clone() }).collect();
    }
    let mut seen = rustc_hash::FxHashSet::default();
    for spec::SpecItem { tag, count, rule } in items {
        let refuse = |complaint: String| Err(field.error(complaint));
        let Some(stage) = stages.iter_mut().find(|stage| stage.name == tag) else {
            return refuse(format!("there is no stage {tag}; name one so, or give one stage for all the tags"));
        };
        if !seen.insert(Arc::clone(&tag)) {
            return refuse(format!("it has two items for {tag}; keep one"));
        } else if u64::from(count) > MAX_REMEMBERED_TASKS {
            return refuse(format!("an item may have at most {MAX_REMEMBERED_TASKS} containers"));
        } else if ![1, count.into()].contains(&stage.tasks) {
            return refuse(format!("it has {count} of {tag}, but the stage has {}; remove `tasks`", stage.tasks));
        }
        stage.tasks = count.into();
        let tagged = Arc::make_mut(stage.tagged.get_or_insert_default());
        tagged.tags.push(tag);
        if let Some(rule) = rule {
            tagged.constraints.push(Arc::new(Constraint { rule, weight: None, subject: None }));
        }
    }
    Ok(stages)
}
