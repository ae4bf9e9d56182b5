#!/bin/sh
exec external/conda/python -B tools/benchmarks/reading.py tools/cli/cuvet tests/commands/released/1/run.jsonl
