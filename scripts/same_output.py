#!/usr/bin/env python3
"""Shows that a change to the code changes no output.

`record` runs every scenario and variant in some folders, and stores a hash of each file that the run writes, of what it
prints, and of the answer of `why`. `compare` runs them again with another binary, and names whatever differs.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Hashes = dict[str, str]


def cases(folders: list[Path]) -> list[list[str]]:
    """The arguments of each run."""
    found = []
    for path in sorted(path.resolve() for folder in folders for path in folder.rglob("*")):
        if path.suffix in (".toml", ".json"):
            parse = tomllib.loads if path.suffix == ".toml" else json.loads
            variants = parse(path.read_text(encoding="utf-8")).get("variants", {})
            found += [[str(path)], *([str(path), f"--variant={variant}"] for variant in variants)]
    return found


def run(binary: Path, case: list[str]) -> Hashes:
    with tempfile.TemporaryDirectory() as folder:
        outputs = {}
        for command in (["run", *case, "--out=out"], ["why", "out", "--json"]):
            ran = subprocess.run([binary.resolve(), *command], cwd=folder, capture_output=True, check=False)
            outputs[command[0]] = b"%d\n%b\n%b" % (ran.returncode, ran.stdout, ran.stderr)
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        outputs |= {str(path.relative_to(folder)): path.read_bytes() for path in files}
    return {name: hashlib.sha256(output).hexdigest()[:16] for name, output in outputs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("binary", type=Path)
    parser.add_argument("hashes", type=Path, help="the file that `record` writes and `compare` reads")
    parser.add_argument("folders", type=Path, nargs="*", help="of scenarios, for `record`")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="compare only every Nth run")
    parser.add_argument("--jobs", type=int, default=2, metavar="N")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        if options.action == "record":
            to_record = cases(options.folders)
            hashes = pool.map(lambda case: run(options.binary, case), to_record)
            options.hashes.write_text(json.dumps(list(zip(to_record, hashes, strict=True))), encoding="utf-8")
            print(f"{len(to_record)} runs recorded")
            return
        recorded = json.loads(options.hashes.read_text(encoding="utf-8"))[:: options.every]
        differing = 0
        for (case, before), now in zip(recorded, pool.map(lambda one: run(options.binary, one[0]), recorded)):
            if names := sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name)):
                print(f"{' '.join(case)}: {', '.join(names)}")
                differing += 1
    print(f"{len(recorded) - differing} of {len(recorded)} runs are the same")
    sys.exit(differing > 0 or not recorded)


if __name__ == "__main__":
    main()
