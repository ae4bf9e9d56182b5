"""The logs of a run of `pytest --cuvet`: one for each process that runs tests, in one folder."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ._prefix import installed

Record = dict[str, Any]

_FOLDER_VARIABLE = "CUVET_PYTEST_LOGS"
_MAIN_LOG = "main.jsonl"
_STRAYS = "strays"


def settings_for(folder: Path, name: str = _MAIN_LOG) -> dict[str, str]:
    """The environment in which a process, and its children, log to a file of `folder`."""
    path = str(folder / name).replace("%", "%%").replace('"', '""')
    # Under a print limit, only the first test to reach a child's faulty line would fail.
    options = f'log_format=json:print_limit=0:error_exitcode=0:verdict=0:log_file="{path}"'
    return {
        _FOLDER_VARIABLE: str(folder),
        "CUVET_OPTIONS": f"{os.environ.get('CUVET_OPTIONS', '')}:{options}",
    }


def records_in(lines: Iterable[bytes]) -> Iterator[Record]:
    for line in lines:
        # A child that was killed may have left half a line.
        with contextlib.suppress(ValueError):
            yield json.loads(line[max(line.rfind(b'{"version":'), 0) :])


def findings_in(lines: Iterable[bytes]) -> list[Record]:
    """One of each, however often a loop repeated it."""
    findings: dict[str, Record] = {}
    for record in records_in(lines):
        if record["type"] == "finding":
            key = repr([record.get(field) for field in ("rule", "severity", "kernel", "stack")])
            findings.setdefault(key, record)
    return list(findings.values())


def explain(findings: Iterable[Record]) -> str:
    report = subprocess.run(
        [installed("bin/cuvet"), "report", "-"],
        input="".join(json.dumps(finding) + "\n" for finding in findings),
        capture_output=True,
        encoding="utf-8",
    )
    # The verdict, which follows the last empty line, is about whole processes.
    return report.stdout.rpartition("\n\n")[0] or report.stderr


class Log:
    """A growing log. How far tests have answered for it is on disk, in case the process dies."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._mark = path.with_suffix(".read")
        self._offset = int(self._mark.read_text() or 0) if self._mark.exists() else 0
        # Absent where the library could not be preloaded, which `cuvet run` reports.
        self._end_phase = getattr(ctypes.CDLL(None), "CuvetEndTestPhase", lambda: 0)
        # How many calls of this process have failed with the error of an earlier fault.
        self.calls_after_fault = 0

    @classmethod
    def of_this_process(cls) -> Log | None:
        """None unless `pytest --cuvet` has started this process under cuvet."""
        if _FOLDER_VARIABLE not in os.environ:
            return None
        folder = Path(os.environ[_FOLDER_VARIABLE])
        try:
            (folder / _MAIN_LOG).with_suffix(".taken").touch(exist_ok=False)
            return cls(folder / _MAIN_LOG)
        except FileExistsError:  # This is a worker of pytest-xdist.
            name = f"{os.getpid()}.jsonl"
            os.environ.update(settings_for(folder, name))
            return cls(folder / name)

    def take_findings(self) -> list[Record]:
        """Those since the last call, once the GPU has had time to finish its work.

        Until the next call, this process logs each call site once.
        """
        self.calls_after_fault = self._end_phase()
        if not self._path.exists() or self._path.stat().st_size == self._offset:
            return []
        findings = findings_in(self._new_lines())
        self._mark.write_text(str(self._offset))
        return findings

    def set_aside(self) -> None:
        """Leaves the findings so far to the end of the run, as they are no test's."""
        for finding in self.take_findings():
            with self._path.with_name(_STRAYS).open("ab", buffering=0) as strays:
                strays.write(json.dumps(finding, separators=(",", ":")).encode() + b"\n")

    def _new_lines(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    yield line


def findings_outside_tests(folder: Path) -> list[Record]:
    for path in folder.glob("*.jsonl"):
        Log(path).set_aside()
    strays = folder / _STRAYS
    return findings_in(strays.read_bytes().splitlines()) if strays.exists() else []
