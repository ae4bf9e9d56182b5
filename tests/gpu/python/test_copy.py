import pytest

import driver
import generators
from generators import ELEMENT_SIZES, pick
from layouts import packed, strided
from problems import Copy, assert_all_right


@pytest.mark.parametrize("element_bytes", ELEMENT_SIZES)
def test_random_views(rng, element_bytes):
    sizes = [(0, 10)] * 15 + [(10, 17)] * 30 + [(17, 22)] * 6
    assert_all_right(rng, (generators.copy(rng, element_bytes, bits) for bits in sizes))


@pytest.mark.parametrize("element_bytes", [1, 2, 3, 4, 8, 16])
def test_transpositions(rng, element_bytes):
    sizes = [(4, 16)] * 15 + [(16, 21)] * 5
    assert_all_right(rng, (generators.transposition(rng, element_bytes, bits) for bits in sizes))


@pytest.mark.parametrize("width", [1, 3, 4, 16, 33, 100, 4000])
def test_rows_at_each_misalignment(rng, width):
    dst, src = packed((257, width), 1), strided((257, width), (width + 100, 1), 1)
    shifts = [(d, s) for d in (0, 1, 4, 15) for s in (0, 1, 2, 7, 8)]
    assert_all_right(rng, (Copy(1, dst.padded(d, 0), src.padded(s, 0)) for d, s in shifts))


def test_empty_copy_writes_nothing(rng):
    layouts = [packed(shape, 4) for shape in ((0,), (5, 0), (0, 3, 2))]
    assert_all_right(rng, (Copy(4, layout, layout) for layout in layouts))


@pytest.mark.parametrize("kind", driver.MEMORY_KINDS)
def test_overlaps_behave_as_memmove(rng, kind):
    line, rows = packed((300_007,), 1), strided((500, 97), (400, 4), 4)
    square = packed((333, 333), 2)
    pairs = [(1, line, line), (1, line, line.flipped(0)), (2, square, square.transposed())]
    pairs += [(4, rows, rows.flipped(0)), (4, rows, packed(rows.shape, 4))]
    for shift in (1, 16, 4100, 150_000):
        for size, layout in ((1, line), (4, rows)):
            moved = layout.padded(shift, 0)
            pairs += [(size, moved, layout), (size, layout, moved)]
    assert_all_right(rng, (Copy(*pair, kind) for pair in pairs))
    sizes = [(4, 17)] * 20
    problems = (generators.overlapping_copy(rng, pick(rng, ELEMENT_SIZES), b, kind) for b in sizes)
    assert_all_right(rng, problems)


@pytest.mark.parametrize("src_kind", driver.MEMORY_KINDS)
@pytest.mark.parametrize("dst_kind", driver.MEMORY_KINDS)
def test_each_pairing_of_memory(rng, dst_kind, src_kind):
    kinds = dst_kind, src_kind
    sizes = [(0, 16)] * 12 + ([] if "managed" in kinds else [(18, 22)] * 2)
    assert_all_right(rng, (generators.copy(rng, pick(rng, ELEMENT_SIZES), b, kinds) for b in sizes))


@pytest.mark.parametrize("kind", ["pageable", "second_context"])
def test_staging_of_many_megabytes(rng, kind):
    dst, src = strided((4001, 2500), (20008, 8), 8), packed((2500, 4001), 8).transposed()
    pairings = [(kind, "device"), ("device", kind)]
    assert_all_right(rng, (Copy(8, dst, src, kinds) for kinds in pairings))
