"""What the commands return: their JSON as dicts, their tables as pandas frames, and their report in a notebook."""

from __future__ import annotations

import html
import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from .errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

# A user named "007" or "NA" must stay so.
TEXT_COLUMNS = [
    "app",
    "user",
    "queue",
    "name",
    "stage",
    "tags",
    "partition",
    "group",
    "reason",
    "error",
    "variant",
    "conf",
    "trace",
    "policy",
]
# The mark that keeps a spreadsheet from running a name as a formula.
FORMULA_GUARD = r"^'(?=[\t\r]|\s*[-=+@＝＋－＠])"


def read_table(path: Path) -> DataFrame:
    import pandas as pd

    if not path.is_file():
        raise InputError(f"there is no {path.name}; was the command given `summary_only`?")
    text = [name for name in pd.read_csv(path, nrows=0) if str(name).rpartition(".")[2] in TEXT_COLUMNS]
    table = pd.read_csv(path, dtype=dict.fromkeys(text, str), low_memory=False, keep_default_na=False, na_values=[""])
    for name in text:
        table[name] = table[name].str.replace(FORMULA_GUARD, "", regex=True)
    return table


class Table:
    """A CSV file of the result's folder, read when it is first used."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: Result, owner: type | None = None) -> DataFrame:
        if result is None:
            return self
        result.__dict__[self.name] = frame = read_table(result.folder / f"{self.name}.csv")
        return frame


class Result:
    folder: Path
    """Where the command wrote its files."""
    as_expected: bool
    """False where the command line would exit with status 1, as for a broken `[expect]`."""
    messages: list[str]
    """The notes, warnings and complaints that the command line would print."""

    def __init__(self, folder: Path, ending: _native.Ending, scratch_owner: object) -> None:
        self.folder, self.as_expected = folder, ending.status == 0
        self.messages = [f"{level}: {text}" for level, text in ending.messages if level != "written to"]
        self._output, self._scratch_owner = ending.output, scratch_owner

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        summary: dict[str, Any] = json.loads(self._output)
        return summary

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Copies the results to a folder. As with `--out`, earlier results are replaced, and no other file is."""
        if complaint := _native.copy_results(self.folder, Path(folder)):
            raise InputError(complaint)
        return Path(folder)

    def _repr_html_(self) -> str | None:
        page = self.folder / "report.html"
        if not page.is_file():
            return None
        attributes = 'title="yarnsim report" sandbox="allow-scripts allow-downloads" style="width:100%;height:640px"'
        return f'<iframe {attributes} srcdoc="{html.escape(page.read_text(encoding="utf-8"))}"></iframe>'

    def __repr__(self) -> str:
        return f"<yarnsim.{type(self).__name__} in {self.folder}>"


class Run(Result):
    apps = Table()
    containers = Table()
    preemptions = Table()
    episodes = Table()
    queues = Table()
    users = Table()
    nodes = Table()
    scaling = Table()
    costs = Table()


class Replay(Run):
    validation = Table()


class Comparison(Result):
    runs = Table()
    comparison = Table()


class Tuning(Result):
    trials = Table()
    confirmation = Table()
