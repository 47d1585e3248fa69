//! Samples are seeded, and each bound is four standard errors of the figure, worked out from the model.

use crate::model::error::Result;
use crate::model::time::{DAY, HOUR, Millis};
use crate::trace::formats::testing::{scan, stages, with_file};
use crate::trace::job::{Style, TraceStage};
use crate::trace::{Source, TaskModel, Totals, Trace, TraceJob};
use libm::{exp, log, pow};

const ONE_CLASS: &str = "[[classes]]\nstages = [{ duration = 1 }]\n";

fn draw_with(text: &str, seed: u64, rate_factor: f64) -> Result<Vec<TraceJob>> {
    with_file("m.toml", text, |path| Ok(scan(Source { seed, rate_factor, ..Source::new(vec![path]) })?.jobs))
}

/// Forty days at 50 jobs an hour: 48,000 jobs.
fn model(arrivals: &str, rest: &str) -> String {
    format!("model = 1\nlength = '40d'\narrivals = {{ per_hour = 50{arrivals} }}\n{rest}")
}

fn draw(arrivals: &str, rest: &str) -> Vec<TraceJob> {
    draw_with(&model(arrivals, rest), 1, 1.0).unwrap()
}

fn first_stage(job: &TraceJob) -> &TraceStage {
    &stages(job)[0]
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, standard_error: f64) {
    assert!((actual - expected).abs() <= 4.0 * standard_error, "{actual} is not {expected} ± 4 × {standard_error}");
}

#[track_caller]
fn assert_share<T>(all: &[T], is_in: impl Fn(&T) -> bool, chance: f64) {
    let count = all.len() as f64;
    let share = all.iter().filter(|one| is_in(one)).count() as f64 / count;
    assert_near(share, chance, (chance * (1.0 - chance) / count).sqrt());
}

#[track_caller]
fn assert_mean(all: &[f64], mean: f64, sd: f64) {
    assert_near(all.iter().sum::<f64>() / all.len() as f64, mean, sd / (all.len() as f64).sqrt());
}

/// The variance of the jobs in a window, over their mean.
fn dispersion(jobs: &[TraceJob], window: Millis) -> f64 {
    let mut counts = vec![0.0; (40 * DAY / window) as usize];
    jobs.iter().for_each(|job| counts[(job.submit / window) as usize] += 1.0);
    let mean = jobs.len() as f64 / counts.len() as f64;
    counts.iter().map(|count| (count - mean) * (count - mean)).sum::<f64>() / jobs.len() as f64
}

#[test]
fn plain_arrivals_are_poisson() {
    let jobs = draw("", ONE_CLASS);
    assert_near(jobs.len() as f64, 48_000.0, 48_000f64.sqrt());
    let gaps: Vec<Millis> = jobs.windows(2).map(|pair| pair[1].submit - pair[0].submit).collect();
    for means in [1, 3, 6] {
        assert_share(&gaps, |&gap| gap > means * 72_000, exp(-(means as f64)));
    }
    assert_near(dispersion(&jobs, HOUR), 1.0, (2.0f64 / 960.0).sqrt());
}

#[test]
fn a_daily_cycle_moves_jobs_and_keeps_their_number() {
    let jobs = draw(", daily = [1, 0, 6, 3]", ONE_CLASS);
    assert_near(jobs.len() as f64, 48_000.0, 48_000f64.sqrt());
    for (quarter, share) in (0..).zip([0.1, 0.0, 0.6, 0.3]) {
        assert_share(&jobs, |job| job.submit % DAY / (6 * HOUR) == quarter, share);
    }
}

#[test]
fn bursts_raise_the_variance_and_keep_the_rate() {
    let jobs = draw(", bursts = { share = 0.5, jobs = 10, within = '10s' }", ONE_CLASS);
    // A geometric burst has E[n²]/E[n] = 2 × 10 - 1, and a lone job 1. The fourth moments come to 10,270 a job.
    let (expected, excess_kurtosis) = (0.5 * 19.0 + 0.5, 10_270.0 / (50.0 * 100.0));
    assert_near(jobs.len() as f64, 48_000.0, f64::sqrt(48_000.0 * expected));
    assert_near(dispersion(&jobs, HOUR), expected, expected * f64::sqrt((2.0 + excess_kurtosis) / 960.0));
}

fn seconds(law: &str) -> Vec<f64> {
    let jobs = draw("", &format!("[[classes]]\nstages = [{{ duration = {law} }}]"));
    jobs.iter().map(|job| first_stage(job).duration.mean() / 1000.0).collect()
}

#[test]
fn a_lognormal_has_its_mean_and_its_tail() {
    let drawn = seconds("{ lognormal = { mean = '100s', sd = '300s' } }");
    assert_mean(&drawn, 100.0, 300.0);
    let sigma = log(10.0).sqrt();
    for (deviations, tail) in [(0.0, 0.5), (1.0, 0.158_655), (2.0, 0.022_750), (3.0, 0.001_350)] {
        assert_share(&drawn, |&one| one > 100.0 * exp(deviations * sigma - sigma * sigma / 2.0), tail);
    }
}

#[test]
fn a_pareto_has_its_mean_and_its_tail() {
    let drawn = seconds("{ pareto = { least = 10, most = 10000, shape = 1.2 } }");
    let cut = pow(0.001, 1.2);
    let moment = |k: f64| 1.2 * pow(10.0, k) * (1.0 - pow(0.001, 1.2 - k)) / (1.2 - k) / (1.0 - cut);
    assert_mean(&drawn, moment(1.0), (moment(2.0) - moment(1.0).powi(2)).sqrt());
    for above in [20.0, 100.0, 1000.0, 10_000.0] {
        assert_share(&drawn, |&one| one > above, (pow(10.0 / above, 1.2) - cut).max(0.0) / (1.0 - cut));
    }
}

