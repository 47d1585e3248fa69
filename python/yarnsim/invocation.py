"""Turns a call's arguments into a command line, and the command's end into a result or an exception."""

import json
import os
import re
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from ._native import Command, Ending
from .errors import Error, InputError, PolicyError, ScenarioWarning
from .policies import TABLES, VICTIMS, Policies
from .results import Comparison, Result
from .serving import serve

FilePath: TypeAlias = str | os.PathLike[str]
Scenario: TypeAlias = FilePath | Mapping[str, Any]
Outcome = TypeVar("Outcome", bound=Result)

POLICY_KEYS = {"policy": VICTIMS} | {f"{table}.policy": table for table in TABLES}
SECONDS_TO_ANSWER = 30.0
BAD_INPUT = 2


def to_json(value: object) -> str:
    def plain(other: Any) -> object:
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if hasattr(other, "tolist"):
            return other.tolist()
        raise TypeError(f"{other!r:.80} is not text, a number, a list or a dict")

    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"a scenario cannot hold this: {error}") from None


def as_typed(value: object) -> str:
    """A value as it would be typed after `--set KEY=`. Text is quoted only if it would read as something else."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    is_word = isinstance(text, str) and re.fullmatch(r"[\w.:/%+-]+", text)
    is_other = is_word and re.fullmatch(r"true|false|null|[+-]?(inf|nan|[\d_]+(\.\d+)?(e[+-]?\d+)?)", str(text))
    return str(text) if is_word and not is_other else to_json(text)


def as_list(values: Any) -> list[Any]:
    is_one = isinstance(values, str | os.PathLike | Mapping) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


class Invocation:
    """A command line that is being put together. Its scratch folder lives as long as its result."""

    def __init__(self, command: str, out: FilePath | None) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="yarnsim-"))
        self.remove_scratch = weakref.finalize(self, shutil.rmtree, self.scratch, ignore_errors=True)
        self.out = self.scratch / "out" if out is None else Path(out).absolute()
        self.arguments = [command, "--json", f"--out={self.out}"]
        self.operands: list[str] = []
        self.policies = Policies()

    def add_options(self, **options: object) -> None:
        """`allow_exec=True` is `--allow-exec`, and a list repeats its option."""
        for name, values in options.items():
            option = f"--{name.replace('_', '-')}"
            if values is True:
                self.arguments.append(option)
            elif values is not None and values is not False:
                self.arguments += [f"{option}={value}" for value in as_list(values)]

    def add_scenario(self, scenario: Scenario, changes: Mapping[str, object] | None, **options: object) -> None:
        if isinstance(scenario, Mapping):
            path = self.scratch / "scenario.json"
            path.write_text(to_json(dict(scenario)), encoding="utf-8")
            options = {"base": Path.cwd()} | options
            scenario = path
        self.operands.append(os.fspath(scenario))
        if (policy := options.pop("policy", None)) is not None:
            self.add_options(policy=self.policies.name(VICTIMS, policy))
        own = {f"{table}.policy": policy for table in TABLES[1:] if (policy := options.pop(table, None)) is not None}
        self.add_changes({**(changes or {}), **own})
        self.add_options(**options)

    def add_changes(self, changes: Mapping[str, object]) -> None:
        self.add_options(set=[f"{key}={self.listed(key, [value])}" for key, value in changes.items()])

    def listed(self, key: str, values: object) -> str:
        """The `A,B,...` of an option. Policies among the values become their names."""
        table = POLICY_KEYS.get(key)
        return ",".join(as_typed(self.policies.name(table, it) if table else it) for it in as_list(values))

    def add_jobs(self, jobs: int | None) -> None:
        # Runs that go side by side would share whatever a function keeps between calls.
        shares_state = any(not policy.is_class for policy in self.policies.all)
        self.add_options(jobs=1 if jobs is None and shares_state else jobs)

    def start(self) -> Command:
        return Command([*self.arguments, "--", *self.operands], self.policies.for_command())

    def finish(self, kind: type[Outcome], policy_timeout: float | None) -> Outcome:
        try:
            ending, failures = serve(self.start(), self.policies, policy_timeout)
        except KeyboardInterrupt:
            self.keep_finished_work()
            raise
        return self.conclude(kind, ending, failures)

    def keep_finished_work(self) -> bool:
        has_work = self.out.is_dir() and any(self.out.iterdir())
        if has_work and self.out.is_relative_to(self.scratch):
            self.remove_scratch.detach()
        return has_work

    def conclude(self, kind: type[Outcome], ending: Ending, failures: list[BaseException]) -> Outcome:
        for level, text in ending.messages:
            if level == "warning":
                warnings.warn(text, ScenarioWarning, stacklevel=4)
        if not ending.error:
            return kind(self.out, ending, self)
        lines = [ending.error, *(text for level, text in ending.messages if level == "failed")]
        if self.arguments[0] != "run" and ending.status != BAD_INPUT and self.keep_finished_work():
            lines.append(f"The runs that finished are in {self.out}")
        is_policys = bool(failures or self.policies.all) and ending.status != BAD_INPUT
        error = (PolicyError if is_policys else InputError if ending.status == BAD_INPUT else Error)("\n".join(lines))
        if kind is Comparison and ending.output:
            error.result = Comparison(self.out, ending, self)
        raise error from next(iter(failures), None)
