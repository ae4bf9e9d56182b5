from concurrent.futures import ThreadPoolExecutor

import pytest

import catalogue
import driver
import generators


def run_behind_a_slow_kernel(rng, problem, stream):
    """The input arrives just before the call and is destroyed just after, all on the stream."""
    problem.run(rng, stream=stream)  # Loading would wait for the slow kernel.
    spinner, before = driver.Spinner(), problem.draw(rng)
    # A copy of ours with pageable memory would wait too.
    late = [index for index, memory in enumerate(problem.memories) if memory.kind != "pageable"]
    parked = {index: driver.Memory(problem.memories[index].size) for index in late}
    noise = {index: driver.Memory(problem.memories[index].size) for index in late}
    problem.write(before)
    for index in late:
        parked[index].write(before[index])
        noise[index].write(~before[index])
        problem.memories[index].write(~before[index])

    spinner.launch(stream)
    for index in late:
        problem.memories[index].copy_from(parked[index], stream)
    problem.enqueue(stream)
    for index in late:
        parked[index].copy_from(problem.memories[index], stream)
        problem.memories[index].copy_from(noise[index], stream)
    driver.synchronize(stream)
    after = [parked.get(index, memory).read() for index, memory in enumerate(problem.memories)]
    problem.verify(before, after)


@pytest.mark.parametrize("name", catalogue.ALL)
def test_work_is_ordered_on_its_stream(rng, name):
    run_behind_a_slow_kernel(rng, catalogue.ALL[name](), driver.new_stream())


@pytest.mark.parametrize("stream", [0, driver.PER_THREAD_STREAM])
def test_work_is_ordered_on_the_default_streams(rng, stream):
    run_behind_a_slow_kernel(rng, catalogue.ALL["split_flat"](), stream)


@pytest.mark.parametrize("name", ["split_flat", "split_columns", "reversal_in_place"])
def test_threads_with_their_own_streams_share_no_scratch(name):
    def work(index, problem, stream):
        driver.start()
        rng = generators.seeded(f"{name}{index}")
        for _ in range(3):
            problem.run(rng, lambda on: [problem.enqueue(on) for _ in range(21)], stream)

    streams = [driver.new_stream(), driver.new_stream(), *[driver.PER_THREAD_STREAM] * 2]
    problems = [catalogue.ALL[name]() for _ in streams]
    with ThreadPoolExecutor(len(streams)) as pool:
        list(pool.map(work, range(len(streams)), problems, streams))
