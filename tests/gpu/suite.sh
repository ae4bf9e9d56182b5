#!/bin/bash
# Usage: tools/bazel run //tests/gpu:suite -- DIR
# Writes a folder that can be copied to a machine with a GPU, where DIR/run tests cuvet.
set -euo pipefail

strip=$1  # From the BUILD file.
shift
if [[ $# != 1 ]]; then
  echo "usage: tools/bazel run //tests/gpu:suite -- DIR" >&2
  exit 2
fi
folder=$1
[[ $folder == /* ]] || folder=${BUILD_WORKING_DIRECTORY:-$PWD}/$folder

tools/install.sh "$folder" >/dev/null
install -D -t "$folder/tests" tests/gpu/python/*

# The fake CUDA stays behind, so the programs find the real runtime and the system's driver.
while read -r source target; do
  install -D "$source" "$folder/$target"
done <<END
tests/gpu/run.sh                      run
tests/conformance/conformance_test    bin/conformance_test
tests/e2e/scenario_test               bin/scenario_test
tests/e2e/faults/fault_test           bin/fault_test
tests/e2e/faults/planted_on_gpu       bin/faults_planted
tests/e2e/faults/program_on_gpu       bin/faults_program
tests/e2e/scenarios/shared            bin/shared
tests/e2e/scenarios/per_thread        bin/per_thread
tests/e2e/scenarios/nvidia_static     bin/static
tests/stress/crowd                    bin/crowd
END
install -t "$folder/lib" external/cuda/*.so.13
install -t "$folder/lib" --strip --strip-program="$strip" external/conda/lib/*
echo "Wrote $(du -sh "$folder" | cut -f1). On a machine with a GPU, run $folder/run"
