//! Queue mappings, placement rules, and the `[users]` that they look at.

use super::field::Field;
use super::{keys, suggest};
use crate::model::error::Result;
use crate::model::placement::mappings::{self, Action, Fallback, Mapping, Matcher};
use crate::model::placement::rules::{Rule, RuleKind};
use crate::model::placement::{Directory, PlacementRules, Tree, full_path, short_name};
use crate::model::queue::QueueSettings;
use crate::model::settings::{SchedulerKind, UserSettings};
use indexmap::IndexSet;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The policies of a mapping rule that place an application, and the queue that each gives.
const POLICIES: [(&str, &str); 8] = [
    ("specified", "%specified"),
    ("defaultQueue", "%default"),
    ("user", "%user"),
    ("primaryGroup", "%primary_group"),
    ("secondaryGroup", "%secondary_group"),
    ("primaryGroupUser", "%primary_group.%user"),
    ("secondaryGroupUser", "%secondary_group.%user"),
    ("applicationName", "%application"),
];

const MAPPING_RULE_KEYS: [&str; 8] =
    ["type", "matches", "policy", "parent_queue", "fallback_result", "create", "value", "custom_placement"];

pub fn users(section: &Field, kind: SchedulerKind) -> Result<BTreeMap<Arc<str>, UserSettings>> {
    let user = |(name, table): (&str, Field)| {
        keys::USER.allow(&table, kind)?;
        let groups = table.get("groups").one_or_list()?;
        let groups: IndexSet<String> =
            groups.iter().filter_map(|group| group.name().transpose()).collect::<Result<_>>()?;
        let max_running_apps = table.get("max_parallel_apps").or(table.get("max_running_apps")).count()?;
        Ok((name.into(), UserSettings { groups: groups.into_iter().map(Arc::from).collect(), max_running_apps }))
    };
    section.entries()?.into_iter().map(user).collect()
}

pub fn read(scheduler: &Field, queues: &[QueueSettings], directory: Directory) -> Result<PlacementRules> {
    let mut placement = PlacementRules::default();
    if keys::kind(scheduler)? == SchedulerKind::Fair {
        placement.rules = placement_rules(scheduler)?;
        placement.default_policy = super::queues::default_policy(scheduler)?;
    } else {
        placement.mappings = queue_mappings(scheduler, &Tree { queues, directory: &directory, exists: &|_| false })?;
        placement.mappings_override = scheduler.get("queue_mappings_override").flag()?.unwrap_or(false);
    }
    Ok(PlacementRules { directory, ..placement })
}

fn queue_mappings(scheduler: &Field, tree: &Tree) -> Result<Vec<Mapping>> {
    type Reader = fn(&Field) -> Result<Mapping>;
    let readers: [(&str, Reader); 3] = [
        ("queue_mappings", user_mapping),
        ("application_mappings", application_mapping),
        ("mapping_rules", mapping_rule),
    ];
    let mut all = Vec::new();
    for (key, read) in readers {
        let fields = scheduler.get(key).one_or_list()?;
        if key == "mapping_rules" && !fields.is_empty() && !all.is_empty() {
            return Err(fields[0].error("Hadoop reads either these rules or the other mappings; keep one kind"));
        }
        for field in fields {
            let mapping = read(&field)?;
            if let Action::Place { pattern, .. } = &mapping.action {
                mappings::check_pattern(pattern, tree).map_err(|complaint| {
                    let names = tree.queues.iter().map(|queue| short_name(&queue.path));
                    let mut unknown = pattern.split('.').filter(|part| tree.directory.named(part).is_empty());
                    let doubt = unknown.next().and_then(|part| suggest::nearest(part, names));
                    field.error(complaint + &doubt.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())
                })?;
            }
            all.push(mapping);
        }
    }
    Ok(all)
}

fn parts(field: &Field) -> Result<Vec<String>> {
    let text = field.name()?.unwrap_or_default();
    Ok(text.split(':').map(str::trim).filter(|part| !part.is_empty()).map(String::from).collect())
}

fn short_mapping(matcher: Matcher, queue: &str) -> Result<Mapping> {
    Ok(Mapping {
        matcher,
        action: Action::Place { pattern: queue.into(), create: true, fallback: Fallback::PlaceDefault },
    })
}

fn user_mapping(field: &Field) -> Result<Mapping> {
    match &parts(field)?[..] {
        [kind, user, queue] if kind == "u" && user == "%user" => short_mapping(Matcher::Everyone, queue),
        [kind, user, queue] if kind == "u" => short_mapping(Matcher::User(user.clone()), queue),
        [kind, group, queue] if kind == "g" => short_mapping(Matcher::Group(group.clone()), queue),
        _ => Err(field.error("expected u:USER:QUEUE or g:GROUP:QUEUE")),
    }
}

fn application_mapping(field: &Field) -> Result<Mapping> {
    match &parts(field)?[..] {
        [name, queue] => short_mapping(Matcher::Application(name.clone()), queue),
        _ => Err(field.error("expected NAME:QUEUE")),
    }
}

