"""Runs the installed command on the fake CUDA, and makes logs for it."""

import json
import os
import pty
import subprocess
from pathlib import Path

ROOT = Path().absolute()
HERE = ROOT / "tests/commands"
PREFIX = Path(os.environ["TEST_TMPDIR"], "prefix")
CUVET = PREFIX / "bin/cuvet"
STEPS = ROOT / "tests/e2e/programs/steps"
SCENARIOS = ROOT / "tests/e2e/scenarios/shared"


def environment(**variables):
    fake = ROOT / "tests/fake_cuda"
    settings = {"LD_LIBRARY_PATH": fake, "FAKE_CUDA_HOST_KERNELS": fake / "libhost_kernels.so"}
    return os.environ | {name: str(value) for name, value in (settings | variables).items()}


def cuvet(*arguments, stdin="", **variables):
    """Output that is not UTF-8 raises."""
    return subprocess.run(
        [CUVET, *arguments],
        input=stdin,
        env=environment(**variables),
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )


def on_terminal(*arguments, **variables):
    screen, terminal = pty.openpty()
    env = environment(TERM="xterm", **variables)
    with subprocess.Popen([CUVET, *arguments], stdout=terminal, stderr=terminal, env=env):
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 4096):
                shown += chunk
        except OSError:  # That is how a terminal ends.
            os.close(screen)
    return shown


def log_of(*steps, options=(), **variables):
    return cuvet("run", "--log-format=json", *options, STEPS, *steps, **variables).stderr


def edited(log, edit):
    """`edit` changes each record in place."""
    records = [json.loads(line) for line in log.splitlines()]
    for record in records:
        edit(record)
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def saved(content, name="log.jsonl"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def report(*arguments, **keywords):
    """The exit status, and the report as data."""
    done = cuvet("report", "--format=json", *arguments, **keywords)
    return done.returncode, json.loads(done.stdout)


def rules_in(merged):
    return [finding["rule"] for finding in merged["findings"]]
