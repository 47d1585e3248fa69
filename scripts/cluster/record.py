#!/usr/bin/env python3
"""Writes the record of a run from its logs. run.py does this itself; README.md describes the columns."""

import argparse
import csv
import statistics
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from logs import Container, History, attempt_of, read_history

from scenario import App, Scenario, read_scenario, seconds, spark_executor

COLUMNS = {
    "apps": "app kind queue submitted_s am_allocated_s am_registered_s unregistered_s finished_s state attempts"
    " memory_mb_s containers_preempted",
    "containers": "container app attempt role task node memory_mb slots allocated_s acquired_s launched_s ready_s"
    " work_started_s work_ended_s stopped_s ended_s outcome",
    "warnings": "container app warned_s last_warned_s warnings",
    "tasks": "app attempt stage task container launched_s work_started_s work_ended_s reported_s outcome",
    "nodes": "node failed_s drained_s removed_s heartbeats early_heartbeats late_mean_ms late_p50_ms late_p90_ms",
}
RM_ENDS = ("COMPLETED", "KILLED", "RELEASED", "EXPIRED")
NM_ENDS = ("KILLING", "EXITED_WITH_SUCCESS", "EXITED_WITH_FAILURE")
# The containers of a node or an AM end within this time of it.
AT_ONCE_SECONDS = 0.5
NEVER = float("inf")


def earliest(times: Iterable[float | None]) -> float | None:
    return min((time for time in times if time is not None), default=None)


