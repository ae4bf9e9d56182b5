#!/bin/bash
# Runs the overhead benchmark under cuvet, on a fake driver that does no work. Run through Bazel.
set -euo pipefail

export FAKE_CUDA_NO_WORK=1 LD_LIBRARY_PATH=$PWD/tests/fake_cuda
LD_PRELOAD=$PWD/shim/libcuvet.so exec tools/benchmarks/overhead_main
