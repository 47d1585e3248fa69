//! Slips that Hadoop passes over in silence, and values that mean something other than they seem to.

use crate::conf::properties;
use crate::harness::{Ran, Sandbox, run};
use serde_json::json;

const TREE: &str = "~root.queues=prod,team1\n~root.prod.capacity=60\n~root.team1.capacity=40";

fn check(file: &str) -> Ran {
    let scenario = "nodes = [{ count = 4 }]\nscheduler.conf = 'f.xml'\nexpect.apps_finished = 1
        apps = [{ queue = 'prod', stages = [{ duration = 9 }] }]";
    let sandbox = Sandbox::with("s.toml", scenario);
    sandbox.write("f.xml", file);
    sandbox.yarnsim(&["check", "s.toml"])
}

#[track_caller]
fn assert_is_a_typo(file: &str, line: usize, words: &str) {
    let ran = check(file);
    let told = ran.stdout + &ran.stderr;
    assert!(ran.status == 1 && told.contains(&format!("f.xml:{line}: ")) && told.contains(words), "{file}\n{told}");
}

#[test]
fn a_near_miss_of_a_property_fails_a_check() {
    for (line, meant) in [
        ("~root.prod.user-limit-facter=2", "user-limit-factor"),
        ("~root.prod.user\u{2013}limit\u{2013}factor=2", "user-limit-factor"),
        ("~root.prod.maximum-capacity\u{a0}=70", "maximum-capacity"),
        ("~root.prod.maximum-am-percent=0.5", "maximum-am-resource-percent"),
        ("~root.prod.maximum-capacity-percent=70", "maximum-capacity"),
        ("~root.prod.auto-queue-creation-v2.leaf-templat.capacity=2w", "leaf-template"),
        ("~root.prod.max-capacity=70", "maximum-capacity"),
        ("~root.prod.Maximum-Capacity=70", "maximum-capacity"),
        ("~root.prdo.maximum-capacity=70", "prod"),
        ("~root.prod.accessible-node-lables.gpu.capacity=100", "accessible-node-labels"),
        (
            "~root.prod.accessible-node-labels.gpu.maximum-capacty=50\n~root.prod.accessible-node-labels.gpu.capacity=100",
            "maximum-capacity",
        ),
        ("~root.prod.user-settings.ann.wieght=2", "weight"),
        (
            "~root.prod.ordering-policy.fair.enable-size-based-weigth=true",
            "ordering-policy.fair.enable-size-based-weight",
        ),
        ("~root.prod.auto-queue-creation-v2.enable=true", "auto-queue-creation-v2.enabled"),
        ("~Root.prod.priority=1", "yarn.scheduler.capacity.root.prod.priority"),
        ("~prod.priority=1", "yarn.scheduler.capacity.root.prod.priority"),
        ("yarn.sheduler.capacity.root.prod.priority=1", "yarn.scheduler.capacity.root.prod.priority"),
        ("~user.ann.max-paralel-apps=1", "max-parallel-apps"),
        ("~max-am-resource-percent=0.5", "yarn.scheduler.capacity.maximum-am-resource-percent"),
        ("yarn.scheduler.monitor.enable=true", "yarn.resourcemanager.scheduler.monitor.enable"),
        (
            "yarn.resourcemanager.monitor.capacity.preemption.max-wait-before-kill=1",
            "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill",
        ),
        ("yarn.nodemanager.resource.vcores=4", "yarn.nodemanager.resource.cpu-vcores"),
        ("yarn.nodemanager.resource-types.gpu=4", "yarn.nodemanager.resource-type.gpu"),
        ("yarn.resource-types.vcores.maximum-alocation=4", "maximum-allocation"),
        ("mapreduce.map.memory-mb=4096", "mapreduce.map.memory.mb"),
        ("mapreduce.job.reduce.slowstart.completed.maps=1", "mapreduce.job.reduce.slowstart.completedmaps"),
        ("yarn.app.mapreduce.am.resource.md=4096", "yarn.app.mapreduce.am.resource.mb"),
    ] {
        assert_is_a_typo(&properties(&format!("{TREE}\n{line}")), 5, &format!("did you mean `{meant}`?"));
    }
    assert_is_a_typo(&properties(&format!("{TREE}\n~root.prod.disable_preemption=ture")), 5, "neither true nor false");
}

