"""What the tests compare with, and where and how often."""

import functools
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Mapping

import numpy as np
import pytest
import quadriga as qd
from hypothesis import settings
from quadriga import _native

DEVICE_LISTS = {
    "cpu": "cpu:2",
    "device": f"opencl:{os.environ.get('QUADRIGA_TEST_DEVICE', 'pocl')}",
}
_SCALE = int(os.environ.get("QUADRIGA_TEST_EXAMPLES", "1"))


class Workers:
    """Which of `DEVICE_LISTS` new arrays belong to."""

    current = ""

    @classmethod
    def use(cls, kind: str) -> None:
        try:
            _native.switch(DEVICE_LISTS[kind])
        except ValueError as error:
            pytest.fail(f"{error}\nscripts/test installs what the tests need", pytrace=False)
        cls.current = kind


def examples(cpu: int, device: int = 1) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Goes above `@given`. On a device each new formula is a build, so few are affordable."""

    def decorate(test: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(test)
        def counted(*arguments: object, **options: object) -> None:
            count = _SCALE * (cpu if Workers.current == "cpu" else device)
            # `@settings` may be applied only once.
            test._hypothesis_internal_use_settings = settings(max_examples=count)
            test(*arguments, **options)

        return counted

    return decorate


def assert_same(ours: object, expected: object, ulps: float = 0, scale: float = 0) -> None:
    """Checks type, shape and values. Floats may be off by `ulps` of their size or of `scale`."""
    assert isinstance(ours, qd.ndarray), type(ours)
    expected = np.asarray(expected)
    assert ours.dtype == expected.dtype.newbyteorder("=")
    assert ours.shape == expected.shape
    if ulps and expected.dtype.kind in "fc":
        limits = np.finfo(expected.dtype)
        share = ulps * float(limits.eps)
        least = share * scale + float(limits.tiny)
        np.testing.assert_allclose(np.asarray(ours), expected, rtol=share, atol=least)
    else:
        np.testing.assert_array_equal(np.asarray(ours), expected)


def assert_alike(compute: Callable[..., object], *inputs: object, **tolerance: float) -> None:
    """`compute(module, *inputs)` gives the same with either module, or the same kind of error."""
    converted = [qd.asarray(x) if isinstance(x, np.ndarray) else x for x in inputs]
    try:
        with np.errstate(all="ignore"):
            expected = compute(np, *inputs)
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        kinds = (np.exceptions.AxisError, TypeError, ValueError, IndexError, OverflowError)
        with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))):
            compute(qd, *converted)
        return
    if np.asarray(expected).dtype in (np.float16, np.int8):
        with pytest.raises(TypeError, match=r"float16|int8"):
            compute(qd, *converted)
        return
    assert_same(compute(qd, *converted), expected, **tolerance)


def tasks_run() -> int:
    """How many tasks the workers have run, once they have nothing left to do."""
    qd.synchronize()
    return sum(tasks for _, _, tasks in _native.workers())


def run_python(
    source: str, env: Mapping[str, str] | None = None, timeout: float = 60
) -> subprocess.CompletedProcess[str]:
    """Runs a program in a new interpreter, by default on the workers of the calling test."""
    settings = {"QUADRIGA_DEVICES": DEVICE_LISTS[Workers.current], "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env={**os.environ, **settings, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
