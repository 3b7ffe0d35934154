"""CLBlast's A·Bᵀ on an OpenCL platform's first device: `clblast.py PLATFORM ORDER f64|f32`."""

import ctypes
import sys
from ctypes import byref, c_double, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

import numpy
from problem import LARGEST_ERRORS, Array, general, measure, relative_error, report

opencl, clblast = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
PLATFORM_NAME, ANY_DEVICE, READ_WRITE = 0x0902, 0xFFFFFFFF, 1
COLUMN_MAJOR, PLAIN, TRANSPOSED = 102, 111, 112


def require(status: int, action: str) -> None:
    if status != 0:
        raise SystemExit(f"could not {action}: error {status}")


def create(function: str, *arguments: object) -> c_void_p:
    call, status = opencl[function], c_int()
    call.restype = c_void_p
    made = c_void_p(call(*arguments, byref(status)))
    require(status.value, f"call {function}")
    return made


def find_device(text: str) -> c_void_p:
    platforms, count = (c_void_p * 16)(), c_uint()
    require(opencl.clGetPlatformIDs(len(platforms), platforms, byref(count)), "find a driver")
    for platform in map(c_void_p, platforms[: count.value]):
        name, device = ctypes.create_string_buffer(1024), c_void_p()
        opencl.clGetPlatformInfo(platform, PLATFORM_NAME, c_size_t(len(name)), name, None)
        if text.lower() in name.value.decode().lower():
            status = opencl.clGetDeviceIDs(platform, c_uint64(ANY_DEVICE), 1, byref(device), None)
            require(status, "find a device")
            return device
    raise SystemExit(f"no OpenCL platform has {text!r} in its name; `clinfo -l` lists them")


def main(platform: str, order: int, precision: str) -> None:
    kinds: dict[str, tuple[Any, Any, Any]] = {
        "f64": (numpy.float64, c_double, clblast.CLBlastDgemm),
        "f32": (numpy.float32, c_float, clblast.CLBlastSgemm),
    }
    dtype, real, gemm = kinds[precision]
    a, b = (general(numpy, order, order, seed).astype(dtype, order="F") for seed in (1, 2))
    c, x = numpy.zeros_like(a), general(numpy, order, 1, 3)
    # Without BLAS, whose threads would go on spinning beside the driver's.
    expected = (a * (b * x).sum(axis=0)).sum(axis=1)

    device = find_device(platform)
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, c_uint64(0))
    size, side, zero = c_size_t(a.nbytes), c_size_t(order), c_size_t(0)
    buffers = [create("clCreateBuffer", context, c_uint64(READ_WRITE), size, None) for _ in "abc"]

    def transfer(function: str, buffer: c_void_p, matrix: Array) -> None:
        host = c_void_p(matrix.ctypes.data)
        require(opencl[function](queue, buffer, 1, zero, size, host, 0, None, None), "copy")

    def run() -> None:
        left, right, result = ((buffer, zero, side) for buffer in buffers)
        form = (COLUMN_MAJOR, PLAIN, TRANSPOSED, side, side, side)
        status = gemm(*form, real(1), *left, *right, real(0), *result, byref(queue), None)
        require(status, "multiply")
        require(opencl.clFinish(queue), "wait")

    def check() -> float:
        transfer("clEnqueueReadBuffer", buffers[2], c)
        return relative_error(numpy, (c * x.T).sum(axis=1), expected)

    def reset() -> None:
        transfer("clEnqueueWriteBuffer", buffers[2], numpy.zeros_like(c))

    transfer("clEnqueueWriteBuffer", buffers[0], a)
    transfer("clEnqueueWriteBuffer", buffers[1], b)
    report("CLBlast", measure(reset, run, check, LARGEST_ERRORS[precision]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
