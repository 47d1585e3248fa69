use super::*;
use crate::model::error::Error;

#[track_caller]
fn refused(text: &str, sets: &[&str], parts: &[&str]) {
    let Err(Error::Input(message)) = try_load(text, sets) else { panic!("{text} {sets:?} was not refused") };
    assert!(parts.iter().all(|part| message.contains(part)), "{text} {sets:?} gave: {message}");
}

#[test]
fn mistakes_in_the_file_name_their_line() {
    refused("\n[queues.a]\ncapcity = 100", &[], &["s.toml:3: ", "did you mean `capacity`?"]);
    refused("\nuntil = 2h", &[], &["s.toml:2: ", "quotes"]);
    refused("[queues.a]\ncapacity = 70\n[queues.b]\ncapacity = 40", &[], &["s.toml:4: ", "110 (a 70, b 40)"]);
    refused("[queues.a]\ncapacity = nan", &[], &["s.toml:2: ", "from 0 to 100"]);
    refused("queues = { a.capacity = 100, 'root.a'.capacity = 100 }", &[], &["twice"]);
    refused("version = 2\nnovelty = 1", &[], &["s.toml:1: ", "version 1"]);
    let json = Scenario::parse(Path::new("s.json"), "{\"nodes\": [{}],\n\"sead\": 1}", &Overrides::default(), &[]);
    assert_eq!(json.unwrap_err().to_string(), "s.json:2: unknown key `sead`; did you mean `seed`?");
}

#[test]
fn mistakes_on_the_command_line_name_their_argument() {
    let text = format!("{QUEUES}apps = [{{ queue = 'prod', stages = [{{ name = 'a', duration = 5 }}] }}]");
    let deep = format!("queues{}.capacity=100", ".q".repeat(65));
    for (set, complaint) in [
        ("seed", "KEY=VALUE"),
        ("nodes.count=3", "`nodes.0`"),
        ("nodes.5.count=3", "a list of 1"),
        ("nodes.0.count=1000001", "1000000"),
        ("nodes.0.count=2.5", "whole number"),
        ("nodes.0.memory=-4G", "negative"),
        ("nodes.0.vcores=99999999999999999999", "whole number"),
        ("nodes.0.resources={a=1,b=1,c=1,d=1,e=1}", "at most 4"),
        ("until=3700d", "ten years"),
        ("timing.am_heartbeat=0", "at least 1ms"),
        ("timing.latency=500ms", "twice"),
        ("scheduler.kind=fifo", "capacity, fair"),
        ("scheduler.increment.memory=0", "at least 1 MB"),
        ("scheduler.minimum_allocation.memory=16G", "above the maximum"),
        ("preemption.policy=hadop", "did you mean `hadoop`?"),
        ("preemption.params.x=nan", "finite"),
        ("queues.prod.capacity=50", "add up to 80"),
        ("queues.prod.maximum_capacity=2w", "never a weight"),
        ("queues.prod.weight=2", "use `capacity`"),
        ("queues.prod.maximum_am_resource_percent=-1", "fraction"),
        ("queues.prdo.user_limit_factor=2", "did you mean `prod`?"),
        (&deep, "64 deep"),
        ("apps.0.queue=adhok", "did you mean `root.adhoc`?"),
        ("apps.0.on_preempt=migrat", "did you mean `migrate`?"),
        ("apps.0.every=5s", "`count`"),
        ("apps.0.stages.0.tasks=1000000001", "1000000000"),
        ("apps.0.stages.0.after=['a']", "cycle"),
        ("apps.0.stages.0.nodes=['node-1']", "node-0 to node-0"),
        ("apps.0.stages.0.resources.gpu=1", "no node has"),
        ("apps.0.stages.0.relax_locality=false", "nowhere"),
        ("apps.0.stages.0.duration={uniform=['2m','1m']}", "shorter first"),
        ("workloads.0.path=no-such-trace.tsv", "cannot read"),
        ("expect.verdict=<= soon", "a bound"),
        ("expect.utilization=2..1", "rising"),
    ] {
        refused(&text, &[set], &[&format!("--set {set}: "), complaint]);
    }
}

