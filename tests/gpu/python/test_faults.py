"""Faults in kernels that frameworks launch, under the preload."""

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
    assert ", which ended in" in finding["message"]
    if name == "scatter":
        assert finding["device_stack"][0]["file"].endswith("ScatterGatherKernel.cu")


def test_an_autograd_thread_is_named(tmp_path):
    done, [finding] = FAULTY.run("in_backward", tmp_path)
    assert "device-side assert" in done.stdout, finding
    assert "autograd" in finding["thread"]["name"], finding
    assert FAULTY.lines_of(finding["stack"]), finding
    assert "scatter_gather" in finding["kernel"]


def test_a_planted_fault_is_named_after_a_profiler_has_run(tmp_path):
    done, findings = FAULTY.run("planted_after_profiling", tmp_path, timeout=400)
    planted = [int(line) for line in done.stdout.split()]
    assert len(planted) == 50
    assert [FAULTY.lines_of(finding["stack"])[0] for finding in findings] == planted
    assert all("cannot be proved" not in finding["message"] for finding in findings)
