"""`cuvet report` merges processes, and its status gates CI."""

import os
from pathlib import Path

import pytest

from commands import CUVET, ROOT, STEPS, cuvet, edited, log_of, report, rules_in, saved

OVERRUN = "copy-out-of-bounds"
MISLABEL = "copy-wrong-direction"


def test_a_clean_run_passes(clean_log):
    done = cuvet("report", stdin=clean_log)
    assert done.returncode == 0
    assert "passed: 0 errors" in done.stdout


def test_one_mistake_of_many_ranks_is_one_group():
    for rank in range(10):
        log = log_of("correct" if rank in (7, 8) else "overrun", RANK=rank, WORLD_SIZE=10)
        saved(log, f"logs/{rank}.jsonl")
    status, merged = report("logs", "--expect-ranks=10")
    [group] = merged["findings"]
    assert (status, merged["problems"], len(merged["processes"])) == (1, [], 10)
    assert (group["count"], group["ranks"]) == (8, [0, 1, 2, 3, 4, 5, 6, 9])
    assert "ranks 0–6, 9" in cuvet("report", "logs").stdout


def test_ranks_of_lightning_are_counted_across_nodes():
    logs = [
        log_of("correct", NODE_RANK=node, LOCAL_RANK=local, WORLD_SIZE=6, SLURM_PROCID=0)
        for node in range(3)
        for local in range(2)
    ]
    assert report("--expect-ranks=6", stdin="".join(logs))[0] == 0
    status, merged = report("--expect-ranks=6", stdin="".join(logs[:3] + logs[4:]))
    assert (status, merged["problems"]) == (1, ["no record came from rank 3 of the 6 expected"])


@pytest.mark.parametrize("first", [None, 1])
def test_a_process_that_learns_its_rank_late_is_one_process(first):
    def change_rank_at_start(record):
        if record["type"] == "start":
            record["rank"] = first

    log = edited(log_of("correct", RANK=0), change_rank_at_start)
    assert report("--expect-ranks=2", stdin=log)[0] == 1
    status, merged = report("--expect-ranks=1", stdin=log)
    assert (status, [process["rank"] for process in merged["processes"]]) == (0, [0])


def test_ranks_of_mpirun_share_a_file():
    mpirun = [
        ROOT / "external/neighbours/mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "-n",
        "3",
    ]
    watched = [CUVET, "run", "--log-format=json", "--log-file=log", STEPS, "overrun"]
    cuvet("run", *mpirun, *watched, HOME=Path.cwd(), PATH=os.defpath)
    _, merged = report("log", "--expect-ranks", "3")
    assert (merged["problems"], merged["findings"][0]["ranks"]) == ([], [0, 1, 2])


def test_the_earliest_error_comes_first():
    saved(log_of("mislabel"), "c.jsonl")
    saved(log_of("overlap"), "b.jsonl")
    saved(log_of("overrun"), "a.jsonl")
    assert rules_in(report(".")[1]) == ["copy-overlap", OVERRUN, MISLABEL]


def test_one_rule_at_two_places_is_two_groups():
    _, merged = report(stdin=log_of("overrun", "overrun_elsewhere"))
    assert rules_in(merged) == [OVERRUN, OVERRUN]


def test_a_file_named_twice_counts_once(overrun_log):
    _, merged = report(saved(overrun_log), ".", "./log.jsonl")
    assert [finding["count"] for finding in merged["findings"]] == [1, 1]


@pytest.mark.parametrize(
    ("flags", "status", "rules"),
    [
        ([], 1, [OVERRUN, MISLABEL]),
        (["--severity", "error"], 1, [OVERRUN]),
        (["--rule", MISLABEL], 0, [MISLABEL]),
        (["--rule", MISLABEL, "--fail-on=warning"], 1, [MISLABEL]),
        (["--rule", f"double-free,{OVERRUN}"], 1, [OVERRUN]),
        (["--fail-on", "never"], 0, [OVERRUN, MISLABEL]),
    ],
)
def test_filters_and_thresholds(flags, status, rules, overrun_log):
    actual, merged = report(*flags, saved(overrun_log))
    assert (actual, rules_in(merged), merged["passed"]) == (status, rules, status == 0)


def test_a_process_without_a_summary_is_listed(clean_log):
    start = edited(clean_log, lambda record: record.update(pid=77, rank=2)).splitlines()[0]
    saved(f"{clean_log}{start}\n")
    status, merged = report("log.jsonl")
    assert status == 1
    assert (
        "77" in merged["problems"][0]
        and "(rank 2) ended without a summary" in merged["problems"][0]
    )
    status, merged = report("log.jsonl", "--allow-unfinished")
    assert (status, "ended without a summary" in merged["remarks"][0]) == (0, True)


def test_a_missing_rank_fails_if_it_was_expected():
    log = "".join(log_of("correct", RANK=rank, WORLD_SIZE=4) for rank in (0, 3))
    assert report(stdin=log)[0] == 0
    status, merged = report("--expect-ranks=4", stdin=log)
    assert (status, merged["problems"]) == (1, ["no record came from ranks 1–2 of the 4 expected"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rule=copy-overlp"], "nearest is 'copy-overlap'"),
        (["--format=pdf"], "'pdf' is not one of text, json"),
        (["--severity=fatal"], "'fatal' is not one of"),
        (["--expect-ranks=0"], "not a number from 1"),
        (["--source-root=nowhere"], "not a folder"),
        (["--output=log.jsonl"], "would be lost"),
        (["--output=missing/report.html"], "cannot write missing/report.html"),
        (["--output=/dev/full"], "No space left"),
        (["absent.jsonl"], "absent.jsonl: cannot read it"),
    ],
)
def test_a_wrong_command_names_its_cause(flags, cause, clean_log):
    done = cuvet("report", saved(clean_log), *flags)
    assert done.returncode == 2
    assert cause in done.stdout + done.stderr
    assert Path("log.jsonl").read_text() == clean_log
