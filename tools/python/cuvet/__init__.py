"""Copies and reductions of PyTorch, CuPy and JAX arrays that are right at any size and layout."""

from ._operations import copyto, load_kernels, max, min, prod, sum
from ._prefix import library_path

__all__ = ["copyto", "library_path", "load_kernels", "max", "min", "prod", "sum"]
