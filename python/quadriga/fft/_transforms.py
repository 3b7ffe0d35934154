"""The transforms, under NumPy's names."""

from quadriga import _native
from quadriga._array import ArrayLike, deliver_exactly, ndarray, wrap
from quadriga._inexact import inexact
from quadriga.fft._arguments import Axes, Kind, along_one, resolve


def transform(
    kind: Kind, a: ArrayLike, s: Axes, axes: Axes, norm: str | None, out: ndarray | None = None
) -> ndarray:
    x = a if isinstance(a, ndarray) and a.dtype.kind in "fc" else inexact(a)[0]
    resolved = resolve(kind, x.shape, x.dtype, s, axes, norm)
    return deliver_exactly(wrap(_native.transform(x._array, resolved)), out)


def _along_one(
    kind: Kind, a: ArrayLike, n: int | None, axis: int, norm: str | None, out: ndarray | None
) -> ndarray:
    # A GPU transforms a million points in the time that the checks take, so the defaults skip them.
    if type(a) is ndarray and n is None and axis == -1 and norm is None and out is None:
        result = _native.plain_transform(a._array, kind)
        if result is not None:
            return wrap(result)
    return transform(kind, a, *along_one(n, axis), norm, out)


def fft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The discrete Fourier transform along one axis: X[k] = Σ x[j] exp(-2πi jk/n).

    The input is cut, or padded with zeros, to `n` points. `norm` says which of this and `ifft` is
    divided by n: "backward" (the default), "forward", or "ortho" for √n each. `out` is a Quadriga
    array that takes the result. SciPy's `overwrite_x` and `workers` are accepted, and have no
    effect.

    >>> abs(qd.fft.fft([1, 0, -1, 0])).tolist()
    [0.0, 2.0, 0.0, 2.0]
    """
    return _along_one(Kind.FFT, a, n, axis, norm, out)


def ifft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `fft`, with its arguments."""
    return _along_one(Kind.IFFT, a, n, axis, norm, out)


def rfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The first `n // 2 + 1` points of `fft` of real numbers. The rest are their conjugates."""
    return _along_one(Kind.RFFT, a, n, axis, norm, out)


def irfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `rfft`: `n` real points, which is `2 * (m - 1)` for m unless it is given."""
    return _along_one(Kind.IRFFT, a, n, axis, norm, out)


def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The real `fft` of a Hermitian signal, from its first half. `n` is as in `irfft`."""
    return _along_one(Kind.HFFT, a, n, axis, norm, out)


def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `hfft`."""
    return _along_one(Kind.IHFFT, a, n, axis, norm, out)


def fft2(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """`fft` along two axes, by default the last. `s` has their lengths."""
    return transform(Kind.FFT, a, s, axes, norm, out)


def ifft2(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `fft2`, with its arguments."""
    return transform(Kind.IFFT, a, s, axes, norm, out)


def rfft2(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """`fft2` of real numbers. The last of the axes is halved, as in `rfft`."""
    return transform(Kind.RFFT, a, s, axes, norm, out)


def irfft2(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `rfft2`. `s` has the result's lengths; an odd last one needs it."""
    return transform(Kind.IRFFT, a, s, axes, norm, out)


def fftn(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """`fft` along several axes, by default all.

    `s` has the length along each, where -1 is the input's own. With `s` alone, they are the last
    `len(s)` axes.
    """
    return transform(Kind.FFT, a, s, axes, norm, out)


def ifftn(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `fftn`, with its arguments."""
    return transform(Kind.IFFT, a, s, axes, norm, out)


def rfftn(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """`fftn` of real numbers. The last of the axes is halved, as in `rfft`."""
    return transform(Kind.RFFT, a, s, axes, norm, out)


def irfftn(
    a: ArrayLike,
    s: Axes = None,
    axes: Axes = None,
    norm: str | None = None,
    *,
    out: ndarray | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> ndarray:
    """The inverse of `rfftn`. `s` has the result's lengths; an odd last one needs it."""
    return transform(Kind.IRFFT, a, s, axes, norm, out)
