"""The array type, and the way to it from NumPy's."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias, Union

import numpy as np
import numpy.typing as npt
from numpy.typing import DTypeLike, NDArray

import quadriga as qd
from quadriga import _dispatch, _display, _indexing, _native
from quadriga._dtypes import DTYPES, Dtype, code_of
from quadriga._operators import Operators

ArrayLike: TypeAlias = Union["ndarray", npt.ArrayLike]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

_HOST = (1, 0)  # DLPack's name for the host's memory


def _method(name: str) -> Callable[..., ndarray]:
    def method(self: ndarray, /, *arguments: object, **options: object) -> ndarray:
        result: ndarray = getattr(qd, name)(self, *arguments, **options)
        return result

    method.__name__, method.__qualname__ = name, f"ndarray.{name}"
    method.__doc__ = f"`quadriga.{name}` of this array."
    return method


class ndarray(Operators):
    """An array whose values lie on the host or on a device. It is used as NumPy's is.

    Operations are lazy: they run, fused into few passes, when a value is read, assigned or given to
    `evaluate`. A result keeps the value that it had when it was written. `numpy.asarray(x)` waits
    for the values and copies them out.

    Where NumPy gives a scalar, this gives an array of no axes. `float` and the like read it.
    """

    __module__ = "quadriga"
    __slots__ = ("__weakref__",)

    @property
    def dtype(self) -> Dtype:
        """The type of the elements, as a NumPy dtype."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._array.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._array.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._array.size

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self.size * self.itemsize

    @property
    def T(self) -> ndarray:
        """A view with the axes in reverse order."""
        return view(self._array.transposed())

    @property
    def mT(self) -> ndarray:
        """A view with the last two axes exchanged."""
        return qd.matrix_transpose(self)

    @property
    def real(self) -> ndarray:
        """The real parts. Those of a complex array are a copy, read-only while that array lives."""
        return qd.real(self)

    @property
    def imag(self) -> ndarray:
        """The imaginary parts. They are a copy, read-only while the array lives."""
        return qd.imag(self)

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    astype = _method("astype")
    clip = _method("clip")
    copy = _method("copy")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    diagonal = _method("diagonal")
    dot = _method("dot")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    ravel = _method("ravel")
    round = _method("round")
    squeeze = _method("squeeze")
    std = _method("std")
    sum = _method("sum")
    swapaxes = _method("swapaxes")
    take = _method("take")
    trace = _method("trace")
    var = _method("var")

    def conjugate(self) -> ndarray:
        """The complex conjugate. That of a real array is the array itself."""
        return qd.conjugate(self) if self._dtype.kind == "c" else self

    conj = conjugate

    def reshape(self, shape: Shape, /, *more: SupportsIndex, order: str = "C") -> ndarray:
        """`quadriga.reshape`, with the lengths as one argument or as several."""
        lengths: Any = (shape, *more) if more else shape
        return qd.reshape(self, lengths, order)

    def transpose(self, axes: Sequence[int] | int | None = None, /, *more: int) -> ndarray:
        """`quadriga.transpose`, with the axes as one argument or as several."""
        order: Any = (axes, *more) if more else axes
        return qd.transpose(self, order)

    def flatten(self, order: str = "C") -> ndarray:
        """A copy with one axis."""
        return qd.copy(qd.ravel(self, order))

    def fill(self, value: complex) -> None:
        """Overwrites every element with `value`."""
        self[...] = value

    def item(self) -> Any:  # noqa: ANN401
        """Waits for an array of one element, and gives that as a Python number."""
        return self._array.item()

    def tolist(self) -> Any:  # noqa: ANN401
        """Waits for the values, and gives them as nested lists."""
        return self.__array__().tolist()

    def __getitem__(self, key: object) -> ndarray:
        key = key if type(key) is tuple else (key,)
        part = self._array.index(key)
        if part is None:
            return _indexing.gather(self, key)
        if part.ndim or _indexing.has_ellipsis(key):
            return view(part)
        return wrap(part.cast(part.code))

    def __setitem__(self, key: object, value: ArrayLike) -> None:
        key = key if type(key) is tuple else (key,)
        part = self._array.index(key)
        if part is None:
            _indexing.assign_where(self, key, value)
        elif type(value) is int or (type(value) is float and self._dtype.kind in "fc"):
            part.fill(value)
        else:
            source = asarray(value, self._dtype)._array
            extra = source.ndim - part.ndim
            if extra > 0 and source.shape[:extra] == (1,) * extra:
                source = source.reshape(source.shape[extra:])
            part.assign(source)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[ndarray]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(qd.any(qd.equal(self, value)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"The truth value of an array of {self.size} elements is ambiguous. "
                "Use a.any() or a.all()"
            )
        return bool(self.item())

    def _scalar(self) -> Any:  # noqa: ANN401
        if self.ndim:
            raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
        return self.item()

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        if self._dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return int(self._scalar())

    def __round__(self, ndigits: int | None = None) -> Any:  # noqa: ANN401
        return round(self._scalar(), ndigits)

    def __format__(self, specification: str) -> str:
        return format(self._scalar(), specification) if specification else str(self)

    def __repr__(self) -> str:
        return _display.representation(self)

    def __str__(self) -> str:
        return _display.text(self)

    def __copy__(self) -> ndarray:
        return qd.copy(self)

    def __deepcopy__(self, memo: object) -> ndarray:
        return qd.copy(self)

    def __reduce__(self) -> tuple[Callable[[NDArray[Any], bool], ndarray], tuple[object, ...]]:
        return _unpickle, (self.__array__(), self._is_result)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Waits for the values, and copies them into a new NumPy array."""
        if copy is False:
            raise ValueError("NumPy cannot view a Quadriga array without a copy")
        values = np.empty(self._array.shape, self._dtype)
        self._array.read_into(values.reshape(-1))
        return values if dtype is None else values.astype(dtype, copy=False)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> object:  # noqa: ANN401
        """Waits for the values, and exports a copy of them in the host's memory."""
        if copy is False:
            raise BufferError("a Quadriga array cannot be exported without a copy")
        return self.__array__().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _HOST

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: object
    ) -> object:
        return _dispatch.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: Sequence[type],
        arguments: Sequence[object],
        options: Mapping[str, object],
    ) -> object:
        return _dispatch.call_function(function, types, arguments, options)


