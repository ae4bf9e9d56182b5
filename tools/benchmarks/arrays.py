"""Workloads of compare.py. For each line of input, prints the seconds that many operations take."""

import ctypes
import importlib
import os
import sys
import time


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    arrays = importlib.import_module(sys.argv[1])
    x, y = arrays.ones(32), arrays.ones(32)
    for line in sys.stdin:
        if line.strip():
            ctypes.CDLL(None).CuvetSkipThisThread(line.startswith("skip"))
        start = time.perf_counter()
        for _ in range(300):
            total = arrays.tanh((x + y) * y - x).sum()
        float(total)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