#[test]
fn an_ambiguous_queue_is_refused() {
    let queues = "queues = { a = { capacity = 50, etl = {} }, b = { capacity = 50, etl = {} } }\n";
    refused(&format!("{queues}apps = [{{ queue = 'etl' }}]"), &[], &["s.toml:2: ", "root.a.etl, root.b.etl"]);
}

#[test]
fn a_name_is_used_once() {
    let app = |keys: &str| format!("[[apps]]\nstages = [{{ duration = 1 }}]\n{keys}\n");
    let (series, member, beyond) = (app("name = 'a'\ncount = 3"), app("name = 'a-2'"), app("name = 'a-3'"));
    for (first, second) in [(&series, &member), (&member, &series), (&member, &member), (&series, &series)] {
        refused(&format!("{first}{second}"), &[], &["same name"]);
    }
    assert_eq!(load(&format!("{beyond}{series}"), &[]).app_count, 4);
}

#[test]
fn an_event_about_nothing_is_refused_with_its_line() {
    let head =
        format!("{QUEUES}apps = [{{ name = 'job', count = 2, queue = 'prod', stages = [{{ duration = 5 }}] }}]\n");
    for (event, complaint) in [
        ("drain = 'node-1'", "node-0 to node-0"),
        ("fail = ['node-0', 'rack-1']", "rack-0 to rack-0"),
        ("recover = 'host7'", "no such node"),
        ("shrink = 'job-2'\nto = '1G'", "no such application"),
        ("set = { queues.prdo.user_limit_factor = 2 }", "did you mean `root.prod`?"),
        ("set = 'queues.prod.capcity=70'", "did you mean `capacity`?"),
        ("set = ['queues.prod.capacity=50']", "add up to 80"),
        ("set = { 'timing.latency' = 0 }", "only a queue's settings"),
        ("timeout = 5\nfail = 'node-0'", "unknown key"),
    ] {
        refused(&format!("{head}[[events]]\nat = '1m'\n{event}"), &[], &["s.toml:5: ", complaint]);
    }
    refused(&format!("{head}[[events]]\nat = '1m'"), &[], &["s.toml:3: ", "exactly one of"]);
}

#[test]
fn what_a_kind_cannot_do_is_refused() {
    let stage = "{ duration = 1 }";
    for (keys, complaint) in [
        (format!("kind = 'mapreduce'\nstages = [{stage}, {stage}, {stage}]"), "two stages"),
        ("kind = 'service'\nstages = [{ tasks = 2 }]".into(), "`until`"),
        ("kind = 'elastic'\nelastic.duration = 5".into(), "`apps.0.elastic.load` is missing"),
        (format!("kind = 'spark'\nrecover = true\nstages = [{stage}]"), "nothing to recover"),
        (format!("recover = false\nkeep_containers = true\nstages = [{stage}]"), "`recover`"),
        (
            "kind = 'spark'\nstages = [{ name = 'a', after = ['b'], duration = 1 }, { name = 'b', duration = 1 }]"
                .into(),
            "cycle",
        ),
        ("kind = 'mapreduce'\nstages = [{ tasks = 10000001, duration = 1 }]".into(), "10000000"),
    ] {
        refused(&format!("[[apps]]\n{keys}"), &[], &["s.toml:", complaint]);
    }
}

#[test]
fn a_zero_is_allowed_in_one_resource_and_not_in_all() {
    let text = "scheduler.allow_zero = true\napps = [{ stages = [{ memory = 0, duration = 1 }] }]";
    refused(text, &["apps.0.stages.0.vcores=0"], &["s.toml:2: ", "zero in every resource"]);
    assert!(load(text, &[]).warnings[0].contains("any number of containers"));
    assert_eq!(load(text, &["scheduler.calculator=dominant"]).warnings, [""; 0]);
}
