"""Memory, streams and graphs straight from the CUDA driver, with no allocator in between."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

import numpy as np

MEMORY_KINDS = ("device", "managed", "pinned", "pageable", "second_context")
PER_THREAD_STREAM = 2

_cuda = ctypes.CDLL("libcuda.so.1")
# Freed only by release(): a free from the garbage collector would break a capture or wait.
_resources = contextlib.ExitStack()

# Spins until flags[0] is set or the time is up, then copies flags[0] to flags[1].
_SPIN_PTX = b"""
.version 7.0
.target sm_70
.address_size 64
.visible .entry spin(.param .u64 flags, .param .u64 nanoseconds) {
  .reg .u64 %flags, %deadline, %now;
  .reg .u32 %flag;
  .reg .pred %again;
  ld.param.u64 %flags, [flags];
  ld.param.u64 %deadline, [nanoseconds];
  mov.u64 %now, %globaltimer;
  add.u64 %deadline, %deadline, %now;
AGAIN:
  ld.volatile.u32 %flag, [%flags];
  mov.u64 %now, %globaltimer;
  setp.eq.u32 %again, %flag, 0;
  setp.lt.and.u64 %again, %now, %deadline, %again;
  @%again bra AGAIN;
  st.volatile.u32 [%flags+4], %flag;
  ret;
}
"""


def call(name, *arguments):
    status = getattr(_cuda, name)(*arguments)
    if status:
        text = c_char_p()
        _cuda.cuGetErrorName(status, byref(text))
        raise RuntimeError(f"{name}: {text.value.decode() if text.value else status}")


def create(name, *arguments):
    """Calls a function whose first argument receives a handle."""
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def start():
    call("cuInit", 0)
    call("cuCtxSetCurrent", create("cuDevicePrimaryCtxRetain", 0))


def release():
    _resources.close()


def synchronize(stream=None):
    if stream is None:
        call("cuCtxSynchronize")
    else:
        call("cuStreamSynchronize", c_void_p(stream))


def context_is_alive():
    return _cuda.cuCtxSynchronize() == 0


def current_context():
    return create("cuCtxGetCurrent").value


@functools.cache
def _second_context():
    create("cuCtxCreate_v2", 0, 0)
    return create("cuCtxPopCurrent_v2")


@contextlib.contextmanager
def in_second_context():
    call("cuCtxPushCurrent_v2", _second_context())
    try:
        yield
    finally:
        create("cuCtxPopCurrent_v2")


class Memory:
    def __init__(self, size, kind="device"):
        self.size, self.kind = size, kind
        self._scope = in_second_context if kind == "second_context" else contextlib.nullcontext
        allocated = c_size_t(max(size, 1))
        if kind == "pageable":
            self._array = np.empty(allocated.value, np.uint8)
            self.address = self._array.ctypes.data
            return
        with self._scope():
            if kind == "pinned":
                pointer = create("cuMemHostAlloc", allocated, 0)
            elif kind == "managed":
                pointer = create("cuMemAllocManaged", allocated, 1)  # CU_MEM_ATTACH_GLOBAL
            else:
                pointer = create("cuMemAlloc_v2", allocated)
        self.address = pointer.value
        _resources.callback(self._free)

    def _free(self):
        with self._scope():
            free = "cuMemFreeHost" if self.kind == "pinned" else "cuMemFree_v2"
            call(free, c_void_p(self.address))

    def _copy(self, dst, src):
        if self.kind in ("pinned", "pageable"):
            ctypes.memmove(dst, src, self.size)
        elif self.size:
            with self._scope():
                call("cuMemcpy", c_void_p(dst), c_void_p(src), c_size_t(self.size))
                synchronize(0)

    def write(self, image):
        self._copy(self.address, image.ctypes.data)

    def read(self):
        image = np.empty(self.size, np.uint8)
        self._copy(image.ctypes.data, self.address)
        return image

    def copy_from(self, other, stream):
        pointers = c_void_p(self.address), c_void_p(other.address)
        call("cuMemcpyAsync", *pointers, c_size_t(self.size), c_void_p(stream))


def new_stream():
    stream = create("cuStreamCreate", 1)  # CU_STREAM_NON_BLOCKING
    _resources.callback(call, "cuStreamDestroy_v2", stream)
    return stream.value


def capture(stream, enqueue):
    """Captures in the strictest mode, and returns a function that replays on a stream."""
    graph = c_void_p()
    call("cuStreamBeginCapture_v2", c_void_p(stream), 0)
    try:
        enqueue(stream)
    except Exception:
        _cuda.cuStreamEndCapture(c_void_p(stream), byref(graph))
        raise
    call("cuStreamEndCapture", c_void_p(stream), byref(graph))
    executable = create("cuGraphInstantiateWithFlags", graph, c_uint64(0))
    # What the work needs must live on with the executable graph alone.
    call("cuGraphDestroy", graph)
    _resources.callback(call, "cuGraphExecDestroy", executable)
    return lambda on: call("cuGraphLaunch", executable, c_void_p(on))


class Spinner:
    """A kernel that holds up a stream until it is released or its time is up."""

    def __init__(self):
        module = create("cuModuleLoadData", _SPIN_PTX)
        _resources.callback(call, "cuModuleUnload", module)
        self._function = create("cuModuleGetFunction", module, b"spin")
        self._address = Memory(8, "pinned").address
        self._flags = (ctypes.c_uint32 * 2).from_address(self._address)
        self._flags[:] = (0, 0)

    def launch(self, stream, seconds=0.03):
        values = c_uint64(self._address), c_uint64(int(seconds * 1e9))
        parameters = (c_void_p * 2)(*map(ctypes.addressof, values))
        one_thread = (1, 1, 1, 1, 1, 1)
        call("cuLaunchKernel", self._function, *one_thread, 0, c_void_p(stream), parameters, None)

    def release(self):
        self._flags[0] = 1

    @property
    def was_released_in_time(self):
        return self._flags[1] == 1
