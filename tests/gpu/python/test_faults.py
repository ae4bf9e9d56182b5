"""Faults in kernels that frameworks launch, under the preload."""

import signal

import pytest

from watched import Programs

FAULTY = Programs("faulty.py")


@pytest.mark.parametrize(
    ("name", "kernel", "error"),
    [
        ("triton_kernel", "gather", "illegal memory access"),
        ("nvrtc_kernel", "peek", "illegal memory access"),
        ("embedding", "at::native", "device-side assert"),
        ("scatter", "scatter_gather", "device-side assert"),
    ],
)
def test_the_launch_is_named(name, kernel, error, tmp_path):
    done, [finding] = FAULTY.run(name, tmp_path)
    assert error in done.stdout
    assert done.returncode == 0
    assert kernel in finding["kernel"]
    assert FAULTY.lines_of(finding["stack"])[0] == FAULTY.line_marked(name), finding
    if name == "triton_kernel":
        assert FAULTY.line_marked("triton on device") in FAULTY.lines_of(finding["device_stack"])
    if name == "scatter":
        assert finding["device_stack"][0]["file"].endswith("ScatterGatherKernel.cu")
    if name == "nvrtc_kernel":
        assert finding["device_stack"][0]["line"] == 2


def test_an_autograd_thread_is_named(tmp_path):
    done, [finding] = FAULTY.run("in_backward", tmp_path)
    assert "device-side assert" in done.stdout, finding
    assert "autograd" in finding["thread"]["name"], finding


def test_a_fault_after_profiling_ends_the_process_rather_than_hang(tmp_path):
    done, [finding] = FAULTY.run("after_profiling", tmp_path)
    assert done.returncode == -signal.SIGABRT
    assert "attribution=0" in finding["message"]


def test_a_busy_host_function_is_no_stall(tmp_path):
    done, findings = FAULTY.run("busy_host_function", tmp_path)
    assert (done.returncode, done.stdout, findings) == (0, "", [])
