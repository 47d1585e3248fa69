import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
sys.path.insert(0, str(PROJECT / "python/examples"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Folders that a failure keeps on purpose go where the test's own files do.
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))


@pytest.fixture
def project():
    return PROJECT


@pytest.fixture
def two_queues():
    return PROJECT / "scenarios/two-queues.toml"


@pytest.fixture
def hog():
    """`hog` holds all four slots as containers 1 to 4. From 10 s on, `owed` waits for its two."""
    tasks = {"am": "unmanaged", "stages": [{"tasks": 4, "duration": "1h"}]}
    return {
        "until": "2m",
        "nodes": [{"count": 2, "memory": "2G"}],
        "queues": {"a": {"capacity": 50, "user_limit_factor": 2}, "b": {"capacity": 50}},
        "preemption": {"policy": "hadoop", "total_preemption_per_round": 1, "natural_termination_factor": 1},
        "apps": [
            {"name": "hog", "user": "ann", "queue": "a", "deadline": "2h", **tasks},
            {"name": "owed", "queue": "b", "submit": "10s", **tasks},
        ],
    }


@pytest.fixture
def command():
    """Runs the command line: the Rust binary if YARNSIM names it, or else the one that the package installs."""
    program = os.environ.get("YARNSIM", Path(sys.executable).with_name("yarnsim"))
    return lambda *words: subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)


@pytest.fixture
def files():
    return lambda folder, pattern="*": {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob(pattern) if path.is_file()
    }
