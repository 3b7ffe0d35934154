"""Choosing the workers, and waiting for them."""

import atexit
from dataclasses import dataclass

from quadriga import _native
from quadriga._array import ndarray

atexit.register(_native.stop_collecting_warnings)


@dataclass(frozen=True)
class Device:
    """The cores, or one OpenCL device."""

    __module__ = "quadriga"

    name: str
    kind: str
    """`cpu` for the cores, and otherwise `gpu`, `opencl-cpu`, `accelerator` or `opencl-other`."""


def devices() -> list[Device]:
    """The devices in use. This starts the runtime, as any first use does."""
    workers = [Device(name, kind) for name, kind, _ in _native.workers()]
    cores = sum(worker.kind == "cpu" for worker in workers)
    return ([Device(f"cpu:{cores}", "cpu")] if cores else []) + workers[cores:]


def use_devices(devices: str, /) -> None:
    """Chooses the devices in place of `QUADRIGA_DEVICES`. Call it before making any array.

    It takes a comma list of `cpu`, `cpu:N` for N workers, `gpu`, and `opencl:TEXT` for a device's
    index or part of its name. The default is the cores and every GPU.
    """
    if not _native.start(devices):
        raise RuntimeError(
            "Quadriga has started already; call use_devices before making any array, "
            "or set QUADRIGA_DEVICES"
        )


def show_config() -> None:
    """Prints the version, every device that could be chosen, and any trouble with a driver."""
    print(f"Quadriga {_native.version()}", *_native.hardware(), sep="\n")


def evaluate(*arrays: ndarray) -> None:
    """Starts computing these arrays, and returns without waiting."""
    for array in arrays:
        if not isinstance(array, ndarray):
            raise TypeError(f"a Quadriga array is needed here, not {type(array).__name__}")
        array._array.evaluate()


def synchronize(*arrays: ndarray) -> None:
    """Computes these arrays and waits for them. Their values stay where they are.

    With no arrays it waits for all the work that has been started. That leaves out any formula that
    nothing has needed yet, so pass it the results that you are timing.
    """
    if not arrays:
        _native.wait_all()
        return
    evaluate(*arrays)
    for array in arrays:
        array._array.wait()
