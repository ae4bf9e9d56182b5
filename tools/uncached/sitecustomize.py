"""Switches CuPy's memory pool off when CuPy is imported, for `cuvet run --uncached`.

Every Python process of the run starts with this, so it imports nothing new, and then gives way to
the sitecustomize that it hides.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class UncachingLoader:
    """Stands in for CuPy's loader until the import runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        try:
            module.cuda.set_allocator(None)
        except Exception as error:
            print(f"cuvet: cannot switch CuPy's memory pool off: {error}", file=sys.stderr)


class CupyFinder:
    """Finds CuPy as the other finders would, and gives it the loader above."""

    def __init__(self) -> None:
        self._is_asking = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        # Another hook may ask all the finders in its turn.
        if name != "cupy" or self._is_asking:
            return None
        from importlib.util import find_spec

        self._is_asking = True
        try:
            spec = None if name in sys.modules else find_spec(name)
        finally:
            self._is_asking = False
        # A mere folder of that name has no origin.
        if spec is not None and spec.origin is not None and hasattr(spec.loader, "exec_module"):
            loader: Any = UncachingLoader(spec)
            spec.loader = loader
        return spec


def give_way() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    del sys.modules[__name__]
    # If there is no other, Python ignores the error, as it would have without this file.
    __import__(__name__)


sys.meta_path.insert(0, CupyFinder())
give_way()