fn mapping_rule(table: &Field) -> Result<Mapping> {
    table.allow(&MAPPING_RULE_KEYS)?;
    let required = |key, example: &str| {
        table.get(key).name()?.ok_or_else(|| table.get(key).missing(&format!("{key} = \"{example}\"")))
    };
    let matches = required("matches", "*")?;
    let matchers = [
        ("user", if matches == "*" { Matcher::Everyone } else { Matcher::User(matches.clone()) }),
        ("group", Matcher::Group(matches.clone())),
        ("application", Matcher::Application(matches)),
    ];
    let matcher =
        table.get("type").exact_choice(&matchers)?.ok_or_else(|| table.get("type").missing("type = \"user\""))?;
    if matcher == Matcher::Group("*".into()) {
        return Err(table.get("matches").error("a rule for a group has to name one"));
    }
    let fallbacks = [("skip", Fallback::Skip), ("placeDefault", Fallback::PlaceDefault), ("reject", Fallback::Reject)];
    let fallback = table.get("fallback_result").exact_choice(&fallbacks)?.unwrap_or(Fallback::Skip);
    let create = table.get("create").flag()?.unwrap_or(true);
    let policies = [&POLICIES[..], &["custom", "setDefaultQueue", "reject"].map(|name| (name, name))].concat();
    let policy =
        table.get("policy").exact_choice(&policies)?.ok_or_else(|| table.get("policy").missing("policy = \"user\""))?;
    let action = match (policy, table.get("parent_queue").name()?) {
        ("reject", _) => Action::Reject,
        ("setDefaultQueue", _) => Action::SetDefault(required("value", "root.other")?),
        ("custom", _) => Action::Place { pattern: required("custom_placement", "root.users.%user")?, create, fallback },
        ("%default", _) => Action::Place { pattern: policy.into(), create: false, fallback },
        ("%specified", _) | (_, None) => Action::Place { pattern: policy.into(), create, fallback },
        (_, Some(parent)) => Action::Place { pattern: format!("{parent}.{policy}"), create, fallback },
    };
    Ok(Mapping { matcher, action })
}

fn placement_rules(scheduler: &Field) -> Result<Vec<Rule>> {
    let tables = scheduler.get("placement_rules").list()?;
    let switches = ["allow_undeclared_pools", "user_as_default_queue"].map(|key| scheduler.get(key));
    let (create, by_user) = (switches[0].flag()?.unwrap_or(true), switches[1].flag()?.unwrap_or(true));
    let allows_unreachable = scheduler.get("no_terminal_rule_check").flag()?.unwrap_or(false);
    if tables.is_empty() {
        let rule = |kind, create| Rule { kind, create, parent: None };
        let mut rules = vec![rule(RuleKind::Specified, create)];
        rules.extend(by_user.then(|| rule(RuleKind::User, create)));
        rules.extend((!by_user || !create).then(|| rule(RuleKind::Default("root.default".into()), true)));
        return Ok(rules);
    }
    for switch in switches.iter().filter(|switch| switch.is_given()) {
        switch.warn("this has no effect, since there are placement rules");
    }
    let rules = tables.iter().map(|table| rule(table, false)).collect::<Result<Vec<_>>>()?;
    // Hadoop: `QueuePlacementPolicy#updateRuleSet`.
    let last = rules.len() - 1;
    if !allows_unreachable && let Some(index) = rules[..last].iter().position(Rule::is_terminal) {
        return Err(tables[index + 1].error(format!(
            "this rule is never reached, since the one at {} settles every application. Hadoop 3.4 refuses that, \
             though an older release may not; remove this rule, or give that one create = false",
            tables[index].origin
        )));
    }
    if !rules[last].is_terminal() {
        return Err(tables[last].error(
            "an application could get past the last rule; end with `reject`, or with one that creates its queue",
        ));
    }
    Ok(rules)
}

fn rule(table: &Field, is_parent: bool) -> Result<Rule> {
    table.allow(&["name", "create", "queue", "parent"])?;
    let queue = table.get("queue").name()?.map_or("root.default".into(), |name| full_path(&name));
    let kinds = [
        ("specified", RuleKind::Specified),
        ("user", RuleKind::User),
        ("primaryGroup", RuleKind::PrimaryGroup),
        ("secondaryGroupExistingQueue", RuleKind::SecondaryGroupExistingQueue),
        ("default", RuleKind::Default(queue)),
        ("nestedUserQueue", RuleKind::User),
        ("reject", RuleKind::Reject),
    ];
    let (name, inner) = (table.get("name"), table.get("parent"));
    let kind = name.exact_choice(&kinds)?.ok_or_else(|| name.missing("name = \"specified\""))?;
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
        _ => Ok(Rule { kind, create: table.get("create").flag()?.unwrap_or(true), parent }),
    }
}
