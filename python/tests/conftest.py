"""Runs tests on the cores, and on the OpenCL device that QUADRIGA_TEST_DEVICE names."""

import pytest
from comparison import DEVICE_LISTS, Workers
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", params=list(DEVICE_LISTS))
def workers(request: pytest.FixtureRequest) -> str:
    """The test runs on the cores alone, and again on the device alone."""
    return request.param


@pytest.fixture(scope="session")
def cores() -> str:
    """The test runs on the cores alone, as one that asks for nothing does."""
    return "cpu"


@pytest.fixture(scope="session")
def device() -> str:
    """The test runs on the device alone."""
    return "device"


@pytest.fixture(autouse=True)
def _switch_workers(request: pytest.FixtureRequest) -> None:
    asked = [name for name in ("workers", "device") if name in request.fixturenames]
    Workers.use(request.getfixturevalue(asked[0]) if asked else "cpu")
