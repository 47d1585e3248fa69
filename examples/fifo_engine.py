#!/usr/bin/env python3
"""A whole yarnsim engine: first come, first served, with no queue limits, locality or preemption.

Run it with `yarnsim run SCENARIO --engine examples/fifo_engine.py`; docs/reference/engine-protocol.md has the messages.
"""

import json
import sys
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

Json = dict[str, Any]


@dataclass
class App:
    # By (priority, request id), the order in which they are served.
    asks: dict[tuple[int, int], Json] = field(default_factory=dict)
    allocated: list[int] = field(default_factory=list)
    completed: list[int] = field(default_factory=list)


class Engine:
    def __init__(self, start: Json) -> None:
        parents = {queue["parent"] for queue in start["queues"]}
        self.leaves = {queue["path"]: i for i, queue in enumerate(start["queues"]) if i not in parents}
        self.dimensions = 1 if start["calculator"] == "memory" else len(start["resources"])
        self.free: dict[int, list[int]] = {}
        self.apps: dict[int, App] = {}
        self.live: dict[int, Json] = {}
        # A container keeps its space while its process runs, even after a kill.
        self.holding_space: dict[int, Json] = {}
        self.started: set[int] = set()
        self.last_container = 0
        self.decisions: list[Json] = []

    def handle(self, message: Json) -> Json:
        self.decisions = []
        reply: Json = {}
        match message:
            case {"type": "nodes_joined", "nodes": nodes}:
                self.free |= {node["node"]: node["capacity"] for node in nodes}
            case {"type": "node_lost", "node": node}:
                lost = [container for container, grant in self.holding_space.items() if grant["node"] == node]
                self.started.difference_update(lost)
                for container in lost:
                    self.end(container, "node_lost")
            case {"type": "submit", "app": app, "queue": queue} if queue not in self.leaves:
                self.decide("rejected", app=app, reason=f"{queue} is not a leaf queue")
            case {"type": "submit", "app": app, "queue": queue, "am": am}:
                self.apps[app] = App({(0, 0): {"size": am, "count": 1, "is_am": True}} if am else {})
                self.decide("accepted", app=app, queue=self.leaves[queue])
                self.decide("activated", app=app)
            case {"type": "node_heartbeat", "node": node, "started": started, "exited": exited}:
                self.started.update(started)
                self.started.difference_update(exited)
                for container in exited:
                    self.end(container, None)
                self.offer(node)
            case {"type": "allocate", "app": app, "asks": asks, "releases": releases}:
                record = self.apps[app]
                record.asks |= {(ask["priority"], ask["request_id"]): ask for ask in asks if ask["location"] == "any"}
                for container in releases:
                    self.end(container, "released")
                reply = {"allocated": [c for c in record.allocated if c in self.live], "completed": record.completed}
                record.allocated, record.completed = [], []
            case {"type": "unregister", "app": app}:
                self.finish(app)
        return {"decisions": self.decisions, "reply": reply}

    def decide(self, kind: str, **details: object) -> None:
        self.decisions.append({"type": kind, **details})

    def offer(self, node: int) -> None:
        for app, record in self.apps.items():
            for (priority, request_id), ask in sorted(record.asks.items()):
                while ask["count"] > 0:
                    left = [free - size for free, size in zip_longest(self.free[node], ask["size"], fillvalue=0)]
                    if min(left[: self.dimensions]) < 0:
                        break
                    self.free[node] = left
                    ask["count"] -= 1
                    self.last_container += 1
                    grant = {"app": app, "node": node, "size": ask["size"], "is_am": "is_am" in ask}
                    self.live[self.last_container] = self.holding_space[self.last_container] = grant
                    if not grant["is_am"]:
                        record.allocated.append(self.last_container)
                    key = {"priority": priority, "request_id": request_id}
                    self.decide("allocated", container=self.last_container, **key, **grant)

    def end(self, container: int, kill_cause: str | None) -> None:
        if container not in self.started and (grant := self.holding_space.pop(container, None)):
            node = grant["node"]
            self.free[node] = [free + size for free, size in zip_longest(self.free[node], grant["size"], fillvalue=0)]
        if grant := self.live.pop(container, None):
            if kill_cause:
                self.decide("killed", container=container, cause=kill_cause)
            if grant["is_am"] and grant["app"] in self.apps:
                self.finish(grant["app"])
                self.decide("failed", app=grant["app"])
            elif record := self.apps.get(grant["app"]):
                record.completed.append(container)

    def finish(self, app: int) -> None:
        del self.apps[app]
        for container in [c for c, grant in self.live.items() if grant["app"] == app and not grant["is_am"]]:
            self.end(container, "attempt_ended")


def main() -> None:
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "start":
            engine = Engine(message)
            print(json.dumps({"protocol": 1}), flush=True)
        else:
            print(json.dumps(engine.handle(message)), flush=True)


if __name__ == "__main__":
    main()
