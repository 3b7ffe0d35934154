"""The tutorial's program: a hot spot spreads on a square plate, by Crank and Nicolson's implicit
steps. Each is a solve by CG, whose matrix is a kernel, or a formula if there is no OpenCL device.

Its one argument is the number of points along a side, 255 by default.
"""

import sys
import time

import quadriga as qd
from quadriga.sparse.linalg import LinearOperator, cg

START, END, STEPS = 1e-3, 2e-3, 10
SOURCE = """
kernel void diffuse(double rate, global const double *x, global double *y) {
    const size_t side = get_global_size(0), col = get_global_id(0), row = get_global_id(1);
    const size_t i = row * side + col;
    const double across = (col > 0 ? x[i - 1] : 0) + (col + 1 < side ? x[i + 1] : 0);
    const double down = (row > 0 ? x[i - side] : 0) + (row + 1 < side ? x[i + side] : 0);
    y[i] = x[i] + rate * (across + down - 4 * x[i]);
}"""

side = int(sys.argv[1]) if len(sys.argv) > 1 else 255
devices = [device.name for device in qd.devices() if device.kind != "cpu"]
clock = time.perf_counter()

spacing = 1 / (side + 1)
line = qd.linspace(spacing - 0.5, 0.5 - spacing, side)
radius_squared = line**2 + line[:, None] ** 2


def exact(when: float) -> qd.ndarray:
    return (qd.exp(radius_squared / (-4 * when)) * (START / when)).ravel()


def by_formula(rate: float, x: qd.ndarray) -> qd.ndarray:
    grid = qd.zeros((side + 2, side + 2))
    grid[1:-1, 1:-1] = x.reshape(side, side)
    around = grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1]
    return x + rate * (around.ravel() - 4 * x)


def by_kernel(rate: float, x: qd.ndarray) -> qd.ndarray:
    y = qd.empty_like(x)
    kernel((side, side), rate, x, y)
    return y


if devices:
    kernel = qd.Kernel(SOURCE, "diffuse")
diffuse = by_kernel if devices else by_formula

rate = (END - START) / STEPS / (2 * spacing**2)
matrix = LinearOperator((side**2, side**2), lambda x: diffuse(-rate, x), dtype=float)
u = exact(START)
for _ in range(STEPS):
    u, info = cg(matrix, diffuse(rate, u), x0=u, rtol=1e-8)
    assert info == 0

error = float(abs(u - exact(END)).max())
print(f"{time.perf_counter() - clock:.2f} s; the largest error is {error:.1e}")
print("The kernel ran on", " or ".join(devices) or "nothing: a formula took its place")
# The scheme is of the second order in space and in time.
assert error < 20 * spacing**2 + 0.05 / STEPS**2
