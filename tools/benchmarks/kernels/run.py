#!/usr/bin/env python3
"""Measures cuvet's kernels beside PyTorch, CuPy, CUB and cudaMemcpy2D, and checks every result.

Needs PREFIX/python on PYTHONPATH. Exits with 1 if cuvet was wrong or failed in any case.
"""

import argparse
import dataclasses
import json
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

import report
from cases import GROUPS, Case
from contenders import CONTENDERS, compile_cupy_kernels
from limits import Limits, flat_cases
from report import Result
from timing import measure
from workload import Data, Workload

MAX_RESTARTS = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for group in GROUPS:
        parser.add_argument(f"--{group}", action="store_true", help="a group; default: all")
    parser.add_argument("--filter", default="", metavar="REGEX", help="picks cases by name")
    parser.add_argument("--no-peers", action="store_true", help="time only cuvet and the limits")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--resume", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def select_cases(arguments: argparse.Namespace) -> list[Case]:
    groups = [group for group in GROUPS if getattr(arguments, group)] or list(GROUPS)
    cases = (case for group in groups for case in GROUPS[group]())
    return [case for case in cases if re.search(arguments.filter, case.name)]


def context_is_alive() -> bool:
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


def run_case(case: Case, data: Data, limits: Limits, contenders: Sequence[str]) -> Result:
    result = Result(case.group, case.name, math.nan, {})
    try:
        result.limit_ms = limits.milliseconds(case)
        work = Workload(case, data)
    except Exception as error:
        result.outcomes["cuvet"] = f"FAILED to set up: {error}"
        return result
    for contender in contenders:
        outcome = measure(contender, work)
        if outcome is not None:
            result.outcomes[contender] = outcome
        if not context_is_alive():
            break
    return result


def save(path: Path, results: Sequence[Result], limits: Limits, device: str) -> None:
    cases = [dataclasses.asdict(result) for result in results]
    document = {"device": device, "bytes_per_ms": limits.bandwidths, "cases": cases}
    path.write_text(json.dumps(document, indent=1))


def restart(results: Sequence[Result], limits: Limits, device: str) -> None:
    """A fault kills the context for the whole process, so a new one does the remaining cases."""
    print("The context died; going on in a new process", flush=True)
    with tempfile.NamedTemporaryFile(suffix=".json", delete=False) as file:
        save(Path(file.name), results, limits, device)
    os.execv(sys.executable, [sys.executable, *sys.argv, "--resume", file.name])


def main() -> int:
    arguments, start = parse_arguments(), time.monotonic()
    cases = select_cases(arguments)
    if not cases:
        sys.exit(f"No case matches '{arguments.filter}'.")
    contenders = ["cuvet"] if arguments.no_peers else list(CONTENDERS)
    device = torch.cuda.get_device_name()
    data = Data([*cases, *(flat for case in cases for flat in flat_cases(case))])
    # CuPy's flat read is CUB's, and its flat copy is PyTorch's: cudaMemcpyAsync.
    limits = Limits(data, ["torch", "cub", "cuvet"])
    results = []
    if arguments.resume:
        earlier = json.loads(arguments.resume.read_text())
        arguments.resume.unlink()
        results = [Result(**fields) for fields in earlier["cases"]]
        limits.bandwidths = earlier["bytes_per_ms"]
    if not arguments.no_peers:
        compile_cupy_kernels(cases, data)

    print(f"{device}, ready after {time.monotonic() - start:.0f} s\n{report.HEADER}")
    for case in cases[len(results) :]:
        results.append(run_case(case, data, limits, contenders))
        print(report.line(results[-1]), flush=True)
        if arguments.json:
            # After each case, so that a run that is cut short leaves its results.
            save(arguments.json, results, limits, device)
        if not context_is_alive():
            if sys.argv.count("--resume") == MAX_RESTARTS:
                break
            restart(results, limits, device)
        if torch.cuda.memory_reserved() > 50e9:
            # CuPy cannot reclaim what PyTorch has cached.
            torch.cuda.empty_cache()
            time.sleep(0.5)  # For a while after a large free, every kernel is slower.

    report.print_bandwidths(limits.bandwidths)
    report.print_failures(results)
    report.print_targets(results)
    print(f"{len(results)} of {len(cases)} cases in {time.monotonic() - start:.0f} s")
    return int(any(result.ms("cuvet") == math.inf for result in results))


if __name__ == "__main__":
    sys.exit(main())
