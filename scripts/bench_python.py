#!/usr/bin/env python3
"""Times a Python policy against the built-in one that it copies, on the Facebook day. Needs `pip install .` first."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import yarnsim

PROJECT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(PROJECT / "python/examples"))

from youngest_first import youngest_first

DAY = PROJECT / "scenarios/facebook-day.toml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="a yarnsim from `cargo build --release`, to time beside the package")
    parser.add_argument("--repeats", type=int, default=5, help="the runs of each case; the fastest counts")
    parser.add_argument("--facebook-2009", metavar="TSV", help="a SWIM trace in place of the project's own day")
    options = parser.parse_args()
    warnings.simplefilter("ignore", yarnsim.ScenarioWarning)
    trace = ["--trace", options.facebook_2009] if options.facebook_2009 else []

    def in_package(policy: str | Callable[[yarnsim.Round], Iterable[tuple[yarnsim.Container, str]]]) -> object:
        return yarnsim.run(DAY, policy=policy, trace=options.facebook_2009, summary_only=True).summary

    def in_binary() -> object:
        with tempfile.TemporaryDirectory() as out:
            words = ["run", DAY, "--policy=youngest-first", "--summary-only", "--json", "--out", out, *trace]
            return json.loads(subprocess.run([options.binary, *words], capture_output=True, check=False).stdout)

    cases: dict[str, Callable[[], object]] = {
        "Built in, called from Python": lambda: in_package("youngest-first"),
        "Its copy in Python": lambda: in_package(youngest_first),
        **({"Built in, on the command line": in_binary} if options.binary else {}),
    }
    seconds, summaries = dict.fromkeys(cases, float("inf")), []
    # The cases take turns, so that a slow spell of the machine falls on all alike.
    for name, case in list(cases.items()) * options.repeats:
        start = time.perf_counter()
        summaries.append(case())
        seconds[name] = min(seconds[name], time.perf_counter() - start)
    if any(summary != summaries[0] for summary in summaries):
        sys.exit("error: the cases did not make the same run")
    print("| `youngest-first` | Seconds | Ratio |\n|---|--:|--:|")
    for name, taken in seconds.items():
        print(f"| {name} | {taken:.2f} | {taken / next(iter(seconds.values())):.2f} |")


if __name__ == "__main__":
    main()
