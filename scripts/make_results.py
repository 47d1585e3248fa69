#!/usr/bin/env python3
"""Rewrites results/ from runs of the Facebook day."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
RESULTS = PROJECT / "results"
POLICIES = ["none", "hadoop", "am-blind", "target-user-limit", "heaviest-user", "user-balanced"]
Summary = dict[str, Any]

# A heading, the summary's key, and its format.
FAIRNESS = ("fairness deviation", "fairness_deviation", ".4f")
WASTED = ("wasted GB-s", "wasted_work_gb_s", ",.0f")
KILLS = ("kills", "containers_preempted", ",.0f")
JOB_TIME = ("mean job time, s", "job_time_mean_s", ",.0f")
BY_POLICY = [FAIRNESS, ("user deviation", "user_deviation", ".4f"), WASTED, KILLS]
BY_POLICY += [("AM kills", "am_preemptions", ",.0f"), JOB_TIME]
BY_ANSWER = [WASTED, ("of allocated", "wasted_fraction", ".2%"), KILLS]
BY_ANSWER += [("given up", "containers_released", ",.0f"), FAIRNESS, JOB_TIME]


def run(trace: Path, sets: list[str], charts_to: Path | None = None) -> Summary:
    with tempfile.TemporaryDirectory() as out:
        command = ["target/release/yarnsim", "run", "scenarios/facebook-day.toml", "--trace", str(trace), "--json"]
        command += ["--out", out, *([] if charts_to else ["--summary-only"]), *(f"--set={change}" for change in sets)]
        summary: Summary = json.loads(subprocess.check_output(command, cwd=PROJECT))
        if charts_to:
            shutil.copytree(Path(out) / "charts", charts_to, dirs_exist_ok=True)
    return summary


def table(
    trace: Path, seeds: int, heading: str, cases: dict[str, list[str]], columns: list[tuple[str, str, str]]
) -> str:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    text = row([heading, *(title for title, _, _ in columns)])
    text += "|---" * (heading.count("|") + 1) + "|--:" * len(columns) + "|\n"
    for label, sets in cases.items():
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(run, [trace] * seeds, ([*sets, f"seed={seed + 1}"] for seed in range(seeds))))
        cells = [label]
        for _, key, form in columns:
            values = [summary[key] for summary in runs]
            cells.append(f"{sum(values) / seeds:{form}} ± {(max(values) - min(values)) / 2:{form}}")
        text += row(cells)
    return text


def aware(percent: int) -> str:
    return f"workloads.0.on_preempt={{ ignore = {100 - percent}, checkpoint = {percent} }}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="FB-2009_samples_24_times_1hr_0.tsv")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    trace, seeds = options.trace.resolve(), options.seeds
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=PROJECT, check=True)

    policies = {f"`{policy}`": [f"preemption.policy={policy}"] for policy in POLICIES}
    shares = {f"{percent}%": [aware(percent)] for percent in (0, 50, 100)}
    timings = {
        f"{beat} s | {grace} s": [
            aware(100),
            *(f"timing.{sender}_heartbeat={beat}s" for sender in ("node", "am", "task")),
            f"preemption.max_wait_before_kill={grace}s",
        ]
        for beat in (1, 3, 10)
        for grace in (5, 15, 60)
    }
    run(trace, [], charts_to=RESULTS / "facebook-day")
    for name, title, heading, cases, columns in [
        ("policies", "Victim policies", "policy", policies, BY_POLICY),
        ("aware-share", "The share of AMs that checkpoint", "aware AMs", shares, BY_ANSWER),
        ("heartbeat-and-grace", "Heartbeats and the grace period", "heartbeats | grace", timings, BY_ANSWER),
    ]:
        method = f"The mean of {seeds} seeds, ± half their range. [README.md](README.md) gives the method."
        (RESULTS / f"{name}.md").write_text(f"# {title}\n\n{method}\n\n{table(trace, seeds, heading, cases, columns)}")


if __name__ == "__main__":
    main()
