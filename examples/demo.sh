#!/bin/bash
# Runs each faulty example under cuvet. Bazel starts it among its runfiles.
set -euo pipefail

export CUVET_LIBRARY=$PWD/shim/libcuvet.so
real_cuda=$PWD/external/cuda${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

if LD_LIBRARY_PATH=$real_cuda examples/has_gpu; then
  export LD_LIBRARY_PATH=$real_cuda
  echo "Running on the GPU."
else
  export LD_LIBRARY_PATH=$PWD/tests/fake_cuda
  echo "No working GPU found: running on the fake CUDA of the tests."
fi

for source in examples/*.cu; do
  # Each source starts with a line that says what is wrong with it.
  printf '\n== %s: %s\n\n' "$source" "$(sed -n '1s|^// ||p' "$source")"
  tools/cli/cuvet run -- "${source%.cu}" 2>&1
done
