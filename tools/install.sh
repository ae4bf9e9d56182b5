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
echo "Installed $prefix/bin/cuvet and $prefix/lib/libcuvet.so"
