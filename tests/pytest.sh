#!/bin/bash
export PYTHONDONTWRITEBYTECODE=1
exec external/neighbours/python -m pytest -q -p no:cacheprovider --tb=short --durations=5 "$@"
