//! With nothing but a queue left of YARN, the simulator has to agree with queueing theory.

use crate::harness::{Sandbox, assert_near};

/// The mean wait in an M/M/c queue, by Erlang's C formula.
fn erlang_wait(servers: u32, between_arrivals: f64, service: f64) -> f64 {
    let (load, c) = (service / between_arrivals, f64::from(servers));
    let blocking = (1..=servers).fold(1.0, |blocking, n| load * blocking / (f64::from(n) + load * blocking));
    let waiting = c * blocking / (c - load * (1.0 - blocking));
    waiting * service / (c - load)
}

#[test]
fn the_formula_gives_the_textbook_values() {
    // M/M/1 waits rho / (mu - lambda), and M/M/2 at rho = 1/2 a third of a service time.
    assert_near(erlang_wait(1, 2.0, 1.0), 1.0, 1e-12);
    assert_near(erlang_wait(2, 1.0, 1.0), 1.0 / 3.0, 1e-12);
}

#[test]
fn the_mean_wait_is_that_of_an_mmc_queue() {
    for (servers, between_arrivals) in [(1, 120.0), (4, 20.0)] {
        let scenario = format!(
            r#"
            nodes = [{{ count = {servers}, memory = "1G", vcores = 1 }}]
            timing = {{ node_heartbeat = "2ms", am_heartbeat = "2ms", latency = "0ms", launch = "0s" }}
            queues.default = {{ capacity = 100, maximum_am_resource_percent = 1.0 }}
            output.sample_interval = "1d"
            [[apps]]
            name = "job"
            count = 200000
            every = {{ exponential = "{between_arrivals}s" }}
            am = "unmanaged"
            stages = [{{ tasks = 1, memory = "1G", duration = {{ exponential = "60s" }} }}]
            "#
        );
        let run = Sandbox::with("mmc.toml", scenario).run("mmc.toml", &["--summary-only"]);
        let expected = erlang_wait(servers, between_arrivals, 60.0);
        // The standard error of the mean over this many jobs is about 1.2% and 2%.
        assert_near(run.figure("wait_mean_s"), expected, 0.06 * expected);
    }
}