# Stored pickles name this function.
def _unpickle(values: NDArray[Any], is_result: bool) -> ndarray:
    # A pool's forked worker that failed here would die, and the pool would wait for ever. So the
    # error comes when the array is used.
    return ndarray(_native.stranded() or _copy_in(values), is_result)


def wrap(native: _native.Array) -> ndarray:
    """`native` as the result of a computation."""
    return ndarray(native, True)


def view(native: _native.Array) -> ndarray:
    """`native` as an array that is changed in place even if it has no axes."""
    return ndarray(native, False)


def as_numpy(a: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`numpy.asarray`, for what that leaves whole."""
    if type(a) is not np.ndarray:
        if isinstance(a, np.ndarray) and np.ma.is_masked(a):
            raise TypeError("Quadriga has no masked arrays; pass a.filled(value) or a.compressed()")
        if hasattr(a, "nnz"):
            raise TypeError(
                "a dense array is needed here, not a sparse one; use toarray, or quadriga.sparse"
            )
    return np.asarray(a, dtype)


def any_array(a: ArrayLike) -> ndarray | NDArray[Any]:
    """`a` with a shape and a type, before it is copied in."""
    return a if isinstance(a, ndarray) else as_numpy(a)


def _copy_in(values: NDArray[Any]) -> _native.Array:
    code = code_of(values.dtype)
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        # The workers transpose it, or a product takes it as it lies.
        return _copy_in(values.T).transposed().cast(code)
    packed = np.asarray(values, DTYPES[code], order="C")
    return _native.from_buffer(packed.reshape(-1), values.shape, code)


def asarray(a: ArrayLike, dtype: DTypeLike | None = None, *, copy: bool | None = None) -> ndarray:
    """`a` as a Quadriga array.

    Anything else that NumPy takes for an array is copied, so changing it later alters no result.

    >>> x = qd.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> (x @ x - x.sum(axis=0)).tolist()
    [[3.0, 4.0], [11.0, 16.0]]
    """
    if isinstance(a, ndarray):
        is_alike = dtype is None or a._dtype == dtype
        if is_alike and not copy:
            return a
        if copy is not False:
            return astype(a, a._dtype if is_alike else dtype)
    if copy is False:
        raise ValueError("unable to avoid a copy while making this array; pass copy=None")
    return view(_copy_in(as_numpy(a, dtype)))


def array(
    object: ArrayLike, dtype: DTypeLike | None = None, *, copy: bool | None = True, ndmin: int = 0
) -> ndarray:
    """Like `asarray`, but a Quadriga array is copied too. It has at least `ndmin` axes."""
    x = asarray(object, dtype, copy=copy)
    if x.ndim < ndmin:
        return x[(None,) * (ndmin - x.ndim)]
    return x if x is object else view(x._array)


def astype(x: ArrayLike, /, dtype: DTypeLike | None, *, copy: bool = True) -> ndarray:
    """`x` in another type. Floats beyond an integer type's range give its extremes."""
    x, code = asarray(x), code_of(dtype)
    if not copy and code == x._array.code:
        return x
    if x._dtype.kind == "c" and DTYPES[code].kind not in "cb":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
    return (wrap if x._is_result else view)(x._array.cast(code))


def require_place(target: ndarray) -> None:
    """Refuses what stands for a NumPy scalar. A write to `x[0]` would not reach `x`."""
    if target._is_result and not target.ndim:
        raise TypeError(
            "an element or a reduction's result is a copy, and cannot be written; "
            "use a view such as x[i, ...], or quadriga.zeros(())"
        )


def deliver(result: ndarray, out: ndarray | tuple[ndarray] | None) -> ndarray:
    """`result`, or `out` once that has been overwritten with it."""
    if out is None:
        return result
    target = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if not isinstance(target, ndarray):
        raise TypeError(
            f"a result of Quadriga's cannot be written into a {type(target).__module__}."
            f"{type(target).__name__}; use a Quadriga array there, or copy out by numpy.asarray"
        )
    require_place(target)
    if result._dtype is not target._dtype:
        if not np.can_cast(result._dtype, target._dtype, "same_kind"):
            raise TypeError(
                f"Cannot cast the output from {result._dtype!r} to {target._dtype!r} "
                "with casting rule 'same_kind'"
            )
        result = astype(result, target._dtype)
    target._array.assign(result._array)
    return target


def deliver_exactly(result: ndarray, out: ndarray | None) -> ndarray:
    """Like `deliver`, for a function that is not of each element, and so does not broadcast."""
    if isinstance(out, ndarray) and out.shape != result.shape:
        raise ValueError(f"out has the shape {out.shape}, but the result has {result.shape}")
    return deliver(result, out)
