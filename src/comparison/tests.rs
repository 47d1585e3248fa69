use super::*;
use serde_json::{Value, json};

fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected}");
}

/// Cushny and Peebles' hours of sleep, from Student's paper of 1908. R has them as `sleep`, and its paired `t.test` gives
/// a difference of 1.58, from 0.7001142 to 2.4598858. Unpaired, the interval would include 0.
#[test]
fn students_own_example() {
    let first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0].map(Some);
    let second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4].map(Some);
    let Difference { mean, relative, finding } = Difference::of(&second, &first).unwrap();
    assert_near(mean.value, 1.58);
    assert_near(mean.ends()[0], 0.7001142);
    assert_near(mean.ends()[1], 2.4598858);
    assert_near(relative.unwrap(), 1.58 / 0.75);
    assert_eq!((finding, Difference::of(&first, &second).unwrap().finding), (Finding::Higher, Finding::Lower));
}

/// With as many values of 1 as of -1, the standard error is 1 / sqrt(count - 1). The last t is the normal
/// distribution's 1.959964, plus (z^3 + z) / 4 for each degree of freedom.
#[test]
fn the_margin_follows_the_table_of_t() {
    for (count, t) in [(2, 12.706205), (4, 3.182446), (30, 2.045230), (100, 1.984217), (100_000, 1.959988)] {
        let values: Vec<f64> = [1.0, -1.0].into_iter().cycle().take(count).collect();
        assert_near(Mean::of(&values).unwrap().ends()[1] * (count as f64 - 1.0).sqrt(), t);
    }
}

#[test]
fn a_finding_claims_no_more_than_the_pairs_show() {
    let finding = |own: &[Option<f64>]| Difference::of(own, &[Some(1.0), Some(5.0), None]).map(|one| one.finding);
    assert_eq!(finding(&[Some(2.0), Some(7.0), Some(9.0)]), Some(Finding::Inconclusive));
    assert_eq!(finding(&[Some(1.0), Some(5.0), Some(9.0)]), Some(Finding::Identical));
    assert_eq!(finding(&[None, Some(7.0), Some(9.0)]), Some(Finding::Untested));
    assert_eq!(finding(&[None, None, Some(9.0)]), None);
    assert_eq!(Mean::of(&[3.0]).unwrap().interval, None);
    assert_eq!(Mean::of(&[0.1; 3]).unwrap().interval, Some([0.1, 0.1]));
}

/// Each variant has the same summary in both of two seeds.
fn compared(summaries: &[Value], slowdowns: [&[f64]; 2]) -> Comparison {
    let mut runs = Runs::new(vec!["key".into()], (0..summaries.len()).map(|index| vec![index.to_string()]).collect());
    for (variant, summary) in summaries.iter().enumerate() {
        for (seed, slowdowns) in (1..).zip(slowdowns) {
            let summary = serde_json::from_value(summary.clone()).unwrap();
            let slowdowns = count_slowdowns(slowdowns);
            runs.push(variant, seed, Ok(Measured { summary, slowdowns, ..Measured::default() }));
        }
    }
    Comparison::of("test", &runs)
}

#[test]
fn the_front_is_what_nothing_beats_in_both() {
    let points = [(3, 3), (1, 5), (2, 2), (2, 2), (2, 4), (5, 1), (6, 1)];
    let comparison =
        compared(&points.map(|(x, y)| json!({"fairness_deviation": x, "wasted_work_gb_s": y})), [&[], &[]]);
    let front: Vec<bool> = comparison.variants.iter().map(|variant| variant.is_on_front).collect();
    assert_eq!(front, [false, true, true, true, false, true, false]);
    let leading: Vec<&str> = comparison.leading(5).iter().map(|variant| variant.label.as_str()).collect();
    assert_eq!(leading, ["0", "1", "2", "3", "5"]);
}

#[test]
fn a_leaf_gains_loses_or_both() {
    let summary = |(time, waste)| {
        json!({"queues.root.leaf": false, "queues.root.job_time_mean_s": time, "queues.root.a.b.leaf": true,
               "queues.root.a.b.job_time_mean_s": time, "queues.root.a.b.wasted_work_gb_s": waste})
    };
    let comparison = compared(&[(5, 5), (4, 5), (5, 6), (4, 6), (5, 5)].map(summary), [&[], &[]]);
    let fortunes: Vec<Fortune> = comparison.variants.iter().flat_map(|one| one.queues.values().copied()).collect();
    assert_eq!(fortunes, [Fortune::Gains, Fortune::Loses, Fortune::Mixed, Fortune::Identical]);
    assert!(comparison.variants[1].queues.contains_key("root.a.b"));
}

#[test]
fn slowdowns_are_pooled_over_the_seeds() {
    let comparison = compared(&[json!({})], [&[1.0, 1.99, 8.0], &[2.0]]);
    let steps: Vec<_> = comparison.variants[0].slowdowns.iter().map(|step| (step.slowdown, step.fraction)).collect();
    assert_eq!(steps, [(1.0, 0.25), (2.0, 0.75), (8.0, 1.0)]);
}
