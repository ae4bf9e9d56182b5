"""Contexts, streams and capture."""

import unittest

import cuvet
import fake_gpu
import stand_ins
from stand_ins import CupyArray, JaxArray, NumpyArray, Tensor, state

VALUES = [1, 2, 3]


def vector(library, **options):
    return library((3,), "int32", VALUES, **options)


def blank(library, **options):
    return library((3,), "int32", [0, 0, 0], **options)


def trace(work):
    """What `work` does to streams. The fake runs all at once, so results cannot show the order."""
    steps = []
    with fake_gpu.listening(lambda *step: steps.append(step)):
        work()
    return steps


class StreamsTest(unittest.TestCase):
    def setUp(self):
        stand_ins.reset()
        self.torch = state.streams["torch", 0] = fake_gpu.new_stream()
        self.cupy = state.streams["cupy", 0] = fake_gpu.new_stream()

    def test_one_library_runs_on_its_stream_and_does_not_wait(self):
        self.assertEqual(trace(lambda: cuvet.sum(vector(Tensor))), [("run", self.torch)])
        self.assertEqual(trace(lambda: cuvet.sum(vector(CupyArray))), [("run", self.cupy)])

    def test_two_streams_are_ordered_both_ways(self):
        on_second = state.streams["torch", 1] = fake_gpu.new_stream(1)
        for src, other in ((vector(CupyArray), self.cupy), (vector(Tensor, device=1), on_second)):
            before = [("record", other), ("wait", self.torch)]
            after = [("record", self.torch), ("wait", other)]
            steps = trace(lambda src=src: cuvet.copyto(blank(Tensor), src))
            self.assertEqual(steps, [*before, ("run", self.torch), *after])

    def test_calls_with_jax_or_host_arrays_finish(self):
        for work, stream in (
            (lambda: cuvet.sum(vector(JaxArray)), 0),
            (lambda: cuvet.copyto(blank(Tensor), vector(JaxArray)), self.torch),
            (lambda: cuvet.copyto(blank(Tensor), vector(NumpyArray)), self.torch),
            (lambda: cuvet.copyto(blank(NumpyArray), vector(CupyArray)), self.cupy),
            (lambda: cuvet.copyto(blank(NumpyArray), vector(Tensor, device=None)), 0),
        ):
            self.assertEqual(trace(work), [("run", stream), ("finish", stream)])

    def test_capture_takes_the_work_whichever_array_brings_the_stream(self):
        state.streams["torch", 0] = 0
        for blocking in (False, True):
            stream = state.streams["cupy", 0] = fake_gpu.new_stream(blocking=blocking)
            for dst, src in (
                (blank(CupyArray), vector(CupyArray)),
                (blank(CupyArray), vector(Tensor)),
                (blank(Tensor), vector(CupyArray)),
                (blank(CupyArray), vector(JaxArray)),
                (blank(NumpyArray), vector(CupyArray)),
            ):
                with self.subTest(dst=type(dst), src=type(src), blocking=blocking):
                    replay = fake_gpu.capture(stream, lambda d=dst, s=src: cuvet.copyto(d, s))
                    self.assertEqual(dst.values(), [0, 0, 0])
                    replay()
                    self.assertEqual(dst.values(), VALUES)

    def test_the_callers_context_stays_current_even_after_a_refusal(self):
        x, empty = vector(Tensor), Tensor((0,), "int32")
        self.assertEqual(cuvet.sum(x).values(), [6])
        self.assertIsNone(fake_gpu.create("cuCtxGetCurrent"))
        with fake_gpu.on_device(1):
            context = fake_gpu.create("cuCtxGetCurrent")
            self.assertEqual(cuvet.sum(x).values(), [6])
            self.assertRaises(ValueError, cuvet.max, empty)
            self.assertEqual(fake_gpu.create("cuCtxGetCurrent"), context)
