#!/usr/bin/env python3
"""Rewrites the tables in results/papers/README.md, which names the source of every published figure in this file."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from make_results import RESULTS, Lab, Outcome, write_table

HERE = RESULTS / "papers"
PAGE = HERE / "README.md"
SEEDS = 3
NO_FIGURE = "n/a"
VIOLATIONS = "constraint_violations"


def scenario(name: str) -> str:
    return str(HERE / f"{name}.toml")


def runs(lab: Lab, name: str, variant: str) -> list[Outcome]:
    """A run for each seed, with the tables of containers and applications that a sweep does not keep."""
    arguments = ["run", scenario(name), f"--variant={variant}"]
    return [lab.yarnsim(f"{name}-{variant}-{seed}", *arguments, f"--seed={seed}") for seed in range(1, SEEDS + 1)]


def drf(lab: Lab) -> None:
    def holding(outcome: Outcome, app: str) -> str:
        held = [row for row in outcome.rows("containers.csv") if row["app"] == app and row["outcome"] == "running"]
        vcores, memory_mb = (sum(int(row[column]) for row in held) for column in ("vcores", "memory_mb"))
        return f"{len(held)} tasks: {vcores} CPUs, {memory_mb // 1024} GB"

    rows = [["Paper", "3 tasks: 3 CPUs, 12 GB", "2 tasks: 6 CPUs, 2 GB"]]
    for variant, label in {"fair": "FairScheduler, `drf`", "capacity": "CapacityScheduler, `dominant`"}.items():
        outcomes = runs(lab, "drf", variant)
        rows.append([label, *(" or ".join(sorted({holding(run, app) for run in outcomes})) for app in "ab")])
    write_table(PAGE, "drf", ["Allocation", "User A", "User B"], rows, labels=3)


def delay_scheduling(lab: Lab) -> None:
    sizes = [3, 4, 10, 100]
    maps_in_a_run, ms_between_maps = 6000, 50

    def sweep(maps: int) -> Outcome:
        every = f'{{ exponential = "{maps * ms_between_maps}ms" }}'
        changes = [f"stages.0.tasks={maps}", f"count={maps_in_a_run // maps}", f"every={every}"]
        arguments = [scenario("delay-scheduling"), *(f"--set=apps.0.{change}" for change in changes)]
        variants = ["no-wait", "fair", "fair-1s", "fair-15s", "fair-15s-prompt", "capacity"]
        return lab.sweep(f"delay-{maps}", arguments, {"variant": variants}, SEEDS)

    outcomes = [sweep(maps) for maps in sizes]

    def ours(variant: str) -> list[str]:
        return [f"{outcome.mean(variant, 'node_local_fraction'):.0%}" for outcome in outcomes]

    def published(percents: dict[int, int]) -> list[str]:
        return [f"{percents[maps]}%" if maps in percents else NO_FIGURE for maps in sizes]

    rows = [
        ["Paper, no wait", *published({3: 2, 4: 5, 10: 37, 100: 84})],
        ["FairScheduler, no wait", *ours("no-wait")],
        ["Paper, a wait of 1 s", *published({4: 68})],
        ["FairScheduler, a wait of 1 s", *ours("fair-1s")],
        ["FairScheduler, its longest wait by offers", *ours("fair")],
        ["Paper, a wait of 15 s", *published({3: 75, 10: 99, 100: 94})],
        ["FairScheduler, a wait of 15 s", *ours("fair-15s")],
        ["The same, with an AM that calls every 50 ms", *ours("fair-15s-prompt")],
        ["CapacityScheduler, its longest wait by offers", *ours("capacity")],
    ]
    write_table(PAGE, "delay-scheduling", ["Node-local maps", *(f"{maps} maps" for maps in sizes)], rows)


def seconds_to_hold(outcome: Outcome, app: str, memory_mb: float) -> float:
    """From the application's submission until its containers first add up to that much."""
    submitted = next(float(row["submit_s"]) for row in outcome.rows("apps.csv") if row["app"] == app)
    containers = [row for row in outcome.rows("containers.csv") if row["app"] == app]
    changes = [(float(row["allocated_s"]), int(row["memory_mb"])) for row in containers]
    changes += [(float(row["ended_s"]), -int(row["memory_mb"])) for row in containers if row["ended_s"]]
    held = 0
    for time, change in sorted(changes):
        held += change
        if held >= memory_mb:
            return time - submitted
    raise SystemExit(f"error: in {outcome.folder}, {app} never holds {memory_mb:.0f} MB")


def yarn_preemption(lab: Lab) -> None:
    guarantee_mb = 0.8 * 10 * 16 * 1024
    cases = {
        "none": ("None", "about 20 minutes"),
        "kill": ("Stock settings, killing", "a few seconds"),
        "checkpoint": ("Stock settings, checkpointing", "a few seconds"),
        "undamped-kill": ("Undamped, killing", "a few seconds"),
        "undamped-checkpoint": ("Undamped, checkpointing", "a few seconds"),
    }
    rows = []
    for variant, labels in cases.items():
        outcomes = runs(lab, "yarn-preemption", variant)
        times = [fmean(seconds_to_hold(run, "a", part * guarantee_mb) for run in outcomes) for part in (0.5, 0.95)]
        waste = fmean(float(run.rows("summary.csv")[0]["wasted_work_gb_s"]) for run in outcomes)
        rows.append([*labels, *(f"{figure:,.0f}" for figure in [*times, waste])])
    heading = ["Preemption", "Paper, to its share", "To half its share, s", "To 95% of it, s", "Wasted, GB-s"]
    write_table(PAGE, "yarn-preemption", heading, rows, labels=2)


