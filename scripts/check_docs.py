#!/usr/bin/env python3
"""Follows the manual's links, and runs the shell commands that it shows, each page's in a scratch folder of its own.

A command has to succeed, unless its comment says "exits with N". A block whose first line is a comment with a file's
name is saved as that file. In a `console` block, each command follows a "$ " and has to print the lines below it, where
"..." stands for any lines. Samples stand in for the files that a page takes the reader to have.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = ["README.md", "CONTRIBUTING.md", "docs/**/*.md", "scenarios/README.md", "workloads/README.md"]
LINKED_PAGES = [*PAGES, "results/**/*.md", "scripts/*/README.md", "CHANGELOG.md"]
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CONSOLE_STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# These build, need Java or Slurm, or measure. Other steps of CI cover them.
LEFT_OUT = re.compile(r"\bcargo |\bperf |scripts/|\.ci/run|/venv/")
STAND_INS = {
    "my.toml": "tests/samples/scenarios/small.toml",
    "checks/small.toml": "tests/samples/scenarios/small.toml",
    "day.tsv": "tests/samples/traces/swim.tsv",
    "apps.json": "tests/samples/traces/yarn-apps.json",
    "inputsls.json": "tests/samples/traces/sls.json",
    "nodes.json": "tests/samples/nodes/sls.json",
    **dict.fromkeys(["hadoop-conf", "sample-conf", "proposed", "etc/today", "etc/proposed"], "examples/hadoop-conf"),
}
REPLACED = {"/etc/hadoop/conf": "examples/hadoop-conf", "xdg-open": "test -s"}


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def follow_links(page: Path) -> list[bool]:
    results = []
    for path, anchor in LINK.findall(prose(page)):
        target = page.parent / path if path else page
        results.append(target.exists() and (not anchor or anchor in anchors(target)))
        if not results[-1]:
            print(f"BROKEN link in {page}: {path}#{anchor}")
    return results


def matching(patterns: list[str]) -> list[Path]:
    return [page for pattern in patterns for page in sorted(ROOT.glob(pattern))]


def furnish(folder: Path, has_stand_ins: bool) -> None:
    own = {name: name for name in ["scenarios", "workloads", "examples"]}
    for name, source in (own | STAND_INS if has_stand_ins else own).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, folder / name)
        else:
            shutil.copy(ROOT / source, folder / name)


def is_printed(shown: str, printed: str) -> bool:
    lines = (r"(?:.*\n)*" if line == "..." else re.escape(line) + r"\n" for line in shown.splitlines())
    return re.fullmatch("".join(lines), printed if printed.endswith("\n") else printed + "\n") is not None


def run(command: str, folder: Path, shown: str = "...") -> bool:
    for written, stand_in in REPLACED.items():
        command = command.replace(written, stand_in)
    expected = re.search(r"# .*exits with (\d)", command)
    shell = ["bash", "-eo", "pipefail", "-c", command]
    ran = subprocess.run(shell, check=False, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if ran.returncode != (int(expected[1]) if expected else 0):
        print(f"FAILED with status {ran.returncode}: {command}\n{ran.stdout[-2000:]}")
        return False
    if not is_printed(shown, ran.stdout):
        print(f"PRINTED something else: {command}\n{ran.stdout}")
        return False
    return True


def check(page: Path) -> list[bool]:
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A newcomer's pages may take nothing for granted.
        furnish(folder, has_stand_ins=page.stem not in ("first-run", "walk-throughs"))
        for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
            if file := re.match(r"# ([\w/-]+\.\w+)\n", block):
                (folder / file[1]).parent.mkdir(parents=True, exist_ok=True)
                (folder / file[1]).write_text(block, encoding="utf-8")
            elif language == "console":
                steps = CONSOLE_STEP.findall(block.replace("\\\n", " "))
                results += [run(command, folder, shown) for command, shown in steps]
            elif language == "sh" or block.startswith("yarnsim "):
                commands = block.replace("\\\n", " ").splitlines()
                results += [run(command, folder) for command in commands if command and not LEFT_OUT.search(command)]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a file called yarnsim")
    parser.add_argument("pages", type=Path, nargs="*", help="default: the whole manual")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.binary.resolve(strict=True).parent}{os.pathsep}{os.environ['PATH']}"
    links = [result for page in arguments.pages or matching(LINKED_PAGES) for result in follow_links(page)]
    print(f"{sum(links)} of {len(links)} links lead somewhere")
    results = [result for page in arguments.pages or matching(PAGES) for result in check(page)]
    print(f"{sum(results)} of {len(results)} commands did as the manual says")
    sys.exit(not (results and all(results + links)))


if __name__ == "__main__":
    main()
