#!/bin/bash
# Installs the last commit with pip, from its git URL into a new environment, and catches a mistake
# with it. Bazel cannot run this, as pip runs Bazel.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

tools/bazel build --noshow_progress //tests/e2e/programs:steps //tests/fake_cuda:libraries
source=$PWD
built=$(readlink -f bazel-bin)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${CUVET_TOOLCHAIN:-${XDG_CACHE_HOME:-$HOME/.cache}/cuvet-toolchain}/python/bin/python3" -m venv env
env/bin/pip install "git+file://$source"
env/bin/python -c 'import cuvet; print(cuvet.library_path())'
LD_LIBRARY_PATH=$built/tests/fake_cuda \
  env/bin/cuvet run --log-file log "$built/tests/e2e/programs/steps" overrun
grep -F '[copy-out-of-bounds]' log
