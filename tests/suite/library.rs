//! The Rust API, as a program that embeds yarnsim uses it.

use crate::harness::{Sandbox, files_in, project_file, run_shipped};
use std::path::Path;
use std::sync::mpsc;
use yarnsim::policy::{Policies, Round, Victim, VictimPolicy};
use yarnsim::{Cancellation, Error, Outcome, Simulation, Table};

const WITH_MANY_FILES: &str = r#"
    until = "30m"
    nodes = [{ path = "nodes.json", memory = "16G" }]
    scheduler.conf = "conf"
    workloads = [{ path = "shards" }, { path = "model.toml", queues = { adhoc = 1 }, max_jobs = 5, load = 0.5 }]
"#;

const INCLUDING_SITE: &str = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
    <xi:include href="site.include"/>
</configuration>"#;

const TEN_MINUTES: &str = r#"
    nodes = [{ memory = "1G" }]
    apps = [{ am = "unmanaged", stages = [{ tasks = 10, duration = "1m" }] }]
"#;

fn copy(from: &str, sandbox: &Sandbox, to: &str) {
    std::fs::create_dir_all(sandbox.path(to).parent().unwrap()).unwrap();
    std::fs::copy(project_file(from), sandbox.path(to)).unwrap();
}

fn run(simulation: &Simulation) -> Outcome {
    simulation.run(&Policies::default()).unwrap()
}

fn two_queues() -> Simulation {
    Simulation::from_file(project_file("scenarios/two-queues.toml"))
}

#[test]
fn a_loaded_scenario_is_varied_and_run_after_its_files_are_deleted() {
    let sandbox = Sandbox::with("s.toml", WITH_MANY_FILES);
    copy("tests/samples/nodes/sls.json", &sandbox, "nodes.json");
    copy("examples/hadoop-conf/capacity-scheduler.xml", &sandbox, "conf/capacity-scheduler.xml");
    copy("examples/hadoop-conf/yarn-site.xml", &sandbox, "conf/site.include");
    sandbox.write("conf/yarn-site.xml", INCLUDING_SITE);
    copy("examples/jobs.csv", &sandbox, "shards/part-1.csv");
    sandbox.write("shards/part-2.csv", "app,submit,queue,duration\nlate,9m,prod,1m\n");
    copy("tests/samples/traces/model.toml", &sandbox, "model.toml");
    let changes: [fn(Simulation) -> Simulation; 6] = [
        |same| same,
        |simulation| simulation.seed(7),
        |simulation| simulation.policy("none"),
        |simulation| simulation.set("nodes.0.memory", "32G"),
        |simulation| simulation.set("queues.adhoc.maximum_capacity", 40),
        |simulation| simulation.set("workloads.0.max_jobs", 1).set("workloads.0.skip_bad_rows", true),
    ];
    let unloaded = Simulation::from_file(sandbox.path("s.toml"));
    let expected = changes.map(|change| run(&change(unloaded.clone())));
    assert!(expected[1..].iter().all(|changed| changed.summary() != expected[0].summary()));

    let loaded = unloaded.clone().load(&Policies::default()).unwrap();
    drop(sandbox);
    assert!(unloaded.run(&Policies::default()).is_err());
    std::thread::scope(|scope| {
        for (change, expected) in changes.iter().zip(&expected) {
            scope.spawn(|| {
                let outcome = run(&change(loaded.clone()));
                assert_eq!((outcome.summary(), outcome.remarks()), (expected.summary(), expected.remarks()));
            });
        }
    });
}

#[test]
fn a_trace_of_any_format_gives_the_same_run_from_memory() {
    for sample in files_in(project_file("tests/samples/traces")) {
        let name = sample.file_name().unwrap().to_str().unwrap();
        let sandbox = Sandbox::with(name, std::fs::read(&sample).unwrap());
        let workload = format!("path = '{name}', ignore = ['queue', 'label', 'resources'], max_jobs = 20, repeat = 2");
        let machine = "machine = { memory = '16G', vcores = 16 }";
        let nodes = "nodes = [{ count = 4, memory = '64G', vcores = 64 }]";
        sandbox.write("s.toml", format!("until = '1h'\n{nodes}\nworkloads = [{{ {workload}, {machine} }}]"));
        let simulation = Simulation::from_file(sandbox.path("s.toml"));
        let expected = run(&simulation.clone().seed(2));
        let loaded = simulation.load(&Policies::default()).unwrap();
        drop(sandbox);
        assert_eq!(run(&loaded.seed(2)).summary(), expected.summary(), "{name}");
    }
}

#[test]
fn loading_finds_a_mistake_and_keeps_nothing_for_other_simulations() {
    let mistaken = two_queues().policy("hadop").load(&Policies::default());
    assert!(matches!(mistaken, Err(Error::Input(message)) if message.contains("hadop")));

    let sandbox = Sandbox::with("s.toml", format!("until = '1m'{TEN_MINUTES}"));
    let load = || Simulation::from_file(sandbox.path("s.toml")).load(&Policies::default()).unwrap();
    let before = load();
    sandbox.write("s.toml", format!("until = '2m'{TEN_MINUTES}"));
    assert_eq!([before, load()].map(|loaded| run(&loaded).figure("end_time_s")), [Some(60.0), Some(120.0)]);
}

