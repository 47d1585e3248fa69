#!/usr/bin/env python3
"""Prints a workload model fitted to one day of a SWIM trace: fit_swim.py TRACE.tsv > MODEL.toml"""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, pstdev

HOUR = 3600
DAY = 24 * HOUR
BLOCK = 64 << 20
# Wide enough to hold some jobs, and narrow enough that shuffle and output grow with the input from class to class.
BAND = 8
# Bursts are fitted to how much the number of jobs in windows of this length varies within an hour.
WINDOW = 300
BURST_SHARE = 0.5
BURST_SECONDS = 60


def size(amount: float) -> str:
    unit = next((power for power in (4, 3, 2, 1) if amount >= 1024**power), 0)
    return f'"{float(f"{amount / 1024**unit:.3g}"):g}{"BKMGT"[unit]}"'


def law(amounts: Sequence[int]) -> str:
    if pstdev(amounts) == 0:
        return size(amounts[0])
    return f"{{ lognormal = {{ mean = {size(mean(amounts))}, sd = {size(pstdev(amounts))} }} }}"


def band(input_bytes: int) -> int:
    return next(index for index in range(64) if input_bytes <= BLOCK * BAND**index)


def burst_jobs(submits: list[int]) -> float:
    """The mean burst that gives the trace's ratio of variance to mean."""
    counts, windows = Counter(submit // WINDOW for submit in submits), HOUR // WINDOW
    hours = [[counts[hour * windows + index] for index in range(windows)] for hour in range(24)]
    squares = sum((count - mean(hour)) ** 2 for hour in hours for count in hour)
    dispersion = squares * windows / (windows - 1) / len(submits)
    same_window = 1 - BURST_SECONDS / (3 * WINDOW)
    return max(1, 1 + (dispersion - 1) / (2 * BURST_SHARE * same_window))


def main(path: Path) -> None:
    rows = [line.split("\t") for line in path.read_text().splitlines() if line.strip()]
    submits = [min(int(row[1]), DAY - 1) for row in rows]
    classes = defaultdict(list)
    for row in rows:
        job = [int(field) for field in row[3:6]]
        classes[job[1] > 0, band(job[0])].append(job)
    hourly = Counter(submit // HOUR for submit in submits)
    print(f"# Written by fit_swim.py from the statistics of {path.name}.")
    print('model = 1\nlength = "1d"\n\n[arrivals]')
    print(f"per_hour = {len(rows) / 24:.1f}")
    print(f"daily = {[hourly[hour] for hour in range(24)]}")
    print(f'bursts = {{ share = {BURST_SHARE}, jobs = {burst_jobs(submits):.1f}, within = "{BURST_SECONDS}s" }}')
    for (shuffles, index), jobs in sorted(classes.items()):
        kind = "With reduces" if shuffles else "Map-only"
        print(f"\n# {kind}, with up to {size(BLOCK * BAND**index)[1:-1]} of input.\n[[classes]]\nweight = {len(jobs)}")
        for key, amounts in zip(("input", "shuffle", "output"), zip(*jobs)):
            if any(amounts):
                print(f"{key} = {law(amounts)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