#[test]
fn an_error_in_the_settings_names_the_typo_that_may_have_caused_it() {
    let ran = check(&properties(&TREE.replace("team1.capacity", "team1.capacty")));
    assert!(
        ran.status == 2 && ran.stdout.contains("add up to 60") && ran.stdout.contains("f.xml:4: "),
        "{}",
        ran.stdout
    );
}

#[test]
fn real_unrelated_and_outdated_properties_pass_a_check() {
    let silent = "yarn.am.liveness-monitor.expiry-interval-ms=900000\nyarn.am.liveness-monitor.expiry-interval=1
        yarn.nodemanager.vmeme-check-enabled=false\nmapreduce.task.io.sort.mbb=1\ndfs.replication=2
        ~root.prod.acl_administer_jobs=*\nyarn.resourcemanager.hostname.rm1=a";
    let ran = check(&properties(&format!("{TREE}\n{silent}")));
    assert!(ran.status == 0 && !(ran.stdout + &ran.stderr).contains("f.xml"));
    let outdated = "~default.minimum-user-limit-percent=100\n~root.prod.acl_submit_jobs=*\n~root.team2.capacity=0
        ~root.team2.state=STOPPED\n~our-own-plugin.level=3";
    let ran = check(&properties(&format!("{TREE}\n{outdated}")));
    assert_eq!(ran.status, 0, "{}", ran.stdout);
}

#[test]
fn a_property_that_is_lost_to_its_markup_fails_a_check() {
    let name = "yarn.scheduler.capacity.root.prod.maximum-capacity";
    for (markup, words) in [
        ("<Property><name>N</name><value>60</value></Property>", "it is in <Property>"),
        ("<propery name='N' value='60'/>", "it is in <propery>"),
        ("<name>N</name><value>60</value>", "it is in <configuration>"),
        ("<property><Name>N</Name><value>60</value></property>", "its name is in <Name>"),
        ("<property><name>N</name><vaule>60</vaule></property>", "its value is in <vaule>"),
        ("<property><name>N</name>60</property>", "not in a <value>"),
        ("<property><name>N</name><value>60</value><name>a</name><value>b</value></property>", "a later <name>"),
    ] {
        let file = |name| {
            properties(TREE).replace(
                "</configuration>",
                &format!(
                    "{}</configuration>",
                    markup.replace(">N<", &format!(">{name}<")).replace("'N'", &format!("'{name}'"))
                ),
            )
        };
        assert_is_a_typo(&file(name), 5, words);
        assert_eq!(check(&file("yarn.nodemanager.log-dirs")).status, 0, "{markup}");
    }
}

