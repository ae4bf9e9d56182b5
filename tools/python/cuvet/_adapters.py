"""Finds the adapter of an array's library, without importing any library."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from ._native import Empty, View


class Adapter(Protocol):
    """What each of the modules _torch, _cupy, _jax and _numpy provides."""

    def view(self, array: Any, writable: bool) -> View:
        """Raises TypeError or ValueError with a cause that speaks of the array as "it"."""

    def empty(
        self, like: Any, shape: tuple[int, ...], steps: tuple[int, ...], type: int
    ) -> tuple[Any, int]:
        """A new array in C order on the device of `like`, and its address.

        `steps` are that array's strides in elements, for the libraries that ask for them.
        """


_ARRAY_CLASSES = (
    ("torch", "Tensor"),
    ("cupy", "ndarray"),
    ("jax", "Array"),
    ("numpy", "ndarray"),
    ("numpy", "generic"),
)
_adapters: dict[type, Adapter] = {}


def _find(array: object) -> Adapter:
    for library, name in _ARRAY_CLASSES:
        if isinstance(array, getattr(sys.modules.get(library), name, ())):
            adapter = cast(Adapter, importlib.import_module(f"._{library}", __package__))
            _adapters[type(array)] = adapter
            return adapter
    raise TypeError(f"it is a {type(array).__name__}, not a PyTorch, CuPy, JAX or NumPy array")


def adapt(name: str, array: object, writable: bool) -> tuple[View, Empty]:
    """Opens the argument called `name`, and gives its adapter's `empty`."""
    try:
        adapter = _adapters.get(type(array)) or _find(array)
        return adapter.view(array, writable), adapter.empty
    except (TypeError, BufferError) as error:
        raise TypeError(f"cannot use {name}: {error}") from None
    except ValueError as error:
        raise ValueError(f"cannot use {name}: {error}") from None
