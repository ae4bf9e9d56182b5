#!/usr/bin/env python3
"""Measures what bounds=1 costs on the GPU, beside compute-sanitizer, and how much it checks.

Exits with 1 if a producer or a kernel failed.
"""

import argparse
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bounds import report
from bounds.process import Process, Results, build_nvcc_kernels

PRODUCERS = ["nvcc", "triton", "inductor", "cupy", "numba", "xla", "training"]


def measure(producers: list[str], mode: str, library: Path, folder: Path, results: Results) -> None:
    """The processes start and compile side by side, and then take turns to be timed."""
    if not producers:
        return
    start = time.monotonic()
    processes = [Process(producer, mode, library, folder) for producer in producers]
    with ThreadPoolExecutor(len(processes)) as pool:
        list(pool.map(Process.receive, processes))
        for process in processes:
            process.time_kernels()
        for producer, result in zip(producers, pool.map(Process.end, processes), strict=True):
            results[producer, mode] = result
    print(f"{mode}: {', '.join(producers)} in {time.monotonic() - start:.0f} s", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="path of libcuvet.so")
    parser.add_argument("--only", choices=PRODUCERS, action="append", help="default: all")
    parser.add_argument("--no-sanitizer", action="store_true", help="only bare and cuvet")
    args = parser.parse_args()
    if not args.library.is_file():
        parser.error(f"{args.library} is not a file")
    library = args.library.resolve()
    producers = [producer for producer in PRODUCERS if producer in (args.only or PRODUCERS)]
    others = [producer for producer in producers if producer != "nvcc"]

    results: Results = {}
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(1) as builder:
        folder = Path(name)
        build = builder.submit(build_nvcc_kernels, folder) if "nvcc" in producers else None
        for mode in ("bare", "bounds"):
            measure(others, mode, library, folder, results)
        if build:
            print(build.result(), end="")
            # Alone, as their first launches are timed too.
            for mode in ("bare", "cold", "bounds"):
                measure(["nvcc"], mode, library, folder, results)
        if not args.no_sanitizer and shutil.which("compute-sanitizer"):
            for producer in producers:
                if producer != "training" and results[producer, "bare"].kernels:
                    measure([producer], "sanitizer", library, folder, results)
    report.print_all(producers, results)
    return int(any(result.errors for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
