#!/usr/bin/env python3
"""Checks the manual's links, the code's mentions of its pages, and its excerpts from examples."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Their code is the first that a user copies, so it must be code that the tests run.
EXCERPTING = ["README.md", "docs/tutorial.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def tracked(*patterns: str) -> list[Path]:
    listing = subprocess.check_output(["git", "ls-files", "-z", *patterns], cwd=ROOT, text=True)
    return [ROOT / name for name in listing.split("\0") if name]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def prose(page: Path) -> str:
    return BLOCK.sub("", read(page))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link that stays in the repository."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text)
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def broken_links() -> Iterator[str]:
    linked = set()
    for page in tracked("*.md"):
        for target, anchor in links(page):
            if not target.exists():
                yield f"{page} links to {target}, which does not exist"
            elif anchor and anchor not in anchors(target):
                yield f"{page} links to #{anchor}, which is no heading of {target}"
            if target != page:
                linked.add(target)
    yield from (f"no page links to {path}" for path in tracked("docs") if path not in linked)


def broken_mentions() -> Iterator[str]:
    for source in tracked("*.rs", "*.cl", "*.py", "*.pyi", "*.toml"):
        for name in re.findall(r"\bdocs/[\w/-]+\.md", read(source)):
            if not (ROOT / name).exists():
                yield f"{source} mentions {name}, which does not exist"


def unindented(code: str) -> str:
    return "".join(f"\n{line.strip()}" for line in code.splitlines()) + "\n"


def stale_excerpts() -> Iterator[str]:
    sources = tracked("*examples/*.rs", "*examples/*.py", "*examples/*.cl")
    examples = [unindented(read(source)) for source in sources]
    for name in EXCERPTING:
        for language, code in BLOCK.findall(read(ROOT / name)):
            is_quoted = any(unindented(code) in example for example in examples)
            if language in ("rust", "python", "c") and not is_quoted:
                yield f"{name} has code that is in no example:\n{code}"


if __name__ == "__main__":
    sys.exit("\n".join([*broken_links(), *broken_mentions(), *stale_excerpts()]) or None)
