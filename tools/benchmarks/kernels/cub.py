#!/usr/bin/env python3
"""Builds and loads cub.cu. Run it to build ahead of time, on a machine with or without a GPU."""

import argparse
import ctypes
import functools
import hashlib
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("cub.cu")
TYPES = ("int8", "uint8", "int32", "int64", "float16", "float32", "float64")


class Rows(ctypes.Structure):
    _fields_ = (
        ("input", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("count", ctypes.c_int64),
        ("length", ctypes.c_int64),
        ("pitch", ctypes.c_int64),
        ("scratch", ctypes.c_void_p),
        ("scratch_bytes", ctypes.c_size_t),
    )


def cached_path() -> Path:
    # Named by content, since copying a folder changes its files' times.
    return SOURCE.with_name(f"cub-{hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:8]}.so")


def build(arch: str) -> None:
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    flags = ["-O3", "-std=c++17", f"-arch={arch}", "-shared", "-Xcompiler=-fPIC"]
    subprocess.run([nvcc, *flags, SOURCE, "-o", cached_path()], check=True)


@functools.cache
def library() -> ctypes.CDLL | None:
    """None, after saying why, if it cannot be built."""
    try:
        if not cached_path().exists():
            build("native")
        result = ctypes.CDLL(str(cached_path()))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"CUB is left out: {error}")
        return None
    result.reduce_rows.argtypes = (ctypes.c_bool, ctypes.c_char_p, ctypes.POINTER(Rows))
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", help="such as sm_90")
    build(parser.parse_args().arch)
    print(cached_path())
