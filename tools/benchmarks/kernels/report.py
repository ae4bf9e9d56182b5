"""Prints results, and holds them against the targets."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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


def _target(label: str, figure: float | None, target: float, form: str, case: str = "") -> None:
    if figure is None:
        print(f"  -    {label}: not measured")
    else:
        verdict = "met " if figure >= target else "MISS"
        print(f"  {verdict} {label}: {form.format(figure)}, target {form.format(target)} {case}")


def _worst(label: str, figures: dict[str, float | None], target: float, form: str) -> None:
    known = sorted((figure, name) for name, figure in figures.items() if figure is not None)
    misses = sum(figure < target for figure, _ in known)
    note = f"({known[0][1]}; {misses} of {len(known)} miss)" if known else ""
    _target(label, known[0][0] if known else None, target, form, note)


def print_targets(results: Sequence[Result]) -> None:
    share, ratio, five_percent_slower = "{:.1%}", "{:.2f}x", 1 / 1.05
    shapes, sweep, rows, transposes = (
        {result.name: result for result in results if result.group == group}
        for group in ("shapes", "sweep", "copy2d", "transpose")
    )
    print("Targets")
    headline = shapes[HEADLINE].share if HEADLINE in shapes else None
    _target(f"{HEADLINE}, share of the limit", headline, 0.9, share)

    speedups = [s for result in shapes.values() if (s := result.speedup()) is not None]
    mean = math.prod(speedups) ** (1 / len(speedups)) if speedups else None
    _target(f"{len(speedups)} shapes, geometric mean over the fastest peer", mean, 1.2, ratio)

    median = statistics.median(result.share for result in sweep.values()) if sweep else None
    _target(f"sweep of {len(sweep)}, median share", median, 0.93, share)
    _worst("sweep, worst share", {n: r.share for n, r in sweep.items()}, 0.8, share)
    against_peers = {name: result.speedup() for name, result in sweep.items()}
    _worst("sweep, worst over the fastest peer", against_peers, five_percent_slower, ratio)

    against_memcpy = {name: result.speedup(["memcpy2d"]) for name, result in rows.items()}
    _target("4-byte rows over cudaMemcpy2D", against_memcpy.get("rows:4/8"), 25, ratio)
    _target("16-byte rows over cudaMemcpy2D", against_memcpy.get("rows:16/32"), 8, ratio)
    _worst("worst width over cudaMemcpy2D", against_memcpy, five_percent_slower, ratio)

    shares: dict[str, float | None] = {name: result.share for name, result in transposes.items()}
    _worst("transposes, worst share of a flat copy", shares, 0.8, share)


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
