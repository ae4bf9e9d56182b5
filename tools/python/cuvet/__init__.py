"""Copies and reductions of PyTorch, CuPy and JAX arrays that are right at any size and layout."""

from ._operations import copyto, load_kernels, max, min, prod, sum

__all__ = ["copyto", "load_kernels", "max", "min", "prod", "sum"]
