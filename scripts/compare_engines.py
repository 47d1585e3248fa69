#!/usr/bin/env python3
"""Runs the first jobs of a day separately on the built-in engine and on Hadoop, and compares the headline figures."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

PROJECT = Path(__file__).resolve().parent.parent
FIGURES = ["job_time_mean_s", "fairness_deviation", "wasted_work_gb_s", "containers_preempted"]
TOLERANCE = 0.02


def run(arguments: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        command = ["target/release/yarnsim", "run", "scenarios/facebook-day.toml", "--summary-only", "--json"]
        printed = subprocess.check_output([*command, "--out", out, *arguments], cwd=PROJECT)
    summary = json.loads(printed)
    return {figure: summary[figure] for figure in FIGURES}


def compare(sizes: str, arguments: list[str], seeds: range, by_spread: bool) -> bool:
    """Prints a row for each figure. The gap may be 2% or, `by_spread`, the built-in engine's range over seeds."""
    ours = [run([*arguments, "--seed", str(seed)]) for seed in seeds]
    theirs = [run([*arguments, "--seed", str(seed), "--engine", "scripts/hadoop/engine"]) for seed in seeds]
    all_within = True
    for figure in FIGURES:
        own, hadoop = [run[figure] for run in ours], [run[figure] for run in theirs]
        gap = max(abs(a - b) / b for a, b in zip(own, hadoop, strict=True))
        spread = (max(own) - min(own)) / mean(own)
        within = gap <= (spread if by_spread else TOLERANCE)
        all_within &= within
        print(
            f"| {sizes} | `{figure}` | {mean(own):.6g} | {mean(hadoop):.6g} | {gap:.2%} | {spread:.0%} "
            f"| {'yes' if within else 'NO'} |",
            flush=True,
        )
    return all_within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=Path, help="a SWIM trace to replay in place of the project's own day")
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--nodes", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=PROJECT, check=True)

    day = ["--set", f"workloads.0.max_jobs={options.jobs}", "--set", f"nodes.0.count={options.nodes}"]
    day += ["--trace", str(options.trace.resolve())] if options.trace else []
    seeds = range(1, options.seeds + 1)
    print("| containers | figure | built-in, mean | Hadoop, mean | largest gap | range between seeds | within |")
    print("|---|---|--:|--:|--:|--:|---|")
    one_size = compare("one size", [*day, "--set", "workloads.0.reduce.memory=1G"], seeds, by_spread=False)
    mixed = compare("mixed sizes", day, seeds, by_spread=True)
    raise SystemExit(0 if one_size and mixed else 1)


if __name__ == "__main__":
    main()
