#!/usr/bin/env python3
"""Times the release build against a bare heap, against Hadoop, and against itself at ten times the size."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench_scenarios import Scenarios

PROJECT = Path(__file__).resolve().parent.parent
DAY = PROJECT / "scenarios/facebook-day.toml"
PARTS = ("workloads", "ratios", "hadoop")
SECONDS_FOR_REPEATS = 60

Arguments = list[str | Path]


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def figure(self, name: str) -> float:
        return float(json.loads(self.output)[name])


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.scenarios = options, folder, Scenarios(folder)
        self.day: Arguments = [DAY, *(["--trace", options.facebook_2009] if options.facebook_2009 else [])]

    def once(self, arguments: Arguments) -> Timing:
        with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as errors:
            command = [self.options.binary, *arguments, "--json", "--out", out]
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
            assert process.stdout
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            # A slice breaks its scenario's expectation that everything finishes.
            if os.waitstatus_to_exitcode(status) not in (0, 1):
                errors.seek(0)
                sys.exit(errors.read())
        peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Timing(seconds, usage.ru_utime + usage.ru_stime, peak_mb, output)

    def fastest(self, *cases: Arguments) -> list[Timing]:
        """The cases take turns, so that a slow spell of the machine falls on all alike."""
        rounds, deadline = [], time.perf_counter() + SECONDS_FOR_REPEATS
        for _ in range(self.options.repeats):
            rounds.append([self.once(arguments) for arguments in cases])
            if time.perf_counter() > deadline:
                break
        return [min(timings, key=lambda timing: timing.seconds) for timings in zip(*rounds, strict=True)]

    def compare(self, name: str, *cases: Arguments) -> None:
        before, after = (timing.seconds for timing in self.fastest(*cases))
        row(name, f"{before:.2f} s", f"{after:.2f} s", f"{after / before:.2f}")

    def workloads(self) -> None:
        heap = ["cargo", "bench", "--quiet", "--bench", "heap"]
        operations = max(float(subprocess.check_output(heap, cwd=PROJECT)) for _ in range(self.options.repeats))
        print(f"\nA bare heap does {operations:,.0f} operations a second.\n")
        generated = self.scenarios.generated
        cases: dict[str, Arguments] = {"the day on 48 nodes": self.day}
        if self.options.facebook_2010:
            cases["Facebook 2010 on 3,000 nodes"] = [DAY, "--trace", self.options.facebook_2010, *nodes(3000)]
        cases |= {
            "a day on 10,000 nodes": [generated(10_000, 24)],
            "a backlog of 10,000 applications": [self.scenarios.backlog(10_000)],
            "an hour of the FairScheduler on 10,000 nodes": [generated(10_000, 1, kind="fair")],
            "an hour of constraints on 10,000 nodes": [generated(10_000, 1, kind="tags")],
            "a nearly idle day on 100,000 nodes": [generated(100_000, 24, load=0.005)],
        }
        header(
            "Workload",
            *("Containers", "Seconds", "CPU seconds", "Containers a second", "Heap operations a container"),
            *("Simulated over wall time", "Peak MB"),
        )
        for name, arguments in cases.items():
            (run,) = self.fastest(summary(*arguments))
            rate, speed = run.figure("containers_allocated") / run.seconds, run.figure("end_time_s") / run.seconds
            times = (f"{seconds:.2f}" for seconds in (run.seconds, run.cpu_seconds))
            row(name, run.figure("containers_allocated"), *times, rate, operations / rate, speed, run.peak_mb)

    def ratios(self) -> None:
        generated, backlog, compare = self.scenarios.generated, self.scenarios.backlog, self.compare
        header("Change", "Before", "After", "Ratio")
        day, thousand = summary(*self.day), summary(generated(1000, 6))
        compare("every CSV file and chart, and the report", day, ["run", *self.day])
        compare("the day on 48, then 480 nodes", day, summary(*self.day, *nodes(480)))
        compare("the same work on 1,000, then 10,000 nodes", thousand, summary(generated(10_000, 6, load=0.095)))
        compare("1,000, then 10,000 nodes and their work", thousand, summary(generated(10_000, 6)))
        compare("a backlog of 1,000, then 10,000", summary(backlog(1000)), summary(backlog(10_000)))
        compare("20 queues and 200 users, then 200 and 2,000", summary(generated(1000, 6, leaves=20)), thousand)
        for leaves in (200, 20):
            days = (summary(generated(1000, hours, leaves, load=0.7)) for hours in (24, 240))
            short, long = (self.once(arguments).peak_mb for arguments in days)
            row(f"1 day, then 10, in {leaves} queues", f"{short:.0f} MB", f"{long:.0f} MB", f"{long / short:.2f}")
        sweep: Arguments = ["compare", *self.day, "--policies", "hadoop,user-balanced", "--seeds", "4", "--jobs"]
        compare("eight runs on 2 cores, then on 1", [*sweep, "2"], [*sweep, "1"])
        (small,) = self.fastest(["run", self.scenarios.ten_applications()])
        print(f"\nTen applications, with every file: {1000 * small.seconds:.0f} ms.")

    def hadoop(self) -> None:
        engine, clock = PROJECT / "scripts/hadoop/engine", self.folder / "nanos"
        subprocess.run([engine, "--build"], check=True)
        os.environ["YARNSIM_HADOOP_NANOS"] = str(clock)
        header("Slice", "Containers", "Hadoop's seconds", "yarnsim's seconds", "Ratio")
        slices: dict[str, Arguments] = {
            "3 hours of the day on 48 nodes": [*self.day, "--set", "until=3h"],
            "15 minutes on 1,000 nodes": [self.scenarios.generated(1000, 6), "--set", "until=15m"],
        }
        for name, arguments in slices.items():
            (own,) = self.fastest(summary(*arguments))
            self.once(summary(*arguments, "--engine", engine))
            seconds = int(clock.read_text()) / 1e9
            row(name, own.figure("containers_allocated"), f"{seconds:.1f}", f"{own.seconds:.3f}", seconds / own.seconds)


def summary(*arguments: str | Path) -> Arguments:
    return ["run", *arguments, "--summary-only"]


def nodes(count: int) -> list[str]:
    return ["--set", f"nodes.0.count={count}", "--set", f"nodes.0.racks={max(4, count // 40)}"]


def row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in cells), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="hadoop needs Java and Maven")
    parser.add_argument("--facebook-2009", metavar="TSV", help="a SWIM trace in place of the project's own day")
    parser.add_argument("--facebook-2010", metavar="TSV", help="a SWIM trace for 3,000 nodes")
    parser.add_argument("--repeats", type=int, default=5, help="the most runs of a case; the fastest counts")
    parser.add_argument("--binary", help="a yarnsim to time in place of this checkout's")
    options = parser.parse_args()
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=PROJECT, check=True)
        options.binary = PROJECT / "target/release/yarnsim"
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for part in options.only or PARTS:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
