"""Calls of the C API that can draw their input and verify every byte of their buffers."""

import math

import numpy as np

import c_api
import driver
import reference

GUARD_BYTES = 256
OFFSET_TYPES = tuple(map(np.dtype, ("i4", "u4", "i8", "u8")))
OFFSET_PATTERNS = ("even", "random", "skewed", "empty", "out_of_range", "unordered")


class Problem:
    """Buffer 0 holds the source, and the last buffer the destination, which may be the same."""

    def __init__(self, dst, src, kinds, other_sizes=()):
        """`kinds` names the memory of dst and src, or is one name if they share a buffer."""
        self.kinds, self.src = kinds, src
        if isinstance(kinds, str):
            self.dst = dst
            self.memories = [driver.Memory(max(dst.size, src.size), kinds)]
        else:
            self.dst = dst.padded(GUARD_BYTES, GUARD_BYTES)
            sources = [driver.Memory(size, kinds[1]) for size in (src.size, *other_sizes)]
            self.memories = [*sources, driver.Memory(self.dst.size, kinds[0])]
        self.src_address = self.memories[0].address + self.src.offset
        self.dst_address = self.memories[-1].address + self.dst.offset

    def __repr__(self):
        hidden = ("memories", "src_address", "dst_address")
        fields = (f"{name}={value}" for name, value in vars(self).items() if name not in hidden)
        return f"{type(self).__name__}({', '.join(fields)})"

    def draw(self, rng):
        """The contents of each buffer, with noise round and between the elements."""
        noise = (rng.bit_generator.random_raw(m.size // 8 + 1) for m in self.memories)
        return [n.view(np.uint8)[: m.size] for n, m in zip(noise, self.memories, strict=True)]

    def write(self, images):
        for memory, image in zip(self.memories, images, strict=True):
            memory.write(image)

    def read(self):
        return [memory.read() for memory in self.memories]

    def _assert_only_dst_changed(self, before, after, values):
        expected = [*before[:-1], before[-1].copy()]
        self.dst.view(expected[-1], values.dtype)[...] = values
        for index, (wanted, found) in enumerate(zip(expected, after, strict=True)):
            wrong = np.flatnonzero(wanted != found)
            assert not wrong.size, f"{wrong.size} wrong bytes in buffer {index}, from {wrong[:4]}"

    def run(self, rng, enqueue=None, stream=0):
        before = self.draw(rng)
        self.write(before)
        (enqueue or self.enqueue)(stream)
        driver.synchronize(stream)
        self.verify(before, self.read())


class Copy(Problem):
    def __init__(self, element_bytes, dst, src, kinds=("device", "device")):
        self.element_bytes = element_bytes
        super().__init__(dst, src, kinds)

    def enqueue(self, stream):
        views = self.dst_address, self.dst.strides, self.src_address, self.src.strides
        c_api.copy(*views, self.dst.shape, self.element_bytes, stream)

    def verify(self, before, after):
        values = self.src.view(before[0], np.dtype(f"V{self.element_bytes}"))
        self._assert_only_dst_changed(before, after, values)


class _Reduction(Problem):
    def __init__(self, op, dtype, dst, src, kinds, specials, out_type, other_sizes=()):
        self.op, self.dtype, self.specials = op, np.dtype(dtype), specials
        self.out_type = out_type or reference.result_type(op, self.dtype)
        super().__init__(dst, src, kinds, other_sizes)

    def _draw_source(self, rng, image, length):
        shape, repeats = self.src.shape, 0 in self.src.strides
        options = length, self.specials, repeats
        values = reference.draw(rng, self.op, self.dtype, math.prod(shape), *options)
        self.src.view(image, self.dtype)[...] = values.reshape(shape)

    def _arrays(self):
        return (
            c_api.array(self.dst_address, self.out_type, self.dst.shape, self.dst.strides),
            c_api.array(self.src_address, self.dtype, self.src.shape, self.src.strides),
        )

    def verify(self, before, after):
        actual = self.dst.view(after[-1], self.out_type)
        reference.assert_same(actual, self._expected(before).reshape(actual.shape))
        self._assert_only_dst_changed(before, after, actual)


class Reduce(_Reduction):
    def __init__(
        self, op, dtype, dst, src, axes, kinds=("device", "device"), specials=False, out_type=None
    ):
        self.axes = tuple(axes)
        super().__init__(op, dtype, dst, src, kinds, specials, out_type)

    def draw(self, rng):
        images = super().draw(rng)
        self._draw_source(rng, images[0], math.prod(self.src.shape[axis] for axis in self.axes))
        return images

    def enqueue(self, stream):
        c_api.reduce(self.op, *self._arrays(), self.axes, stream)

    def _expected(self, before):
        values = self.src.view(before[0], self.dtype)
        return reference.reduce(self.op, values, self.axes, self.out_type)


class Segments(_Reduction):
    def __init__(self, op, dtype, dst, src, offsets, offset_type, pattern, specials=False):
        self.offsets, self.offset_type, self.pattern = offsets, np.dtype(offset_type), pattern
        super().__init__(op, dtype, dst, src, ("device", "device"), specials, None, [offsets.size])

    def _draw_offsets(self, rng):
        (length,), (count,) = self.src.shape, self.offsets.shape
        offsets = rng.integers(0, length + 1, count)
        if self.pattern == "even":
            offsets = np.linspace(0, length, count).astype(np.int64)
        elif self.pattern == "skewed":
            offsets %= length // 50 + 1
            offsets = np.where(rng.random(count) < 0.5, offsets, length - offsets)
        elif self.pattern == "empty":
            offsets = rng.choice(offsets[:3], count)
        elif self.pattern == "out_of_range":
            offsets = offsets * 2 - (length // 2 if self.offset_type.kind == "i" else 0)
        if self.pattern != "unordered":
            offsets.sort()
        offsets = offsets.astype(self.offset_type)
        if self.pattern == "out_of_range":
            limits = np.iinfo(self.offset_type)
            offsets[0], offsets[-1] = limits.min, limits.max
        return offsets

    def _bounds(self, image):
        offsets = self.offsets.view(image, self.offset_type).tolist()
        clamped = [min(max(offset, 0), self.src.shape[0]) for offset in offsets]
        return list(zip(clamped[:-1], clamped[1:], strict=True))

    def draw(self, rng):
        images = super().draw(rng)
        self.offsets.view(images[1], self.offset_type)[...] = self._draw_offsets(rng)
        longest = max((end - begin for begin, end in self._bounds(images[1])), default=1)
        self._draw_source(rng, images[0], longest)
        return images

    def enqueue(self, stream):
        address = self.memories[1].address + self.offsets.offset
        offsets = c_api.array(address, self.offset_type, self.offsets.shape, self.offsets.strides)
        c_api.reduce_segments(self.op, *self._arrays(), offsets, stream)

    def _expected(self, before):
        values = self.src.view(before[0], self.dtype)
        result = np.full(self.dst.shape, reference.identity(self.op, self.dtype), self.out_type)
        for index, (begin, end) in enumerate(self._bounds(before[1])):
            if begin < end:
                result[index] = reference.reduce(self.op, values[begin:end], 0)
        return result


def failures(rng, problems):
    """Runs each problem that a generator yields, whatever became of the ones before."""
    found = []
    for problem in problems:
        try:
            problem.run(rng)
        except (AssertionError, RuntimeError, c_api.Refused) as error:
            found.append(f"{problem}: {error}")
            if not driver.context_is_alive():
                break
        driver.release()
    return found


def assert_all_right(rng, problems):
    found = failures(rng, problems)
    assert not found, f"{len(found)} failed, among them:\n" + "\n".join(found[:3])
