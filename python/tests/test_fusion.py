"""What Python's own references to temporaries must not cost."""

import sys
from collections.abc import Callable

import numpy as np
import quadriga as qd
from comparison import assert_same, run_python, tasks_run
from strategies import moderate


def tasks_of(statement: Callable[[], object]) -> int:
    before = tasks_run()
    statement()
    return tasks_run() - before


def test_a_formula_is_one_task_however_its_parts_are_named(workers: str) -> None:
    values = moderate(np.float32, (50,))
    x = qd.asarray(values)
    square = x * x
    result = (2 * square + x) / 3
    assert tasks_of(lambda: None) == 0
    assert tasks_of(lambda: qd.evaluate(result)) == 1
    assert_same(result, (2 * values * values + values) / 3, ulps=2)


def test_a_formula_is_computed_straight_into_its_target() -> None:
    x, y = qd.asarray(np.arange(50.0)), qd.asarray(np.ones(50))

    def statements() -> None:
        x[1:-1] = x[1:-1] * 2 + y[2:]
        x[1:] += 2 * y[1:]
        y[...] = x * y + 1

    assert tasks_of(statements) == 3
    assert_same(y[1:-1], 2 * np.arange(1.0, 49) + 4)


def test_a_product_is_added_in_place() -> None:
    a, c = qd.asarray(np.ones((8, 8))), qd.asarray(np.ones((8, 8)))
    alone = tasks_of(lambda: qd.evaluate(a @ a))

    def statements() -> None:
        nonlocal c
        c[...] = 2 * a.T @ a + c
        c -= a @ a

    assert tasks_of(statements) == 2 * alone + (sys.version_info >= (3, 14))
    assert_same(c, np.full((8, 8), 9.0))


def test_a_named_product_is_computed_once() -> None:
    a, c = qd.asarray(np.ones((8, 8))), qd.asarray(np.ones((8, 8)))
    product = a @ a
    c += product
    assert tasks_of(lambda: qd.evaluate(product)) == 0


def test_a_loop_reuses_its_memory() -> None:
    ran = run_python("""
        import resource
        import quadriga as qd
        x = qd.zeros(2**17)
        for step in range(60):
            x = x + 1
            qd.synchronize(x)
            if step in (9, 59):
                print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """)
    early, late = map(int, ran.stdout.split())
    assert late - early < 5 * 1024, "KiB, where each array has 1024"
