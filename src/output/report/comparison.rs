//! The report of a comparison or a sweep.

use super::findings::{self, Findings};
use super::ledger::{self, Bar};
use super::page::{Headline, Page};
use super::settings;
use super::table::{Entry, Table};
use super::wording::{amount, counted, enumeration, gb_seconds, hundredths, name};
use crate::comparison::{Comparison, Difference, Finding, Fortune, Variant};
use crate::meter::{Figure, List, Unit};
use crate::output::comparison::{caveats, change, fortune_name, method, reading};
use crate::output::sweep_folder::FINISHED;
use crate::output::text::{or_dash, percent, time};
use serde_json::{Value, json};

/// How many variants are shown: in sentences and lines, in panels and bars, and as points.
const MAX_NAMED: usize = 8;
const MAX_DRAWN: usize = 25;
const MAX_PLOTTED: usize = 2000;
const MAX_IN_A_SENTENCE: usize = 4;

fn declared(name: &str) -> &'static Figure {
    Figure::named(name).expect("the summary has the figure")
}

/// How the report words a figure.
impl Figure {
    fn show(&self) -> fn(f64) -> String {
        match self.unit {
            Unit::Fraction => percent,
            Unit::Seconds => time,
            Unit::GbSeconds => gb_seconds,
            _ => amount,
        }
    }

    fn mean(&self, variant: &Variant) -> Option<f64> {
        variant.mean(self.name).map(|mean| mean.value)
    }

    fn signed(&self, value: f64) -> String {
        let sign = match value {
            0.0 => "",
            ..0.0 => "-",
            _ => "+",
        };
        format!("{sign}{}", self.show()(value.abs()).replace('%', " pt"))
    }

    /// Relative, unless the baseline's is 0.
    fn change(&self, difference: Difference) -> String {
        difference.relative.map_or_else(|| self.signed(difference.mean.value), change)
    }

    fn interval(&self, difference: Difference) -> String {
        difference.mean.interval.map_or("-".into(), |ends| ends.map(|end| self.signed(end)).join(" to "))
    }

    fn in_a_sentence(&self) -> String {
        if self.label.starts_with("AM") { self.label.into() } else { self.label.to_lowercase() }
    }
}

