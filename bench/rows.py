"""A row of a table of benchmarks, and how its figures are worded."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

FAILED = "**failed**"

Unit: TypeAlias = Callable[[float], str]


@dataclass(frozen=True)
class Figure:
    """Seconds, or bytes of memory. NaN if its program failed, which carries through arithmetic."""

    name: str
    value: float

    @property
    def failed(self) -> bool:
        return math.isnan(self.value)

    def called(self, name: str) -> "Figure":
        return Figure(name, self.value)

    def shown(self, unit: Unit) -> str:
        return FAILED if self.failed else unit(self.value)


def fastest(figures: Iterable[Figure]) -> Figure:
    """A failure wins, since it might have been the fastest."""
    return min(figures, key=lambda figure: -math.inf if figure.failed else figure.value)


class Kind(Enum):
    """What a ratio compares. The value follows the ratio on the page."""

    PEER = ""
    OWN = " (own)"
    MEMORY = " (memory)"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str = ""
    ratio: float | None = None
    """Above 1 where Quadriga takes less time or memory."""
    kind: Kind = Kind.PEER


def significant(number: float) -> str:
    """Three digits or the whole part, and never an exponent."""
    rounded = float(f"{number:.3g}")
    return f"{number:.{max(0, 2 - math.floor(math.log10(rounded))) if rounded else 0}f}"


def time(seconds: float) -> str:
    scale, name = (1e6, "µs") if seconds < 1e-4 else (1e3, "ms")
    return f"{significant(seconds * scale)} {name}"


def flop_rate(flops: float) -> Unit:
    return lambda seconds: f"{time(seconds)}, {significant(flops / seconds / 1e12)} TFLOP/s"


def byte_rate(size: int) -> Unit:
    return lambda seconds: f"{time(seconds)}, {size / seconds / 1e9:.0f} GB/s"


def memory(size: float) -> str:
    return f"{size / 2**20:.0f} MiB" if size < 2**29 else f"{size / 2**30:.2f} GiB"


def alone(work: str, ours: Figure, unit: Unit = time) -> Row:
    return Row(work, ours.shown(unit))


def beside(
    work: str, ours: Figure, other: Figure, unit: Unit = time, kind: Kind = Kind.PEER
) -> Row:
    ratio = None if ours.failed or other.failed else other.value / ours.value
    return Row(work, ours.shown(unit), f"{other.name}: {other.shown(unit)}", ratio, kind)


def beside_rate(work: str, ours: Figure, size: int, other: Figure, its_size: int) -> Row:
    """Compares bytes a second, for two sides that need not move as many bytes."""
    ratio = None if ours.failed or other.failed else size / ours.value / (its_size / other.value)
    its_cell = f"{other.name}: {other.shown(byte_rate(its_size))}"
    return Row(work, ours.shown(byte_rate(size)), its_cell, ratio)
