"""Runs Quadriga's benchmarks beside their peers and prints the tables of docs/benchmarks.md.

`products` needs an NVIDIA GPU and CuPy. `pocl` needs PoCL, CLBlast and NumPy.
`multigrid` needs a GPU and PyAMG.
`factors` needs an NVIDIA GPU, CuPy and PyTorch.
`dense` needs an NVIDIA GPU, SciPy and threadpoolctl. `tasks` needs an NVIDIA GPU and the
programs that `make -C bench/peers` builds. `arrays` needs an NVIDIA GPU, CuPy and numexpr.
`sparse` needs an NVIDIA GPU, CuPy and the programs that `make -C bench/peers` builds.
`ranks` needs 16 cores, Open MPI, a build with the feature `mpi`, and those programs.
`fft` needs an NVIDIA GPU, CuPy, PyTorch, SciPy and FFTW's shared libraries.
`reading` needs SciPy, and 1 GB in the temporary folder.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

HERE = Path(__file__).parent
HEADING = "| Work | Quadriga | Beside | Ratio |\n|---|---|---|---|"
SPINS = [500 * 2**step for step in range(9)]


@dataclass
class Timing:
    name: str
    seconds: float

    def shown(self, flops: float) -> str:
        if flops == 0:
            return f"{self.seconds * 1e6:.2f} µs"
        digits = 3 if self.seconds < 1e-3 else 2 if self.seconds < 1e-2 else 1
        return f"{self.seconds * 1e3:.{digits}f} ms, {flops / self.seconds / 1e12:.3g} TFLOP/s"


@dataclass
class Programs:
    quadriga: Path
    peers: Path

    def ours(self, benchmark: str, size: int, devices: str, *flags: str) -> Timing:
        return self.several([benchmark], size, devices, *flags)[0]

    def several(
        self, benchmarks: Sequence[str], size: int, devices: str, *flags: str, **variables: str
    ) -> list[Timing]:
        command = [
            str(self.quadriga),
            "bench",
            *benchmarks,
            f"--size={size}",
            f"--devices={devices}",
        ]
        output = subprocess.check_output([*command, "--json", *flags], env=os.environ | variables)
        return [
            Timing("Quadriga", result["seconds"]) for result in json.loads(output)["benchmarks"]
        ]

    def peer(self, name: str, *arguments: object, **variables: str) -> list[Timing]:
        is_script = name.endswith(".py")
        program = [sys.executable, HERE / "peers" / name] if is_script else [self.peers / name]
        command = [str(word) for word in [*program, *arguments]]
        lines = subprocess.check_output(command, env=os.environ | variables).splitlines()
        return [Timing(result["peer"], result["seconds"]) for result in map(json.loads, lines)]

    def peak_bytes(self, *arguments: str) -> int:
        return output_and_peak([str(self.quadriga), *arguments, "--json"])[1]


def output_and_peak(command: list[str]) -> tuple[bytes, int]:
    """The peak is in bytes, and is that of the largest process that the command waited for."""
    child = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert child.stdout is not None
    with child.stdout:
        output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    return output, usage.ru_maxrss * 1024


def row(work: str, mine: Timing, other: Timing, flops: float = 0) -> str:
    ratio = other.seconds / mine.seconds
    return f"| {work} | {mine.shown(flops)} | {other.name}: {other.shown(flops)} | {ratio:.2f}x |"


def factors(programs: Programs) -> Iterator[str]:
    for name, method, order, thirds in [
        ("Cholesky", "cholesky", 16384, 1),
        ("Cholesky", "cholesky", 32768, 1),
        ("LU", "lu", 16384, 2),
        ("QR", "qr", 16384, 4),
    ]:
        mine = programs.ours(method, order, "gpu")
        (peer,) = programs.peer("cusolver.py", method, order)
        yield row(f"f64 {name}, n = {order}", mine, peer, thirds * order**3 / 3)

    order = 16384
    for name, method, thirds in [("Positive definite", "cholesky", 1), ("General", "lu", 2)]:
        mine = programs.ours(f"{method}-from-host", order, "cpu,gpu")
        peer = min(programs.peer("from_host.py", method, order), key=lambda timing: timing.seconds)
        yield row(
            f"{name} solve, n = {order}, from host to host", mine, peer, thirds * order**3 / 3
        )


def products(programs: Programs) -> Iterator[str]:
    forms = {"NT": "A·Bᵀ", "NN": "A·B", "TN": "Aᵀ·B", "TT": "Aᵀ·Bᵀ"}
    names = {ops: "gemm" if ops == "NT" else f"gemm-{ops.lower()}" for ops in forms}
    squares = [(ops, n) for n in (4096, 8192) for ops in forms] + [("NT", 1024), ("NT", 4099)]
    long = 16384
    cases = [(names[ops], "f64", ops, n, n, n, 0) for ops, n in squares] + [
        ("gemm-narrow", "f64", "NN", long, 256, long, 0),
        ("gemm-shallow", "f64", "NT", long, long, 256, 0),
        ("gemm-update", "f64", "NT", long, long, 256, 1),
        ("gemm-f32", "f32", "NT", 8192, 8192, 8192, 0),
    ]
    mine = [programs.ours(name, m, "gpu") for name, _, _, m, *_ in cases]
    peers = programs.peer("cublas.py", *(",".join(map(str, case[1:])) for case in cases))
    for (_, real, ops, m, n, k, beta), ours, peer in zip(cases, mine, peers, strict=True):
        size = f"n = {n}" if m == n == k else f"{m} × {n}, k = {k}"  # noqa: RUF001
        yield row(f"{real} {'C + ' * beta}{forms[ops]}, {size}", ours, peer, 2 * m * n * k)


def pocl(programs: Programs) -> Iterator[str]:
    order = 1024
    for real, name in [("f64", "gemm"), ("f32", "gemm-f32")]:
        mine = programs.ours(name, order, "opencl:pocl")
        (peer,) = programs.peer("clblast.py", "portable", order, real)
        yield row(f"{real} A·Bᵀ, n = {order}, PoCL", mine, peer, 2 * order**3)


def dense(programs: Programs) -> Iterator[str]:
    order = 16384
    work, flops = f"f64 Cholesky, n = {order}", order**3 / 3
    on_gpu = programs.ours("cholesky", order, "gpu")
    on_both = programs.ours("cholesky", order, "cpu,gpu")
    yield row(f"{work}, GPU and cores", on_both, Timing("GPU alone", on_gpu.seconds), flops)
    on_cores = programs.ours("cholesky", order, "cpu")
    yield row(f"{work}, cores", on_cores, programs.peer("openblas.py", "cholesky", order)[0], flops)

    for where, devices in [("cores", "cpu"), ("GPU", "gpu")]:
        peak = programs.peak_bytes("solve", f"spd:{order}", f"--devices={devices}") / 2**30
        work, matrix = f"Peak host memory of `solve spd:{order}`, {where}", 8 * order**2 / 2**30
        yield f"| {work} | {peak:.2f} GiB | the matrix: {matrix:.2f} GiB | {peak / matrix:.2f}x |"


def arrays(programs: Programs) -> Iterator[str]:
    def rate(timing: Timing, size: int) -> str:
        return f"{timing.seconds * 1e3:.3g} ms, {size / timing.seconds / 1e9:.0f} GB/s"

    def streamed(work: str, mine: Timing, size: int, other: Timing, its_size: int) -> str:
        ratio = size / mine.seconds / (its_size / other.seconds)
        beside = f"{other.name}: {rate(other, its_size)}"
        return f"| {work} | {rate(mine, size)} | {beside} | {ratio:.2f}x |"

    length, order = 2**28, 2**14
    (copy,), (cublas,) = (programs.peer("arrays.py", peer, length) for peer in ("copy", "dot"))
    for work, benchmark, size, passes, other in [
        ("`exp(x) * x`, 2^28 f32", "exp", length, 2, copy),
        ("F, 2^28 f32", "formula", length, 3, copy),
        ("Dot, 2^28 f32", "dot", length, 2, cublas),
        ("Sum, 2^28 f32", "sum", length, 1, copy),
        ("Transpose, 16384² f32", "transpose", order, 2, copy),
        ("Row sums, 16384² f32", "row-sums", order, 1, copy),
        ("Column sums, 16384² f32", "column-sums", order, 1, copy),
    ]:
        mine = programs.ours(benchmark, size, "cpu,gpu")
        yield streamed(f"{work}, GPU", mine, 4 * passes * length, other, 8 * length)
    long = 2**32 + 2**20 + 3
    mine = programs.ours("long-sum", long, "gpu")
    yield streamed("Sum of 2^32 + 2^20 + 3 bytes as u64, GPU", mine, long, copy, 8 * length)
    for work, benchmark, passes in [("Dot", "dot", 2), ("Sum", "sum", 1)]:
        mine = programs.ours(benchmark, length, "cpu")
        yield f"| {work}, 2^28 f32, cores | {rate(mine, 4 * passes * length)} | | |"

    length = 2**26
    mine = programs.ours("formula-f64", length, "cpu")
    (numexpr,) = programs.peer("arrays.py", "numexpr", length)
    yield streamed("F, 2^26 f64, cores", mine, 24 * length, numexpr, 24 * length)
    mine = programs.ours("small-formula", 1000, "cpu,gpu")
    (numpy,) = programs.peer("arrays.py", "numpy", 1000)
    yield row("F on 1,000 f64, evaluated and read", mine, numpy)


def fft(programs: Programs) -> Iterator[str]:
    def line(work: str, mine: Timing, other: Timing) -> str:
        ours, its = (f"{timing.seconds * 1e3:.3g} ms" for timing in (mine, other))
        return f"| {work} | {ours} | {other.name}: {its} | {other.seconds / mine.seconds:.2f}x |"

    points, types = (
        2**26,
        [("", "c32", "c32"), ("-c64", "c64", "c64"), ("-real", "f32", "Real f32")],
    )
    cases = {
        f"fft-{side}{suffix}": (f"{title}, {side}", f"{name},{side},1,{points}")
        for suffix, name, title in types
        for side in (1024, 4096, 1000)
    } | {
        "fft-1009": ("c32, 1009", f"c32,1009,1,{points}"),
        "fft-long": ("c32, 2^20", f"c32,{2**20},1,{points}"),
        "fft-2d": ("c32, 4096²", f"c32,4096,2,{points}"),
        "fft-3d": ("c32, 256³", f"c32,256,3,{points}"),
        "fft-filter": ("c32 `ifft(fft(x) * h)`, 1024", f"c32,1024,1,{points}"),
    }
    mine = programs.several(list(cases), points, "gpu")
    work = [f"{'torch' if name == 'fft-filter' else 'cufft'},{cases[name][1]}" for name in cases]
    for name, ours, peer in zip(cases, mine, programs.peer("fourier.py", *work), strict=True):
        yield line(f"{cases[name][0]}, GPU", ours, peer)

    for title, length in [("1000", 1000), ("2^20", 2**20)]:
        # NVIDIA's driver has a cache of its own.
        (new,) = programs.several(["fft-plan"], length, "gpu", CUDA_CACHE_DISABLE="1")
        cached = programs.ours("fft-plan-cached", length, "gpu")
        for state, timing in [("new", new), ("cached on disk", cached)]:
            yield f"| A plan for {title}, {state}, GPU | {timing.seconds * 1e3:.3g} ms | | |"

    names = ["fft-1024", "fft-2d", "fft-3d"]
    mine = programs.several(names, points, "cpu")
    for library in ("scipy", "fftw"):
        work = [f"{library},{cases[name][1]}" for name in names]
        # The check's own threads would still be spinning during the next run.
        peers = programs.peer("fourier.py", *work, OPENBLAS_NUM_THREADS="1")
        for name, ours, peer in zip(names, mine, peers, strict=True):
            yield line(f"{cases[name][0]}, cores", ours, peer)


def multigrid(programs: Programs) -> Iterator[str]:
    def line(work: str, mine: Timing, other: Timing) -> str:
        beside = f"{other.name}: {other.seconds * 1e3:.0f} ms"
        ratio = other.seconds / mine.seconds
        return f"| {work} | {mine.seconds * 1e3:.0f} ms | {beside} | {ratio:.2f}x |"

    plain = Timing("our plain CG", programs.ours("cg", 256**3, "cpu,gpu").seconds)
    for when, benchmark in [("after set-up", "multigrid"), ("with set-up", "multigrid-whole")]:
        mine = programs.ours(benchmark, 256**3, "cpu,gpu")
        yield line(f"CG with multigrid, Poisson 256³, GPU, {when}", mine, plain)
    mine = programs.ours("multigrid-whole", 128**3, "cpu")
    (peer,) = programs.peer("pyamg_cg.py", 128)
    yield line("CG with multigrid, Poisson 128³, cores, with set-up", mine, peer)


def reading(programs: Programs) -> Iterator[str]:
    order = 2_000_000
    for name, how in [("read", "by columns"), ("read-shuffled", "shuffled")]:
        mine, (peer,) = programs.ours(name, order, "cpu"), programs.peer("mmread.py", order, how)
        times = f"{mine.seconds * 1e3:.0f} ms | {peer.name}: {peer.seconds * 1e3:.0f} ms"
        yield f"| Reading a 1 GB `.mtx`, {how} | {times} | {peer.seconds / mine.seconds:.2f}x |"


def sparse(programs: Programs) -> Iterator[str]:
    def timed(work: str, mine: Timing, other: Timing) -> str:
        ours, theirs = (f"{timing.seconds * 1e3:.4g} ms" for timing in (mine, other))
        return f"| {work} | {ours} | {other.name}: {theirs} | {other.seconds / mine.seconds:.2f}x |"

    def viennacl(side: int) -> Timing:
        return min(programs.peer("viennacl_cg", "nvidia", side), key=lambda timing: timing.seconds)

    side, entries = 256, 10**8
    cases = f"poisson,{side}", f"power-law,{entries}", f"cg,{side}"
    stencil, power_law, cupy = programs.peer("cusparse.py", *cases)
    mine = programs.ours("sparse-poisson", side**3, "gpu")
    yield timed(f"Product, Poisson {side}³, GPU", mine, stencil)
    mine = programs.ours("sparse-power-law", entries, "gpu")
    yield timed("Product, power law of 10^8 entries, GPU", mine, power_law)
    mine = programs.ours("cg", side**3, "gpu")
    for peer in cupy, viennacl(side):
        yield timed(f"CG, Poisson {side}³, GPU", mine, peer)
    yield timed("CG, Poisson 32³, GPU", programs.ours("cg", 32**3, "gpu"), viennacl(32))

    # An iteration passes over 7 values of the matrix and 10 of vectors for each row.
    dot = programs.ours("dot", 2**28, "cpu").seconds / 2**31 * (17 * 8 * side**3)
    mine = programs.ours("cg-iteration", side**3, "cpu")
    yield timed(f"Iteration of CG, Poisson {side}³, cores", mine, Timing("a dot of its bytes", dot))


def smallest_task(workers: int, timings: Sequence[Timing]) -> Timing:
    """The spin at which the workers are 50% efficient, interpolated on a logarithmic scale."""
    points = [
        (spin * 1e-9, spin * 1e-9 / workers / timing.seconds)
        for spin, timing in zip(SPINS, timings, strict=True)
    ]
    print(timings[0].name, workers, [round(share, 2) for _, share in points], file=sys.stderr)
    for (short, below), (long, above) in reversed(list(pairwise(points))):
        if below < 0.5 <= above:
            exponent = (0.5 - below) / (above - below)
            return Timing(timings[0].name, short * (long / short) ** exponent)
    return Timing(timings[0].name, points[0][0] if points[0][1] >= 0.5 else math.inf)


def tasks(programs: Programs) -> Iterator[str]:
    mine = programs.ours("empty-task", 5000, "cpu:4")
    (starpu,) = programs.peer("starpu_stencil", 4, 5000, 0)
    yield row("Empty four-operand task, 4 workers", mine, starpu)

    spins = ",".join(map(str, SPINS))
    for workers in (4, 15):
        sweeps = [programs.peer("gomp_stencil", workers, 20000, spins, OMP_WAIT_POLICY="active")]
        # Debian builds StarPU for at most 4 workers.
        if workers == 4:
            sweeps.append(programs.peer("starpu_stencil", workers, 20000, spins))
        best = min((smallest_task(workers, sweep) for sweep in sweeps), key=lambda t: t.seconds)
        mine = smallest_task(
            workers, [programs.ours("stencil", s, f"cpu:{workers}") for s in SPINS]
        )
        yield row(f"Smallest task at 50% efficiency, {workers} workers", mine, best)

    mine, (bare,) = (
        programs.ours("chain", 10000, "gpu"),
        programs.peer("bare_chain", "nvidia", 10000),
    )
    yield row("Link of a chain of GPU tasks", mine, bare)

    order = 2048
    mine, tiles = programs.ours("cholesky", order, "cpu:4"), "128,192,256,320,512"
    (starpu,) = programs.peer("starpu_cholesky", 4, order, tiles, OPENBLAS_NUM_THREADS="1")
    yield row(f"f64 Cholesky, n = {order}, 4 workers", mine, starpu, order**3 / 3)

    order = 32768
    resident = Timing("resident", programs.ours("gemm", order, "gpu").seconds)
    mine = programs.ours("gemm-from-host", order, "gpu", f"--device-memory={3 * 8 * order**2 // 4}")
    work = f"f64 A·Bᵀ, n = {order}, from host memory, GPU capped at a quarter of the data"
    yield row(work, mine, resident, 2 * order**3)

    idle = programs.ours("idle", 500, "cpu,gpu").seconds
    yield f"| Idle runtime on the cores and the GPU | {idle:.2%} of a core | | |"
    peak = programs.peak_bytes("bench", "empty-task", "--size=2500000", "--devices=cpu:4")
    yield f"| Peak memory, ten million tasks at a time | {peak / 2**20:.0f} MiB | | |"


def ranks(programs: Programs) -> Iterator[str]:
    def launched(count: int, binding: str = "none") -> list[str]:
        return ["mpirun", "--oversubscribe", "--bind-to", binding, "-n", str(count)]

    def ours(count: int, benchmark: str, size: int) -> tuple[Timing, int]:
        """The timing on so many ranks that share 16 cores, and the greatest peak of memory."""
        command = [*(launched(count) if count > 1 else []), str(programs.quadriga), "bench"]
        command += [benchmark, f"--size={size}", f"--devices=cpu:{16 // count}", "--json"]
        output, peak = output_and_peak(command)
        seconds = json.loads(output)["benchmarks"][0]["seconds"]
        return Timing("one rank of 16 cores", seconds), peak

    order = 16384
    work, flops = f"f64 Cholesky, n = {order}, 4 ranks of 4 cores", order**3 / 3
    (four, four_peak), (one, one_peak) = (ours(count, "cholesky", order) for count in (4, 1))
    yield row(work, four, one, flops)
    peak = f"{four_peak / 2**30:.2f} GiB | one rank: {one_peak / 2**30:.2f} GiB"
    yield f"| Peak memory of a rank in that run | {peak} | {four_peak / one_peak:.2f}x |"
    skipped, _ = ours(4, "skipped-task", 64)
    yield f"| A task with three operands that a rank skips | {skipped.shown(0)} | | |"
    (four_cg, _), (one_cg, _) = (ours(count, "distributed-cg", 256) for count in (4, 1))
    times = f"{four_cg.seconds * 1e3:.1f} ms | {one_cg.name}: {one_cg.seconds * 1e3:.1f} ms"
    ratio = one_cg.seconds / four_cg.seconds
    yield f"| An iteration of CG, Poisson 256³, 4 ranks of 4 cores | {times} | {ratio:.2f}x |"

    blocks = os.environ.get("SCALAPACK_BLOCKS", "128,256,384")
    command = [str(programs.peers / "scalapack_cholesky"), str(order), blocks]
    launchers = [launched(16, binding) for binding in ("core:overload-allowed", "none")]
    results = [json.loads(subprocess.check_output(mpirun + command)) for mpirun in launchers]
    result = min(results, key=lambda result: result["seconds"])
    yield row(work, four, Timing(result["peer"], result["seconds"]), flops)


def main() -> None:
    tables = {
        "products": products,
        "pocl": pocl,
        "factors": factors,
        "dense": dense,
        "arrays": arrays,
        "fft": fft,
        "multigrid": multigrid,
        "reading": reading,
        "sparse": sparse,
        "tasks": tasks,
        "ranks": ranks,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quadriga", type=Path, help="a release build of quadriga")
    parser.add_argument("--peers", type=Path, default=HERE.parent / "target" / "peers")
    parser.add_argument("--only", choices=tables)
    arguments = parser.parse_args()
    programs = Programs(arguments.quadriga.resolve(), arguments.peers.resolve())
    for name in [arguments.only] if arguments.only else tables:
        print(f"\n{HEADING}")
        for line in tables[name](programs):
            print(line, flush=True)


if __name__ == "__main__":
    main()
