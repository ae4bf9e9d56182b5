"""Whole jobs on the real driver: launchers, other tools, threads and forks, and the gate."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from watched import CUVET, Programs

CORRECT, RANKS = Programs("correct.py"), Programs("ranks.py")


def run(*command, **keywords):
    return subprocess.run(command, capture_output=True, text=True, timeout=80, **keywords)


def report_on(command, folder, *flags, launcher=()):
    log = f"--log-file={folder}/%h.%p.jsonl"
    done = run(*launcher, CUVET, "run", "--log-format=json", log, *command)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return done, json.loads(run(CUVET, "report", "--format=json", folder, *flags).stdout)


def assert_clean(report):
    verdict = (report["passed"], report["warnings"], report["calls"] > 0)
    assert verdict == (True, 0, True), (report["problems"], report["findings"])


def test_torchruns_ranks_are_merged(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=4"]
    _, report = report_on([*torchrun, RANKS.path], tmp_path, "--expect-ranks=4")
    [finding] = [found for found in report["findings"] if found["severity"] != "note"]
    assert (report["problems"], finding["ranks"]) == ([], [0, 2, 3])
    assert RANKS.lines_of(finding["stack"]) == [RANKS.line_marked("overrun")]


@pytest.mark.parametrize("name", ["compiled_training", "nccl", "shared_tensor", "jax_gradient"])
def test_a_correct_job_passes_the_gate(name, tmp_path):
    flags = ["--uncached"] if name == "jax_gradient" else []
    assert_clean(report_on([*flags, sys.executable, CORRECT.path, name], tmp_path)[1])


@pytest.mark.parametrize("flags", [[], ["--guard", "--stream-order"]])
@pytest.mark.parametrize("way", [["threads", "5"], ["forks", "5"], ["destructors"]])
def test_a_crowd_passes_the_gate(way, flags, tmp_path):
    runtime = ["env", f"LD_LIBRARY_PATH={CUVET.parents[1]}/lib:{os.getenv('LD_LIBRARY_PATH', '')}"]
    command = [*flags, CUVET.with_name("crowd"), *way]
    assert_clean(report_on(command, tmp_path, launcher=runtime)[1])


@pytest.mark.skipif(not shutil.which("ncu"), reason="Nsight Compute is not installed")
def test_beside_nsight_compute(tmp_path_factory):
    ncu = ["ncu", "--target-processes=all", "--clock-control=none", "--section=LaunchStats"]
    program = [CUVET.with_name("faults_program"), "start", "correct", "wait"]
    # In turn, as only one profiler at a time can have the GPU.
    for launcher, command in [(ncu, program), ([], [*ncu, *program])]:
        done, report = report_on(command, tmp_path_factory.mktemp("logs"), launcher=launcher)
        assert "Grid Size" in done.stdout
        assert_clean(report)


def test_the_doctor_catches_each_planted_mistake():
    done = run(CUVET, "doctor", "--fault")
    assert (done.returncode, done.stdout.count(" yes  ")) == (0, 6), done.stdout
