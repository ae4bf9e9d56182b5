"""The program that `pytest --cuvet` starts. As part of a package, it is folded in stacks."""

import json
import sys

if __name__ == "__main__":
    # `pytest` and `python -m pytest` differ in both.
    sys.argv[0], *sys.path[:] = json.loads(sys.argv.pop(1))
    import pytest

    sys.exit(pytest.main())
