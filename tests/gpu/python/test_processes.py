"""What needs a process in which the kernels are not loaded yet. Each test runs this file."""

import subprocess
import sys

import pytest

import catalogue
import cuvet
import driver
import generators
from problems import assert_all_right


def first_call_is_captured(rng, name):
    problem, stream = catalogue.ALL[name](), driver.new_stream()
    replay = driver.capture(stream, problem.enqueue)
    for _ in range(2):
        problem.run(rng, replay, stream)


def reset_through_the_runtime():
    from cuda.bindings import runtime

    for (status,) in (runtime.cudaFree(0), runtime.cudaDeviceReset(), runtime.cudaFree(0)):
        assert status == runtime.cudaError_t.cudaSuccess
    driver.start()


def reset_through_the_driver():
    driver.call("cuDevicePrimaryCtxReset_v2", 0)
    cuvet.load_kernels(0)
    driver.start()


def replace_the_context():
    driver.call("cuCtxDestroy_v2", driver.create("cuCtxGetCurrent"))
    driver.create("cuCtxCreate_v2", 0, 0)


def calls_survive(rng, reset):
    if reset == "replace_the_context":
        driver.create("cuCtxCreate_v2", 0, 0)
    names = ("split_flat", "skewed_segments", "reversal_in_place", "from_pageable")
    assert_all_right(rng, (catalogue.ALL[name]() for name in names))
    globals()[reset]()
    assert_all_right(rng, (catalogue.ALL[name]() for name in names))


def calls_return_while_a_kernel_spins(rng, where):
    cuvet.load_kernels(0)
    spinner, spinning = driver.Spinner(), driver.new_stream()
    stream = spinning if where == "same_stream" else driver.new_stream()
    problems = [make() for make in catalogue.ON_DEVICE.values()]
    inputs = [problem.draw(rng) for problem in problems]
    for problem, before in zip(problems, inputs, strict=True):
        problem.write(before)
    spinner.launch(spinning, seconds=5)
    for problem in problems:
        problem.enqueue(stream)
    spinner.release()
    driver.synchronize()
    assert spinner.was_released_in_time, "a call waited for the spinning kernel"
    for problem, before in zip(problems, inputs, strict=True):
        problem.verify(before, problem.read())


@pytest.mark.parametrize(
    ("scenario", "argument"),
    [
        ("first_call_is_captured", "split_flat"),
        ("first_call_is_captured", "reversal_in_place"),
        ("first_call_is_captured", "from_pageable"),
        ("calls_survive", "reset_through_the_runtime"),
        ("calls_survive", "reset_through_the_driver"),
        ("calls_survive", "replace_the_context"),
        ("calls_return_while_a_kernel_spins", "same_stream"),
        ("calls_return_while_a_kernel_spins", "other_stream"),
    ],
)
def test_in_a_new_process(scenario, argument):
    command = [sys.executable, __file__, scenario, argument]
    process = subprocess.run(command, capture_output=True, text=True, timeout=45)
    assert process.returncode == 0, process.stderr[-1500:]


if __name__ == "__main__":
    driver.start()
    globals()[sys.argv[1]](generators.seeded(sys.argv[2]), sys.argv[2])
