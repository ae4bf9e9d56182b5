"""Runs and hashes each kernel of one producer, waits for its turn, and times them.

A producer's module has cases(), whose functions launch a kernel and return its output, and
to_host(output). It may have its own seconds(case, brief).
"""

import importlib
import json
import sys
import time
import zlib

from bounds import timing


def send(kernel: str, **figures: float | str) -> None:
    print("@" + json.dumps([kernel, figures]), flush=True)


def send_error(kernel: str, error: Exception) -> None:
    send(kernel, error=f"{type(error).__name__}: {str(error)[-400:]}")


def wait() -> None:
    print("@waiting", flush=True)
    if not sys.stdin.readline():
        sys.exit(1)


def main() -> None:
    module = "training" if sys.argv[1] == "training" else f"{sys.argv[1]}_kernels"
    producer = importlib.import_module(f"bounds.{module}")
    brief = "--brief" in sys.argv
    working = {}
    for name, case in producer.cases().items():
        try:
            start = time.perf_counter()
            output = case()
            send(name, first_launch=time.perf_counter() - start)
            if not brief:
                send(name, hash=zlib.crc32(producer.to_host(output).ravel()))
            working[name] = case
        except Exception as error:
            send_error(name, error)
    wait()
    for name, case in working.items():
        try:
            send(name, seconds=getattr(producer, "seconds", timing.on_device)(case, brief))
        except Exception as error:
            send_error(name, error)
    wait()  # An exit would disturb the next process's timing.


if __name__ == "__main__":
    main()
