#!/bin/bash
# Usage: run.sh COMPILER PYTHON
set -euo pipefail

export CC=$1 LD_LIBRARY_PATH=$PWD/tests/fake_cuda PYTHONUTF8=1 PYTHONDONTWRITEBYTECODE=1
exec "$2" -m unittest discover tests/python/stacks "*_test.py"
