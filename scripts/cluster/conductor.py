"""Starts the daemons and plays a programme. run.py starts this inside the sandbox, in the run's folder."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LOGS = Path("logs")
POLL_SECONDS = 0.02
# The NodeManagers have by then reported the containers that outlived their AM.
SETTLE_SECONDS = 1.5
APP_STATE = re.compile(r"(application_\w+) State change from \w+ to (FINISHING|FINISHED|FAILED|KILLED)")


class Failure(Exception):
    pass


def family_of(pid: int) -> Iterator[int]:
    """A process and its descendants. Each is stopped before its children are listed, so that none escapes."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
    yield pid
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                yield from family_of(int(stat.parent.name))


class Process:
    def __init__(self, name: str, command: list[str], environment: dict[str, str]) -> None:
        self.name = name
        with (LOGS / f"{name}.log").open("w") as log, (LOGS / f"{name}.out").open("w") as out:
            self.popen = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=out, stderr=log)

    def check(self) -> None:
        if self.popen.poll():
            raise Failure(f"{self.name} ended with status {self.popen.returncode}: see logs/{self.name}.log")

    def gates_reached(self) -> list[str]:
        """What Gate.java has announced so far."""
        return re.findall(r"^gate (\w+)\n", (LOGS / f"{self.name}.out").read_text(), re.MULTILINE)

    def open_gate(self) -> None:
        assert self.popen.stdin
        os.write(self.popen.stdin.fileno(), b"\n")

    def kill(self) -> None:
        if self.popen.poll() is None:
            for pid in list(family_of(self.popen.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.popen.wait()


class Conductor:
    def __init__(self, programme: dict[str, Any]) -> None:
        self.programme = programme
        self.deadline = time.monotonic() + programme["time_limit"]
        self.processes: dict[str, Process] = {}
        self.vital: list[Process] = []
        self.rm_log_read = 0
        self.nodes_up = 0
        self.ids: dict[str, str] = {}
        self.unregistered_at: dict[str, float] = {}
        self.ended: set[str] = set()
        self.drain_timeouts: dict[str, int | None] = {}

    def start(self, name: str, command: list[str], **variables: str) -> Process:
        process = Process(name, command, os.environ | self.programme["environment"] | variables)
        self.processes[name] = process
        self.vital.append(process)
        return process

    def note(self, what: str, subject: str, detail: str = "") -> None:
        with (LOGS / "conductor.log").open("a") as log:
            print(round(time.time() * 1000), what, subject, detail, file=log)

    def pause(self) -> None:
        """Waits a moment, and catches up with the ResourceManager's log."""
        time.sleep(POLL_SECONDS)
        if time.monotonic() > self.deadline:
            raise Failure(f"the time limit of {self.programme['time_limit']:g} s is over")
        for process in self.vital:
            process.check()
        with (LOGS / "rm.log").open("rb") as log:
            log.seek(self.rm_log_read)
            whole_lines = log.read().rpartition(b"\n")[0]
        self.rm_log_read += len(whole_lines)
        news = whole_lines.decode(errors="replace")
        self.nodes_up += news.count("Node Transitioned from NEW to RUNNING")
        for app, state in APP_STATE.findall(news):
            self.unregistered_at.setdefault(app, time.monotonic())
            if state != "FINISHING":
                self.ended.add(app)

    def wait_at_gate(self, client: Process, count: int) -> str:
        while len(gates := client.gates_reached()) < count:
            self.pause()
        return gates[count - 1]

    def stage(self, app: str) -> None:
        """Lets a client take its application's id and stage its files."""
        if app not in self.ids:
            client = self.processes[f"client-{app}"]
            client.open_gate()
            self.ids[app] = self.wait_at_gate(client, 2)

    def prime(self) -> None:
        primer = self.programme["primer"]
        client = self.start("primer", primer["client"], HADOOP_USER_NAME=primer["user"])
        client.open_gate()
        app_id = self.wait_at_gate(client, 2)
        client.open_gate()
        while app_id not in self.ended:
            self.pause()

    def start_everything(self) -> None:
        self.start("rm", self.programme["resource_manager"])
        for node, command in self.programme["node_managers"].items():
            self.start(node, command)
        while self.nodes_up < len(self.programme["node_managers"]):
            self.pause()
        self.prime()
        apps = self.programme["apps"]
        clients = [self.start(f"client-{app['name']}", app["client"], HADOOP_USER_NAME=app["user"]) for app in apps]
        for number, event in enumerate(self.programme["events"]):
            if event["verb"] == "drain":
                clients.append(self.start(f"drain-{number}", self.programme["drain_client"]))
        for client in clients:
            self.wait_at_gate(client, 1)
        # The schedulers order applications by id, so ids can be taken early only if the order is known.
        if not any(app["after"] for app in apps):
            for app in sorted(apps, key=lambda app: app["at"]):
                self.stage(app["name"])

    def is_due(self, app: dict[str, Any], start: float) -> bool:
        ends = [self.unregistered_at.get(self.ids.get(name, ""), float("inf")) for name in app["after"]]
        return bool(time.monotonic() >= max(ends, default=start) + app["at"])

    def submit(self, app: str) -> None:
        self.stage(app)
        client = self.processes[f"client-{app}"]
        self.note("submit", app, self.ids[app])
        client.open_gate()
        # Applications that are due together must arrive in order.
        while client.popen.poll() is None:
            self.pause()

    def carry_out(self, number: int, event: dict[str, Any]) -> None:
        for node in event["nodes"]:
            self.note(event["verb"], node)
            # A NodeManager that is decommissioned exits too.
            self.vital = [process for process in self.vital if process.name != node]
            if event["verb"] == "fail":
                self.processes[node].kill()
            else:
                self.drain_timeouts[node] = event["timeout"]
        if event["verb"] == "drain":
            hosts = [
                f"<host><name>{node}</name>{'' if timeout is None else f'<timeout>{timeout}</timeout>'}</host>"
                for node, timeout in self.drain_timeouts.items()
            ]
            Path("conf/excluded.xml").write_text(f"<hosts>{''.join(hosts)}</hosts>\n")
            self.processes[f"drain-{number}"].open_gate()

    def play(self) -> None:
        self.start_everything()
        start = time.monotonic()
        apps, events = list(self.programme["apps"]), dict(enumerate(self.programme["events"]))
        while apps or not self.ended.issuperset(self.ids.values()):
            for app in [app for app in apps if self.is_due(app, start)]:
                apps.remove(app)
                self.submit(app["name"])
            for number in [number for number, event in events.items() if time.monotonic() >= start + event["at"]]:
                self.carry_out(number, events.pop(number))
            self.pause()
        time.sleep(SETTLE_SECONDS)


def main() -> None:
    if os.geteuid() == 0:
        sys.exit("A NodeManager signals whole process groups, so the daemons must not run as root.")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The daemons have no authentication, so they need a network with nothing but loopback.")
    conductor = Conductor(json.loads(Path("programme.json").read_text()))
    try:
        conductor.play()
    except Failure as failure:
        sys.exit(f"error: {failure}")
    finally:
        for process in conductor.processes.values():
            process.kill()


if __name__ == "__main__":
    main()
