"""What is said of failed calls, and of what went unchecked."""

import fcntl
import os
import shlex
import signal

import pytest

from watched import CUVET, HERE, LIBRARY, alarms, program, records, run

REFUSED = "cudaStreamCreateWithFlags"


def run_watched(launcher, command, options=""):
    if launcher == "preload":
        return run(command, options)
    return run([CUVET, "run", *command], options, LD_PRELOAD="", CUVET_LIBRARY=LIBRARY)


def callers_in(done):
    frames = [frame for note in records(done.stderr, "finding") for frame in note["stack"]]
    return "".join(
        frame["function"] for frame in frames if frame.get("file", "").endswith("callers.py")
    )


def notes_after(folder, function, sizes, status):
    done = run(program("fail_calls", folder, function, sizes, status), "print_limit=0")
    assert done.returncode == status
    found = records(done.stderr, "finding")
    assert records(done.stderr, "summary")[0]["notes"] == len(found)
    return [(note["rule"], "may have expected" in note.get("hint", "")) for note in found]


@pytest.mark.parametrize("function", [REFUSED, "cudaMalloc"])
def test_a_failure_that_a_library_survives_is_not_shown(function, tmp_path):
    assert notes_after(tmp_path / "site-packages", function, "50,49,48", 0) == []


@pytest.mark.parametrize(
    ("function", "rule"), [(REFUSED, "api-error"), ("cudaMalloc", "out-of-memory")]
)
def test_it_is_shown_once_if_the_process_fails(function, rule, tmp_path):
    assert notes_after(tmp_path / "site-packages", function, 50, 1) == [(rule, True)]


def test_a_failure_of_the_users_own_call_is_shown_at_once(tmp_path):
    assert notes_after(tmp_path / "project", REFUSED, 50, 0) == [("api-error", False)] * 3


def test_so_is_a_librarys_second_try_for_memory(tmp_path):
    notes = notes_after(tmp_path / "site-packages", "cudaMalloc", "50,50", 1)
    assert notes == [("out-of-memory", False)]


def test_the_latest_request_is_the_one_described(tmp_path):
    done = run(program("fail_calls", tmp_path / "site-packages", "cudaMalloc", "50,49", 1))
    [note] = records(done.stderr, "finding")
    assert f"{2**49 + 64:,}" in note["message"]


@pytest.mark.parametrize(("ending", "status"), [("_exit", 0), ("_exit", 1), ("exit", 1)])
def test_cuvet_run_shows_what_a_failed_process_could_not(ending, status, tmp_path):
    command = program("fail_calls", tmp_path / "site-packages", REFUSED, 50, status, ending)
    done = run_watched("cuvet run", command, "log_format=text")
    assert done.stderr.count("[api-error]") == status


def test_it_shows_them_as_json_where_stderr_is_json(tmp_path):
    command = program("fail_calls", tmp_path / "site-packages", REFUSED, 50, 1, "_exit")
    done = run_watched("cuvet run", command)
    assert [note["rule"] for note in records(done.stderr, "finding")] == ["api-error"]


@pytest.mark.parametrize("options", ["log_format=text", "log_format=json", "log_file=/no/such/log"])
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("abort", -signal.SIGABRT),
        ("_exit", 3),
        ("_Exit", 3),
        ("_exit", 0),
        ("quick_exit", 3),
        ("quick_exit", 0),
    ],
)
def test_a_bare_preload_shows_them_after_an_abrupt_failure(ending, status, options, tmp_path):
    command = program("fail_calls", tmp_path / "site-packages", REFUSED, 50, status, ending)
    done = run(command, options)
    assert done.returncode == status
    assert done.stderr.count("may have expected") == (status != 0)


@pytest.mark.parametrize("launcher", ["preload", "cuvet run"])
@pytest.mark.parametrize("ending", ["exit", "abort", "_exit"])
def test_they_go_to_the_log_however_the_process_ends(ending, launcher, tmp_path):
    command = program("fail_calls", tmp_path / "site-packages", REFUSED, 50, 1, ending)
    done = run_watched(launcher, command, f"log_file={tmp_path}/%p.jsonl")
    [log] = tmp_path.glob("*.jsonl")
    assert [note["rule"] for note in records(log.read_text(), "finding")] == ["api-error"]
    assert "may have expected" not in done.stderr


def test_a_child_that_fails_does_not_show_or_take_its_parents_notes(tmp_path):
    done = run(program("fail_after_children", tmp_path / "site-packages"), "log_format=text")
    assert "may have expected" not in done.stderr.split("children ended")[0]
    assert done.stderr.count("may have expected") == 1


