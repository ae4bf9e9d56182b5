#!/bin/sh
# The caller's Python settings, such as those of pip's build environment, are for another Python.
exec external/conda/python -B -E -s tools/package/pack.py "$@"
