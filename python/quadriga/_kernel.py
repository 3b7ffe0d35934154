"""A user's own OpenCL kernel."""

import operator
import re
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadriga import _native
from quadriga._array import Shape, asarray, ndarray, require_place
from quadriga._shapes import lengths

# OpenCL's scalar types, by the letter that `struct` and NumPy both know each by.
_LETTERS = {
    **{"char": "b", "short": "h", "int": "i", "long": "q"},
    **{"uchar": "B", "ushort": "H", "uint": "I", "ulong": "Q"},
    **{"half": "e", "float": "f", "double": "d"},
}
_BUILT_IN = re.compile(f"({'|'.join(_LETTERS)})(2|3|4|8|16)?")


@dataclass(frozen=True)
class _Parameter:
    declaration: str
    space: str
    is_written: bool
    # Those of a built-in type; None and 1 for a struct, a typedef or void.
    scalar: np.dtype[Any] | None
    lanes: int
    # The bytes in one value, if they are known.
    size: int | None

    @classmethod
    def of(
        cls, declaration: str, space: str, type_name: str, size: int | None, is_written: bool
    ) -> "_Parameter":
        built_in = _BUILT_IN.fullmatch(type_name)
        if built_in is None:
            return cls(declaration, space, is_written, None, 1, size)
        scalar, lanes = np.dtype(_LETTERS[built_in[1]]), int(built_in[2] or 1)
        # A vector of three has the size of one of four.
        return cls(
            declaration, space, is_written, scalar, lanes, scalar.itemsize * (lanes + (lanes == 3))
        )

    def convert(self, given: Any) -> _native.Array | bytes | int:  # noqa: ANN401
        if self.space == "private":
            return self._value(given)
        if self.space != "local":
            return self._pointer(given)
        if isinstance(given, ndarray) or not isinstance(given, int | np.integer):
            raise TypeError(f"takes its number of elements, not {type(given).__name__}")
        return min(lengths(given)[0] * (self.size or 1), 2**63)

    def _value(self, given: Any) -> bytes:  # noqa: ANN401
        if self.scalar is None or self.size is None:
            if not isinstance(given, np.generic) or self.size not in (None, given.nbytes):
                raise TypeError(
                    f"is a struct or a typedef, and takes a NumPy scalar of {self.size} bytes, "
                    f"as from numpy.float32(x) or an element of a structured array; not {given!r}"
                )
            return given.tobytes()
        if self.lanes == 2 and isinstance(given, complex | np.complexfloating):
            given = given.real, given.imag
        try:
            parts = [given] if self.lanes == 1 else list(given)
            if self.scalar.kind != "f":
                parts = [int(x) if isinstance(x, np.bool_) else operator.index(x) for x in parts]
            if len(parts) != self.lanes or any(isinstance(x, np.complexfloating) for x in parts):
                raise TypeError
            parts = [float(x) if isinstance(x, ndarray) else x for x in parts]
            return struct.pack(f"={self.lanes}{self.scalar.char}", *parts).ljust(self.size, b"\0")
        except (TypeError, OverflowError, struct.error) as error:
            if not isinstance(error, TypeError) and all(isinstance(x, int | float) for x in parts):
                raise OverflowError(f"cannot hold {given!r}") from None
            one = "real number" if self.scalar.kind == "f" else "integer"
            wanted = f"one {one}" if self.lanes == 1 else f"{self.lanes} {one}s"
            shown = "an array" if getattr(given, "ndim", 0) else repr(given)
            raise TypeError(f"takes {wanted}, not {shown}") from None

    def _pointer(self, given: Any) -> _native.Array:  # noqa: ANN401
        if not isinstance(given, ndarray):
            if self.is_written:
                raise TypeError(
                    f"may be written, so it takes a Quadriga array, not "
                    f"{type(given).__module__}.{type(given).__name__}; use quadriga.asarray, or "
                    "declare the pointer const"
                )
            if not np.ndim(given):
                raise TypeError(f"takes an array, not {given!r}")
            given = asarray(given, None if isinstance(given, np.ndarray) else self.scalar)
        if not self._points_to(given):
            raise TypeError(f"was given an array of {given.dtype} and shape {given.shape}")
        if self.is_written:
            require_place(given)
        array: _native.Array = given._array
        if self.is_written and not array.is_contiguous:
            raise ValueError(
                "may be written, but was given a view whose elements are not adjacent and in "
                "row-major order; launch on a copy and assign that, or declare the pointer const"
            )
        return array

    def _points_to(self, x: ndarray) -> bool:
        if x.dtype.kind == "b" and self.is_written:
            return False
        if self.size is None:
            return True
        if self.scalar is None:
            return self.size in (x.itemsize, x.itemsize * x.shape[-1] if x.ndim else 0)
        if x.dtype.kind == "c":
            return self.lanes > 1 and x.dtype.char.lower() == self.scalar.char
        is_alike = x.dtype == self.scalar or (x.dtype.kind == "b" and self.scalar.itemsize == 1)
        return is_alike and x.nbytes % self.size == 0


