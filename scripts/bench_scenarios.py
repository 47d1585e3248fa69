#!/usr/bin/env python3
"""The scenarios that bench.py times. To write them for a profiler: bench_scenarios.py FOLDER"""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

Table = dict[str, Any]

# Jobs of 5 to 5,000 tasks. The busiest quarter of the day has a fifth more than the mean, so queues contend.
MODEL = """
model = 1
length = "{hours}h"
users = {{ count = {users}, skew = 1 }}
arrivals = {{ per_hour = 1000, daily = [5, 6, 5, 4] }}

[[classes]]
[[classes.stages]]
tasks = {{ pareto = {{ least = 5, most = 5000, shape = 1.1 }} }}
duration = {{ lognormal = {{ mean = "10m", sd = "5m" }} }}
variation = 0.25
memory = {{ one_of = ["4G", "4G", "8G"] }}
"""


class Scenarios:
    """Each method writes a scenario into the folder, and returns its path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, scenario: Table) -> Path:
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps(scenario, indent=1))
        return path

    def generated(self, nodes: int, hours: int, leaves: int = 200, kind: str = "", load: float = 0.95) -> Path:
        """Ten leaves to a parent, and ten users for each leaf, who submit to any. `kind` is "fair", "tags" or ""."""
        name = "-".join(str(part) for part in ("generated", nodes, hours, leaves, kind, load) if part)
        (self.folder / f"{name}.toml").write_text(MODEL.format(hours=hours, users=10 * leaves))
        parents = leaves // 10
        parent: Table = {"capacity": 100 / parents}
        leaf: Table = {"capacity": 10, "user_limit_factor": 10, "minimum_user_limit_percent": 25}
        scheduler: Table = {"maximum_applications": 10_000_000}
        workload: Table = {"path": f"{name}.toml", "load": load}
        if kind == "fair":
            parent, leaf, scheduler = {}, {}, {"kind": "fair", "default_fair_share_preemption_timeout": "30s"}
        elif kind == "tags":
            own = {"tag": "task", "scope": "node", "max": 2, "namespace": "self"}
            workload |= {"tags": ["task"], "constraints": [own, {"tag": "task", "scope": "rack", "max": 1000}]}
        queues = {f"p{index}": parent for index in range(parents)}
        queues |= {f"p{index // 10}.q{index}": leaf for index in range(leaves)}
        scenario = {
            "nodes": [{"count": nodes, "racks": max(1, nodes // 40), "memory": "64G", "vcores": 32}],
            "scheduler": scheduler,
            "queues": queues,
            "preemption": {"policy": "hadoop"},
            "workloads": [workload],
        }
        return self.write(name, scenario)

    def backlog(self, applications: int) -> Path:
        """Twenty users' applications all arrive at once, and wait behind the AM limit and the user limits."""
        leaf = {"capacity": 50, "minimum_user_limit_percent": 10, "user_limit_factor": 2}
        series = {"count": applications // 20, "every": "1ms"}
        stages = [{"tasks": 40, "duration": {"exponential": "1m"}}]
        apps = [{"name": f"u{i}", "user": f"u{i}", "queue": "ab"[i % 2], "stages": stages, **series} for i in range(20)]
        scenario = {
            "nodes": [{"count": 100, "memory": "16G", "vcores": 16}],
            "scheduler": {"maximum_applications": 1_000_000},
            "queues": {"a": leaf, "b": leaf},
            "preemption": {"policy": "hadoop"},
            "apps": apps,
        }
        return self.write(f"backlog-{applications}", scenario)

    def services(self, count: int, nodes: int) -> Path:
        """The placement study's services and batch jobs, under the planner, until the last service has ended."""
        study = Path(__file__).resolve().parent.parent / "results" / "placement"
        scenario = tomllib.loads((study / "scenario.toml").read_text(encoding="utf-8"))
        del scenario["until"], scenario["variants"]
        scenario["nodes"][0]["count"] = nodes
        scenario["scheduler"]["placement"] = "planner"
        scenario["workloads"][0]["path"] = str(study / "batch.toml")
        hbase, heron = scenario["apps"]
        hbase["count"] = 2 * count // 5
        heron["count"] = count - hbase["count"]
        return self.write(f"services-{count}-{nodes}", scenario)

    def ten_applications(self) -> Path:
        stages = [{"tasks": 50, "duration": {"exponential": "1m"}}]
        leaf = {"capacity": 50, "user_limit_factor": 2}
        scenario = {
            "nodes": [{"count": 10, "memory": "16G", "vcores": 16}],
            "queues": {"a": leaf, "b": leaf},
            "preemption": {"policy": "hadoop"},
            "apps": [{"name": name, "queue": name, "count": 5, "every": "1m", "stages": stages} for name in "ab"],
        }
        return self.write("ten-applications", scenario)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    scenarios = Scenarios(Path(sys.argv[1]))
    scenarios.folder.mkdir(parents=True, exist_ok=True)
    print(scenarios.generated(10_000, 24), scenarios.backlog(10_000), sep="\n")
    print(*(scenarios.generated(nodes, 1, kind=kind) for nodes in (1000, 10_000) for kind in ("", "fair", "tags")))
