"""Faults in kernels that frameworks launch, under the preload."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().with_name("faulty.py")
LIBRARY = PROGRAMS.parents[1] / "lib" / "libcuvet.so"


def run(name, folder):
    log = folder / "log"
    settings = {"LD_PRELOAD": str(LIBRARY), "CUVET_OPTIONS": f"log_format=json:log_file={log}"}
    command = [sys.executable, str(PROGRAMS), name]
    done = subprocess.run(
        command, env=os.environ | settings, cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert list(folder.iterdir()) == [log]
    records = map(json.loads, log.read_text().splitlines())
    return done, [r for r in records if r.get("severity") in ("error", "warning")]


def line_marked(mark):
    lines = PROGRAMS.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))


def lines_of(stack):
    return [frame["line"] for frame in stack if frame.get("file") == str(PROGRAMS)]


@pytest.mark.parametrize(
    ("name", "kernel", "error"),
    [
        ("triton_kernel", "gather", "illegal memory access"),
        ("nvrtc_kernel", "peek", "illegal memory access"),
        ("embedding", "at::native", "device-side assert"),
    ],
)
def test_the_launch_is_named(name, kernel, error, tmp_path):
    done, [finding] = run(name, tmp_path)
    assert error in done.stdout
    assert done.returncode == 0
    assert kernel in finding["kernel"]
    assert lines_of(finding["stack"])[0] == line_marked(name), finding
    if name == "triton_kernel":
        assert line_marked("triton on device") in lines_of(finding["device_stack"])
    if name == "nvrtc_kernel":
        assert finding["device_stack"][0]["line"] == 2


def test_an_autograd_thread_is_named(tmp_path):
    done, [finding] = run("in_backward", tmp_path)
    assert "device-side assert" in done.stdout, finding
    assert "autograd" in finding["thread"]["name"], finding


def test_a_fault_after_profiling_ends_the_process_rather_than_hang(tmp_path):
    done, [finding] = run("after_profiling", tmp_path)
    assert done.returncode == -signal.SIGABRT
    assert "attribution=0" in finding["message"]


def test_a_busy_host_function_is_no_stall(tmp_path):
    done, findings = run("busy_host_function", tmp_path)
    assert (done.returncode, done.stdout, findings) == (0, "", [])