def test_a_stderr_that_nobody_reads_does_not_keep_a_process_from_ending(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    command = program("fail_among_signals", tmp_path / "site-packages")
    assert run(command, "log_format=text", stderr=writing).returncode == 3
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize(("ending", "status"), [("_exit", 66), ("_Exit", 3)])
def test_each_way_to_exit_reaches_its_own_next_definition(ending, status, tmp_path):
    command = program("fail_calls", tmp_path / "site-packages", REFUSED, 50, 3, ending)
    assert run(command, LD_PRELOAD=f"{LIBRARY}:{HERE}/libexit_interposer.so").returncode == status


def test_workers_that_fail_together_write_whole_records(tmp_path):
    done = run(program("fail_in_workers", tmp_path / "site-packages", 8))
    assert len(records(done.stderr, "finding")) == 8 * 4


@pytest.mark.parametrize(
    "limit", [("RLIMIT_FSIZE", 2500), ("RLIMIT_NOFILE", 3), ("RLIMIT_NOFILE", 0)]
)
def test_notes_that_cannot_reach_cuvet_run_are_shown_whole_and_once(limit, tmp_path):
    command = program("fail_under_limit", tmp_path / "site-packages", *limit)
    assert len(records(run_watched("cuvet run", command).stderr, "finding")) == 4


def test_cuvet_run_does_not_believe_a_half_overwritten_file(tmp_path):
    command = program("fail_calls", tmp_path / "site-packages", REFUSED, 50, 1, "_exit")
    script = '"$@"; sed -i s/api-error/api-errrr/ "$CUVET_RUN_STATUS"/held.* && exit 3'
    done = run_watched("cuvet run", ["sh", "-c", script, "sh", *command])
    assert (done.returncode, records(done.stderr, "finding")) == (3, [])


@pytest.mark.parametrize("launcher", ["preload", "cuvet run"])
@pytest.mark.parametrize("ending", ["exit", "abort", "_exit"])
@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        ("a1 a1", "a"),
        ("a b c d a", "bcda"),
        ("a b c d a e", "cdae"),
        (" ".join(["a", *(f"b{size}" for size in range(1100)), "c"]), "abc"),
        ("a b c d e " * 300 + "a", "cdea"),
    ],
    ids=["second try", "repeat", "repeat survives", "flood", "round robin"],
)
def test_the_same_notes_are_shown_however_the_process_ends(
    steps, shown, ending, launcher, tmp_path
):
    command = program("fail_in_turn", tmp_path / "site-packages", steps, ending)
    assert callers_in(run_watched(launcher, command)) == shown


@pytest.mark.parametrize(
    ("ending", "status", "shown"), [("_exit", 1, "eabcdb"), ("_exit", 0, "eb"), ("exit", 0, "eb")]
)
def test_cuvet_run_shows_those_of_each_failure_and_of_the_last_success(
    ending, status, shown, tmp_path
):
    processes = [("e", "_exit", 1), ("a b c d", ending, status), ("b", ending, status)]
    commands = [
        shlex.join(map(str, program("fail_in_turn", tmp_path / f"{index}/site-packages", *process)))
        for index, process in enumerate(processes)
    ]
    assert (
        callers_in(run_watched("cuvet run", ["sh", "-c", "; ".join([*commands, "false"])])) == shown
    )


def test_cuvet_run_shows_a_note_that_many_workers_hold_once(tmp_path):
    command = program("fail_in_workers", tmp_path / "site-packages", 8)
    done = run_watched("cuvet run", command, "log_format=text")
    assert done.stderr.count("may have expected") == 4


def gaps_of(command):
    done = run(command)
    assert alarms(done.stderr) == ["fill-out-of-bounds"]
    return records(done.stderr, "summary")[0].get("unavailable", [])


@pytest.mark.parametrize(
    "command",
    [
        program("look_up_in_driver", "cuGraphNodeSetParams_v99"),
        program("load_and_overrun", HERE / "libfrom_later_cuda.so"),
    ],
)
def test_the_summary_names_an_unknown_version_and_the_rules_that_stood_down(command):
    [gap] = gaps_of(command)
    assert "cuGraphNodeSetParams in a version that is newer" in gap
    assert "graph-use-after-free" in gap
    assert "fill-out-of-bounds" not in gap


@pytest.mark.parametrize(
    "symbol", ["cuGraphNodeSetParams_v2", "cuMemFree_v99", "cuCtxGetDevice_v2"]
)
def test_a_known_absent_or_unfollowed_version_costs_no_rule(symbol):
    assert gaps_of(program("look_up_in_driver", symbol)) == []


@pytest.mark.parametrize("flags", [[], ["--uncached"]])
def test_a_capture_that_uncached_breaks_says_so(flags):
    command = [CUVET, "run", *flags, *program("allocate_in_capture")]
    done = run(command, LD_PRELOAD="", CUVET_LIBRARY=LIBRARY)
    [finding] = records(done.stderr[done.stderr.index("{") :], "finding")
    assert finding["rule"] == "capture-invalidated"
    assert ("--uncached" in finding["hint"]) == bool(flags)


def test_all_device_memory_that_guard_leaves_alone_counts_as_unguarded():
    [summary] = records(run(program("allocate_each_kind"), "guard=1").stderr, "summary")
    assert summary["guard"] == {"fenced": 1, "padded": 0, "unguarded": 2}
