"""Runs programs under the installed cuvet."""

import json
import os
import subprocess
from pathlib import Path

PREFIX = Path(os.environ["CUVET_PREFIX"])
CUVET = PREFIX / "bin/cuvet"
LIBRARY = PREFIX / "lib/libcuvet.so"
HEAP_LIBRARY = PREFIX / "lib/libcuvet_heap.so"
HERE = Path("tests/python/guard").absolute()


def run(*command, **environment):
    environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=50)
    assert result.returncode == 0, result
    return result


def records(result, kind):
    parsed = [json.loads(line) for line in result.stderr.splitlines()]
    return [record for record in parsed if record["type"] == kind]