#[test]
fn a_slip_in_the_allocation_file_fails_a_check() {
    for (markup, words) in [
        ("<queue name='a' weight='3'/>", "write it as an element, <weight>"),
        ("<queue name='a' type='Parent'/>", "did you mean `parent`?"),
        ("<queue name='a'><Weight>3</Weight></queue>", "did you mean `weight`?"),
        ("<queue name='a'><maxResource>1024 mb, 1 vcores</maxResource></queue>", "did you mean `maxResources`?"),
        ("<Queue name='a'/>", "did you mean `queue`?"),
        ("<queueMaxAppDefault>3</queueMaxAppDefault>", "did you mean `queueMaxAppsDefault`?"),
        ("<user name='a' maxRunningApps='3'/>", "<maxRunningApps>"),
        (
            "<queuePlacementPolicy><rule name='specified' creat='false'/><rule name='reject'/></queuePlacementPolicy>",
            "`create`",
        ),
        ("<queue name='a'><allowPreemptionFrom>yes</allowPreemptionFrom></queue>", "any word but true"),
        ("<queue name='a'><maxResources>10,240 mb, 8 vcores</maxResources></queue>", "as 240 mb and 8 vcores"),
        ("<queue name='a'><minResources>10.240 mb, 8 vcores</minResources></queue>", "as 10 mb and 8 vcores"),
        ("<queue name='a'><maxResources>10 240 mb 8 vcores</maxResources></queue>", "as 240 mb and 8 vcores"),
    ] {
        assert_is_a_typo(&format!("<allocations><queue name='prod'/>\n{markup}</allocations>"), 2, words);
    }
    let outdated = "<allocations><queue name='prod'><maxRunningJobs>3</maxRunningJobs></queue></allocations>";
    assert_eq!(check(outdated).status, 0);
}

#[test]
fn a_percent_in_place_of_a_fraction_gets_a_warning() {
    let lint = |name: &str, text: String, options: &[&str]| {
        Sandbox::with(name, text).yarnsim(&[&["lint"], options, &[name]].concat())
    };
    for (key, property) in [
        ("locality_threshold_node", "locality.threshold.node"),
        ("locality_threshold_rack", "locality.threshold.rack"),
        ("cluster_utilization_threshold", "preemption.cluster-utilization-threshold"),
        ("reservable_nodes", "reservable-nodes"),
    ] {
        for (value, is_told) in [(15, true), (1, false)] {
            let own = lint("s.toml", format!("scheduler = {{ kind = 'fair', {key} = {value} }}"), &[]);
            let site = properties(&format!("yarn.scheduler.fair.{property}={value}"));
            let hadoops = lint("f.xml", site, &["--set", "scheduler.kind=fair", "--conf"]);
            assert_eq!([own, hadoops].map(|ran| ran.stderr.contains("for 15%, write 0.15")), [is_told; 2], "{key}");
        }
    }
    for element in ["maxAMShare", "fairSharePreemptionThreshold"] {
        let file = format!("<allocations><queue name='a'><{element}>50</{element}></queue></allocations>");
        lint("f.xml", file, &["--conf"]).assert_fails(0, &["f.xml:1: ", "for 50%, write 0.5"]);
    }
}

#[test]
fn a_name_that_looks_like_a_number_stays_as_it_was_written() {
    let scenario = "nodes = [{}]\napps = [{ stages = [{ duration = 9 }] }, { name = 2.50, user = 1_000, stages = [{ duration = 9 }] }]";
    for name in ["007", "1.10", "1e3", "0x1F", "inf", "99999999999999999999"] {
        let first = run(
            scenario,
            &[&format!("apps.0.name={name}"), &format!("apps.0.user={name}"), "nodes.0.count=02", "apps.0.submit=0.50"],
        );
        let resolved = first.sandbox.manifest()["scenario"].clone();
        assert_eq!((&resolved["nodes"][0]["count"], &resolved["apps"][0]["submit"]), (&json!(2), &json!(0.5)));
        for run in [first, Sandbox::with("s.json", resolved.to_string()).run("s.json", &[])] {
            assert_eq!(run.rows_where("apps", "app", name)[0].text("user"), name);
            assert_eq!(run.rows_where("apps", "app", "2.50")[0].text("user"), "1_000");
        }
    }
}

#[test]
fn a_label_that_only_root_has_is_refused_with_its_line() {
    let lines =
        "~root.accessible-node-labels.default.capacity=-1\n~root.accessible-node-labels.default.maximum-capacity=-1";
    let ran = Sandbox::with("f.xml", properties(&format!("{TREE}\n{lines}"))).yarnsim(&["lint", "--conf", "f.xml"]);
    ran.assert_fails(2, &["f.xml:5: ", "remove this line", "Hadoop 3.4 refuses", "older release"]);
}
