"""Draws every ratio in the tables of docs/benchmarks.md: `chart.py [PAGE]`."""

import io
import math
import sys
from pathlib import Path
from typing import Any

import matplotlib
import page
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.typing import RcKeyType
from rows import Kind, Row

# The chart brings its own background, so that it reads alike on light and dark pages.
PAPER, INK, FAINT, RULE = "#ffffff", "#1f2328", "#59636e", "#e1e4e8"
# Blue and orange stay apart for colour-blind readers.
STYLES = {
    "faster than the peer": ("#1f6fb5", "#1f6fb5"),
    "slower than the peer": ("#d9480f", "#d9480f"),
    "beside Quadriga's own work": ("#a5adb6", "#a5adb6"),
    "memory, not time": (PAPER, "#59636e"),
}
WIDTH_INCHES, LINE_INCHES, MARGIN_INCHES = 10.0, 0.17, 0.3
PLOT_LEFT, PLOT_WIDTH = 0.54, 0.44
# Text stays text, and the same tables give the same bytes.
SETTINGS: dict[RcKeyType, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "quadriga",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
}


def style(row: Row, ratio: float) -> tuple[str, str]:
    """The colours of a bar's face and edge."""
    faster, slower, own, memory = STYLES.values()
    by_kind = {Kind.PEER: faster if ratio >= 1 else slower, Kind.OWN: own, Kind.MEMORY: memory}
    return by_kind[row.kind]


def draw_row(axes: Axes, y: float, row: Row) -> None:
    def write(x: float, text: str, align: str, color: str) -> None:
        axes.text(x, y, text, ha=align, va="center_baseline", color=color)

    label = f"{row.work.replace('`', '')}  vs {row.beside.rpartition(': ')[0]}"
    axes.text(
        -0.01, y, label, ha="right", va="center_baseline", transform=axes.get_yaxis_transform()
    )
    if row.ratio is None:
        write(0.1, "failed", "left", FAINT)
        return
    end, (face, edge) = math.log2(row.ratio), style(row, row.ratio)
    axes.barh(y, end, height=0.68, color=face, edgecolor=edge, linewidth=0.8, clip_on=False)
    shift, align = (0.1, "left") if end >= 0 else (-0.1, "right")
    write(end + shift, page.times(row.ratio), align, edge if row.kind is Kind.PEER else FAINT)


def draw_heading(axes: Axes, y: float, table: page.Table) -> None:
    """With the table's date and machine, as sections are measured apart."""
    left, across = (0.015 - PLOT_LEFT) / PLOT_WIDTH, axes.get_yaxis_transform()
    axes.text(left, y, table.title, size=9, weight="bold", transform=across)
    caption, over_rules = table.caption.replace("**", ""), {"color": PAPER, "pad": 1}
    axes.text(1, y, caption, size=6.5, color=FAINT, ha="right", transform=across, bbox=over_rules)


def figure_of(tables: list[page.Table]) -> Figure:
    shown = [(table, [row for row in table.rows if row.beside]) for table in tables]
    shown = [(table, rows) for table, rows in shown if rows]
    ends = [math.log2(row.ratio) for _, rows in shown for row in rows if row.ratio]
    lines = sum(len(rows) + 2 for _, rows in shown) + 1
    height = lines * LINE_INCHES + 3 * MARGIN_INCHES
    figure = Figure((WIDTH_INCHES, height), facecolor=PAPER)
    axes = figure.add_axes(
        (PLOT_LEFT, MARGIN_INCHES / height, PLOT_WIDTH, lines * LINE_INCHES / height)
    )
    # A doubling more on each side leaves room for the figures.
    low, high = min([-1, *ends]) - 1.3, max([1, *ends]) + 1.3
    axes.set(xlim=(low, high), ylim=(lines, 0))
    axes.set_axis_off()
    step = math.ceil((high - low) / 12)
    for power in range(math.ceil(low / step) * step, math.floor(high) + 1, step):
        color, order = (RULE, 0) if power else (INK, 2)
        axes.axvline(power, color=color, linewidth=0.7, zorder=order, clip_on=False)
        tick = f"{2**power}x" if power >= 0 else f"1/{2**-power}"
        for y in (-0.4, lines + 1):
            axes.text(power, y, tick, ha="center", color=FAINT)

    y = 0
    for table, rows in shown:
        draw_heading(axes, y + 1.2, table)
        for index, row in enumerate(rows):
            draw_row(axes, y + 2 + index, row)
        y += len(rows) + 2
    keys = [
        Patch(facecolor=face, edgecolor=edge, label=key) for key, (face, edge) in STYLES.items()
    ]
    figure.legend(handles=keys, loc="upper center", ncols=len(keys), frameon=False)
    return figure


def redraw(path: Path) -> None:
    """Writes images/benchmarks.svg beside the page at `path`."""
    drawing, target = io.StringIO(), path.parent / "images" / "benchmarks.svg"
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(SETTINGS)
        figure = figure_of(list(page.read(path).values()))
        figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    target.parent.mkdir(exist_ok=True)
    page.replace(target, drawing.getvalue())


if __name__ == "__main__":
    try:
        redraw(Path(sys.argv[1]) if sys.argv[1:] else page.PAGE)
    except (OSError, UnicodeError, page.PageError) as error:
        sys.exit(f"chart.py: {error}")