#[test]
fn the_light_tailed_distributions_have_their_means_and_tails() {
    let exponential = seconds("{ exponential = '1m' }");
    assert_mean(&exponential, 60.0, 60.0);
    assert_share(&exponential, |&one| one > 300.0, exp(-5.0));
    let uniform = seconds("{ uniform = ['1m', '3m'] }");
    assert_mean(&uniform, 120.0, 120.0 / 12f64.sqrt());
    assert_share(&uniform, |&one| one > 168.0, 0.1);
    assert_share(&seconds("{ one_of = [1, 1, 1, 8] }"), |&one| one == 8.0, 0.25);
}

#[test]
fn users_queues_and_kinds_come_by_their_weights() {
    let rest = "users = { count = 4, skew = 1 }\nqueues = { a = 3, b = 1 }\n\
        [[classes]]\nweight = 4\ninput = '1G'\n\
        [[classes]]\nkind = 'spark'\nqueue = 'c'\nstages = [{ duration = 1 }]";
    let jobs = draw("", rest);
    for (user, twenty_fifths) in [("user-1", 12.0), ("user-2", 6.0), ("user-3", 4.0), ("user-4", 3.0)] {
        assert_share(&jobs, |job| job.user.as_deref() == Some(user), twenty_fifths / 25.0);
    }
    assert_share(&jobs, |job| job.style == Style::MapReduce && job.queue.as_deref() == Some("a"), 0.6);
    assert_share(&jobs, |job| job.style == Style::Spark && job.queue.as_deref() == Some("c"), 0.2);
}

#[test]
fn the_seed_picks_the_jobs_and_the_rate_only_their_times() {
    let text = model("", "[[classes]]\ninput = { exponential = '1G' }");
    let works = |seed, rate| draw_with(&text, seed, rate).unwrap().into_iter().map(|job| job.work).collect::<Vec<_>>();
    let (few, more) = (works(1, 0.01), works(1, 0.1));
    assert_near(more.len() as f64, 4800.0, 4800f64.sqrt());
    assert_eq!(few, more[..few.len()]);
    assert_ne!(few[0], works(2, 0.01)[0]);
}

#[test]
fn saved_forms_draw_the_same_jobs() {
    let text = model(", daily = [1, 2]", ONE_CLASS);
    let times = |text: &str| draw_with(text, 1, 0.01).unwrap().iter().map(|job| job.submit).collect::<Vec<_>>();
    for saved in [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}# Ours\n\n{text}")] {
        assert_eq!(times(&saved), times(&text));
    }
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let class = |text: &str| model("", &format!("[[classes]]\n{text}"));
    for (text, words) in [
        (class("stages = [{ duration = 1, task = 2 }]"), "m.toml:5: unknown field `task`"),
        (class("input = { normal = 3 }"), "m.toml:5: unknown variant `normal`"),
        (class("input = { lognormal = { mean = 3, sd = 1, most = 9 } }"), "m.toml:5: unknown field `most`"),
        (class("input = { exponential = 3, most = 9 }"), "m.toml:5: give one distribution"),
        (class("input = { uniform = [3, 1] }"), "m.toml:5: `uniform` takes two values"),
        (class("input = '3 apples'"), "m.toml:5: write a size"),
        (class("weight = nan\ninput = 1"), "m.toml:5: expected a number"),
        (class("weight = 2"), "m.toml:4: a class needs"),
        (class("kind = 'spark'\nstages = [{ duration = 1, gang = true }]"), "m.toml:4: only a batch class"),
        (model(", daily = []", ONE_CLASS), "m.toml:3: `daily`"),
        (model("000000", ONE_CLASS), "m.toml:3: this would make about 48000000000 jobs"),
        (model("", ONE_CLASS).replace("model = 1", "model = 2\nnew = 1"), "m.toml:1: this yarnsim reads"),
        (model("", ONE_CLASS).replace("50", "0"), "found no jobs"),
    ] {
        let error = draw_with(&text, 1, 1.0).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
#[ignore = "needs outside data"]
fn the_facebook_model_has_the_totals_of_its_trace() {
    let totals = |path: String, rate_factor: f64| {
        let trace = Trace::scan(Source { rate_factor, ..Source::new(vec![path.into()]) }, None).unwrap();
        let (tasks, mut totals) = (TaskModel::default(), Totals::default());
        trace.jobs().map(Result::unwrap).for_each(|job| totals.add(job.submit, &tasks.stages(&job), |size| size));
        [totals.jobs as f64, totals.tasks as f64, totals.work[0]].map(|total| total / rate_factor)
    };
    let data = std::env::var("YARNSIM_TEST_DATA").unwrap();
    let trace = totals(format!("{data}/data/traces/swim/FB-2009_samples_24_times_1hr_0.tsv"), 1.0);
    let model = totals(format!("{}/workloads/facebook-2009.toml", env!("CARGO_MANIFEST_DIR")), 100.0);
    // One job in 6,000 has a quarter of the tasks, and a hundred days hold 100 ± 10 such: 2.5% of the total.
    model.into_iter().zip(trace).for_each(|(model, trace)| assert_near(model / trace, 1.0, 0.03));
}
