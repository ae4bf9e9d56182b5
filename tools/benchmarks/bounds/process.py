"""Runs worker.py for one producer in one mode, and collects what it and cuvet wrote.

The modes are bare, sanitizer, bounds, and cold, which is bounds before cuvet's cache is filled.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PATIENCE_SECONDS = 90  # For each answer of a worker.


@dataclass
class Result:
    kernels: dict[str, dict[str, float]] = field(default_factory=dict)
    records: list[dict[str, Any]] = field(default_factory=list)  # Of cuvet's log.
    errors: list[str] = field(default_factory=list)


Results = dict[tuple[str, str], Result]  # By producer and mode.


def build_nvcc_kernels(folder: Path) -> str:
    """Returns the compiler's complaints."""
    flags = ["-O2", "-arch=native", "-lineinfo", "-shared", "-Xcompiler=-fPIC"]
    command = ["nvcc", *flags, "-o", str(folder / "kernels.so"), str(HERE / "nvcc_kernels.cu")]
    try:
        return subprocess.run(command, capture_output=True, text=True).stderr
    except OSError as error:
        return f"{error}\n"


def environment(folder: Path) -> dict[str, str]:
    """Caches that start empty, and that the modes share."""
    caches = ["XDG_CACHE_HOME", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR"]
    caches.append("TORCHINDUCTOR_CACHE_DIR")
    for cache in caches:
        (folder / cache).mkdir(0o700, exist_ok=True)
    return {cache: str(folder / cache) for cache in caches} | {
        "NVCC_KERNELS": str(folder / "kernels.so"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # Tuning by timing could give each mode different kernels.
        "TORCHINDUCTOR_DETERMINISTIC": "1",
        "XLA_FLAGS": "--xla_gpu_autotune_level=0",
    }


class Process:
    def __init__(self, producer: str, mode: str, library: Path, folder: Path) -> None:
        self.name = f"{producer}, {mode}"
        self.result = Result()
        self.log = folder / f"{producer}-{mode}.jsonl"
        self.stderr = self.log.with_suffix(".stderr")
        command = [sys.executable, "-m", "bounds.worker", producer]
        variables = os.environ | environment(folder)
        if mode == "sanitizer":
            options = ["--tool", "memcheck", "--report-api-errors", "no"]
            command = ["compute-sanitizer", *options, *command, "--brief"]
        elif mode != "bare":
            variables["LD_PRELOAD"] = str(library)
            variables["CUVET_OPTIONS"] = f'bounds=1:log_file="{self.log}"'
        with self.stderr.open("a") as stderr:
            self.process = subprocess.Popen(
                command,
                cwd=HERE.parent,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                errors="replace",
                start_new_session=True,
            )

    def fail(self, error: str) -> None:
        self.result.errors.append(error)
        print(f"FAILED {self.name}: {error}", flush=True)

    def kill(self) -> None:
        self.fail(f"no answer in {PATIENCE_SECONDS} s")
        os.killpg(self.process.pid, signal.SIGKILL)

    def receive(self) -> None:
        """Reads until the worker waits or ends."""
        assert self.process.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, self.kill)
        watchdog.daemon = True
        watchdog.start()
        for line in self.process.stdout:
            if line == "@waiting\n":
                break
            if not line.startswith("@"):
                with self.stderr.open("a") as stderr:
                    stderr.write(line)
                continue
            kernel, figures = json.loads(line[1:])
            if "error" in figures:
                self.fail(f"{kernel}: {figures['error']}")
            else:
                self.result.kernels.setdefault(kernel, {}).update(figures)
        watchdog.cancel()

    def proceed(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n")

    def time_kernels(self) -> None:
        self.proceed()
        self.receive()

    def end(self) -> Result:
        self.proceed()
        self.receive()
        if status := self.process.wait():
            self.fail(f"status {status}\n{self.stderr.read_text(errors='replace')[-800:]}")
        if self.log.exists():
            self.result.records = [json.loads(line) for line in self.log.read_text().splitlines()]
        return self.result
