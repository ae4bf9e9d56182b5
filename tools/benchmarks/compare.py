#!/usr/bin/env python3
"""Times workloads on the GPU bare, under cuvet and under its alternatives, as ratios.

Two processes of the same program can differ by more than cuvet costs. So each mode gets several
processes. Those of one batch are alive at once, and take turns to run one round. The alternatives,
which cost far more, run once each after the batches.

With --switch, one process instead runs rounds with and without cuvet's work, in random order. That
resolves smaller costs, but the rounds without it still pass through its wrappers. --wrappers adds
processes that run only such rounds, and so shows what --switch leaves out.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass
class Workload:
    command: list[str]
    target: float  # For the time over bare, with the default options.
    threads: int = 1  # That are busy at once.


def calls(name: str, target: float, threads: int = 1) -> Workload:
    return Workload([str(HERE / "calls"), name, str(threads)], target, threads)


def script(file: str, name: str, target: float) -> Workload:
    return Workload([sys.executable, str(HERE / file), name], target)


WORKLOADS = {
    "launches": calls("launches", 1.05),
    "launches_8": calls("launches", 1.05, threads=8),
    "graph_of_1": calls("graph_of_1", 1.05),
    "graph_of_100": calls("graph_of_100", 1.05),
    "capture_100": calls("capture_100", 1.3),
    "malloc_async": calls("malloc_async", 1.2),
    "malloc_async_8": calls("malloc_async", 1.2, threads=8),
    "malloc": calls("malloc", 1.2),
    "malloc_8": calls("malloc", 1.2, threads=8),
    "event_query": calls("event_query", 1.2),
    "event_record": calls("event_record", 1.2),
    "event_create": calls("event_create", 1.2),
    "tiny_ops": script("training.py", "tiny_ops", 1.03),
    "generate": script("training.py", "generate", 1.03),
    "resnet50": script("training.py", "resnet50", 1.02),
    "gpt2": script("training.py", "gpt2", 1.02),
    "cupy": script("arrays.py", "cupy", 1.03),
    "jax": script("arrays.py", "jax.numpy", 1.03),
}
WARM_UP_ROUNDS = 2


@dataclass
class Mode:
    name: str
    environment: dict[str, str] = field(default_factory=dict)
    prefix: list[str] = field(default_factory=list)
    order: str = ""  # For each round: "skip" turns cuvet's work off.
    rounds: int | None = None  # For a mode that is too slow for --rounds.


class Worker:
    """One process of a workload."""

    def __init__(self, workload: Workload, mode: Mode) -> None:
        self.mode = mode
        self.seconds: list[float] = []
        self.process = subprocess.Popen(
            mode.prefix + workload.command,
            env=os.environ | mode.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run_round(self, order: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(order, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"the {self.mode.name} process ended with status {self.process.wait()}")
        return float(line)

    def warm_up(self) -> None:
        for _ in range(WARM_UP_ROUNDS):
            self.run_round(self.mode.order)

    def pin(self, count: int) -> None:
        # Cores differ in speed, and in their distance from the GPU.
        cores = sorted(os.sched_getaffinity(0))[-count:]
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)


def measure(workload: Workload, modes: list[Mode], rounds: int) -> list[Worker]:
    workers = [Worker(workload, mode) for mode in modes]
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(Worker.warm_up, workers))
    for worker in workers:
        worker.pin(max(workload.threads, 4))
    for index in range(rounds):
        for worker in workers if index % 2 else reversed(workers):
            worker.seconds.append(worker.run_round(worker.mode.order))
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(lambda worker: worker.process.communicate(), workers))
    return workers


def report(name: str, modes: list[Mode], workers: list[Worker]) -> None:
    def medians(mode: Mode) -> list[float]:
        return [statistics.median(w.seconds) for w in workers if w.mode is mode]

    bare = statistics.median(medians(modes[0]))
    print(f"{name}: {bare * 1e6:,.2f} us bare, target {WORKLOADS[name].target}x")
    for mode in modes:
        ratios = sorted(seconds / bare for seconds in medians(mode))
        spread = f"{ratios[0]:.3f} to {ratios[-1]:.3f} over {len(ratios)} processes"
        print(f"  {mode.name:24}{statistics.median(ratios):7.3f}x  ({spread})", flush=True)


def switch(name: str, mode: Mode, seconds: float) -> None:
    worker = Worker(WORKLOADS[name], mode)
    worker.warm_up()
    # A thread that wakes on another core adds more noise than cuvet costs.
    worker.pin(WORKLOADS[name].threads)
    ratios: list[float] = []
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(ratios) < 2:
        took = {order: worker.run_round(order) for order in random.sample(["skip", "check"], 2)}
        ratios.append(took["check"] / took["skip"])
    worker.process.communicate()
    low, median, high = statistics.quantiles(ratios)
    error = 1.82 * (high - low) / len(ratios) ** 0.5  # Two standard errors of a normal median.
    print(f"{name}, {mode.name}: {median:.3f}x +- {error:.3f}, {len(ratios)} pairs", flush=True)


def alternatives() -> list[Mode]:
    modes = [Mode("CUDA_LAUNCH_BLOCKING=1", {"CUDA_LAUNCH_BLOCKING": "1"})]
    if sanitizer := shutil.which("compute-sanitizer"):
        modes.append(
            Mode("compute-sanitizer", prefix=[sanitizer, "--log-file", os.devnull], rounds=3)
        )
    return modes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="path of libcuvet.so")
    parser.add_argument("--only", choices=WORKLOADS, action="append", help="default: all")
    parser.add_argument("--processes", type=int, default=2, help="for each mode, in a batch")
    parser.add_argument("--batches", type=int, default=4, help="of fresh processes")
    parser.add_argument("--against", type=Path, help="adds a mode with another libcuvet.so")
    parser.add_argument("--rounds", type=int, default=31, help="for each process")
    parser.add_argument("--options", action="append", default=[], help="adds a mode of cuvet")
    parser.add_argument("--wrappers", action="store_true", help="adds a mode without cuvet's work")
    parser.add_argument("--no-alternatives", action="store_true", help="only bare and cuvet")
    parser.add_argument("--uncached", action="store_true", help="without PyTorch's cache")
    parser.add_argument("--switch", type=float, metavar="SECONDS", help="in one process")
    args = parser.parse_args()

    if args.uncached:
        os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    preload = {"LD_PRELOAD": str(args.library.resolve(strict=True))}
    modes = [Mode("bare"), Mode("cuvet", preload)]
    for options in args.options:
        environment = preload | {"CUVET_OPTIONS": options}
        modes.append(Mode(options, environment))
    if args.wrappers:
        modes.append(Mode("wrappers only", preload, order="skip"))
    if args.against:
        other = {"LD_PRELOAD": str(args.against.resolve(strict=True))}
        modes.append(Mode(args.against.name, other))
    if args.switch:
        for name in args.only or WORKLOADS:
            for mode in modes[1 : 2 + len(args.options)]:
                switch(name, mode, args.switch)
        return
    others = [] if args.no_alternatives else alternatives()
    for name in args.only or WORKLOADS:
        workload = WORKLOADS[name]
        batches = [
            measure(workload, modes * args.processes, args.rounds) for _ in range(args.batches)
        ]
        # Each runs alone: compute-sanitizer should not share its GPU.
        batches += [measure(workload, [mode], mode.rounds or args.rounds) for mode in others]
        report(name, modes + others, [worker for batch in batches for worker in batch])


if __name__ == "__main__":
    main()
