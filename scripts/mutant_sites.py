"""Finds the places where Rust source can be given a fault, and writes many faults into one program."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

# rustfmt puts spaces around an operator, and none around a generic's brackets.
SWAPS = {
    " < ": " <= ",
    " <= ": " < ",
    " > ": " >= ",
    " >= ": " > ",
    " == ": " != ",
    " != ": " == ",
    " && ": " || ",
    " || ": " && ",
    " + ": " - ",
    " - ": " + ",
    " += ": " -= ",
    " -= ": " += ",
    " * ": " / ",
    " / ": " * ",
    ".min(": ".max(",
    ".max(": ".min(",
    "if !": "if ",
    ".rev()": "",
}
# After `=`, a comma or `move`, two bars open a closure.
OPERATOR = re.compile("(?<![=,])(?<!move)(?:" + "|".join(map(re.escape, SWAPS)) + ")")
NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"|//.*')
# A body cannot be written twice where its type is a closure's, nor hold a switch where it is constant.
FUNCTION = re.compile(r"^( *)(?:pub\S* )?fn \w(?:(?!-> impl)[^{;]|; )*\{\n((?:\1 .*\n|\n)*)\1\}$", re.MULTILINE)

SWITCH = """
/// The first of these mutants that is switched on. Notes once that they were reached.
fn mutant_among(numbers: &[usize]) -> Option<usize> {
    use std::io::Write;
    use std::sync::{LazyLock, Once};
    static REACHED: [Once; COUNT] = [const { Once::new() }; COUNT];
    static IS_ON: LazyLock<Vec<bool>> =
        LazyLock::new(|| std::env::var("YARNSIM_MUTANTS").unwrap().chars().map(|mark| mark == '1').collect());
    REACHED[numbers[0]].call_once(|| {
        if let Ok(path) = std::env::var("YARNSIM_MUTANTS_REACHED") {
            let line: String = numbers.iter().map(|number| format!("{number} ")).collect();
            let _ = std::fs::File::options().append(true).open(path).unwrap().write_all(line.as_bytes());
        }
    });
    numbers.iter().copied().find(|&number| IS_ON[number])
}
"""


@dataclass(frozen=True, order=True)
class Site:
    path: Path
    body: tuple[int, int]
    offset: int
    line: int
    operator: str
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: `{self.operator.strip()}` to `{SWAPS[self.operator].strip()}` in {self.text}"


def sites_in(project: Path, path: Path) -> Iterator[Site]:
    source = (project / path).read_text()
    code = NOT_CODE.sub(lambda found: "_" * len(found[0]), source.split("#[cfg(test)]\nmod tests {")[0])
    for function in FUNCTION.finditer(code):
        for found in OPERATOR.finditer(code, *function.span(2)):
            line = source.count("\n", 0, found.start())
            text = source.split("\n")[line].strip()
            yield Site(path, function.span(2), found.start(), line + 1, found[0], text)


def with_mutants(source: str, mutants: dict[int, Site]) -> tuple[str, dict[int, range]]:
    """Gives each function a copy of its body for each of its mutants. Also returns the lines of each copy."""
    text, done, lines = "", 0, {}
    for (start, end), group in groupby(sorted(mutants, key=mutants.__getitem__), lambda number: mutants[number].body):
        numbers = list(group)
        text += f"{source[done:start]}match crate::mutant_among(&{numbers}) {{\n"
        for number in numbers:
            site, first = mutants[number], text.count("\n") + 1
            body = source[start : site.offset] + SWAPS[site.operator] + source[site.offset + len(site.operator) : end]
            text += f"Some({number}) => {{\n{body}}}\n"
            lines[number] = range(first, text.count("\n") + 1)
        text += f"_ => {{\n{source[start:end]}}}}}\n"
        done = end
    return text + source[done:], lines
