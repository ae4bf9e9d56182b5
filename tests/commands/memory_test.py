"""No log within the documented limits takes much memory."""

import json
import resource
import subprocess

import pytest

from commands import CUVET, saved

MOST_BYTES = 300 << 20


def nested(item):
    return [{"stack": [item] * 1000}] * (3_000_000 // (1000 * len(json.dumps(item)) + 1000))


BULKY_FIELDS = {
    "empty frames": lambda: {"related": nested({})},
    "numbers for frames": lambda: {"other_allocations": nested(0)},
    "short frames": lambda: {"related": nested({"function": "f", "library": "l"})},
    "one text to escape": lambda: {"message": "'" * 3_000_000},
    "many texts to escape": lambda: {"stack": [{"file": "'\x7f" * 1500}] * 1000},
}


@pytest.mark.parametrize("ending", ["txt", "json", "sarif", "xml", "html"])
@pytest.mark.parametrize("shape", BULKY_FIELDS)
def test_eight_large_records_fit(shape, ending):
    record = {"version": 1, "type": "finding", "pid": 1, "severity": "error"} | BULKY_FIELDS[
        shape
    ]()
    line = json.dumps(record | {"rule": "RULE"}, separators=(",", ":"), ensure_ascii=False) + "\n"
    log = saved("".join(line.replace("RULE", f"rule-{number}") for number in range(8)))
    done = subprocess.run(
        [CUVET, "report", log, "--output", f"report.{ending}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    assert "failed: " in done.stderr
