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

import bench_growth
import bench_traces
from bench_scenarios import Scenarios

PROJECT = Path(__file__).resolve().parent.parent
DAY = PROJECT / "scenarios/facebook-day.toml"
PARTS = ("targets", "others", "growth", "traces")
SECONDS_FOR_REPEATS = 15
# A process starts with the peak memory of its parent, and this script grows large. So a small one starts each run.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""

Arguments = list[str | Path]


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str
    work: dict[str, int]

    @property
    def containers(self) -> int:
        return int(json.loads(self.output)["containers_allocated"])


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.scenarios = options, folder, Scenarios(folder)
        self.day: Arguments = [DAY, *(["--trace", options.facebook_2009] if options.facebook_2009 else [])]

    def once(self, arguments: Arguments) -> Timing:
        report = self.folder / "usage"
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-S", "-c", LAUNCHER, report, self.options.binary, *arguments]
            if arguments[0] in ("run", "compare") and "--out" not in arguments:
                command += ["--json", "--out", out]
            ran = subprocess.run(command, capture_output=True, text=True, check=False)
            # A slice breaks its scenario's expectation that everything finishes.
            if ran.returncode not in (0, 1):
                sys.exit(ran.stderr)
            counts = Path(out) / "work.json"
            work = json.loads(counts.read_text()) if counts.exists() else {}
        seconds, cpu_seconds, peak = map(float, report.read_text().split())
        report.unlink()
        return Timing(seconds, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), ran.stdout, work)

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

    def targets(self) -> None:
        heap = ["cargo", "bench", "--quiet", "--bench", "heap"]
        operations = max(float(subprocess.check_output(heap, cwd=PROJECT)) for _ in range(self.options.repeats))
        print(f"\nA bare heap does {operations:,.0f} operations a second.")
        generated = self.scenarios.generated
        cases: dict[str, tuple[Arguments, int]] = {"The Facebook day on 48 nodes": (self.day, 25)}
        if self.options.facebook_2010:
            cases["Facebook 2010 on 3,000 nodes"] = ([DAY, "--trace", self.options.facebook_2010, *nodes(3000)], 45)
        cases |= {
            "A day on 10,000 nodes": ([generated(10_000, 24)], 60),
            "An hour of the FairScheduler on 10,000 nodes": ([generated(10_000, 1, kind="fair")], 100),
            "An hour of constraints on 10,000 nodes": ([generated(10_000, 1, kind="tags")], 100),
        }
        header("Workload", "Containers", "Seconds", "CPU seconds", "Peak MB", "Heap operations a container", "Target")
        runs = {}
        for name, (arguments, target) in cases.items():
            (run,) = self.fastest(summary(*arguments, "--count-work"))
            times = (f"{seconds:.1f}" for seconds in (run.seconds, run.cpu_seconds))
            row(name, run.containers, *times, run.peak_mb, operations * run.seconds / run.containers, target)
            runs[name] = run
        if not self.options.without_hadoop:
            self.hadoop(operations)

        header("Ten times as much", "Before", "After", "Ratio", "Target")
        before, after = (run.seconds for run in self.fastest(*(summary(generated(n, 6)) for n in (1000, 10_000))))
        row("1,000, then 10,000 nodes and their work", f"{before:.1f} s", f"{after:.1f} s", f"{after / before:.1f}", 13)
        short, long = (self.once(summary(generated(1000, hours, load=0.7))).peak_mb for hours in (24, 240))
        row("1 day, then 10, in 200 queues", f"{short:.0f} MB", f"{long:.0f} MB", f"{long / short:.2f}", "1.3")

        header("For each container", *(count.replace("_", " ") for count in run.work))
        for name, run in runs.items():
            row(name, *(f"{count / run.containers:.2f}" for count in run.work.values()))

    def hadoop(self, operations: float) -> None:
        engine, clock = PROJECT / "scripts/hadoop/engine", self.folder / "nanos"
        subprocess.run([engine, "--build"], check=True, stdout=sys.stderr)
        os.environ["YARNSIM_HADOOP_NANOS"] = str(clock)
        slices: dict[str, Arguments] = {
            "3 hours of the Facebook day": [*self.day, "--set", "until=3h"],
            "5 minutes on 1,000 nodes": [self.scenarios.generated(1000, 6), "--set", "until=5m"],
        }
        for name, arguments in slices.items():
            containers = self.once(summary(*arguments, "--engine", engine)).containers
            seconds = int(clock.read_text()) / 1e9
            row(f"Hadoop's RM: {name}", containers, f"{seconds:.1f}", "", "", operations * seconds / containers, "")

    def others(self) -> None:
        generated, compare = self.scenarios.generated, self.compare
        header("Change", "Before", "After", "Ratio")
        day, thousand = summary(*self.day), summary(generated(1000, 3))
        compare("Every CSV file and chart, and the report", day, ["run", *self.day])
        compare("The same work on 1,000, then 10,000 nodes", thousand, summary(generated(10_000, 3, load=0.095)))
        compare("20 queues and 200 users, then 200 and 2,000", summary(generated(1000, 3, leaves=20)), thousand)
        sweep: Arguments = ["compare", *self.day, "--policies", "hadoop,user-balanced", "--seeds", "2", "--jobs"]
        compare("Four runs on 2 cores, then on 1", [*sweep, "2"], [*sweep, "1"])
        built_in, script = [*day, "--policy", "user-balanced"], f"exec:python3 {PROJECT}/examples/user_balanced.py"
        compare("A policy built in, then in Python on whole questions", built_in, [*day, "--policy", f"{script} whole"])
        compare("A policy built in, then in Python on changes", built_in, [*day, "--policy", script])
        header("Workload", "Seconds", "Peak MB")
        cases: dict[str, Arguments] = {
            "Ten applications, with every file": ["run", self.scenarios.ten_applications()],
            "A backlog of 10,000 applications": summary(self.scenarios.backlog(10_000)),
            "A nearly idle day on 100,000 nodes": summary(generated(100_000, 24, load=0.005)),
            "The planner, for 310 services on 500 nodes": summary(self.scenarios.services(310, 500)),
        }
        for name, arguments in cases.items():
            (run,) = self.fastest(arguments)
            row(name, f"{run.seconds:.2f}", run.peak_mb)

    def command_for(self, name: str, size: int) -> Arguments:
        shape, label = bench_growth.SHAPES[name], f"{name}-{size}"
        path = self.scenarios.write(label, shape.scenario(size))
        if shape.command == "why":
            self.once(summary(path, "--out", self.folder / label))
            return ["why", self.folder / label, "--queue", "default"]
        return ["check", path, "--jobs", "1"] if shape.command == "check" else summary(path)

    def growth(self) -> None:
        header("What there are N of", "N", "Seconds at N", "At 10N", "Ratio")
        for name, shape in bench_growth.SHAPES.items():
            small, large = (
                run.seconds for run in self.fastest(*(self.command_for(name, k * shape.n) for k in (1, 10)))
            )
            what = shape.what + ("" if shape.command == "run" else f" (`{shape.command}`)")
            row(what, shape.n, f"{small:.3f}", f"{large:.2f}", f"{large / small:.1f}")

    def traces(self) -> None:
        jobs = bench_traces.JOBS
        header("Format", f"MB for {jobs:,} jobs", f"For {10 * jobs:,}", "Ratio")
        for name, write in bench_traces.FORMATS.items():
            small, large = (self.once(summary(write(self.folder, size))).peak_mb for size in (jobs, 10 * jobs))
            row(f"`{name}`", small, large, f"{large / small:.2f}")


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
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--without-hadoop", action="store_true", help="leave out the rows that need Java and Maven")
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
