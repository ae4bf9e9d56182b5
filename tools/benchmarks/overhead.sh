#!/bin/bash
# Runs the overhead benchmark under cuvet, on a fake driver that does no work. Run through Bazel,
# with any options for cuvet as the argument.
set -euo pipefail

export CUVET_OPTIONS=${1:-} FAKE_CUDA_NO_WORK=1 LD_LIBRARY_PATH=$PWD/tests/fake_cuda
LD_PRELOAD=$PWD/shim/libcuvet.so exec tools/benchmarks/overhead_main
