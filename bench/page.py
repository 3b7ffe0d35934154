"""Reads and replaces the tables of docs/benchmarks.md.

A section's table stands between `<!-- table NAME -->` and `<!-- end -->`, below the heading that
the chart shows. The rest of the page is never touched.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rows import Kind, Row, significant

PAGE = Path(__file__).resolve().parent.parent / "docs" / "benchmarks.md"
HEADING = "| Work | Quadriga | Beside | Ratio |\n|---|---|---|---|"
START = re.compile(r"^<!-- table (\S+) -->[ \t]*$", re.MULTILINE)
END = "<!-- end -->"
RATIO = re.compile(r"(\d+(?:\.\d+)?)x(| \(own\)| \(memory\))")


class PageError(Exception):
    """The page is not as this module leaves it."""


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]
    caption: str


def line(row: Row) -> str:
    ratio = "" if row.ratio is None else f"{times(row.ratio)}{row.kind.value}"
    cells = [escaped(cell) for cell in (row.work, row.ours, row.beside, ratio)]
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if 0.05 <= ratio < 10 else f"{significant(ratio)}x"


def escaped(text: str) -> str:
    """Keeps a name that a program gave from ending its cell, its line or its table."""
    return " ".join(text.split()).replace("|", r"\|").replace("<", r"\<")


def read(path: Path) -> dict[str, Table]:
    """The tables by section, in the page's order."""
    text, tables = path.read_text("utf-8-sig"), {}
    for name, (start, end) in places(text).items():
        titles = re.findall(r"^#+\s(.*\S)", text[:start], re.MULTILINE)
        lines = [line.strip() for line in text[start:end].splitlines()]
        rows = [parse(line) for line in [line for line in lines if line.startswith("|")][2:]]
        caption = " ".join(line for line in lines if line and not line.startswith("|"))
        tables[name] = Table(titles[-1] if titles else name, rows, unescaped(caption))
    return tables


def write(path: Path, section: str, rows: Sequence[Row], caption: str) -> None:
    text = path.read_text("utf-8-sig")
    start, end = places(text)[section]
    table = "\n".join([HEADING, *map(line, rows)])
    replace(path, f"{text[:start]}\n\n{table}\n\n{escaped(caption)}\n{text[end:]}")


def replace(path: Path, text: str) -> None:
    """Whole or not at all."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def places(text: str) -> dict[str, tuple[int, int]]:
    """Where the text between each section's markers starts and ends."""
    found: dict[str, tuple[int, int]] = {}
    for marker in START.finditer(text):
        name, end = marker[1], text.find(f"\n{END}", marker.end())
        if end < 0 or START.search(text, marker.end(), end):
            raise PageError(f"the table {name} is not closed; put {END} after it")
        if name in found:
            raise PageError(f"there are two tables called {name}; remove one")
        found[name] = marker.end(), end
    return found


def parse(line: str) -> Row:
    cells = [unescaped(cell.strip()) for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
    match cells:
        case [work, ours, beside, ""]:
            return Row(work, ours, beside)
        case [work, ours, beside, ratio] if (found := RATIO.fullmatch(ratio)) and float(found[1]):
            return Row(work, ours, beside, float(found[1]), Kind(found[2]))
    raise PageError(f"a row needs four cells, the last empty or a ratio such as 1.25x: {line}")


def unescaped(text: str) -> str:
    return re.sub(r"\\([|<])", r"\1", text)
