"""Runs Quadriga's benchmarks beside their peers, and rewrites the tables and the chart of
docs/benchmarks.md, which says what each section needs. The exit status is 1 if anything failed."""

import argparse
import os
import signal
import sys
import time
import traceback
from datetime import date
from pathlib import Path

import machine
import page
from programs import Programs
from rows import Row
from sections import SECTIONS


def run_section(name: str, programs: Programs, path: Path, where: str) -> None:
    """Prints the rows as they come, and then replaces the table, even if parts of it failed."""
    rows: list[Row] = []
    caption, started = f"{date.today()}. {where}.", time.monotonic()
    print(f"\n{name}\n\n{page.HEADING}", flush=True)
    try:
        for row in SECTIONS[name](programs):
            print(page.line(row), flush=True)
            rows.append(row)
    except Exception as error:
        traceback.print_exc()
        programs.fail(f"the section {name} stopped early: {error!r}")
        caption += " **Failed before its last row.**"
    page.write(path, name, rows, caption)
    print(f"\n{caption} It took {time.monotonic() - started:.0f} s.", flush=True)


def redraw(programs: Programs, path: Path) -> None:
    try:
        # Only now, as a child's peak memory starts from what its parent holds.
        import chart
    except ImportError as error:
        programs.fail(f"the chart is out of date ({error}); with matplotlib, run bench/chart.py")
    else:
        chart.redraw(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quadriga", type=Path, help="a release build of quadriga")
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=SECTIONS,
        metavar="SECTION",
        help=f"run these, in this order, and keep the other tables: {', '.join(SECTIONS)}",
    )
    parser.add_argument(
        "--peers",
        type=Path,
        default=page.PAGE.parent.parent / "target" / "peers",
        help="the folder of the programs that bench/peers/Makefile builds",
    )
    parser.add_argument("--page", type=Path, default=page.PAGE, help="the page to rewrite")
    parser.add_argument(
        "--limit",
        type=float,
        default=600,
        metavar="SECONDS",
        help="a program that runs longer has failed (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if not (arguments.quadriga.is_file() and os.access(arguments.quadriga, os.X_OK)):
        parser.error(f"{arguments.quadriga} is not a program; build it with cargo build --release")
    if not 0 < arguments.limit <= 86400:
        parser.error(f"--limit is {arguments.limit:g}, but must be above 0 and at most 86400")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names, tables = list(dict.fromkeys(arguments.only or SECTIONS)), page.read(arguments.page)
    if lacking := [f"<!-- table {name} -->" for name in names if name not in tables]:
        raise page.PageError(f"{arguments.page} lacks {', '.join(lacking)}")

    # Unwinding stops the program that is running, and draws the tables that are done.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    programs = Programs(arguments.quadriga.resolve(), arguments.peers.resolve(), arguments.limit)
    where = machine.describe()
    try:
        while names:
            run_section(names[0], programs, arguments.page, where)
            del names[0]
    except KeyboardInterrupt:
        programs.fail(f"interrupted, so these tables keep their old date: {', '.join(names)}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    redraw(programs, arguments.page)
    if programs.failures:
        sys.exit("\n  ".join(["\nFAILED:", *programs.failures]))


if __name__ == "__main__":
    try:
        main()
    except (OSError, UnicodeError, page.PageError) as error:
        sys.exit(f"compare.py: {error}")
