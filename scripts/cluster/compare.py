#!/usr/bin/env python3
"""Simulates scenarios, and compares each with its records.

An error is measured against the mean of the records. A simulated job time is the median over the seeds, and any other
figure is the mean. The pictures and the containers are those of the first seed.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import inf
from pathlib import Path

from picture import timelines
from runs import Run, Span, recorded, records_in, simulated
from tables import percentile, print_table, shown
from toolchain import DEFAULT_YARNSIM

TOTALS: dict[str, Callable[[Run], float]] = {
    "GB-s": lambda run: run.gb_s,
    "kills": lambda run: run.kills,
    "wasted GB-s": lambda run: run.wasted_gb_s,
}


@dataclass(frozen=True)
class Figure:
    recorded: Sequence[float]
    simulated: float

    @property
    def mean(self) -> float:
        return statistics.mean(self.recorded)

    @property
    def error(self) -> float | None:
        return self.simulated / self.mean - 1 if self.mean else None

    @property
    def noise(self) -> float | None:
        """How far the records are apart, over their mean."""
        return (max(self.recorded) - min(self.recorded)) / self.mean if len(self.recorded) > 1 and self.mean else None

    def cells(self, form: str) -> list[str]:
        records = ", ".join(format(value, form) for value in self.recorded)
        return [records, format(self.simulated, form), shown(self.error, "+.1%")]


@dataclass(frozen=True)
class Comparison:
    name: str
    records: list[Run]
    simulations: list[Run]

    @property
    def simulation(self) -> Run:
        return self.simulations[0]

    def job_time(self, app: str) -> Figure:
        """A job that did not end takes for ever, so that it counts as a miss."""
        real, modelled = ([run.jobs[app].seconds or inf for run in runs] for runs in (self.records, self.simulations))
        return Figure(real, statistics.median(modelled))

    def total(self, of: Callable[[Run], float]) -> Figure:
        return Figure([of(record) for record in self.records], statistics.mean(map(of, self.simulations)))

    def job_gb_s(self, app: str) -> Figure:
        return self.total(lambda run: sum(span.gb_s for span in run.spans if span.app == app))

    def container_pairs(self, record: Run) -> Iterator[tuple[Span | None, Span | None]]:
        """Pairs the containers of each application and stage, in the order of their allocation."""
        groups: dict[tuple[str, str], tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
        for side, run in enumerate((record, self.simulation)):
            for span in run.spans:
                groups[span.app, span.stage][side].append(span)
        for real, modelled in groups.values():
            yield from zip_longest(real, modelled)

    def allocation_errors(self) -> list[float]:
        pairs = [pair for record in self.records for pair in self.container_pairs(record)]
        return [abs(modelled.allocated - real.allocated) for real, modelled in pairs if real and modelled]


def write_containers(comparison: Comparison, path: Path) -> None:
    def cells(span: Span | None) -> list[object]:
        return [span.node, span.allocated, span.started, span.ended, span.outcome] if span else [""] * 5

    columns = ["node", "allocated_s", "started_s", "ended_s", "outcome"]
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["run", "app", "stage", *(f"{side}_{c}" for side in ("recorded", "simulated") for c in columns)]
        )
        for record in comparison.records:
            for real, modelled in comparison.container_pairs(record):
                either = real or modelled
                assert either
                writer.writerow([record.name, either.app, either.stage, *cells(real), *cells(modelled)])


def simulate(folder: Path, seed: int, out: Path, options: argparse.Namespace) -> Run:
    machine = json.loads(options.machine.read_text()) if options.machine else []
    command = [options.yarnsim, "run", folder / "scenario.toml", "--out", out, f"--seed={seed}"]
    command += [f"--set={setting}" for setting in (*machine, *options.set)]
    # Status 1 only says that an expectation is broken.
    if (result := subprocess.run(command, capture_output=True, text=True, check=False)).returncode not in (0, 1):
        sys.exit(f"yarnsim could not run {folder}:\n{result.stderr.rstrip()}")
    return simulated(out)


def compare(folder: Path, options: argparse.Namespace) -> Comparison:
    name = folder.resolve().name
    out = options.out / name
    simulations = [simulate(folder, seed, out / f"seed-{seed}", options) for seed in range(1, options.seeds + 1)]
    comparison = Comparison(name, [recorded(path) for path in records_in(folder)], simulations)
    if any(record.jobs.keys() != comparison.simulation.jobs.keys() for record in comparison.records):
        sys.exit(f"error: a record in {folder} has other applications than the scenario")
    (out / "timelines.svg").write_text(timelines(name, [*comparison.records, comparison.simulation]))
    write_containers(comparison, out / "containers.csv")
    return comparison


def print_jobs(comparisons: list[Comparison]) -> None:
    rows = [
        [each.name, app, *each.job_time(app).cells(".1f"), *each.job_gb_s(app).cells(".0f")]
        for each in comparisons
        for app in each.records[0].jobs
    ]
    print_table(["scenario", "job", "cluster s", "yarnsim s", "error", "cluster GB-s", "yarnsim", "error"], rows, 2)


def print_scenarios(comparisons: list[Comparison]) -> None:
    rows = [
        [each.name, *(cell for of in TOTALS.values() for cell in each.total(of).cells(".0f"))]
        + [shown(percentile(each.allocation_errors(), 0.5))]
        for each in comparisons
    ]
    header = [column for name in TOTALS for column in (f"cluster {name}", "yarnsim", "error")]
    print_table(["scenario", *header, "median error of allocations, s"], rows, 1)


def print_totals(comparisons: list[Comparison]) -> None:
    times = [each.job_time(app) for each in comparisons for app in each.records[0].jobs]
    errors = [abs(time.error) for time in times if time.error is not None]
    noises = [time.noise for time in times if time.noise is not None]
    rows = [
        [f"job time, {name}", "", "", *(shown(percentile(values, fraction), ".1%") for values in (errors, noises))]
        for name, fraction in (("median", 0.5), ("90th percentile", 0.9))
    ]
    for name, of in TOTALS.items():
        figures = [each.total(of) for each in comparisons]
        total = Figure([sum(figure.mean for figure in figures)], sum(figure.simulated for figure in figures))
        repeated = [figure.recorded for figure in figures if len(figure.recorded) > 1]
        noise = Figure([sum(values[run] for values in repeated) for run in (0, 1)], 0).noise
        rows.append([f"{name}, in total", *total.cells(".0f"), shown(noise, ".1%")])
    print_table([f"{len(times)} jobs in {len(comparisons)} scenarios", "cluster", "yarnsim", "error", "noise"], rows, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders that hold a scenario.toml and run-N/")
    parser.add_argument("--yarnsim", type=Path, default=DEFAULT_YARNSIM, help="the binary")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to yarnsim")
    parser.add_argument("--machine", type=Path, help="settings for the machine's own times, from timing.py --settings")
    parser.add_argument("--seeds", type=int, default=15, help="how many seeds are simulated (%(default)s)")
    parser.add_argument("--out", type=Path, default=Path("out/cluster"), help="for the pictures (%(default)s)")
    options = parser.parse_args()
    if not options.yarnsim.is_file():
        parser.error(f"there is no {options.yarnsim}: build it, or give --yarnsim")
    for folder in options.folders:
        if not records_in(folder):
            print(f"{folder} has no record, and is left out", file=sys.stderr)
    comparisons = [compare(folder, options) for folder in options.folders if records_in(folder)]
    if not comparisons:
        sys.exit(2)
    print_jobs(comparisons)
    print_scenarios(comparisons)
    print_totals(comparisons)
    print(f"Each scenario's timelines.svg and containers.csv are under {options.out}.")


if __name__ == "__main__":
    main()
