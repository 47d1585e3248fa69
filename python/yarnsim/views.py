"""What a policy sees. The keys of the protocols in docs/reference have the same names and meanings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

Way = Literal["ignore", "release", "checkpoint", "promote", "migrate", "finish"]
View = TypeVar("View")


class Resource(tuple[int, ...]):
    """An amount: MB, vcores, and then any extra resources."""

    @property
    def memory_mb(self) -> int:
        return self[0]

    @property
    def vcores(self) -> int:
        return self[1]


@dataclass(frozen=True, slots=True)
class App:
    """An application, as the ResourceManager knows it."""

    id: int
    name: str
    type: str
    user: str
    queue: str
    priority: int
    submitted_ms: int
    deadline_ms: int | None
    progress: float
    held: Resource
    pending: Resource
    fair_share: Resource | None


@dataclass(frozen=True, slots=True)
class Queue:
    path: str
    is_leaf: bool
    preemption_disabled: bool
    guaranteed: Resource
    maximum: Resource
    used: Resource
    pending: Resource
    ideal: Resource
    target: Resource
    debt: Resource
    am_floor: Resource


@dataclass(frozen=True, slots=True)
class Node:
    id: int
    rack: int
    capacity: Resource
    free: Resource


@dataclass(frozen=True, slots=True)
class Request:
    """Containers of one size that an application waits for."""

    priority: int
    size: Resource
    count: int
    nodes: list[int]
    racks: list[int]
    anywhere: bool


@dataclass(frozen=True, slots=True)
class History:
    """How an application's containers of one request priority have ended."""

    priority: int
    finished: int
    finished_age_ms: int
    left: int
    released: int
    killed: int
    warned_ms: int


@dataclass(frozen=True, slots=True)
class NodeOption(Node):
    is_named: bool
    is_on_named_rack: bool
    violations: float


@dataclass(frozen=True, slots=True)
class Placing:
    """A container that needs a node. The scheduler's own choice is the first of `nodes`."""

    app: App
    size: Resource
    is_am: bool
    nodes: list[NodeOption]


@dataclass(frozen=True, slots=True)
class HeldContainer:
    id: int
    node: int
    size: Resource
    is_warned: bool
    is_map: bool
    at_risk_ms: int
    ends_ms: int | None
    save_ms: int
    restore_ms: int
    usual: Way


@dataclass(frozen=True, slots=True)
class AmWarning:
    """A preemption message, and what the AM that hears it knows."""

    app: int
    name: str
    type: str
    deadline_ms: int | None
    progress: float
    kill_ms: int
    asked: Resource
    containers: list[HeldContainer]


def build(view: type[View], data: dict[str, Any]) -> View:
    """Makes a view from its JSON, by the types that its fields declare."""
    fields: dict[str, Any] = view.__dataclass_fields__  # type: ignore[attr-defined]
    return view(**{key: _CONVERTERS.get(fields[key].type, _as_it_is)(value) for key, value in data.items()})


def _as_it_is(value: object) -> object:
    return value


_CONVERTERS: dict[str, Any] = {
    "Resource": Resource,
    "Resource | None": lambda amounts: amounts and Resource(amounts),
    "App": lambda app: build(App, app),
    "list[NodeOption]": lambda nodes: [build(NodeOption, node) for node in nodes],
    "list[HeldContainer]": lambda containers: [build(HeldContainer, held) for held in containers],
}
