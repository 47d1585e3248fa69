"""The ways in which a call fails."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Comparison


class Error(Exception):
    """A call could not do its job. The message is the one that the command line would print."""

    result: Comparison | None = None
    """If only some runs of a comparison or a sweep failed, the results of all."""


class InputError(Error, ValueError):
    """Bad input, which the message says how to correct."""


class PolicyError(Error):
    """A Python policy raised, returned nonsense or gave no answer. `__cause__` is its own exception."""


class ScenarioWarning(UserWarning):
    """Something in a scenario that is legal, but probably not meant."""
