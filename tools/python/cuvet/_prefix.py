"""Finds the files that were installed with the package."""

import os


def installed(name: str) -> str:
    """The absolute path of a file of the prefix, such as bin/cuvet."""
    package = os.path.dirname(os.path.realpath(__file__))
    # A wheel has the prefix in the package. Otherwise the package is PREFIX/python/cuvet.
    is_from_wheel = os.path.isdir(os.path.join(package, "lib"))
    prefix = package if is_from_wheel else os.path.dirname(os.path.dirname(package))
    path = os.path.join(prefix, name)
    if not os.path.exists(path):
        raise RuntimeError(f"cuvet must stay in the prefix it was installed in: {path} is missing")
    return path


def library_path() -> str:
    """The absolute path of libcuvet.so, for LD_PRELOAD."""
    return installed("lib/libcuvet.so")