def natjam(lab: Lab) -> None:
    jobs = ["production", "research"]

    def job_time(outcomes: list[Outcome], job: str) -> float:
        apps = [row for run in outcomes for row in run.rows("apps.csv") if row["app"] == job]
        return fmean(float(row["finish_s"]) - float(row["submit_s"]) for row in apps)

    ideal = {job: job_time(runs(lab, "natjam", f"{job}-alone"), job) for job in jobs}
    rows = [["Ideal: each job alone", "", *(cell for job in jobs for cell in (f"{ideal[job]:.0f}", ""))]]
    cases = {
        "suspend": ["Suspend and resume", "as low as 7%"],
        "suspend-quickly": ["The same, with delays of 1 s", "as low as 7%"],
        "kill-at-once": ["Killing at once", NO_FIGURE],
        "kill-after-grace": ["Killing after 12 s", NO_FIGURE],
        "soft-cap": ["Soft cap", NO_FIGURE],
        "hard-cap": ["Hard cap", NO_FIGURE],
    }
    for variant, labels in cases.items():
        outcomes = runs(lab, "natjam", variant)
        times = {job: job_time(outcomes, job) for job in jobs}
        cells = (cell for job in jobs for cell in (f"{times[job]:,.0f}", f"{times[job] / ideal[job] - 1:+.0%}"))
        rows.append([*labels, *cells])
    heading = ["Technique", "Paper's overhead", "Production job, s", "Overhead", "Research job, s", "Overhead"]
    write_table(PAGE, "natjam", heading, rows, labels=2)


def medea_violations(lab: Lab) -> None:
    methods = {
        "ilp": ["`ilp`", "almost none"],
        "ilp-constraints-only": ["`ilp`, no weight on fragmentation", ""],
        "popular-tags": ["`popular-tags`", "10% to 20%"],
        "fewest-candidates": ["`fewest-candidates`", "10% to 20%"],
        "global": ["`global`, with no planner", ""],
    }
    orders, services = ["spread", "pack"], {"15% full": 4, "90% full": 24}
    vary = {"variant": list(methods), "apps.0.count": list(map(str, services.values())), "scheduler.node_order": orders}
    outcome = lab.sweep("medea", [scenario("medea")], vary, SEEDS)
    columns = {f"{load}, `{order}`": f"{count} {order}" for load, count in services.items() for order in orders}

    def broken(variant: str) -> str:
        # Leaving a container out would avoid its violations, and flatter the method.
        if outcome.mean(variant, "containers_unplaced"):
            raise SystemExit(f"error: in medea.toml, {variant} leaves containers unplaced")
        return f"{outcome.mean(variant, VIOLATIONS) / outcome.mean(variant, 'containers_allocated'):.1%}"

    rows = ([*labels, *(broken(f"{method} {case}") for case in columns.values())] for method, labels in methods.items())
    write_table(PAGE, "medea", ["Method", "Paper", *columns], rows, labels=2)


def medea_solver(lab: Lab) -> None:
    """The third plan alone: the warm-up leaves the first two out of the figures."""
    changes = ["scheduler.node_order=pack", "apps.0.count=6", "warmup=29s"]
    arguments = ["run", scenario("medea"), "--variant=ilp", "--summary-only", *(f"--set={it}" for it in changes)]
    rows = []
    for limit in (200, 3000):
        outcome = lab.yarnsim(f"solver-{limit}", *arguments, f"--set=scheduler.planner.node_limit={limit}")
        summary = outcome.rows("summary.csv")[0]
        rows.append([f"{limit:,}", summary[VIOLATIONS], f"{float(summary['plan_gap_max']):.2f}"])
    write_table(PAGE, "solver", ["`node_limit`", "Constraints broken", "The solver's gap"], rows)


def medea_without_batch(lab: Lab) -> None:
    modes = ["global-spread", "global-pack", "planner"]
    arguments = [str(RESULTS / "placement/scenario.toml"), "--set=workloads=[]"]
    outcome = lab.sweep("without-batch", arguments, {"variant": modes}, SEEDS)
    row = ["Constraints broken", *(f"{outcome.mean(mode, VIOLATIONS):.1f}" for mode in modes)]
    write_table(PAGE, "without-batch", ["Without batch jobs", *(f"`{mode}`" for mode in modes)], [row])


def medea(lab: Lab) -> None:
    medea_violations(lab)
    medea_solver(lab)
    medea_without_batch(lab)


STUDIES: dict[str, Callable[[Lab], None]] = {
    "drf": drf,
    "delay-scheduling": delay_scheduling,
    "yarn-preemption": yarn_preemption,
    "natjam": natjam,
    "medea": medea,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=STUDIES, help="a paper to reproduce; all of them by default")
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at once; all cores by default")
    parser.add_argument("--yarnsim", type=Path, metavar="FILE", help="a binary to use in place of a release build")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(None, Path(scratch), options.yarnsim, options.jobs)
        for name in options.only or STUDIES:
            STUDIES[name](lab)


if __name__ == "__main__":
    main()
