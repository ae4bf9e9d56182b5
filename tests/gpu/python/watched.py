"""Runs one of a file's programs under `cuvet run`, and reads what it logged."""

import json
import subprocess
import sys
from pathlib import Path

CUVET = Path(__file__).resolve().parents[1] / "bin" / "cuvet"


def logged(folder, kind):
    records = map(json.loads, (folder / "log").read_text().splitlines())
    return [record for record in records if record["type"] == kind]


class Programs:
    """A file beside this one, which runs the function that its argument names."""

    def __init__(self, file_name):
        self.path = Path(__file__).resolve().with_name(file_name)

    def run(self, name, folder, *flags, timeout=80):
        """Returns the process, and its errors and warnings."""
        log = folder / "log"
        command = [CUVET, "run", "--log-format=json", f"--log-file={log}", *flags, "--"]
        done = subprocess.run(
            [*command, sys.executable, self.path, name],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert list(folder.iterdir()) == [log], done.stderr
        return done, [f for f in logged(folder, "finding") if f["severity"] != "note"]

    def line_marked(self, mark):
        lines = self.path.read_text().splitlines()
        return next(number for number, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))

    def lines_of(self, stack):
        return [frame["line"] for frame in stack if frame.get("file") == str(self.path)]
