//! Queue mappings, placement rules, and the `[users]` that they look at.

use super::field::Field;
use super::keys::{self, CAPACITY_SCHEDULER, FAIR_SCHEDULER, Keys, MAPPING_RULE, PLACEMENT_RULE, SCHEDULER, USER};
use super::suggest;
use crate::model::error::Result;
use crate::model::queue::QueueSettings;
use crate::model::queue_mapping::{
    Action, Directory, Fallback, Mapping, Matcher, PlacementRules, Rule, RuleKind, full_path, short_name,
};
use crate::model::settings::{SchedulerKind, UserSettings};
use crate::queue_tree::Tree;
use crate::queue_tree::mappings;
use indexmap::IndexSet;
use std::collections::BTreeMap;
use std::sync::Arc;

pub fn users(section: &Field, kind: SchedulerKind) -> Result<BTreeMap<Arc<str>, UserSettings>> {
    let user = |(name, table): (&str, Field)| {
        keys::allow_for(kind, &USER, &table)?;
        let groups = table.get("groups").one_or_list()?;
        let groups: IndexSet<String> =
            groups.iter().filter_map(|group| group.name().transpose()).collect::<Result<_>>()?;
        let max_running_apps = USER.max_parallel_apps.given(&table)?.or(USER.max_running_apps.given(&table)?);
        Ok((name.into(), UserSettings { groups: groups.into_iter().map(Arc::from).collect(), max_running_apps }))
    };
    section.entries()?.into_iter().map(user).collect()
}

pub fn read(scheduler: &Field, queues: &[QueueSettings], directory: Directory) -> Result<PlacementRules> {
    let mut placement = PlacementRules::default();
    if SCHEDULER.kind.read(scheduler)? == SchedulerKind::Fair {
        placement.rules = placement_rules(scheduler)?;
        placement.default_policy = FAIR_SCHEDULER.default_queue_scheduling_policy.read(scheduler)?;
    } else {
        placement.mappings = queue_mappings(scheduler, &Tree { queues, directory: &directory, exists: &|_| false })?;
        placement.mappings_by_name = mappings::by_name(&placement.mappings);
        placement.mappings_override = CAPACITY_SCHEDULER.queue_mappings_override.read(scheduler)?;
    }
    Ok(PlacementRules { directory, ..placement })
}

fn queue_mappings(scheduler: &Field, tree: &Tree) -> Result<Vec<Mapping>> {
    let mut all = Vec::new();
    for key in ["queue_mappings", "application_mappings", "mapping_rules"] {
        let fields = scheduler.get(key).one_or_list()?;
        if key == "mapping_rules" && !fields.is_empty() && !all.is_empty() {
            return Err(fields[0].error("Hadoop reads either these rules or the other mappings; keep one kind"));
        }
        for field in fields {
            let mapping = if key == "mapping_rules" { mapping_rule(&field)? } else { short_mapping(key, &field)? };
            if let Action::Place { pattern, .. } = &mapping.action {
                mappings::check_pattern(pattern, tree).map_err(|complaint| {
                    let names = tree.queues.iter().map(|queue| short_name(&queue.path));
                    let mut unknown = pattern.split('.').filter(|part| tree.directory.named(part).is_empty());
                    let doubt = unknown.next().and_then(|part| suggest::nearest(part, names));
                    field.error(complaint + &suggest::did_you_mean(doubt))
                })?;
            }
            all.push(mapping);
        }
    }
    Ok(all)
}

/// An entry of `queue_mappings` or `application_mappings`, as `key` says.
fn short_mapping(key: &str, field: &Field) -> Result<Mapping> {
    let text = field.name()?.unwrap_or_default();
    let parts: Vec<&str> = text.split(':').map(str::trim).filter(|part| !part.is_empty()).collect();
    let (matcher, queue) = match (key, &parts[..]) {
        ("queue_mappings", &["u", "%user", queue]) => (Matcher::Everyone, queue),
        ("queue_mappings", &["u", user, queue]) => (Matcher::User(user.into()), queue),
        ("queue_mappings", &["g", group, queue]) => (Matcher::Group(group.into()), queue),
        ("queue_mappings", _) => return Err(field.error("expected u:USER:QUEUE or g:GROUP:QUEUE")),
        (_, &[name, queue]) => (Matcher::Application(name.into()), queue),
        _ => return Err(field.error("expected NAME:QUEUE")),
    };
    let action = Action::Place { pattern: queue.into(), create: true, fallback: Fallback::PlaceDefault };
    Ok(Mapping { matcher, action })
}

