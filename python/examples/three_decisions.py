"""Shortest job first, best-fit packing and a checkpoint rule.

python three_decisions.py examples/mixed-jobs.toml
"""

import sys

import yarnsim
from yarnsim import AmWarning, App, HeldContainer, NodeOption, Placing, Way


def shortest_first(app: App, now_ms: int) -> float:
    return app.held.memory_mb + app.pending.memory_mb


def best_fit(placing: Placing, now_ms: int) -> NodeOption:
    return min(placing.nodes, key=lambda node: node.free.memory_mb)


def save_if_worth_it(warning: AmWarning, now_ms: int) -> list[tuple[HeldContainer, Way]]:
    def way(task: HeldContainer) -> Way:
        if task.ends_ms is not None and task.ends_ms < warning.kill_ms:
            return "finish"
        is_worth_it = task.at_risk_ms > task.save_ms + task.restore_ms
        return "checkpoint" if is_worth_it and now_ms + task.save_ms < warning.kill_ms else "release"

    return [(task, way(task)) for task in warning.containers if task.is_warned]


if __name__ == "__main__":
    scenario, everywhere = sys.argv[1], {"scheduler.placement": "global"}
    for comparison in (
        yarnsim.compare(scenario, app_orders=["default", shortest_first], seeds=10),
        yarnsim.compare(scenario, node_choices=["default", best_fit], seeds=10, set=everywhere),
        yarnsim.compare(scenario, am_answers=["default", save_if_worth_it], seeds=10),
    ):
        figures = ["job_time_mean_s", "queues.root.prod.job_time_mean_s", "wasted_work_gb_s"]
        print(comparison.runs.groupby(comparison.runs.columns[0], sort=False)[figures].mean().round(), end="\n\n")
