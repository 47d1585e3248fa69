//! Small scenarios in which what matters is the queue that each application lands in.

use super::Dice;
use serde_json::{Value, json};

const USERS: [&str; 5] = ["ann", "bob", "c.d", "eng", "lone"];

pub fn scenario(seed: u64) -> Value {
    let mut dice = Dice::new(seed);
    let (scheduler, queues, asked) = if dice.chance(0.65) { dice.mapped_tree() } else { dice.ruled_tree() };
    let app = |index| {
        json!({
            "name": if index == 3 { "etl".into() } else { format!("job{index}") },
            "user": dice.pick(&USERS),
            "queue": dice.pick(asked),
            "submit": 2 * index,
            "stages": [{"tasks": 6, "duration": "20s"}],
        })
    };
    let apps: Vec<Value> = (0..12).map(app).collect();
    let users = json!({
        "ann": {"groups": ["eng", "ops"]},
        "bob": {"groups": ["ops", "teams", "eng"]},
        "c.d": {"groups": ["x.y"]},
        "eng": {"groups": ["staff", "fixed"]},
    });
    json!({
        "seed": seed, "until": "3m", "nodes": [{"count": 3, "memory": "16G", "vcores": 16}],
        "scheduler": scheduler, "queues": queues, "users": users, "apps": apps,
    })
}

impl Dice {
    fn mapped_tree(&mut self) -> (Value, Value, &'static [&'static str]) {
        let depth = self.pick(&[1, 2, 2]);
        let parents = json!({"capacity": "2w", "leaf_template": {"max_parallel_apps": 1}});
        let queues = json!({
            "default": {"capacity": 30},
            "ops": {"capacity": 10},
            "users": {"capacity": 30, "auto_create": "managed", "max_queues": self.pick(&[2, 9]),
                      "leaf_template": {"capacity": 40, "maximum_applications": 9}},
            "teams": {"capacity": 30, "auto_create": "flexible", "max_queues": self.pick(&[3, 9]),
                      "maximum_queue_depth": depth, "default_application_lifetime": 40,
                      "leaf_template": {"capacity": "3w", "user_limit_factor": 1},
                      "parent_template": (depth > 1).then_some(parents)},
            "teams.fixed": {"capacity": "1w", "maximum_application_lifetime": 25},
        });
        let targets = [
            "ops",
            "default",
            "%user",
            "%primary_group",
            "%secondary_group",
            "%specified",
            "users.%user",
            "root.users.%primary_group",
            "root.teams.%user",
            "teams.%primary_group.%user",
            "root.teams.%secondary_group",
            "%secondary_group.%user",
            "teams.%application",
        ];
        let mut scheduler = json!({"queue_mappings_override": self.chance(0.4)});
        let rules = 0..self.between(1, 4);
        if self.chance(0.5) {
            let sources = ["u:%user", "u:ann", "u:c.d", "g:ops", "g:eng"];
            scheduler["queue_mappings"] =
                rules.map(|_| format!("{}:{}", self.pick(&sources), self.pick(&targets))).collect();
            scheduler["application_mappings"] =
                json!([format!("{}:{}", self.pick(&["etl", "%application"]), self.pick(&targets))]);
        } else {
            scheduler["mapping_rules"] = rules.map(|_| self.mapping_rule(&targets)).collect();
        }
        (
            scheduler,
            queues,
            &["default", "default", "default", "ops", "teams", "teams.red", "teams.red.x", "teams.blue.x"],
        )
    }

    fn mapping_rule(&mut self, targets: &[&str]) -> Value {
        let (kind, matches) =
            self.pick(&[("user", "*"), ("user", "*"), ("user", "bob"), ("group", "ops"), ("application", "etl")]);
        let policies = [
            "specified",
            "defaultQueue",
            "user",
            "primaryGroup",
            "secondaryGroup",
            "primaryGroupUser",
            "secondaryGroupUser",
            "applicationName",
            "custom",
            "setDefaultQueue",
            "reject",
        ];
        json!({
            "type": kind, "matches": matches, "policy": self.pick(&policies), "create": self.chance(0.7),
            "parent_queue": self.pick(&[None, Some("root.teams"), Some("users")]),
            "fallback_result": self.pick(&["skip", "skip", "placeDefault", "reject"]),
            "custom_placement": self.pick(targets), "value": self.pick(&["root.ops", "teams.fixed", "root.nowhere"]),
        })
    }

    fn ruled_tree(&mut self) -> (Value, Value, &'static [&'static str]) {
        let queues = json!({
            "default": {}, "ops": {"weight": 2}, "teams": {"max_child_resources": {"memory": "4G"}}, "teams.eng": {},
            "eng": {"type": "parent", "max_running_apps": 2},
        });
        let passing = |dice: &mut Dice| {
            let parents = ["primaryGroup", "secondaryGroupExistingQueue", "specified", "default"];
            let parent = json!({"name": dice.pick(&parents), "create": false, "queue": "teams"});
            match dice.pick(&["specified", "user", "primaryGroup", "secondaryGroupExistingQueue", "nestedUserQueue"]) {
                name @ "nestedUserQueue" => json!({"name": name, "create": dice.chance(0.7), "parent": parent}),
                name => json!({"name": name, "create": name == "specified" && dice.chance(0.7)}),
            }
        };
        let mut rules: Vec<Value> = (0..self.between(1, 3)).map(|_| passing(self)).collect();
        rules.push(self.pick(&[
            json!({"name": "reject"}),
            json!({"name": "user"}),
            json!({"name": "default", "queue": "spare.pool"}),
            json!({"name": "nestedUserQueue", "parent": {"name": "primaryGroup"}}),
            json!({"name": "primaryGroup", "parent": {"name": "default", "queue": "teams"}}),
        ]));
        let switches = json!({"kind": "fair", "user_as_default_queue": self.chance(0.5), "allow_undeclared_pools": self.chance(0.5)});
        let scheduler = if self.chance(0.8) { json!({"kind": "fair", "placement_rules": rules}) } else { switches };
        (scheduler, queues, &["default", "default", "ops", "teams", "red", "red.x", "teams.blue", "ops.x", "ann"])
    }
}
