#!/bin/bash
# Writes the GPU benchmarks into a folder that needs no Bazel. Run through Bazel.
set -euo pipefail

if [[ $# -ne 1 || $1 == -* ]]; then
  echo "usage: tools/bazel run //tools/benchmarks:gpu -- FOLDER" >&2
  exit 2
fi
folder=$1
[[ $folder == /* ]] || folder=$BUILD_WORKING_DIRECTORY/$folder

install -D -t "$folder" shim/libcuvet.so tools/benchmarks/{compare.py,launches,training.py}
echo "On a machine with a GPU and PyTorch, run: $folder/compare.py $folder/libcuvet.so"
