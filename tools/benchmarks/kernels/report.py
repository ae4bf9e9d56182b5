"""Prints results, and holds them against the targets."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from small_calls import SmallCall

SHARE, RATIO = "{:.1%}", "{:.2f}x"
WORST_SHOWN = 12
HEADLINE = "sum:f32:40000x400x200@2"
COLUMNS = ("cuvet", "torch", "cupy", "cub", "memcpy2d")
HEADER = f"{'case (times in ms)':<37} share  limit" + "".join(f" {n[:6]:>6}" for n in COLUMNS)


@dataclass
class Result:
    group: str
    name: str
    limit_ms: float
    outcomes: dict[str, float | str]

    def ms(self, contender: str) -> float:
        """Infinite for a contender that gave no right result."""
        outcome = self.outcomes.get(contender)
        return outcome if isinstance(outcome, float) else math.inf

    @property
    def share(self) -> float:
        return self.limit_ms / self.ms("cuvet")

    def speedup(self, peers: Iterable[str] = COLUMNS[1:]) -> float | None:
        """Over the fastest of these peers."""
        best = min(self.ms(peer) for peer in peers)
        return best / self.ms("cuvet") if best < math.inf else None


def _cell(outcome: float | str) -> str:
    return outcome.split()[0] if isinstance(outcome, str) else f"{outcome:.4f}"[:5].rstrip(".")


def line(result: Result) -> str:
    cells = [_cell(result.outcomes.get(name, "-")) for name in COLUMNS]
    while len(cells) > 1 and cells[-1] == "-":
        cells.pop()
    numbers = "".join(f" {cell:>6}" for cell in (_cell(result.limit_ms), *cells))
    return f"{result.name:<37} {result.share:>5.0%}{numbers}"


def _row(label: str, figure: str, target: str, is_met: bool, note: str = "") -> None:
    print(f"{label:<44} {figure:>8} {target:>8}  {'met ' if is_met else 'MISS'} {note}".rstrip())


def _target(label: str, figure: float | None, target: float, form: str, note: str = "") -> None:
    """Prints nothing for a figure that was not measured."""
    if figure is not None:
        _row(label, form.format(figure), form.format(target), figure >= target, note)


def _worst(label: str, figures: Mapping[str, float | None], target: float, form: str) -> None:
    known = sorted((figure, name) for name, figure in figures.items() if figure is not None)
    if known:
        misses = sum(figure < target for figure, _ in known)
        _target(label, known[0][0], target, form, f"{misses} of {len(known)} miss; {known[0][1]}")


def _group(results: Sequence[Result], group: str) -> dict[str, Result]:
    return {result.name: result for result in results if result.group == group}


def _shares(results: Mapping[str, Result]) -> dict[str, float]:
    return {name: result.share for name, result in results.items()}


def _print_reduction_targets(results: Sequence[Result]) -> None:
    for group in ("drawn", "odd", "slices"):
        cases = _group(results, group)
        shares = _shares(cases)
        median = statistics.median(shares.values()) if shares else None
        _target(f"{group}: median share of the limit", median, 0.97, SHARE)
        _worst(f"{group}: worst share", shares, 0.85, SHARE)
        against_peers = {name: result.speedup() for name, result in cases.items()}
        _worst(f"{group}: worst over the fastest peer", against_peers, 1 / 1.03, RATIO)

    segments = _shares(_group(results, "segments"))
    of_floats = {name: share for name, share in segments.items() if ":f32:" in name}
    _worst("segments: worst share, float32", of_floats, 0.7, SHARE)
    _worst("segments: worst share, any type", segments, 0.7, SHARE)

    shapes = _group(results, "shapes")
    _target(f"shapes: {HEADLINE}", _shares(shapes).get(HEADLINE), 0.9, SHARE)
    speedups = [s for result in shapes.values() if (s := result.speedup()) is not None]
    mean = math.prod(speedups) ** (1 / len(speedups)) if speedups else None
    _target("shapes: geometric mean over the fastest peer", mean, 1.2, RATIO)


def _print_copy_targets(results: Sequence[Result]) -> None:
    rows = _group(results, "copy2d")
    speedups = {name: result.speedup(["memcpy2d"]) for name, result in rows.items()}
    _target("copy2d: 4-byte rows over cudaMemcpy2D", speedups.get("rows:4/8"), 25, RATIO)
    _target("copy2d: 16-byte rows over cudaMemcpy2D", speedups.get("rows:16/32"), 8, RATIO)
    _worst("copy2d: worst over cudaMemcpy2D", speedups, 1 / 1.05, RATIO)
    _worst("transpose: worst share", _shares(_group(results, "transpose")), 0.8, SHARE)


def print_targets(results: Sequence[Result], calls: Sequence[SmallCall]) -> None:
    print(f"{'':<44} {'measured':>8} {'target':>8}")
    _print_reduction_targets(results)
    _print_copy_targets(results)
    for call in calls:
        times = f"{call.cuvet_us:.1f} us", f"{call.torch_us:.1f} us"
        _row(f"calls: {call.name}, against PyTorch", *times, call.cuvet_us <= call.torch_us)


def print_slowest(results: Sequence[Result]) -> None:
    if len(results) > WORST_SHOWN:
        slowest = sorted(results, key=lambda result: result.share)[:WORST_SHOWN]
        print("The lowest shares", *map(line, slowest), sep="\n")


def print_failures(results: Sequence[Result]) -> None:
    cases: dict[tuple[str, str], list[str]] = {}
    for result in results:
        for contender, outcome in result.outcomes.items():
            if isinstance(outcome, str):
                cases.setdefault((contender, outcome.splitlines()[0][:160]), []).append(result.name)
    for (contender, outcome), names in cases.items():
        print(f"{contender} {outcome} in {len(names)}: {' '.join(names[:4])}")


def print_bandwidths(bandwidths: dict[str, dict[str, float]]) -> None:
    for op, title in (("sum", "read"), ("copy", "copy")):
        best = sorted(
            (int(name.split(":")[2].split("@")[0]), *max((r, who) for who, r in rates.items()))
            for name, rates in bandwidths.items()
            if name.startswith(op) and rates
        )
        cells = (f"{4 * n / 1e9:.1f} GB {rate / 1e9:.2f} {who}" for n, rate, who in best)
        print(f"Flat {title}, TB/s: {'; '.join(cells)}")
