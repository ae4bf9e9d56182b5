"""The host side of a copy, against its heap block."""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from commands import CUVET, HEAP_LIBRARY, HERE, LIBRARY, PREFIX, records, run

CLIENT = HERE / "heap_client"
CAUGHT = """
    malloc calloc grown shrunk reallocarray failed_realloc memalign aligned_alloc posix_memalign
    valloc pvalloc new aligned_new before_main tiny middle end mapped mapped_aligned download async
    rows short_last_row volume slack threads_and_forks
"""
UPLOADS = """
import array, ctypes, sys
cuda = ctypes.CDLL("libcudart.so.13")
device = ctypes.c_void_p()
cuda.cudaMalloc(ctypes.byref(device), ctypes.c_size_t(8192))
for buffer in bytearray(4000), array.array("f", [0]) * 1000, (ctypes.c_float * 1000)():
    start = ctypes.byref(ctypes.c_char.from_buffer(buffer))
    cuda.cudaMemcpy(device, start, ctypes.c_size_t(int(sys.argv[1])), 1)
"""


def preloaded(*command, options="guard=1", preload=LIBRARY, **environment):
    options = f"log_format=json:print_limit=0:{options}"
    return run(*command, LD_PRELOAD=preload, CUVET_OPTIONS=options, **environment)


def heap_gaps(result):
    (summary,) = records(result, "summary")
    return [gap for gap in summary["unavailable"] if "heap" in gap]


class BoundsTest(unittest.TestCase):
    def only_finding(self, case, excess):
        (finding,) = records(preloaded(CLIENT, case, str(excess)), "finding")
        self.assertEqual((finding["rule"], finding["severity"]), ("copy-out-of-bounds", "error"))
        return finding

    def test_one_byte_too_many(self):
        for case in CAUGHT.split():
            with self.subTest(case):
                self.assertIn("heap block", self.only_finding(case, 1)["message"])

    def test_correct_copies(self):
        for case in [*CAUGHT.split(), "grown_unseen", "two_blocks_as_rows"]:
            with self.subTest(case):
                result = preloaded(CLIENT, case, "0")
                self.assertEqual(records(result, "finding") + heap_gaps(result), [])

    def test_explanations(self):
        middle = self.only_finding("middle", 600)
        self.assertRegex(middle["message"], "reads 600 bytes past the end of src.* 1,000 bytes")
        self.assertIn("600 bytes in", middle["hint"])
        self.assertIn("4 times", self.only_finding("new", 3000)["hint"])
        self.assertIn("packed", self.only_finding("rows", 28)["hint"])
        self.assertIn("holds 9 rows", self.only_finding("short_last_row", 1)["hint"])
        self.assertIn(
            "writes 4 bytes past the end of dst", self.only_finding("download", 4)["message"]
        )

    def test_python_buffers(self):
        for size, count in ("4000", 0), ("4004", 3):
            result = preloaded(sys.executable, "-c", UPLOADS, size)
            self.assertEqual(len(records(result, "finding")), count, result.stderr)


class AllocatorsTest(unittest.TestCase):
    def assert_left_alone(self, result):
        self.assertEqual(records(result, "finding"), [])
        self.assertRegex(heap_gaps(result)[0], "replaces malloc")

    def test_preloaded_in_either_order(self):
        for other in HERE / "liballocator.so", Path("external/conda/lib/libasan.so.8").absolute():
            for order in (other, LIBRARY, HEAP_LIBRARY), (LIBRARY, HEAP_LIBRARY, other):
                with self.subTest(order):
                    result = preloaded(
                        *(CLIENT, "grown", "0"),
                        preload=":".join(map(str, order)),
                        ASAN_OPTIONS="detect_leaks=0:verify_asan_link_order=0",
                    )
                    self.assert_left_alone(result)

    def test_in_the_program(self):
        self.assert_left_alone(preloaded(HERE / "heap_client_own_malloc", "grown", "1"))


class LoadingTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=PREFIX.parent))

    def test_only_guard_loads_the_hooks(self):
        for options, is_loaded in {
            "": False,
            "guard=0": False,
            "guard=1:guard=off": False,
            'guard=0:guard="on"': True,
            "guard=true:repair=1": True,
        }.items():
            maps = preloaded("cat", "/proc/self/maps", options=options).stdout
            self.assertEqual(HEAP_LIBRARY.name in maps, is_loaded, options)
        self.assertNotIn(HEAP_LIBRARY.name, run(CUVET, "run", "cat", "/proc/self/maps").stdout)

    def test_constructors_run_once(self):
        self.assertEqual(preloaded(HERE / "greeter").stdout, "greeting 1\n")

    def test_a_restart_keeps_names_and_arguments(self):
        script = self.folder / "script"
        for first_line in "#!/bin/sh", "#!/bin/sh -e":
            script.write_text(
                f'{first_line}\ncat /proc/$$/comm /proc/$$/cmdline\necho "$LD_PRELOAD"'
            )
            script.chmod(0o755)
            for command in [script, script, "", "a b"], ["sh", script]:
                expected = f"{run(*command).stdout[:-1]}{LIBRARY}:{HEAP_LIBRARY}\n"
                self.assertEqual(preloaded(*command).stdout, expected)

    def test_no_restart_after_dlopen(self):
        program = f"import ctypes; print('once', flush=True); ctypes.CDLL('{LIBRARY}')"
        result = preloaded(sys.executable, "-c", program, preload="libm.so.6")
        self.assertEqual(result.stdout, "once\n")

    def test_the_summary_names_a_gap(self):
        alone = shutil.copy(LIBRARY, self.folder)
        for command, preload in [
            ([CLIENT], alone),
            ([CLIENT], f"{LIBRARY}:libm.so.6"),
            (["/lib64/ld-linux-x86-64.so.2", CLIENT], LIBRARY),
        ]:
            result = preloaded(*command, "malloc", "1", preload=preload)
            self.assertEqual(records(result, "finding"), [])
            self.assertIn("is not preloaded", heap_gaps(result)[0])

    def test_cuvet_run_beside_another_preload(self):
        spaced = shutil.copytree(PREFIX, self.folder / "a prefix") / "bin/cuvet"
        for cuvet in CUVET, spaced:
            result = run(cuvet, "run", "--guard", CLIENT, "malloc", "1", LD_PRELOAD="libm.so.6")
            self.assertIn("heap block of 1,000 bytes", result.stderr)
