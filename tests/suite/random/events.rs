use super::Dice;
use serde_json::{Value, json};

impl Dice {
    fn place(&mut self) -> String {
        match self.chance(0.75) {
            true => format!("node-{}", self.between(0, self.nodes - 1)),
            false => format!("rack-{}", self.between(0, self.racks - 1)),
        }
    }

    fn moment(&mut self) -> u32 {
        self.between(5, 240)
    }

    pub(super) fn node_events(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        if self.chance(0.25) {
            let (at, place) = (self.moment(), self.place());
            events.push(json!({"at": at, "fail": place}));
            events.extend(self.chance(0.7).then(|| json!({"at": at + self.between(1, 200), "recover": place})));
        }
        if self.chance(0.1) {
            events.push(json!({"at": self.moment(), "join": format!("node-{}", self.nodes - 1)}));
        }
        if self.chance(0.1) {
            events.push(json!({"at": self.moment(), "join": {"count": 2, "memory": "8G"}}));
        }
        events
    }

    pub(super) fn failures(&mut self) -> Value {
        json!({
            "node_uptime": self.chance(0.1).then_some("15m"),
            "node_repair": self.pick(&["20s", "3m"]),
            "task_probability": self.pick(&[0.0, 0.0, 0.0, 0.05, 0.3]),
            "straggler_probability": self.pick(&[0.0, 0.0, 0.1]),
        })
    }

    /// Adds an operator's commands.
    pub(super) fn add_orders(&mut self, scenario: &mut Value) {
        let mut events = Vec::new();
        // Orders at one moment share a message.
        let mut at = self.moment();
        while self.chance(0.5) {
            at = if self.chance(0.3) { at } else { self.moment() };
            let (timeout, leaf) = (self.pick(&["0s", "20s", "2m"]), self.pick(&self.leaves.clone()));
            match self.between(0, 3) {
                0 | 1 => {
                    let (place, by) = (self.place(), self.pick(&["containers", "request", "waiting"]));
                    events.push(json!({"at": at, "drain": place, "timeout": timeout, "by": by}));
                    events.extend(self.chance(0.6).then(|| json!({"at": at + self.between(1, 200), "recover": place})));
                }
                2 => {
                    let (app, to) = (format!("app{}", self.between(0, 3)), self.pick(&["4G", "9G", "20G"]));
                    let by = self.pick(&["containers", "request"]);
                    events.push(json!({"at": at, "shrink": app, "to": to, "timeout": timeout, "by": by}));
                }
                _ => {
                    let mut set = json!({
                        format!("queues.{leaf}.ordering_policy"): self.pick(&["fifo", "fair"]),
                        format!("queues.{leaf}.user_limit_factor"): self.pick(&[1, 3, 100]),
                        format!("queues.{leaf}.minimum_user_limit_percent"): self.pick(&[100, 30]),
                    });
                    self.shuffle_capacities(&scenario["queues"], &mut set);
                    events.push(json!({"at": at, "set": set}));
                }
            }
        }
        scenario["events"].as_array_mut().expect("a list").append(&mut events);
    }

    /// Deals out the cluster anew among the queues below root.
    fn shuffle_capacities(&mut self, queues: &Value, set: &mut Value) {
        let paths = queues.as_object().expect("a table").keys();
        let top: Vec<&String> = paths.filter(|path| path.matches('.').count() == 1).collect();
        let mut left = 100;
        for (index, path) in top.iter().enumerate() {
            let capacity = if index + 1 == top.len() { left } else { self.between(5, 45) };
            left -= capacity;
            set[format!("queues.{path}.capacity")] = json!(capacity);
            set[format!("queues.{path}.maximum_capacity")] = json!(100);
        }
    }
}
