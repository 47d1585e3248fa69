"""Reads what happened from the logs of a run. Times are seconds since the epoch."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

CONTAINER = r"(container_[\d_]+)"
APP = r"(application_[\d_]+)"
STAMPED_LINE = re.compile(r"^(\d{4}-\d\d-\d\d [\d:]{8}),(\d{3}) \w+ (.*)$", re.MULTILINE)
SPARK_OUTCOMES = {"Success": "finished", "ExecutorLostFailure": "executor-lost", "FetchFailed": "fetch-failed"}


@dataclass
class Work:
    """One attempt at a task. `times` has `ready`, `started` and `ended` from the task, and the rest from Spark."""

    stage: int | None = None
    index: int | None = None
    times: dict[str, float] = field(default_factory=dict)
    outcome: str = ""


@dataclass
class Container:
    node: str = ""
    memory_mb: int = 0
    rm_states: dict[str, float] = field(default_factory=dict)
    nm_states: dict[str, float] = field(default_factory=dict)
    is_am: bool = False
    preempted: bool = False
    stopped_by_am: bool = False
    warnings: list[float] = field(default_factory=list)
    executor_registered: float | None = None
    work: dict[int, Work] = field(default_factory=lambda: defaultdict(Work))


@dataclass
class History:
    names: dict[str, str] = field(default_factory=dict)
    app_states: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    summaries: dict[str, dict[str, str]] = field(default_factory=dict)
    # These two are keyed by the application and the number of its attempt.
    registered: dict[tuple[str, int], float] = field(default_factory=dict)
    unregistered: dict[tuple[str, int], float] = field(default_factory=dict)
    containers: dict[str, Container] = field(default_factory=lambda: defaultdict(Container))
    node_events: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    heartbeats: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


def attempt_of(container_or_attempt: str) -> tuple[str, int]:
    _, cluster, app, attempt, *_ = container_or_attempt.split("_")
    return f"application_{cluster}_{app}", int(attempt)


def stamped_lines(path: Path) -> Iterator[tuple[float, str]]:
    for second, millis, message in STAMPED_LINE.findall(path.read_text(errors="replace")):
        yield datetime.fromisoformat(f"{second}.{millis}+00:00").timestamp(), message


def read_conductor(path: Path, history: History) -> None:
    for millis, what, subject, *detail in map(str.split, path.read_text().splitlines()):
        if what == "submit":
            history.names[detail[0]] = subject
        else:
            history.node_events[subject][what] = int(millis) / 1000


def read_resource_manager(path: Path, history: History) -> None:
    containers = history.containers
    for time, line in stamped_lines(path):
        if found := re.search(r"Processing (node-\d+):\d+ of type STATUS_UPDATE", line):
            history.heartbeats[found[1]].append(time)
        elif found := re.search(rf"{CONTAINER} Container Transitioned from \w+ to (\w+)", line):
            containers[found[1]].rm_states[found[2]] = time
        elif found := re.search(rf"Assigned container {CONTAINER} of capacity <\D+(\d+).*? host ([\w-]+)", line):
            container = containers[found[1]]
            container.memory_mb, container.node = int(found[2]), found[3]
        elif found := re.search(rf"Storing attempt: .*? MasterContainer: .*?{CONTAINER}", line):
            containers[found[1]].is_am = True
        elif found := re.search(rf"AM container preempted, .*containerId={CONTAINER}", line):
            containers[found[1]].preempted = True
        elif found := re.search(rf"(?:MARK_CONTAINER_FOR_PREEMPTION: .*|Preempting container ){CONTAINER}", line):
            containers[found[1]].warnings.append(time)
        elif found := re.search(rf"{APP} State change from \w+ to (\w+)", line):
            history.app_states[found[1]].setdefault(found[2], time)
        elif found := re.search(r"(appattempt_\w+) State change .* on event = (UN)?REGISTERED", line):
            (history.unregistered if found[2] else history.registered)[attempt_of(found[1])] = time
        elif found := re.search(rf"ApplicationSummary: appId={APP}", line):
            history.summaries[found[1]] = dict(re.findall(r",(\w+)=([^,]*)", line))
        elif found := re.search(r"(node-\d+):\d+ Node Transitioned from \w+ to (LOST|DECOMMISSIONED)\b", line):
            history.node_events[found[1]][found[2].lower()] = time


def read_node_manager(path: Path, history: History) -> None:
    for time, line in stamped_lines(path):
        if found := re.search(rf"Container {CONTAINER} transitioned from \w+ to (\w+)", line):
            history.containers[found[1]].nm_states[found[2]] = time
        elif found := re.search(rf"Stopping container with container Id: {CONTAINER}", line):
            history.containers[found[1]].stopped_by_am = True


def read_mapreduce_master(path: Path, history: History) -> None:
    """Names the tasks that were killed before they could name themselves."""
    assignment = rf"Assigned container {CONTAINER} to attempt_\d+_\d+_([mr])_(\d+)_(\d+)"
    for container, stage, index, attempt in re.findall(assignment, path.read_text(errors="replace")):
        history.containers[container].work[int(attempt)] = Work("mr".index(stage), int(index))


def read_work(path: Path, history: History) -> None:
    for millis, container, task, event in map(str.split, path.read_text().splitlines()):
        stage, index, attempt = map(int, task.split("."))
        work = history.containers[container].work[attempt]
        work.stage, work.index = stage, index
        work.times.setdefault(event, int(millis) / 1000)


def read_spark_events(path: Path, history: History) -> None:
    executors: dict[str, Container] = {}
    tasks_by_stage: dict[int, list[Work]] = defaultdict(list)
    # The log of a driver that was killed can end in half a line.
    with contextlib.suppress(json.JSONDecodeError):
        for event in map(json.loads, path.read_text().splitlines()):
            if event["Event"] == "SparkListenerExecutorAdded":
                container = history.containers[event["Executor Info"]["Attributes"]["CONTAINER_ID"]]
                container.executor_registered = event["Timestamp"] / 1000
                executors[event["Executor ID"]] = container
            elif event["Event"] == "SparkListenerTaskEnd" and event["Task End Reason"]["Reason"] != "Resubmitted":
                info = event["Task Info"]
                work = executors[info["Executor ID"]].work[info["Task ID"]]
                work.index = info["Partition ID"]
                work.times |= {"launched": info["Launch Time"] / 1000, "reported": info["Finish Time"] / 1000}
                work.outcome = SPARK_OUTCOMES.get(event["Task End Reason"]["Reason"], "failed")
                tasks_by_stage[event["Stage ID"]].append(work)
    # Spark numbers stages in its own way, and only a task that began its work has told us the scenario's number.
    for tasks in tasks_by_stage.values():
        stage = next((task.stage for task in tasks if task.stage is not None), None)
        for task in tasks:
            task.stage = stage


def read_history(logs: Path) -> History:
    history = History()
    for pattern, read in (
        ("conductor.log", read_conductor),
        ("rm.log", read_resource_manager),
        ("node-*.log", read_node_manager),
        ("node-*/*/*/syslog", read_mapreduce_master),
        ("work.log", read_work),
        ("spark/application_*", read_spark_events),
    ):
        for path in sorted(logs.glob(pattern)):
            read(path, history)
    return history
