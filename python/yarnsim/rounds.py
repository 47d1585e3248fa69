"""One preemption round."""

import json
from functools import cached_property
from typing import Any

from ._native import Container, Session
from .views import App, History, Node, Queue, Request, Resource, build


class Round:
    """What a victim policy is given. All but the time and the containers is fetched when it is first read."""

    time_ms: int
    containers: list[Container]
    """What the queues that have to pay hold, reservations included, in Hadoop's order for victims."""

    def __init__(self, session: Session, time_ms: int, containers: list[Container]) -> None:
        self._session: Session | None = session
        self.time_ms, self.containers = time_ms, containers

    def _close(self) -> None:
        self._session = None

    def _fetch(self, part: str, app: int = 0) -> Any:
        if self._session is None:
            raise RuntimeError("this round is over; read what you need while the policy is being called")
        return json.loads(self._session.detail(part, app))

    @cached_property
    def apps(self) -> dict[int, App]:
        """Every activated application by its id, each queue's in the order in which they are served."""
        return {app["id"]: build(App, app) for app in self._fetch("apps")}

    @cached_property
    def queues(self) -> dict[str, Queue]:
        """Every queue by its path, parents first."""
        return {queue["path"]: build(Queue, queue) for queue in self._fetch("queues")}

    @cached_property
    def nodes(self) -> dict[int, Node]:
        return {node["id"]: build(Node, node) for node in self._fetch("nodes")}

    def waiting(self, app: int) -> list[Request]:
        """An application's outstanding requests, the next to be served first."""
        return [build(Request, request) for request in self._fetch("waiting", app)]

    def history(self, app: int) -> list[History]:
        return [build(History, history) for history in self._fetch("history", app)]

    @cached_property
    def _terms(self) -> Any:
        return self._fetch("terms")

    @property
    def budget(self) -> Resource:
        """What the whole round may take."""
        return Resource(self._terms["budget"])

    @property
    def minimum_allocation(self) -> Resource:
        return Resource(self._terms["minimum_allocation"])

    @property
    def grace_ms(self) -> int:
        """The time from a warning to the earliest kill."""
        return int(self._terms["grace_ms"])

    @property
    def interval_ms(self) -> int:
        """The time to the next round, or 0 under the FairScheduler."""
        return int(self._terms["interval_ms"])

    @property
    def can_spare(self) -> bool:
        """Whether a warned container lives unless it is chosen again."""
        return bool(self._terms["can_spare"])

    @property
    def starved(self) -> int | None:
        """The application that a round of the FairScheduler is for."""
        app: int | None = self._terms["starved"]
        return app
