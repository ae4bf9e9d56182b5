import faulthandler
import os
import sys

import pytest

import driver
import generators

# Several workers share the GPU.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
HANG_SECONDS = 450


@pytest.fixture
def rng(request):
    return generators.seeded(request.node.name)


@pytest.fixture(autouse=True)
def context():
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    driver.start()
    yield
    if not driver.context_is_alive() and "PYTEST_XDIST_WORKER" in os.environ:
        # A fault would fail all later tests of this process. xdist starts another.
        os._exit(1)
    faulthandler.cancel_dump_traceback_later()
    driver.release()


def pytest_terminal_summary(terminalreporter):
    """Prints what tests gave to record_property, as xdist drops their output."""
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    for name, value in sorted(pair for report in reports for pair in report.user_properties):
        terminalreporter.write_line(f"{name}: {value}")
