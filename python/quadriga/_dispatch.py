"""Sends NumPy's calls on Quadriga's arrays to Quadriga's functions of the same names.

What has no such function is an error, so no array is copied to the host unasked.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

import quadriga as qd
from quadriga._operators import OPERANDS


def _find(module: object, name: str, called: str) -> Callable[..., object]:
    if name not in getattr(module, "__all__", ()):
        raise TypeError(
            f"Quadriga has no {called}; to run it on the host, pass it numpy.asarray(x) for x"
        )
    function: Callable[..., object] = getattr(module, name)
    return function


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[object], options: Mapping[str, object]
) -> object:
    """For `__array_ufunc__`."""
    if not all(isinstance(given, OPERANDS) for given in inputs):
        return NotImplemented
    name = ufunc.__name__
    if method != "__call__":
        return _find(None, name, f"{name}.{method}")
    module = qd if getattr(np, name, None) is ufunc else qd.special
    return _find(module, name, name)(*inputs, **options)


def call_function(
    function: Callable[..., object],
    types: Sequence[type],
    arguments: Sequence[object],
    options: Mapping[str, object],
) -> object:
    """For `__array_function__`."""
    if not all(issubclass(kind, qd.ndarray | np.ndarray) for kind in types):
        return NotImplemented
    home, name = function.__module__, function.__name__
    module = qd if home == "numpy" else getattr(qd, home.removeprefix("numpy."), None)
    return _find(module, name, f"{home}.{name}")(*arguments, **options)
