//! The words that a page explains. `script/terms.js` shows each definition where its word is used.

use crate::escape::markup;

struct Term {
    name: &'static str,
    /// How the word appears in a sentence, between bars. A spelling in lower case also stands for its capitalised form,
    /// and any for its plural.
    spellings: &'static str,
    definition: &'static str,
}

const fn term(name: &'static str, spellings: &'static str, definition: &'static str) -> Term {
    Term { name, spellings, definition }
}

#[rustfmt::skip]
const TERMS: &[Term] = &[
    term("95% interval", "95% interval", "The range in which the true difference probably lies, given how the seeds scatter. A difference is clear if that range leaves out 0."),
    term("AM", "AM", "An ApplicationMaster: the process that leads one application, and asks for its containers. If it is killed, the application has to start it again, and may lose finished work."),
    term("AM limit", "AM limit", "The most that the AMs of a queue, or of one user in it, may hold. Further applications cannot start until one ends."),
    term("Backlog", "backlog", "The applications that are waiting for an AM."),
    term("Baseline", "baseline", "The variant against which the others are measured."),
    term("Container", "container", "An amount of memory and CPU on one node, granted to one application."),
    term("Dead zone", "dead zone", "The band just above a queue's guarantee in which preemption leaves the queue alone."),
    term("Deadlock", "deadlock", "Applications wait for each other, or for something that cannot come, so that nothing makes progress."),
    term("Deviation", "fairness deviation|deviation", "The part of what queues were entitled to that they did not get. 0% is perfectly fair."),
    term("Draining", "draining", "A node that is about to leave takes no new container, and waits for those that it has."),
    term("Entitled", "entitled|entitlement", "What a queue would hold if the cluster were divided fairly at that instant, among the queues that want something. It can be above the guarantee while other queues are idle."),
    term("Fair share", "fair share", "What the FairScheduler reckons that a queue or an application should hold now."),
    term("Fragmentation", "fragmentation", "The part of the free memory that lies on nodes too full to hold a large container."),
    term("GB-s", "GB-s|GB\u{2011}s|GB-second", "One GB of memory held for one second. It is the unit of work."),
    term("Guarantee", "guarantee|guaranteed", "The part of the cluster that a queue is promised whenever it wants it."),
    term("Guarantee shortfall", "guarantee shortfall", "Of the demand that lay inside the queues' guarantees, the part that they did not get."),
    term("Heartbeat", "heartbeat", "The regular call of a node or an AM to the scheduler. Containers are handed out only then."),
    term("Job time", "job time", "The time from an application's submission to its end."),
    term("Leaf", "leaf", "A queue with no queues below it. Applications run only in these."),
    term("Livelock", "livelock", "Containers keep being killed and started again, so that the cluster is busy and nothing finishes."),
    term("Monitoring interval", "monitoring interval", "The time between two rounds of preemption. Any request may wait about that long."),
    term("Node-hour", "node-hour", "One node, paid for during one hour."),
    term("Pareto front", "Pareto front|the front", "The choices that no other beats in both figures at once."),
    term("Percentile", "percentile|95th pct", "The value that so many in a hundred stay within. Only one in twenty is above the 95th."),
    term("Preemption", "preemption|preempted", "Taking a running container away, usually so that another queue can have the space. The scheduler warns first, and kills after a grace period."),
    term("Reservation", "reservation", "A claim on a node for a request that does not fit there yet. The node takes nothing else meanwhile."),
    term("Returned kill", "returned kill", "A kill whose space mostly went back to the victim's own queue, so that it helped nobody."),
    term("Seed", "seed", "The number from which all of a run's random draws follow."),
    term("Slowdown", "slowdown", "An application's time, divided by what it would take with the cluster to itself. 1 is the best possible."),
    term("Starved", "starved|starvation", "A queue is starved while it waits for a container that would fit inside its guarantee."),
    term("User limit", "user limit", "The most that one user may hold in a queue."),
    term("vcore", "vcore", "A virtual core, YARN's unit of CPU."),
    term("Wasted work", "wasted work|wasted", "What preemption cost: lost progress, work done again, checkpoints and repeated start-ups."),
];

/// A list of the terms that appear in `text`.
pub fn html(text: &str) -> String {
    let text = text.to_lowercase();
    let is_used = |term: &&Term| term.spellings.split('|').any(|spelling| text.contains(&spelling.to_lowercase()));
    let entry = |(place, Term { name, spellings, definition }): (usize, &Term)| {
        format!("<dt data-spellings=\"{spellings}\">{name}</dt><dd id=\"term-{place}\">{}</dd>\n", markup(definition))
    };
    format!("<dl>\n{}</dl>\n", TERMS.iter().filter(is_used).enumerate().map(entry).collect::<String>())
}
