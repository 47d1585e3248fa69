#!/usr/bin/env python3
"""Gives a sample of faults to some folders of src, and lists those that no test notices.

A build for each fault would take days, so all are built into one program and switched on by the environment.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from mutant_sites import SWITCH, Site, sites_in, with_mutants

PROJECT = Path(__file__).resolve().parent.parent
TREE, TARGET = PROJECT / "target/mutants", PROJECT / "target/mutated"
PARTS = ["rm", "policies", "meter"]
# A test that fails is run many times to find out by which mutant, so the two longest are taken in pieces.
PROPERTIES, RECORDINGS = "every_property_holds_in_random_scenarios", "referee::every_recorded_answer_is_reproduced"
SEEDS_OF_PROPERTIES, SEEDS_IN_A_PIECE = 2000, 50
# A mutant that loops must not take the machine with it.
CAPPED = ["bash", "-c", 'ulimit -v 4000000 -f 1000000; exec "$@"', "bash"]


@dataclass
class Test:
    name: str
    command: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    seconds: float = 60
    reaches: set[int] = field(default_factory=set)

    def passes(self, mutants: set[int], count: int, **environment: str) -> bool:
        marks = "".join(str(int(number in mutants)) for number in range(count))
        process = subprocess.Popen(
            [*CAPPED, *self.command],
            cwd=TREE,
            env={**os.environ, "YARNSIM_MUTANTS": marks, "YARNSIM_NO_SHRINKING": "1", **self.settings, **environment},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            return process.wait(2 + 5 * self.seconds) == 0
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return False

    def survey(self, count: int) -> None:
        """Runs the test with no mutant, to learn its time and the functions that it reaches."""
        with tempfile.NamedTemporaryFile("r") as reached:
            start = time.perf_counter()
            if self.passes(set(), count, YARNSIM_MUTANTS_REACHED=reached.name):
                self.seconds, self.reaches = time.perf_counter() - start, set(map(int, reached.read().split()))
            else:
                print(f"{self.name} is left out: it fails with no mutant", file=sys.stderr)

    def catches(self, mutants: list[int], count: int) -> list[int]:
        """Many are tried at once, but a mutant is caught only if the test fails with it alone."""
        if not mutants or self.passes(set(mutants), count):
            return []
        if len(mutants) == 1:
            return mutants
        half = len(mutants) // 2
        return self.catches(mutants[:half], count) + self.catches(mutants[half:], count)


def cargo(*arguments: str) -> list[dict[str, Any]]:
    command = ["cargo", *arguments, "--quiet", "--message-format=json", "--target-dir", str(TARGET)]
    output = subprocess.run(command, cwd=TREE, stdout=subprocess.PIPE, text=True, check=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def write_tree(mutants: dict[int, Site], count: int) -> None:
    """Leaves in `mutants` only those that compile."""
    shutil.rmtree(TREE, ignore_errors=True)
    shutil.copytree(PROJECT, TREE, ignore=shutil.ignore_patterns("target", ".git"))
    library = TREE / "src/lib.rs"
    # `cargo check` does not look for these faults, so they would stop the build later.
    allowed = "#![allow(arithmetic_overflow, unconditional_panic)]\n"
    library.write_text(allowed + library.read_text() + SWITCH.replace("COUNT", str(count)))
    paths = {site.path for site in mutants.values()}
    while True:
        owners: dict[tuple[str, int], int] = {}
        for path in paths:
            own = {number: site for number, site in mutants.items() if site.path == path}
            text, copies = with_mutants((PROJECT / path).read_text(), own)
            (TREE / path).write_text(text)
            owners |= {(str(path), line): number for number, lines in copies.items() for line in lines}
        remarks = [line["message"] for line in cargo("check", "--lib") if "message" in line]
        errors = [remark for remark in remarks if remark["level"] == "error"]
        if not errors:
            return
        places = {(span["file_name"], span["line_start"]) for error in errors for span in error["spans"]}
        broken = {owners[place] for place in places & owners.keys()}
        if not broken:
            sys.exit(errors[0]["rendered"])
        for number in broken:
            del mutants[number]


def in_pieces(binary: str, name: str) -> list[Test]:
    command = [binary, "--exact", "--include-ignored", name]
    if name == RECORDINGS:
        recordings = sorted((TREE / "tests/recordings").rglob("*.gz"))
        return [Test(name, [str(TARGET / "debug/yarnsim"), "lockstep", str(file)]) for file in recordings]
    if name == PROPERTIES:
        piece = {"YARNSIM_RANDOM_SCENARIOS": str(SEEDS_IN_A_PIECE)}
        starts = range(0, SEEDS_OF_PROPERTIES, SEEDS_IN_A_PIECE)
        return [Test(name, command, piece | {"YARNSIM_FIRST_SEED": str(start)}) for start in starts]
    return [Test(name, command)]


def build_tests() -> list[Test]:
    built = cargo("test", "--no-run", "--lib", "--test", "suite", "--test", "properties")
    tests: list[Test] = []
    for artifact in (line for line in built if line.get("executable") and line["profile"]["test"]):
        binary = artifact["executable"]
        names, ignored = (
            {line.removesuffix(": test") for line in listed.splitlines()}
            for options in ([], ["--ignored"])
            for listed in [subprocess.check_output([binary, "--list", "--format=terse", *options], text=True)]
        )
        # The library's ignored tests are Hadoop's vectors, which are quick.
        has_vectors = "YARNSIM_TEST_DATA" in os.environ and artifact["target"]["kind"] == ["lib"]
        tests += [
            test for name in sorted(names if has_vectors else names - ignored) for test in in_pieces(binary, name)
        ]
    if not tests:
        sys.exit(f"the tests in {TREE} do not build")
    return tests


def in_turns(numbers: set[int], mutants: dict[int, Site]) -> list[list[int]]:
    """A function runs only one of its mutants at a time, so each turn has at most one from each."""
    by_function: dict[tuple[Path, tuple[int, int]], list[int]] = {}
    for number in sorted(numbers):
        by_function.setdefault((mutants[number].path, mutants[number].body), []).append(number)
    return [[number for number in turn if number is not None] for turn in zip_longest(*by_function.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="the size of the sample")
    parser.add_argument("--seed", type=int, default=1)
    folders = sorted(path.name for path in (PROJECT / "src").iterdir() if path.is_dir())
    parser.add_argument("--parts", nargs="+", choices=folders, default=PARTS, help="the folders of src to draw from")
    options = parser.parse_args()
    files = [file.relative_to(PROJECT) for part in options.parts for file in (PROJECT / "src" / part).rglob("*.rs")]
    product = [file for file in sorted(files) if "tests" not in str(file) and file.stem != "vectors"]
    sites = [site for file in product for site in sites_in(PROJECT, file)]
    count = min(options.count, len(sites))
    mutants = dict(enumerate(sorted(random.Random(options.seed).sample(sites, count))))
    write_tree(mutants, count)
    missed, tests = set(mutants), build_tests()

    def hunt(test: Test) -> None:
        for turn in in_turns(missed & test.reaches, mutants):
            for number in test.catches(turn, count):
                missed.discard(number)
                print(f"caught by {test.name}: {mutants[number]}", file=sys.stderr)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda test: test.survey(count), tests))
        list(pool.map(hunt, sorted(tests, key=lambda test: test.seconds)))
    for number in sorted(missed):
        print(f"missed {number}: {mutants[number]}")
    print(f"{len(sites)} sites, {count} drawn, {len(mutants)} compile, {len(mutants) - len(missed)} caught")


if __name__ == "__main__":
    main()
