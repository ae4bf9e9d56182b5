"""Results, and the refusal of bad input."""

import itertools
import struct
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import cuvet
import fake_gpu
import stand_ins
from stand_ins import CupyArray, JaxArray, NumpyArray, Subclass, Tensor, Tracer

SIX = [1, 2, 3, 4, 5, 6]


def matrix(library=Tensor, dtype="int32", **options):
    return library((2, 3), dtype, SIX, **options)


class ArraysTest(unittest.TestCase):
    def setUp(self):
        stand_ins.reset()

    def expect(self, array, shape, dtype, values):
        self.assertEqual((array.shape, array.dtype, array.values()), (shape, dtype, values))


class ReductionTest(ArraysTest):
    def test_each_operation_returns_an_array_of_the_same_library(self):
        for library in (Tensor, Subclass, CupyArray, JaxArray):
            with self.subTest(library):
                x = matrix(library)
                self.assertIs(type(cuvet.sum(x)), library)
                self.expect(cuvet.sum(x), (), "int64", [21])
                self.expect(cuvet.prod(x, 0), (3,), "int64", [4, 10, 18])
                self.expect(cuvet.min(x, -1), (2,), "int32", [1, 4])
                self.expect(cuvet.max(x, (1, 0), keepdims=True), (1, 1), "int32", [6])

    def test_each_type_is_recognised_and_promoted(self):
        cases = [("bool", [True, True], "int64", 2), ("bfloat16", [0x3F80] * 2, "bfloat16", 0x4000)]
        for bits in (8, 16, 32, 64):
            cases.append((f"int{bits}", [-100, -101], "int64", -201))
            cases.append((f"uint{bits}", [200, 201], "uint64", 401))
        cases += [(f"float{bits}", [0.5, 2], f"float{bits}", 2.5) for bits in (16, 32, 64)]
        for name, form in (("complex64", "2f"), ("complex128", "2d")):
            cases.append((name, [struct.pack(form, 1, 2)] * 2, name, struct.pack(form, 2, 4)))
        for dtype, values, result_type, total in cases:
            with self.subTest(dtype):
                self.expect(cuvet.sum(Tensor((2,), dtype, values)), (), result_type, [total])

    def test_views_with_offsets_and_negative_strides(self):
        for library in (Tensor, Subclass, CupyArray):
            view = matrix(library).as_strided((2, 2), (1, -3), first=4)
            self.expect(cuvet.sum(view, 1), (2,), "int64", [7, 9])

    def test_scalars_empty_arrays_and_no_axes(self):
        for axis in (None, (), 0, -1):
            self.expect(cuvet.sum(Tensor((), "int8", [7]), axis), (), "int64", [7])
        self.expect(cuvet.sum(matrix(), ()), (2, 3), "int64", SIX)
        empty = Tensor((0, 2), "float32")
        self.expect(cuvet.prod(empty, 0), (2,), "float32", [1, 1])
        self.expect(cuvet.max(empty, 1), (0,), "float32", [])
        self.assertRaises(ValueError, cuvet.max, empty, 0)

    def test_managed_memory(self):
        self.expect(cuvet.sum(matrix(CupyArray, managed=True)), (), "int64", [21])

    def test_the_result_is_on_the_device_of_the_input(self):
        with stand_ins.setting("cupy_device", 1):
            arrays = [matrix(CupyArray), matrix(Tensor, device=1), matrix(JaxArray, device=1)]
        for x in arrays:
            result = cuvet.sum(x)
            self.assertEqual((result.device, result.values()), (1, [21]))

    def test_out_may_be_strided_of_another_library_or_of_the_input_type(self):
        buffer = CupyArray((3,), "int64", [0, 0, 0])
        out = buffer.as_strided((2, 1), (2, 1))
        self.assertIs(cuvet.sum(matrix(), 1, out, keepdims=True), out)
        self.assertEqual(buffer.values(), [6, 0, 15])
        wrapped = cuvet.prod(matrix(dtype="uint8"), out=Tensor((), "uint8"))
        self.assertEqual(wrapped.values(), [720 % 256])

    def test_bad_axes(self):
        for axis, error, cause in (
            (2, ValueError, "axis 2 is out of bounds"),
            ((0, -3), IndexError, "axis -3 is out of bounds"),
            (2**70, IndexError, "out of bounds"),
            ((1, -1), ValueError, "repeated"),
            ([0], TypeError, "axis must be"),
            (1.0, TypeError, "axis must be"),
            (True, TypeError, "axis must be"),
        ):
            with self.subTest(axis), self.assertRaisesRegex(error, cause):
                cuvet.sum(matrix(), axis)

    def test_a_bad_out_is_left_alone(self):
        for out, error, cause in (
            (Tensor((2, 1), "int64"), ValueError, r"shape \(2, 1\)"),
            (Tensor((2,), "float64"), TypeError, "float64.*int64"),
            (Tensor((2,), "int64", device=1), ValueError, "on device 1"),
            (Tensor((2,), "int64", device=None), ValueError, "host memory"),
            (JaxArray((2,), "int64"), TypeError, "out.*immutable"),
        ):
            before = out.values()
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                cuvet.sum(matrix(), 1, out)
            self.assertEqual(out.values(), before)

    def test_bad_inputs(self):
        sharded, deleted, foreign = matrix(JaxArray), matrix(JaxArray), matrix()
        sharded.sharding.device_set = {0, 1}
        deleted.deleted = True
        foreign.device_type = fake_gpu.ROCM
        for x, error, cause in (
            (SIX, TypeError, "x: it is a list"),
            (None, TypeError, "x: it is a NoneType"),
            (matrix(NumpyArray), ValueError, "host memory"),
            (matrix(dtype="float8_e4m3fn"), TypeError, "float8_e4m3fn"),
            (matrix(CupyArray, "float8_e4m3fn"), TypeError, "float8_e4m3fn"),
            (matrix(Tracer), TypeError, "tracer"),
            (sharded, ValueError, "sharded over 2"),
            (deleted, ValueError, "deleted"),
            (foreign, TypeError, "not CUDA"),
        ):
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                cuvet.sum(x)


