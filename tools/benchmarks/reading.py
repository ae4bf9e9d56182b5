"""Times `cuvet report` on logs of 1 GB, which it makes from a sample of real records."""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

LOG_BYTES = 10**9
RANKS = 1024

Record = dict[str, Any]


def line_of(record: Record, **changes: object) -> str:
    return json.dumps(record | changes, separators=(",", ":")) + "\n"


def repeats(findings: list[Record]) -> Iterator[str]:
    return itertools.cycle(
        line_of(finding, rank=rank, pid=rank + 1) for rank in range(RANKS) for finding in findings
    )


def all_different(findings: list[Record]) -> Iterator[str]:
    for number, finding in enumerate(itertools.cycle(findings)):
        yield line_of(finding, kernel=f"Kernel{number}")


def mostly_output(findings: list[Record]) -> Iterator[str]:
    output = "[rank3]: step 1200 {'loss': 2.3041, 'lr': 0.0003} 41.2 ms\n" * 1000
    return itertools.cycle(output + line_of(finding) for finding in findings)


def short_processes(findings: list[Record]) -> Iterator[str]:
    for pid in itertools.count(1):
        yield line_of({"version": 1, "type": "summary"}, pid=pid, calls=9, errors=0, warnings=0)


SHAPES: list[Callable[[list[Record]], Iterator[str]]] = [
    repeats,
    all_different,
    mostly_output,
    short_processes,
]


def write_log(path: Path, lines: Iterator[str]) -> None:
    with path.open("w") as file:
        written = 0
        while written < LOG_BYTES:
            written += file.write(next(lines))


def measure(command: list[str]) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{' '.join(command)} failed")
    return f"{time.perf_counter() - start:5.1f} s {usage.ru_maxrss * 1024 / 1e6:4.0f} MB"


def main(cuvet: str, sample: str) -> None:
    records = map(json.loads, Path(sample).read_text().splitlines())
    findings = [record for record in records if record["type"] == "finding"]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        for shape in SHAPES:
            # In a child, as Linux counts this process's memory in that of what it starts.
            if (child := os.fork()) == 0:
                write_log(log, shape(findings))
                os._exit(0)
            os.waitpid(child, 0)
            for kind in ("text", "json", "sarif", "junit", "html"):
                figures = measure([cuvet, "report", "--format", kind, str(log)])
                print(f"{shape.__name__:16} {kind:6} {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
