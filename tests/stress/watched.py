"""Runs programs under the library, on the fake CUDA."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path("tests/stress").absolute()
PROGRAMS = Path("tests/e2e/programs").absolute()
LIBRARY = str(Path("shim/libcuvet.so").absolute())
CUVET = str(Path("tools/cli/cuvet").absolute())


def program(name, *arguments):
    """The command for a function of programs.py."""
    return [sys.executable, "-S", str(HERE / "programs.py"), name, *map(str, arguments)]


def environment(options="", **variables):
    settings = {
        "LD_LIBRARY_PATH": str(Path("tests/fake_cuda").absolute()),
        "LD_PRELOAD": LIBRARY,
        "TMPDIR": os.environ["TEST_TMPDIR"],
        "CUVET_OPTIONS": f"log_format=json:{options}",
    }
    return os.environ | settings | {name: str(value) for name, value in variables.items()}


def run(command, options="", stderr=subprocess.PIPE, **variables):
    env = environment(options, **variables)
    return subprocess.run(
        command, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True, timeout=60
    )


def records(text, kind=None):
    parsed = [json.loads(line) for line in text.splitlines()]
    return [record for record in parsed if kind in (None, record["type"])]


def alarms(text):
    return [record["rule"] for record in records(text, "finding") if record["severity"] != "note"]
