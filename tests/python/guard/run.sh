#!/bin/bash
# Usage: run.sh PYTHON...
set -euo pipefail

export CUVET_PREFIX=$TEST_TMPDIR/prefix PYTHONS=$*
tools/install.sh "$CUVET_PREFIX"
export LD_LIBRARY_PATH=$PWD/tests/fake_cuda PYTHONDONTWRITEBYTECODE=1
exec external/conda/python -m unittest discover tests/python/guard "*_test.py"
