"""Runs Quadriga's benchmarks beside their peers and prints the table of docs/benchmarks.md.

Needs an NVIDIA GPU, CuPy, SciPy and threadpoolctl.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
GEMM_ORDER = 8192
CHOLESKY_ORDER = 16384


@dataclass
class Timing:
    name: str
    seconds: float

    def shown(self, flops: float) -> str:
        return f"{self.seconds * 1e3:.1f} ms, {flops / self.seconds / 1e12:.2f} TFLOP/s"


def ours(binary: Path, benchmark: str, order: int, devices: str) -> Timing:
    command = [str(binary), "bench", benchmark, f"--size={order}", f"--devices={devices}", "--json"]
    return Timing(
        "Quadriga", json.loads(subprocess.check_output(command))["benchmarks"][0]["seconds"]
    )


def peer(script: str, benchmark: str, order: int) -> Timing:
    output = subprocess.check_output([sys.executable, str(PEERS / script), benchmark, str(order)])
    result = json.loads(output)
    return Timing(result["peer"], result["seconds"])


def speed_row(work: str, flops: float, mine: Timing, other: Timing) -> str:
    ratio = other.seconds / mine.seconds
    return f"| {work} | {mine.shown(flops)} | {other.name}: {other.shown(flops)} | {ratio:.2f}x |"


def memory_row(binary: Path, where: str, devices: str) -> str:
    command = [str(binary), "solve", f"spd:{CHOLESKY_ORDER}", f"--devices={devices}", "--json"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    peak, matrix = usage.ru_maxrss / 2**20, 8 * CHOLESKY_ORDER**2 / 2**30
    work = f"Peak host memory of `solve spd:{CHOLESKY_ORDER}`, {where}"
    return f"| {work} | {peak:.2f} GiB | the matrix: {matrix:.2f} GiB | {peak / matrix:.2f}x |"


def rows(binary: Path) -> Iterator[str]:
    yield "| Work | Quadriga | Beside | Ratio |\n|---|---|---|---|"
    yield speed_row(
        f"f64 A·Bᵀ, n = {GEMM_ORDER}, GPU",
        2 * GEMM_ORDER**3,
        ours(binary, "gemm", GEMM_ORDER, "gpu"),
        peer("nvidia.py", "gemm", GEMM_ORDER),
    )
    work, flops = f"f64 Cholesky, n = {CHOLESKY_ORDER}", CHOLESKY_ORDER**3 / 3
    on_gpu = ours(binary, "cholesky", CHOLESKY_ORDER, "gpu")
    yield speed_row(f"{work}, GPU", flops, on_gpu, peer("nvidia.py", "cholesky", CHOLESKY_ORDER))
    on_both = ours(binary, "cholesky", CHOLESKY_ORDER, "cpu,gpu")
    yield speed_row(f"{work}, GPU and cores", flops, on_both, Timing("GPU alone", on_gpu.seconds))
    on_cores = ours(binary, "cholesky", CHOLESKY_ORDER, "cpu")
    yield speed_row(
        f"{work}, cores", flops, on_cores, peer("openblas.py", "cholesky", CHOLESKY_ORDER)
    )
    yield memory_row(binary, "cores", "cpu")
    yield memory_row(binary, "GPU", "gpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of quadriga")
    for row in rows(parser.parse_args().binary.resolve()):
        print(row, flush=True)


if __name__ == "__main__":
    main()
