#!/usr/bin/env python3
"""Measures cuvet's kernels beside PyTorch, CuPy, CUB and cudaMemcpy2D, and checks every result.

Needs PREFIX/python on PYTHONPATH. Exits with 1 if cuvet was wrong or failed in any case.
"""

import argparse
import dataclasses
import functools
import json
import math
import os
import random
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

import cases as fixed
import drawn
import report
import small_calls
from cases import Case
from contenders import CONTENDERS, compile_cupy_kernels
from limits import Limits, flat_cases
from report import Result
from timing import measure
from workload import Data, Workload

MAX_RESTARTS = 3
DEFAULT_GROUPS = (*drawn.GROUPS, "calls")
GROUPS = (*DEFAULT_GROUPS, *fixed.GROUPS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for group in GROUPS:
        kind = "a default group" if group in DEFAULT_GROUPS else "a group"
        parser.add_argument(
            f"--{group}", action="append_const", const=group, dest="groups", help=kind
        )
    parser.add_argument(
        "--seed",
        type=int,
        default=random.randrange(10**6),
        help="repeats a run; default: a new one",
    )
    parser.add_argument("--filter", default="", metavar="REGEX", help="picks cases by name")
    parser.add_argument("--no-peers", action="store_true", help="time only cuvet and the limits")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--resume", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.groups = arguments.groups or DEFAULT_GROUPS
    return arguments


def select_cases(arguments: argparse.Namespace) -> list[Case]:
    cases: list[Case] = []
    for group in arguments.groups:
        if group in drawn.GROUPS:
            # A generator each, so that a group's cases do not depend on which others run.
            cases += drawn.GROUPS[group](random.Random(f"{group} {arguments.seed}"))
        elif group in fixed.GROUPS:
            cases += fixed.GROUPS[group]()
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
    # Segments are held against the limit alone.
    for contender in ["cuvet"] if case.segments else contenders:
        outcome = measure(contender, work)
        if outcome is not None:
            result.outcomes[contender] = outcome
        if not context_is_alive():
            break
    return result


@functools.cache
def device_name() -> str:
    return str(torch.cuda.get_device_name())


def save(path: Path, results: Sequence[Result], limits: Limits, seed: int) -> None:
    cases = [dataclasses.asdict(result) for result in results]
    document = {
        "device": device_name(),
        "seed": seed,
        "bytes_per_ms": limits.bandwidths,
        "cases": cases,
    }
    path.write_text(json.dumps(document, indent=1))


def restart(results: Sequence[Result], limits: Limits, seed: int) -> None:
    """A fault kills the context for the whole process, so a new one does the remaining cases."""
    print("The context died; going on in a new process", flush=True)
    with tempfile.NamedTemporaryFile(suffix=".json", delete=False) as file:
        save(Path(file.name), results, limits, seed)
    os.execv(sys.executable, [sys.executable, *sys.argv, f"--seed={seed}", "--resume", file.name])


def main() -> int:
    arguments, start = parse_arguments(), time.monotonic()
    cases = select_cases(arguments)
    if not cases and "calls" not in arguments.groups:
        sys.exit(f"No case matches '{arguments.filter}'.")
    contenders = ["cuvet"] if arguments.no_peers else list(CONTENDERS)
    print(f"{device_name()}, --seed {arguments.seed}", flush=True)
    calls = small_calls.measure() if "calls" in arguments.groups else []
    data = Data([*cases, *(flat for case in cases for flat in flat_cases(case))], arguments.seed)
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

    print(f"Ready after {time.monotonic() - start:.0f} s\n{report.HEADER}")
    for case in cases[len(results) :]:
        results.append(run_case(case, data, limits, contenders))
        print(report.line(results[-1]), flush=True)
        if arguments.json:
            # After each case, so that a run that is cut short leaves its results.
            save(arguments.json, results, limits, arguments.seed)
        if not context_is_alive():
            if sys.argv.count("--resume") == MAX_RESTARTS:
                break
            restart(results, limits, arguments.seed)
        if torch.cuda.memory_reserved() > 50e9:
            # CuPy cannot reclaim what PyTorch has cached.
            torch.cuda.empty_cache()
            time.sleep(0.5)  # For a while after a large free, every kernel is slower.

    report.print_bandwidths(limits.bandwidths)
    report.print_slowest(results)
    report.print_failures(results)
    seconds = time.monotonic() - start
    print(f"{len(results)} of {len(cases)} cases in {seconds:.0f} s, --seed {arguments.seed}")
    report.print_targets(results, calls)
    return int(any(result.ms("cuvet") == math.inf for result in results))


if __name__ == "__main__":
    sys.exit(main())
