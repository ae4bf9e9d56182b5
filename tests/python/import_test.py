"""What importing the package does, seen from a new process."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest

import cuvet


def run(code, **environment):
    command = [sys.executable, "-B", "-c", code]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return process.stdout + process.stderr


class ImportTest(unittest.TestCase):
    def test_import_loads_no_library_and_no_framework(self):
        # None of the frameworks is installed here, so importing one would fail.
        output = run("import cuvet; print(open('/proc/self/maps').read())")
        self.assertIn("[stack]", output)
        self.assertNotRegex(output, "libcuda|libcuvet|_native")

    def test_a_machine_without_a_driver_says_so(self):
        with tempfile.TemporaryDirectory() as folder:
            open(f"{folder}/libcuda.so.1", "w").close()
            path = f"{folder}:{os.environ['LD_LIBRARY_PATH']}"
            code = "import cuvet; cuvet.load_kernels(0)"
            output = run(code, LD_LIBRARY_PATH=path, LD_PRELOAD="")
        self.assertRegex(output, "RuntimeError: .*need an NVIDIA driver")

    def test_a_package_apart_from_its_prefix_says_so(self):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(os.path.dirname(cuvet.__file__), f"{folder}/python/cuvet")
            output = run("import cuvet; cuvet.load_kernels(0)", PYTHONPATH=f"{folder}/python")
        self.assertRegex(output, "RuntimeError: .*prefix.*libcuvet_kernels.so")
