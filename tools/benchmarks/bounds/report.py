"""Prints the results, each against its target. What was not measured is nan."""

import math
import statistics
from collections.abc import Iterable
from typing import Any

from bounds.process import Result, Results


def figure(results: Results, producer: str, mode: str, kernel: str, name: str) -> float:
    return results.get((producer, mode), Result()).kernels.get(kernel, {}).get(name, math.nan)


def ratio(results: Results, producer: str, mode: str, kernel: str) -> float:
    bare = figure(results, producer, "bare", kernel, "seconds")
    return figure(results, producer, mode, kernel, "seconds") / bare


def records(result: Result, kind: str) -> list[dict[str, Any]]:
    return [record for record in result.records if record["type"] == kind]


def count(result: Result, name: str) -> int:
    return sum(summary.get("bounds", {}).get(name, 0) for summary in records(result, "summary"))


def measured(values: Iterable[float]) -> list[float]:
    return [value for value in values if not math.isnan(value)] or [math.nan]


def against(value: float, limit: float, unit: str) -> str:
    return f"{value:.3f}{unit} (target <= {limit:g}{unit}: {'met' if value <= limit else 'MISSED'})"


def print_logs(producers: list[str], results: Results) -> None:
    for producer in producers:
        result = results[producer, "bounds"]
        notes = [gap for summary in records(result, "summary") for gap in summary["unavailable"]]
        notes = [f"unavailable: {gap}" for gap in notes]
        notes += [
            f"{f['severity']} {f['rule']}: {f['message']}" for f in records(result, "finding")
        ]
        notes += [f"notice: {notice['message']}" for notice in records(result, "notice")]
        for note in notes[:6]:
            print(f"{producer}: {note[:240]}")
        if notes[6:]:
            print(f"{producer}: and {len(notes[6:])} more")


def print_kernels(kernels: list[tuple[str, str]], results: Results) -> None:
    print(f"{'kernel':26}{'bare us':>8}{'bounds':>8}{'sanitizer':>10}  output")
    identical = 0
    for producer, kernel in kernels:
        bare, checked = (figure(results, producer, m, kernel, "hash") for m in ("bare", "bounds"))
        identical += bare == checked
        output = "same" if bare == checked else "none" if math.isnan(bare + checked) else "DIFFERS"
        print(
            f"{producer + ' ' + kernel:26}"
            f"{figure(results, producer, 'bare', kernel, 'seconds') * 1e6:8.0f}"
            f"{ratio(results, producer, 'bounds', kernel):8.3f}"
            f"{ratio(results, producer, 'sanitizer', kernel):10.1f}  {output}"
        )
    bounds, sanitizer = (
        measured(ratio(results, producer, mode, kernel) for producer, kernel in kernels)
        for mode in ("bounds", "sanitizer")
    )
    mean = math.exp(statistics.fmean(map(math.log, bounds)))
    print(f"bounds, geometric mean of {sum(r > 0 for r in bounds)}: {against(mean, 1.1, 'x')}")
    print(f"bounds, worst: {against(max(bounds), 1.8, 'x')}")
    mean = math.exp(statistics.fmean(map(math.log, sanitizer)))
    timed = sum(r > 0 for r in sanitizer)
    print(f"sanitizer, geometric mean of {timed}: {mean:.1f}x, worst {max(sanitizer):.1f}x")
    print(f"bit-identical outputs: {identical} of {len(kernels)}")


def print_coverage(producers: list[str], results: Results) -> None:
    print(f"{'checked':10}{'accesses':>12}{'launches':>12}{'in part':>9}{'findings':>10}")
    checked = total = 0
    for producer in producers:
        result = results[producer, "bounds"]
        some, every = count(result, "global_accesses_checked"), count(result, "global_accesses")
        checked, total = checked + some, total + every
        launches = f"{count(result, 'checked')}/{count(result, 'launches')}"
        print(
            f"{producer:10}{f'{some}/{every}':>12}{launches:>12}{count(result, 'in_part'):9}"
            f"{len(records(result, 'finding')):10}"
        )
    share = checked / total if total else math.nan
    verdict = "met" if share >= 0.95 else "MISSED"
    print(f"global accesses checked: {share:.1%} (target >= 95%: {verdict})")


def print_start_up(results: Results) -> None:
    for mode, cache in (("cold", "cold"), ("bounds", "warm")):
        extra = {
            kernel: (figure(results, "nvcc", mode, kernel, "first_launch") - bare["first_launch"])
            for kernel, bare in results["nvcc", "bare"].kernels.items()
        }
        values = measured(seconds * 1e3 for seconds in extra.values())
        worst = against(max(values), 5, " ms") if cache == "warm" else f"{max(values):.1f} ms"
        print(
            f"extra at a first launch, {cache} cache: median {statistics.median(values):.2f} ms, "
            f"worst {worst} in {max(extra, key=extra.__getitem__, default='none')}"
        )


def print_all(producers: list[str], results: Results) -> None:
    print_logs(producers, results)
    print()
    kernels = [(p, k) for p in producers if p != "training" for k in results[p, "bare"].kernels]
    if kernels:
        print_kernels(kernels, results)
    print_coverage(producers, results)
    if "training" in producers:
        bare = figure(results, "training", "bare", "step", "seconds") * 1e3
        cost = against(ratio(results, "training", "bounds", "step"), 1.1, "x")
        print(f"training step, {bare:.1f} ms bare: {cost}")
    if "nvcc" in producers:
        print_start_up(results)
    if failed := [" ".join(key) for key, result in results.items() if result.errors]:
        print(f"FAILED, and so missing above in whole or part: {', '.join(failed)}")
