"""What the adapters use of PyTorch, CuPy, JAX and NumPy. Importing this registers all four."""

import collections
import contextlib
import sys
import types
from types import SimpleNamespace

from fake_gpu import TYPES, Array, exchange_api

state = SimpleNamespace()


def reset():
    state.streams = collections.defaultdict(int)  # By (library, device).
    state.grad_enabled, state.x64, state.cupy_device = True, False, 0


@contextlib.contextmanager
def setting(name, value):
    old = getattr(state, name)
    setattr(state, name, value)
    try:
        yield
    finally:
        setattr(state, name, old)


def _module(name, **attributes):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(attributes)


class Tensor(Array):
    __dlpack_c_exchange_api__ = exchange_api(lambda device: state.streams["torch", device])
    requires_grad, conjugated, negated, version = False, False, False, 0

    def is_conj(self):
        return self.conjugated

    def is_neg(self):
        return self.negated

    def is_inference(self):
        return False

    def resolve_conj(self):
        return self

    def resolve_neg(self):
        return Tensor(self.shape, self.dtype, [-value for value in self.values()], self.device)

    def new_empty(self, shape, dtype):
        return type(self)(shape, dtype, device=self.device)

    def get_device(self):
        return self.device

    def data_ptr(self):
        return self.base + self.offset

    def increment_version(self):
        self.version += 1


class Subclass(Tensor):
    """Goes through the adapter, as all tensors do in a PyTorch without DLPack's C API."""


def _empty_strided_cuda(shape, steps, dtype):
    tensor = Tensor(shape, dtype)
    assert tensor.strides == tuple(step * tensor.itemsize for step in steps)
    return tensor


class NumpyType(str):
    @property
    def isnative(self):
        return not self.startswith(">")

    @property
    def name(self):
        return self.lstrip(">")


class CupyArray(Array):
    def __init__(self, shape, dtype, values=None, managed=False):
        super().__init__(shape, NumpyType(dtype), values, state.cupy_device, managed)

    @property
    def data(self):
        return SimpleNamespace(ptr=self.base + self.offset, device_id=self.device)


class JaxArray(Array):
    deleted = False

    def __init__(self, shape, dtype, values=None, device=0):
        super().__init__(shape, dtype, values, device)
        self.sharding = SimpleNamespace(device_set={device})

    def is_deleted(self):
        return self.deleted

    def block_until_ready(self):
        return self

    def __dlpack__(self):
        return self.capsule()


class Tracer(JaxArray):
    pass


def _jax_zeros(shape, dtype, device):
    if not state.x64:
        dtype = dtype.replace("int64", "int32").replace("float64", "float32")
    return JaxArray(shape, dtype, device=device)


class NumpyArray(Array):
    def __init__(self, shape, dtype, values=None, writeable=True, native=True):
        super().__init__(shape, dtype, values, None)
        self.dtype = NumpyType(dtype if native else f">{dtype}")
        self.flags = SimpleNamespace(writeable=writeable)

    @property
    def ctypes(self):
        return SimpleNamespace(data=self.base + self.offset)


reset()
_module(
    "torch",
    Tensor=Tensor,
    is_grad_enabled=lambda: state.grad_enabled,
    _C=SimpleNamespace(
        _cuda_getCurrentRawStream=lambda device: state.streams["torch", device],
        _cuda_getDevice=lambda: 0,
        _increment_version=lambda tensors: [tensor.increment_version() for tensor in tensors],
        _dynamo=SimpleNamespace(guards=SimpleNamespace(_empty_strided_cuda=_empty_strided_cuda)),
    ),
    **{name: name for name in TYPES},
)
_module("torch.autograd.graph", increment_version=Tensor.increment_version)
_module("torch.utils.dlpack", to_dlpack=Tensor.capsule)
_module(
    "cupy",
    ndarray=CupyArray,
    cuda=SimpleNamespace(
        get_current_stream=lambda device: SimpleNamespace(ptr=state.streams["cupy", device]),
        runtime=SimpleNamespace(getDevice=lambda: state.cupy_device),
        Device=lambda device: setting("cupy_device", device),
    ),
)
_module(
    "jax",
    Array=JaxArray,
    core=SimpleNamespace(Tracer=Tracer),
    numpy=SimpleNamespace(zeros=_jax_zeros),
    enable_x64=lambda enabled: setting("x64", enabled),
    ensure_compile_time_eval=contextlib.nullcontext,
)
_module("numpy", ndarray=NumpyArray, generic=type("generic", (), {}), asarray=lambda array: array)
