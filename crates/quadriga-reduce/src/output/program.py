"""Runs one kernel on every OpenCL device, and says where it goes wrong. Needs PyOpenCL.

    python3 repro.py      every device, each in a process of its own
    python3 repro.py N    only device N, in this process

Exit status: 0 no fault; 1 a fault; 2 no device.
"""

from __future__ import annotations

import contextlib
import ctypes
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

# A driver that brings a newer C++ library does not load once NumPy has loaded the system's.
with contextlib.suppress(OSError):
    loader = ctypes.CDLL("libOpenCL.so.1")
    loader.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))

import numpy as np
import pyopencl as cl

RIGHT, FAULT, NO_DEVICE = range(3)


@dataclass
class Argument:
    name: str
    kind: str  # "value", "buffer", "same", "local" or "null"
    data: Any = None  # before the launch; for "local", a size
    expected: Any = None  # after it, if that is known
    offset: int = 0  # of the kernel's pointer into the buffer, in bytes
    same_as: int | None = None  # the argument whose buffer it shares


@dataclass
class Comparison:
    """One scalar in each of some elements of a buffer."""

    argument: int
    member: str
    dtype: str
    offset: int
    stride: int
    elements: range
    relative: float
    absolute: float


@dataclass
class Case:
    source: str = ""
    options: str = ""
    kernel: str = ""
    global_size: list[int] = field(default_factory=list)
    local_size: list[int] | None = None
    global_offset: list[int] | None = None
    seconds: int = 0
    arguments: list[Argument] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)


CASE = Case()


def compare(what: Comparison, result: np.ndarray[Any, Any]) -> int:
    """Returns how many values are wrong, and prints the first few."""
    argument = CASE.arguments[what.argument]
    start = what.elements.start * what.stride + what.offset
    got, right = (
        np.ndarray(len(what.elements), what.dtype, data, start, (what.stride,))
        for data in (result, argument.expected)
    )
    is_right = got == right
    if right.dtype.kind == "f":
        is_right = np.isclose(got, right, what.relative, what.absolute, equal_nan=True)
    wrong = np.flatnonzero(~is_right)
    for k in wrong[:4]:
        place = f"{argument.name}[{what.elements[k]}]{what.member}"
        print(f"  {place} is {got[k]!s} and should be {right[k]!s}")
    return len(wrong)


def binding(index: int, buffers: dict[int, cl.Buffer]) -> object:
    argument = CASE.arguments[index]
    if argument.kind == "local":
        return cl.LocalMemory(argument.data)
    if argument.kind in ("value", "null"):
        return argument.data
    buffer = buffers[index if argument.same_as is None else argument.same_as]
    return buffer[argument.offset :] if argument.offset else buffer


def run(device: cl.Device) -> int:
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, CASE.source).build(CASE.options.split(), cache_dir=False)
    kernel = cl.Kernel(program, CASE.kernel)
    buffers = {
        index: cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=argument.data)
        for index, argument in enumerate(CASE.arguments)
        if argument.kind == "buffer"
    }
    bindings = [binding(index, buffers) for index in range(len(CASE.arguments))]
    for index, bound in enumerate(bindings):
        kernel.set_arg(index, bound)
    cl.enqueue_nd_range_kernel(queue, kernel, CASE.global_size, CASE.local_size, CASE.global_offset)
    queue.finish()

    wrong = 0
    for comparison in CASE.comparisons:
        result = np.empty_like(CASE.arguments[comparison.argument].data)
        cl.enqueue_copy(queue, result, buffers[comparison.argument])
        wrong += compare(comparison, result)
    print(f"  FAULT: {wrong} wrong" if wrong else "  right" if CASE.comparisons else "  finished")
    return FAULT if wrong else RIGHT


def run_apart(number: int) -> int:
    command = [sys.executable, "-u", __file__, str(number)]
    try:
        status = subprocess.run(command, timeout=CASE.seconds, check=False).returncode
    except subprocess.TimeoutExpired:
        print(f"  FAULT: not finished after {CASE.seconds} s", flush=True)
        return FAULT
    if status < 0:
        print(f"  FAULT: crashed ({signal.strsignal(-status)})", flush=True)
    return RIGHT if status == 0 else FAULT


def main() -> int:
    try:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error:
        devices = []
    number = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    if number not in range(len(devices)):
        print("no such OpenCL device")
        return NO_DEVICE
    if len(sys.argv) == 1:
        return max(map(run_apart, range(len(devices))))
    device = devices[number]
    print(f"{number}: {device.platform.name}, {device.name}, driver {device.driver_version}")
    try:
        return run(device)
    except cl.Error as error:
        print(f"  FAULT: {error}")
        return FAULT


if __name__ == "__main__":
    sys.exit(main())
