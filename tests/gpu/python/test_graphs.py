import numpy as np
import pytest

import catalogue
import driver


@pytest.mark.parametrize("name", catalogue.ALL)
def test_capture_does_nothing_and_replays_see_new_data(rng, name):
    problem, stream = catalogue.ALL[name](), driver.new_stream()
    before = problem.draw(rng)
    problem.write(before)
    replay = driver.capture(stream, problem.enqueue)
    driver.synchronize()
    assert np.array_equal(problem.read()[-1], before[-1])
    problem.run(rng, replay, stream)
    problem.run(rng, stream=stream)
    problem.run(rng, replay, driver.new_stream())


def test_one_graph_holds_many_calls(rng):
    problems, stream = [make() for make in catalogue.ON_DEVICE.values()], driver.new_stream()
    replay = driver.capture(stream, lambda on: [problem.enqueue(on) for problem in problems])
    for _ in range(2):
        inputs = [problem.draw(rng) for problem in problems]
        for problem, before in zip(problems, inputs, strict=True):
            problem.write(before)
        replay(stream)
        driver.synchronize(stream)
        for problem, before in zip(problems, inputs, strict=True):
            problem.verify(before, problem.read())


def test_graphs_captured_on_one_stream_can_run_at_once(rng):
    problems, stream = [catalogue.ALL["split_flat"]() for _ in range(3)], driver.new_stream()
    replays = [(driver.capture(stream, p.enqueue), driver.new_stream()) for p in problems]
    spinner, inputs = driver.Spinner(), [problem.draw(rng) for problem in problems]
    for problem, before in zip(problems, inputs, strict=True):
        problem.write(before)
    for replay, on in replays:
        spinner.launch(on, seconds=0.2)
        replay(on)
    spinner.release()
    driver.synchronize()
    for problem, before in zip(problems, inputs, strict=True):
        problem.verify(before, problem.read())
