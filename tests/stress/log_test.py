"""Whatever becomes of the log, the program goes on and its records stay whole."""

import datetime
import os
import pty
import signal
import socket
import subprocess

import pytest

from watched import CUVET, LIBRARY, alarms, environment, program, records, run

OVERRUN = "fill-out-of-bounds"


def test_records_say_who_wrote_them_and_when():
    before = datetime.datetime.now(datetime.UTC)
    done = run(program("overrun"), TZ="Asia/Tokyo")
    assert [record["type"] for record in records(done.stderr)] == ["start", "finding", "summary"]
    for record in records(done.stderr):
        time = datetime.datetime.fromisoformat(record["time"])
        assert before <= time <= datetime.datetime.now(datetime.UTC)
        assert (record["host"], record["thread"]["id"]) == (socket.gethostname(), record["pid"])
        assert "rank" not in record
    assert records(done.stderr, "finding")[0]["allocation"]["access"] == {"bytes": 65}


@pytest.mark.parametrize(
    "variables",
    [
        {"RANK": 3, "WORLD_SIZE": 8, "SLURM_PROCID": 1, "OMPI_COMM_WORLD_RANK": 1},
        {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 8, "SLURM_PROCID": 0},
        {"PMI_RANK": 3, "PMI_SIZE": 8, "SLURM_PROCID": 0, "RANK": "captain"},
        {"SLURM_PROCID": 3, "SLURM_STEP_NUM_TASKS": 8},
        {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 8, "RANK": 0},
        {"PMI_RANK": 3, "PMI_SIZE": 8, "RANK": 1, "WORLD_SIZE": 2},
        {"LOCAL_RANK": 3, "NODE_RANK": 0, "WORLD_SIZE": 8},
        {"LOCAL_RANK": 3, "NODE_RANK": 0, "WORLD_SIZE": 8, "RANK": 0, "SLURM_PROCID": 0},
        {"LOCAL_RANK": 1, "NODE_RANK": 1, "WORLD_SIZE": 8, "LOCAL_WORLD_SIZE": 2},
        {"LOCAL_RANK": 1, "NODE_RANK": 1, "WORLD_SIZE": 8, "RANK": 3},
        {"LOCAL_RANK": 1, "NODE_RANK": 0, "WORLD_SIZE": 8, "RANK": 3, "LOCAL_WORLD_SIZE": 2},
        {"LOCAL_RANK": 1, "NODE_RANK": 1, "WORLD_SIZE": 8, "PMI_RANK": 3, "PMI_SIZE": 8},
    ],
)
def test_the_innermost_launcher_gives_the_rank(variables):
    logged = records(run(program("overrun"), **variables).stderr)
    assert {(record["rank"], record["world_size"]) for record in logged} == {(3, 8)}
    assert "in rank 3, process" in run(program("overrun"), "log_format=text", **variables).stderr


def test_an_inherited_rank_loses_to_the_one_that_was_set_last():
    launcher = ["sh", "-c", 'PMIX_RANK=3 "$@"; true', "sh"]
    logged = records(run(launcher + program("overrun"), RANK=0, WORLD_SIZE=8).stderr)
    assert {record["rank"] for record in logged} == {3}


def test_a_process_may_learn_its_rank_late():
    command = program("overrun_after_setting", "LOCAL_RANK=0", "NODE_RANK=0", "WORLD_SIZE=2")
    assert [record.get("rank") for record in records(run(command).stderr)] == [None, 0, 0]
    assert [record["rank"] for record in records(run(command, RANK=1).stderr)] == [1, 0, 0]


@pytest.mark.parametrize("shares", ["file", "pipe"])
def test_processes_that_share_a_log_never_interleave(shares, tmp_path):
    log = tmp_path / "log"
    env = environment("print_limit=0" + (f":log_file={log}" if shares == "file" else ""))
    reader, writer = os.pipe()
    command = program("overrun", 60, 50)
    processes = [subprocess.Popen(command, env=env, stderr=writer) for _ in range(6)]
    os.close(writer)
    # Small reads keep the pipe full, which is when it splits writes.
    text = b"".join(iter(lambda: os.read(reader, 100), b"")).decode()
    assert [process.wait() for process in processes] == [7] * 6
    text = log.read_text() if shares == "file" else text
    assert alarms(text) == [OVERRUN] * 360
    assert max(map(len, text.splitlines())) > 4096


