"""`pytest --cuvet` fails the test during which cuvet finds an error. Unasked, this does nothing."""

from __future__ import annotations

from collections.abc import Generator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cuvet")
    group.addoption(
        "--cuvet", action="store_true", help="fail each test during which cuvet finds a CUDA error"
    )
    group.addoption(
        "--cuvet-log", metavar="PATH", help="with --cuvet, append its JSON log to this file"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cuvet_expect(*rules): with --cuvet, the test must cause findings of these rules"
    )


# Before output is captured, and before any conftest.py can start CUDA.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    options = early_config.known_args_namespace
    if options.cuvet and not (options.help or options.version):
        from . import _pytest_logs, _pytest_restart, _pytest_watch

        if log := _pytest_logs.Log.of_this_process():
            early_config.pluginmanager.register(_pytest_watch.Watcher(log))
        else:
            _pytest_restart.hand_over(early_config, parser, args)
    yield
