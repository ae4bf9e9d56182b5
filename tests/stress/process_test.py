"""Threads, forks, odd lifetimes and other preloads cause no hang, crash or false alarm."""

import os
from pathlib import Path

import pytest

from watched import HERE, LIBRARY, PROGRAMS, alarms, program, records, run

MODES = ["leak_check=1", "guard=1:stream_order=1:hang_timeout=30"]
JEMALLOC = str(Path("external/neighbours/libjemalloc.so.2").absolute())
ASAN = str(Path("external/conda/lib/libasan.so.8").absolute())


def assert_clean(done):
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr[-3000:]
    assert alarms(done.stderr) == []
    assert any(summary["calls"] for summary in records(done.stderr, "summary"))


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("way", [["threads", "40"], ["forks", "10"], ["destructors"]])
def test_a_correct_program(way, options):
    assert_clean(run([HERE / "crowd", *way], options))


@pytest.mark.parametrize("options", MODES)
def test_a_program_built_with_thread_sanitizer(options):
    # The fake CUDA is not instrumented.
    command = ["setarch", "-R", HERE / "crowd_tsan", "threads", "5"]
    assert_clean(run(command, options, TSAN_OPTIONS=f"suppressions={HERE}/fake_cuda.tsan"))


def test_thread_sanitizer_still_shows_the_stack_of_a_crash():
    done = run(["setarch", "-R", HERE / "null_writer_tsan"])
    assert done.returncode == 66
    assert "#0 main" in done.stderr


def test_the_runtime_may_be_closed_and_loaded_again():
    done = run(program("reload_runtime"), "leak_check=1")
    assert (done.returncode, alarms(done.stderr)) == (7, ["fill-out-of-bounds"])


def test_a_million_repeats_are_counted_and_printed_once():
    done = run([HERE / "repeater", "1000000"])
    assert alarms(done.stderr) == ["fill-out-of-bounds"]
    assert records(done.stderr, "summary")[0]["errors"] == 1_000_000
    assert int(done.stdout) < 1024


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize("preloads", [[JEMALLOC, LIBRARY], [LIBRARY, JEMALLOC], [ASAN, LIBRARY]])
def test_beside_another_allocator(preloads, options):
    command = [HERE / "crowd", "threads", "3"]
    assert_clean(
        run(command, options, LD_PRELOAD=":".join(preloads), ASAN_OPTIONS="detect_leaks=0")
    )


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", ["libinterposer.so", "liblookup_interposer.so"])
@pytest.mark.parametrize(
    "command",
    [["steps", "correct", "overrun"], ["steps_patchable", "correct", "overrun"], ["driver_client"]],
)
def test_beside_another_interposer(command, other, order):
    command = [PROGRAMS / command[0], *command[1:]]
    alone = run(command, LD_PRELOAD=HERE / other)
    together = run(command, LD_PRELOAD=":".join([LIBRARY, str(HERE / other)][::order]))
    assert (together.returncode, together.stdout) == (0, alone.stdout), together.stderr
    assert alarms(together.stderr) == alarms(run(command).stderr)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "command",
    [
        ["steps", "correct", "overrun"],
        ["dlsym_client", "libcuda.so.1"],
        # Past the stand-in, as NVIDIA's runtime goes.
        ["dlsym_client", "tests/fake_cuda/libcuda.so.1"],
    ],
)
def test_every_call_is_seen_beside_a_stand_in_for_the_driver(command, order):
    command, other = [PROGRAMS / command[0], *command[1:]], str(HERE / "libstand_in.so")
    together = run(command, LD_PRELOAD=":".join([LIBRARY, other][::order]))
    assert together.stdout == run(command, LD_PRELOAD=other).stdout
    assert ("saw " in together.stdout) == ("/" not in command[1])
    [seen], [expected] = (records(done.stderr, "summary") for done in (together, run(command)))
    assert (seen["calls"], seen["errors"]) == (expected["calls"], 1)


def test_under_mpirun(tmp_path):
    mpirun = ["external/neighbours/mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    run(
        [*mpirun, PROGRAMS / "steps", "overrun"],
        f"log_file={tmp_path}/log",
        HOME=tmp_path,
        PATH=os.defpath,
    )
    findings = records((tmp_path / "log").read_text(), "finding")
    assert sorted((f["rank"], f["world_size"]) for f in findings) == [(0, 3), (1, 3), (2, 3)]


def test_memory_follows_the_threads_that_are_alive():
    threads = 1000
    command = [HERE / "crowd", "come_and_go", str(threads)]
    # malloc_trim leaves the free end of any arena but the first.
    bare, watched = (
        list(map(int, run(command, MALLOC_ARENA_MAX="1", **variables).stdout.split()[:2]))
        for variables in ({"LD_PRELOAD": ""}, {})
    )
    assert (watched[0] - bare[0]) / threads < 128  # KiB
    assert watched[1] - bare[1] < 4 << 10


def test_a_finding_in_a_new_library_reads_only_that_library(tmp_path):
    done = run(program("load_plugins", PROGRAMS / "static_plugin.so", tmp_path))
    assert alarms(done.stderr)[0] == "copy-invalid-kind"
    growth = int(done.stdout.partition("growth=")[2].split()[0])
    assert growth < 8 << 10  # KiB, with the plug-ins themselves.


def test_a_kept_stack_outlives_its_library(tmp_path):
    command = program("leak_from_plugins", PROGRAMS / "client13.so", tmp_path)
    findings = records(run(command, "leak_check=1:print_limit=0").stderr, "finding")
    leaks = [finding["stack"][0] for finding in findings if finding["rule"] == "memory-leak"]
    assert sorted(Path(frame["library"]).name for frame in leaks) == ["first.so", "second.so"]
    assert all("line" in frame for frame in leaks)
