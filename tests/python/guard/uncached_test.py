"""`cuvet run --uncached`, with a stand-in for CuPy."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from commands import CUVET, PREFIX, run

CUPY = """
class cuda:
    allocator = "pool"

    @classmethod
    def set_allocator(cls, allocator):
        cls.allocator = allocator
"""
USES_CUPY = """
import importlib.util, sys
assert importlib.util.find_spec("cupy").loader.is_package("cupy") and "cupy" not in sys.modules
import cupy
assert type(cupy.__loader__).__name__ == type(cupy.__spec__.loader).__name__ == "SourceFileLoader"
print(cupy.cuda.allocator, sys.modules["sitecustomize"].owner)
"""
HAS_NO_CUPY = """
import sys
print(sys.path, sorted(sys.modules))
try:
    import cupy
except ImportError as error:
    print(error)
"""
SHOW_VARIABLES = ("printenv", "PYTORCH_NO_CUDA_MEMORY_CACHING", "XLA_PYTHON_CLIENT_ALLOCATOR")


def uncached(*command, **environment):
    return run(CUVET, "run", "--uncached", *command, **environment)


class UncachedTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=PREFIX.parent))
        (self.folder / "cupy").mkdir()
        (self.folder / "cupy/__init__.py").write_text(CUPY)
        (self.folder / "sitecustomize.py").write_text("owner = 'user'")

    def test_sets_the_variables_and_says_so_once(self):
        result = uncached("--guard", "sh", "-c", '"$@"; "$@"', "sh", *SHOW_VARIABLES)
        self.assertEqual(result.stdout, "1\nplatform\n" * 2)
        self.assertEqual(result.stderr.count("--uncached"), 1)
        self.assertIn("Graph capture", result.stderr)

    def test_reports_conflicts(self):
        result = uncached(
            *SHOW_VARIABLES,
            PYTORCH_NO_CUDA_MEMORY_CACHING="1",
            XLA_PYTHON_CLIENT_ALLOCATOR="bfc",
            PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync",
        )
        self.assertEqual(result.stdout, "1\nplatform\n")
        self.assertIn("XLA_PYTHON_CLIENT_ALLOCATOR=bfc", result.stderr)
        self.assertIn("PYTORCH_CUDA_ALLOC_CONF", result.stderr)
        self.assertNotIn("PYTORCH_NO_CUDA_MEMORY_CACHING", result.stderr)

    def test_every_python(self):
        for python in os.environ["PYTHONS"].split():
            with self.subTest(python):
                result = uncached(python, "-c", USES_CUPY, PYTHONPATH=self.folder)
                self.assertEqual(result.stdout, "None user\n")
                result = uncached(python, "-c", HAS_NO_CUPY)
                self.assertEqual(result.stdout, run(python, "-c", HAS_NO_CUPY).stdout)
                self.assertRegex(result.stderr, r"\A(cuvet: .*\n)+\Z")

    def test_child_processes(self):
        parent = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
        result = uncached(sys.executable, "-c", parent, USES_CUPY, PYTHONPATH=self.folder)
        self.assertEqual(result.stdout, "None user\n")

    def test_off_by_default(self):
        result = run(CUVET, "run", sys.executable, "-c", USES_CUPY, PYTHONPATH=self.folder)
        self.assertEqual(result.stdout, "pool user\n")

    def test_another_module_named_cupy(self):
        (self.folder / "cupy/__init__.py").write_text("")
        result = uncached(sys.executable, "-c", "import cupy", PYTHONPATH=self.folder)
        self.assertIn("cannot switch CuPy's memory pool off", result.stderr)
