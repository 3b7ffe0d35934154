"""What each table of docs/benchmarks.md measures."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from programs import Programs, mpirun
from rows import (
    Figure,
    Kind,
    Row,
    alone,
    beside,
    beside_rate,
    byte_rate,
    fastest,
    flop_rate,
    memory,
)

SPINS = [500 * 2**step for step in range(9)]


def products(programs: Programs) -> Iterator[Row]:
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
    peers = programs.peer_cases("cublas.py", [",".join(map(str, case[1:])) for case in cases])
    for (name, real, ops, m, n, k, beta), peer in zip(cases, peers, strict=True):
        size = f"n = {n}" if m == n == k else f"{m} × {n}, k = {k}"  # noqa: RUF001
        # A process for each, so that the GPU rests between them as it does for cuBLAS.
        ours, work = programs.ours(name, m, "gpu"), f"{real} {'C + ' * beta}{forms[ops]}, {size}"
        yield beside(work, ours, peer, flop_rate(2 * m * n * k))


def pocl(programs: Programs) -> Iterator[Row]:
    order = 1024
    figures = programs.several(["gemm", "gemm-f32"], order, "opencl:pocl")
    for real, ours in zip(["f64", "f32"], figures, strict=True):
        (peer,) = programs.peer("clblast.py", "portable", order, real)
        yield beside(f"{real} A·Bᵀ, n = {order}, PoCL", ours, peer, flop_rate(2 * order**3))


def factors(programs: Programs) -> Iterator[Row]:
    for name, method, order, thirds in [
        ("Cholesky", "cholesky", 16384, 1),
        ("Cholesky", "cholesky", 32768, 1),
        ("LU", "lu", 16384, 2),
        ("QR", "qr", 16384, 4),
    ]:
        ours = programs.ours(method, order, "gpu")
        (peer,) = programs.peer("cusolver.py", method, order)
        yield beside(f"f64 {name}, n = {order}", ours, peer, flop_rate(thirds * order**3 / 3))

    order = 16384
    for name, method, thirds in [("Positive definite", "cholesky", 1), ("General", "lu", 2)]:
        ours = programs.ours(f"{method}-from-host", order, "cpu,gpu")
        peer = fastest(programs.peer("from_host.py", method, order))
        work = f"{name} solve, n = {order}, from host to host"
        yield beside(work, ours, peer, flop_rate(thirds * order**3 / 3))


def dense(programs: Programs) -> Iterator[Row]:
    order = 16384
    work, rate = f"f64 Cholesky, n = {order}", flop_rate(order**3 / 3)
    on_gpu = programs.ours("cholesky", order, "gpu").called("GPU alone")
    on_both = programs.ours("cholesky", order, "cpu,gpu")
    yield beside(f"{work}, GPU and cores", on_both, on_gpu, rate, Kind.OWN)
    on_cores = programs.ours("cholesky", order, "cpu")
    (openblas,) = programs.peer("openblas.py", "cholesky", order)
    yield beside(f"{work}, cores", on_cores, openblas, rate)

    for where, devices in [("cores", "cpu"), ("GPU", "gpu")]:
        peak = programs.peak("solve", f"spd:{order}", f"--devices={devices}")
        work = f"Peak host memory of `solve spd:{order}`, {where}"
        yield beside(work, peak, Figure("the matrix", 8 * order**2), memory, Kind.MEMORY)


def arrays(programs: Programs) -> Iterator[Row]:
    length, order = 2**28, 2**14
    (copy,), (cublas,) = (programs.peer("arrays.py", peer, length) for peer in ("copy", "dot"))
    vectors = {
        "exp": ("`exp(x) * x`, 2^28 f32", 2, copy),
        "formula": ("F, 2^28 f32", 3, copy),
        "dot": ("Dot, 2^28 f32", 2, cublas),
        "sum": ("Sum, 2^28 f32", 1, copy),
    }
    matrices = {
        "transpose": ("Transpose, 16384² f32", 2, copy),
        "row-sums": ("Row sums, 16384² f32", 1, copy),
        "column-sums": ("Column sums, 16384² f32", 1, copy),
    }
    for cases, size in [(vectors, length), (matrices, order)]:
        figures = programs.several(list(cases), size, "cpu,gpu")
        for (work, passes, other), ours in zip(cases.values(), figures, strict=True):
            yield beside_rate(f"{work}, GPU", ours, 4 * passes * length, other, 8 * length)
    long = 2**32 + 2**20 + 3
    ours = programs.ours("long-sum", long, "gpu")
    yield beside_rate("Sum of 2^32 + 2^20 + 3 bytes as u64, GPU", ours, long, copy, 8 * length)
    dot, total = programs.several(["dot", "sum"], length, "cpu")
    yield alone("Dot, 2^28 f32, cores", dot, byte_rate(8 * length))
    yield alone("Sum, 2^28 f32, cores", total, byte_rate(4 * length))

    length = 2**26
    ours = programs.ours("formula-f64", length, "cpu")
    (numexpr,) = programs.peer("arrays.py", "numexpr", length)
    yield beside("F, 2^26 f64, cores", ours, numexpr, byte_rate(24 * length))
    ours = programs.ours("small-formula", 1000, "cpu,gpu")
    (numpy,) = programs.peer("arrays.py", "numpy", 1000)
    yield beside("F on 1,000 f64, evaluated and read", ours, numpy)


def fft(programs: Programs) -> Iterator[Row]:
    points = 2**26
    types = [("", "c32", "c32"), ("-c64", "c64", "c64"), ("-real", "f32", "Real f32")]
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
    figures = programs.several(list(cases), points, "gpu")
    work = [f"{'torch' if name == 'fft-filter' else 'cufft'},{cases[name][1]}" for name in cases]
    peers = programs.peer_cases("fourier.py", work)
    for name, ours, peer in zip(cases, figures, peers, strict=True):
        yield beside(f"{cases[name][0]}, GPU", ours, peer)

    for title, length in [("1000", 1000), ("2^20", 2**20)]:
        # NVIDIA's driver has a cache of its own.
        new = programs.ours("fft-plan", length, "gpu", CUDA_CACHE_DISABLE="1")
        yield alone(f"A plan for {title}, new, GPU", new)
        cached = programs.ours("fft-plan-cached", length, "gpu")
        yield alone(f"A plan for {title}, cached on disk, GPU", cached)

    names = ["fft-1024", "fft-2d", "fft-3d"]
    figures = programs.several(names, points, "cpu")
    for library in ("scipy", "fftw"):
        work = [f"{library},{cases[name][1]}" for name in names]
        # The check's own threads would still be spinning during the next run.
        peers = programs.peer_cases("fourier.py", work, OPENBLAS_NUM_THREADS="1")
        for name, ours, peer in zip(names, figures, peers, strict=True):
            yield beside(f"{cases[name][0]}, cores", ours, peer)


def sparse(programs: Programs) -> Iterator[Row]:
    def viennacl(side: int) -> Figure:
        return fastest(programs.peer("viennacl_cg", "nvidia", side))

    side, entries = 256, 10**8
    cases = f"poisson,{side}", f"power-law,{entries}", f"cg,{side}"
    stencil, power_law, cupy = programs.peer_cases("cusparse.py", cases)
    product, solve = programs.several(["sparse-poisson", "cg"], side**3, "gpu")
    yield beside(f"Product, Poisson {side}³, GPU", product, stencil)
    ours = programs.ours("sparse-power-law", entries, "gpu")
    yield beside("Product, power law of 10^8 entries, GPU", ours, power_law)
    yield beside(f"CG, Poisson {side}³, GPU", solve, cupy)
    yield beside(f"CG, Poisson {side}³, GPU", solve, viennacl(side))
    yield beside("CG, Poisson 32³, GPU", programs.ours("cg", 32**3, "gpu"), viennacl(32))

    # An iteration passes over 7 values of the matrix and 10 of vectors for each row.
    seconds = programs.ours("dot", 2**28, "cpu").value / 2**31 * (17 * 8 * side**3)
    ours, dot = programs.ours("cg-iteration", side**3, "cpu"), Figure("a dot of its bytes", seconds)
    yield beside(f"Iteration of CG, Poisson {side}³, cores", ours, dot, kind=Kind.OWN)


def multigrid(programs: Programs) -> Iterator[Row]:
    plain, *figures = programs.several(["cg", "multigrid", "multigrid-whole"], 256**3, "cpu,gpu")
    for when, ours in zip(["after set-up", "with set-up"], figures, strict=True):
        work = f"CG with multigrid, Poisson 256³, GPU, {when}"
        yield beside(work, ours, plain.called("plain CG"), kind=Kind.OWN)
    ours = programs.ours("multigrid-whole", 128**3, "cpu")
    (peer,) = programs.peer("pyamg_cg.py", 128)
    yield beside("CG with multigrid, Poisson 128³, cores, with set-up", ours, peer)


def reading(programs: Programs) -> Iterator[Row]:
    order = 2_000_000
    for name, how in [("read", "by columns"), ("read-shuffled", "shuffled")]:
        ours, (peer,) = programs.ours(name, order, "cpu"), programs.peer("mmread.py", order, how)
        yield beside(f"Reading a 1 GB `.mtx`, {how}", ours, peer)


def smallest_task(workers: int, sweep: Sequence[Figure]) -> Figure:
    """The spin at which the workers are 50% efficient, interpolated on a logarithmic scale."""
    name = sweep[0].name
    if any(figure.failed for figure in sweep):
        return Figure(name, math.nan)
    points = [
        (spin * 1e-9, spin * 1e-9 / workers / figure.value)
        for spin, figure in zip(SPINS, sweep, strict=True)
    ]
    print(name, workers, [round(share, 2) for _, share in points], file=sys.stderr)
    for (short, below), (long, above) in reversed(list(pairwise(points))):
        if below < 0.5 <= above:
            return Figure(name, short * (long / short) ** ((0.5 - below) / (above - below)))
    return Figure(name, points[0][0] if points[0][1] >= 0.5 else math.inf)


def tasks(programs: Programs) -> Iterator[Row]:
    ours = programs.ours("empty-task", 5000, "cpu:4")
    (starpu,) = programs.peer("starpu_stencil", 4, 5000, 0)
    yield beside("Empty four-operand task, 4 workers", ours, starpu)

    spins = ",".join(map(str, SPINS))
    for workers in (4, 15):
        sweeps = [programs.peer("gomp_stencil", workers, 20000, spins, OMP_WAIT_POLICY="active")]
        # Debian builds StarPU for at most 4 workers.
        if workers == 4:
            sweeps.append(programs.peer("starpu_stencil", workers, 20000, spins))
        best = fastest(smallest_task(workers, sweep) for sweep in sweeps)
        sweep = [programs.ours("stencil", spin, f"cpu:{workers}") for spin in SPINS]
        ours, work = smallest_task(workers, sweep), f"Smallest task at 50% efficiency, {workers}"
        if math.inf in (ours.value, best.value):
            programs.fail(f"with {workers} workers, a side never reached 50% efficiency")
            ours, best = (
                Figure(f.name, math.nan) if math.isinf(f.value) else f for f in (ours, best)
            )
        yield beside(f"{work} workers", ours, best)

    ours = programs.ours("chain", 10000, "gpu")
    (bare,) = programs.peer("bare_chain", "nvidia", 10000)
    yield beside("Link of a chain of GPU tasks", ours, bare)

    order = 2048
    ours, tiles = programs.ours("cholesky", order, "cpu:4"), "128,192,256,320,512"
    (starpu,) = programs.peer("starpu_cholesky", 4, order, tiles, OPENBLAS_NUM_THREADS="1")
    yield beside(f"f64 Cholesky, n = {order}, 4 workers", ours, starpu, flop_rate(order**3 / 3))

    order = 32768
    resident = programs.ours("gemm", order, "gpu").called("resident")
    ours = programs.ours("gemm-from-host", order, "gpu", f"--device-memory={3 * 8 * order**2 // 4}")
    work = f"f64 A·Bᵀ, n = {order}, from host memory, GPU capped at a quarter of the data"
    yield beside(work, ours, resident, flop_rate(2 * order**3), Kind.OWN)

    idle = programs.ours("idle", 500, "cpu,gpu")
    yield alone("Idle runtime on the cores and the GPU", idle, "{:.2%} of a core".format)
    peak = programs.peak("bench", "empty-task", "--size=2500000", "--devices=cpu:4")
    yield alone("Peak memory, ten million tasks at a time", peak, memory)


def ranks(programs: Programs) -> Iterator[Row]:
    order, side, whole = 16384, 256, "one process of 16 cores"
    work, rate = f"f64 Cholesky, n = {order}, 4 ranks of 4 cores", flop_rate(order**3 / 3)
    four, four_peak = programs.ours_with_peak("cholesky", order, "cpu:4", ranks=4)
    one, one_peak = programs.ours_with_peak("cholesky", order, "cpu:16")
    yield beside(work, four, one.called(whole), rate, Kind.OWN)
    peak = "Peak memory of a rank in that run"
    yield beside(peak, four_peak, one_peak.called("one process"), memory, Kind.MEMORY)
    skipped = programs.ours("skipped-task", 64, "cpu:4", ranks=4)
    yield alone("A task with three operands that a rank skips", skipped)

    four_cg = programs.ours("distributed-cg", side, "cpu:4", ranks=4)
    one_cg = programs.ours("cg-iteration", side**3, "cpu:16").called(whole)
    iteration = f"Iteration of CG, Poisson {side}³, 4 ranks of 4 cores"
    yield beside(iteration, four_cg, one_cg, kind=Kind.OWN)

    blocks = os.environ.get("SCALAPACK_BLOCKS", "128,256,384")
    scalapack = fastest(
        figure
        for binding in ("core:overload-allowed", "none")
        for figure in programs.peer(
            "scalapack_cholesky", order, blocks, launcher=mpirun(16, binding)
        )
    )
    yield beside(work, four, scalapack, rate)


def python(programs: Programs) -> Iterator[Row]:
    for work, name, size, devices in [
        ("f64 A·Bᵀ, n = 8192", "gemm", 8192, "gpu"),
        ("c32 FFT, 1024, 2^26 points", "fft-1024", 2**26, "gpu"),
        ("c64 FFT, 1024, 2^26 points", "fft-1024-c64", 2**26, "gpu"),
        ("CG, Poisson 256³", "cg", 256**3, "gpu"),
        ("F, 2^28 f32", "formula", 2**28, "cpu,gpu"),
    ]:
        rust = programs.ours(name, size, devices).called("from Rust")
        (ours,) = programs.peer("from_python.py", f"{name},{size}", QUADRIGA_DEVICES=devices)
        yield beside(f"{work}, GPU, from Python", ours, rust, kind=Kind.OWN)

    transforms = {
        "c64, 1024, 2^19 points": f"c64,1024,1,{2**19}",
        "c64, 1024, 2^24 points": f"c64,1024,1,{2**24}",
        "c64, 2^22": f"c64,{2**22},1,{2**22}",
        "real f64, 4096²": f"f64,4096,2,{2**24}",
        "c32, 256³": f"c32,256,3,{2**24}",
    }
    # The check's own threads would still be spinning during the next run.
    backend, *peers = (
        programs.peer_cases(
            "from_python.py",
            [f"{side},{case}" for case in transforms.values()],
            OPENBLAS_NUM_THREADS="1",
        )
        for side in ("backend", "scipy", "scipy-all")
    )
    for title, ours, *others in zip(transforms, backend, *peers, strict=True):
        for other in others:
            yield beside(f"Backend of `scipy.fft`, {title}", ours, other)


SECTIONS: dict[str, Callable[[Programs], Iterator[Row]]] = {
    section.__name__: section
    for section in [
        products,
        pocl,
        factors,
        dense,
        arrays,
        fft,
        sparse,
        multigrid,
        reading,
        tasks,
        ranks,
        python,
    ]
}
