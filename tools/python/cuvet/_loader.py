"""Imports the extension module on first use, so that importing the package loads no library."""

import functools
import importlib
import sys
from types import ModuleType

from ._prefix import installed


@functools.cache
def native() -> ModuleType:
    installed("lib/libcuvet_kernels.so")  # Explains its absence better than the dynamic linker.
    try:
        return importlib.import_module("._native", __package__)
    except ModuleNotFoundError:
        raise RuntimeError(f"cuvet's kernels were not built for Python {sys.version}") from None