#[test]
fn a_caller_is_handed_the_rows_of_the_csv_files() {
    for table in Table::ALL {
        let name = if matches!(table, Table::Scaling | Table::Costs) { "autoscale-dataproc" } else { "two-queues" };
        let written = run_shipped(name, &[]).sandbox.contents("out");
        let simulation = Simulation::from_file(project_file(&format!("scenarios/{name}.toml")));
        let mut rows = vec![Vec::from_iter(table.columns().map(String::from))];
        let outcome = simulation.run_with_rows(&Policies::default(), &[table], |row| {
            rows.push(row.cells.iter().map(|cell| cell.to_string()).collect());
            Ok(())
        });
        assert_eq!(outcome.unwrap().summary(), run(&simulation).summary());
        let file = csv::ReaderBuilder::new().has_headers(false).from_reader(&*written[Path::new(table.file_name())]);
        let expected: Vec<Vec<String>> = file.into_deserialize().map(Result::unwrap).collect();
        assert!(rows.len() > 1 && rows == expected, "{table:?}");
    }
}

#[test]
fn an_error_of_the_caller_ends_the_run() {
    let refuse = |_: yarnsim::Row| Err(Error::Input("enough".into()));
    let result = Simulation::from_text(TEN_MINUTES).run_with_rows(&Policies::default(), &[Table::Containers], refuse);
    assert_eq!(result.unwrap_err().to_string(), "enough");
}

#[test]
fn a_cancellation_stops_its_own_run_and_no_other() {
    let cancellation = Cancellation::new();
    let cancellable = Simulation::from_text(TEN_MINUTES).cancelled_by(&cancellation);
    let (announce, under_way) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let worker = std::thread::spawn(move || {
        let result = cancellable.run_with_rows(&Policies::default(), &[Table::Containers], |_| {
            announce.send(()).unwrap();
            released.recv().unwrap();
            Ok(())
        });
        (result, run(&two_queues()))
    });
    under_way.recv().unwrap();
    cancellation.cancel();
    let beside = run(&two_queues());
    release.send(()).unwrap();
    drop(release);
    let (cancelled, next_on_its_thread) = worker.join().unwrap();
    assert!(matches!(cancelled, Err(Error::Interrupted(_))));
    assert_eq!(beside.summary(), next_on_its_thread.summary());
    assert!(matches!(two_queues().cancelled_by(&cancellation).load(&Policies::default()), Err(Error::Interrupted(_))));
}

/// Sends the time of each round and the paths of its queues, and takes nothing.
struct Onlooker(mpsc::Sender<(u64, Vec<String>)>);

impl VictimPolicy for Onlooker {
    fn choose(&mut self, round: &Round) -> yarnsim::Result<Vec<Victim>> {
        self.0.send((round.now(), round.queues().iter().map(|queue| queue.path.to_string()).collect())).unwrap();
        Ok(Vec::new())
    }
}

#[test]
fn a_policy_sees_a_dynamic_queue_only_once_an_application_has_been_placed_there() {
    let (sender, rounds) = mpsc::channel();
    let policies = Policies::default().with("onlooker", move |_| Ok(Onlooker(sender.clone())));
    let scenario = Simulation::from_file(project_file("scenarios/auto-queues-flexible.toml"));
    scenario.policy("onlooker").set("apps.2.submit", "2m").set("until", "3m").run(&policies).unwrap();
    let (early, late): (Vec<_>, Vec<_>) = rounds.try_iter().partition(|&(time, _)| time < 120_000);
    let before = ["root", "root.default", "root.users", "root.users.ann", "root.users.bob"];
    assert!(!early.is_empty() && early.iter().all(|(_, paths)| *paths == before), "{early:?}");
    assert_eq!(late.last().unwrap().1, [&before[..], &["root.users.cy"]].concat());
}

fn with_onlooker(name: &str) -> Policies {
    Policies::default().with(name, |_| Ok(Onlooker(mpsc::channel().0)))
}

#[test]
fn a_policy_cannot_have_a_name_that_no_command_line_could_choose() {
    for name in ["", "two words", "a,b", "None"] {
        assert!(std::panic::catch_unwind(|| with_onlooker(name)).is_err(), "{name:?}");
    }
    assert!(with_onlooker("mine_v1.2-b").names().contains(&"mine_v1.2-b"));
}

#[test]
fn a_sweep_makes_runs_again_only_if_their_policy_is_a_script() {
    let is_made_again = |policies: Policies, policy: &str| {
        let sandbox = Sandbox::with("s.toml", format!("until = '1s'{TEN_MINUTES}"));
        let [scenario, out] = ["s.toml", "out"].map(|name| sandbox.path(name).display().to_string());
        let arguments = ["sweep", &scenario, "--vary", &format!("policy={policy}"), "--seeds", "1", "--out", &out];
        let [_, (result, printed)] = [(); 2].map(|()| yarnsim::call(arguments, &policies, &Cancellation::new()));
        result.unwrap();
        printed.messages.iter().any(|(_, text)| text.contains("their policy may have changed"))
    };
    assert!(is_made_again(with_onlooker("mine").as_scripts(), "mine"));
    assert!(!is_made_again(with_onlooker("mine").as_scripts(), "hadoop"));
    assert!(!is_made_again(with_onlooker("mine"), "mine"));
}
