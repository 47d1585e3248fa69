"""yarnsim, a discrete-event simulator of Hadoop YARN. Each function runs the command of the same name."""

from typing import TYPE_CHECKING

from . import _native
from ._native import Container
from .api import compare, replay, run, sweep, tune
from .errors import Error, InputError, PolicyError, ScenarioWarning
from .results import Comparison, Replay, Run, Tuning
from .rounds import Round
from .views import AmWarning, App, HeldContainer, History, Node, NodeOption, Placing, Queue, Request, Resource, Way

if TYPE_CHECKING:
    from .env import PreemptionEnv

__version__ = _native.VERSION
__all__ = [
    "AmWarning",
    "App",
    "Comparison",
    "Container",
    "Error",
    "HeldContainer",
    "History",
    "InputError",
    "Node",
    "NodeOption",
    "Placing",
    "PolicyError",
    "PreemptionEnv",
    "Queue",
    "Replay",
    "Request",
    "Resource",
    "Round",
    "Run",
    "ScenarioWarning",
    "Tuning",
    "Way",
    "compare",
    "replay",
    "run",
    "sweep",
    "tune",
]

_native.set_program(_native.__file__)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Gymnasium is slow to import, and the `yarnsim` command would wait for it.
        if name != "PreemptionEnv":
            raise AttributeError(f"module 'yarnsim' has no attribute {name!r}")
        from .env import PreemptionEnv

        return PreemptionEnv
