"""Strided arrays in the fake CUDA's memory, which export real DLPack capsules."""

import contextlib
import copy
import ctypes
import itertools
import math
import struct
from ctypes import byref, c_size_t, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0

CPU, CUDA, ROCM, MANAGED = 1, 2, 10, 13
# The struct module's format and DLPack's type code.
TYPES = {
    "bool": ("?", 6),
    **{f"int{8 << n}": (letter, 0) for n, letter in enumerate("bhiq")},
    **{f"uint{8 << n}": (letter, 1) for n, letter in enumerate("BHIQ")},
    **{f"float{16 << n}": (letter, 2) for n, letter in enumerate("efd")},
    "bfloat16": ("H", 4),  # As its bits.
    "complex64": ("8s", 5),  # As their bytes.
    "complex128": ("16s", 5),
    "float8_e4m3fn": ("B", 10),
}

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_CAPSULE_NAME = b"dltensor"
_EXCHANGE_API_NAME = b"dlpack_exchange_api"
# Each with what it points to. A destructor in Python would lose any exception in flight.
capsules = []


def call(name, *arguments):
    status = getattr(cuda, name)(*arguments)
    assert status == 0, f"{name} returned {status}"


def create(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle.value


@contextlib.contextmanager
def on_device(device):
    call("cuCtxPushCurrent_v2", c_void_p(create("cuDevicePrimaryCtxRetain", device)))
    try:
        yield
    finally:
        create("cuCtxPopCurrent_v2")


@contextlib.contextmanager
def memory_exhausted():
    blocks, size = [], 1 << 34
    with on_device(0):
        while size >= 1 << 20:
            block = c_void_p()
            if cuda.cuMemAlloc_v2(byref(block), c_size_t(size)) == 0:
                blocks.append(block)
            else:
                size //= 2
        try:
            yield
        finally:
            for block in blocks:
                call("cuMemFree_v2", block)


@contextlib.contextmanager
def listening(listener):
    """Has driver_spy.cc call `listener` with each step and its stream."""
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_char_p, c_size_t)
    callback = prototype(lambda step, stream: listener(step.decode(), stream))
    set_listener = ctypes.CDLL(None).SetListener
    set_listener(callback)
    try:
        yield
    finally:
        set_listener(None)


def new_stream(device=0, blocking=False):
    with on_device(device):
        return create("cuStreamCreate", 0 if blocking else 1)


def capture(stream, work):
    """Returns a function that replays `work` on device 0."""
    graph = c_void_p()
    with on_device(0):
        call("cuStreamBeginCapture_v2", c_void_p(stream), 0)
        try:
            work()
        finally:
            call("cuStreamEndCapture", c_void_p(stream), byref(graph))
        executable = create("cuGraphInstantiateWithFlags", graph, ctypes.c_uint64(0))

    def replay():
        with on_device(0):
            call("cuGraphLaunch", c_void_p(executable), c_void_p(stream))
            call("cuStreamSynchronize", c_void_p(stream))

    return replay


def exchange_api(current_stream):
    """A capsule with DLPack's table of C functions. `current_stream` takes a device's number."""

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.py_object, c_void_p)
    def describe(array, tensor):
        fields, array.described = array.dltensor()
        ctypes.memmove(tensor, fields, len(fields))
        return 0

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(c_void_p))
    def get_stream(device_type, device, stream):
        stream[0] = current_stream(device)
        return 0

    functions = (ctypes.cast(function, c_void_p).value for function in (describe, get_stream))
    table = ctypes.create_string_buffer(struct.pack("II6P", 1, 3, 0, 0, 0, 0, *functions))
    capsule = _new_capsule(ctypes.addressof(table), _EXCHANGE_API_NAME, None)
    capsules.append((capsule, table, describe, get_stream))
    return capsule


class Array:
    """`device` is None for the host. Without `values`, each byte is 0x55."""

    def __init__(self, shape, dtype, values=None, device=0, managed=False):
        self.shape, self.dtype, self.device = tuple(shape), dtype, device
        self.device_type = CPU if device is None else MANAGED if managed else CUDA
        self._format = struct.Struct(TYPES[dtype][0])
        self.itemsize = self._format.size
        self.steps, self.offset = None, 0
        size = math.prod(shape) * self.itemsize
        image = b"\x55" * size if values is None else b"".join(map(self._format.pack, values))
        assert len(image) == size
        self._host = ctypes.create_string_buffer(image, size)
        self.base = ctypes.addressof(self._host) if size else 0
        if device is not None and size:
            with on_device(device):
                allocate = "cuMemAllocManaged" if managed else "cuMemAlloc_v2"
                self.base = create(allocate, c_size_t(size), *([1] if managed else []))
                call("cuMemcpy", c_void_p(self.base), self._host, c_size_t(size))

    @property
    def strides(self):
        packed = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        return tuple(step * self.itemsize for step in self.steps or packed)

    def as_strided(self, shape, steps, first=0):
        view = copy.copy(self)
        view.shape, view.steps, view.offset = shape, steps, first * self.itemsize
        return view

    def values(self):
        """In C order."""
        if self.device is not None and self.base:
            with on_device(self.device):
                call("cuMemcpy", self._host, c_void_p(self.base), c_size_t(len(self._host)))
        axes = ([i * stride for i in range(n)] for n, stride in zip(self.shape, self.strides))
        places = (self.offset + sum(parts) for parts in itertools.product(*axes))
        return [self._format.unpack_from(self._host, place)[0] for place in places]

    def dltensor(self):
        """The struct's bytes, and what they point to.

        It has null strides for a packed array, and a byte_offset for a view.
        """
        ndim, steps = len(self.shape), self.steps
        sizes = (ctypes.c_int64 * (2 * ndim))(*self.shape, *(steps or ()))
        shape = ctypes.addressof(sizes)
        place = self.base, self.device_type, self.device or 0
        dtype = TYPES[self.dtype][1], 8 * self.itemsize, 1
        layout = shape, shape + 8 * ndim if steps else 0, self.offset
        return struct.pack("PiiiBBHPPQ", *place, ndim, *dtype, *layout), sizes

    def capsule(self):
        fields, sizes = self.dltensor()
        tensor = ctypes.create_string_buffer(fields + struct.pack("PP", 0, 0))
        capsule = _new_capsule(ctypes.addressof(tensor), _CAPSULE_NAME, None)
        capsules.append((capsule, tensor, sizes, self))
        return capsule
