//! The keys `after` and `launched_by`, by which an application follows others.

use super::apps::AppEntry;
use super::field::Field;
use super::suggest;
use crate::model::error::Result;
use crate::model::job::Prerequisites;
use crate::model::kind::Kind;
use crate::model::order::in_running_order;
use crate::model::time::Millis;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Every follower is kept in memory from the start of a run.
const MAX_LINKS: u64 = 1_000_000;

/// What a name in `after` or `launched_by` stands for.
#[derive(Clone, Debug)]
enum Target {
    Each(Vec<Arc<str>>),
    /// A series with as many copies as the follower has. Each copy follows the one with its own index.
    Paired(Arc<str>),
}

impl Target {
    fn for_copy(&self, index: u64) -> Vec<Arc<str>> {
        match self {
            Target::Each(names) => names.clone(),
            Target::Paired(stem) => vec![format!("{stem}-{index}").into()],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Needs {
    after: Vec<Target>,
    launcher: Option<Target>,
}

impl Needs {
    pub fn of_copy(&self, index: u64, delay: Millis) -> Prerequisites {
        let after = self.after.iter().flat_map(|target| target.for_copy(index)).collect();
        Prerequisites { after, launched_by: self.launcher.as_ref().and_then(|it| it.for_copy(index).pop()), delay }
    }
}

/// Gives each entry what it needs. `tables` are those that the entries were read from.
pub fn link(entries: &mut [AppEntry], tables: &[Field]) -> Result<()> {
    let by_name: FxHashMap<Arc<str>, usize> = entries.iter().map(|it| Arc::clone(&it.first.name)).zip(0..).collect();
    // An entry's start has the index 2i, and its end 2i + 1. Each has the list of those that must come before it.
    let mut before: Vec<Vec<usize>> = (0..entries.len()).flat_map(|entry| [vec![], vec![2 * entry]]).collect();
    let mut links = 0;
    for (own, table) in tables.iter().enumerate() {
        let mut needs = Needs::default();
        for field in table.get("after").one_or_list()? {
            let (other, target) = resolve(&field, &entries[own], entries, &by_name, &mut links)?;
            before[2 * own].push(2 * other + 1);
            needs.after.push(target);
        }
        let field = table.get("launched_by");
        if field.is_given() {
            let (other, target) = resolve(&field, &entries[own], entries, &by_name, &mut links)?;
            check_launcher(&field, &entries[other], &target)?;
            before[2 * own].push(2 * other);
            before[2 * other + 1].push(2 * own + 1);
            needs.launcher = Some(target);
        }
        entries[own].needs = Some(needs).filter(|needs| !needs.after.is_empty() || needs.launcher.is_some());
    }
    for (index, entry) in entries.iter().enumerate() {
        let launches_nothing = before[2 * index + 1].len() == 1;
        if launches_nothing && entry.first.stages.is_empty() && matches!(entry.first.master.kind, Kind::Batch) {
            return Err(tables[index].get("stages").missing("[[apps.stages]] with `tasks` and `duration`"));
        }
    }
    in_running_order(before, |earlier| earlier).map(drop).map_err(|mut stuck| {
        stuck.retain(|index| index % 2 == 0);
        let names: Vec<&str> = stuck.iter().map(|index| &*entries[index / 2].first.name).collect();
        let table = &tables[stuck[0] / 2];
        let complaint = format!("a cycle keeps these applications from being submitted: {}", suggest::list(&names));
        table.get("after").or(table.get("launched_by")).error(complaint)
    })
}

/// The entry that a name belongs to, and the applications that it stands for.
fn resolve(
    field: &Field,
    follower: &AppEntry,
    entries: &[AppEntry],
    by_name: &FxHashMap<Arc<str>, usize>,
    links: &mut u64,
) -> Result<(usize, Target)> {
    let name = field.name()?.unwrap_or_default();
    let of_a_series = || by_name.get(name.rsplit_once('-')?.0).filter(|&&index| entries[index].makes(&name));
    let Some(&index) = by_name.get(name.as_str()).or_else(of_a_series) else {
        let advice = suggest::advice(&name, entries.iter().map(|entry| &*entry.first.name));
        return Err(field.error(format!("`[[apps]]` has no such application; {advice}")));
    };
    let entry = &entries[index];
    let count = if *entry.first.name == name { entry.count() } else { 1 };
    let is_paired = count > 1 && count == follower.count();
    *links = links.saturating_add(follower.count().saturating_mul(if is_paired { 1 } else { count.max(1) }));
    if *links > MAX_LINKS {
        return Err(field.error(format!("at most {MAX_LINKS} pairs of applications may follow one another")));
    }
    let target = match count {
        0 if follower.count() > 0 => return Err(field.error("its `count` is 0, so there is nothing to follow")),
        _ if is_paired => Target::Paired(name.into()),
        _ if *entry.first.name == name => Target::Each((0..count).map(|copy| entry.name_of(copy)).collect()),
        _ => Target::Each(vec![name.into()]),
    };
    Ok((index, target))
}

fn check_launcher(field: &Field, launcher: &AppEntry, target: &Target) -> Result<()> {
    let app = &launcher.first;
    if !matches!(app.master.kind, Kind::Batch | Kind::MapReduce(_)) || app.stages.len() > 1 {
        Err(field.error("a launcher is a `batch` or `mapreduce` application with at most one stage"))
    } else if matches!(target, Target::Each(names) if names.len() > 1) {
        Err(field.error(format!("name one copy, such as {}, or give both the same `count`", launcher.name_of(0))))
    } else {
        Ok(())
    }
}
