#!/bin/bash
# Usage: run [PATTERN]
# Runs the conformance test, the scenarios and the tests of the kernels on this machine's GPU.
# PATTERN, a regular expression, picks among the jobs: "python", "faults", "conformance_0" to
# "conformance_3", and one such as "static__copy" for each build and family.
# The jobs run one at a time, since a GPU can stop answering when several processes fault at once.
set -euo pipefail

cd "$(dirname "$(readlink -f "$0")")"
export CALLERS_LIBRARY_PATH=${LD_LIBRARY_PATH:-}
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export CUVET_TEST_REAL_GPU=1 GTEST_BRIEF=1
# Each conformance test makes a new context, which is slow on a GPU.
export CONFORMANCE_SHARDS=4
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# Runs pytest, and gives its counts in GoogleTest's words.
run_python() {
  local output status=0 needs='"cuda.bindings cupy jax ml_dtypes pytest torch xdist".split()'
  # The frameworks bring their own CUDA runtime and C++ library.
  export LD_LIBRARY_PATH=$CALLERS_LIBRARY_PATH PYTHONPATH=$PWD/python${PYTHONPATH:+:$PYTHONPATH}
  if ! python3 -c "from importlib.util import find_spec; assert all(map(find_spec, $needs))"; then
    echo "[  SKIPPED ] 1 test, for want of a Python package"
    return
  fi
  # With one worker, a test that kills its context costs only that worker.
  output=$(python3 -m pytest -n 1 tests 2>&1) || status=$?
  sed -E 's/^(FAILED|ERROR) /[  FAILED  ] /' <<<"$output"
  tail -1 <<<"$output" | sed -En 's/(^|.* )([0-9]+) passed.*/[  PASSED  ] \2 tests./p'
  return "$status"
}

run_job() {
  local job=$1 log=$2/$1 command=(bin/scenario_test "--gtest_filter=*/${1}__*")
  if [[ $job == conformance_* ]]; then
    export GTEST_TOTAL_SHARDS=$CONFORMANCE_SHARDS GTEST_SHARD_INDEX=${job#conformance_}
    command=(bin/conformance_test)
  elif [[ $job == faults ]]; then
    command=(bin/fault_test)
  elif [[ $job == python ]]; then
    command=(run_python)
  fi
  # A crash reports no failed test of its own.
  "${command[@]}" >"$log" 2>&1 || grep -q '^\[  FAILED  \]' "$log" ||
    echo "[  FAILED  ] $job ended early" >>"$log"
}

# Prints the sum, over all jobs, of GoogleTest's count of tests with this verdict.
count() {
  awk -v verdict="$1" '$2 == verdict && $5 ~ /^tests?[.,]$/ { n += $4 } END { print n + 0 }' \
    "$logs"/*
}

if ! tests=$(bin/scenario_test --gtest_list_tests 2>&1); then
  printf 'Cannot start. Is there an NVIDIA driver for CUDA 13?\n%s\n' "$tests" >&2
  exit 1
fi
jobs=$(
  echo python
  echo faults
  seq -f 'conformance_%g' 0 $((CONFORMANCE_SHARDS - 1))
  sed -En 's|^ +\w+/(\w+__\w+)__.*|\1|p' <<<"$tests" | sort -u
)
if ! jobs=$(grep -E -- "${1:-.}" <<<"$jobs"); then
  echo "No job matches '$1'." >&2
  exit 2
fi
for job in $jobs; do (run_job "$job" "$logs"); done

grep -h "the line was exact" "$logs"/* || true
failed=0
for log in "$logs"/*; do
  failures=$(grep -c '^\[  FAILED  \]' "$log") || continue
  printf '==== %s\n' "${log##*/}"
  cat "$log"
  failed=$((failed + failures))
done
echo "$(count SKIPPED) skipped on this GPU"
echo "$(count PASSED) passed, $failed failed"
((failed == 0))
