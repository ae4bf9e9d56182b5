"""Starts pytest again under cuvet, since a running process is too late to preload it."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from . import _pytest_logs as logs
from ._prefix import installed

_PR_SET_PDEATHSIG = 1
_WITNESS = "import os, signal; signal.signal(signal.SIGINT, signal.SIG_DFL); os.read(0, 1)"


class _Finished:
    def __init__(self, status: int) -> None:
        self._status = status

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> int:
        return self._status


def hand_over(config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    """Runs the tests in a child, and leaves this pytest nothing to do but return its status."""
    options = config.known_args_namespace
    with tempfile.TemporaryDirectory(prefix="cuvet-") as name:
        folder = Path(name)
        status = _run(config, folder)
        has_stray_error = _conclude(folder, has_failed=status != pytest.ExitCode.OK)
        if options.cuvet_log:
            _keep(folder, Path(options.cuvet_log))
    if has_stray_error and status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        status = pytest.ExitCode.TESTS_FAILED
    # Other plug-ins have yet to start here, and pytest-cov would erase what the child wrote.
    vars(options).update(vars(parser.parse_known_args([])), noconftest=True)
    args.clear()
    config.pluginmanager.register(_Finished(status))


def _run(config: pytest.Config, folder: Path) -> int:
    script = str(Path(__file__).with_name("_pytest_main.py"))
    paths = json.dumps([sys.argv[0], *map(str, sys.path)])
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    command = [installed("bin/cuvet"), "run", "--", sys.executable, *flags, script, paths]
    prctl = ctypes.CDLL(None).prctl
    child = subprocess.Popen(
        [*command, *config.invocation_params.args],
        env={**os.environ, **logs.settings_for(folder)},
        close_fds=False,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL.value),
    )
    with _leaving_signals_to(child):
        status = child.wait()
    if status < 0:
        print(f"\ncuvet: pytest died of signal {-status}", file=sys.stderr)
    return 128 - status if status < 0 else status


@contextlib.contextmanager
def _leaving_signals_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    stack = contextlib.ExitStack()

    # A signal to the whole group, such as the terminal's, reaches the child by itself, and a second
    # one would cut its teardown short. An idle process of the group dies of such a signal.
    def start_witness() -> subprocess.Popen[bytes]:
        command = [sys.executable, "-ISc", _WITNESS]
        return stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )

    witness = start_witness()

    def relay(number: int, _frame: object) -> None:
        nonlocal witness
        try:
            witness.wait(timeout=0.1)
            witness = start_witness()
        except subprocess.TimeoutExpired:
            child.send_signal(number)

    with stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                stack.callback(signal.signal, number, signal.signal(number, relay))
        yield


def _conclude(folder: Path, *, has_failed: bool) -> bool:
    """Says what no test's report has said. Returns whether that includes an error."""
    strays = logs.findings_outside_tests(folder)
    has_error = any(found["severity"] == "error" for found in strays)
    if not has_failed and not has_error:
        strays = [found for found in strays if found["severity"] != "note"]
    if strays:
        print("cuvet: found during collection, at exit, or in a test that never ended:")
        print(logs.explain(strays))
    calls = 0
    lines = set()
    for path in folder.glob("*.jsonl"):
        with path.open("rb") as file:
            for record in logs.records_in(file):
                calls += record.get("calls", 0)
                lines |= {f"not checked: {check}" for check in record.get("unavailable", [])}
                lines |= {record["message"]} if record["type"] == "notice" else set()
    for line in [*sorted(lines), *([f"{calls:,} CUDA calls checked"] if calls else [])]:
        print(f"cuvet: {line}")
    return has_error


def _keep(folder: Path, destination: Path) -> None:
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with open(destination, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            for path in sorted(folder.glob("*.jsonl")):
                with path.open("rb") as file:
                    out.writelines(file)
    except OSError as error:
        raise pytest.UsageError(f"--cuvet-log: cannot write {destination}: {error}") from None
