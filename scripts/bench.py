#!/usr/bin/env python3
"""Times the release build on a day of jobs, with ten times the nodes, and with ten times the backlog."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent

# Twenty users' applications all arrive at once, and wait behind the AM limit and the user limits.
BACKLOG = """
nodes = [{ count = 100, memory = "16G", vcores = 16 }]
scheduler.maximum_applications = 1000000
queues.a = { capacity = 50, minimum_user_limit_percent = 10, user_limit_factor = 2 }
queues.b = { capacity = 50, minimum_user_limit_percent = 10, user_limit_factor = 2 }
preemption.policy = "hadoop"
"""
BACKLOG_USER = """
[[apps]]
name = "user{user}"
user = "user{user}"
queue = "{queue}"
count = {count}
every = "1ms"
stages = [{{ tasks = 40, duration = {{ exponential = "1m" }} }}]
"""


@dataclass
class Timing:
    seconds: float
    containers: int
    peak_mb: float


def run_once(arguments: list[str]) -> Timing:
    with tempfile.TemporaryDirectory() as out:
        command = [str(PROJECT / "target/release/yarnsim"), "run", *arguments, "--json", "--out", out]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert process.stdout and process.stderr
        summary, errors = process.stdout.read(), process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(errors)
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timing(seconds, json.loads(summary)["containers_allocated"], peak_mb)


def report(cases: dict[str, list[str]], repeats: int) -> None:
    """Prints a row for each case, with its cost for each container relative to the first case's."""
    first_cost = None
    for name, arguments in cases.items():
        best = min((run_once(arguments) for _ in range(repeats)), key=lambda timing: timing.seconds)
        cost = best.seconds / best.containers
        first_cost = first_cost or cost
        print(
            f"| {name} | {best.containers:,} | {best.seconds:.2f} | {1 / cost:,.0f} "
            f"| {best.peak_mb:.0f} | {cost / first_cost:.2f} |",
            flush=True,
        )


def backlog(folder: Path, applications: int) -> list[str]:
    users = (BACKLOG_USER.format(user=user, queue="ab"[user % 2], count=applications // 20) for user in range(20))
    path = folder / f"backlog-{applications}.toml"
    path.write_text(BACKLOG + "".join(users))
    return [str(path), "--summary-only"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", help="a SWIM trace to replay in place of the project's own day")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case; the fastest counts")
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=PROJECT, check=True)

    full_day = [str(PROJECT / "scenarios/facebook-day.toml"), *(["--trace", options.trace] if options.trace else [])]
    day = [*full_day, "--summary-only"]
    print("| case | containers | seconds | containers a second | peak MB | cost of a container, relative |")
    print("|---|--:|--:|--:|--:|--:|")
    more_nodes = {f"{nodes:,} nodes": [*day, "--set", f"nodes.0.count={nodes}"] for nodes in (480, 4800, 48000)}
    report({"the day, 48 nodes": day, "with every CSV file and chart": full_day, **more_nodes}, options.repeats)
    with tempfile.TemporaryDirectory() as folder:
        backlogs = {f"a backlog of {size:,} applications": backlog(Path(folder), size) for size in (1000, 10000)}
        report(backlogs, options.repeats)


if __name__ == "__main__":
    main()
