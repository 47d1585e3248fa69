#!/usr/bin/env python3
"""Traces that have to be sorted, to show that memory does not follow size. To write one: bench_traces.py FORMAT N FOLDER

Jobs arrive at one pace whatever their number, so the simulation itself holds as much for a long trace as for a short one.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

JOBS = 20_000
"""The smaller size. At this size every reader already sorts on disk."""

GAP_S = 20
USERS = 20
FIRST_DATE_MS = 1_500_000_000_000
# Both are primes, so that multiplying by one shuffles the numbers below any count that it does not divide.
ROW_STRIDE, NAME_STRIDE = 1_000_003, 15_485_863


def shuffled(count: int) -> Iterator[int]:
    return (index * ROW_STRIDE % count for index in range(count))


def start_s(job: int) -> int:
    return 1000 + job * GAP_S


def duration_s(job: int) -> int:
    return 10 + job * 7 % 30


def write(folder: Path, name: str, lines: Iterable[str]) -> Path:
    """Writes the trace, and returns the path of a scenario that replays it."""
    with (folder / name).open("w", encoding="utf-8") as trace:
        trace.writelines(f"{line}\n" for line in lines)
    scenario = {
        "nodes": [{"count": 4, "memory": "64G", "vcores": 64, "resources": {"gpu": 8}}],
        "workloads": [{"path": name, "queue_map": {"*": "default"}}],
    }
    path = folder / f"{Path(name).stem}-scenario.json"
    path.write_text(json.dumps(scenario), encoding="utf-8")
    return path


def google(folder: Path, jobs: int) -> Path:
    """Each job has two tasks, which are submitted, scheduled and finish."""

    def rows() -> Iterator[str]:
        for job in range(jobs):
            for kind, delay_s in ((0, 0), (1, 1), (4, 1 + duration_s(job))):
                time, machine = (start_s(job) + delay_s) * 10**6, "5" if kind else ""
                owner = f"user{job % USERS},0,{job % 12}"
                for task in range(2):
                    yield f"{time},,{6 * 10**9 + 37 * job},{task},{machine},{kind},{owner},0.0125,0.0078,0.0001,0"

    return write(folder, f"google-{jobs}.csv", rows())


def alibaba(folder: Path, jobs: int) -> Path:
    """Each job has two stages, whose rows lie far apart. As in the real trace, names do not follow time."""

    def rows() -> Iterator[str]:
        for stage, task in enumerate(("M1", "R2_1")):
            for job in shuffled(jobs):
                start = start_s(job) + stage * duration_s(job)
                yield f"{task},1,j_{job * NAME_STRIDE % jobs},1,Terminated,{start},{start + duration_s(job)},100,0.39"

    return write(folder, f"alibaba-{jobs}.csv", rows())


def alibaba_gpu(folder: Path, jobs: int) -> Path:
    """The pods are out of order, since a list in order needs no sorting."""

    def row(job: int) -> str:
        times = f"{start_s(job)},{start_s(job) + duration_s(job)},{start_s(job)}"
        return f"openb-pod-{job:04},2000,4096,1,1000,,LS,Succeeded,{times}"

    return write(folder, f"alibaba-gpu-{jobs}.csv", map(row, shuffled(jobs)))


def yarn_apps(folder: Path, jobs: int) -> Path:
    """The ResourceManager lists applications in no order."""

    def lines() -> Iterator[str]:
        yield '{"apps": {"app": ['
        for place, job in enumerate(shuffled(jobs)):
            started, seconds = FIRST_DATE_MS + 1000 * start_s(job), duration_s(job)
            app = {
                "id": f"application_{FIRST_DATE_MS}_{job + 1:04}",
                "user": f"user{job % USERS}",
                "name": f"report {job}",
                "queue": "default",
                "state": "FINISHED",
                "startedTime": started,
                "finishedTime": started + 1000 * seconds,
                "memorySeconds": 2048 * seconds,
                "vcoreSeconds": 2 * seconds,
            }
            yield ("," if place else "") + json.dumps(app)
        yield "]}}"

    return write(folder, f"yarn-apps-{jobs}.json", lines())


FORMATS: dict[str, Callable[[Path, int], Path]] = {
    "google-2011": google,
    "alibaba-2018": alibaba,
    "alibaba-gpu": alibaba_gpu,
    "yarn-apps": yarn_apps,
}

if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in FORMATS or not sys.argv[2].isdigit():
        sys.exit(f"usage: bench_traces.py {'|'.join(FORMATS)} N FOLDER")
    Path(sys.argv[3]).mkdir(parents=True, exist_ok=True)
    print(FORMATS[sys.argv[1]](Path(sys.argv[3]), int(sys.argv[2])))
