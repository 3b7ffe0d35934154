"""Times scipy.io.mmread on the file of `quadriga bench read`: mmread.py ORDER [shuffled]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from problem import Array, measure, report, uniform
from scipy import io, sparse

BANDS = 14
SHUFFLE = 2_654_435_761


def main() -> None:
    order = int(sys.argv[1])
    count, height = BANDS * order, order // BANDS
    places = np.arange(count, dtype=np.uint64)
    if sys.argv[2:] == ["shuffled"]:
        places = places * np.uint64(SHUFFLE) % np.uint64(count)
    cols, bands = np.divmod(places, np.uint64(BANDS))
    offsets = ((uniform(np, bands, cols, 1) + 0.5) * height).astype(np.uint64)
    rows = (bands * np.uint64(height) + offsets).astype(np.int32)
    values = uniform(np, bands, cols, 2)
    matrix = sparse.coo_array((values, (rows, cols.astype(np.int32))), shape=(order, order))
    results: list[Array] = []

    def check() -> float:
        (found,) = results
        pairs = [(found.row, matrix.row), (found.col, matrix.col), (found.data, matrix.data)]
        return 0.0 if all(np.array_equal(*pair) for pair in pairs) else 1.0

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "A.mtx"
        io.mmwrite(path, matrix, symmetry="general")
        seconds = measure(
            results.clear, lambda: results.append(io.mmread(path, spmatrix=False)), check
        )
    report("scipy.io.mmread", seconds)


if __name__ == "__main__":
    main()