class CopyTest(ArraysTest):
    def test_each_pairing(self):
        places = [(Tensor, {}), (Tensor, {"device": 1}), (Tensor, {"device": None})]
        places += [(Subclass, {}), (CupyArray, {}), (NumpyArray, {})]
        sources = [*places, (JaxArray, {}), (NumpyArray, {"writeable": False})]
        for (library, options), source in itertools.product(places, sources):
            with self.subTest(dst=(library, options), src=source):
                dst = library((3, 2), "int32", **options)
                cuvet.copyto(dst, matrix(source[0], **source[1]).as_strided((3, 2), (1, 3)))
                self.assertEqual(dst.values(), [1, 4, 2, 5, 3, 6])

    def test_broadcasting(self):
        for shape, values, expected in (
            ((), [7], [7] * 6),
            ((3,), [1, 2, 3], [1, 2, 3] * 2),
            ((2, 1), [1, 2], [1, 1, 1, 2, 2, 2]),
            ((1, 1, 2, 3), SIX, SIX),
        ):
            dst = Tensor((2, 3), "int16")
            cuvet.copyto(dst, Tensor(shape, "int16", values))
            self.assertEqual(dst.values(), expected)

    def test_reversal_in_place(self):
        x = CupyArray((6,), "int32", SIX)
        cuvet.copyto(x, x.as_strided((6,), (-1,), first=5))
        self.assertEqual(x.values(), SIX[::-1])

    def test_refusals_write_nothing(self):
        for dst, src, error, cause in (
            (matrix(), Tensor((2,), "int32"), ValueError, r"broadcast.*\(2,\).*\(2, 3\)"),
            (matrix(), Tensor((2, 2, 3), "int32"), ValueError, "broadcast"),
            (matrix(), Tensor((), "uint32"), TypeError, "int32.*uint32"),
            (matrix(), NumpyArray((), "int32", native=False), TypeError, "src: its type"),
            (matrix(JaxArray), Tensor((), "int32"), TypeError, "dst.*immutable"),
            (matrix(NumpyArray, writeable=False), Tensor((), "int32"), ValueError, "read-only"),
        ):
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                cuvet.copyto(dst, src)
            self.assertEqual(dst.values(), SIX)


class TorchTest(ArraysTest):
    def test_gradients_are_not_dropped_silently(self):
        x = matrix()
        x.requires_grad = True
        self.assertRaisesRegex(ValueError, "requires grad", cuvet.sum, x)
        with stand_ins.setting("grad_enabled", False):
            cuvet.copyto(x, cuvet.max(x))
        self.assertEqual((x.values(), x.version), ([6] * 6, 1))

    def test_each_write_and_no_read_raises_the_version(self):
        for library in (Tensor, Subclass):
            x, out = matrix(library), library((2,), "int32")
            cuvet.max(x, 1, out)
            cuvet.copyto(out, cuvet.min(x))
            self.assertEqual((x.version, out.version), (0, 2))

    def test_plain_tensors_need_no_capsule(self):
        cuvet.sum(matrix())  # The first call loads the adapter.
        before = len(fake_gpu.capsules)
        cuvet.copyto(Tensor((2,), "int64"), cuvet.sum(matrix(), 1))
        self.assertEqual(len(fake_gpu.capsules), before)

    def test_a_conjugated_view_is_not_written(self):
        x = Tensor((2,), "complex64")
        x.conjugated = True
        self.assertRaisesRegex(ValueError, "conjugated", cuvet.copyto, x, Tensor((), "complex64"))

    def test_a_negated_view_is_read_but_not_written(self):
        x = matrix()
        x.negated = True
        self.assertEqual(cuvet.sum(x).values(), [-21])
        self.assertRaisesRegex(ValueError, "negated", cuvet.copyto, x, matrix())


class LibraryTest(ArraysTest):
    def test_capsules_are_held_through_the_call_and_no_longer(self):
        x, during = matrix(Subclass), []

        def references():
            return sys.getrefcount(fake_gpu.capsules[-1][0])

        with fake_gpu.listening(lambda step, stream: during.append(references())):
            cuvet.sum(x)
        self.assertEqual(during, [references() + 1])

    def test_threads_may_call_at_once(self):
        arrays = [Tensor((2,), "int32", [n, n]) for n in range(64)]
        with ThreadPoolExecutor(4) as pool:
            sums = [result.values() for result in pool.map(cuvet.sum, arrays)]
        self.assertEqual(sums, [[2 * n] for n in range(64)])

    def test_no_room_for_scratch_is_a_memory_error(self):
        side = 8192
        x = CupyArray((side, side), "uint8")
        with fake_gpu.memory_exhausted():
            self.assertRaises(MemoryError, cuvet.copyto, x, x.as_strided(x.shape, (1, side)))

    def test_load_kernels_checks_the_device(self):
        cuvet.load_kernels(1)
        for device, error in ((2, ValueError), (-1, ValueError), ("cuda", TypeError)):
            self.assertRaises(error, cuvet.load_kernels, device)