def test_a_log_is_for_its_owner(tmp_path):
    command = ["sh", "-c", 'umask 0; exec "$@"', "sh", *program("overrun")]
    run(command, f"log_file={tmp_path}/log")
    assert (tmp_path / "log").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "path", ["/dev/full", "{}/missing/log", "/proc/version/log", "{}", "{}/fifo"]
)
def test_a_log_that_cannot_be_written_goes_to_stderr(path, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    done = run(program("overrun"), f"log_file={path.format(tmp_path)}")
    [notice] = records(done.stderr, "notice")
    assert path.format(tmp_path) in notice["message"]
    assert (done.returncode, alarms(done.stderr)) == (7, [OVERRUN])


def test_a_log_that_fills_up_loses_nothing(tmp_path):
    room = len(run(program("overrun")).stderr) * 2
    done = run(program("limit_files", room), f"log_file={tmp_path}/log:print_limit=0")
    kept = alarms((tmp_path / "log").read_text())
    assert done.returncode == 7
    assert kept and alarms(done.stderr) and len(kept + alarms(done.stderr)) == 5


def test_stderr_may_be_a_broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    assert run(program("overrun_with_default_signals"), stderr=writer).returncode == 7


def test_stderr_may_be_closed_from_the_start():
    assert run(["sh", "-c", 'exec "$@" 2>&-', "sh", *program("overrun")]).returncode == 7


def test_the_program_may_close_every_descriptor(tmp_path):
    done = run(program("close_everything"), f"log_file={tmp_path}/log:print_limit=0")
    assert (done.returncode, alarms((tmp_path / "log").read_text())) == (7, [OVERRUN] * 2)


@pytest.mark.parametrize("start_first", [0, 1])
@pytest.mark.parametrize("log", ["", "log", "missing/log"])
def test_a_reused_descriptor_is_left_alone(log, start_first, tmp_path):
    options = f"log_file={tmp_path / log}" if log else ""
    # The shell keeps the first stderr within reach.
    command = [
        "sh",
        "-c",
        '"$@"; exit $?',
        "sh",
        *program("reuse_everything", tmp_path / "data", start_first),
    ]
    done = run(command, options)
    assert (done.returncode, (tmp_path / "data").read_text()) == (7, "")
    assert alarms((tmp_path / log).read_text() if log == "log" else done.stderr) == [OVERRUN]


def test_findings_get_past_a_test_runners_capture(tmp_path):
    done = run(program("capture_stderr", tmp_path / "captured"))
    assert alarms(done.stderr) == [OVERRUN]


def test_cuvet_run_carries_what_a_reopened_stderr_would_lose(tmp_path):
    reopen = program("reopen_stderr", tmp_path / "own", 1)
    ours, theirs = socket.socketpair()  # Like the journal's, it cannot be opened by name.
    command = [CUVET, "run", "--", *reopen]
    done = run(command, stderr=theirs, LD_PRELOAD="", CUVET_LIBRARY=LIBRARY, TMPDIR=tmp_path)
    theirs.close()
    assert (done.returncode, alarms(ours.makefile().read())) == (7, [OVERRUN])
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("own", "")]


@pytest.mark.parametrize("mistakes", [0, 1])
def test_a_finding_with_nowhere_to_go_gets_a_file(mistakes, tmp_path):
    run(program("reopen_stderr", tmp_path / "own", mistakes), TMPDIR=tmp_path)
    rescued = [alarms(path.read_text()) for path in tmp_path.glob("cuvet-*.log")]
    assert rescued == [[OVERRUN]] * mistakes


def test_findings_follow_stderr_into_a_notebooks_pipe():
    assert alarms(run(program("relay_stderr")).stdout) == [OVERRUN]


@pytest.mark.parametrize("mistakes", [0, 3])
def test_records_before_sigkill_are_whole(mistakes, tmp_path):
    done = run(program("get_killed", mistakes), f"log_file={tmp_path}/log:print_limit=0")
    assert done.returncode == -signal.SIGKILL
    kinds = [record["type"] for record in records((tmp_path / "log").read_text())]
    assert kinds == ["start"] + ["finding"] * mistakes


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour(no_color, is_coloured):
    screen, terminal = pty.openpty()
    run(program("overrun"), "log_format=text", stderr=terminal, NO_COLOR=no_color, TERM="xterm")
    shown = os.read(screen, 4096)
    assert OVERRUN.encode() in shown
    assert (b"\033[31merror" in shown) == is_coloured
