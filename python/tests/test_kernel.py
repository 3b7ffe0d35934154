"""Users' own kernels."""

import numpy as np
import pytest
import quadriga as qd
from comparison import DEVICE_LISTS, assert_same

SOURCE = """
typedef float real;
typedef struct { int count; float weight; } Pair;

kernel void axpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += FACTOR * a * x[get_global_id(0)];
}

kernel void values(global double *out, char a, ulong b, double c, float2 d, int3 e, real f,
                   Pair g) {
    double all[] = {a, b, c, d.x, d.y, e.x, e.z, f, g.count, g.weight};
    for (int i = 0; i < 10; i++) out[i] = all[i];
}

kernel void reverse(global float2 *x, local float2 *tile) {
    size_t i = get_local_id(0), at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    tile[i] = x[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[at] = tile[get_local_size(0) - 1 - i];
}
"""


def kernel(name: str) -> qd.Kernel:
    return qd.Kernel(SOURCE, name, options="-DFACTOR=2")


def floats(count: int) -> qd.ndarray:
    return qd.asarray(np.arange(count, dtype=np.float32))


def test_a_launch_takes_its_place_among_formulas(device: str) -> None:
    x, y = floats(8), floats(8)
    before, doubled = y + y, x + x
    kernel("axpy")(8, 3, doubled, y)
    assert_same(y, 13 * np.arange(8, dtype=np.float32))
    assert_same(before, np.asarray(doubled))


def test_a_const_pointer_takes_any_array_in_row_major_order(device: str) -> None:
    axpy, values = kernel("axpy"), np.arange(8, dtype=np.float32)
    for x in [values[::-1], floats(8)[::-1], values[::-1].tolist()]:
        y = floats(8)
        axpy(8, 0.5, x, y)
        assert_same(y, np.full(8, 7, np.float32))


def test_a_written_pointer_takes_any_contiguous_view_or_the_array_that_is_read(device: str) -> None:
    axpy, y, expected = kernel("axpy"), floats(24).reshape(3, 8), np.arange(24, dtype=np.float32)
    axpy(8, 0.5, y[0], y[2])
    axpy(8, 0.5, y[1], y[1])
    axpy(8, 0.5, y[0], y.reshape(-1)[12:20])
    axpy(0, 1, y[:0], y[:0])
    expected[16:] += expected[:8]
    expected[8:16] *= 2
    expected[12:20] += expected[:8]
    assert_same(y, expected.reshape(3, 8))


def test_numbers_are_converted_to_the_declared_types(device: str) -> None:
    out, pair = qd.zeros(10), np.array([(8, 9.5)], "i4,f4")[0]
    tenth = qd.asarray(0.1)
    kernel("values")(1, out, -1, 2**63, tenth, 3 + 4j, (5, 0, np.int8(6)), np.float32(7), pair)
    assert_same(out, [-1, 2.0**63, 0.1, 3, 4, 5, 6, 7, 8, 9.5])


def test_groups_share_local_memory(device: str) -> None:
    values = np.arange(16, dtype=np.complex64).reshape(2, 8)
    x = qd.asarray(values)
    kernel("reverse")((8, 2), x, 4, group=(4, 1))
    assert_same(x, values.reshape(4, 4)[:, ::-1].reshape(2, 8))


def test_a_wrong_launch_is_refused_at_once_and_spoils_nothing(device: str) -> None:
    axpy, values, reverse, x, y = *map(kernel, ["axpy", "values", "reverse"]), floats(8), floats(8)
    out = qd.zeros(10)
    for error, message, launch in [
        (TypeError, r"axpy\(float a, .* takes 3 arguments", lambda: axpy(8, x, y)),
        (TypeError, "`float a`.* one real number, not an array", lambda: axpy(8, x, x, y)),
        (TypeError, "`float a`.* one real number, not 1j", lambda: axpy(8, 1j, x, y)),
        (TypeError, r"const float\* x`.* takes an array", lambda: axpy(8, 1, 1.0, y)),
        (TypeError, r"float\* x`.* array of float64", lambda: axpy(8, 1, np.ones(8), y)),
        (TypeError, r"float\* y`.* Quadriga array", lambda: axpy(8, 1, x, np.asarray(y))),
        (ValueError, r"float\* y`.* not adjacent", lambda: axpy(4, 1, x, y[::2])),
        (ValueError, "overlap", lambda: axpy(4, 1, y[:4], y[2:6])),
        (ValueError, "not a multiple", lambda: axpy(8, 1, x, y, group=3)),
        (ValueError, "1 to 3 dimensions", lambda: axpy((1, 1, 1, 1), 1, x, y)),
        (ValueError, "negative", lambda: axpy(-8, 1, x, y)),
        (ValueError, "local memory", lambda: reverse(4, y, 2**40)),
        (TypeError, "number of elements", lambda: reverse(4, y, x)),
        (OverflowError, "`char a`.* 128", lambda: values(1, out, 128, *[0] * 6)),
        (TypeError, "`char a`.* one integer", lambda: values(1, out, 1.5, *[0] * 6)),
        (TypeError, "`int3 e`.* 3 integers", lambda: values(1, out, 0, 0, 0, 0j, (1, 2), 0, 0)),
        (TypeError, "`real f`.* 4 bytes", lambda: values(1, out, 0, 0, 0, 0j, (1, 2, 3), 1.0, 0)),
    ]:
        with pytest.raises(error, match=message):
            launch()
    qd.synchronize()
    assert_same(y, np.arange(8, dtype=np.float32))


def test_a_program_that_does_not_build_shows_its_line(device: str) -> None:
    with pytest.raises(RuntimeError, match=r"(?s)does not build.*broken\.cl\D2.*oops"):
        qd.Kernel("kernel void broken() {\n oops; }", "broken")
    with pytest.raises(ValueError, match=r"no such kernel, only \[.*axpy"):
        kernel("absent")
    if "pocl" in DEVICE_LISTS["device"].lower():
        with pytest.raises(ValueError, match="built-in function"):
            qd.Kernel("kernel void step(global int *x) { *x = 1; }", "step")
    with pytest.raises(ValueError, match="quot"):
        qd.Kernel(SOURCE, "axpy", options="-DA='")
    qd.synchronize()


def test_without_a_device_a_kernel_says_how_to_choose_one() -> None:
    with pytest.raises(RuntimeError, match=r"(?s)needs an OpenCL device.*QUADRIGA_DEVICES.*cores"):
        kernel("axpy")


def test_a_kernel_of_doubles_with_one_buffer_is_an_operator(device: str) -> None:
    source = """kernel void twice(global const double *x, global double *y) {
        y[get_global_id(0)] = 2 * x[get_global_id(0)];
    }"""
    twice, image = qd.Kernel(source, "twice"), qd.empty(3)

    def matvec(x: qd.ndarray) -> qd.ndarray:
        twice(3, x, image)
        return image

    operator = qd.sparse.linalg.LinearOperator((3, 3), matvec)
    assert operator.dtype == np.float64
    columns = np.arange(6.0).reshape(3, 2)
    assert_same(operator @ columns, 2 * columns)


def test_a_write_to_a_copied_element_is_refused(device: str) -> None:
    seven = qd.Kernel("kernel void seven(global float *y) { *y = 7; }", "seven")
    y = qd.zeros(2, np.float32)
    with pytest.raises(TypeError, match="is a copy"):
        seven(1, y[1])
    with pytest.raises(TypeError, match="is a copy"):
        qd.sum(y, out=y[1])
    seven(1, y[1, ...])
    assert_same(y, np.array([0, 7], np.float32))
