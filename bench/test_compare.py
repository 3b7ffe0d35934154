"""The page and the chart say what was measured, whatever the programs do."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import chart
import compare
import page
import pytest
from programs import Programs
from rows import FAILED, Figure, Kind, Row, beside, fastest
from sections import SECTIONS

PAGE = """# Title

## First

Before.

<!-- table products -->
| Work | Quadriga | Beside | Ratio |
|---|---|---|---|
| old product | 1 ms | peer: 2 ms | 2.00x |

Long ago.
<!-- end -->

## Second

<!-- table pocl -->
| Work | Quadriga | Beside | Ratio |
|---|---|---|---|
| old PoCL | 2 ms | peer: 1 ms | 0.50x |
<!-- end -->

After.
"""
# As `quadriga bench` does, it gives the figures before a failure.
QUADRIGA = """
import json, sys, time
done = []
for name in (word for word in sys.argv[2:] if not word.startswith("-")):
    if name == "hang":
        time.sleep(60)
    if name == "wrong":
        print(json.dumps({"benchmarks": done, "error_message": "the result is wrong"}))
        sys.exit(1)
    done.append({"seconds": len(name)})
print(json.dumps({"benchmarks": done}))
"""


@pytest.fixture
def path(tmp_path: Path) -> Path:
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


@pytest.fixture
def programs(tmp_path: Path) -> Programs:
    (tmp_path / "quadriga").write_text(f"#!{sys.executable}{QUADRIGA}")
    (tmp_path / "quadriga").chmod(0o755)
    return Programs(tmp_path / "quadriga", tmp_path, limit_seconds=60)


def test_the_manual_has_a_table_for_each_section() -> None:
    assert list(page.read(page.PAGE)) == list(SECTIONS)


def test_a_table_reads_back_as_written_and_the_rest_is_kept(path: Path) -> None:
    rows = [
        Row("a | b <!-- end -->", "1 ms", r"peer \1: 3 ms", 3.0),
        Row("own", "1 ms", "ours: 2 µs", 0.002, Kind.OWN),
        Row("peak", "1 MiB", "matrix: 120 MiB", 120.0, Kind.MEMORY),
        Row("alone", "1 ms"),
    ]
    page.write(path, "products", rows, "Today.")
    assert page.read(path)["products"] == page.Table("First", rows, "Today.")
    assert path.read_text().startswith(PAGE[: PAGE.index("| Work")])
    assert path.read_text().endswith(PAGE[PAGE.index("<!-- end") :])


def test_a_page_saved_on_windows_with_trailing_spaces_reads_alike(path: Path) -> None:
    tables = page.read(path)
    path.write_text(PAGE.replace("\n", " \n"), "utf-8-sig", newline="\r\n")
    assert page.read(path) == tables


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAGE.replace("<!-- end -->", "", 1), "products is not closed"),
        (PAGE.replace("table pocl", "table products"), "two tables called products"),
        (PAGE.replace("0.50x", "half"), "old PoCL"),
    ],
    ids=["unclosed", "twice", "ratio"],
)
def test_a_damaged_page_is_refused(path: Path, text: str, message: str) -> None:
    path.write_text(text)
    with pytest.raises(page.PageError, match=message):
        page.read(path)


def test_a_write_that_fails_leaves_the_page_whole(path: Path) -> None:
    with pytest.raises(UnicodeError):
        page.write(path, "pocl", [Row("\udc80", "1 ms")], "Today.")
    assert path.read_text() == PAGE
    assert list(path.parent.iterdir()) == [path]


def test_a_wrong_result_costs_only_its_own_figure(programs: Programs) -> None:
    first, wrong, last = programs.several(["a", "wrong", "ccc"], 1, "cpu")
    assert (first.value, wrong.failed, last.value) == (1, True, 3)
    assert [failure.endswith("the result is wrong") for failure in programs.failures] == [True]


def test_a_program_that_hangs_fails(programs: Programs) -> None:
    programs.limit_seconds = 0.1
    assert programs.ours("hang", 1, "cpu").failed
    assert programs.failures[0].endswith("ran past 0.1 s")


def test_the_best_of_several_peers_is_unknown_if_one_is_missing(programs: Programs) -> None:
    best = fastest([Figure("slow", 5.0), *programs.peer("missing")])
    row = beside("work", Figure("Quadriga", 1.0), best)
    assert row == Row("work", "1000 ms", f"missing: {FAILED}")


def test_a_section_that_stops_early_keeps_no_old_row(
    path: Path, programs: Programs, monkeypatch: pytest.MonkeyPatch
) -> None:
    def section(_: Programs) -> Iterator[Row]:
        yield Row("new", "1 ms")
        raise KeyError("seconds")

    monkeypatch.setitem(SECTIONS, "products", section)
    compare.run_section("products", programs, path, "Here")
    table = page.read(path)["products"]
    assert table.rows == [Row("new", "1 ms")]
    assert "Here. **Failed" in table.caption
    assert programs.failures


def test_a_run_with_a_failure_writes_its_table_draws_them_all_and_says_so(
    path: Path, programs: Programs
) -> None:
    programs.quadriga.write_text("#!/bin/sh\nexit 3\n")
    path.write_text(PAGE.replace("table pocl", "table ranks"))
    command = [sys.executable, compare.__file__, str(programs.quadriga), "--only", "ranks"]
    # With nothing on the PATH, mpirun is missing too.
    run = subprocess.run(
        [*command, f"--page={path}"], env={"PATH": str(path.parent)}, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "cannot start mpirun" in run.stderr
    assert "ended with status 3" in run.stderr
    assert {row.ours for row in page.read(path)["ranks"].rows} == {FAILED}
    texts = set(ElementTree.parse(path.parent / "images" / "benchmarks.svg").getroot().itertext())
    assert {"2.00x", "Long ago.", "failed"} <= texts
    assert "0.50x" not in texts


def test_the_same_tables_give_the_same_chart(path: Path) -> None:
    drawings = set()
    for _ in range(2):
        chart.redraw(path)
        drawings.add((path.parent / "images" / "benchmarks.svg").read_bytes())
    assert len(drawings) == 1


def test_wins_losses_own_work_and_memory_look_different() -> None:
    row, others = Row("", ""), [Row("", "", kind=kind) for kind in (Kind.OWN, Kind.MEMORY)]
    styles = [chart.style(row, 0.99), *(chart.style(each, 2.0) for each in [row, *others])]
    assert len(set(styles)) == 4
