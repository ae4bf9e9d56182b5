"""Help, rules, the doctor, colour, and the flags that come from compute-sanitizer."""

import re
from pathlib import Path

import pytest

from commands import STEPS, cuvet, on_terminal, saved


@pytest.mark.parametrize("command", [[], ["run"], ["report"], ["rules"], ["doctor"]])
def test_each_command_has_help(command):
    done = cuvet(*command, "--help")
    assert (done.returncode, " ".join(["Usage: cuvet", *command]) in done.stdout) == (0, True)


def test_the_version():
    assert re.fullmatch(r"cuvet \d+\.\d+\.\d+\n", cuvet("--version").stdout)


def test_every_rule_is_explained_with_two_examples():
    names = re.findall(r"^  ([a-z-]+)  ", cuvet("rules").stdout, re.MULTILINE)
    assert len(names) > 25
    for name in names:
        text = cuvet("rules", name).stdout
        assert text.startswith(f"{name}: ") and "Wrong:" in text and "Right:" in text, text


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["rules", "copy-overlp"], "'copy-overlap'"),
        (["reprot"], "'report'"),
        (["report", "--fromat=json"], "the nearest is '--format'"),
        (["report", "--format"], "--format needs a value"),
        (["report", "--fail-on=never", "--fail-on=note"], "only once"),
        (["report", "--allow-unfinished=maybe"], "is not 0 or 1"),
        (["doctor", "extra"], "unexpected argument 'extra'"),
        (["run", "--guard", "0", STEPS], "--guard=0"),
        (["run", "--log-file", "--guard", STEPS], "--log-file needs a value"),
        (["run", "--tool", "racecheck", STEPS], "no equivalent"),
        (["run", "--padding=32", STEPS], "--guard"),
    ],
)
def test_a_mistaken_command_gets_advice(arguments, advice):
    done = cuvet(*arguments)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("joint", [" ", "="])
def test_compute_sanitizers_spelling(joint):
    flags = "--log-file=out --error-exitcode=9 --print-limit=2 --leak-check=full"
    done = cuvet("run", *flags.replace("=", joint).split(), STEPS, *["overrun"] * 3, "leak")
    log = Path("out").read_text()
    assert (done.returncode, log.count("[copy-out-of-bounds]"), "[memory-leak]" in log) == (
        9,
        2,
        True,
    )


@pytest.mark.parametrize("flag", ["-o out", "-oout", "--output out", "--output=out"])
def test_a_flag_may_follow_the_logs_in_any_spelling(flag, clean_log):
    assert cuvet("report", saved(clean_log), *flag.split()).returncode == 0
    assert "passed" in Path("out").read_text()


def test_a_path_in_the_options_holds_for_children_elsewhere():
    Path("elsewhere").mkdir()
    cuvet("run", "env", "-C", "elsewhere", STEPS, "overrun", CUVET_OPTIONS="log_file=out")
    assert "[copy-out-of-bounds]" in Path("out").read_text()


@pytest.mark.parametrize("command", [["report", "log.jsonl"], ["rules", "double-free"], ["doctor"]])
def test_colour_needs_a_terminal_and_no_no_color(command, overrun_log):
    saved(overrun_log)
    assert b"\033[" in on_terminal(*command)
    assert b"\033[" not in on_terminal(*command, NO_COLOR=1)
    assert "\033" not in cuvet(*command).stdout


def test_the_doctor_catches_each_planted_mistake():
    done = cuvet("doctor", "--fault")
    assert "by the driver's progress counters" in done.stdout
    assert "by marks in their streams, since" in cuvet("doctor", FAKE_CUDA_COUNTERS=1).stdout
    assert (done.returncode, done.stdout.endswith("cuvet works here.\n")) == (0, True), done.stdout
    assert all(topic in done.stdout for topic in ("driver", "device 0", "CUPTI"))
    verdicts = re.findall(r"^.{18}(yes|no )  ", done.stdout, re.MULTILINE)
    assert len(verdicts) > 4 and set(verdicts) == {"yes"}, done.stdout


def test_the_doctor_says_that_there_is_no_device():
    done = cuvet("doctor", FAKE_CUDA_DEVICES=0)
    assert (done.returncode, "cannot check programs here" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        ("cudaErrorIllegalAddress", "kernel-fault"),
        ("209", "no-kernel-image"),
        ("device-side assert", "kernel-fault"),
        ("RuntimeError: CUDA error: initialization error", "cuda-after-fork"),
        ("failed with CUDA_ERROR_OUT_OF_MEMORY (2)", "out-of-memory"),
    ],
)
def test_rules_are_found_by_cudas_words(query, rule):
    done = cuvet("rules", *query.split())
    assert (done.returncode, done.stdout.count("\n\n"), f"  {rule}: " in done.stdout) == (
        0,
        1,
        True,
    )
