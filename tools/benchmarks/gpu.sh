#!/bin/bash
# Writes the GPU benchmarks into a folder that needs no Bazel. Run through Bazel.
set -euo pipefail

if [[ $# -ne 1 || $1 == -* ]]; then
  echo "usage: tools/bazel run //tools/benchmarks:gpu -- FOLDER" >&2
  exit 2
fi
folder=$1
[[ $folder == /* ]] || folder=$BUILD_WORKING_DIRECTORY/$folder

install -D -t "$folder" shim/libcuvet{,_heap}.so shim/cuvet_kernels.fatbin
install -D -t "$folder" tools/benchmarks/{arrays.py,calls,compare.py,training.py}
install -D -t "$folder/bounds" tools/benchmarks/bounds/*
install -D -t "$folder/kernels" tools/benchmarks/kernels/*
tools/install.sh "$folder/prefix" >/dev/null
cat <<END
On a machine with a GPU, PyTorch and CuPy, run:
  $folder/compare.py $folder/libcuvet.so
  $folder/bounds/run.py $folder/libcuvet.so
  PYTHONPATH=$folder/prefix/python $folder/kernels/run.py
END
