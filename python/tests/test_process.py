"""Starting, signals, threads, forks and the exit."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import quadriga as qd
from comparison import assert_same, run_python

# It takes no memory, and would keep the cores busy for hours.
ENDLESS = "qd.sin(qd.arange(2.0**42)).sum()"


def output_of(source: str, **env: str) -> list[str]:
    ran = run_python(source, env)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout.splitlines()


def test_the_runtime_starts_on_first_use_with_the_devices_chosen_by_then(tmp_path: Path) -> None:
    source = """
        import os, sys, pytest
        import quadriga as qd
        assert len(os.listdir("/proc/self/task")) == 1 and "scipy" not in sys.modules
        with pytest.raises(ValueError, match="QUADRIGA_DEVICES.*the choices are"):
            qd.zeros(1)
        with pytest.raises(ValueError, match="there is no GPU"):
            qd.use_devices("gpu")
        del os.environ["QUADRIGA_DEVICES"]
        qd.show_config()
        qd.use_devices("cpu:3")
        print(qd.devices(), qd.ones(3).sum())
        with pytest.raises(RuntimeError, match="started already"):
            qd.use_devices("cpu")
    """
    no_driver = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    version, cores, *_, last = output_of(source, QUADRIGA_DEVICES="tpu", **no_driver)
    assert (version, cores[:4]) == (f"Quadriga {qd.__version__}", "cpu:")
    assert last == "[Device(name='cpu:3', kind='cpu')] 3.0"


def test_ctrl_c_ends_any_wait_and_the_interpreter_exits_with_work_queued(tmp_path: Path) -> None:
    source = f"""
        import os, signal, threading, time, warnings
        import numpy as np, quadriga as qd
        total, small = {ENDLESS}, qd.asarray([1.0])
        threading.Thread(target=float, args=[total], daemon=True).start()

        def run_ahead():
            x = total * 1
            while True:
                x[...] = x + 1

        with warnings.catch_warnings(record=True) as heard:
            for wait in [total.item, lambda: np.asarray(total), qd.synchronize, run_ahead]:
                # Only a wait without the GIL lets the timer's thread send this.
                threading.Timer(0.15, os.kill, [os.getpid(), signal.SIGINT]).start()
                try:
                    wait()
                except KeyboardInterrupt:
                    print("interrupted")
        print(small.item(), heard[0].category.__name__, heard[0].message)
        warnings.simplefilter("ignore")
    """
    trace = tmp_path / "trace.json"
    settings = {"QUADRIGA_DEVICES": "cpu:1", "QUADRIGA_WATCHDOG": "0.1"}
    ran = run_python(source, {**settings, "QUADRIGA_TRACE": str(trace)})
    *interruptions, last = ran.stdout.splitlines()
    assert (ran.returncode, interruptions) == (0, ["interrupted"] * 4), ran.stderr
    assert last.startswith("1.0 RuntimeWarning no task has ended")
    assert json.loads(trace.read_text())["traceEvents"]


def test_ctrl_c_during_a_build_does_not_spoil_the_formula(tmp_path: Path) -> None:
    source = """
        import glob, os, signal, time
        import quadriga as qd
        y = qd.asarray([1.0]) * 3
        qd.evaluate(y)
        files = os.environ["POCL_CACHE_DIR"] + "/*.tmp"
        # Until the compiler is writing its file. A busy machine may miss that moment.
        while not (glob.glob(files) or qd._native.workers()[0][2]):
            time.sleep(0.001)
        try:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(9)
        except KeyboardInterrupt:
            print(y.item())
    """
    caches = {"POCL_CACHE_DIR": str(tmp_path), "QUADRIGA_CACHE_DIR": str(tmp_path / "quadriga")}
    ran = run_python(source, {"QUADRIGA_DEVICES": "opencl:pocl", **caches})
    assert (ran.returncode, ran.stdout) == (0, "3.0\n"), ran.stderr


def test_the_interpreter_exits_while_a_device_builds_and_runs(device: str) -> None:
    source = """
        import quadriga as qd
        x = qd.asarray([0.0]) + qd.zeros(2**22)
        for _ in range(50):
            x = qd.sin(x)
            qd.evaluate(x)
        raise SystemExit(3)
    """
    ran = run_python(source)
    assert (ran.returncode, ran.stderr) == (3, "")


def test_a_signals_handler_may_use_the_array_that_is_being_waited_for() -> None:
    x, seen = qd.zeros(()), []
    slow = qd.sin(qd.arange(2.0**18)).sum()

    def handler(*_: object) -> None:
        x[...] = 5
        qd.synchronize()
        seen.append(float(x))

    previous = signal.signal(signal.SIGALRM, handler)
    try:
        rounds = 1
        # Until a wait is long enough for the handler to run inside it.
        while not seen:
            for _ in range(rounds):
                x += slow * 0 + qd.sin(qd.arange(2.0**18)).sum() * 0
            signal.setitimer(signal.ITIMER_REAL, 0.06)
            started = time.monotonic()
            value = float(x)
            signal.setitimer(signal.ITIMER_REAL, 0)
            rounds *= 2
            assert seen or time.monotonic() - started < 1
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert seen == [5.0]
    assert value in (0.0, 5.0)


def test_a_forked_child_gets_an_error_that_names_spawn(workers: str, tmp_path: Path) -> None:
    source = """
        import multiprocessing, os, sys, time, warnings
        import quadriga as qd
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)

        if not os.fork():
            os._exit(qd.asarray([7]).item())
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)

        x = qd.asarray([1.0]) + 1
        qd.evaluate(x)
        started = time.monotonic()
        if not os.fork():
            for use in [x.item, x.sum, lambda: qd.zeros(1), qd.synchronize, qd.show_config]:
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error))
            del x, use
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]), time.monotonic() - started < 9, flush=True)

        with multiprocessing.get_context("fork").Pool(1) as pool:
            a = qd.sparse.csr_array([[2]])
            for task in [(qd.sum, [x]), (qd.sparse.linalg.cg, [a, [1]]), (qd.fft.fft, [[1]])]:
                try:
                    pool.apply(*task)
                except RuntimeError as error:
                    print("spawn" in str(error))
        print(x.item())
        qd.evaluate(x * x)
    """
    trace = tmp_path / "trace.json"
    lines = output_of(source, QUADRIGA_TRACE=str(trace))
    assert lines == ["7", *["True"] * 5, "3 True", *["True"] * 3, "2.0"]
    assert any(event["ph"] == "X" for event in json.loads(trace.read_text())["traceEvents"])


def test_threads_share_arrays(workers: str) -> None:
    shared, start = qd.asarray(np.zeros((4, 100))), threading.Barrier(4)

    def count(row: int) -> float:
        start.wait()
        for step in range(1, 51):
            shared[row] += 1
            assert np.all(np.asarray(shared)[row] == step)
        return shared[row, 0].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, range(4))) == [50] * 4
    assert_same(shared, np.full((4, 100), 50.0))


def test_only_arrays_are_evaluated() -> None:
    with pytest.raises(TypeError, match="not list"):
        qd.synchronize([qd.ones(1)])
