#!/bin/bash
# Packs the GPU suite, and rehearses part of it with the fake CUDA in place of the real one.
set -euxo pipefail

suite=$TEST_TMPDIR/suite
tests/gpu/suite.sh "$1" "$suite"
(($(du -sm "$suite" | cut -f1) < 60))
[[ -z $(find "$suite" -type l) ]]

install -t "$suite/lib" tests/fake_cuda/libcuda.so.1 tests/fake_cuda/libcudart.so.13
# The suite's own tests must not take Bazel's settings for theirs.
run() { env -i PATH="$PATH" TMPDIR="$TEST_TMPDIR" "$suite/run" "$@"; }
run 'conformance|shared__fill' | tail -1 | grep -E '^[1-9][0-9]+ passed, 0 failed$'

# This machine's Python may have the frameworks, so the job gets one that has nothing.
mkdir "$TEST_TMPDIR/bare"
ln -s "$(type -P false)" "$TEST_TMPDIR/bare/python3"
PATH=$TEST_TMPDIR/bare:$PATH run python | grep -x '1 skipped on this GPU'

# With a library that checks nothing, every mistake is missed.
install tests/fake_cuda/libcuda.so.1 "$suite/lib/libcuvet.so"
if run shared__fill >"$TEST_TMPDIR/output"; then exit 1; fi
tail -1 "$TEST_TMPDIR/output" | grep -E '^[0-9]+ passed, [1-9][0-9]+ failed$'