class Kernel:
    """An OpenCL kernel of your own, which is launched as a task on Quadriga's arrays.

    >>> source = '''kernel void axpy(float a, global const float *x, global float *y) {
    ...     y[get_global_id(0)] += a * x[get_global_id(0)];
    ... }'''
    >>> axpy = qd.Kernel(source, "axpy")
    >>> x, y = qd.arange(3, dtype="float32"), qd.ones(3, "float32")
    >>> axpy(y.size, 2.0, x, y)
    >>> y.tolist()
    [1.0, 3.0, 5.0]

    The program is built at once, with `options` such as `"-DN=4 -I headers"`. Nothing checks that
    a kernel stays within its arrays, and on a CPU's driver one that does not may crash the process.
    """

    __module__ = "quadriga"

    def __init__(self, source: str, name: str, options: str = "") -> None:
        if all(kind == "cpu" for _, kind, _ in _native.workers()):
            raise RuntimeError(
                f"the kernel {name} needs an OpenCL device, and none is in use; choose one with "
                "QUADRIGA_DEVICES or use_devices, as in 'cpu,opencl:0'. This machine has:\n  "
                + "\n  ".join(_native.hardware())
            )
        text = options if isinstance(options, str) else " ".join(options)
        self._name, self._kernel = name, _native.Kernel(source, name, text)
        self._parameters = [_Parameter.of(*described) for described in self._kernel.parameters]

    def __repr__(self) -> str:
        return f"<quadriga.Kernel {self._declaration()}>"

    def _declaration(self) -> str:
        return f"{self._name}({', '.join(each.declaration for each in self._parameters)})"

    def __call__(self, size: Shape, /, *arguments: object, group: Shape | None = None) -> None:
        """Launches `size` work-items, in one to three dimensions, and returns without waiting.

        `group` is the size of a work-group, which must divide `size`. Each parameter takes:

        - `global T *`: a contiguous Quadriga array of that type, which is read and written;
        - `global const T *` or `constant T *`: any array of that type, read in row-major order;
        - `local T *`: its number of elements;
        - `float`, `uint`, ...: a number, which is converted; `float4`, ...: a sequence of them;
        - a struct or a typedef: a NumPy scalar of its size.
        """
        if len(arguments) != len(self._parameters):
            raise TypeError(
                f"the kernel {self._declaration()} takes {len(self._parameters)} arguments after "
                f"its size, but was given {len(arguments)}"
            )
        converted = []
        for parameter, given in zip(self._parameters, arguments, strict=True):
            try:
                converted.append(parameter.convert(given))
            except (TypeError, ValueError, OverflowError) as error:
                place = f"the parameter `{parameter.declaration}` of the kernel {self._name}"
                raise type(error)(f"{place}: {error}") from None
        self._kernel.launch(lengths(size), None if group is None else lengths(group), converted)
