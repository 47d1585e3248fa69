//! One application's waiting: how much fell under each rule, and when. Its size is bounded, however long the wait.

use crate::meter::reasons::Stretch;
use crate::model::ids::QueueId;
use crate::model::job::AppSpec;
use crate::model::time::Millis;
use crate::why::spell::Spell;
use crate::why::time_spent::TimeByKind;
use crate::why::wording::name_and_title;
use std::ops::Range;
use std::sync::Arc;

/// On reaching so many stretches, the short ones are merged.
const MAX_STRETCHES: usize = 128;

/// The rule of a wait that ended before a look could explain it.
pub const UNSAMPLED: &str = "unsampled";

pub struct Story {
    pub spec: Arc<AppSpec>,
    pub queue: QueueId,
    pub life: Range<Millis>,
    pub waited: Millis,
    /// The example is `None` for [`UNSAMPLED`].
    pub by_rule: TimeByKind<&'static str, Option<Arc<Spell>>>,
    pub stretches: Vec<Stretch>,
    /// The waits since the reason was last unknown, which the next look explains, and their sum.
    unexplained: Vec<Stretch>,
    unexplained_time: Millis,
    /// How long the reason of the last look has stood.
    stood: Millis,
}

impl Story {
    pub fn new(spec: &Arc<AppSpec>, queue: QueueId, now: Millis) -> Story {
        let (by_rule, stretches, unexplained) = Default::default();
        let spec = Arc::clone(spec);
        Story { spec, queue, life: now..now, waited: 0, by_rule, stretches, unexplained, unexplained_time: 0, stood: 0 }
    }

    /// Adds a wait, under the reason that stands, if one does.
    pub fn add(&mut self, time: Range<Millis>, reason: Option<&Arc<Spell>>) {
        let waited = time.end - time.start;
        if waited == 0 {
            return;
        }
        self.waited += waited;
        let Some(spell) = reason else {
            self.unexplained_time += waited;
            return append(&mut self.unexplained, Stretch { time, waited, rule: UNSAMPLED });
        };
        let rule = name_and_title(&spell.wait).0;
        self.stood += waited;
        self.by_rule.extend(rule, waited, self.stood, || Some(Arc::clone(spell)));
        append(&mut self.stretches, Stretch { time, waited, rule });
    }

    /// The reason changes. A new one also explains the waits that had none.
    pub fn turn_to(&mut self, reason: Option<&Arc<Spell>>) {
        self.stood = std::mem::take(&mut self.unexplained_time);
        if self.stood > 0 {
            let rule = reason.map_or(UNSAMPLED, |spell| name_and_title(&spell.wait).0);
            self.by_rule.add(rule, self.stood, || reason.cloned());
            for stretch in self.unexplained.drain(..) {
                append(&mut self.stretches, Stretch { rule, ..stretch });
            }
        }
    }
}

fn append(stretches: &mut Vec<Stretch>, next: Stretch) {
    match stretches.last_mut() {
        Some(last) if (last.rule, last.time.end) == (next.rule, next.time.start) => {
            last.time.end = next.time.end;
            last.waited += next.waited;
        }
        _ => stretches.push(next),
    }
    if stretches.len() >= MAX_STRETCHES {
        merge_short(stretches);
    }
}

/// Leaves at most about half of the stretches, since no two neighbours remain that together are short.
fn merge_short(stretches: &mut Vec<Stretch>) {
    let whole = stretches[stretches.len() - 1].time.end - stretches[0].time.start;
    let (short, all) = (whole.div_ceil(MAX_STRETCHES as Millis / 4), std::mem::take(stretches));
    let mut rest = &all[..];
    while let [first, others @ ..] = rest {
        let count = 1 + others.iter().take_while(|other| other.time.end - first.time.start <= short).count();
        let (merged, later) = rest.split_at(count);
        let mut by_rule = TimeByKind::default();
        merged.iter().for_each(|stretch| by_rule.add(stretch.rule, stretch.waited, || ()));
        let time = first.time.start..merged[count - 1].time.end;
        stretches.push(Stretch { time, waited: by_rule.time(), rule: by_rule.longest_first()[0].0 });
        rest = later;
    }
}

#[test]
fn many_short_waits_are_merged_and_a_long_one_keeps_its_ends() {
    let mut stretches = vec![Stretch { time: 0..500_000, waited: 500_000, rule: "long" }];
    for start in (500_000..1_000_000).step_by(100) {
        append(&mut stretches, Stretch { time: start..start + 30, waited: 30, rule: "often" });
        append(&mut stretches, Stretch { time: start + 30..start + 40, waited: 10, rule: "seldom" });
    }
    assert!(stretches.len() < MAX_STRETCHES);
    assert_eq!((stretches[0].time.clone(), stretches[0].rule, stretches[1].rule), (0..500_000, "long", "often"));
    assert_eq!(stretches.iter().map(|stretch| stretch.waited).sum::<Millis>(), 500_000 + 5000 * 40);
}
