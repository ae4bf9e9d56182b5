#!/bin/bash
# Copies cuvet into a prefix, which can then be moved anywhere. Run through Bazel.
set -euo pipefail

if [[ $# -ne 1 || $1 == -* ]]; then
  echo "usage: tools/bazel run //:install -- PREFIX" >&2
  exit 2
fi
prefix=$1
[[ $prefix == /* ]] || prefix=$BUILD_WORKING_DIRECTORY/$prefix

# install replaces a file instead of rewriting it, which would crash programs that have it mapped.
install -D -m 755 tools/cli/cuvet "$prefix/bin/cuvet"
install -D -m 755 shim/libcuvet.so "$prefix/lib/libcuvet.so"
install -D -m 755 shim/libcuvet_heap.so "$prefix/lib/libcuvet_heap.so"
install -D -m 644 shim/cuvet_kernels.fatbin "$prefix/lib/cuvet_kernels.fatbin"
install -D -m 755 core/kernels/libcuvet_kernels.so "$prefix/lib/libcuvet_kernels.so"
install -D -m 644 core/kernels/include/cuvet/kernels.h "$prefix/include/cuvet/kernels.h"
install -D -m 644 -t "$prefix/python/cuvet" tools/python/cuvet/{*.py,*.pyi,py.typed}
install -m 755 -t "$prefix/python/cuvet" tools/python/native/_native.*.so
install -D -m 644 -t "$prefix/share/cuvet/uncached" tools/uncached/sitecustomize.py
echo "Installed cuvet in $prefix: bin, lib, include, python and share"
