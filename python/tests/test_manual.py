"""The manual's page and the docstrings."""

import doctest
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest
import quadriga as qd
from comparison import DEVICE_LISTS, run_python


def test_the_examples_of_the_manual_run_in_their_order() -> None:
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    devices = ",".join(DEVICE_LISTS.values())
    ran = run_python("\n".join([*blocks, "qd.synchronize()"]), {"QUADRIGA_DEVICES": devices})
    assert (ran.returncode, ran.stdout.endswith("(1000, 3)\n")) == (0, True), ran.stderr


@pytest.mark.parametrize(
    "module", [qd, qd.fft, qd.linalg, qd.random, qd.sparse, qd.sparse.linalg, qd.special]
)
def test_every_public_function_class_and_method_has_a_docstring(module: ModuleType) -> None:
    assert {name for name in dir(module) if name[0] != "_"} == set(module.__all__)
    exported = [getattr(module, name) for name in module.__all__]
    classes = [it for it in exported if isinstance(it, type) and "quadriga" in it.__module__]
    members = [member for it in classes for name, member in vars(it).items() if name[0] != "_"]
    assert [it for it in [module, *exported, *members] if it is not None and not it.__doc__] == []


def test_the_examples_of_the_docstrings_run(device: str) -> None:
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    modules = [it for name, it in sys.modules.items() if name.partition(".")[0] == "quadriga"]
    owners = [it for module in modules for it in vars(module).values() if callable(it)]
    texts = {it.__doc__ for it in owners if "quadriga" in str(getattr(it, "__module__", ""))}
    for text in sorted(filter(None, texts | {qd.__doc__})):
        runner.run(parser.get_doctest(text, {"qd": qd}, text.splitlines()[0], None, 0))
    assert (runner.failures, runner.tries > 20) == (0, True)
