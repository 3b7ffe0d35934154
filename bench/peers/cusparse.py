"""cuSPARSE's product and CuPy's CG: `cusparse.py poisson,SIDE power-law,ENTRIES cg,SIDE ...`."""

import sys
from functools import cache

import cupy
from cupyx.cusparse import spmv
from cupyx.scipy.sparse import csr_matrix, linalg
from problem import Array, measure, relative_error, report, uniform

PRODUCTS = 10
MEAN_ROW = 16
SHUFFLE = 2**32 + 15
TOLERANCE = 1e-8


def wait() -> None:
    cupy.cuda.Device().synchronize()


def compressed(lengths: Array, columns: Array, values: Array) -> Array:
    offsets = cupy.concatenate([cupy.zeros(1, cupy.int64), lengths.cumsum()])
    arrays = values, columns.astype(cupy.int32), offsets.astype(cupy.int32)
    return csr_matrix(arrays, shape=(len(lengths), len(lengths)))


@cache
def poisson(side: int) -> Array:
    rows = cupy.arange(side**3)[:, None]
    strides = cupy.array([side**2, side, 1, 1, 1, side, side**2])
    steps = cupy.array([-1, -1, -1, 0, 1, 1, 1])
    places = rows // strides % side + steps
    inside = (places >= 0) & (places < side)
    values = cupy.broadcast_to(cupy.where(steps == 0, 6.0, -1.0), inside.shape)
    return compressed(inside.sum(axis=1), (rows + steps * strides)[inside], values[inside])


def power_law(entries: int) -> Array:
    """The matrix of `quadriga bench sparse-power-law`."""
    order = -(-entries // MEAN_ROW)
    before = (entries * cupy.sqrt(cupy.sqrt(cupy.arange(order + 1) / order))).astype(cupy.int64)
    ranks = (cupy.arange(order) + 1) * (SHUFFLE % order) % order
    lengths = cupy.minimum(cupy.diff(before), order)[ranks]
    ends = lengths.cumsum()
    places = cupy.arange(int(ends[-1]))
    rows = cupy.searchsorted(ends, places, side="right")
    stretches = places - (ends - lengths)[rows]
    start, end = (edge * order // lengths[rows] for edge in (stretches, stretches + 1))
    position = rows.astype(cupy.uint64), stretches.astype(cupy.uint64)
    within = ((uniform(cupy, *position, 1) + 0.5) * (end - start)).astype(cupy.int64)
    return compressed(lengths, start + within, uniform(cupy, *position, 2))


def plain_product(a: Array, x: Array) -> Array:
    rows = cupy.searchsorted(a.indptr[1:], cupy.arange(a.nnz, dtype=cupy.int32), side="right")
    return cupy.bincount(rows, a.data * x[a.indices], minlength=len(x))


def product(a: Array) -> None:
    rows = cupy.arange(a.shape[0], dtype=cupy.uint64)
    x, y = uniform(cupy, rows, cupy.zeros_like(rows), 3), cupy.empty(len(rows))
    expected = plain_product(a, x)

    def reset() -> None:
        y.fill(0)
        wait()

    def run() -> None:
        for _ in range(PRODUCTS):
            spmv(a, x, y)
        wait()

    seconds = measure(reset, run, lambda: relative_error(cupy, y, expected))
    report(f"cuSPARSE, CuPy {cupy.__version__}", seconds / PRODUCTS)


def cg(a: Array) -> None:
    b = cupy.ones(a.shape[0])
    solutions: list[Array] = []

    def run() -> None:
        solutions.append(linalg.cg(a, b, rtol=TOLERANCE)[0])
        wait()

    # It judges the recurrence's residual, which may be a little below the true one.
    seconds = measure(
        wait, run, lambda: relative_error(cupy, a @ solutions.pop(), b), 2 * TOLERANCE
    )
    report(f"CuPy {cupy.__version__}", seconds)


if __name__ == "__main__":
    for case in sys.argv[1:]:
        work, size = case.split(",")
        matrix = power_law(int(size)) if work == "power-law" else poisson(int(size))
        (cg if work == "cg" else product)(matrix)
