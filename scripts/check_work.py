#!/usr/bin/env python3
"""Fails if a run takes more work than its budget, or if ten times a shape takes over 13 times the instructions.

Work is counted, never timed: the run's own counts, and instructions under valgrind. The budgets in work_budgets.json
are for the debug build. If a feature is worth its cost, store new ones with --update.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench_growth import SHAPES
from bench_scenarios import Scenarios

PROJECT = Path(__file__).resolve().parent.parent
BUDGETS = PROJECT / "scripts/work_budgets.json"
# Instructions vary with the compiler and the C library. The other counts vary only with the model.
SLACK_IN_INSTRUCTIONS, SLACK_IN_COUNTS = 1.10, 1.03
GUARDED_SHAPES = ("fair-users", "auto-queues", "static-queues", "backlog", "chain", "wide", "set-events", "mappings")
SMALL_SIZE, MAX_GROWTH = 150, 13

Work = dict[str, float]


def measure(binary: Path, arguments: list[str | Path], has_report: bool = False) -> tuple[Work, int]:
    """The work of a run, and its containers."""
    with tempfile.TemporaryDirectory() as out:
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={out}/profile"]
        files = [] if has_report else ["--summary-only"]
        run = [binary, "run", *arguments, *files, "--count-work", "--json", "--out", out]
        ran = subprocess.run([*valgrind, *map(str, run)], capture_output=True, text=True, check=False)
        instructions, counts = re.search(r"I\s+refs:\s+([\d,]+)", ran.stderr), Path(out) / "work.json"
        if not instructions or not counts.exists():
            sys.exit(ran.stderr)
        work = {"instructions": int(instructions[1].replace(",", "")), **json.loads(counts.read_text())}
    return work, json.loads(ran.stdout)["containers_allocated"]


def overruns(name: str, work: Work, budget: Work) -> list[str]:
    slack = {count: SLACK_IN_INSTRUCTIONS if count == "instructions" else SLACK_IN_COUNTS for count in work}
    over = (count for count in work if work[count] > slack[count] * budget[count])
    return [f"{name}: {work[count]:,} {count} for each container, against {budget[count]:,}" for count in over]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--update", action="store_true", help="store what is measured as the budgets")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        scenarios = Scenarios(Path(folder))
        workloads: dict[str, list[str | Path]] = {
            "mapreduce": [PROJECT / "scenarios/facebook-day.toml", "--set", "until=4h"],
            **{kind or "capacity": [scenarios.generated(100, 1, 20, kind, load=1.2)] for kind in ("", "fair", "tags")},
        }
        measuring = {name: pool.submit(measure, options.binary, arguments) for name, arguments in workloads.items()}
        for name in ("mapreduce", "capacity"):
            measuring[f"{name} with a report"] = pool.submit(measure, options.binary, workloads[name], has_report=True)
        growing = {
            (name, n): pool.submit(measure, options.binary, [scenarios.write(f"{name}-{n}", SHAPES[name].scenario(n))])
            for name in GUARDED_SHAPES
            for n in (SMALL_SIZE, 10 * SMALL_SIZE)
        }
        measured = {}
        for name, future in measuring.items():
            work, containers = future.result()
            measured[name] = {count: round(total / containers, 4) for count, total in work.items()}
            print(f"{name}: {measured[name]['instructions']:,.0f} instructions for each of {containers:,} containers")
        if options.update:
            BUDGETS.write_text(json.dumps(measured, indent=2) + "\n")
        budgets = json.loads(BUDGETS.read_text())
        failures = [line for name, work in measured.items() for line in overruns(name, work, budgets[name])]
        for name in GUARDED_SHAPES:
            small, large = (growing[name, n].result()[0]["instructions"] for n in (SMALL_SIZE, 10 * SMALL_SIZE))
            print(f"{name}: ten times the size takes {large / small:.1f} times the instructions")
            if large > MAX_GROWTH * small:
                failures.append(f"{name} grows faster than its size")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
