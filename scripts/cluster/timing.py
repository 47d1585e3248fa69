#!/usr/bin/env python3
"""Prints what starting and ending cost in the records, apart for starts that were alone and those in a burst."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, pstdev

from runs import Row, records_in, rows, time
from tables import percentile, print_table, shown

# Each cost lasts from one column of containers.csv to another.
AM_COSTS = {"start": ("allocated_s", "ready_s"), "exit": ("work_ended_s", "ended_s")}
TASK_COSTS = {
    "pick-up": ("allocated_s", "acquired_s"),
    "launch": ("acquired_s", "ready_s"),
    "exit": ("work_ended_s", "ended_s"),
}
STARTS = {"start", "launch"}


def starting(container: Row) -> tuple[float, float] | None:
    begin, end = time(container, "launched_s"), time(container, "ready_s", "stopped_s")
    return None if begin is None or end is None else (begin, end)


def company(container: Row, starting_jvms: list[Row]) -> str:
    own = starting(container)
    others = [starting(other) for other in starting_jvms if other is not container]
    return "burst" if own and any(other and other[0] < own[1] and own[0] < other[1] for other in others) else "alone"


def costs(record: Path) -> Iterator[tuple[tuple[str, str, str, str], float]]:
    kinds = {row["app"]: row["kind"] for row in rows(record / "apps.csv")}
    containers = rows(record / "containers.csv")
    # A batch task is only a shell.
    jvms = [container for container in containers if container["role"] != "task"]
    for container in containers:
        role = container["role"]
        for cost, (first, last) in (AM_COSTS if role == "am" else TASK_COSTS).items():
            begin, end = time(container, first), time(container, last)
            # An executor may idle for long after its last task.
            if cost == "exit" and (container["outcome"] != "finished" or role == "executor"):
                continue
            if begin is not None and end is not None:
                crowd = company(container, jvms) if cost in STARTS else ""
                yield (kinds[container["app"]], role, cost, crowd), end - begin


def machine_settings(measured: dict[tuple[str, str, str, str], list[float]]) -> list[str]:
    """The times of this machine, crowding included, as values for `--set`."""
    times: dict[str, list[float]] = defaultdict(list)
    for (kind, role, cost, _), values in measured.items():
        if role == "am" or cost == "launch":
            times[f"timing.{kind}.{'am_' if role == 'am' else ''}{cost}"] += values
    # A key for all kinds stands for `batch`, since each framework has a key of its own here.
    return [
        f"{key.replace('.batch.', '.')}={{lognormal={{mean={mean(values):.2f},sd={pstdev(values):.2f}}}}}"
        for key, values in sorted(times.items())
    ]


def spread(values: list[float], form: str) -> list[str]:
    return [str(len(values)), *(shown(percentile(values, fraction), form) for fraction in (0.1, 0.5, 0.9))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders that hold run-N/")
    parser.add_argument("--settings", type=Path, help="a file to write this machine's times to, for compare.py")
    options = parser.parse_args()
    records = [record for folder in options.folders for record in records_in(folder)]
    if not records:
        parser.error("these folders have no records")
    measured = defaultdict(list)
    for record in records:
        for key, seconds in costs(record):
            measured[key].append(seconds)
    table = [[*key, *spread(values, ".2f")] for key, values in sorted(measured.items())]
    print_table(["kind", "role", "cost", "company", "count", "p10 s", "median s", "p90 s"], table, 4)
    nodes = [node for record in records for node in rows(record / "nodes.csv") if node["late_mean_ms"]]
    if options.settings:
        # The simulated lateness is uniform, so its limit is twice its mean.
        jitter = f"timing.node_heartbeat_jitter={2 * mean(float(node['late_mean_ms']) for node in nodes):.0f}ms"
        options.settings.write_text(json.dumps([*machine_settings(measured), jitter], indent=2) + "\n")
    table = [
        [f"a node's {name}", *spread([float(node[column]) for node in nodes], ".1f")]
        for name, column in (("mean", "late_mean_ms"), ("median", "late_p50_ms"), ("p90", "late_p90_ms"))
    ]
    print_table(["lateness of heartbeats", "nodes", "p10 ms", "median ms", "p90 ms"], table, 1)


if __name__ == "__main__":
    main()
