#!/usr/bin/env python3
"""Small cases of every kernel, to run under compute-sanitizer. Each buffer is an allocation of
its own, and each source ends where its allocation does."""

import itertools
import sys
import time

import catalogue
import driver
import generators
from c_api import OPS, TYPES
from generators import ELEMENT_SIZES, pick
from problems import OFFSET_PATTERNS, OFFSET_TYPES, failures


def reductions(rng):
    for op, dtype, bits in itertools.product(OPS, TYPES, ((0, 10), (10, 15))):
        yield generators.reduction(rng, op, dtype, bits)


def matrices(rng):
    widths = (2, 3, 8, 17, 100, 255, 1024, 4097)
    for dtype, width, axis in itertools.product(("i1", "f2", "f4", "i8"), widths, (0, 1)):
        shape = (20_000 // width + 1, width)
        yield catalogue.packed_reduction(pick(rng, ("sum", "max")), dtype, shape, (axis,))


def segments(rng):
    for offset_type, pattern, _ in itertools.product(OFFSET_TYPES, OFFSET_PATTERNS, range(2)):
        op, dtype = pick(rng, OPS), pick(rng, TYPES)
        yield generators.segments(rng, op, dtype, (2, 14), offset_type, pattern)


def copies(rng):
    for size in ELEMENT_SIZES:
        for bits in ((0, 10), (8, 14), (10, 16), (10, 16)):
            yield generators.copy(rng, size, bits)
        yield generators.overlapping_copy(rng, size, (6, 15))
    for size in (1, 2, 4, 8, 16) * 5:
        yield generators.transposition(rng, size, (8, 15))


def plans(rng):
    for make in (catalogue.ON_DEVICE | catalogue.WITH_HOST).values():
        yield make()


def main():
    families = {f.__name__: f for f in (reductions, matrices, segments, copies, plans)}
    names = sys.argv[1:] or list(families)
    if not set(names) <= set(families):
        sys.exit(f"usage: {sys.argv[0]} [{'|'.join(families)}]...")
    driver.start()
    failed = 0
    for name in names:
        rng, start = generators.seeded(name), time.monotonic()
        found = failures(rng, families[name](rng))
        print(f"{name}: {len(found)} failed, {time.monotonic() - start:.1f} s", flush=True)
        for failure in found[:3]:
            print(" ", failure)
        failed += len(found)
        if not driver.context_is_alive():
            sys.exit("The context died. Name the remaining families to run them.")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