fn mapping_rule(table: &Field) -> Result<Mapping> {
    MAPPING_RULE.allow(table)?;
    let matches = MAPPING_RULE.matches.require(table, "matches = \"*\"")?;
    let matcher = match MAPPING_RULE.r#type.require(table, "type = \"user\"")?(matches) {
        Matcher::User(name) if name == "*" => Matcher::Everyone,
        matcher => matcher,
    };
    if matcher == Matcher::Group("*".into()) {
        return Err(table.get("matches").error("a rule for a group has to name one"));
    }
    let fallback = MAPPING_RULE.fallback_result.read(table)?;
    let create = MAPPING_RULE.create.read(table)?;
    let policy = MAPPING_RULE.policy.require(table, "policy = \"user\"")?;
    let action = match (policy, MAPPING_RULE.parent_queue.given(table)?) {
        ("reject", _) => Action::Reject,
        ("setDefaultQueue", _) => Action::SetDefault(MAPPING_RULE.value.require(table, "value = \"root.other\"")?),
        ("custom", _) => {
            let pattern = MAPPING_RULE.custom_placement.require(table, "custom_placement = \"root.users.%user\"")?;
            Action::Place { pattern, create, fallback }
        }
        ("%default", _) => Action::Place { pattern: policy.into(), create: false, fallback },
        ("%specified", _) | (_, None) => Action::Place { pattern: policy.into(), create, fallback },
        (_, Some(parent)) => Action::Place { pattern: format!("{parent}.{policy}"), create, fallback },
    };
    Ok(Mapping { matcher, action })
}

fn placement_rules(scheduler: &Field) -> Result<Vec<Rule>> {
    let tables = scheduler.get("placement_rules").list()?;
    let create = FAIR_SCHEDULER.allow_undeclared_pools.read(scheduler)?;
    let by_user = FAIR_SCHEDULER.user_as_default_queue.read(scheduler)?;
    let allows_unreachable = FAIR_SCHEDULER.no_terminal_rule_check.read(scheduler)?;
    if tables.is_empty() {
        let rule = |kind, create| Rule { kind, create, parent: None };
        let mut rules = vec![rule(RuleKind::Specified, create)];
        if by_user {
            rules.push(rule(RuleKind::User, create));
        }
        if !by_user || !create {
            rules.push(rule(RuleKind::Default("root.default".into()), true));
        }
        return Ok(rules);
    }
    let switches = ["allow_undeclared_pools", "user_as_default_queue"];
    scheduler.warn_of_keys(&switches, "this has no effect, since there are placement rules");
    let rules = tables.iter().map(|table| rule(table, false)).collect::<Result<Vec<_>>>()?;
    // Hadoop: `QueuePlacementPolicy#updateRuleSet`.
    let last = rules.len() - 1;
    if !allows_unreachable && let Some(index) = rules[..last].iter().position(Rule::is_terminal) {
        let finding =
            format!("this rule is never reached, since the one at {} settles every application", tables[index].origin);
        tables[index + 1].outdated(finding, "remove this rule or give that one create = false")?;
        return Ok(rules[..=index].to_vec());
    }
    if !rules[last].is_terminal() {
        let advice = "end with `reject`, or with one that creates its queue";
        return Err(tables[last].error(format!("an application could get past the last rule; {advice}")));
    }
    Ok(rules)
}

fn rule(table: &Field, is_parent: bool) -> Result<Rule> {
    PLACEMENT_RULE.allow(table)?;
    let queue = full_path(&PLACEMENT_RULE.queue.read(table)?);
    let (name, inner) = (table.get("name"), table.get("parent"));
    let kind = match PLACEMENT_RULE.name.require(table, "name = \"specified\"")? {
        RuleKind::Default(_) => RuleKind::Default(queue),
        kind => kind,
    };
    if is_parent && (name.is_word("nestedUserQueue") || kind == RuleKind::Reject || inner.is_given()) {
        return Err(name.error("a parent rule cannot be `reject`, or have a parent of its own"));
    }
    let parent = inner.is_given().then(|| rule(&inner, true).map(Box::new)).transpose()?;
    match (&kind, &parent) {
        (_, None) if name.is_word("nestedUserQueue") => Err(inner.missing("parent = { name = \"primaryGroup\" }")),
        (RuleKind::Specified | RuleKind::Default(_) | RuleKind::Reject, Some(_)) => {
            Err(name.error("this rule takes no parent"))
        }
        (_, Some(parent)) if parent.kind == kind => Err(inner.error("a rule's parent has to be of another kind")),
        _ => Ok(Rule { kind, create: PLACEMENT_RULE.create.read(table)?, parent }),
    }
}
