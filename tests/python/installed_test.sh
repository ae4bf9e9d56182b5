#!/bin/bash
# Installs cuvet, moves it, and uses it from C and from Python.
set -euxo pipefail

compiler=$1
pythons=("${@:2}")
prefix="$TEST_TMPDIR/moved prefix"
tools/install.sh "$TEST_TMPDIR/prefix"
mv "$TEST_TMPDIR/prefix" "$prefix"

export LD_LIBRARY_PATH=$PWD/tests/fake_cuda FAKE_CUDA_DEVICES=2
export FAKE_CUDA_HOST_KERNELS=$PWD/tests/fake_cuda/libhost_kernels.so

"$compiler" -x c -std=c99 -pedantic -Wall -Wextra -Werror tests/python/program.c \
  -I"$prefix/include" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lcuvet_kernels \
  -Ltests/fake_cuda -l:libcuda.so.1 -o "$TEST_TMPDIR/program"
"$TEST_TMPDIR/program"

export LD_PRELOAD=$PWD/tests/python/libdriver_spy.so PYTHONPATH=$prefix/python
for python in "${pythons[@]}"; do
  "$python" -B -W error -m unittest discover tests/python "*_test.py"
done