pub fn html(comparison: &Comparison, plan: &Value) -> String {
    let (baseline, drawn) = (&comparison.variants[0], comparison.leading(MAX_DRAWN));
    let headlines = ["fairness_deviation", "wasted_work_gb_s", "am_preemptions"];
    let headlines = headlines.map(|key| headline(comparison, declared(key)));
    let is_alarming = comparison.variants.iter().any(|variant| variant.failed_runs > 0);
    let mut page = Page::new(&comparison.name, &verdict(comparison), is_alarming, headlines);
    page.set_version(plan["yarnsim_version"].as_str().unwrap_or_default());

    page.section("Findings");
    let named = comparison.leading(MAX_NAMED);
    let notes = caveats(comparison).into_iter().map(|note| format!("Note: {note}."));
    page.list(named[1..].iter().filter_map(|variant| account(variant)).chain(notes));
    page.hint(&method(comparison).join(" "));
    if baseline.failed_runs < comparison.seeds {
        page.subheading(if comparison.seeds > 1 { "In the baseline, on average" } else { "In the baseline" });
        page.list(Findings::of_variant(baseline).sentences());
    }

    let warnings = plan["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str);
    page.input_warnings(&warnings.collect::<Vec<_>>());

    page.section("Differences");
    let differing = comparison.differing_headlines();
    if differing.is_empty() {
        page.hint("No variant differs from the baseline in any headline figure.");
    } else {
        let lines = if comparison.seeds > 1 { " A line is a 95% interval." } else { "" };
        page.hint(&format!("Each variant less the baseline; left is better.{lines}{}", selection(comparison, &drawn)));
        page.chart("differences", &differences(&differing, &drawn));
        page.table(&difference_table(&differing, comparison));
    }

    page.section("Trade-off");
    page.hint("Lower and further left is better. No variant beats one on the front in both. The sliders zoom.");
    page.chart("tradeOff", &trade_offs(comparison));
    page.section("Slowdown");
    page.hint(&format!(
        "The finished applications of all seeds. A higher line is better.{}",
        selection(comparison, &named)
    ));
    page.chart("slowdowns", &slowdowns(&named));

    page.section("Ledger");
    page.hint(&format!(
        "Every GB-second of the cluster is in one class. Waste is striped.{}",
        selection(comparison, &drawn)
    ));
    let bar = |one: &&Variant| Bar::new(name(&one.label), |class| Some(one.mean(&format!("ledger.{class}"))?.value));
    ledger::add(&mut page, &Vec::from_iter(drawn.iter().map(bar)));

    page.section("Variants");
    page.hint("Means over the seeds. Click a heading to sort any table.");
    page.table(&variant_table(comparison));
    page.section("Queues");
    page.hint(&format!(
        "The leaves, against the baseline. A ? marks a change that is inconclusive.{}",
        selection(comparison, &drawn)
    ));
    page.table(&queue_table(&drawn));
    page.section("Settings");
    settings::add_of_sweep(&mut page, plan);
    page.finish(FINISHED)
}

fn quoted(variant: &Variant) -> String {
    format!("“{}”", name(&variant.label))
}

fn selection(comparison: &Comparison, shown: &[&Variant]) -> String {
    match comparison.variants.len() {
        all if all > shown.len() => format!(" These are {} of {all} variants, the front by preference.", shown.len()),
        _ => String::new(),
    }
}

/// How the variant compares with the baseline: a verb for one variant, the same for several, and what follows the verb.
fn standing(variant: &Variant) -> [&'static str; 3] {
    let has = |finding| {
        variant
            .headlines()
            .iter()
            .filter_map(|figure| variant.difference(figure.name))
            .any(|one| one.finding == finding)
    };
    match (has(Finding::Lower), has(Finding::Higher)) {
        (true, false) => ["is", "are", " better in some figures and clearly worse in none"],
        (true, true) => ["is", "are", " better in some figures and worse in others"],
        (false, true) => ["is", "are", " worse in some figures and clearly better in none"],
        _ if has(Finding::Inconclusive) => ["shows", "show", " no clear difference"],
        _ if has(Finding::Untested) => ["differs", "differ", ", perhaps by chance"],
        _ if has(Finding::Identical) => ["has", "have", " the same figures"],
        _ => ["cannot", "cannot", " be compared"],
    }
}

fn verdict(comparison: &Comparison) -> String {
    let (baseline, mut groups) = (quoted(&comparison.variants[0]), indexmap::IndexMap::<_, Vec<_>>::new());
    for variant in &comparison.variants[1..] {
        groups.entry(standing(variant)).or_default().push(quoted(variant));
    }
    let clause = |([one, several, rest], names): ([&str; 3], Vec<String>)| match names.len() {
        1 => format!("{} {one}{rest}", names[0]),
        ..=MAX_IN_A_SENTENCE => format!("{} {several}{rest}", enumeration(names, MAX_IN_A_SENTENCE)),
        many => format!("{} {several}{rest}", counted(many as f64, "variant")),
    };
    match Vec::from_iter(groups.into_iter().map(clause)).join("; ") {
        clauses if clauses.is_empty() => format!("There is only the baseline, {baseline}."),
        clauses => format!("Against {baseline} (the baseline), {clauses}."),
    }
}

fn headline(comparison: &Comparison, figure: &Figure) -> Headline {
    let others =
        comparison.variants.iter().filter_map(|one| Some((one, figure.mean(one)?, one.difference(figure.name)?)));
    let detail = match others.min_by(|a, b| a.1.total_cmp(&b.1)) {
        None => "in the baseline".into(),
        Some(_) if !comparison.differs_in(figure.name) => "in every variant".into(),
        Some((variant, mean, difference)) => {
            let remarks = [figure.change(difference), reading(difference.finding).into()].join(", ");
            let (variant, mean, remarks) = (quoted(variant), figure.show()(mean), remarks.trim_end_matches(", "));
            let rank = if comparison.variants.len() > 2 { "lowest of the others" } else { "other" };
            format!("in the baseline. The {rank}, {variant}, has {mean} ({remarks}).")
        }
    };
    Headline { label: figure.label, value: or_dash(figure.mean(&comparison.variants[0]), figure.show()), detail }
}

/// The variant's differences that are more than chance, or with one seed all of them.
fn account(variant: &Variant) -> Option<String> {
    let figures = |finding: Finding| {
        let found = variant.headlines().into_iter().filter_map(|figure| {
            let difference = variant.difference(figure.name).filter(|difference| difference.finding == finding)?;
            Some(format!("{} ({})", figure.in_a_sentence(), figure.change(difference)))
        });
        enumeration(found.collect(), variant.headlines().len())
    };
    let queues = |fortune: Fortune| {
        let paths = variant.queues.iter().filter(|(_, own)| **own == fortune).map(|(path, _)| name(path));
        enumeration(paths.collect(), MAX_IN_A_SENTENCE)
    };
    let clauses = [
        ("lowers", figures(Finding::Lower)),
        ("raises", figures(Finding::Higher)),
        ("changes", figures(Finding::Untested)),
        ("helps", queues(Fortune::Gains)),
        ("hurts", queues(Fortune::Loses)),
        ("both helps and hurts", queues(Fortune::Mixed)),
    ];
    let clauses = Vec::from_iter(
        clauses.iter().filter(|(_, what)| !what.is_empty()).map(|(verb, what)| format!("{verb} {what}")),
    );
    (!clauses.is_empty()).then(|| format!("{} {}.", quoted(variant), clauses.join(". It ")))
}

fn differences(figures: &[&Figure], drawn: &[&Variant]) -> Value {
    let panel = |figure: &&Figure| {
        let row = |variant: &&Variant| {
            let difference = variant.difference(figure.name)?;
            let details = [
                ("mean", or_dash(figure.mean(variant), figure.show())),
                ("difference", figure.signed(difference.mean.value)),
                ("95% interval", figure.interval(difference)),
            ];
            let (mean, finding) = (difference.mean, difference.finding);
            Some(json!({"value": mean.value, "ends": mean.ends(), "finding": finding, "details": details}))
        };
        let title = format!("{} (baseline {})", figure.label, or_dash(figure.mean(drawn[0]), figure.show()));
        json!({"unit": figure.unit, "title": title, "rows": Vec::from_iter(drawn[1..].iter().map(row))})
    };
    let names = Vec::from_iter(drawn[1..].iter().map(|variant| name(&variant.label)));
    json!({"names": names, "panels": Vec::from_iter(figures.iter().map(panel))})
}

fn difference_table(figures: &[&Figure], comparison: &Comparison) -> Table {
    let row = |figure: &Figure, variant: &Variant| {
        let difference = variant.difference(figure.name)?;
        Some(vec![
            Entry::Text(figure.label.into()),
            Entry::name(&variant.label),
            Entry::number(figure.mean(variant), figure.show()),
            Entry::number(difference.mean.value, |value| figure.signed(value)),
            Entry::number(difference.relative, change),
            Entry::Number(difference.mean.interval.map(|[low, _]| low), figure.interval(difference)),
            Entry::Text(reading(difference.finding).into()),
        ])
    };
    let rows = figures.iter().flat_map(|&figure| comparison.variants.iter().filter_map(move |one| row(figure, one)));
    Table::new(&["Figure", "Variant", "Mean", "Difference", "Change", "95% interval", "Finding"], rows)
}

fn trade_offs(comparison: &Comparison) -> Vec<Value> {
    let point = |(index, variant): (usize, &Variant)| {
        let (deviation, waste) = variant.trade_off()?;
        Some(json!({
            "name": name(&variant.label),
            "at": [100.0 * deviation.value, waste.value],
            "across": deviation.ends().map(|end| 100.0 * end.max(0.0)),
            "up": waste.ends().map(|end| end.max(0.0)),
            "is_baseline": index == 0,
            "is_on_front": variant.is_on_front,
        }))
    };
    comparison.leading(MAX_PLOTTED).into_iter().enumerate().filter_map(point).collect()
}

fn slowdowns(variants: &[&Variant]) -> Vec<Value> {
    let line = |variant: &&Variant| {
        let steps = variant.slowdowns.iter().map(|step| [step.slowdown, 100.0 * step.fraction].map(hundredths));
        json!({"name": name(&variant.label), "steps": Vec::from_iter(steps)})
    };
    variants.iter().map(line).collect()
}

fn variant_table(comparison: &Comparison) -> Table {
    let figures =
        ["fairness_deviation", "wasted_work_gb_s", "am_preemptions", "containers_preempted", "job_time_mean_s"];
    let figures = figures.map(declared);
    let mut variants = Vec::from_iter(&comparison.variants);
    variants[1..].sort_by_key(|variant| !variant.is_on_front);
    let rows = variants.into_iter().map(|variant| {
        let findings = Findings::of_variant(variant);
        let rest = [
            Entry::number(declared("returned_kills").mean(variant), amount),
            Entry::name(findings.starved.as_ref().map_or("-", |starved| starved.queue)),
            Entry::name(findings.main_waste().map_or("-", |(cause, _)| cause)),
        ];
        let means = figures.map(|figure| Entry::number(figure.mean(variant), figure.show()));
        [Entry::name(&variant.label)].into_iter().chain(means).chain(rest).collect()
    });
    let columns =
        [&["Variant"][..], &figures.map(|figure| figure.label), &["Returned kills", "Worst starved", "Main waste"]];
    Table::new(&columns.concat(), rows)
}

fn queue_table(variants: &[&Variant]) -> Table {
    let figures = List::QueueHeadlines.figures();
    let row = |variant: &Variant, path: &str| {
        let cells = figures.iter().zip(variant.queue_differences(path)).flat_map(|(figure, difference)| {
            let mean = variant.mean(&format!("queues.{path}.{}", figure.name)).map(|mean| mean.value);
            let doubt = |difference: Difference| if difference.finding == Finding::Inconclusive { "?" } else { "" };
            let text = difference.map_or("-".into(), |difference| figure.change(difference) + doubt(difference));
            [Entry::number(mean, figure.show()), Entry::Number(difference.and_then(|one| one.relative), text)]
        });
        let fortune = Entry::Text(variant.queues.get(path).map_or("", |&fortune| fortune_name(fortune)).into());
        [Entry::name(path), Entry::name(&variant.label)].into_iter().chain(cells).chain([fortune]).collect()
    };
    let mut pairs =
        Vec::from_iter(variants.iter().flat_map(|&one| findings::leaves(one).into_iter().map(move |path| (one, path))));
    pairs.sort_by_key(|&(_, path)| path);
    let labels = Vec::from_iter(figures.iter().flat_map(|figure| [figure.label, "Change"]));
    let columns = [&["Queue", "Variant"][..], &labels, &["The queue"]];
    Table::new(&columns.concat(), pairs.into_iter().map(|(variant, path)| row(variant, path)))
}