class Record:
    def __init__(self, scenario: Scenario, history: History) -> None:
        self.scenario, self.history = scenario, history
        by_name = {app.name: app for app in scenario.apps}
        self.apps = {app_id: by_name[name] for app_id, name in history.names.items()}
        self.start = earliest(time for app_id in self.apps for time in history.app_states[app_id].values()) or 0
        # The primer's containers have ids too, as has a reservation that came to nothing.
        allocated = [
            (container_id, container)
            for container_id, container in history.containers.items()
            if "ALLOCATED" in container.rm_states and attempt_of(container_id)[0] in self.apps
        ]
        self.containers = dict(sorted(allocated, key=lambda item: item[1].rm_states["ALLOCATED"]))
        self.numbers = {container_id: number for number, container_id in enumerate(self.containers, 1)}
        self.masters = {attempt_of(key): container for key, container in self.containers.items() if container.is_am}

    def times(self, *times: float | None) -> list[str]:
        return ["" if time is None else f"{time - self.start:.3f}" for time in times]

    def app_rows(self) -> Iterator[list[object]]:
        history = self.history
        for app_id, app in self.apps.items():
            states, summary = history.app_states[app_id], history.summaries.get(app_id, {})
            masters = [master for (owner, _), master in self.masters.items() if owner == app_id]
            times = self.times(
                earliest(states.values()),
                earliest(master.rm_states["ALLOCATED"] for master in masters),
                earliest(time for (owner, _), time in history.registered.items() if owner == app_id),
                earliest(time for (owner, _), time in history.unregistered.items() if owner == app_id),
                earliest(map(states.get, ("FINISHED", "FAILED", "KILLED"))),
            )
            state = {"SUCCEEDED": "finished", None: "unfinished"}.get(summary.get("finalStatus"), "failed")
            preempted = sum(c.preempted for key, c in self.containers.items() if attempt_of(key)[0] == app_id)
            queue = summary.get("queue", app.queue)
            yield [app.name, app.kind, queue, *times, state, len(masters), summary.get("memorySeconds"), preempted]

    def outcome(self, container: Container, attempt: tuple[str, int]) -> str:
        ended = earliest(map(container.rm_states.get, RM_ENDS))
        if ended is None:
            return "running"
        if container.preempted:
            return "preempted"
        unregistered = self.history.unregistered.get(attempt, NEVER) <= ended
        if container.is_am or self.apps[attempt[0]].has_executors:
            done = unregistered
        else:
            done = any("ended" in work.times for work in container.work.values())
        node_left = earliest(map(self.history.node_events[container.node].get, ("fail", "lost", "decommissioned")))
        if node_left and ended > node_left - AT_ONCE_SECONDS and "COMPLETED" not in container.rm_states:
            return "node-lost"
        if "RELEASED" in container.rm_states:
            return "released"
        if done:
            return "finished"
        if container.is_am:
            return "failed"
        master = self.masters[attempt]
        if not unregistered and (earliest(map(master.rm_states.get, RM_ENDS)) or NEVER) <= ended:
            return "am-lost"
        if container.stopped_by_am or unregistered:
            return "killed-by-am"
        # Spark's driver tells its executors to exit just before it unregisters.
        return "finished" if "EXITED_WITH_SUCCESS" in container.nm_states else "failed"

    def container_rows(self) -> Iterator[list[object]]:
        for container_id, container in self.containers.items():
            attempt = attempt_of(container_id)
            app, works = self.apps[attempt[0]], container.work.values()
            started = earliest(work.times.get("started") for work in works)
            ready = earliest([container.executor_registered, started, *(work.times.get("ready") for work in works)])
            work_ended = max((work.times["ended"] for work in works if "ended" in work.times), default=None)
            if container.is_am:
                ready, work_ended = self.history.registered.get(attempt), self.history.unregistered.get(attempt)
            launched = container.nm_states.get("RUNNING")
            node_failed = self.history.node_events[container.node].get("fail") if launched else None
            times = self.times(
                container.rm_states["ALLOCATED"],
                container.rm_states.get("ACQUIRED"),
                launched,
                ready,
                started,
                work_ended,
                earliest([*map(container.nm_states.get, NM_ENDS), node_failed]),
                earliest(map(container.rm_states.get, RM_ENDS)),
            )
            slots = spark_executor(app).vcores if app.kind == "spark" and not container.is_am else 1
            place = [container.node, container.memory_mb, slots]
            whose = [self.numbers[container_id], app.name, attempt[1], *role_and_task(container, app)]
            yield [*whose, *place, *times, self.outcome(container, attempt)]

    def warning_rows(self) -> Iterator[list[object]]:
        for container_id, container in self.containers.items():
            if warnings := container.warnings:
                app = self.apps[attempt_of(container_id)[0]]
                yield [self.numbers[container_id], app.name, *self.times(warnings[0], warnings[-1]), len(warnings)]

    def task_rows(self) -> Iterator[list[object]]:
        for container_id, container in self.containers.items():
            app_id, attempt = attempt_of(container_id)
            app = self.apps[app_id]
            for _, work in sorted(container.work.items()) if app.has_executors else []:
                stage = None if work.stage is None else app.stages[work.stage].name
                times = self.times(*map(work.times.get, ("started", "ended", "reported")))
                times = self.times(work.times.get("launched", work.times.get("ready"))) + times
                outcome = work.outcome or ("finished" if "ended" in work.times else "executor-lost")
                yield [app.name, attempt, stage, work.index, self.numbers[container_id], *times, outcome]

    def node_rows(self) -> Iterator[list[object]]:
        interval = seconds(self.scenario.table.get("timing", {}).get("node_heartbeat", 1), "timing")
        for node in self.scenario.nodes:
            events = self.history.node_events[node.name]
            beats = [time for time in self.history.heartbeats[node.name] if time >= self.start]
            delays = [(after - before - interval) * 1000 for before, after in pairwise(beats)]
            # A NodeManager calls early when a container ends. A little less than the interval is only the log's delay.
            late = [delay for delay in delays if delay > -100 * interval]
            drift = ["", "", ""]
            if len(late) > 1:
                deciles = statistics.quantiles(late, n=10)
                drift = [f"{value:.1f}" for value in (statistics.mean(late), deciles[4], deciles[8])]
            removed = earliest(map(events.get, ("lost", "decommissioned")))
            times = self.times(events.get("fail"), events.get("drain"), removed)
            yield [node.name, *times, len(beats), len(delays) - len(late), *drift]


def role_and_task(container: Container, app: App) -> tuple[str, str]:
    if container.is_am:
        return "am", ""
    if app.has_executors:
        return "executor", ""
    for work in container.work.values():
        if work.stage is not None:
            role = ("map", "reduce")[work.stage] if app.kind == "mapreduce" else "task"
            return role, f"{app.stages[work.stage].name}.{work.index}"
    return "task", ""


def write_record(scenario: Scenario, logs: Path, out: Path) -> None:
    record = Record(scenario, read_history(logs))
    tables = {
        "apps": record.app_rows(),
        "containers": record.container_rows(),
        "warnings": record.warning_rows(),
        "tasks": record.task_rows(),
        "nodes": record.node_rows(),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (out / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([COLUMNS[name].split(), *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("logs", type=Path, help="the logs/ folder of a run")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    write_record(read_scenario(options.scenario), options.logs, options.out)
