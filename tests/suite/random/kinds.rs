use super::Dice;
use serde_json::{Value, json};

fn keep_only(app: &mut Value, keys: &[&str]) {
    for stage in app["stages"].as_array_mut().expect("a list") {
        stage.as_object_mut().expect("a table").retain(|key, _| keys.contains(&key.as_str()));
    }
}

impl Dice {
    /// Small enough that most of them fit.
    pub(super) fn add_gangs(&mut self, scenario: &mut Value) {
        for app in scenario["apps"].as_array_mut().expect("a list").iter_mut().filter(|app| app["kind"] == "batch") {
            app["gang_timeout"] = json!(self.pick(&["3s", "20s", "1m"]));
            for stage in app["stages"].as_array_mut().expect("a list") {
                if self.chance(0.25) {
                    (stage["gang"], stage["tasks"]) = (json!(true), json!(self.between(2, 6)));
                }
            }
        }
    }

    /// Turns some Spark applications into Tez's, whose stages are alike.
    pub(super) fn add_tez(&mut self, scenario: &mut Value) {
        for app in scenario["apps"].as_array_mut().expect("a list") {
            if app["kind"] != "spark" || self.chance(0.6) {
                continue;
            }
            app.as_object_mut().expect("a table").shift_remove("spark");
            (app["kind"], app["recover"]) = (json!("tez"), json!(self.chance(0.7)));
            app["keep_containers"] = json!(app["recover"] == true && self.chance(0.2));
            app["tez"] = json!({
                "reuse_containers": self.chance(0.8),
                "idle_release_min": self.pick(&["5s", "0s"]),
                "min_held_containers": self.pick(&[0, 0, 2]),
                "session_timeout": self.pick(&["0s", "30s"]),
            });
            for stage in app["stages"].as_array_mut().expect("a list") {
                stage["memory"] = json!(self.pick(&["1G", "1G", "2G"]));
                stage["think_time"] = json!(self.pick(&["0s", "0s", "20s"]));
            }
        }
    }

    /// Each link goes to the application before, so there is no cycle.
    pub(super) fn add_followers(&mut self, scenario: &mut Value) {
        let apps = scenario["apps"].as_array_mut().expect("a list");
        for index in 1..apps.len() {
            let earlier = apps[index - 1].clone();
            let can_launch = earlier["kind"] == "batch" && earlier["stages"].as_array().expect("a list").len() == 1;
            if can_launch && earlier["count"].is_null() && self.chance(0.3) {
                apps[index]["launched_by"] = earlier["name"].clone();
            } else if earlier["kind"] != "service" && earlier["kind"] != "elastic" && self.chance(0.1) {
                apps[index]["after"] = earlier["name"].clone();
            }
        }
        if self.chance(0.2) {
            scenario["timing"]["launch"] = json!({"exponential": "2s"});
            scenario["timing"]["am_exit"] = json!({"uniform": ["0s", "8s"]});
        }
    }

    /// Turns a batch application into one of any kind.
    pub(super) fn choose_kind(&mut self, app: &mut Value) {
        let kind = self.pick(&[
            "batch",
            "batch",
            "batch",
            "batch",
            "mapreduce",
            "mapreduce",
            "spark",
            "spark",
            "service",
            "elastic",
        ]);
        app["kind"] = json!(kind);
        match kind {
            "mapreduce" => {
                app["stages"].as_array_mut().expect("a list").truncate(2);
                keep_only(app, &["tasks", "memory", "vcores", "resources", "duration", "state", "io"]);
                app[kind] = json!({
                    "replication": self.pick(&[3, 3, 1, 0]),
                    "slow_start": self.pick(&[0.05, 0.05, 0.0, 0.5, 1.0]),
                    "preempt_reducers": self.chance(0.9),
                    "preempt_delay": self.pick(&["0s", "0s", "10s"]),
                    "unconditional_preempt_delay": self.pick(&["5m", "20s"]),
                });
            }
            "spark" => {
                keep_only(app, &["name", "tasks", "duration", "after", "state", "io"]);
                app["recover"] = json!(false);
                app[kind] = json!({
                    "executor": {"memory": self.pick(&["2G", "4G", "5G"]), "vcores": self.between(1, 3)},
                    "min_executors": self.pick(&[0, 0, 2]),
                    "max_executors": self.pick(&[3, 10, 1000]),
                    "executor_idle_timeout": self.pick(&["60s", "5s", "0s"]),
                    "shuffle_service": self.chance(0.3),
                });
            }
            "service" => {
                keep_only(
                    app,
                    &["name", "tasks", "memory", "vcores", "resources", "duration", "nodes", "racks", "relax_locality"],
                );
            }
            "elastic" => {
                app["stages"] = json!([]);
                let step = |dice: &mut Dice, at: u32| match dice.chance(0.5) {
                    true => json!({"at": at * 20, "memory": dice.between(0, 30_000)}),
                    false => json!({"at": at * 20, "vcores": dice.between(0, 16)}),
                };
                app[kind] = json!({
                    "load": (0..5).map(|at| step(self, at)).collect::<Value>(),
                    "repeat": "2m",
                    "duration": self.between(60, 400),
                    "unit": {"memory": self.pick(&["1G", "2G"]), "vcores": self.between(1, 2)},
                    "back_off": self.pick(&["0s", "20s"]),
                });
            }
            _ => {}
        }
    }
}
