#!/usr/bin/env python3
"""Records scenarios one after another. A run that ends becomes the next run-N/ beside its scenario.toml."""

import argparse
import shutil
import subprocess
import sys
import time
import traceback
from itertools import count
from pathlib import Path

from run import add_options, run, warm_up

from scenario import Refusal, read_scenario


def first_free(folder: Path, stem: str) -> Path:
    return next(path for number in count(1) if not (path := folder / f"{stem}-{number}").exists())


def record(folder: Path, options: argparse.Namespace) -> bool:
    out = first_free(options.out.resolve(), folder.resolve().name)
    began = time.monotonic()
    try:
        complete = run(folder / "scenario.toml", out, options)
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        complete = False
    except Exception:  # noqa: BLE001 (nobody is watching, and the other scenarios may well work)
        traceback.print_exc()
        complete = False
    result = shutil.copytree(out / "record", first_free(folder, "run")) if complete else f"{folder}: FAILED"
    print(f"{result}, in {time.monotonic() - began:.0f} s, with logs in {out}", flush=True)
    return complete


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders that hold a scenario.toml")
    parser.add_argument("--out", type=Path, required=True, help="where the logs go, in a folder for each run")
    parser.add_argument("--runs", type=int, default=1, help="how often to go through the list (%(default)s)")
    add_options(parser)
    options = parser.parse_args()
    try:
        apps = [app for folder in options.folders for app in read_scenario(folder / "scenario.toml").apps]
        warm_up(options, with_tez=any(app.kind == "tez" for app in apps))
    except (Refusal, OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    results = [record(folder, options) for _ in range(options.runs) for folder in options.folders]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
