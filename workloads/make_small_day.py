#!/usr/bin/env python3
"""Write small-day.tsv, a synthetic day of MapReduce jobs in SWIM's format.

Every draw is made from random(), the one method whose sequence Python keeps the same
between versions.
"""

import math
import random
from pathlib import Path

SEED = 1
DAY_SECONDS = 86_400
BLOCK_BYTES = 64 * 2**20

STEADY_JOBS = 1_020
BURSTS = 12
JOBS_PER_BURST = 40
BURST_SECONDS = 300

# (share of the jobs, fewest blocks of input, most blocks of input)
SIZE_CLASSES = [(0.60, 0.01, 2), (0.25, 2, 40), (0.12, 40, 500), (0.03, 500, 3_000)]
MAP_ONLY_SHARE = 0.55


def log_uniform(rng: random.Random, least: float, most: float) -> float:
    return least * math.pow(most / least, rng.random())


def steady_time(rng: random.Random) -> int:
    """A time of day; 14:00 is four times as likely as 02:00."""
    while True:
        time = rng.random() * DAY_SECONDS
        busyness = 1 + 0.6 * math.cos(math.tau * (time / DAY_SECONDS - 14 / 24))
        if rng.random() * 1.6 < busyness:
            return int(time)


def submit_times(rng: random.Random) -> list[int]:
    times = [steady_time(rng) for _ in range(STEADY_JOBS)]
    for _ in range(BURSTS):
        start = min(steady_time(rng), DAY_SECONDS - BURST_SECONDS)
        times += [start + int(rng.random() * BURST_SECONDS) for _ in range(JOBS_PER_BURST)]
    return sorted(times)


def input_blocks(rng: random.Random) -> float:
    point = rng.random()
    for share, fewest, most in SIZE_CLASSES[:-1]:
        point -= share
        if point < 0:
            return log_uniform(rng, fewest, most)
    return log_uniform(rng, *SIZE_CLASSES[-1][1:])


def job_bytes(rng: random.Random) -> tuple[int, int, int]:
    """Input, shuffle and output."""
    read = input_blocks(rng) * BLOCK_BYTES
    is_map_only = rng.random() < MAP_ONLY_SHARE
    shuffled = 0 if is_map_only else read * log_uniform(rng, 0.01, 1)
    written = (shuffled or read) * log_uniform(rng, 0.01, 1)
    return int(read), int(shuffled), int(written)


def main() -> None:
    rng = random.Random(SEED)
    rows = []
    previous = 0
    for index, time in enumerate(submit_times(rng)):
        cells = (f"job{index}", time, time - previous, *job_bytes(rng))
        rows.append("\t".join(map(str, cells)) + "\n")
        previous = time
    Path(__file__).with_name("small-day.tsv").write_bytes("".join(rows).encode())


if __name__ == "__main__":
    main()
