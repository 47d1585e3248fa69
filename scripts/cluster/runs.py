"""A recorded run and a simulated one, in the one form in which they are compared."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]


@dataclass(frozen=True)
class Job:
    submitted: float
    finished: float | None

    @property
    def seconds(self) -> float | None:
        return None if self.finished is None else self.finished - self.submitted


@dataclass(frozen=True)
class Span:
    """A container. Its `stage` is `am`, `executor`, a stage's name, or empty if it never had a task."""

    app: str
    stage: str
    node: str
    memory_mb: int
    allocated: float
    started: float | None
    ended: float
    outcome: str

    @property
    def gb_s(self) -> float:
        return self.memory_mb / 1024 * (self.ended - self.allocated)


@dataclass(frozen=True)
class Run:
    name: str
    jobs: dict[str, Job]
    spans: list[Span]
    kills: int
    wasted_gb_s: float

    @property
    def gb_s(self) -> float:
        return sum(span.gb_s for span in self.spans)


def rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def time(row: Row, *columns: str) -> float | None:
    """The first of these times that the row has."""
    return next((float(row[column]) for column in columns if row[column]), None)


def between(start: float | None, end: float | None) -> float:
    return 0 if start is None or end is None else max(0, end - start)


def records_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob("run-*/apps.csv"))


def wasted_gb_s(containers: list[Row], tasks: list[Row], kinds: dict[str, str]) -> float:
    """The ledger's `lost_progress`, `repeated_startup` and `redone`. No AM here saves work."""
    preempted_ams = {
        (row["app"], int(row["attempt"])) for row in containers if row["role"] == "am" and row["outcome"] == "preempted"
    }
    # An executor's tasks have rows of their own. Any other container is its one task.
    attempts = tasks + [row | {"stage": ""} for row in containers if row["task"]]
    last_start: dict[tuple[str, str, str], float] = {}
    for row in attempts:
        task = row["app"], row["stage"], row["task"]
        last_start[task] = max(last_start.get(task, 0), time(row, "work_started_s") or 0)
    wasted = 0.0
    for container in containers:
        app, attempt, outcome = container["app"], int(container["attempt"]), container["outcome"]
        gb, stopped = int(container["memory_mb"]) / 1024, time(container, "stopped_s", "ended_s")
        launch = between(time(container, "acquired_s"), time(container, "ready_s") or stopped)
        if container["role"] == "am":
            wasted += gb * launch if (app, attempt - 1) in preempted_ams else 0
            continue
        answered = outcome == "released" and kinds[app] == "batch" and container["launched_s"] != ""
        cut_short = outcome == "preempted" or answered or (outcome == "am-lost" and (app, attempt) in preempted_ams)
        if not cut_short and (app, attempt) not in preempted_ams:
            continue
        wasted += gb * launch if cut_short else 0
        slot_gb = gb / int(container["slots"])
        for row in (row for row in attempts if row["container"] == container["container"]):
            started, ended = time(row, "work_started_s"), time(row, "work_ended_s")
            if ended is None:
                wasted += slot_gb * between(started, stopped) if cut_short else 0
            elif last_start[row["app"], row["stage"], row["task"]] > ended:
                wasted += slot_gb * between(started, ended)
    return wasted


def recorded(folder: Path) -> Run:
    apps, containers = rows(folder / "apps.csv"), rows(folder / "containers.csv")
    # The ResourceManager's finish time is that of the AM's unregistration, not of its exit.
    jobs = {row["app"]: Job(float(row["submitted_s"]), time(row, "unregistered_s", "finished_s")) for row in apps}
    end = max((time(row, "ended_s", "allocated_s") or 0 for row in containers), default=0)
    spans = [
        Span(
            app=row["app"],
            stage=row["role"] if row["role"] in ("am", "executor") else row["task"].rpartition(".")[0],
            node=row["node"],
            memory_mb=int(row["memory_mb"]),
            allocated=float(row["allocated_s"]),
            started=time(row, "ready_s"),
            ended=time(row, "ended_s") or end,
            outcome=row["outcome"],
        )
        for row in containers
    ]
    kills = sum(span.outcome == "preempted" for span in spans)
    kinds = {row["app"]: row["kind"] for row in apps}
    return Run(folder.name, jobs, spans, kills, wasted_gb_s(containers, rows(folder / "tasks.csv"), kinds))


def simulated(folder: Path) -> Run:
    jobs = {row["app"]: Job(float(row["submit_s"]), time(row, "finish_s")) for row in rows(folder / "apps.csv")}
    containers = rows(folder / "containers.csv")
    end = max((time(row, "ended_s", "allocated_s") or 0 for row in containers), default=0)
    spans = [
        Span(
            app=row["app"],
            stage="am" if row["is_am"] == "true" else row["stage"],
            node=row["node"],
            memory_mb=int(row["memory_mb"]),
            allocated=float(row["allocated_s"]),
            started=time(row, "started_s"),
            ended=time(row, "ended_s") or end,
            outcome=row["outcome"],
        )
        for row in containers
    ]
    spans.sort(key=lambda span: span.allocated)
    summary = json.loads((folder / "summary.json").read_text())
    return Run("yarnsim", jobs, spans, summary["containers_preempted"], summary["wasted_work_gb_s"])
